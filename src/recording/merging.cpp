// A statement joins an earlier one of its shape if each element that they share is at one position
// in both. It then takes the earlier one's values from registers, in place of their destinations.
#include "recording/merging.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/job.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// Past these a kernel runs short of registers. They are well within a job's limits.
constexpr int most_merged_operations = 192;
constexpr std::size_t most_merged_reads = 32;
constexpr std::size_t most_merged_outputs = 12;

/// How many statements one may move past, to reach the one that it joins.
constexpr std::size_t furthest_move = 8;

/// Up to this many elements the launch is the cost. Beyond it, a merge must save memory traffic.
constexpr std::int64_t launch_bound_elements = std::int64_t{1} << 18;

/// Elements that a statement reads or writes.
struct touched {
  touched(const array_ref& of, const node* by, bool is_at_position)
      : array(of),
        bytes(range_of(of.data, of.type, of.shape, of.strides.data())),
        leaf(by),
        is_positional(is_at_position) {}

  bool may_overlap(const touched& other) const {
    if (bytes.is_empty() || other.bytes.is_empty()) return false;
    return (array.displacement || other.array.displacement || bytes.overlaps(other.bytes)) &&
           detail::may_overlap(footprint_of(array), footprint_of(other.array));
  }

  /// Whether each position of `shape` has the same element in both.
  bool coincides(const touched& other, int_span shape) const {
    if (!is_positional || !other.is_positional || array.data != other.array.data ||
        array.type != other.array.type ||
        displacement(array.displacement) != displacement(other.array.displacement)) {
      return false;
    }
    std::int64_t own[max_rank];
    std::int64_t others[max_rank];
    broadcast_strides({array.shape, array.strides}, shape, own);
    broadcast_strides({other.array.shape, other.array.strides}, shape, others);
    return same_strides(shape, own, others);
  }

  array_ref array;
  byte_range bytes;
  const node* leaf;    ///< Null for a destination.
  bool is_positional;  ///< Whether it is walked in step with the statement's shape.
};

bool any_pair(const std::vector<touched>& first, const std::vector<touched>& second,
              const auto& test) {
  return std::ranges::any_of(first, [&](const touched& a) {
    return std::ranges::any_of(second, [&](const touched& b) { return test(a, b); });
  });
}

/// Late indices that may be out of range, each as its unknown, shift and extent.
using doubtful_indices = std::set<std::array<std::uint64_t, 3>>;

void add_doubtful(doubtful_indices& indices, const array_ref& array) {
  if (!array.displacement) return;
  for (const moving_index& move : moves_of(*array.displacement)) {
    if (move.bounds.lowest >= -move.shift && move.bounds.highest < move.extent - move.shift)
      continue;
    indices.insert({move.unknown, static_cast<std::uint64_t>(move.shift),
                    static_cast<std::uint64_t>(move.extent)});
  }
}

/// Whether computing a value may find a bad index.
bool may_fail(const node_ptr& value) {
  return value->checks_indices || find_node(*value, [](const node& each) {
                                    doubtful_indices own;
                                    if (each.is_array()) add_doubtful(own, ref_of(each));
                                    return !own.empty();
                                  }) != nullptr;
}

/// A statement, and what it touches.
class surveyed {
 public:
  explicit surveyed(kept_statement kept) : statement(std::move(kept)) {
    visited_set visited;
    is_elementwise = !statement.effect;
    if (statement.effect) survey(*statement.effect, false, visited);
    for (const kept_assignment& part : statement.assignments) {
      writes.emplace_back(part.destination(), nullptr, true);
      survey(*part.value, true, visited);
      if (const node_ptr& bytes = writes.back().array.displacement) survey(*bytes, false, visited);
      is_elementwise &=
          part.value->level == 0 && std::ranges::equal(writes.back().array.shape, shape());
    }
    is_elementwise = is_elementwise && !crosses(writes, reads);
    for (const touched& each : writes) add_doubtful(stopping_indices, each.array);
  }

  int_span shape() const { return statement.assignments.front().elements.extents(); }

  /// Whether two of these share memory at different positions.
  bool crosses(const std::vector<touched>& first, const std::vector<touched>& second) const {
    return any_pair(first, second, [&](const touched& a, const touched& b) {
      return a.may_overlap(b) && !a.coincides(b, shape());
    });
  }

  bool must_follow(const surveyed& earlier) const {
    const auto overlap = std::mem_fn(&touched::may_overlap);
    return any_pair(reads, earlier.writes, overlap) || any_pair(writes, earlier.reads, overlap) ||
           any_pair(writes, earlier.writes, overlap);
  }

  kept_statement statement;
  std::vector<touched> reads;         ///< These borrow from the statement's heap, so it may move.
  std::vector<touched> writes;        ///< The destinations come in order.
  doubtful_indices stopping_indices;  ///< If one is out of range, its kernel writes nothing.
  int operations = 0;
  bool is_elementwise;  ///< With one shape, and no need of a temporary.
  bool is_affine = true;

 private:
  using visited_set = std::unordered_set<std::uintptr_t>;

  void survey(const node& root, bool is_positional, visited_set& visited) {
    std::vector<std::pair<const node*, bool>> pending = {{&root, is_positional}};
    while (!pending.empty()) {
      const auto [next, in_step] = pending.back();
      pending.pop_back();
      if (!visited.insert(reinterpret_cast<std::uintptr_t>(next) + (in_step ? 1 : 0)).second)
        continue;
      const bool is_operation = next->what == node::kind::operation;
      operations += is_operation ? 1 : 0;
      is_affine &= next->what != node::kind::source;
      is_elementwise &= !next->is_texture();
      if (next->is_array()) reads.emplace_back(ref_of(*next), next, in_step);
      if (next->what == node::kind::target)
        writes.emplace_back(ref_of(*next->inputs[0]), nullptr, false);
      if (next->is_texture() && next->inputs[1])
        writes.emplace_back(ref_of(next->texels()), nullptr, false);
      for (const node_ptr& input : next->inputs) {
        if (input) pending.emplace_back(input.get(), in_step && is_operation);
      }
    }
  }
};

