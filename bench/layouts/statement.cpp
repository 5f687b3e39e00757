#include "layouts/statement.hpp"

#include <algorithm>
#include <optional>

namespace bench::layouts {

const char* const statement_syntax =
    R"(SHAPE, such as 8191x8193, is that of a dense row-major input. These make a view of the latest
array, in the order given:
  --slice ITEMS      as in Python: 1:-1,::2,5
  --permute AXES     as nd::transpose: 0,2,3,1
  --flip AXES
  --broadcast SHAPE
  --box RADII        the sum of the shifted views within a radius along each axis: 1,1,0
  --star RADII       the same, of those that are shifted along at most one axis
These start another array:
  --plus SHAPE       an input that is added to the others
  --into SHAPE       the destination (default: dense and row-major)
These apply to the whole statement:
  --type NAME        NumPy's name for the inputs' type (default: float32)
  --sum AXES, --amax AXES or --cumsum AXIS
  --argmax AXES or --variance AXES, of float32 or float64
  --plus-amax AXES   adds the greatest along these axes to each element
)";

namespace {

// Far more than any memory, and few enough that counts of bytes cannot overflow.
constexpr std::int64_t max_elements = std::int64_t{1} << 48;

void check_element_count(const number_list& shape) {
  core::check_shape("shape", shape);
  if (core::element_count(shape) > max_elements) throw usage_error("the shape is too large");
}

number_list to_shape(std::string_view text) {
  number_list shape = to_numbers(text, 'x');
  if (std::ssize(shape) > core::max_rank) {
    throw usage_error("a shape has at most " + std::to_string(core::max_rank) + " axes");
  }
  if (std::ranges::min(shape) < 1) throw usage_error("extents must be positive");
  check_element_count(shape);
  return shape;
}

operand dense_operand(const number_list& shape) {
  return {core::element_count(shape), core::dense_layout(shape)};
}

number_list shape_of(const operand& array) {
  return {array.view.shape, array.view.shape + array.view.rank};
}

core::slice_item to_slice_item(std::string_view text) {
  const word_list parts = split(text, ':');
  if (parts.size() == 1) return {core::slice_item::kind::index, to_number(text)};
  if (parts.size() > 3) throw usage_error("a slice is START:STOP or START:STOP:STEP");
  const auto part = [&](std::size_t i) -> std::optional<std::int64_t> {
    if (i >= parts.size() || parts[i].empty()) return std::nullopt;
    return to_number(parts[i]);
  };
  return {core::slice_item::kind::range, part(0), part(1), part(2).value_or(1)};
}

core::layout sliced_by(const core::layout& view, std::string_view text) {
  std::vector<core::slice_item> items;
  for (const std::string& item : split(text, ',')) items.push_back(to_slice_item(item));
  if (std::ssize(items) > view.rank) {
    throw usage_error("there are more items than the view's " + std::to_string(view.rank) +
                      " axes");
  }
  const core::layout result = core::sliced(view, items);
  if (core::element_count(result.extents()) == 0) throw usage_error("no element is left");
  return result;
}

core::layout permuted_by(const core::layout& view, std::string_view text) {
  const number_list axes = to_numbers(text, ',');
  if (std::ssize(axes) != view.rank) {
    throw usage_error("name each of the view's " + std::to_string(view.rank) + " axes once");
  }
  return core::permuted(view, axes);
}

/// Crops the view by the radii, and lists the shifts that stay within what it was.
void make_stencil(operand& array, const number_list& radii, bool is_box) {
  constexpr std::size_t max_shifts = 1000;
  core::layout& view = array.view;
  if (array.shifts.size() > 1) throw usage_error("an input has one stencil");
  if (std::ssize(radii) != view.rank) {
    throw usage_error("give a radius for each of the view's " + std::to_string(view.rank) +
                      " axes");
  }
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    const std::int64_t radius = radii[axis];
    if (radius < 0) throw usage_error("a radius cannot be negative");
    if (radius > (view.shape[axis] - 1) / 2) throw usage_error("no element is left");
    view.shape[axis] -= 2 * radius;
    view.offset += radius * view.strides[axis];
    const number_list centres = is_box ? array.shifts : number_list{0};
    for (std::int64_t step = -radius; step <= radius; ++step) {
      if (step == 0) continue;
      for (const std::int64_t centre : centres) {
        array.shifts.push_back(centre + step * view.strides[axis]);
      }
      if (array.shifts.size() > max_shifts) throw usage_error("the stencil is too large");
    }
  }
  std::ranges::sort(array.shifts);
}

fold fold_named(const std::string& option) {
  return option == "--sum"         ? fold::sum
         : option == "--amax"      ? fold::amax
         : option == "--argmax"    ? fold::argmax
         : option == "--variance"  ? fold::variance
         : option == "--cumsum"    ? fold::cumsum
         : option == "--plus-amax" ? fold::plus_amax
                                   : fold::none;
}

