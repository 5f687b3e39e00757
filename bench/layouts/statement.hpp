// A statement of run-time rank and type, read from a command line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "layouts/element_type.hpp"
#include "layouts/words.hpp"

namespace bench::layouts {

/// A view of a dense row-major array.
struct operand {
  std::int64_t array_size = 0;  ///< In elements.
  core::layout view;
  number_list shifts = {0};  ///< A stencil adds up the view at each of these offsets.
};

/// `plus_amax` adds the greatest of each line to all of its elements.
enum class fold : std::uint8_t { none, sum, amax, cumsum, plus_amax, argmax, variance };

/// `destination = fold(inputs[0] + inputs[1] + ...)`.
struct statement {
  std::string command;  ///< The words that it was read from.
  const element_type* type = nullptr;
  std::vector<operand> inputs;
  operand destination;
  number_list shape;  ///< Of the inputs, broadcast together.
  fold folding = fold::none;
  number_list axes;  ///< Those folded, in increasing order.

  const element_type& result_type() const;
  bool folds(std::int64_t axis) const;
  bool has_large_state() const { return folding == fold::argmax || folding == fold::variance; }
  bool reduces() const {
    return folding == fold::sum || folding == fold::amax || has_large_state();
  }
  bool sums() const { return folding == fold::sum || folding == fold::cumsum; }
};

/// The words that `parse_statement` takes, for a help text.
extern const char* const statement_syntax;

/// Throws `usage_error`, naming the words at fault.
statement parse_statement(const word_list& words);

}  // namespace bench::layouts
