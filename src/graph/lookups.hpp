// Separates the offsets of a job's loads into a part that is affine and a part that is looked up.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "graph/job.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {

/// So that an `int` can hold a load's number for each.
inline constexpr int max_lookups = 8;

/// One `load_at`. Its offset is an index input, its base, plus a shift.
struct lookup {
  int value = 0;  ///< Its instruction.
  int base = 0;   ///< The input's number.
  const addressed_operand* source = nullptr;
  std::int64_t span = 0;      ///< From the source's lowest element to its highest, counting both.
  bool has_cut_ends = false;  ///< The source is borrowed, and starts or ends inside a vector.
  bool is_bounded = false;    ///< Whatever the arrays hold, the shifts are within these.
  offset_range shifts;
  /// The first of the loads of its type, itself among them, of which no two are wanted at once.
  int leader = 0;
  /// The least that a step along each axis moves the offset by, if it does.
  std::array<std::int64_t, max_rank> paces{};
};

struct job_lookups {
  explicit job_lookups(std::pmr::memory_resource* arena) : loads(arena), steering(arena) {}

  /// A small number for each load, the first in the lowest bits.
  template <class Field>
  int packed(int bits, const Field& field) const {
    int all = 0;
    for (auto load = loads.rbegin(); load != loads.rend(); ++load)
      all = all << bits | static_cast<int>(std::invoke(field, *load));
    return all;
  }

  list<lookup> loads;  ///< In program order.
  /// The inputs that decide a shift, a span or an effect, and the bases that have other uses.
  list<int> steering;
  int widest_item = 1;       ///< Of the sources, in bytes.
  int value_operations = 0;  ///< Those that do more than find offsets.
  /// The issue slots that the others and the loads take, as measured on Hopper, for a lookup.
  int lookup_slots = 0;
  int scatter_slots = 0;  ///< More, where neighbouring elements may come from distant cache lines.
  double source_bytes = 0;  ///< About what the loads must fetch.
};

/// Nothing unless the job is elementwise, has loads, and all its accesses by offset are of this
/// kind.
std::optional<job_lookups> lookups_of(const job& work);

}  // namespace ndcuda::detail
