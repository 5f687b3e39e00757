// The functors of a convolution. Each element sums its own window, from the cache.
#pragma once

#include "ndcuda/detail/ops/indexed.hpp"
#include "ndcuda/detail/ops/real_math.hpp"

#define NDCUDA_HEADER "windows"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::ops {

/// Two numbers below 2^32 travel as one operand.
constexpr u64 paired(u64 low, u64 high) { return low | high << 32; }
constexpr u32 low_of(u64 pair) { return static_cast<u32>(pair); }
constexpr u32 high_of(u64 pair) { return static_cast<u32>(pair >> 32); }

/// The first and the end of the taps that lie inside an axis, for a window that begins at `start`.
struct taps_inside {
  NDCUDA_FUNCTOR(taps_inside, integers);
  u64 operator()(i64 start, i64 extent, i64 taps) const {
    const i64 room = subtract{}(extent, start);
    const i64 end = room < taps ? room : taps;
    return paired(start < 0 ? 0 - static_cast<u64>(start) : 0, end < 0 ? 0 : static_cast<u64>(end));
  }
};

/// One tap of a window. The GPU rounds it once.
struct multiply_add {
  NDCUDA_FUNCTOR(multiply_add, numbers);
  template <class T, class Sum>
  Sum operator()(T element, Sum weight, Sum total) const {
#ifdef __CUDACC_RTC__
    if constexpr (is_one_of<Sum, f32, f64>) return math::fma(convert<Sum>(element), weight, total);
#endif
    return add{}(total, multiply{}(convert<Sum>(element), weight));
  }
};

/// Sums elements of type T times packed weights, which are taken backwards. The rows of the image
/// are contiguous. A window whose size is given here too is unrolled.
template <class T, class Sum, int Height = 0, int Width = 0>
struct window_sum {
  NDCUDA_FUNCTOR(window_sum, numbers);
  static NDCUDA_CONSTANT bool has_effect = true;  // an idle lane's offset may lie anywhere

  Sum operator()(u64 image, u64 weights, i64 offset, i64 pitch, u64 rows, u64 columns, u64 size,
                 bool is_live = true) const {
    Sum total{};
    if (!is_live) return total;
    const cell<T>* const elements = cells_at<T>(image);
#ifdef __CUDACC_RTC__
    if (Height > 0 && rows == paired(0, Height) && columns == paired(0, Width)) {
#pragma unroll
      for (int y = 0; y < Height; ++y) {
        const cell<T>* const row = elements + (offset + y * pitch);
#pragma unroll
        for (int x = 0; x < Width; ++x)
          total = with_tap(total, row[x], cells_at<Sum>(weights)[(Height - y) * Width - 1 - x]);
      }
      return total;
    }
#pragma unroll 1
#endif
    for (i64 y = low_of(rows); y < high_of(rows); ++y) {
      const i64 last_weight = (low_of(size) - y) * high_of(size) - 1;
      for (i64 x = low_of(columns); x < high_of(columns); ++x) {
        total = with_tap(total, elements[offset + y * pitch + x],
                         cells_at<Sum>(weights)[last_weight - x]);
      }
    }
    return total;
  }

 private:
  static Sum with_tap(Sum total, cell<T> element, cell<Sum> weight) {
    return multiply_add{}(element.value, weight.value, total);
  }
};

}  // namespace ndcuda::detail::ops
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
