// Keep this the same program as with_xtensor.cpp.
#include <ndcuda/ndcuda.hpp>

namespace nd = ndcuda;
using matrix = nd::device_ndarray<float, 2>;

matrix compute(const matrix& a, const matrix& b, const matrix& c) {
  return nd::sqrt(a * a + b * b) * nd::exp(-c);
}

float total(const matrix& a) { return nd::sum(a).item(); }
