// Element types as run-time values.
#pragma once

#include <complex>
#include <cstdint>
#include <string>

#include "ndcuda/element.hpp"

namespace ndcuda {

/// `dtype::boolean`, `int8` to `uint64`, `float16`, `bfloat16`, `float32`, `float64`,
/// `complex64` or `complex128`.
using detail::dtype;

/// The `dtype` of an element type, as in `dtype_of<float>`.
using detail::dtype_of;

/// NumPy's name for the type, such as "float32".
std::string name_of(dtype type);

namespace detail {

template <class... T>
struct type_list {};

using element_types = type_list<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                                std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, half,
                                bfloat16, float, double, std::complex<float>, std::complex<double>>;

}  // namespace detail
}  // namespace ndcuda
