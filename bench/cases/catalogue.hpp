// What a file of cases needs in order to list them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "cases/problem.hpp"

namespace bench {

/// The elements of a standard vector, and the side of a standard matrix, which has as many.
inline constexpr index length = index{1} << 26;
inline constexpr index side = 8192;

/// An axis of this extent is 2, 5 or 7 in the ragged shapes, where the others become odd.
inline constexpr index narrow = 3;

/// The target of a case that has none.
inline constexpr double untargeted = 0;

struct catalogue {
  struct entry {
    std::string name;
    double target = 0;
    shape_list round_shape;
    std::function<workload(const shape_list&, bool on_gpu)> set_up;
    bool runs_on_host = true;
    bool is_point = false;
  };

  /// `describe(extents...)` gives the `problem` for a shape near the round one.
  template <bool RunsOnHost = true, std::size_t N, class Describe>
  void add(std::string name, double target, const index (&round_shape)[N], Describe describe) {
    const auto set_up = [describe](const shape_list& shape, [[maybe_unused]] bool on_gpu) {
      std::array<index, N> extents{};
      std::copy_n(shape.begin(), N, extents.begin());
      const auto described = std::apply(describe, extents);
      if constexpr (RunsOnHost) {
        if (!on_gpu) return described.template set_up<nd::space::host>();
      }
      return described.template set_up<nd::space::device>();
    };
    entries.push_back(
        {std::move(name), target, shape_list(round_shape, round_shape + N), set_up, RunsOnHost});
  }

  /// One point of a sweep. It runs on the GPU only, and only on this shape.
  template <std::size_t N, class Describe>
  void add_point(std::string sweep, double floor, const index (&shape)[N], Describe describe) {
    add<false>(std::move(sweep), floor, shape, describe);
    entries.back().is_point = true;
  }

  std::vector<entry> entries;
};

// One for each file of cases.
void add_contiguous_cases(catalogue& cases);
void add_strided_cases(catalogue& cases);
void add_transposed_cases(catalogue& cases);
void add_folded_cases(catalogue& cases);
void add_window_cases(catalogue& cases);
void add_short_axis_cases(catalogue& cases);
void add_crossed_fold_cases(catalogue& cases);
void add_statistics_cases(catalogue& cases);
void add_learning_cases(catalogue& cases);
void add_simulation_cases(catalogue& cases);

}  // namespace bench
