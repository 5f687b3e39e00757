// Statements that read one buffer through several views: stencils, pooling, and short axes that are
// interleaved in the inputs or the outputs.
#pragma once

#include "support/erased_arrays.hpp"
#include "support/every_candidate.hpp"

/// An array, and views of it that all have the case's shape.
struct viewed_array {
  int_list shape;
  arrangement how;
  std::vector<placed_array> views = {};
};

/// Each output is a sum of every view of every field, with weights that tell them all apart.
struct window_case {
  enum class overlap {
    none,
    accumulates,       // each output is added to, so no element may be computed twice
    overwrites_field,  // the output is a view of the first field
  };

  std::string name;
  int input_size;
  int output_size;
  int_list shape;
  std::vector<viewed_array> fields = {};
  std::vector<viewed_array> outputs = {};
  overlap in_place = overlap::none;
  bool has_wide_index = false;
  int brick_bytes = 0;
  const nd::detail::target* pretended = nullptr;

  static int weight(int output, int view) { return 1 + (view + 7 * output) % 50; }
};

inline std::ostream& operator<<(std::ostream& out, const window_case& each) {
  return out << each.name;
}

/// Each view starts at one of `starts`, and takes every `steps`-th element from there.
inline viewed_array views_of_array(const int_list& shape, const int_list& steps,
                                   const std::vector<int_list>& starts, const arrangement& how) {
  viewed_array array = {shape, how};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto along = [axis](const int_list& start) { return start[axis]; };
    array.shape[axis] =
        (shape[axis] - 1) * steps[axis] + along(std::ranges::max(starts, {}, along)) + 1;
  }
  const placed_array whole = place(array.shape, how);
  for (const int_list& start : starts) {
    placed_array& view = array.views.emplace_back(whole);
    view.first = position_in(whole, start);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) view.strides[axis] *= steps[axis];
  }
  return array;
}

inline std::vector<int_list> indices_in(const int_list& box) {
  std::vector<int_list> indices;
  for_each_index(box, [&](const int_list& index) { indices.push_back(index); });
  return indices;
}

class window_drawer {
 public:
  explicit window_drawer(unsigned seed) : seed_(seed), random_(seed) {}

  window_case draw(std::int64_t scale = 1) {
    const std::size_t rank = 1 + below(2) + below(3);
    const auto [input_size, output_size] = random_item_sizes(random_);
    window_case each = {"seed_" + std::to_string(seed_), input_size, output_size,
                        random_extents(random_, rank, 60000)};
    for (; scale > 1; scale /= 2) each.shape[below(rank)] *= 2;
    // A long fastest axis is where windows are worth having.
    if (one_in(2)) std::ranges::sort(each.shape);
    const bool is_stencil = !one_in(3);
    for (std::int64_t left = one_in(3) ? 2 : 1; left > 0; --left) {
      each.fields.push_back(is_stencil ? stencil(each.shape) : interleaved_field(each.shape));
    }
    if (one_in(4))
      each.fields.push_back(whole(each.shape, random_arrangement(random_, rank, false)));

    if (one_in(is_stencil ? 10 : 3)) {
      each.outputs.push_back(interleaved(each.shape, false));
    } else {
      for (std::int64_t left = one_in(4) ? 2 : 1; left > 0; --left) {
        each.outputs.push_back(whole(each.shape, mostly_row_major(rank)));
      }
    }
    if (one_in(5)) {
      each.in_place = window_case::overlap::accumulates;
    } else if (input_size == output_size && one_in(5)) {
      each.in_place = window_case::overlap::overwrites_field;
      each.outputs = {each.fields[0]};
      each.outputs[0].views = {each.fields[0].views[below(each.fields[0].views.size())]};
    }
    each.has_wide_index = one_in(8);
    each.brick_bytes = one_in(2) ? 6000 : 0;
    return each;
  }

 private:
  std::int64_t below(std::size_t count) { return static_cast<std::int64_t>(random_() % count); }
  bool one_in(std::size_t odds) { return below(odds) == 0; }

  arrangement mostly_row_major(std::size_t rank) {
    arrangement how = random_arrangement(random_, rank, true);
    if (!one_in(4)) how = {.offset = how.offset, .padding = how.padding};
    how.is_borrowed = one_in(3);
    return how;
  }

  static viewed_array whole(const int_list& shape, const arrangement& how) {
    return {shape, how, {place(shape, how)}};
  }

