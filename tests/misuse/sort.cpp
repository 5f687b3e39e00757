// Sorting and searching operands that cannot be right.
#include "ndcuda/sort.hpp"

namespace nd = ndcuda;

void misuse(const nd::device_ndarray<float, 2>& a, const nd::device_ndarray<float, 1>& row) {
  static_cast<void>(nd::searchsorted(row, a));
#if defined(CASE_complex_elements)  // expect: complex numbers have no order
  nd::sort(a * std::complex<float>(0, 1));
#elif defined(CASE_ranks_differ)  // expect: must be a vector, or have the rank of the values
  nd::searchsorted(a, row);
#elif defined(CASE_host_values)   // expect: do not mix
  nd::searchsorted(row, nd::host_ndarray<float, 1>{1, 2});
#endif
}
