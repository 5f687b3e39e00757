#include "recording/dependencies.hpp"

#include <algorithm>
#include <functional>

#include "graph/job.hpp"
#include "layout/overlap.hpp"

namespace ndcuda::detail {
namespace {

// A write follows all of a longer history and takes its place, which keeps the searches linear.
constexpr std::size_t longest_history = 256;

footprint elements_of(const element_use& use) {
  return {use.first, use.item_size, use.elements.extents(), use.elements.strides};
}

bool may_meet(const element_use& a, const element_use& b) {
  return a.bytes.range.overlaps(b.bytes.range) &&
         (a.first == nullptr || b.first == nullptr || may_overlap(elements_of(a), elements_of(b)));
}

/// Whether all that meets `old` also meets `later`.
bool covers(const element_use& later, const element_use& old) {
  if (!later.bytes.range.contains(old.bytes.range)) return false;
  return later.first == nullptr || is_same_footprint(elements_of(later), elements_of(old));
}

}  // namespace

dependency_tracker::history& dependency_tracker::history_of(const element_use& use) {
  // Only what other code has seen can have the bytes of another storage.
  return histories_[use.bytes.memory->is_exposed() ? nullptr : use.bytes.memory];
}

void dependency_tracker::note_use(const element_use& use, std::vector<int>& conflicts) {
  const auto own = static_cast<int>(launches_.size());
  const bool is_write = use.bytes.what == use::write;
  history& past = history_of(use);
  const bool replaces_all = is_write && past.reads.size() + past.writes.size() > longest_history;
  const auto follow = [&](const past_use& old) {
    if (!replaces_all && old.use != nullptr && !may_meet(use, *old.use)) return false;
    if (old.launch != own) conflicts.push_back(old.launch);
    return replaces_all || (is_write && old.use != nullptr && covers(use, *old.use));
  };
  std::erase_if(past.writes, follow);
  if (is_write) std::erase_if(past.reads, follow);
  (is_write ? past.writes : past.reads).push_back({own, replaces_all ? nullptr : &use});
}

dependency_tracker::progress dependency_tracker::reduce(std::vector<int>& numbers) const {
  std::ranges::sort(numbers, std::greater{});
  progress reached{};
  std::vector<int> needed;
  for (const int number : numbers) {
    const launch& each = item(launches_, number);
    if (number < item(reached, each.branch)) continue;
    needed.push_back(number);
    std::ranges::transform(reached, each.reached, reached.begin(), std::ranges::max);
  }
  numbers.assign(needed.rbegin(), needed.rend());
  return reached;
}

std::vector<int> dependency_tracker::add(std::span<const element_use> uses) {
  std::vector<int> before;
  for (const element_use& use : uses) note_use(use, before);
  progress reached = reduce(before);

  const auto is_followed = [&](int last) {
    return last < item(reached, item(launches_, last).branch);
  };
  auto continued = std::ranges::find_if(last_of_branch_, is_followed);
  if (continued == last_of_branch_.end()) {
    if (last_of_branch_.size() < max_branches) {
      continued = last_of_branch_.emplace(continued);
    } else {
      continued = std::ranges::min_element(last_of_branch_);
      before.push_back(*continued);
      reached = reduce(before);
    }
  }
  const auto branch = static_cast<int>(continued - last_of_branch_.begin());
  *continued = static_cast<int>(launches_.size());
  item(reached, branch) = *continued + 1;
  launches_.push_back({branch, reached});
  return before;
}

std::vector<int> dependency_tracker::ends() const {
  std::vector<int> last = last_of_branch_;
  reduce(last);
  return last;
}

}  // namespace ndcuda::detail
