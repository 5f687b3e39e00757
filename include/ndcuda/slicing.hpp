// Slicing. None of it copies: an array or view gives a view, and an expression an expression.
#pragma once

#include "ndcuda/slicing/axes.hpp"
#include "ndcuda/slicing/broadcast.hpp"
#include "ndcuda/slicing/complex_parts.hpp"
#include "ndcuda/slicing/index_view.hpp"
#include "ndcuda/slicing/reshape.hpp"
#include "ndcuda/slicing/slices.hpp"
#include "ndcuda/slicing/view.hpp"
