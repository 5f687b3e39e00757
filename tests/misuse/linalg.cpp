// Linear algebra on operands whose space, rank or element type cannot be right.
#include "ndcuda/linalg.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<float, 2>& a, const nd::host_ndarray<float, 2>& host) {
  nd::linalg::matmul_into(a, a, nd::linalg::inv(a));
#if defined(CASE_host_operand)  // expect: move host and pinned operands with nd::to_device
  nd::linalg::inv(host);
#elif defined(CASE_integer_product)   // expect: needs a floating or complex operand
  nd::linalg::matmul(nd::cast<int>(a), nd::cast<int>(a));
#elif defined(CASE_half_factors)      // expect: 16-bit floats cannot be factorised
  nd::linalg::qr(nd::cast<nd::half>(a));
#elif defined(CASE_destination_type)  // expect: must have the product's element type
  nd::linalg::matmul_into(a, a, nd::cast<double>(a));
#endif
}
