#include "layout/overlap.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

#include "base/bounded_vector.hpp"
#include "base/integers.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

// Steps of search before giving up. Slices of one array need a few; the problem is NP-hard.
constexpr int pair_budget = 256;
constexpr int self_budget = 1 << 20;  // giving up here refuses the statement

/// Decides whether sum(step[i] * x[i]) = target has a solution with 0 <= x[i] <= most[i].
class bounded_sum {
 public:
  void add(std::int64_t step, std::int64_t most) {
    if (step == 0 || most <= 0) return;
    for (term& known : terms_) {
      if (known.step == step) {
        known.most += most;
        return;
      }
    }
    terms_.push_back({step, most, 0, 0});
  }

  bool is_full() const { return terms_.is_full(); }

  bool may_reach(std::int64_t target, int budget) {
    std::ranges::sort(terms_, std::greater{}, &term::step);
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
    for (int i = terms_.size() - 1; i >= 0; --i) {
      terms_[i].reach_of_rest = reach;
      reach += terms_[i].step * terms_[i].most;
      terms_[i].divisor = divisor = std::gcd(divisor, terms_[i].step);
    }
    budget_ = budget;
    return target >= 0 && search(0, target);
  }

 private:
  struct term {
    std::int64_t step;
    std::int64_t most;
    std::int64_t reach_of_rest;
    std::int64_t divisor;  // of this step and the smaller ones
  };

  bool search(int depth, std::int64_t target) {
    if (depth == terms_.size()) return target == 0;
    const term& next = terms_[depth];
    if (target % next.divisor != 0) return false;
    const std::int64_t least =
        divide_up(std::max<std::int64_t>(target - next.reach_of_rest, 0), next.step);
    for (std::int64_t x = std::min(next.most, target / next.step); x >= least; --x) {
      if (--budget_ < 0 || search(depth + 1, target - x * next.step)) return true;
    }
    return false;
  }

  bounded_vector<term, 2 * max_rank + 1> terms_;
  int budget_ = 0;
};

/// The addresses of the first and last bytes that a footprint touches, if its moves are 0.
offset_range bytes_of(const footprint& array) {
  const offset_range reach = reach_of(array.shape, array.strides);
  const auto first = reinterpret_cast<std::intptr_t>(array.first);
  return {first + reach.lowest * array.item_size,
          first + (reach.highest + 1) * array.item_size - 1};
}

/// An axis of the bytes that a move spreads a footprint over.
struct spread {
  std::int64_t step;
  std::int64_t most;
};

/// `in_a` and `in_b` include the spreads, which may be of either.
bool may_meet(const footprint& a, offset_range in_a, const footprint& b, offset_range in_b,
              std::span<const spread> spreads) {
  if (in_a.highest < in_b.lowest || in_b.highest < in_a.lowest) return false;

  // Walk up from a's lowest address and down from b's highest, and ask whether the walks can meet.
  const std::int64_t distance = in_b.highest + 1 - in_a.lowest;
  std::int64_t unit = std::gcd(distance, std::gcd(a.item_size, b.item_size));
  for (const spread& each : spreads) unit = std::gcd(unit, each.step);
  bounded_sum walks;
  for (const footprint* array : {&a, &b}) {
    const std::int64_t units = array->item_size / unit;
    walks.add(1, units - 1);
    for (std::size_t axis = 0; axis < array->shape.size(); ++axis) {
      if (array->shape[axis] == 1) continue;
      walks.add(std::abs(array->strides[axis]) * units, array->shape[axis] - 1);
    }
  }
  for (const spread& each : spreads) {
    if (walks.is_full()) return true;
    walks.add(each.step / unit, each.most);
  }
  return walks.may_reach(distance / unit - 1, pair_budget);
}

/// The values of a move's unknown at which its index counts from the start, or else from the end.
offset_range unknowns_of(const moving_index& move, bool from_end) {
  return {std::max(move.bounds.lowest, (from_end ? -move.extent : 0) - move.shift),
          std::min(move.bounds.highest, (from_end ? 0 : move.extent) - 1 - move.shift)};
}

