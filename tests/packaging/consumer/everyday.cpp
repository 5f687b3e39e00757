// The statements of an ordinary program, which no compiler may warn of.
#include <ndcuda/function.hpp>
#include <ndcuda/ndcuda.hpp>

#include <complex>
#include <iostream>
#include <utility>

namespace nd = ndcuda;

NDCUDA_FUNCTION(float, blend, (float a, float b), { return a + (b - a) / 4; });

template <class Space>
float everyday(nd::ndarray<float, 2, Space>& y, const nd::ndarray<float, 2, Space>& a,
               nd::ndarray<float, 2, Space>& b) {
  y = a + b;
  y += blend(a, nd::transpose(b));
  y = nd::eval(nd::where(y > 0, nd::sqrt(y), 0));
  std::swap(y, b);
  nd::view(y, 0) = nd::view(a, nd::all(), 1);
  auto row = nd::view(y, 1);
  row = 0;
  nd::expr<float, 2, Space> e = a * 2;
  e = e + nd::cumsum(b, 0);
  nd::masked_view(y, y < 0) = nd::stddev(e);
  nd::ndarray<nd::half, 1, Space> narrow = nd::take(a, nd::arange(a.size()) / 2);
  narrow *= nd::abs(nd::mean(a * std::complex<float>(0, 1)));
  std::cout << narrow << nd::histogram(a, 10) << '\n';
  return nd::norm_l2(y).item();
}

template float everyday(nd::device_ndarray<float, 2>&, const nd::device_ndarray<float, 2>&,
                        nd::device_ndarray<float, 2>&);