  /// A box, a star or a scattering of views, with any radius along up to three axes.
  viewed_array stencil(const int_list& shape) {
    constexpr std::size_t most_views = 30;
    int_list box(shape.size(), 1);
    for (std::int64_t left = 1 + below(4); left > 0; --left) {
      const std::int64_t axis = below(shape.size());
      box[axis] = one_in(2) ? 3 : 2 + below(one_in(8) && left == 1 ? 150 : 8);
    }
    std::vector<int_list> starts = indices_in(box);
    if (one_in(2)) {
      std::erase_if(starts, [&](const int_list& start) {
        int off_centre = 0;
        for (std::size_t axis = 0; axis < box.size(); ++axis)
          off_centre += start[axis] != box[axis] / 2;
        return off_centre > 1;
      });
    }
    if (starts.size() > most_views || one_in(4)) {
      std::ranges::shuffle(starts, random_);
      starts.resize(std::min<std::size_t>(starts.size(), 2 + below(most_views)));
    }
    return views_of_array(shape, int_list(shape.size(), 1), starts, mostly_row_major(shape.size()));
  }

  /// The members of records along the last axis, or of pooling windows along the last two.
  viewed_array interleaved(const int_list& shape, bool pools) {
    int_list steps(shape.size(), 1);
    steps.back() = 2 + below(one_in(4) && !pools ? 8 : 3);
    if (pools) steps[shape.size() - 2] = 2 + below(2);
    std::vector<int_list> starts = indices_in(steps);
    if (one_in(4)) starts.erase(starts.begin() + below(starts.size()));
    return views_of_array(shape, steps, starts, mostly_row_major(shape.size()));
  }

  viewed_array interleaved_field(const int_list& shape) {
    return interleaved(shape, shape.size() > 1 && one_in(3));
  }

  unsigned seed_;
  std::mt19937 random_;
};

inline window_case random_window_case(unsigned seed) { return window_drawer(seed).draw(); }

/// Large enough for whole tiles and edge tiles, on memory that is owned and borrowed in turn.
inline std::vector<window_case> named_window_cases() {
  std::vector<window_case> cases;
  const auto add = [&](const std::string& name, int size, const int_list& shape,
                       const int_list& steps, const std::vector<int_list>& starts) {
    for (const bool is_borrowed : {false, true}) {
      const arrangement how = {.offset = is_borrowed ? 1 : 0, .is_borrowed = is_borrowed};
      cases.push_back({name + (is_borrowed ? "_borrowed" : ""),
                       size,
                       size,
                       shape,
                       {views_of_array(shape, steps, starts, how)},
                       {{shape, how, {place(shape, how)}}}});
    }
  };
  add("filter", 4, {9001}, {1}, indices_in({15}));
  add("star_of_5", 4, {67, 301}, {1, 1}, {{0, 1}, {1, 0}, {1, 1}, {1, 2}, {2, 1}});
  add("box_of_bytes", 1, {67, 601}, {1, 1}, indices_in({3, 3}));
  add("cube", 4, {11, 19, 131}, {1, 1, 1}, indices_in({3, 3, 3}));
  add("pooling", 4, {35, 301}, {2, 2}, indices_in({2, 2}));
  add("pixels", 1, {9001}, {3}, indices_in({3}));
  return cases;
}

/// `fields` and `outputs` hold the case's arrays. An output that is a field is in both.
template <class In, class Out>
statement_parts weighted_sums(const window_case& each, const std::vector<erased_array<In>>& fields,
                              const std::vector<erased_array<Out>>& outputs) {
  using namespace nd::detail;
  using in = kernel_t<In>;
  using out = kernel_t<Out>;
  statement_parts parts;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (const placed_array& written : each.outputs[i].views) {
      const array_ref destination = outputs[i].view(each.shape, written);
      node_ptr total;
      if (each.in_place == window_case::overlap::accumulates) total = array_node(destination);
      int number = 0;
      for (std::size_t field = 0; field < fields.size(); ++field) {
        for (const placed_array& read : each.fields[field].views) {
          const auto weight = static_cast<In>(window_case::weight(std::ssize(parts), number++));
          const node_ptr term = operation_node(operation_for<ops::multiply, out, in, in>,
                                               array_node(fields[field].view(each.shape, read)),
                                               scalar_node(dtype_of<In>, &weight, {}));
          total =
              total ? operation_node(operation_for<ops::add, out, out, out>, total, term) : term;
        }
      }
      parts.push_back({destination, total});
    }
  }
  return parts;
}

template <class In, class Out>
std::vector<erased_array<Out>> field_as_output(const std::vector<erased_array<In>>& fields) {
  if constexpr (std::is_same_v<In, Out>) {
    return {fields[0]};
  } else {
    throw std::logic_error("a field and its output must have one type");
  }
}
