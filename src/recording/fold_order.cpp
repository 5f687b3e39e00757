#include "recording/fold_order.hpp"

#include <cstdlib>

#include "cuda/target.hpp"
#include "plan/plan.hpp"
#include "recording/scheduling.hpp"

namespace ndcuda::detail {
namespace {

/// The loops take the folded axes in the guide's order and direction.
void add_walk(fold_order& order, const job& work, const job_operand& guide) {
  for (int axis = 0; axis < std::ssize(work.shape); ++axis) {
    if (!has_axis(work.folded_axes, axis)) continue;
    const std::int64_t stride = guide.strides[axis];
    order.insert(order.end(), {axis, item(work.shape, axis), stride < 0, stride == 0});
    for (int other = 0; other < std::ssize(work.shape); ++other) {
      if (has_axis(work.folded_axes, other))
        order.push_back(std::abs(stride) < std::abs(guide.strides[other]));
    }
  }
}

}  // namespace

fold_order fold_order_of(const kept_statement& statement) {
  scheduled_statement made(statement);
  const schedule& planned = made.planned;
  if (planned.jobs.size() != 1 || !planned.temporaries.empty()) return {};
  const job& work = planned.jobs.front();
  if (work.what != job::kind::reduction) return {};
  const plan chosen = make_plan(work, current_target());
  fold_order order = {chosen.kind - families().data(), chosen.lanes, chosen.threads};
  add_walk(order, work, operand_of(work, chosen.nest.guide));
  for (const form_field& field : chosen.own_form) order.push_back(field.value);
  order.insert(order.end(), chosen.own_arguments.begin(), chosen.own_arguments.end());
  return order;
}

}  // namespace ndcuda::detail
