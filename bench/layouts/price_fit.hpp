// Fits the cost model's prices to measured times.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "layouts/replay.hpp"

namespace bench::layouts {

/// A row for each of `families()`, and last the shared row, towards which they are all drawn.
using price_list = std::vector<ndcuda::detail::prices>;

/// Looks only at the seeds that are not held out. Prices have three significant digits.
price_list fit_prices(std::span<const replayed_statement> statements,
                      const ndcuda::detail::target& gpu);

/// Predicts each candidate's time at these prices, and chooses the least.
void reprice(std::span<replayed_statement> statements, const ndcuda::detail::target& gpu,
             const price_list& list);

/// The text of src/plan/prices.inc.
std::string prices_source(const price_list& list);

}  // namespace bench::layouts
