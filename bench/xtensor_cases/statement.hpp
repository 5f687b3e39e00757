// Gives an xtensor statement the inputs that its ndcuda twin has.
#pragma once

#include <cstddef>
#include <memory>
#include <tuple>

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>
#else
#include <xtensor/xmanipulation.hpp>
#include <xtensor/xmath.hpp>
#include <xtensor/xnoalias.hpp>
#include <xtensor/xtensor.hpp>
#include <xtensor/xview.hpp>
#endif

#include "cases/random_array.hpp"
#include "ndcuda/element.hpp"
#include "xtensor_cases/catalogue.hpp"

namespace bench {

template <class T, std::size_t N>
xt::xtensor<T, N> materialise(const random_array<T, N>& input) {
  auto array = xt::xtensor<T, N>::from_shape(input.shape);
  fill_randomly(array.data(), count_of(input.shape), input.seed);
  return array;
}

/// The first run allocates the result. `noalias` spares xtensor a temporary in the later ones.
template <class Result, std::size_t N, class Expression, class... T, std::size_t... K>
xtensor_workload statement(const Expression& expression, const random_array<T, K>&... arrays) {
  const auto operands = std::apply(
      [](const auto&... input) {
        return std::make_shared<const std::tuple<xt::xtensor<T, K>...>>(materialise(input)...);
      },
      inputs(arrays...));
  const auto result = std::make_shared<xt::xtensor<Result, N>>();
  return [=] {
    xt::noalias(*result) = std::apply(expression, *operands);
    return result->data();
  };
}

}  // namespace bench
