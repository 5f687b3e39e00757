// Prepares a batch of photographs for a neural network, in one kernel.
#pragma once

#include <cstdint>

#include <ndcuda/ndcuda.hpp>

namespace example {

namespace nd = ndcuda;

/// One square to cut from each image, in pixels. It must lie inside the image.
struct crops {
  nd::device_ndarray<float, 1> top;
  nd::device_ndarray<float, 1> left;
  nd::device_ndarray<float, 1> size;
  nd::device_ndarray<bool, 1> is_flipped;
};

/// Linear interpolation along an axis, at positions that may differ from image to image.
inline nd::expr<float, 4> resample(const nd::expr<float, 4>& images, const nd::expr<float, 4>& at,
                                   int axis) {
  const auto before = nd::clip(nd::floor(at), 0, images.shape(axis) - 2);
  const auto index = nd::cast<int>(before);
  const auto first = nd::take_along_axis(images, index, axis);
  const auto second = nd::take_along_axis(images, index + 1, axis);
  return first + (at - before) * (second - first);
}

/// Crops, flips, resizes and normalises `images` (image, y, x, colour) into `batch` (image, colour,
/// y, x), whose last two extents are equal.
inline void prepare(const nd::device_view<nd::half, 4>& batch,
                    const nd::device_view<const std::uint8_t, 4>& images, const crops& cut,
                    const nd::device_view<const float, 1>& mean,
                    const nd::device_view<const float, 1>& deviation) {
  const auto for_each_image = [](const auto& values) {
    return nd::reshape_view(values, {-1, 1, 1, 1});
  };
  const std::int64_t side = batch.shape(3);
  const auto across = nd::reshape_view(nd::arange<float>(side) / (side - 1), {side, 1});
  const auto down = nd::expand_dims(across, 2);
  const auto span = for_each_image(cut.size) - 1;
  const auto y = for_each_image(cut.top) + span * down;
  const auto x = for_each_image(cut.left) +
                 span * nd::where(for_each_image(cut.is_flipped), 1 - across, across);

  const auto resized = resample(resample(nd::cast<float>(images), y, 1), x, 2);
  batch = nd::moveaxis((resized - mean) / deviation, 3, 1);
}

}  // namespace example
