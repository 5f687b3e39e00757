// Writes that would lose data or have nowhere to go.
#include <vector>

#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

void misuse(nd::device_ndarray<float, 2>& a, const nd::device_ndarray<float, 2>& fixed) {
  auto row = nd::view(a, 0);
  auto sum = a + fixed;
#if defined(CASE_view_to_named_view)  // expect: deleted.*operator ?=|deleted operator '='
  row = nd::view(a, 1);
#elif defined(CASE_erasing_views)           // expect: deleted.*operator ?=|deleted operator '='
  std::vector rows = {row, row};
  rows.erase(rows.begin());
#elif defined(CASE_view_of_const_array)     // expect: the destination is read-only
  nd::view(fixed, 0) = 1;
#elif defined(CASE_broadcast)               // expect: the destination is read-only
  nd::broadcast(row, {2, 2}) += 1;
#elif defined(CASE_updating_expression)     // expect: no elements to update: write e = e \+ x
  sum += 1;
#elif defined(CASE_temporary_expression)    // expect: no elements to assign to
  nd::view(sum, 0) = 1;
#elif defined(CASE_expression_of_new_type)  // expect: rebinds it.*nd::cast
  sum = sum > 0;
#elif defined(CASE_array_from_lower_rank)   // expect: ranks must match: use nd::broadcast
  a = row;
#elif defined(CASE_view_from_higher_rank)   // expect: more axes than the destination
  row = sum;
#elif defined(CASE_too_few_values)          // expect: one value for each output
  nd::assign(nd::outputs(a, row), sum);
#elif defined(CASE_temporary_output)        // expect: must be a named array or a view
  nd::assign(nd::outputs(nd::eval(a)), sum);
#else
  nd::assign(nd::outputs(row), nd::view(sum, 0));
#endif
}
