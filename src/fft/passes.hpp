// The elementwise statements around a transform.
#pragma once

#include "ndcuda/detail/fft.hpp"

namespace ndcuda::detail {

/// Gives `value` itself for a factor of 1.
node_ptr scaled_node(node_ptr value, double factor);

/// The part of `value` that lies within `shape`.
node_ptr cropped_node(node_ptr value, int_span shape);

/// Writes `value` to the start of each axis, and zeros after it.
void write_padded(const array_ref& target, const node_ptr& value, memory_kind where);

/// Removes what no real signal's spectrum could hold. NumPy ignores it, but cuFFT may not.
void make_hermitian(const fft_problem& problem, const array_ref& spectrum, memory_kind where);

}  // namespace ndcuda::detail
