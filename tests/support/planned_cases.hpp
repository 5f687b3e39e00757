// The jobs and candidates of the kernel families' cases, without a GPU.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "support/fold_cases.hpp"
#include "support/imagined.hpp"
#include "support/offline_kernels.hpp"
#include "support/window_cases.hpp"

namespace planned_cases {

using namespace nd::detail;

inline constexpr std::intptr_t apart = std::intptr_t{1} << 52;

using job_visitor = std::function<void(const job&)>;

// These call `visit` with each job of a case, whose arrays have addresses but no memory.

inline void with_jobs(const kernel_case& each, const job_visitor& visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    const erased_array<In> first(each.shape, each.first, apart);
    const erased_array<In> second(each.shape, each.second, 2 * apart);
    const erased_array<Out> output(each.shape, each.output, 3 * apart);
    for_each_job({sum_into(output, first, each.is_unary ? first : second)}, visit);
  });
}

inline void with_jobs(const fold_case& each, const job_visitor& visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    const fold_arrays<In, Out> arrays = {{each.shape, each.input, apart},
                                         {each.shape, each.other.value_or(each.input), 2 * apart},
                                         {each.result_shape(), each.addend, 3 * apart},
                                         {each.result_shape(), each.output, 4 * apart}};
    for_each_job(fold_into(each, arrays), visit);
  });
}

inline void with_jobs(const window_case& each, const job_visitor& visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    std::intptr_t address = 0;
    std::vector<erased_array<In>> fields;
    std::vector<erased_array<Out>> outputs;
    fields.reserve(each.fields.size());
    outputs.reserve(each.outputs.size());
    for (const auto& [shape, how, views] : each.fields)
      fields.emplace_back(shape, how, address += apart);
    for (const auto& [shape, how, views] : each.outputs)
      outputs.emplace_back(shape, how, address += apart);
    if (each.in_place == window_case::overlap::overwrites_field)
      outputs = field_as_output<In, Out>(fields);
    for_each_job(weighted_sums(each, fields, outputs), visit);
  });
}

using plan_visitor = std::function<void(const job&, const plan&)>;

template <class Case>
void with_candidates(const Case& each, const target& gpu, const plan_visitor& visit) {
  const tuning_scope tuned(each);
  with_jobs(each, [&](const job& work) {
    for (const plan& candidate : candidates_for(work, gpu)) visit(work, candidate);
  });
}

template <class Visit>
void for_each_named_case(const Visit& visit) {
  for (const auto& each : named_kernel_cases()) visit(each);
  for (const auto& each : named_window_cases()) visit(each);
  for (const auto& each : named_fold_cases()) visit(each);
}

}  // namespace planned_cases
