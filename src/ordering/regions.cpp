#include "ordering/regions.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/fork_safe_mutex.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t min_departures_per_sweep = 64;

class region_table {
 public:
  std::shared_ptr<ledger> join(byte_range range) {
    const std::scoped_lock lock(mutex_);
    const byte_range own = range;
    std::shared_ptr<ledger> joined;
    auto next = by_end_.upper_bound(own.begin);
    while (next != by_end_.end() && next->second.range.overlaps(own)) {
      std::shared_ptr<ledger> met = std::move(next->second.work);
      range = range.joined(next->second.range);
      next = by_end_.erase(next);
      // The one with more members survives, which keeps the chains of merged ledgers short.
      if (!joined || joined->members() < met->members()) joined.swap(met);
      if (met) met->merge_into(joined);
    }
    if (!joined) joined = std::make_shared<ledger>();
    joined->add_members(1);
    by_end_.emplace_hint(next, range.end, region{range, joined});
    return joined;
  }

  void leave(byte_range range, bool lives_on) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_end_.upper_bound(range.begin);
    ledger& work = *found->second.work;
    work.add_members(-1);
    if (work.members() > 0) return;
    if (!lives_on || !work.may_be_busy(use::write)) {
      by_end_.erase(found);
    } else if (++departures_ > std::max(min_departures_per_sweep, by_end_.size() / 2)) {
      departures_ = 0;
      std::erase_if(by_end_, [](const auto& each) { return each.second.is_over(); });
    }
  }

 private:
  struct region {
    bool is_over() const {
      if (work->members() > 0) return false;
      return std::ranges::all_of(work->last_uses(range), [](const moment& each) {
        if (each.line->has_finished(each.tick)) return true;
        each.line->cover(each.tick);  // or a stream that is never idle would never show it
        return false;
      });
    }

    byte_range range;
    std::shared_ptr<ledger> work;
  };

  std::mutex& mutex_ = fork_safe_mutex<region_table>();
  std::map<std::uintptr_t, region> by_end_;
  std::size_t departures_ = 0;  // that left a region with work and no storage
};

// Never destroyed, since arrays in statics may outlive it.
region_table& regions() {
  static auto* const table = new region_table;
  return *table;
}

}  // namespace

std::shared_ptr<ledger> join_region(byte_range range) { return regions().join(range); }

void leave_region(byte_range range, bool lives_on) { regions().leave(range, lives_on); }

}  // namespace ndcuda::detail