class statement_reader {
 public:
  explicit statement_reader(const std::string& command) {
    read_.command = command;
    read_.type = &type_of(core::dtype::float32);
  }

  void read(const std::string& option, const std::string& value) {
    if (option == "--plus") {
      latest_ = &read_.inputs.emplace_back(dense_operand(to_shape(value)));
    } else if (option == "--into") {
      if (has_destination_) throw usage_error("a statement has one destination");
      has_destination_ = true;
      read_.destination = dense_operand(to_shape(value));
      latest_ = &read_.destination;
    } else if (option == "--slice") {
      latest_->view = sliced_by(latest_->view, value);
    } else if (option == "--permute") {
      latest_->view = permuted_by(latest_->view, value);
    } else if (option == "--flip") {
      latest_->view = core::flipped(latest_->view, to_numbers(value, ','));
    } else if (option == "--broadcast") {
      if (latest_ == &read_.destination) throw usage_error("a destination cannot broadcast");
      latest_->view = core::broadcast_to(latest_->view, to_shape(value));
    } else if (option == "--type") {
      read_.type = &type_named(value);
    } else if (option == "--box" || option == "--star") {
      if (latest_ == &read_.destination) throw usage_error("a destination cannot be a stencil");
      make_stencil(*latest_, to_numbers(value, ','), option == "--box");
    } else if (fold_named(option) != fold::none) {
      if (read_.folding != fold::none) throw usage_error("a statement has one reduction or scan");
      read_.folding = fold_named(option);
      read_.axes = option == "--cumsum" ? number_list{to_number(value)} : to_numbers(value, ',');
    } else {
      throw usage_error("there is no such option");
    }
  }

  statement finish() {
    for (const operand& input : read_.inputs) broadcast_with(shape_of(input));
    check_element_count(read_.shape);
    resolve_axes();
    number_list result;
    for (std::int64_t axis = 0; axis < std::ssize(read_.shape); ++axis) {
      if (!read_.reduces() || !read_.folds(axis)) result.push_back(read_.shape[axis]);
    }
    if (!has_destination_) read_.destination = dense_operand(result);
    if (shape_of(read_.destination) != result) {
      throw usage_error("the destination has shape (" + joined(shape_of(read_.destination), "x") +
                        "), but the result has shape (" + joined(result, "x") + ")");
    }
    return read_;
  }

 private:
  void broadcast_with(const number_list& other) {
    number_list shape = read_.shape;
    if (shape.size() < other.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
    auto extent = shape.end() - std::ssize(other);
    for (const std::int64_t wanted : other) {
      if (*extent != 1 && wanted != 1 && *extent != wanted) {
        throw usage_error("inputs of shapes " + joined(read_.shape, "x") + " and " +
                          joined(other, "x") + " do not broadcast together");
      }
      *extent = std::max(*extent, wanted);
      ++extent;
    }
    read_.shape = shape;
  }

  void resolve_axes() {
    if (read_.has_large_state() && read_.type->variance == nullptr) {
      throw usage_error("--argmax and --variance need float32 or float64");
    }
    if (read_.folding != fold::none && !read_.sums() && read_.type->amax == nullptr) {
      throw usage_error("a maximum needs a real type");
    }
    for (std::int64_t& axis : read_.axes) axis = core::checked_axis("axes", axis, read_.shape);
    std::ranges::sort(read_.axes);
    if (std::ranges::adjacent_find(read_.axes) != read_.axes.end()) {
      throw usage_error("axes " + joined(read_.axes, ",") + " name an axis twice");
    }
  }

  statement read_;
  operand* latest_ = nullptr;
  bool has_destination_ = false;
};

/// Turns a refusal by the reader or the library into one that starts with `context`.
template <class Step>
auto with_context(const std::string& context, const Step& step) {
  try {
    return step();
  } catch (const std::runtime_error& problem) {
    throw usage_error(context + problem.what());
  }
}

}  // namespace

const element_type& statement::result_type() const {
  if (folding == fold::argmax) return type_of(core::dtype::int64);
  return sums() ? type_of(type->sum_code) : *type;
}

bool statement::folds(std::int64_t axis) const { return std::ranges::binary_search(axes, axis); }

statement parse_statement(const word_list& words) {
  if (words.empty() || words[0].starts_with("--")) {
    throw usage_error("start with a shape, such as 8191x8193");
  }
  statement_reader reader(joined(words, " "));
  with_context("shape " + words[0] + ": ", [&] { reader.read("--plus", words[0]); });
  for (std::size_t i = 1; i < words.size(); i += 2) {
    const std::string& option = words[i];
    if (!option.starts_with("--")) throw usage_error("expected an option, not \"" + option + '"');
    if (i + 1 == words.size()) throw usage_error(option + " needs a value");
    with_context(option + " " + words[i + 1] + ": ", [&] { reader.read(option, words[i + 1]); });
  }
  return with_context("", [&] { return reader.finish(); });
}

}  // namespace bench::layouts
