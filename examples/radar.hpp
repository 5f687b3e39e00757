// A pulse-Doppler radar's chain, from echoes to a map of power and of the targets in it.
#pragma once

#include <complex>
#include <cstdint>
#include <numbers>

#include <ndcuda/fft.hpp>
#include <ndcuda/ndcuda.hpp>

namespace example {

namespace nd = ndcuda;

class radar {
 public:
  using sample = std::complex<float>;

  /// `pulse` is what was sent, and `samples` is the length of each echo.
  radar(const nd::expr<sample, 1>& pulse, std::int64_t samples)
      : matched_(nd::conj(nd::fft::fft(pulse, {.n = samples})) / samples) {
    // The cells around a cell, less those so near that a target spills into them.
    const auto ring = 1 - nd::pad(nd::ones<float>({3, 3}), {{1, 1}, {4, 4}});
    surroundings_ = ring / nd::sum(ring);
  }

  /// `echoes` are (channel, pulse, sample). The maps are (Doppler bin, range bin).
  void look(const nd::device_view<const sample, 3>& echoes) {
    // What stands still cancels from one pulse to the next. A window then tames the sidelobes.
    const auto moving = nd::diff(echoes, 1, 1);
    const auto phase = nd::linspace<float>(0, std::numbers::pi, moving.shape(1));
    const auto window = nd::eval(nd::expand_dims(nd::square(nd::sin(phase)), 1));

    auto cube = nd::fft::fft(moving * window);
    nd::fft::ifft_into(cube, cube * matched_, {.norm = nd::fft::norm::forward});
    nd::fft::fft_into(cube, cube, {.axis = 1});
    power = nd::fft::fftshift(nd::sum(nd::norm(cube), 0), 0);

    // A target stands out from its surroundings, which keeps the rate of false alarms constant.
    is_target = power > 10 * nd::convolve(power, surroundings_, nd::convolve_mode::same());
  }

  nd::device_ndarray<float, 2> power;
  nd::device_ndarray<bool, 2> is_target;

 private:
  nd::device_ndarray<sample, 1> matched_;
  nd::device_ndarray<float, 2> surroundings_;
};

}  // namespace example
