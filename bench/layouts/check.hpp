// Checks a statement's result against naive index arithmetic.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "layouts/workspace.hpp"

namespace bench::layouts {

/// What one element of the result must be.
struct sample {
  number_list index;
  number expected;
  double tolerance = 0;
};

/// Sampling stops at whichever is spent first. A fold's element takes a term from each input index.
struct sample_budget {
  std::int64_t elements = 128;
  std::int64_t terms = 1 << 20;
};

/// The last element, the first, and others at random, for inputs from `workspace::fill_inputs`.
std::vector<sample> expected_samples(const statement& work, const sample_budget& budget = {});

/// Throws if one of them is wrong.
void check_result(const statement& work, const workspace& memory, std::span<const sample> samples);

/// Poisons the result, runs the statement once, and checks it.
void run_checked(const statement& work, const workspace& memory, std::span<const sample> samples);

/// The same, after filling the inputs.
void run_checked(const statement& work, const workspace& memory);

}  // namespace bench::layouts
