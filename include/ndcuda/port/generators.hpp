// What the generators of in_space.inc share, whatever their space.
#pragma once

#include <cstdint>
#include <random>
#include <type_traits>

#include "ndcuda/error.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/random.hpp"

namespace ndcuda::detail {

/// Otherwise a generator with no arrays beside it would run on the GPU.
template <class Space, class E>
expr<value_of<E>, E::rank, Space> in_space(const E& generated) {
  return generated;
}

/// xtensor's `arange` has the type of its bounds, and converts them to a type that is given. Where
/// that would drop the fraction of a step that nobody asked to drop, this is NumPy's.
template <class T, class Start, class Stop, class Step>
auto xtensor_range(Start start, Stop stop, Step step) {
  if constexpr (!std::is_void_v<T>) {
    return ndcuda::arange<T>(static_cast<T>(start), static_cast<T>(stop), step);
  } else if constexpr (std::is_same_v<Start, Stop> &&
                       (std::is_integral_v<Step> || !std::is_integral_v<Start>)) {
    return ndcuda::arange<Start>(start, stop, step);
  } else {
    return ndcuda::arange(start, stop, step);
  }
}

namespace std_engine {

using default_engine_type = std::mt19937;
using seed_type = default_engine_type::result_type;

inline default_engine_type& get_default_random_engine() {
  static default_engine_type shared;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  return shared;
}

inline void seed(seed_type value) { get_default_random_engine().seed(value); }

}  // namespace std_engine

inline random::engine& engine_from(random::engine& own) { return own; }

template <std::uniform_random_bit_generator Engine>
random::engine engine_from(Engine& source) {
  if (is_capturing()) {
    throw capture_error(
        "a standard random engine would give each replay the same numbers: pass a random::engine");
  }
  return random::engine(std::uniform_int_distribution<std::uint64_t>()(source));
}

}  // namespace ndcuda::detail
