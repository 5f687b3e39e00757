#include "ndcuda/detail/filter_call.hpp"

#include <memory>
#include <utility>

#include "memory/storage.hpp"
#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

struct filter_call::origin {
  storage_ptr result;  // neither is a handle, which would count as a view
  storage_ptr source;
  void* data;
  layout elements;
  placement place;
  node_ptr mask;
  position_finder find;
  origin* earlier;
};

namespace {

constinit thread_local filter_call::origin* latest_filter = nullptr;

}  // namespace

filter_call::filter_call() noexcept = default;

filter_call::~filter_call() {
  const std::unique_ptr<origin> owned(origin_);
  for (origin** each = &latest_filter; owned && *each != nullptr; each = &(*each)->earlier) {
    if (*each != origin_) continue;
    *each = origin_->earlier;
    return;
  }
}

void filter_call::link(const storage_ptr& result, const erased_view& source, void* data,
                       node_ptr mask, position_finder find) const {
  const auto held = [](const storage_ptr& memory) {
    return memory ? memory->shared_from_this() : nullptr;
  };
  origin_ = new origin{held(result), held(source.owner), data, source.elements,
                       source.place, std::move(mask),    find, latest_filter};
  latest_filter = origin_;
}

void write_back(const array_ref& temporary, memory_kind where) {
  const filter_call::origin* from = latest_filter;
  while (from != nullptr && from->result.get() != temporary.owner->get()) from = from->earlier;
  if (from == nullptr) {
    throw memory_error(
        "writing to a temporary array is lost, unless it is nd::filter of a writable array or "
        "view: name it, or use nd::masked_view or nd::put");
  }
  const int_span shape = from->elements.extents();
  const auto spread = [&](const layout& mask) { return broadcast_to(mask, shape); };
  const node_ptr positions = from->find(mapped_node(from->mask, layout_map(spread)));
  scatter({&from->source, from->data, temporary.type, shape, from->elements.steps()}, from->place,
          {indexer::put, positions, std::nullopt}, array_node(temporary), where);
}

}  // namespace ndcuda::detail
