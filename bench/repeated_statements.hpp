// Statements that a loop repeats with other scalars, offsets or arrays. Their arrays are small, so
// the CPU's time to build and launch them is what shows.
#pragma once

#include <functional>
#include <vector>

namespace bench {

struct repeated_statement {
  const char* name;
  const char* size;
  /// Makes the arrays, and gives the loop's body, which takes the number of the step.
  std::function<void(int)> (*prepare)();
};

std::vector<repeated_statement> repeated_statements();

}  // namespace bench
