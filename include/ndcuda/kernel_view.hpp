// `kernel_view<T, N>` alone, for files that hold only kernels. A `program` has it already.
#pragma once

#include "ndcuda/detail/ops/kernel_view.hpp"
