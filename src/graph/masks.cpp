// Checks the masks of masked views.
#include "ndcuda/detail/masks.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "graph/node.hpp"
#include "layout/strides.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

/// An `&&` of two copies of one mask, told from others by its address. Keeping both makes each an
/// operand of the statement, as it was written.
constexpr operation both_copies = operation_for<ops::logical_and, bool, bool, bool>;

const node* first_copy(const node* mask) {
  while (mask->op == &both_copies) mask = mask->inputs[0].get();
  return mask;
}

bool are_alike_but_for_inputs(const node& a, const node& b) {
  const auto id = [](const node& step) { return step.op == nullptr ? 0 : step.op->id; };
  return a.what == b.what && a.type == b.type && id(a) == id(b) && a.axes == b.axes &&
         a.value == b.value && a.data == b.data && a.elements.offset == b.elements.offset &&
         std::ranges::equal(a.shape(), b.shape()) &&
         same_strides(a.shape(), a.elements.strides, b.elements.strides);
}

/// Whether two graphs do the same to the same elements and numbers.
bool are_written_alike(const node* first, const node* second) {
  using node_pair = std::pair<const node*, const node*>;
  std::vector<node_pair> pending = {{first, second}};
  std::set<node_pair> seen;
  while (!pending.empty()) {
    const auto [a, b] = pending.back();
    pending.pop_back();
    if (a == nullptr || b == nullptr || !are_alike_but_for_inputs(*a, *b)) return false;
    for (std::size_t i = 0; i < a->inputs.size(); ++i) {
      const node_pair inputs = {a->inputs[i].get(), b->inputs[i].get()};
      if (inputs.first != inputs.second && seen.insert(inputs).second) pending.push_back(inputs);
    }
  }
  return true;
}

}  // namespace

void check_mask_shape(const char* operation, int_span shape, int_span mask) {
  if (mask.size() != shape.size()) {
    throw shape_error(text(operation, ": a mask of shape ", mask, " needs as many axes as shape ",
                           shape, "; use nd::expand_dims, or choose whole rows with ",
                           "nd::take(a, nd::flatnonzero(mask), 0)"));
  }
  if (broadcasts_to(mask, shape)) return;
  throw shape_error(text(operation, ": a mask of shape ", mask, " does not fit shape ", shape));
}

void check_beside_mask(int_span result, int_span value, bool is_under_mask) {
  if (value.size() == result.size() || (value.empty() && !is_under_mask)) return;
  throw shape_error(text("masked_view: shapes ", result, " and ", value,
                         " need one rank, since elements pair up by their places; use ",
                         "nd::expand_dims, or nd::put(a, nd::flatnonzero(mask), values) for one ",
                         "value per chosen element"));
}

node_ptr shared_mask(const node_ptr& first, const node_ptr& second) {
  if (!first || first == second) return second;
  if (!are_written_alike(first_copy(first.get()), first_copy(second.get()))) {
    throw shape_error(
        "masked_view: two views in one expression have different masks, so their elements do not "
        "pair up. Give both one mask, such as m1 && m2, or pack each with nd::filter");
  }
  return operation_node(both_copies, first, second);
}

}  // namespace ndcuda::detail
