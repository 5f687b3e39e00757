// Everything but the integrations, which have their own headers.
#pragma once

#include "ndcuda/adapt.hpp"
#include "ndcuda/assign.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/element.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/expr.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/io.hpp"
#include "ndcuda/math.hpp"
#include "ndcuda/ndarray.hpp"
#include "ndcuda/ndview.hpp"
#include "ndcuda/operand.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/runtime.hpp"
#include "ndcuda/slicing.hpp"
#include "ndcuda/space.hpp"
