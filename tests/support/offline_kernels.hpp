// Compiles the kernels that a GPU would run, on a machine that may have none.
#pragma once

#include <memory_resource>
#include <string>
#include <vector>

#include "graph/schedule.hpp"
#include "jit/compiler.hpp"
#include "jit/custom_code.hpp"
#include "jit/source.hpp"
#include "support/effects.hpp"

/// A GPU to plan for, whose kernels that architecture can run.
inline const nd::detail::target& gpu_of_architecture(int architecture) {
  using namespace nd::detail;
  return architecture < 80 ? t4 : architecture < 90 ? a100 : architecture < 100 ? h100 : b200;
}

/// Calls `visit` with each job of a statement that assigns `value` to a new array on the GPU.
template <class Visit>
void for_each_gpu_job(const nd::detail::node_ptr& value, const Visit& visit) {
  using namespace nd::detail;
  const layout elements = dense_layout(value->shape());
  const assignment statement = {
      {nullptr, nullptr, value->type, elements.extents(), elements.steps()}, value};
  std::pmr::monotonic_buffer_resource arena;
  for (const job& work : make_schedule({&statement, 1}, memory_kind::device, &arena).jobs)
    visit(work);
}

/// Gives the number of kernels, or throws the `compile_error` that a statement would.
inline int compile_offline(const nd::detail::node_ptr& value, int architecture = 90) {
  using namespace nd::detail;
  int kernels = 0;
  for_each_gpu_job(value, [&](const job& work) {
    try {
      const plan chosen = make_plan(work, gpu_of_architecture(architecture));
      kernels += compile(kernel_source(work, chosen), architecture).starts_with("\177ELF");
    } catch (const nd::compile_error&) {
      check_custom_code(work, architecture);
      throw;
    }
  });
  return kernels;
}

template <nd::operand E>
int compile_offline(const E& value, int architecture = 90) {
  return compile_offline(nd::detail::access::node(value), architecture);
}

/// Compiles the last job of a statement that only has an effect, and gives its plan.
inline nd::detail::plan compile_effect_offline(const nd::detail::node_ptr& effect,
                                               int architecture) {
  using namespace nd::detail;
  std::pmr::monotonic_buffer_resource arena;
  const schedule planned = make_schedule(effect, memory_kind::device, &arena);
  plan chosen = make_plan(planned.jobs.back(), gpu_of_architecture(architecture));
  EXPECT_TRUE(
      compile(kernel_source(planned.jobs.back(), chosen), architecture).starts_with("\177ELF"));
  return chosen;
}
