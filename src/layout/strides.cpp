#include "layout/strides.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/ndarray.hpp"

namespace ndcuda::detail {
namespace {

// What cudaMallocPitch gives, and a multiple of every GPU's texture pitch alignment.
constexpr int pitch_bytes = 512;

}  // namespace

void check_shape(const char* operation, int_span shape) {
  // Empty axes count as 1, so that the strides of an empty array cannot overflow either.
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw shape_error(text(operation, ": shape ", shape, " has a negative extent"));
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count)) {
      throw shape_error(text(operation, ": shape ", shape, " has too many elements to count"));
    }
  }
}

void check_rank(const char* operation, int_span shape, std::size_t rank) {
  if (shape.size() == rank) return;
  throw shape_error(
      text(operation, ": expected rank ", rank, ", but shape ", shape, " has rank ", shape.size()));
}

void check_least_rank(const char* operation, int_span shape, std::size_t rank) {
  if (shape.size() >= rank) return;
  throw shape_error(text(operation, ": expected rank ", rank, " or more, but shape ", shape,
                         " has rank ", shape.size()));
}

void refuse_length(std::size_t length, std::size_t wanted) {
  if (wanted == dynamic_rank)
    throw shape_error(text("a list of ", length, " axes is too long: the most is ", max_rank));
  throw shape_error(text("a list of ", length, " integers cannot stand for ", wanted, " axes"));
}

void refuse_index_count(std::size_t count, int_span shape) {
  throw index_error(text("element access: shape ", shape, " needs ", shape.size(),
                         " indices, but got ", count, "; slice with nd::view"));
}

void check_is_condition(int_span shape) {
  if (shape.empty()) return;
  throw shape_error(
      text("a value of shape ", shape, " is not one condition: use nd::all(e) or nd::any(e)"));
}

void check_row_length(std::size_t length, std::int64_t first) {
  if (std::cmp_equal(length, first)) return;
  throw shape_error(text("braces: the rows differ in length: ", first, " and ", length));
}

int checked_axis(const char* operation, std::int64_t axis, int_span shape) {
  const std::int64_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) {
    throw index_error(text(operation, ": axis ", axis, " is out of range for shape ", shape));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::uint32_t axis_set(const char* operation, int_span axes, int_span shape) {
  std::uint32_t set = 0;
  for (const std::int64_t axis : axes) {
    const std::uint32_t bit = 1U << checked_axis(operation, axis, shape);
    if ((set & bit) != 0) {
      throw index_error(
          text(operation, ": axis ", axis, " is repeated in ", axes, " for shape ", shape));
    }
    set |= bit;
  }
  return set;
}

std::int64_t count_along(int_span shape, std::uint32_t set) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(set, static_cast<int>(axis))) count *= shape[axis];
  }
  return count;
}

void check_index(int_span index, int_span shape) {
  const auto is_within = [](std::int64_t i, std::int64_t extent) { return i >= 0 && i < extent; };
  if (!std::ranges::equal(index, shape, is_within)) {
    throw index_error(text("at: index ", index, " is out of range for shape ", shape));
  }
}

layout dense_layout(int_span shape, order kind, int item_size) {
  layout result;
  result.rank = static_cast<int>(shape.size());
  std::int64_t stride = 1;
  for (int step = 0; step < result.rank; ++step) {
    const int axis = kind == order::column_major ? step : result.rank - 1 - step;
    result.shape[axis] = shape.begin()[axis];
    result.strides[axis] = stride;
    std::int64_t extent = std::max<std::int64_t>(result.shape[axis], 1);
    const bool is_padded = kind == order::pitched && step == 0 && result.rank > 1;
    if (is_padded && extent < std::numeric_limits<std::int64_t>::max() - pitch_bytes) {
      extent = round_up(extent, pitch_bytes / item_size);
    }
    if (__builtin_mul_overflow(stride, extent, &stride)) {
      throw shape_error(text("from_shape: shape ", shape, " is too large once padded"));
    }
  }
  return result;
}

bool same_strides(int_span shape, const std::int64_t* first, const std::int64_t* second) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && first[axis] != second[axis]) return false;
  }
  return true;
}

bool is_packed(int_span shape, int_span strides, order kind) {
  std::int64_t expected = 1;
  for (std::size_t step = 0; step < shape.size(); ++step) {
    const std::size_t axis = kind == order::column_major ? step : shape.size() - 1 - step;
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

bool is_contiguous(const layout& from, order kind) {
  return element_count(from.extents()) == 0 || is_packed(from.extents(), from.steps(), kind);
}

offset_range reach_of(int_span shape, const std::int64_t* strides) {
  offset_range reach;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    (strides[axis] < 0 ? reach.lowest : reach.highest) += (shape[axis] - 1) * strides[axis];
  }
  return reach;
}

layout dense_like(int_span shape, const std::int64_t* strides) {
  layout result(shape, shape);
  const auto rank_key = [&](int axis) {
    const std::int64_t size = std::abs(strides[axis]);
    return std::pair(size == 0 ? std::numeric_limits<std::int64_t>::max() : size, -axis);
  };
  int axes[max_rank];
  const std::span fastest_first(axes, shape.size());
  std::iota(fastest_first.begin(), fastest_first.end(), 0);
  std::ranges::stable_sort(fastest_first, {}, rank_key);
  std::int64_t stride = 1;
  for (const int axis : fastest_first) {
    result.strides[axis] = stride;
    stride *= std::max<std::int64_t>(result.shape[axis], 1);
  }
  return result;
}

bool broadcasts_to(int_span from, int_span shape) {
  const auto fits = [](std::int64_t own, std::int64_t wanted) { return own == wanted || own == 1; };
  return from.size() <= shape.size() && std::ranges::equal(from, shape.last(from.size()), fits);
}

void broadcast_strides(const layout& from, int_span shape, std::int64_t* strides) {
  const int added = static_cast<int>(shape.size()) - from.rank;
  std::fill_n(strides, added, 0);
  for (int axis = 0; axis < from.rank; ++axis) {
    strides[added + axis] = from.shape[axis] == 1 ? 0 : from.strides[axis];
  }
}

}  // namespace ndcuda::detail
