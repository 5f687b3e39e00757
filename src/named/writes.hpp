// What a write does to the expressions that read its elements. See docs/math.md for the rules.
#pragma once

#include <span>

#include "named/write_set.hpp"

namespace ndcuda::detail {

/// Whether an expression gives its old values after a write. Otherwise it goes stale. Nothing
/// else decides that.
bool outlives_writes(const node& held);

/// Saves what those that outlive the write need, but for `spared`. If it gives false, no other
/// expression reads the elements.
bool save_readers(overlap_search& search, std::span<const node_ptr> spared = {});

/// Makes the expressions that still read the elements stale.
void expire_readers(overlap_search& search);

/// Adds the writes to those of the recording, if they go into one.
void record_writes(const write_set& written);

/// All three. Everything but a statement calls it, once nothing is left that could refuse the work.
void before_writing(const write_set& written);
inline void before_writing(const array_ref& array) { before_writing(write_set(array)); }
void before_writing_all(storage& memory);

/// See `before_unseen_writes`.
void before_unseen_writes_to_all(storage& memory);

/// Saves a held node on the stream that runs, for a write in this thread's recording.
void save_before_recording(const node_ptr& held);

}  // namespace ndcuda::detail
