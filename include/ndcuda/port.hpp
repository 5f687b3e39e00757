// xtensor's names, for a program that moves over by its includes and one line:
//
//   namespace xt = ndcuda::port::managed;
//
// Including it makes the whole program follow xtensor where operators and members differ: in
// printing, in counting indices, and in never giving a named expression's old values. See
// docs/porting.md.
#pragma once

#include "ndcuda/detail/conventions.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/port/adapt.hpp"
#include "ndcuda/port/adaptor.hpp"
#include "ndcuda/port/constants.hpp"
#include "ndcuda/port/container.hpp"
#include "ndcuda/port/core_names.hpp"
#include "ndcuda/port/evaluation.hpp"
#include "ndcuda/port/fft.hpp"
#include "ndcuda/port/generators.hpp"
#include "ndcuda/port/histogram.hpp"
#include "ndcuda/port/manipulation.hpp"
#include "ndcuda/port/norms.hpp"
#include "ndcuda/port/printing.hpp"
#include "ndcuda/port/ranges.hpp"
#include "ndcuda/port/reductions.hpp"
#include "ndcuda/port/searching.hpp"
#include "ndcuda/port/shapes.hpp"
#include "ndcuda/port/unsupported.hpp"

// xtensor's own defaults, so that it does not mind them if it is included too.
#ifndef XTENSOR_DEFAULT_LAYOUT
#define XTENSOR_DEFAULT_LAYOUT ::xt::layout_type::row_major
#endif
#ifndef XTENSOR_DEFAULT_TRAVERSAL
#define XTENSOR_DEFAULT_TRAVERSAL ::xt::layout_type::row_major
#endif
#if !defined(XTENSOR_DEFAULT_ALLOCATOR) && !defined(XTENSOR_USE_XSIMD)
#define XTENSOR_DEFAULT_ALLOCATOR(T) std::allocator<T>
#endif

namespace ndcuda::detail {

template <std::size_t N>
inline constexpr bool takes_any_index_count<N> = true;

// It is set before any variable that a file defines after its includes.
inline const bool includes_port = (follows_xtensor = true);

}  // namespace ndcuda::detail

namespace ndcuda::port {

/// Lets named expressions keep their operands' old values, as they do without this header.
/// Otherwise, using one after a statement has written its operand throws `stale_error`.
inline void save_named_expressions(bool saves = true) { detail::port_saves_values = saves; }

/// On the CPU. It needs no GPU.
namespace host {
using array_space = space::host;
#include "ndcuda/port/in_space.inc"
}  // namespace host

/// Statements run on the GPU, and element loops on the CPU.
namespace managed {
using array_space = space::managed;
#include "ndcuda/port/in_space.inc"  // NOLINT(readability-duplicate-include)
}  // namespace managed

/// On the GPU alone. Element loops do not compile.
namespace device {
using array_space = space::device;
#include "ndcuda/port/in_space.inc"  // NOLINT(readability-duplicate-include)
}  // namespace device

}  // namespace ndcuda::port
