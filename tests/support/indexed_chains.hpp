// Random chains of rolls, pads, joins, takes and windows, each beside the values of a naive loop.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "support/erased_arrays.hpp"
#include "support/formulas.hpp"
#include "support/random_layouts.hpp"

/// An operand with no memory behind it, which is enough to schedule with.
template <class T>
auto unbacked(std::int64_t rows, std::int64_t columns) {
  return nd::detail::access::make_expr<nd::expr<T, 2, nd::space::host>>(
      erased_array<T>({rows, columns}, {}, 1 << 20).node());
}

/// `T` is unsigned, so that all its arithmetic is exact.
template <class T>
class indexed_chain {
 public:
  /// Starts from an array of random layout.
  indexed_chain(random_source& random, nd::detail::memory_kind kind, const int_list& shape)
      : random_(random), kind_(kind), now_(array(shape)) {
    story_ = text_of(sizeof(T)) + "-byte " + text_of(now_.shape);
  }

  const nd::detail::node_ptr& node() const { return now_.node; }
  const std::string& story() const { return story_; }

  void extend() {
    const auto axis = random_.one_in(2) ? rank() - 1 : random_.between(0, rank() - 1);
    story_ += "; axis " + text_of(axis) + ": ";
    const std::array steps = {
        &indexed_chain::roll,       &indexed_chain::roll_flat, &indexed_chain::pad,
        &indexed_chain::pad,        &indexed_chain::tile,      &indexed_chain::repeat,
        &indexed_chain::join,       &indexed_chain::stack,     &indexed_chain::take,
        &indexed_chain::take_along, &indexed_chain::slice,     &indexed_chain::swap_axes,
        &indexed_chain::offset,     &indexed_chain::convolve};
    (this->*steps[random_.between(0, std::ssize(steps) - 1)])(axis);
  }

  /// Assigns it to an array of random layout, or adds it to one, and checks that whole buffer.
  testing::AssertionResult is_computed_rightly() {
    using namespace nd::detail;
    const arrangement how = arranged(now_.shape);
    const placed_array placed = place(now_.shape, how);
    std::vector<T> expected = random_.values<T>(placed.buffer_size);
    const erased_array<T> output(now_.shape, how, expected, kind_);
    const bool adds = random_.one_in(4);
    const assignment statement = {output.ref(), adds ? sum(output.node(), node()) : node()};
    for_each_index(now_.shape, [&](const int_list& index) {
      T& element = expected[position_in(placed, index)];
      element = now_.at(index) + (adds ? element : 0);
    });
    const std::string plan = describe({&statement, 1}, kind_);
    execute({&statement, 1}, kind_);
    if (runs_on_gpu(kind_)) nd::synchronize();
    const auto wrong = std::ranges::mismatch(expected, output.contents()).in1;
    if (wrong == expected.end()) return testing::AssertionSuccess() << plan;
    return testing::AssertionFailure()
           << story_ << "\nfirst differs at " << wrong - expected.begin() << "\n"
           << plan;
  }

 private:
  template <class Element>
  struct modelled {
    Element at(const int_list& index) const {
      std::int64_t position = 0;
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        position = position * shape[axis] + index[axis];
      return values.at(position);
    }

    nd::detail::node_ptr node;
    int_list shape;
    std::vector<Element> values;
  };

  static std::string text_of(const auto& value) { return testing::PrintToString(value); }
  static nd::detail::node_ptr sum(const nd::detail::node_ptr& a, const nd::detail::node_ptr& b) {
    return operation_node(nd::detail::operation_for<nd::detail::ops::add, T, T, T>, a, b);
  }
  std::int64_t rank() const { return std::ssize(now_.shape); }

  arrangement arranged(const int_list& shape) {
    arrangement how{.offset = random_.one_in(2) ? 0 : random_.between(1, 9),
                    .padding = random_.one_in(5) ? random_.between(1, 5) : 0,
                    .flipped = random_.one_in(8) ? 1U << random_.between(0, 2) : 0,
                    .is_borrowed = random_.one_in(3)};
    for (int axis = 0; axis < std::ssize(shape); ++axis) how.axes.push_back(axis);
    if (random_.one_in(8)) std::ranges::reverse(how.axes);
    return how;
  }

  template <class Element = T>
  modelled<Element> array(const int_list& shape, std::int64_t low = 0,
                          std::int64_t high = 1LL << 40) {
    const arrangement how = arranged(shape);
    const placed_array placed = place(shape, how);
    std::vector<Element> buffer(placed.buffer_size);
    for (Element& each : buffer) each = static_cast<Element>(random_.between(low, high));
    modelled<Element> made = {erased_array<Element>(shape, how, buffer, kind_).node(), shape, {}};
    for_each_index(shape, [&](const int_list& index) {
      made.values.push_back(buffer[position_in(placed, index)]);
    });
    return made;
  }

