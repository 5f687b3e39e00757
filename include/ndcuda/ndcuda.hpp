// Arrays, views, math, reductions, indexing and streams. Integrations, files, custom code and the
// libraries beside the core have their own headers.
#pragma once

#if __cplusplus < 202002L
#error "ndcuda needs C++20: compile with -std=c++20"
#else
#include "ndcuda/adapt.hpp"
#include "ndcuda/assign.hpp"
#include "ndcuda/convolve.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/device.hpp"
#include "ndcuda/element.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/expr.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/graph.hpp"
#include "ndcuda/histogram.hpp"
#include "ndcuda/indexing.hpp"
#include "ndcuda/io.hpp"
#include "ndcuda/iterate.hpp"
#include "ndcuda/joining.hpp"
#include "ndcuda/masked.hpp"
#include "ndcuda/math.hpp"
#include "ndcuda/math_scope.hpp"
#include "ndcuda/memory.hpp"
#include "ndcuda/ndarray.hpp"
#include "ndcuda/ndview.hpp"
#include "ndcuda/operand.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/ordering.hpp"
#include "ndcuda/random.hpp"
#include "ndcuda/reductions.hpp"
#include "ndcuda/runtime.hpp"
#include "ndcuda/slicing.hpp"
#include "ndcuda/space.hpp"
#include "ndcuda/stream.hpp"
#include "ndcuda/version.hpp"
#endif
