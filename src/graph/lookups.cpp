#include "graph/lookups.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "graph/assumptions.hpp"
#include "graph/index_math.hpp"
#include "memory/storage.hpp"
#include "ndcuda/detail/ops/functions.hpp"
#include "ndcuda/detail/ops/guards.hpp"

namespace ndcuda::detail {
namespace {

/// Bounds on an int64 value, which a double holds exactly. A wider one may be anything.
struct interval {
  static constexpr double limit = 0x1p52;

  bool is_bounded() const { return low > -limit && high < limit; }
  interval plus(const interval& other, double times) const {
    if (!is_bounded() || !other.is_bounded()) return {};
    const double first = other.low * times;
    const double last = other.high * times;
    if (std::max(std::abs(first), std::abs(last)) >= limit) return {};
    const interval sum = {low + std::min(first, last), high + std::max(first, last)};
    return sum.is_bounded() ? sum : interval{};
  }

  double low = -limit;
  double high = limit;
};

class interval_finder {
 public:
  explicit interval_finder(const job& work) : work_(work), found_(work.program.get_allocator()) {
    found_.reserve(work.program.size());
    for (const instruction& step : work.program)
      found_.push_back(step.type == dtype::int64 ? computed(step) : interval{});
  }

  const interval& of(const instruction& step, int number) const {
    return item(found_, item(step.arguments, number));
  }

 private:
  const instruction& maker(const instruction& step, int number) const {
    return item(work_.program, item(step.arguments, number));
  }

  /// Of a `quotient`.
  double divisor(const instruction& step) const {
    if (maker(step, 1).what != instruction::kind::scalar || !of(step, 2).is_bounded()) return 0;
    return static_cast<double>(divisor_with(known_value(work_, maker(step, 1))[0],
                                            static_cast<std::int64_t>(of(step, 2).low)));
  }

  static interval between(std::int64_t low, std::int64_t high) {
    const interval both = {static_cast<double>(low), static_cast<double>(high)};
    return both.is_bounded() ? both : interval{};
  }

  interval computed(const instruction& step) const {
    if (step.what == instruction::kind::scalar) {
      // Offsets are signed, and an address or a random number's key must not count as known.
      if (step.type >= dtype::uint64) return {};
      const auto value = static_cast<std::int64_t>(known_value(work_, step)[0]);
      return between(value, value);
    }
    if (step.what == instruction::kind::input) {
      const job_operand& input = item(work_.inputs, step.arguments[0]);
      if (input.what != job_operand::kind::index) return {};
      const offset_range reach = reach_of(work_.shape, input.strides);
      return between(input.offset, input.offset).plus(between(reach.lowest, reach.highest), 1);
    }
    if (step.op->arity < 2) return {};
    const interval a = of(step, 0);
    const interval b = of(step, 1);
    const interval c = step.op->arity > 2 ? of(step, 2) : interval{};
    if (calls(step, ops::checked_index::name) || calls(step, ops::index_position::name))
      return {-1, b.high - (b.is_bounded() ? 1 : 0)};
    if (calls(step, ops::count_at_most::name)) return {0, b.high};
    if (!a.is_bounded()) return {};
    if (calls(step, ops::quotient::name) && a.low >= 0 && divisor(step) > 0)
      return {std::floor(a.low / divisor(step)), std::floor(a.high / divisor(step))};
    if (!b.is_bounded()) return {};
    if (calls(step, ops::add::name)) return a.plus(b, 1);
    if (calls(step, ops::subtract::name)) return a.plus(b, -1);
    if (calls(step, ops::step_along::name) && c.low == c.high) {
      const instruction& steps = maker(step, 1);
      const bool is_remainder = calls(steps, ops::quotient::name) &&
                                steps.arguments[0] == step.arguments[0] && divisor(steps) == -c.low;
      return is_remainder ? interval{0, -c.low - 1} : a.plus(b, c.low);
    }
    if (calls(step, ops::wrap_once::name) && b.low > 0)
      return {std::min(a.low, 0.0), std::max(b.high - 1, a.high - b.low)};
    if (calls(step, ops::maximum::name)) return {std::max(a.low, b.low), std::max(a.high, b.high)};
    if (calls(step, ops::minimum::name)) {
      const instruction& other = maker(step, 1);
      const bool mirrors =
          calls(other, ops::subtract::name) && other.arguments[1] == step.arguments[0];
      return {std::min(a.low, b.low),
              mirrors ? std::floor(of(other, 0).high / 2) : std::min(a.high, b.high)};
    }
    if (calls(step, ops::clip::name) && c.is_bounded()) return {std::min(b.low, c.low), c.high};
    return {};
  }

