// Reductions whose axes or element type cannot be right.
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

void misuse(const nd::device_ndarray<float, 2>& a) {
  nd::sum(a, {0, 1});
#if defined(CASE_bare_variance_axis)  // expect: put the axes in braces
  nd::variance(a, 1);
#elif defined(CASE_too_many_axes)          // expect: more axes in the list than the operand has
  nd::sum(a, {0, 1, 2});
#elif defined(CASE_two_bare_axes)          // expect: put several axes in braces
  nd::sum(a, 0, 1);
#elif defined(CASE_complex_maximum)        // expect: not defined for complex operands
  nd::amax(a * std::complex<float>(0, 1));
#elif defined(CASE_initial_mean)           // expect: only sums, products, minima and maxima
  nd::mean(a, nd::initial(1));
#elif defined(CASE_fraction_in_whole_sum)  // expect: the initial value must be one
  nd::sum(a > 0, nd::initial(0.5));
#elif defined(CASE_typed_position)         // expect: takes no type
  nd::argmax<int>(a);
#endif
}
