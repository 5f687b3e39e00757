#include "named/resolved_statement.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/text.hpp"
#include "graph/fusion.hpp"
#include "graph/schedule.hpp"
#include "layout/strides.hpp"
#include "named/saving.hpp"
#include "named/shelves.hpp"
#include "named/writes.hpp"
#include "ndcuda/detail/conventions.hpp"
#include "ndcuda/error.hpp"
#include "ordering/submit.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {
namespace {

// Storing a result that is hardly smaller than its operands would slow every statement that fuses
// it. Such a reduction waits for a write, as an unused one does, unless it is small anyway.
constexpr double min_shrinkage_to_keep = 16;
constexpr std::int64_t max_elements_always_kept = 1024;

/// Visits each node of some graphs once, and what they were rewritten from.
template <class Visit>
class use_walk {
 public:
  /// `visit` says whether to go on below a node.
  explicit use_walk(Visit visit) : visit_(std::move(visit)) {}

  void operator()(const node& root) {
    descend(root, recursion_limit);
    while (!postponed_.empty()) {
      const node_ptr next = std::move(postponed_.back());
      postponed_.pop_back();
      descend(*next, recursion_limit);
    }
  }

 private:
  void descend(const node& value, int levels_left) {
    name_state& named = value.named;
    if (named.last_walk.load(std::memory_order_relaxed) == walk_) return;
    named.last_walk.store(walk_, std::memory_order_relaxed);
    if (!visit_(value)) return;
    if (named.has_origins.load(std::memory_order_relaxed)) postpone_origins(value);
    for (const node_ptr& input : value.inputs) {
      if (!input) break;
      if (levels_left > 0) {
        descend(*input, levels_left - 1);
      } else {
        postponed_.push_back(input);
      }
    }
  }

  void postpone_origins(const node& value) {
    const std::scoped_lock lock(shelf_of(value));
    for (const std::weak_ptr<const node>& each : value.named.origins) {
      if (node_ptr origin = node_ptr::of(each)) postponed_.push_back(std::move(origin));
    }
  }

  Visit visit_;
  std::uint64_t walk_ = new_walk();
  std::vector<node_ptr> postponed_;
};

/// The node, if it is still held, and is a reduction that should keep its result in this statement.
node_ptr if_keeping(const node& held, memory_kind where) {
  if (!outlives_writes(held) || held.checks_indices) return nullptr;
  const std::scoped_lock lock(shelf_of(held));
  const name_state& named = held.named;
  return named.is_listed && named.made_in == recording_for(where) ? named.self : nullptr;
}

bool is_worth_keeping(const node& fold, overlap_search& overwritten) {
  const std::int64_t count = element_count(fold.shape());
  if (count == 0 || result_of(fold) || memory_under(fold) == nullptr) return false;
  return count <= max_elements_always_kept ||
         shrinkage_of(fold) > (overwritten.find_in(fold) != nullptr ? 1 : min_shrinkage_to_keep);
}

void replace_in(std::span<assignment> statement, replacement_table results) {
  if (results.empty()) return;
  std::vector<node_ptr> replaced;  // the table knows them by address
  for (assignment& part : statement) {
    replaced.push_back(std::exchange(part.value, with_replacements(part.value, results)));
  }
}

}  // namespace

void refuse_if_stale(const node& value) {
  if (value.lost == nullptr) return;
  const char* const remedy =
      saves_named_expressions()
          ? "used, so its values were not saved. Keep them with nd::eval, or update several arrays "
            "at once with nd::assign"
          : "made. For the new values, as in xtensor, make it after the write, or in a lambda. For "
            "the old ones use xt::eval, or call ndcuda::port::save_named_expressions()";
  throw stale_error(text("stale expression: its ", value.lost->type, " operand of shape ",
                         value.lost->shape(), " has been written since the expression was ",
                         remedy));
}

void note_use(const node& read) {
  refuse_if_stale(read);
  use_walk([walk = new_walk()](const node& value) {
    if (value.named.holders.load(std::memory_order_relaxed) != 0) value.named.first_use = walk;
    return true;
  })(read);
}

template <class Visit>
void resolved_statement::for_each_root(const Visit& visit) const {
  if (effect_ != nullptr) visit(*effect_);
  for (const assignment& part : given_) visit(*part.value);
}

// They delegate, so that the destructor runs if they throw.
resolved_statement::resolved_statement(std::span<const assignment> written, memory_kind where)
    : resolved_statement(where) {
  given_ = parts_ = written;
  for (const assignment& part : written) writes_.add(part.destination);
  prepare();
}

