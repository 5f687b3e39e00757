#include "graph/piece_costs.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "graph/assumptions.hpp"
#include "graph/index_math.hpp"
#include "ndcuda/detail/ops/windows.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t sector_size = 32;

// The estimates are too rough to act on a smaller share than this.
constexpr double doubt = 0.05;

// Rows of fewer bytes than this waste most of a vector's lanes.
constexpr std::int64_t min_vector_row = 64;

// An array that is larger than this has left the L2 cache when it is read again.
constexpr double max_cached_bytes = 24e6;

// A source that is smaller than this stays in the L1 cache, however it is read.
constexpr std::int64_t max_resident_source = 128 << 10;

double size_of_job(const job& work) { return static_cast<double>(element_count(work.shape)); }

/// The elements that an operand has under a shape, not counting those that are broadcast.
double distinct_bytes(const job_operand& array, int_span shape) {
  double bytes = array.what == job_operand::kind::index ? 0 : size_of(array.type);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    bytes *= array.strides[axis] == 0 ? 1 : static_cast<double>(shape[axis]);
  return bytes;
}

/// What a job must move to and from memory. Views of one array count once.
double traffic_of(const job& work) {
  list<std::pair<const job_operand*, double>> reads(work.program.get_allocator());
  const auto read = [&](const job_operand& array, double bytes) {
    const auto known = std::ranges::find_if(reads, [&](const auto& each) {
      return each.first->memory == array.memory && each.first->temporary == array.temporary;
    });
    double& most = (known == reads.end() ? reads.emplace_back(&array, 0) : *known).second;
    most = std::max(most, std::min(bytes, size_of_job(work) * size_of(array.type)));
  };
  for (const job_operand& input : work.inputs) read(input, distinct_bytes(input, work.shape));
  for (const addressed_operand& each : work.addressed) {
    if (!each.is_fault_record()) read(each.array, distinct_bytes(each.array, each.shape()));
  }
  double total = 0;
  for (const auto& each : reads) total += each.second;
  for (const job_operand& output : work.outputs) total += distinct_bytes(output, work.shape);
  return total;
}

/// The unbroken runs in which a job stores its first output, if the last axes are its fastest.
double runs_of(const job& work) {
  std::int64_t length = 1;
  for (auto axis = std::ssize(work.shape) - 1; axis >= 0; --axis) {
    if (std::abs(work.outputs[0].strides[axis]) == length) length *= item(work.shape, axis);
  }
  return size_of_job(work) / static_cast<double>(length);
}

double weighted_size(const job& work) {
  return size_of_job(work) * (size_of(work.outputs[0].type) > 4 ? 1.4 : 1);
}

double window_taps(const job& work) {
  double taps = 0;
  for (const instruction& step : work.program) {
    if (window_of(step) == nullptr) continue;
    const u64 size = known_value(work, item(work.program, step.arguments[6]))[0];
    taps += static_cast<double>(u64{ops::low_of(size)} * ops::high_of(size));
  }
  return taps;
}

/// The time that reads by offset take, at this cost for each element of a `load_at`.
double reading_cost(const job& work, double load) {
  const auto loads = std::ranges::count_if(
      work.program, [](const instruction& step) { return calls(step, ops::load_at::name); });
  return (static_cast<double>(loads) * load + window_taps(work) * current_piece_tuning.tap) *
         weighted_size(work);
}

bool is_level(const job& work, const job_lookups& found, std::size_t axis) {
  return work.shape.size() > 1 && std::ranges::all_of(found.steering, [&](int input) {
           return item(work.inputs, input).strides[axis] == 0;
         });
}

/// Whether one lookup serves a long run of the last axis.
bool looks_up_rows(const job& work, const job_lookups& found) {
  const std::size_t last = work.shape.size() - 1;
  return is_level(work, found, last) && work.shape[last] * found.widest_item >= min_vector_row &&
         std::ranges::all_of(found.loads, [&](const lookup& load) {
           return item(work.inputs, load.base).strides[last] == 1;
         });
}

/// Whether one lookup serves its place in many short rows.
bool gathers_in_rows(const job& work, const job_lookups& found) {
  return is_level(work, found, 0) && std::ranges::all_of(found.loads, &lookup::is_bounded) &&
         element_count(work.shape.subspan(1)) * found.widest_item <= max_gathered_row;
}

/// Whether neighbouring elements take a sector each, although another axis would not.
bool is_crossed(const lookup& load, int_span shape) {
  const auto is_close = [&](std::int64_t pace) {
    return pace * size_of(load.source->array.type) < sector_size;
  };
  const auto paces = std::span(load.paces).first(shape.size());
  return !paces.empty() && !is_close(paces.back()) &&
         std::ranges::any_of(paces, [&](std::int64_t pace) { return pace > 0 && is_close(pace); });
}

