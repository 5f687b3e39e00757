// Rewrites jobs, by copying a program once for each place at which it is needed. Each function
// gives nothing if its result would pass a limit. short_axes.cpp decides what is worth doing.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// The elementwise job that gives a reduction's results. Its folded axes have extent 1.
std::optional<job> with_folds_unrolled(const job& reduction);

/// The job that has outputs of its own for each position along `axes`, which are not folded. What
/// does not vary along them is then computed once.
std::optional<job> with_outputs_unrolled(const job& work, std::uint32_t axes);

/// Which of a job's outputs fills the temporary that an operand reads, or -1.
int output_behind(const job& producer, const job_operand& read);

/// The job that computes what `reader` loaded from the temporaries that an elementwise job fills.
/// There is none if strides cannot express one of the reads.
std::optional<job> with_producer_merged(const job& reader, const job& producer);

}  // namespace ndcuda::detail
