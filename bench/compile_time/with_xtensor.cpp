// Keep this the same program as with_ndcuda.cpp.
#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#else
#include <xtensor/xmath.hpp>
#include <xtensor/xtensor.hpp>
#endif

using matrix = xt::xtensor<float, 2>;

matrix compute(const matrix& a, const matrix& b, const matrix& c) {
  return xt::sqrt(a * a + b * b) * xt::exp(-c);
}

float total(const matrix& a) { return xt::sum(a)(); }
