#include "run/recent_launches.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "base/counters.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "jit/arguments.hpp"
#include "jit/kernel_cache.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t entry_count = 16;

constexpr std::size_t max_argument_words = 72;

/// An argument word that comes from one of the key's scalars.
struct scalar_word {
  std::uint8_t place;
  std::uint8_t scalar;
  std::uint8_t half;
};

struct entry {
  int key_size = 0;
  std::array<std::uint64_t, statement_key::max_words> key{};
  kernel_launch launch;
  std::size_t argument_count = 0;
  std::array<std::uint64_t, max_argument_words> arguments{};
  std::size_t scalar_word_count = 0;
  std::array<scalar_word, max_argument_words> scalar_words{};
  /// Unless their places are known, the launch is only good for these values of the scalars.
  bool takes_new_scalars = false;
  std::array<scalar_bits, statement_key::max_scalars> scalars{};
};

// It has no destructor, so that destructors of other thread-locals can still run statements.
struct table {
  std::array<std::uint64_t, entry_count> hashes{};
  std::array<entry, entry_count> entries{};
  std::uint32_t random = 0;
};
constinit thread_local table recent;

/// A kernel's scalars are consecutive arguments, in program order, so a run of their values that
/// occurs only once must be theirs. Common values such as 0 can occur twice, and then this gives
/// false; the statement is planned again when they change.
bool find_scalar_words(entry& kept, const job& work, std::span<const node* const> leaves) {
  kept.scalar_word_count = 0;
  if (leaves.empty()) return true;
  if (work.scalar_leaves.size() != work.scalars.size()) return false;
  bounded_vector<std::uint64_t, max_argument_words> run;
  for (const instruction& step : work.program) {
    if (step.what != instruction::kind::scalar) continue;
    const auto leaf = std::ranges::find(leaves, item(work.scalar_leaves, step.arguments[0]));
    for (int half = 0; half < words_in(step.type); ++half) {
      if (leaf != leaves.end()) {
        kept.scalar_words.at(kept.scalar_word_count++) = {
            static_cast<std::uint8_t>(run.size()), static_cast<std::uint8_t>(leaf - leaves.begin()),
            static_cast<std::uint8_t>(half)};
      }
      run.push_back(item(item(work.scalars, step.arguments[0]), half));
    }
  }
  const auto arguments = std::span(kept.arguments).first(kept.argument_count);
  const auto first = std::ranges::search(arguments, run).begin();
  if (first == arguments.end() ||
      std::search(first + 1, arguments.end(), run.begin(), run.end()) != arguments.end()) {
    return false;
  }
  for (scalar_word& word : std::span(kept.scalar_words).first(kept.scalar_word_count))
    word.place = static_cast<std::uint8_t>(word.place + (first - arguments.begin()));
  return true;
}

}  // namespace

template <class Word>
void statement_key::add(Word word) {
  words_.push_back(static_cast<std::uint64_t>(word));
}

bool statement_key::has_room(std::size_t rank) const {
  constexpr std::size_t most_other_words = 5;
  return static_cast<std::size_t>(words_.size()) + 2 * rank + most_other_words <= max_words;
}

statement_key::statement_key(std::span<const assignment> statement) {
  const bool is_steered = !current_tuning.forced.empty() || current_tuning.pretended != nullptr;
  if (statement.size() != 1 || is_steered) return;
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
  hash_ = std::accumulate(words_.begin(), words_.end(), std::uint64_t{0},
                          [](auto hash, auto word) { return std::rotl(hash, 7) + word; });
}

bool statement_key::add_value(const node& value) {
  if (!has_room(value.shape().size())) return false;
  add(static_cast<int>(value.what) << 8 | static_cast<int>(value.type));
  switch (value.what) {
    case node::kind::array:
      return add_array(value.memory.get(), value.data + value.elements.offset * size_of(value.type),
                       value.type, value.shape(), value.elements.strides, use::read);
    case node::kind::scalar:
      return value.is_texture() ? add_texture(value) : add_scalar(value);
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

// A node that is used twice may be one argument, so the key says which uses share a node.
bool statement_key::add_scalar(const node& leaf) {
  const auto number = std::ranges::find(scalars_, &leaf) - scalars_.begin();
  if (number == max_scalars) return false;
  if (number == scalars_.size()) scalars_.push_back(&leaf);
  add(number);
  return true;
}

// CUDA reuses handles, so the texels count too: they decide whether the destination overlaps them.
bool statement_key::add_texture(const node& leaf) {
  add(-1);  // no scalar's number
  for (const std::uint64_t word : leaf.value) add(word);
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
  // Field by field: copying a temporary would read the range back wider than it was stored.
  storage_use& added = uses_.extend();
  added.memory = memory;
  added.range = range_of(first, type, shape, strides);
  added.what = what;
  return true;
}

statement_key::recalled statement_key::recall() const {
  if (!is_complete_) return {};
  const auto place = std::ranges::find(recent.hashes, hash_);
  if (place == recent.hashes.end()) return {};
  entry& found = item(recent.entries, place - recent.hashes.begin());
  if (!std::equal(words_.begin(), words_.end(), found.key.begin(),
                  found.key.begin() + found.key_size)) {
    return {};
  }
  if (found.takes_new_scalars) {
    for (const scalar_word& word : std::span(found.scalar_words).first(found.scalar_word_count))
      found.arguments[word.place] = scalars_[word.scalar]->value[word.half];
  } else {
    for (int i = 0; i < scalars_.size(); ++i) {
      if (scalars_[i]->value != item(found.scalars, i)) return {};
    }
  }
  return {&found.launch, std::span(found.arguments).first(found.argument_count)};
}

bool statement_key::launch_again() const {
  const recalled found = recall();
  if (found.launch == nullptr) return false;
  const device_guard on(device_);
  timeline& line = current_timeline(device_);
  submit(line, {uses_.begin(), uses_.end()},
         [&] { found.launch->run(line.handle(), found.arguments.data()); });
  counters.cache_hits.add();
  return true;
}

void statement_key::remember(const job& work, const kernel_launch& launch,
                             std::span<const std::uint64_t> arguments) const {
  if (!is_complete_ || arguments.size() > max_argument_words) return;
  auto place = std::ranges::find(recent.hashes, hash_) - recent.hashes.begin();
  if (place == entry_count) {
    // Replacing the oldest would make a loop of one statement too many miss every time.
    recent.random = recent.random * 1664525 + 1013904223;
    place = (recent.random >> 16) % entry_count;
  }
  item(recent.hashes, place) = hash_;
  entry& kept = item(recent.entries, place);
  kept.key_size = words_.size();
  std::ranges::copy(words_, kept.key.begin());
  kept.launch = launch;
  kept.argument_count = arguments.size();
  std::ranges::copy(arguments, kept.arguments.begin());
  std::ranges::transform(scalars_, kept.scalars.begin(), &node::value);
  kept.takes_new_scalars = find_scalar_words(kept, work, {scalars_.begin(), scalars_.end()});
}

}  // namespace ndcuda::detail
