#include <ndcuda/xtensor.hpp>

namespace nd = ndcuda;

void misuse(xt::xtensor<float, 2>& x, const xt::xtensor<float, 2>& constant,
            xt::xarray<float>& dynamic, nd::host_ndarray<float, 2>& host,
            nd::device_ndarray<float, 2>& device) {
#if defined(CASE_wrong_rank)  // expect: not the xtensor expression's own
  nd::to_device<3>(x);
#elif defined(CASE_unsupported_element)    // expect: elements must be bool
  nd::from_xtensor(xt::xtensor<long double, 1>());
#elif defined(CASE_view_of_lazy_xtensor)   // expect: use nd::to_host
  nd::from_xtensor(x + x);
#elif defined(CASE_write_to_const_import)  // expect: destination is read-only
  nd::from_xtensor(constant) = 0;
#elif defined(CASE_device_as_xtensor)      // expect: cannot reach device memory: use nd::to_xtensor
  nd::as_xtensor(device);
#elif defined(CASE_expression_as_xtensor)  // expect: no elements to view: use nd::to_xtensor
  nd::as_xtensor(host + 1);
#elif defined(CASE_copy_to_const_xtensor)  // expect: xtensor destination is read-only
  nd::copy(constant, device);
#elif defined(CASE_copy_to_lazy_xtensor)   // expect: xtensor destination is read-only
  nd::copy(x + x, device);
#elif defined(CASE_copy_to_const_array)    // expect: destination is read-only
  nd::copy(std::as_const(device), x);
#elif defined(CASE_copy_with_more_axes)    // expect: more axes than the destination
  nd::copy(nd::view(device, 0), x);
#elif defined(CASE_mixed_operands)         // expect: xtensor and ndcuda operands do not mix
  x + host;
#elif defined(CASE_mixed_comparison)       // expect: xtensor and ndcuda operands do not mix
  host == x;
#else
  nd::copy(x, nd::to_device<2>(dynamic) + device);
  nd::as_xtensor(host) = constant + nd::as_xtensor(nd::from_xtensor(x));
#endif
}
