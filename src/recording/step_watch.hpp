// What one step of a loop does, in a form that tells whether the next does the same.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cuda/current.hpp"
#include "graph/node_walk.hpp"
#include "recording/bindings.hpp"

namespace ndcuda::detail {

class engine_state;
using draw_counts = std::map<std::shared_ptr<engine_state>, std::uint64_t>;

/// Storage that a step has taken from its array, by the number of the new array that took its
/// place. The next step's array of that number can have it, so that `u = f(u)` comes round like a
/// swap.
using spare_storages = std::map<int, storage_ptr>;

struct step_summary {
  struct operand {
    const void* identity;
    bool is_new;
    std::weak_ptr<storage> memory;  ///< Keeps another from getting its address.
    std::size_t first_call;
  };

  /// A hash for each statement or library call, in which storage is a place in `operands`.
  std::vector<std::uint64_t> calls;
  std::vector<operand> operands;

  /// For the storage of each array that was rebound, what the array had at the end.
  std::unordered_map<const void*, operand> successors;

  /// The library's own storage that outlasts the step, such as an expression's saved values.
  std::unordered_map<const void*, std::weak_ptr<storage>> kept_values;

  /// How many such steps bring the arrays back to their places, or 0 if none do.
  std::int64_t period = 1;
  bool leaves_new_array = false;
  bool saves_expression = false;  ///< One that outlives it.
  bool is_incomplete = false;     ///< An inner `iterate_while` did not show its body.
  spare_storages spares;
  std::int64_t new_bytes = 0;
  draw_counts draws;
  std::optional<int> device;

  /// What else keeps it from being replayed. It completes "because ...".
  std::string obstacle;
};

/// How much of a step must be like the one before.
enum class likeness : std::uint8_t {
  whole,
  calls,  ///< But its arrays may be others.
  start,  ///< It may end sooner.
};

/// The number, from 0, of the first call in which `next` differs, if there is one.
std::optional<std::size_t> first_difference(const step_summary& last, const step_summary& next,
                                            likeness wanted);

/// Whether `next` reads values that `last` has saved. It then cannot be like that step.
bool reads_kept_values(const step_summary& last, const step_summary& next);

/// Where new storage comes from.
enum class storage_origin : std::uint8_t {
  library,  ///< A temporary, or the saved values of an expression.
  array,
  spare,  ///< For an array, from `spare_storages`.
};

/// Hears all that its thread does, as do the watches of the loops around it.
class step_watch {
 public:
  struct options {
    bool copies_moves = false;  ///< `u = f(u)` is to leave `u` on its storage.
    bool checks = false;        ///< It listens on after an obstacle.
    spare_storages spares = {};
  };

  explicit step_watch(options chosen);
  step_watch(const step_watch&) = delete;
  step_watch& operator=(const step_watch&) = delete;
  ~step_watch();

  step_summary finish();

  /// Calls `visit` with each watch of the thread, from the innermost.
  template <class Visit>
  static void for_each(const Visit& visit) {
    for (step_watch* each = this_thread_target.watch; each != nullptr; each = each->outer_)
      visit(*each);
  }

  bool is_listening() const {
    return deafness_ == 0 && (options_.checks || seen_.obstacle.empty());
  }

  /// While the sum is not 0 it hears only of obstacles and rebinding.
  void deafen(int by) { deafness_ += by; }

  template <class... Part>
  void hear_call(const Part&... parts) {
    save_in_call_ = -1;
    if (!is_listening()) return;
    node_walk walk;
    seen_.calls.push_back(0);
    (add(walk, parts), ...);
    limit_calls();
  }

  void hear_obstacle(std::string_view why);
  void hear_saving(const node_ptr& held);
  void hear_incomplete() { seen_.is_incomplete = true; }
  void hear_draws(const std::shared_ptr<engine_state>& engine, std::uint64_t count);
  void hear_new_storage(const storage_ptr& memory, storage_origin origin);

  /// A `replayed` leaf that this step has made, whose value is expected to change.
  void hear_varying(const node& leaf, const void* source);

