#include "graph/index_math.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/integers.hpp"
#include "graph/assumptions.hpp"
#include "layout/strides.hpp"
#include "ndcuda/detail/ops/functions.hpp"
#include "ndcuda/detail/ops/windows.hpp"

namespace ndcuda::detail {
namespace {

using maybe_affine = std::optional<affine_value>;

// Users' integers may wrap round. Nothing beyond this is followed, so the sums here cannot.
constexpr double largest_term = 0x1p56;

bool is_modest(double value) { return std::abs(value) < largest_term; }

offset_range bounds_of(const affine_value& value, int_span shape) {
  const offset_range reach = reach_of(shape, value.strides.data());
  return {value.offset + reach.lowest, value.offset + reach.highest};
}

std::int64_t floor_divide(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace

std::int64_t divisor_with(std::uint64_t magic, std::int64_t shift) {
  const auto is_below = [&](std::int64_t dividend) {
    return ops::quotient{}(dividend, magic, shift) == 0;
  };
  std::int64_t below = 0;
  for (std::int64_t step = std::int64_t{1} << std::min<std::int64_t>(shift, 61); step > 0;
       step /= 2) {
    if (is_below(below + step)) below += step;
  }
  return below + 1;
}

/// What each functor makes of affine operands. Where it makes nothing, it may leave a bend.
class index_math::rules {
 public:
  rules(const index_math& known, const instruction& step, fact& result)
      : known_(known), step_(step), shape_(known.work_.shape), result_(result) {}

  void apply() {
    if (step_.what == instruction::kind::input) {
      const job_operand& input = item(known_.work_.inputs, step_.arguments[0]);
      if (input.what != job_operand::kind::index) return;
      affine_value position = {input.offset};
      std::copy_n(input.strides, shape_.size(), position.strides.begin());
      result_.value = sum(position, affine_value{}, 0);
    } else if (step_.what == instruction::kind::scalar) {
      const bool is_number = step_.arguments[1] < 0 && is_followed(step_.type);
      const std::uint64_t bits = item(known_.work_.scalars, step_.arguments[0])[0];
      if (is_number) result_.value = affine_value{static_cast<std::int64_t>(bits)};
    } else if (calls(step_, ops::where::name)) {
      choose();
    } else if (step_.op->custom == nullptr && is_followed(step_.type)) {
      result_.value = computed(step_.op->name);
    }
  }

 private:
  static bool is_followed(dtype type) {
    return type == dtype::int64 || type == dtype::uint64 || type == dtype::boolean;
  }

  maybe_affine operand(int number) const {
    const bool is_signed =
        number < step_.op->arity && known_.producer(step_, number).type == dtype::int64;
    return is_signed ? sum(known_.value_of(step_, number), affine_value{}, 0) : std::nullopt;
  }

  void choose() {
    const auto condition = known_.constant(step_, 0);
    if (!condition) return;
    const int number = *condition != 0 ? 1 : 2;
    if (known_.producer(step_, number).type == step_.type)
      result_.source = known_.argument(step_, number).source;
  }

  maybe_affine computed(std::string_view name) {
    if (name == ops::logical_and::name) {
      const auto first = known_.constant(step_, 0);
      const auto second = known_.constant(step_, 1);
      if (first == 0 || second == 0) return affine_value{0};
      return first && second ? maybe_affine(affine_value{1}) : std::nullopt;
    }
    const bool gives_integer = name != ops::is_within::name && name != ops::taps_inside::name;
    if (gives_integer && step_.type != dtype::int64) return {};
    const maybe_affine a = operand(0);
    const maybe_affine b = operand(1);
    if (!a || step_.op->arity < 2) return {};
    if (name == ops::quotient::name) {
      const auto magic = known_.constant(step_, 1);
      const auto shift = known_.constant(step_, 2);
      return magic && shift ? quotient(*a, divisor_with(static_cast<u64>(*magic), *shift))
                            : std::nullopt;
    }
    if (!b) return {};
    const maybe_affine c = operand(2);
    if (name == ops::add::name) return sum(a, b, 1);
    if (name == ops::subtract::name) return sum(a, b, -1);
    if (name == ops::minimum::name) return extreme(a, b, false);
    if (name == ops::maximum::name) return extreme(a, b, true);
    if (name == ops::clip::name) return extreme(extreme(a, b, true), c, false);
    if (name == ops::step_along::name && c && c->is_constant()) return sum(a, b, c->offset);
    if (!b->is_constant()) return {};
    const std::int64_t extent = b->offset;
    if (name == ops::is_within::name) {
      const auto holds = is_inside(*a, extent);
      return holds ? maybe_affine(affine_value{*holds ? 1 : 0}) : std::nullopt;
    }
    if (name == ops::wrap_once::name) {
      const auto [lowest, highest] = bounds_of(*a, shape_);
      if (lowest < 0 || highest / 2 >= extent) return {};
      return sum(a, quotient(*a, extent), -extent);
    }
    if (name == ops::taps_inside::name && c && c->is_constant() &&
        is_inside(*a, extent - c->offset + 1) == true) {
      return affine_value{static_cast<std::int64_t>(ops::paired(0, static_cast<u64>(c->offset)))};
    }
    return {};
  }

  /// `a + b * times`.
  maybe_affine sum(maybe_affine a, const maybe_affine& b, std::int64_t times) const {
    if (!a || !b) return {};
    const auto add = [times](std::int64_t& to, std::int64_t term, std::int64_t extent) {
      const double size = std::abs(static_cast<double>(to)) +
                          std::abs(static_cast<double>(term) * static_cast<double>(times));
      if (!is_modest(size * static_cast<double>(extent))) return false;
      to += term * times;
      return true;
    };
    bool fits = add(a->offset, b->offset, 1);
    for (std::size_t axis = 0; axis < shape_.size(); ++axis)
      fits = fits && add(a->strides[axis], b->strides[axis], shape_[axis]);
    return fits ? a : std::nullopt;
  }

  static int steepest_axis(const affine_value& value) {
    const auto size = [](std::int64_t stride) { return std::abs(stride); };
    return static_cast<int>(std::ranges::max_element(value.strides, {}, size) -
                            value.strides.begin());
  }

  /// Whether a value is at least the threshold, if that is the same everywhere.
  std::optional<bool> reaches(const affine_value& value, std::int64_t threshold) {
    const auto [lowest, highest] = bounds_of(value, shape_);
    if (lowest >= threshold || highest < threshold) return lowest >= threshold;
    const int axis = steepest_axis(value);
    const std::int64_t stride = item(value.strides, axis);
    const std::int64_t extent = item(shape_, axis);
    // From the axis's low end: the places that are all below, or else those that are partly so.
    std::int64_t below = extent - 1 - (highest - threshold) / std::abs(stride);
    if (below <= 0) below = divide_up(threshold - lowest, std::abs(stride));
    if (below < extent) result_.bends = bend{axis, stride > 0 ? below : extent - below};
    return {};
  }

  std::optional<bool> is_inside(const affine_value& value, std::int64_t extent) {
    if (extent < 0) return {};
    const auto has_begun = reaches(value, 0);
    if (has_begun == false) return false;
    const auto has_ended = reaches(value, extent);
    if (has_ended == true) return false;
    return has_begun && has_ended ? std::optional(true) : std::nullopt;
  }

  maybe_affine extreme(const maybe_affine& a, const maybe_affine& b, bool is_greatest) {
    const maybe_affine lead = is_greatest ? sum(a, b, -1) : sum(b, a, -1);
    if (!lead) return {};
    if (bounds_of(*lead, shape_).highest <= 0) return b;
    return reaches(*lead, 0) ? a : std::nullopt;
  }

  maybe_affine quotient(affine_value rest, std::int64_t divisor) {
    if (bounds_of(rest, shape_).lowest < 0) return {};
    affine_value whole;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      if (rest.strides[axis] % divisor == 0)
        whole.strides[axis] = std::exchange(rest.strides[axis], 0) / divisor;
    }
    const auto [lowest, highest] = bounds_of(rest, shape_);
    whole.offset = floor_divide(lowest, divisor);
    const std::int64_t last = floor_divide(highest, divisor);
    if (whole.offset == last) return whole;

    const int axis = steepest_axis(rest);
    const std::int64_t stride = std::abs(item(rest.strides, axis));
    const bool is_periodic = divisor % stride == 0;
    if (!is_periodic && last > whole.offset + 1) return {};
    // Parts of periods are cut from the ends, and what is left repeats.
    if (!is_periodic || lowest - whole.offset * divisor >= stride) {
      reaches(rest, (whole.offset + 1) * divisor);
    } else if (item(shape_, axis) % (divisor / stride) != 0) {
      reaches(rest, last * divisor);
    } else if (divisor / stride < item(shape_, axis)) {
      result_.bends = bend{axis, divisor / stride, true};
    }
    return {};
  }

  const index_math& known_;
  const instruction& step_;
  int_span shape_;
  fact& result_;
};

class index_math::rewriter {
 public:
  explicit rewriter(const index_math& known)
      : known_(known), from_(known.work_), to_(from_.program.get_allocator().resource()) {
    to_.shape = from_.shape;
    to_.outputs = from_.outputs;
    to_.textures = from_.textures;
  }

