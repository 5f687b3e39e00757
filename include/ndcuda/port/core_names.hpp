// The names that the ports take from the core as they are. A new one goes here, or if xtensor's
// differs, into `ndcuda::native` with its own version in `common`. A test finds any that is
// missing.
//
// A using-directive would not do: `using namespace xt` would then see both versions of a name.
#pragma once

#include "ndcuda/fft.hpp"
#include "ndcuda/linalg.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/npy.hpp"
#include "ndcuda/sort.hpp"

// NOLINTBEGIN(misc-unused-using-decls, misc-unused-alias-decls)
namespace ndcuda::port::common {

namespace convolve_mode = ndcuda::convolve_mode;
namespace linalg = ndcuda::linalg;
namespace placeholders = ndcuda::placeholders;
namespace space = ndcuda::space;

// clang-format off
// Types
using ndcuda::bfloat16, ndcuda::device_ndarray, ndcuda::device_view, ndcuda::dtype;
using ndcuda::dtype_of, ndcuda::dynamic_rank, ndcuda::expr, ndcuda::extents, ndcuda::half;
using ndcuda::host_ndarray, ndcuda::host_view, ndcuda::indirect_view, ndcuda::managed_ndarray;
using ndcuda::managed_view, ndcuda::masked, ndcuda::name_of, ndcuda::ndarray, ndcuda::ndview;
using ndcuda::operand, ndcuda::operand_of, ndcuda::order, ndcuda::pinned_ndarray;
using ndcuda::pinned_view;

// Errors
using ndcuda::capture_error, ndcuda::compile_error, ndcuda::cuda_error, ndcuda::error;
using ndcuda::file_error, ndcuda::index_error, ndcuda::interop_error, ndcuda::linalg_error;
using ndcuda::memory_error, ndcuda::shape_error, ndcuda::stale_error;

// Elementwise math
using ndcuda::abs, ndcuda::acos, ndcuda::acosh, ndcuda::angle, ndcuda::arg, ndcuda::asin;
using ndcuda::asinh, ndcuda::atan, ndcuda::atan2, ndcuda::atanh, ndcuda::cast, ndcuda::cbrt;
using ndcuda::ceil, ndcuda::clip, ndcuda::conj, ndcuda::copysign, ndcuda::cos, ndcuda::cosh;
using ndcuda::cube, ndcuda::deg2rad, ndcuda::degrees, ndcuda::equal, ndcuda::erf, ndcuda::erfc;
using ndcuda::exp, ndcuda::exp2, ndcuda::expm1, ndcuda::fabs, ndcuda::fdim, ndcuda::floor;
using ndcuda::floor_divide, ndcuda::floor_mod, ndcuda::fma, ndcuda::fmax, ndcuda::fmin;
using ndcuda::fmod, ndcuda::greater, ndcuda::greater_equal, ndcuda::hypot, ndcuda::imag;
using ndcuda::isfinite, ndcuda::isinf, ndcuda::isnan, ndcuda::left_shift;
using ndcuda::less, ndcuda::less_equal, ndcuda::lgamma, ndcuda::log, ndcuda::log10, ndcuda::log1p;
using ndcuda::log2, ndcuda::maximum, ndcuda::minimum, ndcuda::nan_to_num, ndcuda::nearbyint;
using ndcuda::norm, ndcuda::not_equal, ndcuda::pow, ndcuda::rad2deg, ndcuda::radians, ndcuda::real;
using ndcuda::remainder, ndcuda::right_shift, ndcuda::rint, ndcuda::round, ndcuda::sign;
using ndcuda::sin, ndcuda::sinh, ndcuda::sqrt, ndcuda::square, ndcuda::tan, ndcuda::tanh;
using ndcuda::tgamma, ndcuda::trunc, ndcuda::where;

// Reductions and sorting
using ndcuda::amax, ndcuda::amin, ndcuda::count_nonzero, ndcuda::extreme, ndcuda::initial;
using ndcuda::keep_dims, ndcuda::logsumexp, ndcuda::nanmax, ndcuda::nanmin;
using ndcuda::prod, ndcuda::search_side, ndcuda::softmax, ndcuda::topk, ndcuda::topk_result;

// Views
using ndcuda::diagonal, ndcuda::ellipsis, ndcuda::expand_dims;
using ndcuda::flatten, ndcuda::flip, ndcuda::masked_view, ndcuda::moveaxis, ndcuda::newaxis;
using ndcuda::none, ndcuda::range, ndcuda::reshape_view, ndcuda::sliding_window_view;
using ndcuda::squeeze, ndcuda::swapaxes, ndcuda::transpose, ndcuda::view;
using ndcuda::drop, ndcuda::dynamic_view, ndcuda::filtration, ndcuda::index_view;
using ndcuda::keep, ndcuda::list_slice, ndcuda::range_slice, ndcuda::ravel, ndcuda::reshaped_view;
using ndcuda::strided_view, ndcuda::xdynamic_slice, ndcuda::xdynamic_slice_vector;
using ndcuda::xnone, ndcuda::xstrided_slice, ndcuda::xstrided_slice_vector;

// Elements, and memory from elsewhere
using ndcuda::accessor, ndcuda::acquire_ownership, ndcuda::axis_begin;
using ndcuda::axis_end, ndcuda::axis_iterator, ndcuda::axis_slice_begin, ndcuda::axis_slice_end;
using ndcuda::kernel_view, ndcuda::no_ownership;

// Joining and indexing
using ndcuda::concatenate, ndcuda::indices, ndcuda::meshgrid, ndcuda::pad_mode, ndcuda::put;
using ndcuda::put_along_axis, ndcuda::repeat, ndcuda::scatter_add, ndcuda::stack, ndcuda::take;
using ndcuda::take_along_axis, ndcuda::tril, ndcuda::triu, ndcuda::xtuple;

// Statements, copies and files
using ndcuda::assign, ndcuda::convert, ndcuda::convert_t, ndcuda::copy, ndcuda::copy_async;
using ndcuda::dump_npy, ndcuda::explain, ndcuda::inspect_npy, ndcuda::npy_info, ndcuda::outputs;
using ndcuda::to, ndcuda::to_device, ndcuda::to_host;

// The GPU
using ndcuda::advice, ndcuda::advise, ndcuda::capture, ndcuda::current_math_mode, ndcuda::device;
using ndcuda::device_allocator, ndcuda::device_of, ndcuda::device_properties, ndcuda::device_scope;
using ndcuda::enqueue, ndcuda::event, ndcuda::gpu_available, ndcuda::graph, ndcuda::iterate;
using ndcuda::iterate_while, ndcuda::loop_index, ndcuda::managed_allocator, ndcuda::math_mode;
using ndcuda::math_scope, ndcuda::ordering, ndcuda::pinned_allocator, ndcuda::pool_statistics;
using ndcuda::pool_stats, ndcuda::pool_usage, ndcuda::prefetch, ndcuda::priority, ndcuda::reads;
using ndcuda::set_device_allocator, ndcuda::set_ordering, ndcuda::statistics, ndcuda::stats;
using ndcuda::steps_taken, ndcuda::stream, ndcuda::stream_scope, ndcuda::synchronize;
using ndcuda::timing, ndcuda::trim, ndcuda::writes;
// clang-format on

}  // namespace ndcuda::port::common
// NOLINTEND(misc-unused-using-decls, misc-unused-alias-decls)
