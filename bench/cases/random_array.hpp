// Random arrays that need no memory.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "cases/cases.hpp"

namespace bench {

template <std::size_t N>
index count_of(const std::array<index, N>& shape) {
  index count = 1;
  for (const index extent : shape) count *= extent;
  return count;
}

/// Any integer, or a floating value in [-1, 1).
template <class T>
T random_value(int seed, index position) {
  auto bits = static_cast<std::uint64_t>(position + (index{seed} << 40)) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
  const auto top = static_cast<std::int32_t>(bits >> 32);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(top >> 8);
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return {random_value<float>(seed, 2 * position), random_value<float>(seed, 2 * position + 1)};
  } else if constexpr (std::is_same_v<T, double>) {
    return static_cast<double>(static_cast<std::int64_t>(bits)) * 0x1p-63;
  } else {
    return static_cast<T>(static_cast<float>(top >> 8) * 0x1p-23F);
  }
}

template <class T>
void fill_randomly(T* elements, index count, int seed) {
#pragma omp parallel for
  for (index i = 0; i < count; ++i) elements[i] = random_value<T>(seed, i);
}

/// Each element is a hash of its position, so a reference loop reads it in any order at one speed.
template <class T, std::size_t N>
struct random_array {
  std::array<index, N> shape;
  index needed = count_of(shape);  ///< How many elements the statement has to read.
  int seed = 0;                    ///< The input's place in its statement's list.

  random_array needing(index count) const { return {shape, count, seed}; }

  T element(index flat) const { return random_value<T>(seed, flat); }

  template <class... I>
  T operator()(I... position) const {
    static_assert(sizeof...(I) == N);
    index flat = 0;
    auto extent = shape.begin();
    ((flat = flat * *extent++ + position), ...);
    return element(flat);
  }
};

template <class T, class... I>
random_array<T, sizeof...(I)> input(I... extents) {
  return {{extents...}};
}

/// Gives each input its own seed.
template <class... Input>
std::tuple<Input...> inputs(Input... arrays) {
  int seed = 0;
  ((arrays.seed = seed++), ...);
  return {arrays...};
}

}  // namespace bench