  job run() && {
    list<int> renamed(from_.program.size(), to_.program.get_allocator());
    const auto name_of = [&](int value) {
      return item(renamed, item(known_.facts_, value).source);
    };
    for (int value = 0; value < std::ssize(renamed); ++value) {
      if (!item(known_.is_needed_, value)) continue;
      instruction step = item(from_.program, value);
      int& name = item(renamed, value);
      if (step.what == instruction::kind::scalar) {
        name = add_scalar(step.type, item(from_.scalars, step.arguments[0]),
                          item(from_.scalar_leaves, step.arguments[0]), step.arguments[1]);
      } else if (step.what == instruction::kind::input) {
        name = add_input(item(from_.inputs, step.arguments[0]));
      } else if (const maybe_affine& number = item(known_.facts_, value).value) {
        name = add_number(step.type, *number);
      } else if (const maybe_affine offsets = known_.affine_read(step)) {
        name =
            window_of(step) != nullptr ? add_window(step, *offsets) : add_view(step, 0, *offsets);
      } else {
        std::ranges::transform(step.used(), step.arguments.begin(), name_of);
        name = add(step);
      }
    }
    for (const int result : from_.results) to_.results.push_back(name_of(result));
    return std::move(to_);
  }

 private:
  int add(const instruction& step) {
    to_.operation_count += step.op != nullptr ? 1 : 0;
    to_.program.push_back(step);
    return static_cast<int>(to_.program.size()) - 1;
  }

