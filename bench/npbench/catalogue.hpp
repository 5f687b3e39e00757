// Twenty whole programs, after those of NPBench. bench/peers/programs has the same in Python.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

namespace bench::npbench {

enum class loops : std::uint8_t { plain, iterate };

/// A program's extents and numbers of steps, in the order that it names them.
using sizes = std::vector<std::int64_t>;

// A sample has every element of a result that is no larger, since the step is a prime.
inline constexpr std::int64_t sample_size = 4096;
inline constexpr std::int64_t sample_step = 2'654'435'761;

/// Scatters integers over [0, 1), by a formula that Python can repeat.
template <class Integers>
auto noise(const Integers& position, std::int64_t seed) {
  constexpr std::int64_t period = 1'000'003;
  constexpr std::int64_t seed_step = 7919;
  const auto x = position % period + seed_step * (seed + 1);
  return x * x % period * x % period / static_cast<double>(period);
}

struct outcome {
  double seconds = 0;
  std::vector<std::vector<std::complex<double>>> samples;  ///< One for each result.

  /// Changes by about the relative error of any sample, in direction or in length.
  double checksum() const;
};

struct program {
  std::string name;
  sizes full;
  sizes small;
  outcome (*on_gpu)(loops, const sizes&);
  outcome (*on_cpu)(loops, const sizes&);
  double tolerance;  ///< The relative error that rounding explains.
};

std::vector<program> all_programs();

// One for each file of programs.
std::vector<program> grid_programs();
std::vector<program> particle_programs();
std::vector<program> algebra_programs();
std::vector<program> recurrence_programs();
std::vector<program> signal_programs();

}  // namespace bench::npbench
