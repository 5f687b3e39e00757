// Slices and views that cannot be.
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<float, 2>& a, const nd::device_ndarray<int, 1>& picks) {
#if defined(CASE_row_of_vector)  // expect: take a matrix: use nd::view
  nd::row(picks, 0);
#elif defined(CASE_keep_mask)          // expect: indices must be integers.*nd::flatnonzero
  nd::view(a, nd::keep(picks > 0));
#elif defined(CASE_keep_matrix)        // expect: take a vector of indices
  nd::view(a, nd::keep(nd::cast<int>(a)));
#elif defined(CASE_keep_with_strides)  // expect: keep and drop need nd::dynamic_view
  nd::strided_view(a, {nd::keep(0, 2)});
#elif defined(CASE_array_in_list)      // expect: takes plain integers: use index.item
  nd::strided_view(a, {nd::sum(picks)});
#elif defined(CASE_kept_of_const)      // expect: read-only
  nd::view(picks, nd::keep(0, 2)) = 0;
#elif defined(CASE_kept_on_device)     // expect: cannot reach device memory
  nd::view(a, nd::keep(0, 2))(0, 0) = 1;
#else
  nd::view(a, nd::keep(picks)) = nd::row(a, 0);
#endif
}