  const job& work_;
  list<interval> found_;
};

/// Whether it moves an offset, which is its first argument.
bool shifts_offset(const instruction& step) {
  return calls(step, ops::add::name) || calls(step, ops::step_along::name);
}

/// For each instruction, the set of axes along which its value may change.
list<std::uint32_t> varying_axes(const job& work) {
  list<std::uint32_t> axes(work.program.get_allocator());
  for (const instruction& step : work.program) {
    std::uint32_t own = 0;
    for (const int used : step.used()) own |= item(axes, used);
    for (int axis = 0; step.what == instruction::kind::input && axis < std::ssize(work.shape);
         ++axis)
      own |= item(work.inputs, step.arguments[0]).strides[axis] != 0 ? 1U << axis : 0;
    axes.push_back(own);
  }
  return axes;
}

std::optional<lookup> lookup_for(const job& work, int value, const interval_finder& bounds,
                                 std::span<const std::uint32_t> axes) {
  const instruction& load = item(work.program, value);
  const addressed_operand& source =
      item(work.addressed, item(work.program, load.arguments[0]).arguments[1]);
  const offset_range reach = reach_of(source.shape(), source.array.strides);
  lookup found;
  found.value = value;
  found.source = &source;
  found.span = reach.highest - reach.lowest + 1;
  if (const job_operand& array = source.array;
      array.memory != nullptr && array.memory->is_borrowed()) {
    const auto first =
        reinterpret_cast<std::intptr_t>(array.address()) + reach.lowest * size_of(array.type);
    found.has_cut_ends =
        (first | array.moved.drift() | found.span * size_of(array.type)) % storage::chunk_bytes !=
        0;
  }
  const auto add_pace = [&](int axis, std::int64_t stride) {
    std::int64_t& pace = item(found.paces, axis);
    if (stride != 0 && (pace == 0 || std::abs(stride) < pace)) pace = std::abs(stride);
  };

  interval shifts = {0, 0};
  const instruction* link = &item(work.program, load.arguments[1]);
  for (; shifts_offset(*link); link = &item(work.program, link->arguments[0])) {
    const interval stride = link->op->arity == 2 ? interval{1, 1} : bounds.of(*link, 2);
    if (stride.low != stride.high) return {};
    shifts = shifts.plus(bounds.of(*link, 1), stride.low);
    for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
      if (has_axis(item(axes, link->arguments[1]), axis))
        add_pace(axis, static_cast<std::int64_t>(stride.low));
    }
  }
  if (link->what != instruction::kind::input) return {};
  found.base = link->arguments[0];
  const job_operand& base = item(work.inputs, found.base);
  if (base.what != job_operand::kind::index) return {};
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) add_pace(axis, base.strides[axis]);
  found.is_bounded = shifts.is_bounded();
  if (found.is_bounded)
    found.shifts = {static_cast<std::int64_t>(shifts.low), static_cast<std::int64_t>(shifts.high)};
  return found;
}

/// The positions of an index input that `is_within` lets a load have, if its span says so.
struct wanted_part {
  const job_operand* index = nullptr;
  double extent = 0;
};

wanted_part wanted_part_of(const job& work, const instruction& load,
                           const interval_finder& bounds) {
  const instruction& span = item(work.program, load.arguments[2]);
  if (!calls(span, ops::where::name) || bounds.of(span, 2).high != 0) return {};
  const instruction& test = item(work.program, span.arguments[0]);
  if (!calls(test, ops::is_within::name) || !bounds.of(test, 0).is_bounded()) return {};
  const instruction& position = item(work.program, test.arguments[0]);
  if (position.what != instruction::kind::input) return {};
  return {&item(work.inputs, position.arguments[0]), bounds.of(test, 1).high};
}

bool exclude_each_other(const wanted_part& a, const wanted_part& b, int_span shape) {
  if (a.index == nullptr || b.index == nullptr) return false;
  const auto lead = static_cast<double>(a.index->offset - b.index->offset);
  return same_strides(shape, a.index->strides, b.index->strides) &&
         (lead >= a.extent || -lead >= b.extent);
}

