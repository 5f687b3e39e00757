// A statement joins an earlier one of its shape if each element that they share is at one position
// in both. It then takes the earlier one's values from registers, in place of their destinations.
#include "recording/merging.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/job.hpp"
#include "graph/replacements.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// Past these a kernel runs short of registers. They are within a job's limits.
constexpr int most_merged_operations = 256;
constexpr std::size_t most_merged_reads = 56;
constexpr std::size_t most_merged_outputs = 16;

/// How many statements one may move past, to reach the one that it joins.
constexpr std::size_t furthest_move = 8;

/// Up to this many elements the launch is the cost. Beyond it, a merge must save memory traffic.
constexpr std::int64_t launch_bound_elements = std::int64_t{1} << 18;

/// Whether one pass over memory would be quicker than two.
bool gains_by_merging(const surveyed& earlier, const surveyed& later) {
  const int_span shape = earlier.shape();
  if (element_count(shape) <= launch_bound_elements) return true;
  const auto walk_of = [&](const surveyed& each) {
    return dense_like(shape, each.writes.front().elements.strides);
  };
  const auto is_shared = [&](const touched& a, const touched& b) {
    return element_count(a.elements.shape) == element_count(shape) && a.coincides(b, shape);
  };
  return earlier.is_affine && later.is_affine &&
         same_strides(shape, walk_of(earlier).strides, walk_of(later).strides) &&
         (any_pair(later.reads, earlier.writes, is_shared) ||
          any_pair(later.reads, earlier.reads, is_shared) ||
          any_pair(later.writes, earlier.writes, is_shared));
}

/// Whether anything would show if the two were computed together.
bool would_interfere(const surveyed& earlier, const surveyed& later) {
  // A value that is overwritten at once would never be computed, nor its bad index found.
  if (earlier.may_fail && overlap(later.writes, earlier.writes)) return true;
  // A fast product is contracted with a sum if nothing else uses it, and then rounds differently.
  const auto is_fast = [](const kept_assignment& part) {
    return part.value->op != nullptr && part.value->op->is_fast;
  };
  return (earlier.has_fast_product && later.has_fast_product) ||
         (std::ranges::any_of(earlier.statement.assignments, is_fast) &&
          overlap(later.reads, earlier.writes));
}

bool may_merge(const surveyed& earlier, const surveyed& later) {
  if (!earlier.may_share_kernel || !later.may_share_kernel) return false;
  const int_span shape = earlier.shape();
  const bool folds_differ =
      earlier.fold && later.fold &&
      !std::ranges::equal(earlier.fold->inputs[0]->shape(), later.fold->inputs[0]->shape());
  // Some reductions can write what they have read. Their schedules tell which.
  const bool folds = earlier.fold || later.fold;
  return std::ranges::equal(shape, later.shape()) && !folds_differ &&
         earlier.operations + later.operations <= most_merged_operations &&
         earlier.stopping_indices == later.stopping_indices &&
         !cross(earlier.writes, later.reads, shape) &&
         (folds || !cross(earlier.reads, later.writes, shape)) &&
         !cross(earlier.writes, later.writes, shape) && !would_interfere(earlier, later) &&
         gains_by_merging(earlier, later);
}

auto coincides_with(const touched& wanted, int_span shape) {
  return [&wanted, shape](const touched& each) { return each.coincides(wanted, shape); };
}

surveyed merged(const surveyed& earlier, const surveyed& later) {
  const int_span shape = earlier.shape();
  surveyed both;
  const auto add_read = [&](const touched& read) {
    if (std::ranges::none_of(both.reads, coincides_with(read, shape))) both.reads.push_back(read);
  };
  std::ranges::for_each(earlier.reads, add_read);
  replacement_table forwarded;
  for (const touched& read : later.reads) {
    const auto source = std::ranges::find_if(earlier.writes, coincides_with(read, shape));
    if (source == earlier.writes.end()) {
      add_read(read);
    } else {
      forwarded[read.leaf.get()] =
          item(earlier.statement.assignments, source - earlier.writes.begin()).value;
    }
  }
  for (std::size_t i = 0; i < earlier.writes.size(); ++i) {
    if (std::ranges::any_of(later.writes, coincides_with(earlier.writes[i], shape))) continue;
    both.statement.assignments.push_back(earlier.statement.assignments[i]);
    both.writes.push_back(earlier.writes[i]);
  }
  for (kept_assignment part : later.statement.assignments) {
    part.value = with_replacements(part.value, forwarded);
    both.statement.assignments.push_back(std::move(part));
  }
  both.writes.insert(both.writes.end(), later.writes.begin(), later.writes.end());
  both.stopping_indices = earlier.stopping_indices;
  both.operations = earlier.operations + later.operations;
  both.is_affine = earlier.is_affine && later.is_affine;
  both.may_fail = earlier.may_fail || later.may_fail;
  both.has_fast_product = earlier.has_fast_product || later.has_fast_product;
  both.fold = earlier.fold ? earlier.fold : later.fold;
  return both;
}

bool fits_one_kernel(const surveyed& both) {
  int buffers = 0;
  for (auto read = both.reads.begin(); read != both.reads.end(); ++read) {
    const auto is_same_buffer = [&](const touched& each) {
      return each.leaf->memory == read->leaf->memory && each.moves_like(*read, both.shape());
    };
    buffers += std::none_of(both.reads.begin(), read, is_same_buffer) ? 1 : 0;
  }
  // One more may be a loop's counter.
  return buffers < max_buffers && both.reads.size() <= most_merged_reads &&
         both.writes.size() <= most_merged_outputs;
}

const fold_order& order_of(const surveyed& each) {
  if (!each.order) each.order = fold_order_of(each.statement);
  return *each.order;
}

bool keeps_order_of(const surveyed& both, const surveyed& part) {
  return !part.fold || (!order_of(part).empty() && order_of(part) == order_of(both));
}

bool must_follow(const surveyed& later, const surveyed& earlier) {
  return overlap(later.reads, earlier.writes) || overlap(later.writes, earlier.reads) ||
         overlap(later.writes, earlier.writes);
}

void add_statement(std::vector<surveyed>& run, surveyed next) {
  if (next.may_share_kernel) {
    for (surveyed& earlier : run | std::views::reverse | std::views::take(furthest_move)) {
      if (try_to_merge(earlier, next)) return;
      if (must_follow(next, earlier)) break;
    }
  }
  run.push_back(std::move(next));
}

}  // namespace

bool try_to_merge(surveyed& earlier, const surveyed& later) {
  if (!may_merge(earlier, later)) return false;
  surveyed both = merged(earlier, later);
  if (!fits_one_kernel(both) || !keeps_order_of(both, earlier) || !keeps_order_of(both, later))
    return false;
  earlier = std::move(both);
  return true;
}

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
    return is_scratch(*part.memory) && !part.displacement &&
           std::ranges::none_of(read, std::bind_front(&byte_range::overlaps, part.memory->range()));
  };
  run.clear();
  for (surveyed& each : fewer) {
    // Not with folds, since their order may depend on what else their kernel does.
    if (each.may_share_kernel && !each.fold && !each.may_fail)
      std::erase_if(each.statement.assignments, is_needless);
    if (each.statement.effect || !each.statement.assignments.empty())
      run.push_back(std::move(each.statement));
  }
  return run;
}

}  // namespace ndcuda::detail
