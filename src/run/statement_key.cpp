#include "run/statement_key.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/integers.hpp"
#include "cuda/device.hpp"
#include "graph/accesses.hpp"
#include "graph/piece_costs.hpp"
#include "graph/short_axes.hpp"
#include "jit/kernel_cache.hpp"
#include "memory/storage.hpp"
#include "plan/tuning.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t max_key_depth = 512;  // the walk is recursive

// The low byte of a node's first word is its kind, or one of these.
constexpr std::uint64_t reference_mark = 0xfe;
constexpr std::uint64_t view_mark = 0xff;

template <class Number>
std::uint64_t field(Number value, int first_bit = 0) {
  return static_cast<std::uint64_t>(value) << first_bit;
}

bool is_steered() {
  return current_tuning != tuning{} || current_piece_tuning != piece_tuning{} ||
         current_unrolling_limits != unrolling_limits{};
}

footprint footprint_of(const key_view& view) {
  return {view.first, size_of(view.type), {view.shape, view.rank}, view.strides};
}

bool has_layout_of(const key_view& view, const array_ref& array) {
  if (view.rank != array.shape.size() || view.type != array.type) return false;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (view.shape[axis] != array.shape[axis] || view.strides[axis] != array.strides[axis])
      return false;
  }
  return true;
}

struct walk_summary {
  std::int64_t stride_sum = 0;
  bool has_runs = false;
};

walk_summary walk_of(const key_view& view) {
  walk_summary walk;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] == 1) continue;
    walk.stride_sum += std::abs(view.strides[axis]);
    walk.has_runs = walk.has_runs || std::abs(view.strides[axis]) == 1;
  }
  return walk;
}

/// Whether two views whose ranges overlap could be one input, or in one window or record. All of
/// those have the same strides, in some order.
bool may_share_loads(const key_view& a, const key_view& b) {
  const walk_summary walk = walk_of(a);
  if (walk.stride_sum != walk_of(b).stride_sum) return false;
  return walk.has_runs || std::abs(a.first - b.first) <= max_record_step * size_of(a.type) ||
         may_overlap(footprint_of(a), footprint_of(b));
}

}  // namespace

statement_key::statement_key(std::pmr::memory_resource* arena)
    : arena_(arena),
      words_(arena),
      views_(arena),
      scalars_(arena),
      storages_(arena),
      shared_(arena) {}

statement_key::statement_key(std::span<const assignment> statement,
                             std::pmr::memory_resource* arena)
    : statement_key(arena) {
  add(statement.size());
  for (const assignment& part : statement) {
    if (!add_view(part.destination, true) || !add_root(part.value)) return;
  }
  finish();
}

statement_key::statement_key(const node_ptr& effect, std::pmr::memory_resource* arena)
    : statement_key(arena) {
  add(0);
  if (add_root(effect)) finish();
}

bool statement_key::add_root(const node_ptr& value) {
  return value->depth <= max_key_depth && add_value(value);
}

bool statement_key::add_value(const node_ptr& value) {
  const node& next = *value;
  if (value.use_count() > 1 && add_reference(next)) return true;
  ++node_count_;
  if (next.what == node::kind::array) return add_view(ref_of(next), false);
  add(field(next.what) | field(next.type, 8) | field(next.axes, 32));
  switch (next.what) {
    case node::kind::reduction:
    case node::kind::scan:
    case node::kind::operation:  // their shapes follow from their inputs'
      add(next.op->id);
      break;
    case node::kind::replayed:
    case node::kind::scalar:
      scalars_.push_back(&next);
      words_.back() |= field(bool{next.inputs[0]}, 16) | field(bool{next.inputs[1]}, 17);
      add_layout(next.elements);
      break;
    case node::kind::staged:
    case node::kind::source:
    case node::kind::target:
      is_elementwise_ = false;
      [[fallthrough]];
    case node::kind::index:
    case node::kind::fault_record:
      add_layout(next.elements);
      break;
    default:
      return false;
  }
  if (next.is_texture()) {
    is_elementwise_ = false;
    const std::span<std::byte> token = next.memory->bytes();
    static constexpr std::int64_t step = 1;
    auto* const length =
        std::pmr::polymorphic_allocator<>(arena_).new_object<std::int64_t>(std::ssize(token));
    if (!add_view({&next.memory, token.data(), dtype::uint8, {length, 1}, {&step, 1}}, false))
      return false;
  }
  for (const node_ptr& input : next.inputs) {
    if (!input) break;
    if (!add_value(input)) return false;
  }
  return true;
}

