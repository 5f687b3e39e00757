#include "run/remembered_statement.hpp"

#include <algorithm>

#include "base/counters.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/temporary.hpp"

namespace ndcuda::detail {
namespace {

using source_kind = argument_source::kind;

byte_range moved(byte_range range, std::uintptr_t distance) {
  return {range.begin + distance, range.end + distance};
}

bool starts_a_cache_line(const allocation& block) {
  return reinterpret_cast<std::uintptr_t>(block.data) % cache_line_bytes == 0;
}

template <class T>
std::size_t bytes_in(const std::vector<T>& items) {
  return items.capacity() * sizeof(T);
}

}  // namespace

/// What one statement has for each anchor and scalar.
class patch_values {
 public:
  patch_values(const statement_key& key, std::span<const allocation> temporaries)
      : views_(key.views()),
        scalars_(key.scalars()),
        temporaries_(temporaries),
        device_(key.device()) {}

  storage* memory_of(int anchor) const {
    const auto later = anchor - std::ssize(views_);
    return later < 0 ? item(views_, anchor).memory : item(temporaries_, later).owner.get();
  }

  std::uintptr_t address_of(int anchor) const {
    return anchor < std::ssize(views_) ? item(views_, anchor).range.begin
                                       : memory_of(anchor)->range().begin;
  }

  std::uint64_t operator()(source_kind what, int source) const {
    switch (what) {
      case source_kind::address:
        return address_of(source);
      case source_kind::subtracted_address:
        return 0 - address_of(source);
      case source_kind::storage_begin:
        return memory_of(source)->range().begin;
      case source_kind::storage_end:
        return memory_of(source)->range().end;
      case source_kind::scalar:
        return item(item(scalars_, source / 2)->value, source % 2);
      case source_kind::fault_record:
        break;
    }
    return reinterpret_cast<std::uintptr_t>(current_timeline(device_).fault_record());
  }

 private:
  std::span<const key_view> views_;
  std::span<const node* const> scalars_;
  std::span<const allocation> temporaries_;
  int device_;
};

class remembered_statement::builder {
 public:
  builder(const statement_key& key, const gpu_statement& planned, remembered_statement& result)
      : key_(key),
        views_(key.views()),
        planned_(planned),
        values_(key, planned.temporaries),
        result_(result) {}

  bool build(const assumptions& assumed) {
    result_.key_.assign(key_.words().begin(), key_.words().end());
    result_.checks_indices_ = planned_.checks_indices;
    for (const allocation& block : planned_.temporaries)
      result_.temporary_bytes_.push_back(std::ssize(block.owner->bytes()));
    result_.passes_.reserve(planned_.passes.size());
    for (std::size_t i = 0; i < planned_.passes.size(); ++i)
      add_pass(planned_.passes[i], planned_.sources[i]);
    for (const node* leaf : assumed.scalars) {
      if (const int number = number_of(leaf); number >= 0)
        result_.known_scalars_.emplace_back(number, leaf->value);
    }
    for (const assumptions::tested_bytes& test : assumed.ranges) add_test(test);
    return is_traced_;
  }

 private:
  /// Negative for a scalar that scheduling has made.
  int number_of(const node* leaf) const {
    const auto found = std::ranges::find(key_.scalars(), leaf);
    return found == key_.scalars().end() ? -1 : static_cast<int>(found - key_.scalars().begin());
  }

  /// An operand is a whole view, or else part of one that overlaps only views of its own group.
  int anchor_of(const storage* memory, byte_range operand) {
    int found = -1;
    bool is_doubtful = false;
    for (int number = 0; number < std::ssize(views_); ++number) {
      const key_view& view = item(views_, number);
      if (view.memory != memory || !view.range.contains(operand)) continue;
      if (view.range == operand) return first_like(view);
      is_doubtful = is_doubtful || (found >= 0 && item(views_, found).group != view.group);
      found = number;
    }
    if (found >= 0 && !is_doubtful) return first_like(item(views_, found));
    for (std::size_t i = 0; i < planned_.temporaries.size(); ++i) {
      if (planned_.temporaries[i].owner.get() == memory) return static_cast<int>(views_.size() + i);
    }
    is_traced_ = false;
    return 0;
  }

  /// One anchor serves a group's views of one storage, so that their uses can be joined.
  int first_like(const key_view& view) const {
    int first = view.group;
    while (item(views_, first).group != view.group || item(views_, first).memory != view.memory)
      ++first;
    return first;
  }

  void add_pass(const gpu_pass& fresh, std::span<const argument_source> sources) {
    pass& kept = result_.passes_.emplace_back();
    kept.kernel = fresh.kernel;
    kept.parts.assign(fresh.parts.begin(), fresh.parts.end());
    kept.arguments.assign(fresh.arguments.begin(), fresh.arguments.end());
    kept.patches.reserve(sources.size());
    for (const argument_source& source : sources) {
      int number = 0;
      if (source.what == source_kind::scalar) {
        number = 2 * number_of(source.leaf) + source.half;
        if (number < 0) continue;
      } else if (source.what != source_kind::fault_record) {
        number = anchor_of(source.memory, source.operand);
      }
      if (!is_traced_) return;
      kept.patches.push_back({source.word, number, source.what});
      kept.arguments[source.word] -= values_(source.what, number);
    }
    kept.uses.reserve(fresh.uses.size());
    for (const storage_use& each : fresh.uses) {
      const int anchor = anchor_of(each.memory, each.range);
      if (is_traced_) add_use(kept.uses, anchor, each);
    }
  }

