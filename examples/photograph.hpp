// The demo's input.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/io/xnpy.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xarray.hpp>
#include <xtensor/xnpy.hpp>
#include <xtensor/xtensor.hpp>
#include <xtensor/xview.hpp>
#endif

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

/// xtensor's loader must be told the element type, which is in the file's first line.
inline xt::xarray<float> load_pixels(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("it cannot be opened");
  std::string header(256, '\0');
  file.read(header.data(), static_cast<std::streamsize>(header.size()));
  if (!header.starts_with("\x93NUMPY")) throw std::runtime_error("it is not a .npy file");
  file.clear();
  file.seekg(0);

  const auto holds = [&](const char* type) { return header.find(type) != std::string::npos; };
  const auto load = [&]<class T>(T white) -> xt::xarray<float> {
    const auto pixels = xt::load_npy<T>(file);
    if (!file) throw std::runtime_error("it is cut short");
    return xt::cast<float>(pixels) / static_cast<float>(white);
  };
  if (holds("'|u1'")) return load(std::uint8_t{255});
  if (holds("'<f4'")) return load(1.0F);
  if (holds("'<f8'")) return load(1.0);
  throw std::runtime_error("its elements are not uint8, float32 or float64");
}

inline image to_grey(const xt::xarray<float>& pixels) {
  const bool is_colour = pixels.dimension() == 3 && (pixels.shape(2) == 3 || pixels.shape(2) == 4);
  if (pixels.dimension() != 2 && !is_colour) {
    throw std::runtime_error("its shape is not (height, width), nor that with 3 or 4 channels");
  }
  if (pixels.shape(0) < 3 || pixels.shape(1) < 3) {
    throw std::runtime_error("it is smaller than 3 x 3");
  }
  if (!is_colour) return pixels;
  const auto channel = [&](int k) { return xt::view(pixels, xt::all(), xt::all(), k); };
  return 0.299F * channel(0) + 0.587F * channel(1) + 0.114F * channel(2);
}

inline image load_photograph(const std::string& path) {
  try {
    return to_grey(load_pixels(path));
  } catch (const std::exception& problem) {
    throw std::runtime_error("cannot use " + path + ": " + problem.what());
  }
}
