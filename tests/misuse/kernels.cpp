// Calls that do not fit a kernel's signature.
#include "ndcuda/kernel.hpp"

namespace nd = ndcuda;
using vector = nd::device_ndarray<float, 1>;

void misuse(const nd::kernel<void(float*, nd::kernel_view<const float, 1>, int)>& k, vector& y,
            const vector& x) {
  nd::launch({}, k, y, x, 3L);
#if defined(CASE_missing_argument)  // expect: one argument for each parameter
  nd::launch({}, k, y, x);
#elif defined(CASE_floating_for_integer)     // expect: floating argument would be cut
  nd::launch({}, k, y, x, 2.5);
#elif defined(CASE_long_double_for_integer)  // expect: floating argument would be cut
  nd::launch({}, k, y, x, 2.5L);
#elif defined(CASE_read_only)                // expect: read-only, but the kernel may write it
  nd::launch({}, k, x, x, 3);
#elif defined(CASE_other_elements)           // expect: elements are not of the kernel's type
  nd::launch({}, k, y, nd::device_ndarray<double, 1>(), 3);
#elif defined(CASE_other_rank)               // expect: rank is not the kernel_view's
  nd::launch({}, k, y, nd::device_ndarray<float, 2>(), 3);
#elif defined(CASE_host_array)               // expect: cannot reach host memory
  nd::launch({}, k, y, nd::host_ndarray<float, 1>(), 3);
#elif defined(CASE_raw_pointer)              // expect: takes an array or view here
  nd::launch({}, k, y.data(), x, 3);
#elif defined(CASE_spans_for_symbol)         // expect: a symbol's value must be
  k.source_program().write_symbol("v", std::array<std::span<float>, 2>());
#elif defined(CASE_lazy_range_for_symbol)    // expect: a symbol's value must be
  k.source_program().write_symbol("v", std::views::iota(0, 4));
#endif
}