  void add_use(std::vector<anchored_use>& uses, int anchor, const storage_use& added) const {
    const std::uintptr_t address = values_.address_of(anchor);
    for (anchored_use& known : uses) {
      const byte_range range = moved(known.distances, address);
      if (known.anchor != anchor || known.what != added.what || !range.overlaps(added.range))
        continue;
      known.distances = moved(range.joined(added.range), 0 - address);
      return;
    }
    uses.push_back({anchor, added.what, moved(added.range, 0 - address)});
  }

  void add_test(const assumptions::tested_bytes& test) {
    const int anchor = anchor_of(test.memory, test.operand);
    if (!is_traced_ || anchor >= std::ssize(views_)) return;  // a temporary keeps its size
    const std::uintptr_t address = values_.address_of(anchor);
    for (tested_range& known : result_.tested_ranges_) {
      if (known.view != anchor || !known.is_inside || !test.are_inside) continue;
      known.distances = moved(moved(known.distances, address).joined(test.bytes), 0 - address);
      return;
    }
    result_.tested_ranges_.push_back({anchor, test.are_inside, moved(test.bytes, 0 - address)});
  }

  const statement_key& key_;
  std::span<const key_view> views_;
  const gpu_statement& planned_;
  patch_values values_;
  remembered_statement& result_;
  bool is_traced_ = true;
};

std::shared_ptr<const remembered_statement> remembered_statement::make(const statement_key& key,
                                                                       const gpu_statement& planned,
                                                                       const assumptions& assumed) {
  if (planned.device != key.device() ||
      !std::ranges::all_of(planned.temporaries, starts_a_cache_line))
    return nullptr;
  auto result = std::make_shared<remembered_statement>();
  return builder(key, planned, *result).build(assumed) ? result : nullptr;
}

bool remembered_statement::serves(const statement_key& key) const {
  const auto scalars = key.scalars();
  const auto views = key.views();
  const auto has_value = [&](const auto& known) {
    return item(scalars, known.first)->value == known.second;
  };
  const auto has_result = [&](const tested_range& test) {
    const key_view& view = item(views, test.view);
    return view.memory->range().contains(moved(test.distances, view.range.begin)) == test.is_inside;
  };
  return std::ranges::equal(key_, key.words()) && std::ranges::all_of(known_scalars_, has_value) &&
         std::ranges::all_of(tested_ranges_, has_result);
}

/// A kept pass with one statement's addresses and scalars.
class remembered_statement::patched_pass {
 public:
  patched_pass(const pass& kept, const patch_values& values) : kept_(kept) {
    arguments_.append(kept.arguments);
    std::uint64_t* const words = arguments_.begin();
    for (const patch& each : kept.patches) {
      words[each.word] += each.what == source_kind::address ? values.address_of(each.source)
                                                            : values(each.what, each.source);
    }
    for (const anchored_use& each : kept.uses) {
      const std::uintptr_t address = values.address_of(each.anchor);
      storage_use& added = uses_.extend();
      added.memory = values.memory_of(each.anchor);
      added.range.begin = each.distances.begin + address;
      added.range.end = each.distances.end + address;
      added.what = each.what;
    }
  }

  gpu_pass get() { return {kept_.kernel, kept_.parts, arguments_, uses_}; }

 private:
  const pass& kept_;
  small_list<std::uint64_t, 256> arguments_;
  small_list<storage_use, 32> uses_;
};

bool remembered_statement::launch(const statement_key& key) const {
  const device_guard on(key.device());
  timeline& line = current_timeline(key.device());
  std::vector<allocation> temporaries;
  if (!temporary_bytes_.empty()) temporaries.reserve(temporary_bytes_.size());
  for (const std::int64_t& size : temporary_bytes_) {
    temporaries.push_back(
        allocate_temporary(memory_kind::device, dense_layout({&size, 1}), dtype::uint8));
    if (!starts_a_cache_line(temporaries.back())) return false;
  }
  const patch_values values(key, temporaries);
  for (const pass& kept : passes_) patched_pass(kept, values).get().launch(line);
  counters.cache_hits.add(std::ssize(passes_));
  if (checks_indices_) report_indices_if_asked(line);
  return true;
}

void remembered_statement::for_each_pass(const statement_key& key,
                                         std::span<const allocation> temporaries,
                                         const std::function<void(const gpu_pass&)>& visit) const {
  const patch_values values(key, temporaries);
  for (const pass& kept : passes_) visit(patched_pass(kept, values).get());
}

std::size_t remembered_statement::bytes() const {
  std::size_t total = sizeof(*this) + bytes_in(key_) + bytes_in(known_scalars_) +
                      bytes_in(tested_ranges_) + bytes_in(temporary_bytes_) + bytes_in(passes_);
  for (const pass& each : passes_) {
    total += bytes_in(each.parts) + bytes_in(each.arguments) + bytes_in(each.patches) +
             bytes_in(each.uses);
  }
  return total;
}

}  // namespace ndcuda::detail
