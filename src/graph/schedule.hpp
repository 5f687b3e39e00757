// Cuts a statement into jobs, and finds the temporaries that they need. It allocates no array.
#pragma once

#include <cstdint>
#include <span>

#include "graph/job.hpp"

namespace ndcuda::detail {

struct temporary {
  enum class reason : std::uint8_t { reshape, split, overlap, fold, scratch, crossing };

  reason why;
  dtype type;
  layout elements;
};

struct schedule {
  explicit schedule(std::pmr::memory_resource* arena) : jobs(arena), temporaries(arena) {}

  /// Adds a temporary, and returns the operand that covers all of it.
  job_operand add_temporary(temporary::reason why, dtype type, const layout& elements);

  std::pmr::memory_resource* arena() const { return jobs.get_allocator().resource(); }

  list<job> jobs;  ///< In the order in which they must run. They borrow from the statement.
  list<temporary> temporaries;
};

/// Throws if the statement is to be refused.
schedule make_schedule(std::span<const assignment> statement, memory_kind where,
                       std::pmr::memory_resource* arena);

/// The same for a statement that is known to pass `check_statement`.
schedule schedule_checked(std::span<const assignment> statement, memory_kind where,
                          std::pmr::memory_resource* arena);

/// For a value that is computed for its indexed writes alone. They must not overlap its inputs.
schedule make_schedule(const node_ptr& effect, memory_kind where, std::pmr::memory_resource* arena);

/// Throws unless the value broadcasts to the destination, which must not overlap itself.
void check_assignment(const assignment& part);

/// The same for each part, and if two destinations overlap.
void check_statement(std::span<const assignment> statement);

/// Whether an output could change what `reader` reads, if that does not run before `writer`.
bool may_spoil(const job& writer, const job_operand& output, const job& reader);

/// The same for the elements that `writer` writes by offset.
bool may_scatter_over(const job& writer, const job& reader);

/// Where an output could change inputs before they are read, the smaller side gets a temporary.
void copy_overlapping_operands(schedule& planned);

/// Adds `whole` to the schedule, as several jobs if it passes a limit.
void add_within_limits(schedule& into, job&& whole);

}  // namespace ndcuda::detail