  int add_scalar(dtype type, const scalar_bits& bits, const node* leaf = nullptr,
                 int addressed = -1) {
    if (addressed >= 0) {
      to_.addressed.push_back(item(from_.addressed, addressed));
      addressed = static_cast<int>(to_.addressed.size()) - 1;
    }
    to_.scalars.push_back(bits);
    to_.scalar_leaves.push_back(leaf);
    const int number = static_cast<int>(to_.scalars.size()) - 1;
    return add({instruction::kind::scalar, type, {number, addressed, -1}, nullptr});
  }

  int add_input(const job_operand& input) {
    const auto known = std::ranges::find_if(to_.program, [&](const instruction& step) {
      if (step.what != instruction::kind::input) return false;
      const job_operand& other = item(to_.inputs, step.arguments[0]);
      return other.data == input.data && other.offset == input.offset && other.what == input.what &&
             other.type == input.type && other.memory == input.memory &&
             other.temporary == input.temporary && other.moved == input.moved &&
             same_strides(to_.shape, other.strides, input.strides);
    });
    if (known != to_.program.end()) return static_cast<int>(known - to_.program.begin());
    if (is_new_buffer(to_.shape, to_.inputs, input)) ++to_.buffer_count;
    to_.inputs.push_back(input);
    const int number = static_cast<int>(to_.inputs.size()) - 1;
    return add({instruction::kind::input, input.type, {number, -1, -1}, nullptr});
  }

  int add_number(dtype type, const affine_value& number) {
    if (number.is_constant()) return add_scalar(type, {static_cast<u64>(number.offset), 0});
    job_operand index;
    index.what = job_operand::kind::index;
    index.type = type;
    index.offset = number.offset;
    std::ranges::copy(number.strides, index.strides);
    return add_input(index);
  }