  /// `formula` gives each element from its index, and the last step's values.
  template <class Formula>
  void become(const std::string& name, const nd::detail::node_ptr& next, const Formula& formula) {
    const nd::detail::int_span extents = nd::detail::shape_of(*next);
    modelled<T> made = {next, {extents.begin(), extents.end()}, {}};
    for_each_index(made.shape, [&](const int_list& index) {
      made.values.push_back(static_cast<T>(formula(index)));
    });
    story_ += name + " to " + text_of(made.shape);
    now_ = std::move(made);
  }

  /// The same, where one coordinate is a function of the result's.
  template <class Source>
  void remap(const std::string& name, const nd::detail::node_ptr& next, std::int64_t axis,
             const Source& source) {
    become(name, next, [&](int_list index) {
      index[axis] = source(index[axis]);
      return now_.at(index);
    });
  }

  void roll(std::int64_t axis) {
    const std::int64_t by = random_.one_in(2) ? random_.between(-3, 3) : random_.between(0, 999);
    remap("roll " + text_of(by), rolled_node(node(), by, axis), axis,
          [&](auto i) { return wrapped(i - by, now_.shape[axis]); });
  }

  void roll_flat(std::int64_t) {
    const std::int64_t by = random_.between(-99, 99);
    std::int64_t position = 0;
    become("flat roll " + text_of(by), rolled_node(node(), by, std::nullopt), [&](const int_list&) {
      return now_.values[wrapped(position++ - by, std::ssize(now_.values))];
    });
  }

  static std::int64_t continued(std::int64_t i, std::int64_t extent, nd::pad_mode mode) {
    if (mode == nd::pad_mode::wrap) return wrapped(i, extent);
    if (mode == nd::pad_mode::edge || extent == 1)
      return std::clamp<std::int64_t>(i, 0, extent - 1);
    const int doubled = mode == nd::pad_mode::symmetric ? 1 : 0;
    while (i < 0 || i >= extent) i = i < 0 ? -i - doubled : 2 * extent - 2 + doubled - i;
    return i;
  }

  void pad(std::int64_t axis) {
    const auto mode = static_cast<nd::pad_mode>(std::max<std::int64_t>(random_.between(-1, 4), 0));
    std::vector<nd::detail::margins> widths(now_.shape.size());
    for (const std::int64_t padded : {axis, random_.between(0, rank() - 1)})
      widths[padded] = {random_.between(0, 4), random_.between(0, 4)};
    const T fill = 77;
    become("pad mode " + text_of(static_cast<int>(mode)),
           padded_node(node(), widths, mode, scalar_node(nd::detail::dtype_of<T>, &fill, {})),
           [&](int_list index) {
             for (std::size_t i = 0; i < index.size(); ++i) {
               const std::int64_t place = index[i] - widths[i].before;
               const bool is_inside = place >= 0 && place < now_.shape[i];
               if (!is_inside && mode == nd::pad_mode::constant) return fill;
               index[i] = is_inside ? place : continued(place, now_.shape[i], mode);
             }
             return now_.at(index);
           });
  }

  void tile(std::int64_t axis) {
    int_list counts(now_.shape.size(), 1);
    counts[axis] = random_.between(2, 3);
    remap("tile", tiled_node(node(), counts), axis, [&](auto i) { return i % now_.shape[axis]; });
  }

  void repeat(std::int64_t axis) {
    const std::int64_t count = random_.between(2, 4);
    remap("repeat", repeated_node(node(), count, axis), axis, [&](auto i) { return i / count; });
  }

  void join(std::int64_t axis) {
    std::vector<modelled<T>> parts;
    for (std::int64_t left = random_.between(1, 2); left > 0; --left) {
      int_list shape = now_.shape;
      shape[axis] = random_.one_in(3) ? 1 : random_.between(1, shape[axis]);
      parts.push_back(array(shape));
    }
    parts.insert(parts.begin() + random_.between(0, 1), now_);
    std::vector<nd::detail::node_ptr> nodes(parts.size());
    std::ranges::transform(parts, nodes.begin(), &modelled<T>::node);
    become("concatenate", concatenated_node(nodes, axis), [&](int_list index) {
      auto part = parts.begin();
      for (; index[axis] >= part->shape[axis]; ++part) index[axis] -= part->shape[axis];
      return part->at(index);
    });
  }

  void stack(std::int64_t axis) {
    const std::array parts = {now_, array(now_.shape), array(now_.shape)};
    const std::array nodes = {parts[0].node, parts[1].node, parts[2].node};
    become("stack", stacked_node(std::span(nodes).first(random_.between(2, 3)), axis + 1),
           [&](int_list index) {
             const std::int64_t part = index[axis + 1];
             index.erase(index.begin() + axis + 1);
             return parts[part].at(index);
           });
  }

