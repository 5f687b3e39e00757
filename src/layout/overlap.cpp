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

struct byte_range {
  std::int64_t begin;
  std::int64_t end;
};

byte_range bytes_of(const footprint& array) {
  const offset_range reach = reach_of(array.shape, array.strides);
  const auto first = reinterpret_cast<std::intptr_t>(array.first);
  return {first + reach.lowest * array.item_size, first + (reach.highest + 1) * array.item_size};
}

}  // namespace

bool may_overlap(const footprint& a, const footprint& b) {
  const byte_range in_a = bytes_of(a);
  const byte_range in_b = bytes_of(b);
  if (in_a.end <= in_b.begin || in_b.end <= in_a.begin) return false;

  // Walk up from a's lowest address and down from b's highest, and ask whether the walks can meet.
  const std::int64_t distance = in_b.end - in_a.begin;
  const std::int64_t unit = std::gcd(distance, std::gcd(a.item_size, b.item_size));
  bounded_sum walks;
  for (const footprint* array : {&a, &b}) {
    const std::int64_t units = array->item_size / unit;
    walks.add(1, units - 1);
    for (std::size_t axis = 0; axis < array->shape.size(); ++axis) {
      if (array->shape[axis] == 1) continue;
      walks.add(std::abs(array->strides[axis]) * units, array->shape[axis] - 1);
    }
  }
  return walks.may_reach(distance / unit - 1, pair_budget);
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
