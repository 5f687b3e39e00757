// How an unnamed `filter(a, mask)`, which is a new vector, passes what is written to it on to `a`.
#pragma once

#include "ndcuda/detail/placement.hpp"

namespace ndcuda::detail {

/// `filter`'s last, defaulted argument. It lasts until the end of the caller's full expression, and
/// so does the result's link to its source. See `write_back`.
class filter_call {
 public:
  /// Gives the row-major positions at which a mask holds.
  using position_finder = node_ptr (*)(const node_ptr& mask);

  filter_call() noexcept;
  filter_call(const filter_call&) = delete;
  filter_call& operator=(const filter_call&) = delete;
  ~filter_call();

  /// `data` is where the source's layout counts from. The mask broadcasts to the source.
  void link(const storage_ptr& result, const erased_view& source, void* data, node_ptr mask,
            position_finder find) const;

  struct origin;

 private:
  mutable origin* origin_ = nullptr;  // owned; a unique_ptr would slow every file's compilation
};

}  // namespace ndcuda::detail
