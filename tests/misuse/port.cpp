// What an xtensor program may do, and its port may not.
#include "ndcuda/port.hpp"

namespace xt = ndcuda::port::managed;

struct point {
  float x, y;
};

void misuse(xt::xtensor<float, 2>& a, xt::xtensor<float, 2>& b,
            ndcuda::port::device::xarray<float>& device) {
#if defined(CASE_arrays_in_an_if)  // expect: not one truth: use all
  if (a == b) return;
#elif defined(CASE_arrays_compared_into_a_bool)  // expect: deleted
  const bool same = a == b;
#elif defined(CASE_named_view_assigned)  // expect: deleted.*operator ?=|deleted operator '='
  auto first = xt::view(a, 0);
  first = xt::view(b, 0);
#elif defined(CASE_device_element)       // expect: cannot reach device memory: use nd::to_host
  device(0, 0) = 1;
#elif defined(CASE_device_storage)       // expect: cannot reach device memory: use nd::to_host
  device.storage();
#elif defined(CASE_long_double)          // expect: elements must be.*use double
  xt::xarray<long double> wide;
#elif defined(CASE_records)              // expect: elements must be.*an array for each member
  xt::xarray<point> points;
#elif defined(CASE_optional_values)      // expect: no optional values: keep a bool array
  xt::xarray_optional<double> gaps;
#elif defined(CASE_chunks)               // expect: no chunked arrays: keep a std::vector
  auto chunked = xt::chunked_array<double>({8, 8}, {2, 2});
#elif defined(CASE_other_rank)           // expect: ranks must match
  a = xt::sum(b, {0});
#endif
}
