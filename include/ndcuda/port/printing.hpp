// xtensor's options for printing.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iostream>
#include <string>

#include "ndcuda/detail/brace_notation.hpp"
#include "ndcuda/io.hpp"
#include "ndcuda/port/shapes.hpp"

namespace ndcuda::port::common {

namespace print_options {

/// In a stream, these hold for the next array alone: `out << precision(3) << a`.
using line_width = detail::line_width_option;
using threshold = detail::threshold_option;
using edge_items = detail::edge_items_option;
using precision = detail::precision_option;

/// These hold for the whole program. A precision of -1 is the stream's.
inline void set_line_width(int characters) { line_width::set_usual(characters); }
inline void set_threshold(int most_shown_in_full) { threshold::set_usual(most_shown_in_full); }
inline void set_edge_items(int shown_at_each_end) { edge_items::set_usual(shown_at_each_end); }
inline void set_precision(int most_decimals) { precision::set_usual(most_decimals); }

}  // namespace print_options

template <operand E>
std::ostream& pretty_print(const E& value, std::ostream& out = std::cout) {
  return out << value;
}

/// `format` gives the text of an element.
template <operand E, std::invocable<const detail::value_of<E>&> Format>
std::ostream& pretty_print(const E& value, Format format, std::ostream& out = std::cout) {
  using type = detail::value_of<E>;
  return out << detail::in_braces(
             out, value.size() == 0 ? nullptr : detail::access::node(value), detail::dtype_of<type>,
             detail::kind_of<detail::space_of<E>>,
             [&](const void* element) { return format(*static_cast<const type*>(element)); });
}

/// The name of a type, as the compiler spells it.
template <class T>
std::string type_to_string() {
  const std::string signature = __PRETTY_FUNCTION__;  // "... [with T = double; ...]"
  const std::size_t start = signature.find("T = ") + 4;
  return signature.substr(start,
                          std::min(signature.find(';', start), signature.size() - 1) - start);
}

/// A line each for the element type, layout, shape, strides and size.
template <detail::stored A>
std::string info(const A& array) {
  const auto listed = [](detail::int_span numbers) {
    std::string text;
    for (const auto each : numbers) text += (text.empty() ? "" : ", ") + std::to_string(each);
    return "(" + text + ")";
  };
  const char* const layout = array.layout() == layout_type::row_major      ? "row_major"
                             : array.layout() == layout_type::column_major ? "column_major"
                                                                           : "dynamic";
  return "\nValue type: " + type_to_string<typename A::value_type>() + "\nLayout: " + layout +
         "\nShape: " + listed(array.shape()) + "\nStrides: " + listed(array.strides()) +
         "\nSize: " + std::to_string(array.size()) + "\n";
}

}  // namespace ndcuda::port::common
