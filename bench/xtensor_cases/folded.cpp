#include <array>
#include <cstdint>

#if __has_include(<xtensor/misc/xsort.hpp>)
#include <xtensor/misc/xsort.hpp>
#else
#include <xtensor/xsort.hpp>
#endif

#include "xtensor_cases/statement.hpp"

namespace bench {
namespace {

// xtensor's lazy reductions are far slower than these.
constexpr auto immediate = xt::evaluation_strategy::immediate;

template <std::size_t Axis>
xtensor_workload sum_matrix(const shape_list& n) {
  return statement<float, 1>([](auto& a) { return xt::sum(a, {Axis}, immediate); },
                             input<float>(n[0], n[1]));
}

xtensor_workload sum_all(const shape_list& n) {
  return statement<float, 0>([](auto& a) { return xt::sum(a, immediate); }, input<float>(n[0]));
}

xtensor_workload max_abs_diff(const shape_list& n) {
  return statement<float, 0>([](auto& a, auto& b) { return xt::amax(xt::abs(a - b)); },
                             input<float>(n[0]), input<float>(n[0]));
}

xtensor_workload sum_middle(const shape_list& n) {
  return statement<float, 2>([](auto& a) { return xt::sum(a, {1}, immediate); },
                             input<float>(n[0], n[1], n[2]));
}

xtensor_workload sum_channels(const shape_list& n) {
  return statement<float, 1>([](auto& a) { return xt::sum(a, {0, 2, 3}, immediate); },
                             input<float>(n[0], n[1], n[2], n[3]));
}

xtensor_workload argmax_rows(const shape_list& n) {
  return statement<std::int64_t, 1>([](auto& a) { return xt::argmax(a, 1); },
                                    input<float>(n[0], n[1]));
}

xtensor_workload var_cols(const shape_list& n) {
  return statement<float, 1>([](auto& a) { return xt::eval(xt::variance(a, {0}, 0U, immediate)); },
                             input<float>(n[0], n[1]));
}

xtensor_workload softmax_rows(const shape_list& n) {
  return statement<float, 2>(
      [](auto& a) {
        xt::xtensor<float, 2> e = xt::exp(a - xt::amax(a, {1}, xt::keep_dims | immediate));
        xt::noalias(e) /= xt::sum(e, {1}, xt::keep_dims | immediate);
        return e;
      },
      input<float>(n[0], n[1]));
}

template <int Axis>
xtensor_workload cumsum(const shape_list& n) {
  return statement<float, 2>([](auto& a) { return xt::cumsum(a, Axis); },
                             input<float>(n.size() == 1 ? 1 : n[0], n.back()));
}

}  // namespace

xtensor_catalogue xtensor_folded_cases() {
  return {{"sum_all", sum_all},
          {"max_abs_diff", max_abs_diff},
          {"sum_rows", sum_matrix<1>},
          {"sum_cols", sum_matrix<0>},
          {"sum_narrow_rows", sum_matrix<1>},
          {"sum_narrow_cols", sum_matrix<0>},
          {"sum_short_rows", sum_matrix<1>},
          {"sum_few_rows", sum_matrix<1>},
          {"sum_middle", sum_middle},
          {"sum_channels", sum_channels},
          {"argmax_rows", argmax_rows},
          {"var_cols", var_cols},
          {"softmax_rows", softmax_rows},
          {"cumsum", cumsum<1>},
          {"cumsum_rows", cumsum<1>},
          {"cumsum_cols", cumsum<0>}};
}

}  // namespace bench
