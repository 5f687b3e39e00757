// How far an operand lies from where it would if its late indices were 0.
//
// A displacement is a rank-0 int64 expression, in bytes: 0, plus for each index a `step_along` by
// `maximum(checked_index(...), 0)`. An index is a little integer math on scalars, loop indices and
// single elements of arrays.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/node_ptr.hpp"

namespace ndcuda::detail {

/// One index of a displacement.
struct displacement_term {
  const node_ptr& checked;  ///< Its position, or -1 if it is out of range.
  const node& index;
  std::int64_t extent;
  std::int64_t step;
};

std::vector<displacement_term> terms_of(const node& displacement);
std::vector<moving_index> moves_of(const node& displacement);

/// Equal for displacements that are the same whatever the indices are, and 0 for none.
std::uint64_t displacement_id_of(const std::vector<moving_index>& moves);

/// An index that is a multiple of a loop's index, plus a constant.
struct index_line {
  std::int64_t at(std::int64_t step) const { return slope * step + shift; }

  std::int64_t slope;
  std::int64_t shift;
};

/// Nothing if the term's index is no such function of the leaf `step`.
std::optional<index_line> line_through(const displacement_term& term, const node& step);

/// Whether a rank-0 value may be a displacement's index.
bool is_simple_index(const node& value);

/// The bits of such a value, extended to 64, if `knows` each of its arrays and loop indices. The
/// CPU must be able to read those arrays.
std::optional<std::int64_t> value_of_index(const node& index,
                                           const std::function<bool(const node&)>& knows);

/// A job operand's displacement.
struct displacement {
  displacement() = default;
  /// It borrows the pointer, which may be null.
  explicit displacement(const node_ptr& value) {
    if (value) find_id(value);
  }

  explicit operator bool() const { return bytes != nullptr; }

  /// Whether the two are the same whatever the indices are.
  bool operator==(const displacement& other) const { return id == other.id; }

  /// Its least and greatest values.
  offset_range reach() const;

  /// The bits of an address that it may change are the lowest one here and all above.
  std::int64_t drift() const;

  const node_ptr* bytes = nullptr;
  std::uint64_t id = 0;
  int place = -1;  ///< The output of the job's locator that gives it.

 private:
  void find_id(const node_ptr& value);
};

}  // namespace ndcuda::detail
