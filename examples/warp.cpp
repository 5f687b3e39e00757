// Enlarges and rotates an RGBA image through a texture, with the tone curve in the same kernel.
#include <cmath>
#include <cstdint>
#include <cstdio>

#include <ndcuda/ndcuda.hpp>
#include <ndcuda/texture.hpp>

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("warp", [&] {
    const auto [row, column, channel] = nd::indices({64, 64, 4});
    const nd::cuda_array<std::uint8_t, 2, 4> image(
        nd::where(channel == 3, 255, 2 * (row + column)));
    const nd::texture<float, 2, 4> smooth(image, {.address = nd::address_mode::border,
                                                  .filter = nd::filter_mode::linear,
                                                  .normalized_coordinates = true,
                                                  .normalized_reads = true});

    const auto [y, x] = nd::indices<float>({257, 257});
    const auto v = y / 256 - 0.5;
    const auto u = x / 256 - 0.5;
    const float c = std::cos(0.5F);
    const float s = std::sin(0.5F);
    const auto colour = nd::sample(smooth, s * u + c * v + 0.5, c * u - s * v + 0.5);
    const nd::device_ndarray<std::uint8_t, 3> warped = 255 * nd::sqrt(colour) + 0.5;  // one kernel

    const auto result = nd::to_host(warped);
    std::printf("centre %d, corner's alpha %d\n", result(128, 128, 0), result(0, 0, 3));
    return result(128, 128, 0) == 179 && result(128, 128, 3) == 255 && result(0, 0, 3) == 0;
  });
}
