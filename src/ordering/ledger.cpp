#include "ordering/ledger.hpp"

namespace ndcuda::detail {

void ledger::wait_on_stream(timeline& line, byte_range part, use what) {
  const auto [self, lock] = locked();
  self.uses_.for_each_conflict(part, what,
                               [&](const moment& when) { line.wait_for(*when.line, when.tick); });
}

void ledger::remember(timeline& line, std::uint64_t tick, byte_range part, use what,
                      bool is_ordered) {
  const auto [self, lock] = locked();
  if (is_ordered) {
    if (self.uses_.renew(part, what, line, tick)) return;
    self.uses_.add_ordered(part, what, line, tick);
  } else {
    self.uses_.add(part, what, line, tick);
  }
  self.summarise_uses();
}

void ledger::wait_on_cpu(byte_range part, use what) {
  if (!may_be_busy(what)) return;
  std::vector<moment> conflicts;
  {
    const auto [self, lock] = locked();
    self.uses_.for_each_conflict(part, what,
                                 [&](const moment& when) { conflicts.push_back(when); });
  }
  // Unlocked, so that other threads may go on queueing work on other parts.
  for (const moment& when : conflicts) when.line->wait_on_cpu(when.tick);
  forget_finished();
}

void ledger::forget_finished() {
  const auto [self, lock] = locked();
  self.uses_.forget_finished();
  self.summarise_uses();
}

std::vector<moment> ledger::last_uses(byte_range part) {
  const auto [self, lock] = locked();
  return self.uses_.last_moments(part);
}

void ledger::merge_into(const std::shared_ptr<ledger>& survivor) {
  const std::scoped_lock lock(mutex_, survivor->mutex_);
  survivor->uses_.absorb(uses_);
  survivor->summarise_uses();
  survivor->members_ += members_;
  survivor->traits_ |= traits_;
  survivor_ = survivor;
  merged_into_.store(survivor.get(), std::memory_order_release);
}

void ledger::summarise_uses() {
  only_timeline_.store(uses_.only_timeline(), std::memory_order_release);
  // Sequentially consistent, or `storage::remember` could read the access epoch before they show,
  // while another thread settles the storage in a new one.
  if (const bool has_uses = uses_.size() != 0; has_uses != has_uses_) has_uses_ = has_uses;
  if (const bool has_writes = uses_.has_writes(); has_writes != has_writes_)
    has_writes_ = has_writes;
}

}  // namespace ndcuda::detail