/// Overlap between footprints with moves. Two moves by one unknown and step cancel but for a few
/// possible distances. Any other counts as an axis.
class moving_overlap {
 public:
  moving_overlap(const footprint& a, const footprint& b)
      : a_(a), b_(b), in_a_(bytes_of(a)), in_b_(bytes_of(b)) {
    std::vector<moving_index> unpaired = b.moves;
    for (const moving_index& own : a.moves) {
      const auto partner = std::ranges::find_if(unpaired, [&](const moving_index& other) {
        return other.unknown == own.unknown && other.step == own.step;
      });
      if (partner == unpaired.end()) {
        add_spread(in_a_, own);
      } else {
        pairs_.emplace_back(own, *partner);
        unpaired.erase(partner);
      }
    }
    for (const moving_index& other : unpaired) add_spread(in_b_, other);
  }

  /// With the pairs from `next` on still to place, and `b` moved by `bytes` for the earlier ones.
  bool is_possible(std::size_t next = 0, std::int64_t bytes = 0) const {
    if (next == pairs_.size())
      return may_meet(a_, in_a_, b_, {in_b_.lowest + bytes, in_b_.highest + bytes}, spreads_);
    const auto& [own, other] = pairs_[next];
    for (const bool own_wraps : {false, true}) {
      for (const bool other_wraps : {false, true}) {
        const offset_range x = unknowns_of(own, own_wraps);
        const offset_range y = unknowns_of(other, other_wraps);
        if (std::max(x.lowest, y.lowest) > std::min(x.highest, y.highest)) continue;
        const std::int64_t lead = other.shift + (other_wraps ? other.extent : 0) - own.shift -
                                  (own_wraps ? own.extent : 0);
        if (is_possible(next + 1, bytes + lead * own.step)) return true;
      }
    }
    return false;
  }

 private:
  void add_spread(offset_range& bytes, const moving_index& move) {
    const offset_range values = unknowns_of(move, false);
    const offset_range wrapping = unknowns_of(move, true);
    const bool is_anywhere = wrapping.lowest <= wrapping.highest || values.lowest > values.highest;
    const std::int64_t first = is_anywhere ? 0 : values.lowest + move.shift;
    const std::int64_t last = is_anywhere ? move.extent - 1 : values.highest + move.shift;
    bytes.lowest += std::min(first * move.step, last * move.step);
    bytes.highest += std::max(first * move.step, last * move.step);
    spreads_.push_back({std::abs(move.step), last - first});
  }

  const footprint& a_;
  const footprint& b_;
  offset_range in_a_;
  offset_range in_b_;
  std::vector<std::pair<moving_index, moving_index>> pairs_;
  std::vector<spread> spreads_;
};

}  // namespace

bool may_overlap(const footprint& a, const footprint& b) {
  if (!a.moves.empty() || !b.moves.empty()) return moving_overlap(a, b).is_possible();
  return may_meet(a, bytes_of(a), b, bytes_of(b), {});
}

bool is_same_footprint(const footprint& a, const footprint& b) {
  return a.first == b.first && a.item_size == b.item_size && std::ranges::equal(a.shape, b.shape) &&
         same_strides(a.shape, a.strides, b.strides) && a.moves.empty() && b.moves.empty();
}

bool may_overlap_itself(const footprint& array) {
  bounded_vector<std::pair<std::int64_t, std::int64_t>, max_rank> axes;  // stride, last index
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis] > 1)
      axes.push_back({std::abs(array.strides[axis]), array.shape[axis] - 1});
  }
  std::ranges::sort(axes);

  // Two indices collide if a move along some axis can be undone along the faster ones.
  std::int64_t reach = 0;
  for (int moved = 0; moved < axes.size(); ++moved) {
    const auto [stride, last] = axes[moved];
    if (stride <= reach) {
      bounded_sum moves;
      moves.add(stride, last - 1);
      for (int other = 0; other < moved; ++other) {
        moves.add(axes[other].first, 2 * axes[other].second);
      }
      if (moves.may_reach(reach - stride, self_budget)) return true;
    }
    reach += stride * last;
  }
  return false;
}

}  // namespace ndcuda::detail
