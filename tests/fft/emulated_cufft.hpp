// cuFFT's advanced data layout, on the CPU.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "fft/oracle.hpp"
#include "fft/transform.hpp"

/// Element `offset` of floating memory.
inline exact load(const void* data, ndcuda::detail::dtype type, std::int64_t offset) {
  using enum ndcuda::detail::dtype;
  if (type == float32) return static_cast<const float*>(data)[offset];
  if (type == float64) return static_cast<const double*>(data)[offset];
  if (type == complex64) return static_cast<const std::complex<float>*>(data)[offset];
  return static_cast<const std::complex<double>*>(data)[offset];
}

inline void store(void* data, ndcuda::detail::dtype type, std::int64_t offset, exact value) {
  using enum ndcuda::detail::dtype;
  if (type == float32) static_cast<float*>(data)[offset] = static_cast<float>(value.real());
  if (type == float64) static_cast<double*>(data)[offset] = static_cast<double>(value.real());
  if (type == complex64) static_cast<std::complex<float>*>(data)[offset] = value;
  if (type == complex128) static_cast<std::complex<double>*>(data)[offset] = value;
}

/// It fails the test wherever cuFFT's result would be undefined.
class emulated_cufft final : public ndcuda::detail::fft_engine {
  using kind = ndcuda::detail::fft_kind;
  using array_ref = ndcuda::detail::array_ref;

 public:
  explicit emulated_cufft(kind what) : kind_(what) {}

  void prepare(const ndcuda::detail::fft_geometry& geometry) override { plan_ = geometry; }

  void run(const ndcuda::detail::fft_calls& calls, const array_ref& input,
           const array_ref& output) override {
    ASSERT_TRUE(calls.geometry == plan_);
    ASSERT_TRUE(input.type == plan_.input_type && output.type == plan_.output_type);
    if (input.data == output.data) {
      ASSERT_TRUE(input.type == output.type && plan_.input == plan_.output);
    }
    for (std::int64_t call = 0; call < calls.count(); ++call) {
      integers written;
      for (std::int64_t signal = 0; signal < plan_.batch; ++signal) {
        const integers to =
            offsets(output, plan_.output, offset_at(calls.output_starts, call), signal);
        transform(input, offsets(input, plan_.input, offset_at(calls.input_starts, call), signal),
                  output, to);
        written.insert(written.end(), to.begin(), to.end());
      }
      // cuFFT 12.0 writes between the rows of some real results.
      const auto [first, last] = std::ranges::minmax(written);
      EXPECT_TRUE(input.type == output.type || last - first + 1 == std::ssize(written));
    }
  }

 private:
  integers shape_of(const array_ref& array) const {
    integers shape(plan_.lengths, plan_.lengths + plan_.rank);
    if (plan_.input_type != plan_.output_type && is_complex_type(array.type)) {
      shape.back() = shape.back() / 2 + 1;
    }
    return shape;
  }

  integers offsets(const array_ref& array, const ndcuda::detail::fft_side& side, std::int64_t start,
                   std::int64_t signal) const {
    const int size = size_of(array.type);
    const std::intptr_t address = reinterpret_cast<std::intptr_t>(array.data) + start * size;
    EXPECT_EQ(address % (is_complex_type(array.type) ? size : 2 * size), 0);
    EXPECT_TRUE(side.stride > 0 && side.distance > 0);
    const integers shape = shape_of(array);
    integers found = {0};
    for (int axis = 0; axis < plan_.rank; ++axis) {
      EXPECT_GE(side.embed[axis], shape[axis]);
      for (const std::int64_t outer : std::exchange(found, {})) {
        for (std::int64_t i = 0; i < shape[axis]; ++i)
          found.push_back(outer * side.embed[axis] + i);
      }
    }
    for (std::int64_t& offset : found)
      offset = start + signal * side.distance + offset * side.stride;
    return found;
  }

  void transform(const array_ref& input, const integers& from, const array_ref& output,
                 const integers& to) const {
    using ndcuda::fft::norm;
    exact_array signal = {shape_of(input), {}};
    for (const std::int64_t offset : from)
      signal.values.push_back(load(input.data, input.type, offset));
    const integers lengths(plan_.lengths, plan_.lengths + plan_.rank);
    integers axes(lengths.size());
    std::iota(axes.begin(), axes.end(), 0);
    const bool is_inverse = kind_ == kind::inverse || kind_ == kind::real_inverse;
    const exact_array result =
        expected_fft(kind_, signal, axes, lengths, is_inverse ? norm::forward : norm::backward);
    if (kind_ == kind::real_inverse) {
      const exact_array again =
          expected_fft(kind::real_forward, result, axes, lengths, norm::forward);
      EXPECT_LT(error_of(again.values, signal.values), 1e-12) << "the input is not Hermitian";
      for (const std::int64_t offset : from) {
        store(input.data, input.type, offset, std::numeric_limits<long double>::quiet_NaN());
      }
    }
    for (std::size_t i = 0; i < to.size(); ++i)
      store(output.data, output.type, to[i], result.values[i]);
  }

  kind kind_;
  ndcuda::detail::fft_geometry plan_;
};
