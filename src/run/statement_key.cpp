#include "run/statement_key.hpp"

#include <algorithm>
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

constexpr std::int64_t max_key_depth = 512;  // a deeper graph has mostly grown in a loop

// The low byte of a node's first word is its kind, or one of these.
constexpr std::uint64_t single_scalar_mark = 0xfd;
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

bool has_layout(const key_view& view, dtype type, int_span shape, const std::int64_t* strides) {
  if (view.rank != shape.size() || view.type != type) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (view.shape[axis] != shape[axis] || view.strides[axis] != strides[axis]) return false;
  }
  return true;
}

/// Four polynomials take the words in turn, so that their multiplications overlap.
std::uint64_t hash_of(std::span<const std::uint64_t> words) {
  constexpr std::uint64_t factor = 0x9e3779b97f4a7c15;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;
  std::uint64_t d = 0;
  std::size_t i = 0;
  for (; i + 4 <= words.size(); i += 4) {
    a = (a + words[i]) * factor;
    b = (b + words[i + 1]) * factor;
    c = (c + words[i + 2]) * factor;
    d = (d + words[i + 3]) * factor;
  }
  for (; i < words.size(); ++i) a = (a + words[i]) * factor;
  return mix_hash(mix_hash(mix_hash(mix_hash(a >> 32, a), b), c), d);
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
  if (a.strides != b.strides && walk.stride_sum != walk_of(b).stride_sum) return false;
  return walk.has_runs || std::abs(a.first - b.first) <= max_record_step * size_of(a.type) ||
         may_overlap(footprint_of(a), footprint_of(b));
}

}  // namespace

statement_key::statement_key(std::span<const assignment> statement) {
  add(statement.size());
  node_walk walk;
  for (const assignment& part : statement) {
    add_destination(part.destination);
    add_root(walk, part.value);
  }
  finish();
}

statement_key::statement_key(const node_ptr& effect) {
  add(0);
  node_walk walk;
  add_root(walk, effect);
  finish();
}

void statement_key::add_root(node_walk& walk, const node_ptr& value) {
  if (value->depth > max_key_depth) is_complete_ = false;
  const auto meet = [this](const node_ptr& each) {
    add_node(*each);
    return is_complete_;
  };
  walk.search(value, meet, [this](const node_ptr&, std::size_t number) {
    add(reference_mark | field(number, 8));
  });
}

inline void statement_key::add_node(const node& value) {
  if (value.what == node::kind::operation) {  // its shape follows from its inputs'
    std::uint64_t* const words = words_.extend(2);
    words[0] = field(value.what) | field(value.type, 8);
    words[1] = value.op->id;
  } else if (value.what == node::kind::array) {
    add_view(value.memory.get(), value.data + value.elements.offset * size_of(value.type),
             value.type, value.shape(), value.elements.strides);
  } else if (value.what == node::kind::scalar && value.is_plain()) {
    add(single_scalar_mark | field(value.type, 8));
    scalars_.push_back(&value);
  } else {
    add_rare_node(value);
  }
}

void statement_key::add_rare_node(const node& value) {
  add(field(value.what) | field(value.type, 8) | field(value.axes, 32));
  switch (value.what) {
    case node::kind::reduction:
    case node::kind::scan:
      return add(value.op->id);
    case node::kind::replayed:
    case node::kind::scalar:
      scalars_.push_back(&value);
      words_.back() |= field(bool{value.inputs[0]}, 16) | field(bool{value.inputs[1]}, 17);
      break;
    case node::kind::slice:
    case node::kind::staged:
    case node::kind::source:
    case node::kind::target:
      is_elementwise_ = false;
      break;
    case node::kind::index:
    case node::kind::fault_record:
      break;
    default:
      is_complete_ = false;
  }
  add_layout(value.elements);
  if (!value.is_texture()) return;
  is_elementwise_ = false;
  static constexpr std::int64_t step = 1;
  const std::span<std::byte> token = value.memory->bytes();
  add_view(value.memory.get(), token.data(), dtype::uint8, {&token_bytes, 1}, &step);
}