void find_leaders(const job& work, std::span<const wanted_part> parts, list<lookup>& loads) {
  for (int own = 0; own < std::ssize(loads); ++own) {
    const auto may_follow = [&](int leader) {
      for (int other = leader; other < own; ++other) {
        if (item(loads, other).leader == leader &&
            !exclude_each_other(item(parts, own), item(parts, other), work.shape))
          return false;
      }
      return item(loads, leader).leader == leader &&
             item(loads, leader).source->array.type == item(loads, own).source->array.type;
    };
    int leader = 0;
    while (leader < own && !may_follow(leader)) ++leader;
    item(loads, own).leader = leader;
  }
}

void find_uses(const job& work, job_lookups& found) {
  enum : std::uint8_t { as_value = 1, as_offset = 2, to_steer = 4 };
  list<int> uses(work.program.size(), work.program.get_allocator());
  for (const int result : work.results) item(uses, result) = as_value;
  for (auto value = std::ssize(uses) - 1; value >= 0; --value) {
    const instruction& step = item(work.program, value);
    const int own = item(uses, value);
    if (step.what == instruction::kind::input && own >= (as_value | as_offset))
      found.steering.push_back(step.arguments[0]);
    if (step.op == nullptr) continue;
    const bool is_checked = step.op->has_effect || calls(step, ops::load_at::name);
    found.value_operations += own == as_value ? 1 : 0;
    found.lookup_slots += is_checked ? 40 : own == as_value ? 0 : 4;
    for (int i = 0; i < std::ssize(step.used()); ++i) {
      int& used = item(uses, item(step.arguments, i));
      if (calls(step, ops::load_at::name)) {
        used |= i == 1 ? as_offset | (own & to_steer) : to_steer;
        continue;
      }
      const bool passes_through = i == 0 && calls(step, ops::report_fault::name);
      const bool is_shift = i > 0 && (own & as_offset) != 0;
      used |= is_shift || (step.op->has_effect && !passes_through) ? to_steer : own;
    }
  }
}

void count_traffic(const job& work, job_lookups& found) {
  constexpr int sector = 32;
  constexpr std::int64_t near_bytes = 2048;
  const auto is_array_along_rows = [&](int number) {
    const job_operand& input = item(work.inputs, number);
    for (std::size_t axis = 0; axis < work.shape.size(); ++axis) {
      if (std::abs(work.outputs[0].strides[axis]) == 1 && input.strides[axis] != 0)
        return input.what != job_operand::kind::index;
    }
    return false;
  };
  const bool jumps = std::ranges::any_of(found.steering, is_array_along_rows);
  for (const lookup& load : found.loads) {
    const int size = size_of(load.source->array.type);
    const auto whole =
        static_cast<double>(std::min(load.span, element_count(load.source->shape())));
    found.source_bytes += std::min(
        whole * size, static_cast<double>(element_count(work.shape)) * (jumps ? sector : size));
    found.widest_item = std::max(found.widest_item, size);
    if (jumps && load.shifts.highest - load.shifts.lowest > near_bytes / size)
      found.scatter_slots += 100;
  }
}

}  // namespace

std::optional<job_lookups> lookups_of(const job& work) {
  if (work.addressed.empty() || work.what != job::kind::elementwise || writes_by_offset(work) ||
      std::ranges::any_of(work.program, window_of)) {
    return {};
  }
  const interval_finder bounds(work);
  job_lookups found(work.program.get_allocator().resource());
  list<wanted_part> parts(work.program.get_allocator());
  const list<std::uint32_t> axes = varying_axes(work);
  for (int value = 0; value < std::ssize(work.program); ++value) {
    const instruction& step = item(work.program, value);
    if (!calls(step, ops::load_at::name)) continue;
    const std::optional<lookup> next = lookup_for(work, value, bounds, axes);
    if (!next) return {};
    found.loads.push_back(*next);
    parts.push_back(wanted_part_of(work, step, bounds));
  }
  if (found.loads.empty() || found.loads.size() > max_lookups) return {};
  find_leaders(work, parts, found.loads);
  find_uses(work, found);
  count_traffic(work, found);
  return found;
}

}  // namespace ndcuda::detail
