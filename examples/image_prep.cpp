// Prepares images of a colour ramp, for which the right answer is a formula.
#include "image_prep.hpp"

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("image_prep", [] {
    constexpr int count = 32;
    constexpr int side = 224;
    const auto [image, y, x, colour] = nd::indices({count, 90, 120, 3});
    const nd::device_ndarray<std::uint8_t, 4> images = nd::where(colour == 1, 2 * y, x) + colour;
    const example::crops cut = {.top = nd::random::rand<float>({count}, 0, 10),
                                .left = nd::random::rand<float>({count}, 0, 40),
                                .size = nd::random::rand<float>({count}, 40, 80),
                                .is_flipped = nd::random::rand<float>({count}) < 0.5};
    const nd::device_ndarray<float, 1> mean = {124, 116, 104};
    const nd::device_ndarray<float, 1> deviation = {58, 57, 57};
    auto batch = nd::device_ndarray<nd::half, 4>::from_shape({count, 3, side, side});
    example::prepare(batch, images, cut, mean, deviation);

    // Red is the source's x, and green is twice its y, plus 1.
    const auto ramp = nd::expand_dims(cut.size - 1, 1) * nd::linspace<float>(0, 1, side);
    const auto red = nd::expand_dims(cut.left, 1) +
                     nd::where(nd::expand_dims(cut.is_flipped, 1), nd::flip(ramp, 1), ramp);
    const auto green = 2 * (nd::expand_dims(cut.top, 1) + ramp) + 1;
    const auto plane = [&](int which) { return nd::view(batch, nd::all(), which); };
    const float gap =
        nd::amax(nd::maximum(nd::abs(plane(0) - nd::expand_dims((red - 124) / 58, 1)),
                             nd::abs(plane(1) - nd::expand_dims((green - 116) / 57, 2))))
            .item();
    std::printf("%d images, within %.4f of the formula\n", count, gap);
    return gap < 2e-3;
  });
}