/// Whether one pass over memory would be quicker than two.
bool gains_by_merging(const surveyed& earlier, const surveyed& later) {
  const int_span shape = earlier.shape();
  if (element_count(shape) <= launch_bound_elements) return true;
  const auto walk_of = [&](const surveyed& each) {
    return dense_like(shape, each.writes.front().array.strides.data());
  };
  const auto is_shared = [&](const touched& a, const touched& b) {
    return element_count(a.array.shape) == element_count(shape) && a.coincides(b, shape);
  };
  return earlier.is_affine && later.is_affine &&
         same_strides(shape, walk_of(earlier).strides, walk_of(later).strides) &&
         (any_pair(later.reads, earlier.writes, is_shared) ||
          any_pair(later.reads, earlier.reads, is_shared) ||
          any_pair(later.writes, earlier.writes, is_shared));
}

/// Whether anything would show if the earlier statement's values did not go through memory.
bool needs_its_stores(const surveyed& earlier, const surveyed& later) {
  const auto any_value = [&](const auto& test) {
    return std::ranges::any_of(earlier.statement.assignments, test, &kept_assignment::value);
  };
  const auto overlap = std::mem_fn(&touched::may_overlap);
  // A fast product would be contracted with the sum that takes it, and round differently.
  const auto is_fast = [](const node_ptr& value) { return value->op && value->op->is_fast; };
  // A value that is overwritten at once would never be computed, nor its bad index found.
  const bool is_check_lost = any_pair(later.writes, earlier.writes, overlap) && any_value(may_fail);
  return is_check_lost || (any_value(is_fast) && any_pair(later.reads, earlier.writes, overlap));
}

bool may_merge(const surveyed& earlier, const surveyed& later) {
  return earlier.is_elementwise && later.is_elementwise &&
         std::ranges::equal(earlier.shape(), later.shape()) &&
         earlier.operations + later.operations <= most_merged_operations &&
         earlier.reads.size() + later.reads.size() <= most_merged_reads &&
         earlier.writes.size() + later.writes.size() <= most_merged_outputs &&
         earlier.stopping_indices == later.stopping_indices && !needs_its_stores(earlier, later) &&
         !earlier.crosses(earlier.writes, later.reads) &&
         !earlier.crosses(earlier.reads, later.writes) &&
         !earlier.crosses(earlier.writes, later.writes) && gains_by_merging(earlier, later);
}

/// `known` maps nodes to what takes their place. The limit on operations bounds the recursion.
node_ptr with_known_values(const node_ptr& value,
                           std::unordered_map<const node*, node_ptr>& known) {
  if (const auto found = known.find(value.get()); found != known.end()) return found->second;
  if (value->what != node::kind::operation) return value;
  std::array<node_ptr, max_arity> inputs;
  for (std::size_t i = 0; i < inputs.size() && value->inputs[i]; ++i)
    inputs[i] = with_known_values(value->inputs[i], known);
  return known[value.get()] = inputs == value->inputs ? value : operation_node(*value->op, inputs);
}

kept_statement merged(const surveyed& earlier, const surveyed& later) {
  kept_statement result;
  std::unordered_map<const node*, node_ptr> known;
  for (std::size_t i = 0; i < earlier.writes.size(); ++i) {
    const kept_assignment& part = earlier.statement.assignments[i];
    const auto is_same = [&](const touched& each) {
      return each.coincides(earlier.writes[i], earlier.shape());
    };
    for (const touched& read : later.reads) {
      if (is_same(read)) known.emplace(read.leaf, part.value);
    }
    if (std::ranges::none_of(later.writes, is_same)) result.assignments.push_back(part);
  }
  for (kept_assignment part : later.statement.assignments) {
    part.value = with_known_values(part.value, known);
    result.assignments.push_back(std::move(part));
  }
  return result;
}

void add_statement(std::vector<surveyed>& run, surveyed next) {
  if (next.is_elementwise) {
    for (surveyed& earlier : run | std::views::reverse | std::views::take(furthest_move)) {
      if (may_merge(earlier, next)) {
        earlier = surveyed(merged(earlier, next));
        return;
      }
      if (next.must_follow(earlier)) break;
    }
  }
  run.push_back(std::move(next));
}

}  // namespace

std::vector<kept_statement> merge_statements(
    std::vector<kept_statement> run, const std::function<bool(const storage&)>& is_scratch) {
  if (run.size() < 2) return run;
  std::vector<surveyed> fewer;
  fewer.reserve(run.size());
  for (kept_statement& each : run) add_statement(fewer, surveyed(std::move(each)));

  // By address, since adapted memory has a storage of its own.
  std::vector<byte_range> read;
  for (const surveyed& each : fewer) {
    for (const touched& elements : each.reads) read.push_back(elements.bytes);
  }
  const auto is_needless = [&](const kept_assignment& part) {
    return is_scratch(*part.memory) && !part.displacement && !may_fail(part.value) &&
           std::ranges::none_of(read, std::bind_front(&byte_range::overlaps, part.memory->range()));
  };
  run.clear();
  for (surveyed& each : fewer) {
    // Only here, since a reduction's order may depend on what else its kernel does.
    if (each.is_elementwise) std::erase_if(each.statement.assignments, is_needless);
    if (each.statement.effect || !each.statement.assignments.empty())
      run.push_back(std::move(each.statement));
  }
  return run;
}

}  // namespace ndcuda::detail
