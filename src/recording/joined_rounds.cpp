// Copies of the round, each for a later step, are merged as any neighbouring statements are.
#include "recording/joined_rounds.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "graph/job.hpp"
#include "graph/replacements.hpp"
#include "indexed/formulas.hpp"
#include "indexed/late_indices.hpp"
#include "recording/loop_counter.hpp"
#include "recording/merging.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {
namespace {

// Twice as many gain 5 to 20% on an H200, for kernels that are twice as long.
constexpr std::int64_t most_joined_rounds = 8;

// Merging and scheduling the copies costs about what so many rounds save.
constexpr std::int64_t fewest_rounds_to_join = 100;

/// Makes a loop's statement for the rounds after the first, in terms of a new count of steps.
class round_copier {
 public:
  round_copier(const recorded_loop& loop, const kept_statement& round)
      : loop_(loop),
        round_(round),
        counts_(loop.end - loop.first - most_joined_rounds * loop.steps_in_part + 1),
        count_(varying_node({0, static_cast<std::uint64_t>(counts_)},
                            stored_node(step_in(loop.counter)), nullptr)) {
    for (const kept_assignment& part : round.assignments)
      destinations_.push_back(stored_node(part.destination()));
    std::vector<node_ptr> displaced;
    node_walk walk;
    const auto meet = [&](const node_ptr& each) {
      if (each->what == node::kind::displaced) displaced.push_back(each);
      if (each->what == node::kind::replayed) note_replayed(*each);
    };
    const auto search = [&](const node_ptr& root) { walk.from(root, meet, [](const auto&...) {}); };
    for (const kept_assignment& part : round.assignments) search(part.value);
    std::ranges::for_each(destinations_, search);
    for (const node_ptr& each : displaced) add_if_steady(*each);
  }

  /// Random numbers follow the steps inside a leaf of their own, which is not copied.
  bool can_copy() const { return !has_hidden_step_; }

  const node_ptr& count() const { return count_; }

  kept_statement copy_for(std::int64_t later_rounds) const {
    const std::int64_t lead = later_rounds * loop_.steps_in_part;
    replacement_table known;
    for (const node* step : steps_) {
      const std::int64_t shift = number_of(*step) + lead;
      known[step] =
          applied<ops::add, i64, i64>({count_, scalar_node(dtype::int64, &shift, step->shape())});
    }
    for (const steady_leaf& each : steady_) known[each.leaf] = moved(each, lead, known);
    kept_statement copy;
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      const node_ptr destination = with_replacements(destinations_[i], known);
      copy.assignments.emplace_back(
          assignment{ref_of(*destination), with_replacements(round_.assignments[i].value, known)});
    }
    return copy;
  }

 private:
  /// A leaf that moves by the same bytes at each step, and stays in range. All its copies get one
  /// displacement, so a kernel finds it once, and knows how far apart they are.
  struct steady_leaf {
    const node* leaf;
    std::int64_t start = 0;  // in bytes, at the first step
    std::int64_t pace = 0;
    std::vector<displacement_term> other_terms = {};
  };

  static std::int64_t number_of(const node& step) { return static_cast<i64>(step.value[0]); }

  void note_replayed(const node& leaf) {
    const auto is_counter = [&](const node& each) { return each.memory == loop_.counter; };
    if (is_counter(*leaf.inputs[0])) {
      steps_.push_back(&leaf);
    } else if (find_node(leaf, is_counter) != nullptr) {
      has_hidden_step_ = true;
    }
  }

  void add_if_steady(const node& leaf) {
    steady_leaf found = {&leaf};
    for (const displacement_term& term : terms_of(*leaf.inputs[0])) {
      if (!add_steady_term(found, term)) found.other_terms.push_back(term);
    }
    if (found.pace == 0) return;
    node_ptr& shared = paced_[found.pace];
    if (!shared) shared = with_late_index(nullptr, count_, counts_, found.pace);
    steady_.push_back(std::move(found));
  }

  bool add_steady_term(steady_leaf& to, const displacement_term& term) const {
    const auto is_step = [&](const node& each) { return std::ranges::count(steps_, &each) > 0; };
    const node* const step = find_node(term.index, is_step);
    const std::optional<index_line> line = step ? line_through(term, *step) : std::nullopt;
    if (!line) return false;
    const std::int64_t first = line->at(number_of(*step));
    const std::int64_t last =
        line->at(number_of(*step) + loop_.end - loop_.first - loop_.steps_in_part);
    if (std::min(first, last) < 0 || std::max(first, last) >= term.extent) return false;
    to.start += first * term.step;
    to.pace += line->slope * term.step;
    return true;
  }

  node_ptr moved(const steady_leaf& steady, std::int64_t lead, replacement_table& known) const {
    node_ptr bytes = paced_.at(steady.pace);
    for (const displacement_term& term : steady.other_terms) {
      bytes = with_late_index(bytes, with_replacements(term.checked->inputs[0], known), term.extent,
                              term.step);
    }
    layout elements = steady.leaf->elements;
    elements.offset += (steady.start + lead * steady.pace) / size_of(steady.leaf->type);
    return with_displacement(*steady.leaf, elements, std::move(bytes));
  }

  const recorded_loop& loop_;
  const kept_statement& round_;
  std::int64_t counts_;  // the new count is below this
  node_ptr count_;
  std::vector<node_ptr> destinations_;
  std::vector<const node*> steps_;
  std::vector<steady_leaf> steady_;
  std::map<std::int64_t, node_ptr> paced_;  // a displacement for each pace
  bool has_hidden_step_ = false;
};

const kept_statement* only_statement_of(const recorded_loop& loop) {
  const recorded_block& round = loop.parts.front();
  if (loop.flag || round.size() != 1) return nullptr;
  const auto* const run = std::get_if<statement_run>(&round.front());
  if (run == nullptr || run->statements.size() != 1 || run->statements.front().effect)
    return nullptr;
  return &run->statements.front();
}

}  // namespace

std::optional<joined_rounds> join_rounds(const recorded_loop& loop) {
  const kept_statement* const round = only_statement_of(loop);
  if (round == nullptr || loop.rounds() < fewest_rounds_to_join) return std::nullopt;
  const round_copier copier(loop, *round);
  if (!copier.can_copy()) return std::nullopt;
  surveyed joined(copier.copy_for(0));
  std::int64_t rounds = 1;
  while (rounds < most_joined_rounds && joined.may_share_kernel &&
         try_to_merge(joined, surveyed(copier.copy_for(rounds))))
    ++rounds;
  if (rounds == 1) return std::nullopt;

  // The copies were made before their number was known, so each launch leaves room for the most.
  const std::int64_t launches = (loop.rounds() - most_joined_rounds) / rounds + 1;
  const std::int64_t steps = rounds * loop.steps_in_part;
  joined_rounds result = {
      {.end = launches * steps, .steps_in_part = steps, .counter = loop.counter}, copier.count()};
  result.loop.parts.emplace_back().emplace_back(statement_run{{std::move(joined.statement)}, {}});
  return result;
}

}  // namespace ndcuda::detail
