// Runs a loop's steps.
#include "ndcuda/iterate.hpp"

namespace ndcuda {
namespace detail {

void run_loop(std::int64_t count, const step_function<void>& body) {
  for (std::int64_t k = 0; k < count; ++k) body(scalar_node(dtype::int64, &k, {}));
}

steps_taken run_loop_while(const step_function<loop_condition>& condition,
                           const step_function<void>& body, std::int64_t max_steps) {
  std::int64_t k = 0;
  for (; k < max_steps; ++k) {
    const node_ptr index = scalar_node(dtype::int64, &k, {});
    const loop_condition test = condition(index);
    bool goes_on = false;
    read_item(test.value, test.where, &goes_on);
    if (!goes_on) break;
    body(index);
  }
  return steps_taken(k);
}

}  // namespace detail

steps_taken::operator std::int64_t() const { return code_; }

}  // namespace ndcuda
