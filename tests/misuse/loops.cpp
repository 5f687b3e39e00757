// Loops whose body or condition cannot be right.
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<float, 2>& a) {
  nd::iterate(3, [&](auto k) { a += k; });
#if defined(CASE_integer_step)  // expect: that is an expression
  nd::iterate(3, [&](int k) { a += k; });
#elif defined(CASE_many_conditions)    // expect: gives one bool
  nd::iterate_while([&] { return a > 0; }, [&] { a -= 1; });
#elif defined(CASE_numeric_condition)  // expect: gives one bool
  nd::iterate_while([&] { return nd::sum(a); }, [&] { a -= 1; });
#endif
}
