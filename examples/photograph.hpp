// The demo's input.
#pragma once

#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <string>

#include <ndcuda/npy.hpp>
#include <ndcuda/xtensor.hpp>

#if __has_include(<xtensor/views/xview.hpp>)
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xview.hpp>
#endif

namespace nd = ndcuda;

using image = xt::xtensor<float, 2>;

/// Rings that crowd together away from the top left corner.
inline image synthetic_image() {
  auto grey = image::from_shape({1080, 1920});
  for (std::size_t y = 0; y < grey.shape(0); ++y) {
    for (std::size_t x = 0; x < grey.shape(1); ++x) {
      grey(y, x) = 0.5F + 0.5F * std::sin(static_cast<float>(x * x + y * y) / 8000);
    }
  }
  return grey;
}

/// A grey or colour picture of any real type, as grey. Bytes are scaled so that white is 1.
inline image load_photograph(const std::string& path) {
  const auto [type, shape, element_order] = nd::inspect_npy(path);
  const auto refuse = [&](const char* cause) {
    throw std::runtime_error("cannot use " + path + ": " + cause);
  };
  const bool is_colour = shape.size() == 3 && (shape[2] == 3 || shape[2] == 4);
  if (shape.size() != 2 && !is_colour) {
    refuse("its shape is not (height, width), nor that with 3 or 4 channels");
  }
  if (shape[0] < 3 || shape[1] < 3) refuse("it is smaller than 3 x 3");

  const float white = type == nd::dtype::uint8 ? 255 : 1;
  if (!is_colour) {
    return nd::to_xtensor(nd::load_npy<float, 2, nd::space::host>(path, nd::convert) / white);
  }
  const auto pixels = nd::load_npy<float, 3, nd::space::host>(path, nd::convert);
  const auto channel = [&](int k) { return nd::view(pixels, nd::ellipsis(), k) / white; };
  return nd::to_xtensor(0.299F * channel(0) + 0.587F * channel(1) + 0.114F * channel(2));
}