  /// Reads the array whose address is one of the instruction's arguments.
  int add_view(const instruction& step, int address, const affine_value& offsets) {
    const addressed_operand& source =
        item(from_.addressed, known_.producer(step, address).arguments[1]);
    job_operand view = source.array;
    view.offset += reach_of(source.shape(), view.strides).lowest + offsets.offset;
    if (view.what == job_operand::kind::array) {
      view.data = view.address();
      view.offset = 0;
    }
    std::ranges::copy(offsets.strides, view.strides);
    return add_input(view);
  }

  // Column by column, which needs the fewest registers when a thread makes several rows.
  int add_window(const instruction& step, const affine_value& corner) {
    const std::int64_t pitch = known_.constant(step, 3).value_or(0);
    const auto size = static_cast<u64>(known_.constant(step, 6).value_or(0));
    const std::int64_t height = ops::low_of(size);
    const std::int64_t width = ops::high_of(size);
    int total = add_scalar(step.type, {});
    for (std::int64_t x = 0; x < width; ++x) {
      for (std::int64_t y = 0; y < height; ++y) {
        const int element = add_view(step, 0, {corner.offset + y * pitch + x, corner.strides});
        const int weight = add_view(step, 1, {(height - y) * width - 1 - x});
        total = add({step.what, step.type, {element, weight, total}, window_of(step)->add_tap});
      }
    }
    return total;
  }

  const index_math& known_;
  const job& from_;
  job to_;
};

index_math::index_math(const job& work)
    : work_(work),
      facts_(work.program.size(), work.program.get_allocator()),
      is_needed_(work.program.size(), false, work.program.get_allocator()) {
  for (int value = 0; value < std::ssize(facts_); ++value) {
    item(facts_, value).source = value;
    rules(*this, item(work.program, value), item(facts_, value)).apply();
  }
  for (const int result : work.results) item(is_needed_, item(facts_, result).source) = true;
  for (auto value = std::ssize(facts_) - 1; value >= 0; --value) {
    const instruction& step = item(work.program, value);
    if (!item(is_needed_, value) || item(facts_, value).value || affine_read(step)) continue;
    for (const int used : step.used()) item(is_needed_, item(facts_, used).source) = true;
  }
}

const maybe_affine& index_math::value_of(const instruction& step, int number) const {
  const maybe_affine& value = argument(step, number).value;
  const instruction& maker = producer(step, number);
  // Only now does anything come to depend on a scalar's value.
  if (value && maker.what == instruction::kind::scalar) known_value(work_, maker);
  return value;
}

std::optional<std::int64_t> index_math::constant(const instruction& step, int number) const {
  const maybe_affine& value = value_of(step, number);
  return value && value->is_constant() ? std::optional(value->offset) : std::nullopt;
}

std::optional<affine_value> index_math::affine_read(const instruction& step) const {
  if (window_of(step) != nullptr) {
    const auto size = static_cast<u64>(constant(step, 6).value_or(0));
    const auto has_all = [&](int number, u32 taps) {
      return constant(step, number) == static_cast<std::int64_t>(ops::paired(0, taps));
    };
    const bool is_whole = has_all(4, ops::low_of(size)) && has_all(5, ops::high_of(size));
    const bool is_small = u64{ops::low_of(size)} * ops::high_of(size) <= max_window_taps;
    return is_whole && is_small ? value_of(step, 2) : std::nullopt;
  }
  if (!calls(step, ops::load_at::name)) return {};
  const maybe_affine& offsets = value_of(step, 1);
  const auto span = constant(step, 2);
  if (!offsets || !span) return {};
  const auto [lowest, highest] = bounds_of(*offsets, work_.shape);
  return lowest >= 0 && highest < *span ? offsets : std::nullopt;
}

std::optional<bend> index_math::first_bend(int axes) const {
  std::optional<bend> first;
  list<bool> feeds_read(facts_.size(), false, facts_.get_allocator());
  for (auto value = std::ssize(facts_) - 1; value >= 0; --value) {
    const instruction& step = item(work_.program, value);
    const fact& known = item(facts_, value);
    const bool reads = calls(step, ops::load_at::name) || window_of(step) != nullptr;
    if (!item(is_needed_, value) || known.value || !(reads || item(feeds_read, value))) continue;
    if (known.bends && known.bends->axis < axes) first = known.bends;
    for (const int used : step.used()) item(feeds_read, item(facts_, used).source) = true;
  }
  return first;
}

job index_math::simplified() const { return rewriter(*this).run(); }

}  // namespace ndcuda::detail
