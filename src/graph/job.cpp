#include "graph/job.hpp"

namespace ndcuda::detail {
namespace {

constexpr int division_instructions = 8;
constexpr int library_call_instructions = 32;

}  // namespace

int instructions_of(const instruction& step) {
  if (step.op == nullptr) return 0;
  const operation& op = *step.op;
  if (step.what == instruction::kind::fold ||
      (op.is_fast && op.header != std::string_view("random")))
    return 1;
  const std::string_view name = op.name;
  const std::string_view header = op.custom != nullptr ? "" : op.header;
  if (name == "divide" || name == "modulo" || name.starts_with("floor_") || name == "sqrt_of")
    return division_instructions;
  // The math library's functions have this suffix, and a user's own may call them.
  if (op.custom != nullptr || header == "random" ||
      (header == "functions" && name.ends_with("_of")))
    return library_call_instructions;
  // A step of an unrolled fold takes up to eight elements.
  return op.arity > 3 ? op.arity - 1 : 1;
}

int instructions_in(const job& work) {
  int count = 0;
  for (const instruction& step : work.program) count += instructions_of(step);
  return count;
}

}  // namespace ndcuda::detail