/// Gives false the first time, and notes the number that the node is about to get.
bool statement_key::add_reference(const node& shared) {
  const std::uint64_t hash = mix_hash(0, reinterpret_cast<std::uintptr_t>(&shared));
  const shared_node* const known =
      shared_.find(hash, [&](const shared_node& each) { return each.address == &shared; });
  if (known != nullptr) {
    add(reference_mark | field(known->number, 8));
  } else {
    shared_.add(hash, {&shared, node_count_});
  }
  return known != nullptr;
}

bool statement_key::add_view(const array_ref& array, bool is_written) {
  storage* const memory = array.owner == nullptr ? nullptr : array.owner->get();
  if (memory == nullptr || array.displacement) return false;
  const auto number = std::ranges::find(storages_, memory) - storages_.begin();
  if (number == std::ssize(storages_)) {
    storages_.push_back(memory);
    if (runs_on_gpu(memory->kind())) {
      if (device_ >= 0 && device_ != memory->device()) return false;
      device_ = memory->device();
    }
  }
  // Most views are laid out as the one before them.
  const bool repeats = !views_.empty() && has_layout_of(views_.back(), array);
  add(view_mark | field(array.type, 8) | field(array.shape.size(), 16) |
      field(memory->is_borrowed(), 24) | field(repeats, 25) | field(number, 32));
  byte_range range;
  if (repeats) {
    const auto shift = reinterpret_cast<std::uintptr_t>(array.data) -
                       reinterpret_cast<std::uintptr_t>(views_.back().first);
    range = {views_.back().range.begin + shift, views_.back().range.end + shift};
  } else {
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      add(field(array.shape[axis]));
      add(field(array.strides[axis]));
    }
    range = range_of(array.data, array.type, array.shape, array.strides.data());
  }
  // Field by field: copying a temporary would read it back wider than it was stored.
  key_view& added = views_.extend();
  added.memory = memory;
  added.range.begin = range.begin;
  added.range.end = range.end;
  added.first = static_cast<const std::byte*>(array.data);
  added.shape = array.shape.data();
  added.strides = array.strides.data();
  added.rank = static_cast<std::uint8_t>(array.shape.size());
  added.type = array.type;
  added.is_written = is_written;
  return !range.is_empty();
}

void statement_key::add_layout(const layout& elements) {
  words_.back() |= field(elements.rank, 24);
  add(field(elements.offset));
  for (int axis = 0; axis < elements.rank; ++axis) {
    add(field(elements.shape[axis]));
    add(field(elements.strides[axis]));
  }
}

void statement_key::finish() {
  if (is_steered()) return;
  if (device_ < 0) device_ = current_device();
  group_views();
  for (const key_view& view : views_) {
    const key_view& leader = item(views_, view.group);
    add(field(view.group));
    add(&view == &leader ? view.range.begin % cache_line_bytes
                         : view.range.begin - leader.range.begin);
  }
  add(field(device_) | field(loaded_kernels_generation(), 32));
  std::uint64_t hash = 0;
  for (const std::uint64_t word : words_) hash = std::rotl(hash, 23) ^ (word * 0x9e3779b97f4a7c15);
  hash_ = mix_hash(hash >> 32, hash);
  is_complete_ = true;
}

// Views whose ranges are apart never meet in a hazard, a window or a record, at any distance.
void statement_key::group_views() {
  small_list<view_group, 32> groups(arena_);
  for (int number = 0; number < std::ssize(views_); ++number) {
    key_view& view = item(views_, number);
    view_group* own = nullptr;
    for (view_group& other : groups) {
      if (!other.range.overlaps(view.range) || !is_tied(number, other.first)) continue;
      if (own == nullptr) {
        own = &other;
        continue;
      }
      for (key_view& earlier : std::span(views_.begin(), &view)) {
        if (earlier.group == other.first) earlier.group = own->first;
      }
      own->range = own->range.joined(std::exchange(other.range, {}));
    }
    if (own == nullptr) {
      own = &groups.extend();
      own->first = number;
    }
    own->range = own->range.joined(view.range);
    view.group = own->first;
  }
}

// Where operands are whole views, as in d = minimum(d, column + row), few distances matter.
bool statement_key::is_tied(int view, int group) {
  if (!is_elementwise_) return true;
  const key_view& own = item(views_, view);
  for (int number = group; number < view; ++number) {
    const key_view& other = item(views_, number);
    if (other.group != group || !other.range.overlaps(own.range)) continue;
    if (other.range.begin == own.range.begin || (own.is_written && other.is_written) ||
        may_share_loads(own, other))
      return true;
    if (!own.is_written && !other.is_written) continue;
    if (may_overlap(footprint_of(own.is_written ? own : other),
                    footprint_of(own.is_written ? other : own)))
      add(field(number) | field(view, 32));
  }
  return false;
}

}  // namespace ndcuda::detail
