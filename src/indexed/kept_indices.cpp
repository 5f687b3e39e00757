#include "indexed/kept_indices.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/detail/ops/functions.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Each jump costs every element three operations, and each number of them has its own kernel.
constexpr std::size_t most_jumps_in_a_formula = 8;
constexpr std::size_t most_jumps_with_no_memory = 256;

}  // namespace

kept_indices::kept_indices(int_span listed, bool is_dropped, std::int64_t extent)
    : extent_(extent) {
  std::vector<std::int64_t> positions(listed.begin(), listed.end());
  for (std::int64_t& index : positions) {
    if (index < -extent || index >= extent)
      throw index_error(text("view: index ", index, " is out of range for extent ", extent));
    if (index < 0) index += extent;
  }
  if (is_dropped) {
    drop(std::move(positions));
  } else if (!positions.empty()) {
    keep(positions);
  }
}

void kept_indices::keep(const std::vector<std::int64_t>& kept) {
  count_ = std::ssize(kept);
  first_ = kept[0];
  if (count_ > 1) step_ = kept[kept.size() / 2] - kept[kept.size() / 2 - 1];
  for (std::size_t i = 1; i < kept.size(); ++i) {
    const std::int64_t size = kept[i] - kept[i - 1] - step_;
    if (size != 0) jumps_.push_back({static_cast<std::int64_t>(i), size});
  }
}

void kept_indices::drop(std::vector<std::int64_t> dropped) {
  std::ranges::sort(dropped);
  dropped.erase(std::unique(dropped.begin(), dropped.end()), dropped.end());
  count_ = extent_ - std::ssize(dropped);
  std::int64_t earlier = 0;
  for (const std::int64_t index : dropped) {
    const std::int64_t start = index - earlier++;
    if (start == count_) break;
    if (start == 0) {
      ++first_;
    } else if (!jumps_.empty() && jumps_.back().start == start) {
      ++jumps_.back().size;
    } else {
      jumps_.push_back({start, 1});
    }
  }
}

layout kept_indices::applied_to(layout from, int axis) const {
  from.offset += first_ * from.strides[axis];
  from.shape[axis] = count_;
  from.strides[axis] *= step_;
  return from;
}

node_ptr kept_indices::values(std::optional<memory_kind> where) const {
  if (jumps_.size() <= (where ? most_jumps_in_a_formula : most_jumps_with_no_memory))
    return formula();
  if (where) return table(*where);
  throw shape_error(text("view: an expression with no arrays has no memory for a list of ", count_,
                         " indices: give them as an array, or use nd::eval first"));
}

node_ptr kept_indices::formula() const {
  const std::array shape = {count_};
  const node_ptr place = along(shape, 0);
  node_ptr result = index_node(applied_to(dense_layout(shape), 0));
  for (const jump& each : jumps_) {
    result = stepped(
        result, selected(is_within(place, each.start), constant(i64{0}), constant(each.size)), 1);
  }
  return result;
}

node_ptr kept_indices::table(memory_kind where) const {
  const layout packed = dense_layout(std::array{count_});
  const auto ref_to = [&](const allocation& block) {
    return array_ref{&block.owner, block.data, dtype::int64, packed.extents(), packed.steps()};
  };
  const allocation on_cpu = allocate(memory_kind::host, packed, dtype::int64);
  auto* const entries = static_cast<std::int64_t*>(on_cpu.data);
  std::fill_n(entries, count_, step_);
  entries[0] = first_;
  for (const jump& each : jumps_) entries[each.start] += each.size;
  std::partial_sum(entries, entries + count_, entries);
  if (!runs_on_gpu(where)) return stored_node(ref_to(on_cpu));

  const allocation on_gpu = allocate(where, packed, dtype::int64);
  transfer({ref_to(on_gpu), stored_node(ref_to(on_cpu))}, where, memory_kind::host);
  // This changes no index, but shows the planner their bounds.
  const node_ptr bounded =
      applied<ops::index_position, i64, i64>({stored_node(ref_to(on_gpu)), constant(extent_)});
  return applied<ops::maximum, i64, i64>({bounded, constant(i64{0})});
}

}  // namespace ndcuda::detail
