// Operands of the wrong space, type or rank.
#include <complex>
#include <vector>

#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<float, 2>& device, nd::host_ndarray<float, 2>& host,
            const nd::device_ndarray<std::complex<float>, 2>& z) {
#if defined(CASE_mixed_operands)  // expect: do not mix.*nd::copy
  auto sum = device + host;
#elif defined(CASE_assignment_across_spaces)  // expect: do not mix.*nd::copy
  host = device;
#elif defined(CASE_device_element)            // expect: cannot reach device memory: use nd::to_host
  device(0, 0) = 1;
#elif defined(CASE_float_remainder)           // expect: needs integer operands.*nd::fmod
  auto rest = device % 2;
#elif defined(CASE_ordering_complex)          // expect: not defined for complex operands
  auto smaller = z < device;
#elif defined(CASE_complex_to_real)        // expect: does not convert to a real one: use nd::real
  device = z;
#elif defined(CASE_element_type)           // expect: elements must be bool, an integer
  nd::host_ndarray<long double, 1> wide;
#elif defined(CASE_rank_seventeen)         // expect: rank must be at most 16
  nd::host_ndarray<float, 17> deep;
#elif defined(CASE_short_shape)            // expect: one entry for each axis
  nd::host_ndarray<float, 2>::from_shape({3});
#elif defined(CASE_too_few_indices)        // expect: one index for each axis
  host(0) = 1;
#elif defined(CASE_short_window)           // expect: one extent for each axis that it slides along
  nd::sliding_window_view(host, 3);
#elif defined(CASE_written_window)         // expect: read-only
  nd::sliding_window_view(host, {3, 3}) = 0;
#elif defined(CASE_too_many_slices)        // expect: more slices than the operand has axes
  nd::view(device, 0, nd::all(), 0);
#elif defined(CASE_fractional_slice)       // expect: a slice is an integer, nd::range
  nd::view(device, 0.5);
#elif defined(CASE_async_pageable)         // expect: between the GPU and a pinned array
  nd::copy_async(device, host);
#elif defined(CASE_shape_or_values)        // expect: from_shape.range. for a shape, or nd::adapt
  nd::host_ndarray<int> sized(std::vector{3, 4});
#elif defined(CASE_element_of_expression)  // expect: cannot reach device memory.*a.item
  nd::sum(device)();
#elif defined(CASE_loop_over_expression)   // expect: cannot reach device memory: use nd::to_host
  for (const float x : device + 1) host(0, 0) += x;
#elif defined(CASE_written_expression)     // expect: lvalue required|not assignable
  (host + 1)(0, 0) = 1;
#elif defined(CASE_short_index)            // expect: one index for each axis
  host[{0}] = 1;
#elif defined(CASE_accessor_without_rank)  // expect: write nd::accessor<2>
  nd::accessor(nd::host_view<float>(host));
#elif defined(CASE_accessor_of_temporary)  // expect: outlive this temporary array
  nd::accessor(nd::eval(host));
#elif defined(CASE_adapted_bits)           // expect: needs contiguous elements
  nd::adapt(std::vector<bool>(8));
#elif defined(CASE_matrix_as_condition)    // expect: not one truth: use all
  if (host == host) return;
#else
  nd::copy(host, device + nd::abs(z));
#endif
}
