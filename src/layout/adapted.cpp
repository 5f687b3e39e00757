// Whether a layout fits the elements that `adapt` was given.
#include <utility>

#include "base/text.hpp"
#include "ndcuda/adapt.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

void check_enough_elements(const layout& elements, std::size_t size) {
  if (std::cmp_less_equal(element_count(elements.extents()), size)) return;
  throw shape_error(
      text("adapt: shape ", elements.extents(), " needs more than the ", size, " elements given"));
}

void check_within_container(const layout& elements, std::size_t size) {
  if (element_count(elements.extents()) == 0) return;
  bool fits = true;
  std::int64_t last = 0;
  for (int axis = 0; axis < elements.rank && fits; ++axis) {
    std::int64_t reach = 0;
    fits = !__builtin_mul_overflow(elements.shape[axis] - 1, elements.strides[axis], &reach) &&
           reach >= 0 && !__builtin_add_overflow(last, reach, &last);
  }
  if (fits && std::cmp_less(last, size)) return;
  throw shape_error(text("adapt: shape ", elements.extents(), " with strides ", elements.steps(),
                         " reaches outside a container of ", size, " elements; resize it first"));
}

}  // namespace ndcuda::detail