double lookup_cost(const job& work) {
  const piece_tuning& tuned = current_piece_tuning;
  const std::optional<job_lookups> found = lookups_of(work);
  if (!found) return reading_cost(work, tuned.load);
  const auto crosses = [&](const lookup& load) { return is_crossed(load, work.shape); };
  if (std::ranges::any_of(found->loads, crosses)) return reading_cost(work, tuned.crossed_load);
  if (gathers_in_rows(work, *found)) return size_of_job(work) / 2;
  if (looks_up_rows(work, *found)) return reading_cost(work, found->widest_item);
  return tuned.slot * found->lookup_slots * weighted_size(work);
}

/// Memory and lookups work side by side, though not perfectly.
double overlapped(double traffic, double lookups) {
  return std::max(traffic, lookups) + lookups / 10;
}

/// The bytes that a piece broadcasts along its first axis, and that the whole would fetch again.
double repeated_bytes(const job& piece) {
  double bytes = 0;
  for (const job_operand& input : piece.inputs) {
    const double own = distinct_bytes(input, piece.shape);
    if (own > max_cached_bytes && input.strides[0] == 0)
      bytes += own * static_cast<double>(piece.shape[0] - 1);
  }
  return bytes;
}

double cost_of(const job& whole) { return overlapped(traffic_of(whole), lookup_cost(whole)); }

/// The CPU's time to cut a job into this many pieces, and to launch them.
double preparation_of(const job& whole, std::size_t pieces) {
  const piece_tuning& tuned = current_piece_tuning;
  return tuned.preparation * static_cast<double>(pieces) +
         tuned.instruction * (static_cast<double>(whole.program.size()) + 1.5 * window_taps(whole));
}

}  // namespace

double plain_cost(const job& work) {
  return std::max(traffic_of(work), reading_cost(work, current_piece_tuning.load));
}

bool may_be_slow(const job& work) {
  return traffic_of(work) + reading_cost(work, current_piece_tuning.crossed_load) >
         preparation_of(work, 1);
}

bool is_worth_trying(const job& whole) {
  std::int64_t sources = 0;
  for (const addressed_operand& each : whole.addressed)
    sources += each.is_fault_record() ? 0 : element_count(each.shape());
  // What repeats its source may need no more launches, and may read less.
  const bool repeats = sources <= element_count(whole.shape) / 2;
  const double cost = cost_of(whole);
  return cost > preparation_of(whole, repeats ? 1 : 1 + whole.addressed.size()) &&
         (repeats || (1 - doubt) * cost > traffic_of(whole) + 2 * current_piece_tuning.launch);
}

double saving_of(std::span<const job> pieces, const job& whole) {
  const piece_tuning& tuned = current_piece_tuning;
  const double traffic = traffic_of(whole);
  double repeated = -repeated_bytes(whole);
  double on_gpu = -tuned.launch - tuned.run * runs_of(whole);
  for (const job& piece : pieces) {
    repeated += repeated_bytes(piece);
    on_gpu += tuned.launch + tuned.run * runs_of(piece) +
              overlapped(traffic * size_of_job(piece) / size_of_job(whole), lookup_cost(piece));
  }
  return 1 - doubt -
         std::max(on_gpu, preparation_of(whole, pieces.size())) /
             overlapped(traffic + std::max(repeated, 0.0), lookup_cost(whole));
}

std::optional<lookup> load_worth_staging(const job& work) {
  const piece_tuning& tuned = current_piece_tuning;
  const std::optional<job_lookups> found = lookups_of(work);
  if (!found) return {};
  const auto crosses = [&](const lookup& load) { return is_crossed(load, work.shape); };
  if (std::ranges::count_if(found->loads, crosses) != 1) return {};
  const lookup& load = *std::ranges::find_if(found->loads, crosses);
  const int size = size_of(load.source->array.type);
  // If the close axis is the one that is looked up, the rest of each sector is not used soon.
  const bool wastes_sectors = item(work.inputs, load.base).strides[work.shape.size() - 1] != 0;
  const double direct = cost_of(work) * (wastes_sectors ? 2 : 1);
  const double staged = traffic_of(work) + 2 * size * size_of_job(work) + tuned.launch;
  const bool pays =
      load.span * size > max_resident_source && direct > std::max(staged, preparation_of(work, 2));
  return pays || tuned.forces ? std::optional(load) : std::nullopt;
}

}  // namespace ndcuda::detail
