#include "run/statement_memory.hpp"

#include <array>
#include <bitset>
#include <mutex>

#include "base/integers.hpp"
#include "base/spin_lock.hpp"
#include "cuda/device.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::size_t remembered_sets = 2048;
constexpr std::size_t statements_in_set = 8;  // and so with one key but other assumptions
constexpr std::size_t max_remembered_bytes = std::size_t{32} << 20;

struct statement_set {
  std::array<std::uint64_t, statements_in_set> hashes{};
  std::array<std::shared_ptr<const remembered_statement>, statements_in_set> statements;
};

struct statement_table {
  statement_set& set_of(const statement_key& key) { return sets[key.hash() % remembered_sets]; }

  void forget(std::shared_ptr<const remembered_statement>& statement) {
    if (statement) bytes -= statement->bytes();
    statement = nullptr;
  }

  // Forgetting the oldest would make a loop of one statement too many miss every time.
  std::uint64_t random() { return mix_hash(0, ++draws); }

  bool repeats(const statement_key& key) {
    auto is_seen = seen[(key.hash() >> 32) % seen.size()];
    if (is_seen) return true;
    if (++seen_count % (seen.size() / 8) == 0) seen.reset();
    is_seen = true;
    return false;
  }

  spin_lock mutex;
  std::bitset<std::size_t{1} << 18> seen;
  std::size_t seen_count = 0;
  std::array<statement_set, remembered_sets> sets;
  std::size_t bytes = 0;
  std::uint64_t draws = 0;
};

// Never destroyed, so that destructors of statics can run statements.
statement_table& remembered() {
  static auto* const table = new statement_table;
  return *table;
}

}  // namespace

std::shared_ptr<const remembered_statement> recall(const statement_key& key) {
  if (!key.is_complete()) return nullptr;
  refuse_after_fork();  // the lock may have been held then
  statement_table& table = remembered();
  const std::scoped_lock lock(table.mutex);
  const statement_set& set = table.set_of(key);
  for (std::size_t i = 0; i < statements_in_set; ++i) {
    if (set.hashes[i] == key.hash() && set.statements[i] && set.statements[i]->serves(key))
      return set.statements[i];
  }
  return nullptr;
}

bool has_come_before(const statement_key& key) {
  if (!key.is_complete()) return false;
  const std::scoped_lock lock(remembered().mutex);
  return remembered().repeats(key);
}

void remember(const statement_key& key, const gpu_statement& planned, const assumptions& assumed) {
  statement_table& table = remembered();
  auto added = remembered_statement::make(key, planned, assumed);
  if (!added || added->bytes() > max_remembered_bytes / 16) return;
  const std::scoped_lock lock(table.mutex);
  while (table.bytes + added->bytes() > max_remembered_bytes) {
    for (auto& each : table.sets[table.random() % remembered_sets].statements) table.forget(each);
  }
  statement_set& set = table.set_of(key);
  std::size_t place = 0;
  while (place < statements_in_set && set.statements[place]) ++place;
  if (place == statements_in_set) place = table.random() % statements_in_set;
  table.forget(set.statements[place]);
  table.bytes += added->bytes();
  set.hashes[place] = key.hash();
  set.statements[place] = std::move(added);
}

}  // namespace ndcuda::detail