  void take(std::int64_t axis) {
    const std::int64_t extent = now_.shape[axis];
    const auto picks = array<std::int64_t>({random_.between(1, extent + 3)}, -extent, extent - 1);
    remap("take", taken_node(node(), {nd::detail::indexer::take, picks.node, axis}), axis,
          [&](auto i) { return wrapped(picks.values[i], extent); });
  }

  void take_along(std::int64_t axis) {
    const std::int64_t extent = now_.shape[axis];
    int_list shape = now_.shape;
    shape[axis] = random_.between(1, extent + 3);
    const auto picks = array<std::int64_t>(shape, -extent, extent - 1);
    become("take_along_axis",
           taken_node(node(), {nd::detail::indexer::take_along_axis, picks.node, axis}),
           [&](int_list index) {
             index[axis] = wrapped(picks.at(index), extent);
             return now_.at(index);
           });
  }

  void slice(std::int64_t axis) {
    using namespace nd::detail;
    const std::int64_t step = std::array{1, 1, -1, 2, -2, 3}[random_.between(0, 5)];
    const std::int64_t skipped = random_.between(0, now_.shape[axis] / 3);
    const std::int64_t first = step > 0 ? skipped : now_.shape[axis] - 1 - skipped;
    std::vector<slice_item> items(now_.shape.size());
    items[axis] = {.start = first, .step = step};
    const auto cut = [&](const layout& from) { return sliced(from, items); };
    remap("step " + text_of(step), mapped_node(node(), layout_map(cut)), axis,
          [&](auto i) { return first + i * step; });
  }

  void swap_axes(std::int64_t axis) {
    using namespace nd::detail;
    const auto swap = [&](const layout& from) { return with_axes_swapped(from, 0, axis); };
    become("swap with 0", mapped_node(node(), layout_map(swap)), [&](int_list index) {
      std::swap(index[0], index[axis]);
      return now_.at(index);
    });
  }

  /// Adds another array, which may be broadcast along the axis.
  void offset(std::int64_t axis) {
    int_list shape = now_.shape;
    if (random_.one_in(2)) shape[axis] = 1;
    const modelled<T> other = array(shape);
    become("add", sum(node(), other.node), [&](int_list index) {
      const T own = now_.at(index);
      index[axis] %= shape[axis];
      return own + other.at(index);
    });
  }

  void convolve(std::int64_t) {
    using namespace nd::detail;
    const std::int64_t last = rank() - 1;
    int_list taps = {random_.between(1, std::min<std::int64_t>(now_.shape[last], 4))};
    if (last > 0 && now_.shape[last - 1] > 3) taps.insert(taps.begin(), random_.between(1, 3));
    const modelled<T> weights = array(taps);
    const auto mode = static_cast<window_mode>(random_.between(0, 2));
    const auto formula = [&](const int_list& index) {
      std::uint64_t total = 0;
      for_each_index(taps, [&](const int_list& tap) {
        int_list from = index;
        for (std::size_t i = 0; i < taps.size(); ++i) {
          const std::size_t axis = from.size() - taps.size() + i;
          const std::array shifts = {taps[i] - 1, (taps[i] - 1) / 2, std::int64_t{0}};
          from[axis] += shifts[static_cast<int>(mode)] - tap[i];
          if (from[axis] < 0 || from[axis] >= now_.shape[axis]) return;
        }
        total += std::uint64_t{now_.at(from)} * weights.at(tap);
      });
      return total;
    };
    become(
        "convolve " + text_of(taps) + " mode " + text_of(static_cast<int>(mode)),
        convolved_node(operation_for<ops::window_sum<T, T>, T, u64, u64, i64, i64, u64, u64, u64>,
                       operation_for<ops::multiply_add, T, T, T, T>, node(), weights.node, mode),
        formula);
  }

  random_source& random_;
  nd::detail::memory_kind kind_;
  modelled<T> now_;
  std::string story_;
};

/// Calls `visit` with a chain of one to three steps. The seed decides its item size too.
template <class Visit>
void with_indexed_chain(unsigned seed, nd::detail::memory_kind kind, std::int64_t elements,
                        const Visit& visit) {
  random_source random(seed);
  int_list shape;
  for (std::int64_t axes = random.between(0, 2); axes > 0 && elements > 1; --axes) {
    const std::int64_t extent = random.between(1, random.one_in(2) ? 5 : elements / 8 + 1);
    shape.push_back(random.one_in(4) ? (extent + 15) / 16 * 16 : extent);
    elements /= shape.back();
  }
  shape.push_back(elements + 1);
  std::ranges::reverse(shape);
  const auto run = [&]<class T>(T) {
    indexed_chain<T> chain(random, kind, shape);
    for (unsigned steps = 0; steps <= seed / 4 % 3; ++steps) chain.extend();
    visit(chain);
  };
  if (seed % 4 == 0) run(std::uint8_t{});
  if (seed % 4 == 1) run(std::uint16_t{});
  if (seed % 4 == 2) run(std::uint32_t{});
  if (seed % 4 == 3) run(std::uint64_t{});
}
