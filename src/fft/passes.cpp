#include "fft/passes.hpp"

#include <algorithm>
#include <utility>

#include "base/with_type.hpp"
#include "graph/node.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

/// The layout's offset counts from the whole's first element.
array_ref part_of(const array_ref& whole, const layout& part) {
  return {whole.owner, static_cast<std::byte*>(whole.data) + part.offset * size_of(whole.type),
          whole.type, part.extents(), part.steps()};
}

void write_part(const array_ref& whole, const layout& part, node_ptr value, memory_kind where) {
  const assignment statement = {part_of(whole, part), std::move(value)};
  execute({&statement, 1}, where);
}

template <class K>
node_ptr times(node_ptr value, double factor) {
  return operation_node(operation_for<ops::multiply, K, K, real_t<K>>, std::move(value),
                        scalar_node_as<real_t<K>>(factor));
}

template <class K>
node_ptr mean_with_conjugate(node_ptr value, node_ptr mirrored) {
  const node_ptr conjugate = operation_node(operation_for<ops::conj, K, K>, std::move(mirrored));
  return operation_node(operation_for<ops::add, K, K, K>, times<K>(std::move(value), 0.5),
                        times<K>(conjugate, 0.5));
}

}  // namespace

node_ptr scaled_node(node_ptr value, double factor) {
  if (factor == 1) return value;
  return with_type_among<f32, f64, c64, c128>(
      value->type, [&]<class K>(K) { return times<K>(std::move(value), factor); });
}

node_ptr cropped_node(node_ptr value, int_span shape) {
  if (std::ranges::equal(value->shape(), shape, std::less_equal())) return value;
  slice_item starts[max_rank];
  for (std::size_t axis = 0; axis < shape.size(); ++axis) starts[axis].stop = shape[axis];
  const auto crop = [&](const layout& from) { return sliced(from, {starts, shape.size()}); };
  return mapped_node(value, layout_map(crop));
}

void write_padded(const array_ref& target, const node_ptr& value, memory_kind where) {
  // The value goes first, because it may read the target.
  const layout filled(value->shape(), target.strides);
  write_part(target, filled, value, where);

  layout rest(target.shape, target.strides);
  for (int axis = 0; axis < rest.rank; ++axis) {
    if (rest.shape[axis] == filled.shape[axis]) continue;
    layout padding = rest;
    padding.shape[axis] -= filled.shape[axis];
    padding.offset = filled.shape[axis] * rest.strides[axis];
    const scalar_bits zero{};
    write_part(target, padding, scalar_node(target.type, zero.data(), {}), where);
    rest.shape[axis] = filled.shape[axis];
  }
}

void make_hermitian(const fft_problem& problem, const array_ref& spectrum, memory_kind where) {
  // Along the halved axis, only frequency 0 and an even length's highest are their own negatives.
  const int others = problem.rank - 1;
  const std::int64_t length = problem.lengths[others];
  layout edges(spectrum.shape, spectrum.strides);
  edges.shape[problem.axes[others]] = length % 2 == 0 ? 2 : 1;
  edges.strides[problem.axes[others]] *= length / 2;

  // Along each other axis, negating a frequency keeps index 0 and reverses the rest.
  for (std::uint32_t reversed = 0; reversed < 1U << others; ++reversed) {
    layout part = edges;
    layout mirror = edges;
    for (int i = 0; i < others; ++i) {
      const int axis = problem.axes[i];
      const std::int64_t extent = has_axis(reversed, i) ? edges.shape[axis] - 1 : 1;
      part.shape[axis] = mirror.shape[axis] = extent;
      if (!has_axis(reversed, i)) continue;
      part.offset += edges.strides[axis];
      mirror.offset += extent * edges.strides[axis];
      mirror.strides[axis] = -edges.strides[axis];
    }
    if (element_count(part.extents()) == 0) continue;
    const auto mean =
        spectrum.type == dtype::complex64 ? mean_with_conjugate<c64> : mean_with_conjugate<c128>;
    write_part(spectrum, part,
               mean(array_node(part_of(spectrum, part)), array_node(part_of(spectrum, mirror))),
               where);
  }
}

}  // namespace ndcuda::detail
