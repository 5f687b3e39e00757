#include "run/recent_launches.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/counters.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "jit/kernel_cache.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t entry_count = 16;

struct entry {
  int key_size = 0;
  std::array<std::uint64_t, statement_key::max_words> key{};
  kernel_launch launch;
  std::array<std::uint64_t, 64> arguments{};
};

// It has no destructor, so that destructors of other thread-locals can still run statements.
struct table {
  std::array<std::uint64_t, entry_count> hashes{};
  std::array<entry, entry_count> entries{};
  std::uint32_t random = 0;
};
constinit thread_local table recent;

}  // namespace

template <class Word>
void statement_key::add(Word word) {
  words_.push_back(static_cast<std::uint64_t>(word));
  hash_ = std::rotl(hash_, 7) + words_.back();
}

bool statement_key::has_room(std::size_t rank) const {
  constexpr std::size_t most_other_words = 5;
  return static_cast<std::size_t>(words_.size()) + 2 * rank + most_other_words <= max_words;
}

statement_key::statement_key(std::span<const assignment> statement) {
  if (statement.size() != 1) return;
  const auto& [destination, value] = statement.front();
  if (!*destination.owner || element_count(destination.shape) == 0) return;
  device_ = (*destination.owner)->device();
  add(device_);
  add(loaded_kernels_generation());
  add(value->elements.rank);
  for (const std::int64_t extent : value->shape()) add(extent);
  is_complete_ =
      add_value(*value) &&
      add_array(destination.owner->get(), static_cast<std::byte*>(destination.data),
                destination.type, destination.shape, destination.strides.data(), use::write);
}

bool statement_key::add_value(const node& value) {
  if (!has_room(value.shape().size())) return false;
  add(static_cast<int>(value.what) << 8 | static_cast<int>(value.type));
  switch (value.what) {
    case node::kind::array:
      check_fresh(value);
      return add_array(value.memory.get(), value.data + value.elements.offset * size_of(value.type),
                       value.type, value.shape(), value.elements.strides, use::read);
    case node::kind::scalar:
      for (const std::uint64_t word : value.value) add(word);
      return !value.is_texture() || add_texture(value);
    case node::kind::index:
      add(value.elements.rank);
      add(value.elements.offset);
      for (const std::int64_t extent : value.shape()) add(extent);
      for (const std::int64_t stride : value.elements.steps()) add(stride);
      return true;
    case node::kind::operation:
      add(value.op->id);
      return std::all_of(value.inputs.begin(), value.inputs.begin() + value.op->arity,
                         [&](const node_ptr& input) { return add_value(*input); });
    default:
      return false;
  }
}

// CUDA reuses handles, so the texels count too: they decide whether the destination overlaps them.
bool statement_key::add_texture(const node& leaf) {
  if (leaf.inputs[1] || !add_value(leaf.texels())) return false;
  uses_.push_back({leaf.memory.get(), leaf.memory->range(), use::read});
  return true;
}

bool statement_key::add_array(storage* memory, const std::byte* first, dtype type, int_span shape,
                              const std::int64_t* strides, use what) {
  if (memory == nullptr || !runs_on_gpu(memory->kind()) || memory->device() != device_ ||
      !has_room(shape.size())) {
    return false;
  }
  add(shape.size() << 16 | static_cast<std::size_t>(type) << 8 | (memory->is_borrowed() ? 1U : 0U));
  add(reinterpret_cast<std::uintptr_t>(first));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    add(shape[axis]);
    add(strides[axis]);
  }
  if (memory->is_borrowed()) {  // a plan minds the ends of borrowed memory
    add(memory->range().begin);
    add(memory->range().end);
  }
  uses_.push_back({memory, range_of(first, type, shape, strides), what});
  return true;
}

bool statement_key::launch_again() const {
  if (!is_complete_) return false;
  const auto place = std::ranges::find(recent.hashes, hash_);
  if (place == recent.hashes.end()) return false;
  const entry& found = recent.entries[static_cast<std::size_t>(place - recent.hashes.begin())];
  if (!std::equal(words_.begin(), words_.end(), found.key.begin(),
                  found.key.begin() + found.key_size)) {
    return false;
  }
  const device_guard on(device_);
  timeline& line = current_timeline(device_);
  submit(line, {uses_.begin(), uses_.end()},
         [&] { found.launch.run(line.handle(), found.arguments.data()); });
  counters.cache_hits.add();
  counters.launches.add();
  return true;
}

void statement_key::remember(const kernel_launch& launch,
                             std::span<const std::uint64_t> arguments) const {
  if (!is_complete_ || arguments.size() > recent.entries[0].arguments.size()) return;
  // Replacing the oldest would make a loop of one statement too many miss every time.
  recent.random = recent.random * 1664525 + 1013904223;
  const std::size_t place = (recent.random >> 16) % entry_count;
  recent.hashes[place] = hash_;
  entry& kept = recent.entries[place];
  kept.key_size = words_.size();
  std::ranges::copy(words_, kept.key.begin());
  kept.launch = launch;
  std::ranges::copy(arguments, kept.arguments.begin());
}

}  // namespace ndcuda::detail
