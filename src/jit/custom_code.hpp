// Operations whose GPU code is made at run time: users' functions and reductions, and sampling.
#pragma once

#include <ostream>
#include <string>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// The one operation with this code, name and loops. `model` gives all but its name and id.
///
/// It is never destroyed, as the kernels that use it are not, so nodes and keys can point to it.
const operation& intern_operation(const std::string& name, const operation& model,
                                  custom_code code);

/// Writes the source of each custom operation in the job, once.
void write_custom_code(std::ostream& out, const job& work);

/// Compiles each of them alone, and throws `compile_error` with the log of the first that fails.
void check_custom_code(const job& work, int architecture);

}  // namespace ndcuda::detail
