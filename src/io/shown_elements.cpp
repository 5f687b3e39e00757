#include "io/shown_elements.hpp"

namespace ndcuda::detail {
namespace {

/// Strides select both edges of an axis by splitting it into (2, 3). Where that would pass the rank
/// limit, this many leading axes are stepped through instead, with a fetch for each step.
std::size_t stepped_axis_count(const shown_axes& axes) {
  std::size_t stepped = axes.size();
  for (int rank = 0; stepped > 0; --stepped) {
    rank += axes[stepped - 1].edge > 0 ? 2 : 1;
    if (rank > max_rank) break;
  }
  return stepped;
}

/// The shown elements of one step.
layout shown_part(const layout& from, const shown_axes& axes, std::size_t stepped,
                  std::int64_t step) {
  layout part;
  part.offset = from.offset;
  for (std::size_t axis = stepped; axis-- > 0; step /= axes[axis].count()) {
    part.offset += axes[axis].position(step % axes[axis].count()) * from.strides[axis];
  }
  for (std::size_t axis = stepped; axis < axes.size(); ++axis) {
    const auto [extent, edge] = axes[axis];
    if (edge > 0) part.append(2, (extent - edge) * from.strides[axis]);
    part.append(edge > 0 ? edge : extent, from.strides[axis]);
  }
  return part;
}

}  // namespace

shown_elements fetch_shown(const node_ptr& value, dtype type, memory_kind where,
                           std::int64_t most_in_full, std::int64_t edge_items) {
  const bool summarised = element_count(shape_of(*value)) > most_in_full;
  shown_axes axes;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape_of(*value)) {
    axes.push_back({extent, summarised && extent > 2 * edge_items ? edge_items : 0});
    count *= axes.back().count();
  }

  allocation shown = allocate(memory_kind::host, dense_layout({&count, 1}), type);
  const std::size_t stepped = stepped_axis_count(axes);
  for (std::int64_t step = 0, fetched = 0; fetched < count; ++step) {
    const auto select = [&](const layout& from) { return shown_part(from, axes, stepped, step); };
    const node_ptr part = mapped_node(value, layout_map(select));
    const layout dense = dense_layout(shape_of(*part));
    void* const first = static_cast<std::byte*>(shown.data) + fetched * size_of(type);
    const assignment copy = {{&shown.owner, first, type, dense.extents(), dense.steps()}, part};
    transfer(copy, memory_kind::host, where);
    fetched += element_count(dense.extents());
  }
  return {axes, static_cast<std::size_t>(count), shown};
}

}  // namespace ndcuda::detail
