#include "named/resolved_statement.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/text.hpp"
#include "graph/fusion.hpp"
#include "graph/node_walk.hpp"
#include "graph/schedule.hpp"
#include "layout/strides.hpp"
#include "named/first_use.hpp"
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

/// A walk that goes on into what nodes were rewritten from.
template <class Visit>
class use_walk {
 public:
  /// `visit` says whether to go on below a node.
  explicit use_walk(Visit visit) : visit_(std::move(visit)) {}

  void operator()(const node_ptr& root) {
    std::size_t done = origins_.size();
    search(root);
    // Each is copied, since the list may grow.
    for (; done < origins_.size(); ++done) search(node_ptr(origins_[done]));
  }

 private:
  void search(const node_ptr& root) {
    walk_.search(root, [this](const node_ptr& each) {
      if (!visit_(*each)) return false;
      if (each->named.has_origins.load(std::memory_order_relaxed)) add_origins(*each);
      return true;
    });
  }

  [[gnu::noinline]] void add_origins(const node& value) {
    const std::scoped_lock lock(shelf_of(value));
    for (const weak_node& each : value.named.origins) {
      if (node_ptr origin = each.lock()) origins_.push_back(std::move(origin));
    }
  }

  Visit visit_;
  std::vector<node_ptr> origins_;
  node_walk walk_;
};

/// The node, if it is still held, and is a reduction that should keep its result in this statement.
node_ptr if_keeping(const node& held, memory_kind where) {
  if (!outlives_writes(held) || held.checks_indices) return nullptr;
  const std::scoped_lock lock(shelf_of(held));
  const name_state& named = held.named;
  return named.is_listed && named.made_in == recording_for(where) ? node_ptr(held) : nullptr;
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
    replaced.push_back(std::exchange(part.value, with_replacements(part.value, results, 1)));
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
    if (value.named.holders.load(std::memory_order_relaxed) != 0) mark_first_use(value, walk);
    return true;
  })(node_ptr(read));
}

template <class Visit>
void resolved_statement::for_each_root(const Visit& visit) const {
  if (effect_ != nullptr) visit(*effect_);
  for (const assignment& part : given_) visit(part.value);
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
  effect_ = &effect;
  for (const node_ptr& input : effect->inputs) {
    if (input && input->what == node::kind::target) writes_.add(ref_of(*input->inputs[0]));
  }
  prepare();
}

void resolved_statement::prepare() {
  if (is_save(given_)) return;
  bool has_folds = false;
  for_each_root([&](const node_ptr& root) {
    if (root->lost != nullptr) refuse_if_stale(*root);
    has_folds = has_folds || root->level > 0;
  });
  walk_ = new_walk();
  if (has_folds) {
    use_reductions();
  } else {
    use_walk mark_used([&](const node& value) {
      return value.named.holders.load(std::memory_order_relaxed) == 0 ||
             mark_first_use(value, walk_);
    });
    for_each_root([&](const node_ptr& root) { mark_used(root); });
    has_readers_ = save_readers(overwritten_);
  }
  submissions_before_ = submissions_of_this_thread;
}

void resolved_statement::use_reductions() {
  std::vector<node_ptr> reductions;
  replacement_table results;
  use_walk mark_used([&](const node& value) {
    if (node_ptr kept = value.is_fold() ? result_to_reuse(value) : nullptr) {
      results.emplace(&value, std::move(kept));
      return false;
    }
    if (value.named.holders.load(std::memory_order_relaxed) == 0) return true;
    if (!mark_first_use(value, walk_)) return value.level > 0;
    if (node_ptr reduction = if_keeping(value, where_)) reductions.push_back(std::move(reduction));
    return true;
  });
  for_each_root([&](const node_ptr& root) { mark_used(root); });
  if (effect_ == nullptr && !(reductions.empty() && results.empty())) {
    rewritten_.assign(given_.begin(), given_.end());
    if (!reductions.empty()) keep_results(reductions, results);
    replace_in(rewritten_, std::move(results));
    parts_ = rewritten_;
  }

  reductions.clear();
  for (const keeper& each : fused_) reductions.push_back(each.reduction);
  has_readers_ = save_readers(overwritten_, reductions);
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
    for_each_root([&](const node_ptr& root) { unmark(root); });
  }
}

}  // namespace ndcuda::detail
