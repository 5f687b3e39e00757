#include "xtensor_cases/statement.hpp"

namespace bench {
namespace {

constexpr auto plus = [](auto& a, auto& b) { return a + b; };
constexpr auto times = [](auto& a, auto& b) { return a * b; };

/// All but two positions of an axis, from `first` on.
auto inner(const shape_list& n, int axis, index first) {
  return xt::range(first, first + n[axis] - 2);
}

xtensor_workload bcast_row(const shape_list& n) {
  return statement<float, 2>(plus, input<float>(n[0], n[1]), input<float>(n[1]));
}

xtensor_workload bcast_col(const shape_list& n) {
  return statement<float, 2>(plus, input<float>(n[0], n[1]), input<float>(n[0], 1));
}

xtensor_workload outer(const shape_list& n) {
  return statement<float, 2>(times, input<float>(n[0], 1), input<float>(n[1]));
}

xtensor_workload bcast_narrow(const shape_list& n) {
  return statement<float, 2>(times, input<float>(n[0], n[1]), input<float>(n[1]));
}

xtensor_workload step2(const shape_list& n) {
  return statement<float, 1>([n](auto& a) { return xt::view(a, xt::range(0, n[0], 2)); },
                             input<float>(n[0]));
}

xtensor_workload reverse(const shape_list& n) {
  return statement<float, 1>([](auto& a) { return xt::flip(a, 0); }, input<float>(n[0]));
}

xtensor_workload crop(const shape_list& n) {
  return statement<float, 2>([n](auto& m) { return xt::view(m, inner(n, 0, 1), inner(n, 1, 1)); },
                             input<float>(n[0], n[1]));
}

xtensor_workload stencil5(const shape_list& n) {
  const auto mean = [n](auto& u) {
    const auto at = [&](index i, index j) { return xt::view(u, inner(n, 0, i), inner(n, 1, j)); };
    return 0.25F * (at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2));
  };
  return statement<float, 2>(mean, input<float>(n[0], n[1]));
}

xtensor_workload stencil7(const shape_list& n) {
  const auto laplacian = [n](auto& u) {
    const auto at = [&](index i, index j, index k) {
      return xt::view(u, inner(n, 0, i), inner(n, 1, j), inner(n, 2, k));
    };
    return at(0, 1, 1) + at(2, 1, 1) + at(1, 0, 1) + at(1, 2, 1) + at(1, 1, 0) + at(1, 1, 2) -
           6.0F * at(1, 1, 1);
  };
  return statement<float, 3>(laplacian, input<float>(n[0], n[1], n[2]));
}

}  // namespace

xtensor_catalogue xtensor_strided_cases() {
  return {{"bcast_row", bcast_row}, {"bcast_col", bcast_col},
          {"outer", outer},         {"bcast_narrow", bcast_narrow},
          {"step2", step2},         {"reverse", reverse},
          {"crop", crop},           {"stencil5", stencil5},
          {"stencil7", stencil7}};
}

}  // namespace bench
