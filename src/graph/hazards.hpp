// Which of a job's reads a write could change.
#pragma once

#include "graph/job.hpp"
#include "layout/overlap.hpp"

namespace ndcuda::detail {

footprint footprint_of(const job_operand& array, int_span shape);

/// The bytes from the first to the last, for any values of the moves.
byte_range bytes_around(const footprint& array);

/// Never for a temporary or an index.
bool may_touch(const footprint& written, const job_operand& read, int_span shape);
bool may_touch(const footprint& written, const addressed_operand& source);

/// Whether the elements may hold an index of one of the job's displacements.
bool may_hold_index(const footprint& written, const job& reader);

/// Whether it may read the elements other than through an operand, which could be given a copy.
bool may_read_unlisted(const job& reader, const footprint& written);

/// Whether a job reads each element at the position where it writes it.
bool is_in_place(int_span shape, const job_operand& input, const job_operand& output);

/// Whether a job has read all of an input by the time that it first writes.
bool is_read_first(const job& work, const job_operand& input);

}  // namespace ndcuda::detail