resolved_statement::resolved_statement(const node_ptr& effect, memory_kind where)
    : resolved_statement(where) {
  effect_ = effect.get();
  for (const node_ptr& input : effect->inputs) {
    if (input && input->what == node::kind::target) writes_.add(ref_of(*input->inputs[0]));
  }
  prepare();
}

void resolved_statement::prepare() {
  if (is_save(given_)) return;
  for_each_root(refuse_if_stale);
  walk_ = new_walk();
  std::vector<node_ptr> reductions;
  replacement_table results;
  use_walk mark_used([&](const node& value) {
    name_state& named = value.named;
    if (node_ptr kept = value.is_fold() ? result_to_reuse(value) : nullptr) {
      results.emplace(&value, std::move(kept));
      return false;
    }
    if (named.holders.load(std::memory_order_relaxed) == 0) return true;
    if (named.first_use.load(std::memory_order_relaxed) != 0) return value.level > 0;
    named.first_use.store(walk_, std::memory_order_relaxed);
    if (node_ptr reduction = if_keeping(value, where_)) reductions.push_back(std::move(reduction));
    return true;
  });
  for_each_root([&](const node& root) { mark_used(root); });
  if (effect_ == nullptr && !(reductions.empty() && results.empty())) {
    rewritten_.assign(given_.begin(), given_.end());
    if (!reductions.empty()) keep_results(reductions, results);
    replace_in(rewritten_, std::move(results));
    parts_ = rewritten_;
  }

  reductions.clear();
  for (const keeper& each : fused_) reductions.push_back(each.reduction);
  has_readers_ = save_readers(overwritten_, reductions);
  submissions_before_ = submissions_of_this_thread;
}

// A fold that shares the statement's kernel gets an output there. Any other would go through a
// temporary, and runs in advance instead. Either way, the operands are read no more often.
void resolved_statement::keep_results(std::span<const node_ptr> reductions,
                                      replacement_table& results) {
  std::vector<frame> frames;
  for (const assignment& part : given_) {
    check_assignment(part);
    const node* const root = part.value.get();
    if (const auto found = find_frame({&root, 1}, part.destination.shape, runs_on_gpu(where_))) {
      frames.push_back(*found);
    }
  }
  std::vector<keeper> apart;
  for (const node_ptr& reduction : reductions) {
    for (const node_ptr& fold : folds_under(*reduction)) {
      if (!is_worth_keeping(*fold, overwritten_)) continue;
      note_saving(reduction);
      const bool is_fused = std::ranges::any_of(
          frames, [&](const frame& each) { return each.folds_like(frame::around(*fold)); });
      (is_fused ? fused_ : apart).push_back({reduction, fold, room_for(*fold, where_)});
    }
  }
  for (const keeper& each : fused_)
    rewritten_.push_back({ref_of(*each.room), all_of_fold(each.fold)});
  keep_in_advance(std::move(apart), results);
}

void resolved_statement::keep_in_advance(std::vector<keeper> waiting, replacement_table& results) {
  const auto level = [](const keeper& each) { return each.fold->level; };
  std::ranges::sort(waiting, {}, level);
  for (auto next = waiting.begin(); next != waiting.end();) {
    const auto together = std::ranges::equal_range(waiting, level(*next), {}, level);
    std::vector<assignment> statement;
    for (const keeper& each : together)
      statement.push_back({ref_of(*each.room), all_of_fold(each.fold)});
    replace_in(statement, results);
    execute_save(statement, where_);
    for (const keeper& each : together) {
      set_result(*each.fold, each.room, where_);
      results.emplace(each.fold.get(), each.room);
    }
    next = together.end();
  }
}

void resolved_statement::finish() {
  is_finished_ = true;
  record_writes(writes_);
  for (const keeper& each : fused_) {
    record_writes(write_set(ref_of(*each.room)));
    set_result(*each.fold, each.room, where_);
  }
  // Those that were spared now have their results, so this runs nothing.
  if (has_readers_ && !fused_.empty()) has_readers_ = save_readers(overwritten_);
}

resolved_statement::~resolved_statement() {
  if (is_finished_ || submissions_of_this_thread > submissions_before_) {
    if (has_readers_) expire_readers(overwritten_);
  } else if (walk_ != 0) {
    use_walk unmark([&](const node& value) {
      std::uint64_t own = walk_;
      value.named.first_use.compare_exchange_strong(own, 0);
      return true;
    });
    for_each_root([&](const node& root) { unmark(root); });
  }
}

}  // namespace ndcuda::detail
