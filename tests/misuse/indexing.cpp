// Indices, masks and parts of the wrong kind.
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<float, 2>& a, const nd::device_ndarray<int, 1>& picks,
            const nd::host_ndarray<int, 1>& on_host) {
#if defined(CASE_mask_as_indices)  // expect: indices must be integers
  nd::take(a, a > 0);
#elif defined(CASE_indices_on_host)       // expect: do not mix
  nd::put(a, on_host, 1);
#elif defined(CASE_mask_of_rows)          // expect: as many axes as the operand
  nd::filter(a, picks > 0);
#elif defined(CASE_assigning_temporary)   // expect: temporary array is lost.*nd::masked_view
  nd::eval(a) = 0;
#elif defined(CASE_updating_temporary)    // expect: temporary array is lost.*nd::masked_view
  nd::eval(a) += 1;
#elif defined(CASE_filling_temporary)     // expect: temporary array is lost
  nd::eval(a).fill(0);
#elif defined(CASE_copying_into_filter)   // expect: temporary array is lost
  nd::copy(nd::filter(a, a > 0), 1);
#elif defined(CASE_putting_into_filter)   // expect: temporary array is lost
  nd::put(nd::filter(a, a > 0), {0, 1}, 1);
#elif defined(CASE_lone_bound)            // expect: lone bound.*give both
  a = nd::random::randint<int>({3, 3}, 5);
#elif defined(CASE_masked_from_filter)    // expect: nd::put.a, nd::flatnonzero.mask., values.
  nd::masked_view(a, a > 0) = nd::filter(a, a > 0);
#elif defined(CASE_masked_plus_filter)    // expect: nd::put.a, nd::flatnonzero.mask., values.
  nd::masked_view(a, a > 0) += nd::filter(a, a > 0);
#elif defined(CASE_masked_beside_filter)  // expect: elements pair up by their places
  nd::sum(nd::masked_view(a, a > 0) * nd::filter(a, a > 0));
#elif defined(CASE_masked_expression)     // expect: of an expression or a temporary array
  nd::masked_view(a + 1, a > 0) = 0;
#elif defined(CASE_masked_temporary)      // expect: of an expression or a temporary array
  nd::masked_view(nd::eval(a), a > 0) += 1;
#elif defined(CASE_masked_constant)       // expect: read-only
  nd::masked_view(picks, picks > 0) = 0;
#elif defined(CASE_masked_as_array)       // expect: not an array: pack its elements with nd::filter
  const nd::device_ndarray<float, 1> chosen = nd::masked_view(a, a > 0);
#elif defined(CASE_lone_widths)           // expect: each axis needs a pair of widths
  nd::pad(a, {{1}, {2}});
#elif defined(CASE_parts_of_two_ranks)    // expect: must have one rank
  nd::concatenate(nd::xtuple(a, picks));
#else
  nd::put(a, picks, on_host.size());
#endif
}
