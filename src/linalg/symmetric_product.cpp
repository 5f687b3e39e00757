#include "linalg/symmetric_product.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "graph/node.hpp"
#include "jit/compiler.hpp"

namespace ndcuda::detail::algebra {
namespace {

constexpr int max_compared_nodes = 64;

// syrk does not split its sums, so with few tiles it is up to 100 times slower than gemm.
constexpr int min_triangle_order = 2048;
constexpr int min_float_summed = 1024;
// The mirror's tiles must fit in a grid.
constexpr int max_triangle_order = 1 << 20;

bool have_same_layout(const node& a, const node& b) {
  if (!std::ranges::equal(a.shape(), b.shape())) return false;
  if (a.what == node::kind::operation || a.is_uniform()) return true;
  for (int axis = 0; axis < a.elements.rank; ++axis) {
    if (a.elements.shape[axis] > 1 && a.elements.strides[axis] != b.elements.strides[axis])
      return false;
  }
  return a.elements.offset == b.elements.offset;
}

bool mean_the_same(const node* a, const node* b, int& nodes_left) {
  if (a == b) return true;
  if (a == nullptr || b == nullptr || --nodes_left < 0) return false;
  return a->what == b->what && a->type == b->type && a->op == b->op && a->axes == b->axes &&
         a->memory == b->memory && a->data == b->data && a->value == b->value &&
         have_same_layout(*a, *b) &&
         std::ranges::equal(a->inputs, b->inputs, [&](const node_ptr& x, const node_ptr& y) {
           return mean_the_same(x.get(), y.get(), nodes_left);
         });
}

}  // namespace

bool is_transpose_of(const node_ptr& a, const node_ptr& b) {
  if (a->shape().size() < 2 ||
      !std::ranges::equal(with_axes_swapped(dense_layout(a->shape()), -2, -1).extents(),
                          b->shape()))
    return false;
  // Rewriting both leaves their operands broadcast alike.
  const auto same = [](const layout& from) { return from; };
  const auto swapped = [](const layout& from) { return with_axes_swapped(from, -2, -1); };
  int nodes_left = max_compared_nodes;
  return mean_the_same(mapped_node(a, layout_map(swapped)).get(),
                       mapped_node(b, layout_map(same)).get(), nodes_left);
}

bool suits_one_triangle(const gemm_plan& plan, dtype type) {
  const bool is_quicker =
      type == dtype::float64 || (type == dtype::float32 && plan.k >= min_float_summed);
  return is_quicker && plan.m == plan.n && plan.n >= min_triangle_order &&
         plan.n <= max_triangle_order && plan.batch.extent == 1 &&
         plan.left.leading == plan.right.leading &&
         plan.left.is_transposed != plan.right.is_transposed;
}

std::string mirror_source(dtype type) {
  return text("#define ", entry_name, " nd_mirror_", type, "\n",
              "#include \"kernels/mirror.cuh\"\nnamespace ndcuda::detail {\n",
              "extern \"C\" __global__ void __launch_bounds__(mirror_threads) ", entry_name,
              "(const __grid_constant__ mirror_arguments args) {\n  run_mirror<", type_name(type),
              ">(args);\n}\n}\n");
}

}  // namespace ndcuda::detail::algebra
