// The immutable nodes of an expression.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "graph/displacement.hpp"
#include "graph/reference_count.hpp"
#include "layout/overlap.hpp"
#include "named/name_state.hpp"
#include "ndcuda/detail/core.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// A scalar of any element type, from its first byte and zero-padded.
using scalar_bits = std::array<std::uint64_t, 2>;

/// An operation that is defined at run time. See jit/custom_code.hpp.
struct custom_code {
  std::string symbol;                  ///< The functor's or fold's type.
  std::string source;                  ///< What defines that, at global scope.
  const operation* combine = nullptr;  ///< A fold's function, whose source must come first.
  scalar_bits identity{};              ///< A fold's.
};

/// False for a function that is only CUDA source.
inline bool can_run_on_cpu(const operation& op) {
  return op.run_on_host != nullptr || (op.fold != nullptr && op.fold->locate != nullptr);
}

class memory_set {
 public:
  void add(memory_kind kind) { bits_ |= bit_of(kind); }
  void add(memory_set more) { bits_ |= more.bits_; }
  bool has(memory_kind kind) const { return (bits_ & bit_of(kind)) != 0; }

 private:
  static std::uint8_t bit_of(memory_kind kind) {
    return static_cast<std::uint8_t>(1U << static_cast<unsigned>(kind));
  }

  std::uint8_t bits_ = 0;
};

/// Walks over graphs recurse no deeper than this.
inline constexpr int recursion_limit = 64;

/// The most nodes of a plain graph, where one that is shared counts each time.
inline constexpr int max_plain_size = 1024;

struct node {
  enum class kind : std::uint8_t {
    array,      ///< The elements at `data`, through `elements`.
    displaced,  ///< The same, moved by the displacement that is input 0.
    scalar,     ///< `value` everywhere.
    index,      ///< The positions that `elements` gives.
    operation,  ///< `op` on the broadcast inputs.
    slice,      ///< Input 0 at some row-major positions. See graph/deferred_slices.hpp.
    staged,     ///< Input 0, computed into a row-major temporary and read through `elements`.
    // These are single uint64 values that are not known until a statement runs.
    source,  ///< The lowest address of input 0, an array or staged node that is read by offset.
    target,  ///< The same for an array that is written by offset.
    fault_record,  ///< Where an index that is out of range is noted.
    replayed,      ///< `value`, but input 0 in the capture whose replays refresh that array.
    // Only staged nodes have these as inputs.
    reduction,  ///< `op` folded along `axes` of the inputs, which keep extent 1.
    scan,       ///< The running fold along the one axis in `axes`.
  };

  node(kind of_kind, dtype of_type, std::uint8_t shelf)
      : what(of_kind), type(of_type), named(shelf) {}
  node(const node&) = delete;
  node& operator=(const node&) = delete;
  ~node() {
    for (node_ptr* input = inputs.data(); input != inputs.data() + max_arity && *input; ++input)
      input->~node_ptr();
  }

  int_span shape() const { return elements.extents(); }
  bool is_fold() const { return what >= kind::reduction; }

  bool is_array() const { return what <= kind::displaced; }
  bool is_in_memory() const { return is_array() || what == kind::staged; }

  /// Whether it is one value everywhere, which a kernel gets as an argument.
  bool is_uniform() const { return what == kind::scalar || (what >= kind::source && !is_fold()); }

  /// Whether it is a little elementwise math on arrays, positions and single scalars.
  bool is_plain() const { return tree_size <= max_plain_size && depth < recursion_limit; }

  /// If not, a walk comes to it only once.
  bool is_shared() const { return owners.references() > 1; }

  /// A texture is a scalar: its handle, which `memory` keeps alive. Input 0 is the array that it
  /// shows. Input 1, if there is one, is where that must be copied for the hardware to read it.
  bool is_texture() const { return what == kind::scalar && memory; }
  const node& texels() const { return *inputs[inputs[1] ? 1 : 0]; }