  storage_ptr take_spare(memory_kind kind, std::int64_t bytes);
  bool copies_moves_into(const storage& memory) const;

 private:
  struct new_storage {
    std::weak_ptr<storage> memory;
    storage_origin origin;
    int number;  // among the step's arrays, or -1
    int save;    // the one in `saved_` whose values it may hold, or -1
  };
  struct varying_leaf {
    node_ptr name;
    std::uint64_t number;
  };

  void add(std::uint64_t word);
  void add(const layout& elements);
  void add(storage& memory, const void* identity, const void* data);

  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void add(node_walk&, T number) {
    if constexpr (std::is_floating_point_v<T>) {
      add(std::bit_cast<std::uint64_t>(double{number}));
    } else {
      add(static_cast<std::uint64_t>(number));
    }
  }
  void add(node_walk&, const void* address) { add(reinterpret_cast<std::uintptr_t>(address)); }
  void add(node_walk&, const layout& elements) { add(elements); }
  void add(node_walk&, std::span<const std::byte> bytes);
  void add(node_walk& walk, const array_ref& array);
  void add(node_walk& walk, std::span<const array_ref> arrays);
  void add(node_walk& walk, const node_ptr& value);
  void add(node_walk& walk, std::span<const assignment> statement);

  void add_node(const node& value);
  void limit_calls();
  void follow_rebindings();

  options options_;
  step_watch* outer_;
  int deafness_ = 0;
  int arrays_made_ = 0;
  step_summary seen_;
  rebinding_log rebindings_;
  std::unordered_map<const void*, std::size_t> places_;  // in `seen_.operands`
  std::unordered_map<const storage*, new_storage> new_storages_;
  std::unordered_map<const node*, varying_leaf> varying_;
  std::vector<node_ptr> saved_;
  int save_in_call_ = -1;  // the latest of those, if the present call made it
};

/// Tells the thread's loops of a statement or library call, all of whose work in this scope follows
/// from `parts`. Other work on a stream cannot be compared, so it keeps a loop from being replayed.
class described_call {
 public:
  template <class... Part>
  explicit described_call(const Part&... parts) : was_inside_(this_thread_target.is_in_call) {
    if (this_thread_target.watch != nullptr && !was_inside_) [[unlikely]]
      step_watch::for_each([&](step_watch& each) { each.hear_call(parts...); });
    this_thread_target.is_in_call = true;
  }
  described_call(const described_call&) = delete;
  described_call& operator=(const described_call&) = delete;
  ~described_call() { this_thread_target.is_in_call = was_inside_; }

 private:
  bool was_inside_;
};

/// Hides the library's own work from the thread's loops.
class unwatched_scope {
 public:
  unwatched_scope()
      : hidden_(std::exchange(this_thread_target.watch, nullptr)),
        was_in_call_(std::exchange(this_thread_target.is_in_call, false)) {}
  unwatched_scope(const unwatched_scope&) = delete;
  unwatched_scope& operator=(const unwatched_scope&) = delete;
  ~unwatched_scope() {
    this_thread_target.watch = hidden_;
    this_thread_target.is_in_call = was_in_call_;
  }

 private:
  step_watch* hidden_;
  bool was_in_call_;
};

/// Keeps the thread's loops from being replayed.
void note_obstacle(std::string_view why);

inline void note_host_use() {
  if (this_thread_target.watch != nullptr) [[unlikely]]
    note_obstacle("its body touches a host array");
}

/// The work at hand saves a named expression's values, or keeps its result.
inline void note_saving(const node_ptr& held) {
  step_watch::for_each([&](step_watch& each) { each.hear_saving(held); });
}

/// A leaf whose `value` is another at each step, because of `source`. `in_replays` names it, and is
/// what a recording computes in its place.
node_ptr varying_node(const scalar_bits& value, node_ptr in_replays, const void* source);

/// Storage that a loop has ready for this new array, or null.
storage_ptr take_spare_storage(memory_kind kind, std::int64_t bytes);
void note_new_storage(const storage_ptr& memory, storage_origin origin);

}  // namespace ndcuda::detail
