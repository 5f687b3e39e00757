// One run of a program: its inputs, its kind of loop, its clock and its results.
#pragma once

#include <array>
#include <chrono>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "ndcuda/iterate.hpp"
#include "ndcuda/ndcuda.hpp"
#include "npbench/catalogue.hpp"

namespace bench::npbench {

namespace nd = ndcuda;

using nd::all;
using nd::newaxis;
using nd::none;
using nd::range;
using nd::view;
using complex = std::complex<double>;

template <class Space>
class session {
 public:
  template <class T, std::size_t N>
  using array = nd::ndarray<T, N, Space>;

  explicit session(loops style) : style_(style) {}

  /// The next input, scattered between the limits.
  template <class T = double, std::size_t N>
  array<T, N> input(const std::int64_t (&shape)[N], double low = 0, double high = 1) {
    auto result = array<T, N>::from_shape(std::to_array(shape));
    const auto part = [&](std::int64_t seed) {
      return low + (high - low) * noise(nd::arange<std::int64_t>(result.size()), seed);
    };
    if constexpr (std::is_same_v<T, complex>) {
      nd::flatten(result) = part(inputs_) + complex(0, 1) * part(inputs_ + imaginary_seed);
    } else {
      nd::flatten(result) = part(inputs_);
    }
    ++inputs_;
    return result;
  }

  template <class T = double, std::size_t N>
  static array<T, N> zeros(const std::int64_t (&shape)[N]) {
    return nd::zeros<T>(std::to_array(shape));
  }

  template <class T>
  static array<T, 0> scalar(T value) {
    return array<T, 0>(value);
  }

  void start() {
    wait();
    started_ = std::chrono::steady_clock::now();
  }

  template <class Body>
  void loop(std::int64_t count, const Body& body) const {
    if (style_ == loops::iterate) return nd::iterate(count, body);
    for (std::int64_t k = 0; k < count; ++k) {
      if constexpr (std::is_invocable_v<Body>) {
        body();
      } else {
        body(k);
      }
    }
  }

  template <class... Results>
  outcome finish(const Results&... results) const {
    wait();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started_;
    return {taken.count(), {sample(results)...}};
  }

 private:
  static constexpr std::int64_t imaginary_seed = 50;

  static void wait() {
    if constexpr (std::is_same_v<Space, nd::space::device>) nd::synchronize();
  }

  template <class Result>
  static std::vector<complex> sample(const Result& result) {
    const auto positions = nd::arange<std::int64_t>(sample_size) * sample_step % result.size();
    const auto found = nd::to_host(nd::cast<complex>(nd::take(nd::flatten(result), positions)));
    return {found.begin(), found.end()};
  }

  loops style_;
  std::int64_t inputs_ = 0;
  std::chrono::steady_clock::time_point started_;
};

template <class Space, auto Program>
outcome run_in(loops style, const sizes& size) {
  session<Space> run(style);
  return Program(run, size);
}

/// `Program` is a lambda that takes a session and the sizes.
template <auto Program>
program entry(const char* name, const sizes& full, const sizes& small, double tolerance = 1e-9) {
  return {
      name,     full, small, run_in<nd::space::device, Program>, run_in<nd::space::host, Program>,
      tolerance};
}

}  // namespace bench::npbench
