// Texture fetches for `sample`. They are PTX, because statements compile without CUDA's own.
#pragma once

#include "ndcuda/detail/ops/promotion.hpp"

namespace ndcuda::detail {

#define NDCUDA_FETCH_AS(type, constraint, geometry, place, ...)                                \
  asm("tex." geometry ".v4." type ".f32 {%0, %1, %2, %3}, [%4, {" place "}];"                  \
      : constraint(texel[0]), constraint(texel[1]), constraint(texel[2]), constraint(texel[3]) \
      : "l"(handle), __VA_ARGS__)

#define NDCUDA_FETCH(...)                      \
  if constexpr (is_same<word, f32>)            \
    NDCUDA_FETCH_AS("f32", "=f", __VA_ARGS__); \
  else if constexpr (is_same<word, i32>)       \
    NDCUDA_FETCH_AS("s32", "=r", __VA_ARGS__); \
  else                                         \
    NDCUDA_FETCH_AS("u32", "=r", __VA_ARGS__)

/// Takes the handle, the channel, and then the layer if there is one and the coordinates.
template <class T, int Channels>
struct sampler {
  using word = choose_t<is_integer<T>, choose_t<is_signed_integer<T>, i32, u32>, f32>;

  __forceinline__ void fetch(u64 handle, f32 x) { NDCUDA_FETCH("1d", "%5", "f"(x)); }
  __forceinline__ void fetch(u64 handle, f32 y, f32 x) {
    NDCUDA_FETCH("2d", "%5, %6", "f"(x), "f"(y));
  }
  __forceinline__ void fetch(u64 handle, f32 z, f32 y, f32 x) {
    NDCUDA_FETCH("3d", "%5, %6, %7, %7", "f"(x), "f"(y), "f"(z));
  }
  // The hardware clamps a layer too, but takes it as unsigned.
  __forceinline__ void fetch(u64 handle, i32 layer, f32 x) {
    NDCUDA_FETCH("a1d", "%5, %6", "r"(max(layer, 0)), "f"(x));
  }
  __forceinline__ void fetch(u64 handle, i32 layer, f32 y, f32 x) {
    NDCUDA_FETCH("a2d", "%5, %6, %7, %7", "r"(max(layer, 0)), "f"(x), "f"(y));
  }

  template <class... Place>
  __forceinline__ T operator()(u64 handle, i64 channel, Place... place) {
    fetch(handle, place...);
    word chosen = texel[0];
#pragma unroll
    for (int i = 1; i < Channels; ++i) chosen = static_cast<int>(channel) == i ? texel[i] : chosen;
    return static_cast<T>(chosen);
  }

  word texel[4];
};

#undef NDCUDA_FETCH
#undef NDCUDA_FETCH_AS

}  // namespace ndcuda::detail