void statement_key::add_destination(const array_ref& array) {
  add_view(array.owner == nullptr || array.displacement ? nullptr : array.owner->get(),
           static_cast<const std::byte*>(array.data), array.type, array.shape,
           array.strides.data());
  if (is_complete_) views_.back().is_written = true;
}

inline std::size_t statement_key::number_of(const storage& memory) {
  for (std::size_t number = 0; number < storages_.size(); ++number) {
    if (storages_[number] == &memory) return number;
  }
  storages_.push_back(&memory);
  if (runs_on_gpu(memory.kind())) {
    if (device_ >= 0 && device_ != memory.device()) is_complete_ = false;
    device_ = memory.device();
  }
  return storages_.size() - 1;
}

void statement_key::add_view(storage* memory, const std::byte* first, dtype type, int_span shape,
                             const std::int64_t* strides) {
  if (memory == nullptr) {
    is_complete_ = false;
    return;
  }
  // Most views are laid out as the one before them.
  const bool repeats = !views_.empty() && has_layout(views_.back(), type, shape, strides);
  add(view_mark | field(type, 8) | field(shape.size(), 16) | field(memory->is_borrowed(), 24) |
      field(repeats, 25) | field(number_of(*memory), 32));
  std::int64_t lowest = 0;
  std::int64_t bytes = 0;
  if (repeats) {
    const key_view& last = views_.back();
    lowest =
        static_cast<std::int64_t>(last.range.begin - reinterpret_cast<std::uintptr_t>(last.first));
    bytes = static_cast<std::int64_t>(last.range.end - last.range.begin);
    strides = last.strides;
  } else {
    std::uint64_t* const words = words_.extend(2 * shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      words[2 * axis] = field(shape[axis]);
      words[2 * axis + 1] = field(strides[axis]);
      if (shape[axis] == 0) {
        is_complete_ = false;
        return;
      }
      const std::int64_t reach = (shape[axis] - 1) * strides[axis];
      lowest += std::min<std::int64_t>(reach, 0);
      bytes += std::abs(reach);
    }
    lowest *= size_of(type);
    bytes = (bytes + 1) * size_of(type);
  }
  // Field by field: copying a temporary would read it back wider than it was stored.
  key_view& added = views_.extend();
  added.memory = memory;
  added.range.begin = reinterpret_cast<std::uintptr_t>(first) + field(lowest);
  added.range.end = added.range.begin + field(bytes);
  added.first = first;
  added.shape = shape.data();
  added.strides = strides;
  added.rank = static_cast<std::uint8_t>(shape.size());
  added.type = type;
  added.is_written = false;
}

void statement_key::add_layout(const layout& elements) {
  words_.back() |= field(elements.rank, 24);
  std::uint64_t* word = words_.extend(2 * elements.extents().size() + 1);
  *word = field(elements.offset);
  for (int axis = 0; axis < elements.rank; ++axis) {
    *++word = field(elements.shape[axis]);
    *++word = field(elements.strides[axis]);
  }
}

void statement_key::finish() {
  if (is_steered()) is_complete_ = false;
  if (!is_complete_) return;
  if (device_ < 0) device_ = current_device();
  group_views();
  for (const key_view& view : views_) {
    const key_view& leader = item(views_, view.group);
    if (&view == &leader) {
      add(view.range.begin % cache_line_bytes);
    } else {
      add(cache_line_bytes + field(view.group));
      add(view.range.begin - leader.range.begin);
    }
  }
  add(field(device_) | field(loaded_kernels_generation(), 32));
  hash_ = hash_of(words_);
}

// Views whose ranges are apart never meet in a hazard, a window or a record, at any distance.
void statement_key::group_views() {
  small_list<view_group, 32> groups;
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
