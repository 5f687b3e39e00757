#include <cstdint>

#include "xtensor_cases/statement.hpp"

namespace bench {
namespace {

xtensor_workload triad(const shape_list& n) {
  const auto vector = input<float>(n[0]);
  return statement<float, 1>([](auto& a, auto& b) { return a + 2.5F * b; }, vector, vector);
}

xtensor_workload chain(const shape_list& n) {
  const auto vector = input<float>(n[0]);
  return statement<float, 1>(
      [](auto& a, auto& b, auto& c) { return xt::sqrt(a * a + b * b) * xt::exp(-c); }, vector,
      vector, vector);
}

template <class T>
xtensor_workload add(const shape_list& n) {
  return statement<T, 1>([](auto& a, auto& b) { return a + b; }, input<T>(n[0]), input<T>(n[0]));
}

xtensor_workload cast(const shape_list& n) {
  return statement<float, 1>([](auto& a) { return xt::cast<float>(a); }, input<std::uint8_t>(n[0]));
}

template <class T>
xtensor_workload offset(const shape_list& n) {
  return statement<T, 1>(
      [end = n[0]](auto& a, auto& b) {
        return xt::view(a, xt::range(1, end)) + xt::view(b, xt::range(0, end - 1));
      },
      input<T>(n[0]), input<T>(n[0]));
}

}  // namespace

xtensor_catalogue xtensor_contiguous_cases() {
  return {{"triad", triad},
          {"chain", chain},
          {"add_f16", add<ndcuda::half>},
          {"add_u8", add<std::uint8_t>},
          {"cast_u8_f32", cast},
          {"offset", offset<float>},
          {"offset_u8", offset<std::uint8_t>}};
}

}  // namespace bench
