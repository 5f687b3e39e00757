// The commands of ndcuda_layouts. Each returns whether it succeeded, or throws `usage_error`.
#pragma once

#include <ostream>

#include "layouts/words.hpp"

namespace bench::layouts {

/// Explains one statement, and checks and times it if there is a GPU.
bool run_layout(const word_list& words, std::ostream& out);
void print_layout_help(std::ostream& out);

/// Checks and times many random statements, and lists the slowest.
bool run_sweep(word_list words, std::ostream& out);
void print_sweep_help(std::ostream& out);

/// Checks and times every candidate of the calibration set, and saves the table of times.
bool run_calibrate(word_list words, std::ostream& out);
void print_calibrate_help(std::ostream& out);

/// Fits the cost model's prices to that table, and reports the regret.
bool run_fit(word_list words, std::ostream& out);
void print_fit_help(std::ostream& out);

}  // namespace bench::layouts