  /// The inputs whose values it means, up to the first null.
  std::span<const node_ptr> operands() const {
    return std::span(inputs).first(is_texture() ? 1 : max_arity);
  }

  /// Every maker of nodes calls these, for an array's storage and for each operand.
  void set_memory(storage_ptr owner);
  void inherit(const node& operand) {
    // No `where` guards a view's index, so that check is left out.
    if (operand.checks_indices && what != kind::displaced) checks_indices = true;
    reads_cpu_memory |= operand.reads_cpu_memory;
    memories.add(operand.memories);
    reads = reads.joined(operand.reads);
    if (operand.lost != nullptr && lost == nullptr) lost = operand.lost;
  }

  mutable reference_count owners;
  kind what;
  dtype type;
  std::int64_t depth = 0;  ///< The longest path to a node with no inputs.
  std::int64_t level = 0;  ///< As `depth`, counting only staged nodes and folds.
  std::uint32_t axes = 0;
  int tree_size = max_plain_size + 1;  ///< That is its value for whatever cannot be plain.
  bool has_slices = false;
  bool checks_indices = false;    ///< Whether the fault record is among the nodes below.
  bool reads_cpu_memory = false;  ///< Whether element access can reach any of `reads`.
  memory_set memories;            ///< The kinds of the arrays below.
  byte_range reads;               ///< It spans the storage of every array below, but for saves.
  const node* lost = nullptr;     ///< An array below whose values have gone, which makes it stale.
  mutable name_state named;
  storage_ptr memory;
  std::byte* data = nullptr;
  scalar_bits value{};
  const operation* op = nullptr;
  union {  // so that the destructor can stop at the first null
    std::array<node_ptr, max_arity> inputs{};
  };
  layout elements;  ///< Scalars and operations use only its shape.
};

/// A node that its maker may still change.
struct fresh_node : node_ptr {
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): they only drop the const
  node* operator->() const noexcept { return const_cast<node*>(get()); }
  node& operator*() const noexcept { return *operator->(); }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)
};

inline array_ref ref_of(const node& array) {
  return {&array.memory,
          array.data + array.elements.offset * size_of(array.type),
          array.type,
          array.shape(),
          array.elements.steps(),
          array.what == node::kind::displaced ? array.inputs[0] : nullptr};
}

inline footprint footprint_of(const array_ref& array) {
  footprint result = {array.data, size_of(array.type), array.shape, array.strides.data()};
  if (array.displacement) result.moves = moves_of(*array.displacement);
  return result;
}

fresh_node new_node(node::kind what, dtype type);

node_ptr fault_record_node();

/// A reduction or scan along the same axes as `model`.
node_ptr fold_like(const node& model, const operation& op, node_ptr value, node_ptr position);

/// Reads `source` from a temporary, through a layout over its row-major positions.
node_ptr staged_node(node_ptr source, const layout& elements);

/// A node like this one, which has no slices. No expression holds it.
fresh_node copy_of(const node& original);

/// A node like this one, on other inputs of the same shapes and types.
node_ptr with_inputs(const node& original, std::array<node_ptr, max_arity> inputs);

/// A leaf like this one, under another layout.
node_ptr with_layout(const node& leaf, const layout& elements);

/// The same for an array or displaced node, with another displacement too.
node_ptr with_displacement(const node& leaf, const layout& elements, node_ptr bytes);

/// Rebuilds a graph, once for each shared node. `replace` gets each leaf with its layout broadcast
/// to the root's shape. If it gives null for one, so does this.
node_ptr with_leaves_replaced(const node_ptr& root,
                              const std::function<node_ptr(const node&, const layout&)>& replace);

/// Some node of the graph that passes the test, or null. Each shared node is tested once.
const node* find_node(const node& root, const std::function<bool(const node&)>& test);

/// A `source` or `target` node for a non-empty array or staged node.
node_ptr address_node(node::kind what, node_ptr elements);

}  // namespace ndcuda::detail
