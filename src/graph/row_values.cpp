#include "graph/row_values.hpp"

#include "graph/fusion.hpp"

namespace ndcuda::detail {

list<row_use> row_uses_of(const job& work) {
  list<row_use> uses(work.program.get_allocator());
  for (const instruction& step : work.program) {
    row_use own;
    for (const int used : step.used()) {
      own.varies |= item(uses, used).varies;
      own.follows_fold |= item(uses, used).follows_fold;
    }
    if (step.what == instruction::kind::fold) own = {.varies = false, .follows_fold = true};
    if (step.what == instruction::kind::input)
      own.varies = fastest_axis(work, item(work.inputs, step.arguments[0]), work.folded_axes) >= 0;
    uses.push_back(own);
  }
  return uses;
}

}  // namespace ndcuda::detail
