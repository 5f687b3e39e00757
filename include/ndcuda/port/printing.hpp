// xtensor's options for printing.
#pragma once

#include <iostream>

#include "ndcuda/detail/print_options.hpp"
#include "ndcuda/io.hpp"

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

}  // namespace ndcuda::port::common
