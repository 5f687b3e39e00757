// The boundary to the compiled code that reads and writes by computed index.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ndcuda/detail/apply.hpp"
#include "ndcuda/detail/indexer.hpp"
#include "ndcuda/detail/placement.hpp"
#include "ndcuda/expr.hpp"

namespace ndcuda {

/// What `pad` puts beyond the ends of `1 2 3`.
enum class pad_mode : std::uint8_t {
  constant,         ///< `0 0 | 1 2 3 | 0 0`, or another value.
  edge,             ///< `1 1 | 1 2 3 | 3 3`
  symmetric,        ///< `2 1 | 1 2 3 | 3 2`
  reflect,          ///< `3 2 | 1 2 3 | 2 1`
  wrap,             ///< `2 3 | 1 2 3 | 1 2`
  periodic = wrap,  ///< xtensor's other name for it.
};

namespace detail {

/// Indices of type int64 or uint64. With no axis, they are row-major positions.
struct index_choice {
  indexer call;
  node_ptr indices;
  std::optional<std::int64_t> axis;
};

/// A vector of a few int64 values, as a formula that needs no memory.
node_ptr listed_node(int_span values);

node_ptr taken_node(const node_ptr& source, const index_choice& chosen);

/// `values` have the destination's type.
void scatter(const array_ref& destination, const index_choice& chosen, const node_ptr& values,
             memory_kind where);

/// The same into an indirect view.
void scatter(const array_ref& first, const placement& place, const index_choice& chosen,
             const node_ptr& values, memory_kind where);

enum class combining : std::uint8_t { replace, add };

/// Writes at int64 positions of a packed vector, and skips those that lie outside it.
void scatter_inside(const array_ref& destination, const node_ptr& positions, const node_ptr& values,
                    combining how, memory_kind where);

/// A packed vector, at the start of its block.
struct new_elements {
  allocation block;
  std::int64_t count = 0;
};

/// The values where a `bool` mask holds, in row-major order. The mask broadcasts to them.
new_elements filtered_on_gpu(const node_ptr& values, const node_ptr& mask, memory_kind where);

/// The parts have one type.
node_ptr concatenated_node(std::span<const node_ptr> parts, std::int64_t axis);
node_ptr stacked_node(std::span<const node_ptr> parts, std::int64_t axis);

node_ptr rolled_node(const node_ptr& source, std::int64_t shift, std::optional<std::int64_t> axis);

struct margins {
  margins() = default;
  margins(integer first, integer last) : before(first.value), after(last.value) {}

  std::int64_t before = 0;
  std::int64_t after = 0;
};

/// One pair of margins serves every axis.
node_ptr padded_node(const node_ptr& source, std::span<const margins> widths, pad_mode mode,
                     const node_ptr& value);

/// The counts line up with the last axes.
node_ptr tiled_node(const node_ptr& source, int_span counts);

node_ptr repeated_node(const node_ptr& source, std::int64_t count, std::int64_t axis);

/// `ends` are the running sums of the counts, of which `least` is the smallest.
node_ptr repeated_node(const node_ptr& source, const node_ptr& ends, std::int64_t least,
                       std::int64_t total, std::int64_t axis);

struct bin_range {
  double left;
  double right;
  bool is_from_values = false;  ///< NumPy then computes a float's edges in float.
};

/// The bin of each real float among `bins` equal ones, or a number that is none of them.
/// Throws if there can be no such bins.
node_ptr bin_node(const node_ptr& values, std::int64_t bins, const bin_range& range);

/// The same for floats or doubles, among the bins that some doubles bound. `known` are those
/// `edges`.
node_ptr bin_node(const node_ptr& values, const node_ptr& edges, std::span<const double> known);

enum class window_mode : std::uint8_t { valid, same, full };

/// `sum` is a `window_sum` of no fixed size, and `tap` its `multiply_add`. `weights` have their
/// result type.
node_ptr convolved_node(const operation& sum, const operation& tap, const node_ptr& source,
                        const node_ptr& weights, window_mode mode);

/// An expression of the given rank, with the type and space of `E`.
template <class E, std::size_t Rank = rank_of<E>, class... Others>
auto expr_like(node_ptr value) {
  check_same_processor<space_of<E>, space_of<Others>...>();
  return access::make_expr<expr<value_of<E>, Rank, joint_space<space_of<E>, space_of<Others>...>>>(
      std::move(value));
}

}  // namespace detail
}  // namespace ndcuda
