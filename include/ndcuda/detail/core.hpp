// The boundary between the typed headers and the compiled library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "ndcuda/detail/layout.hpp"
#include "ndcuda/detail/node_ptr.hpp"
#include "ndcuda/element.hpp"
#include "ndcuda/space.hpp"

namespace ndcuda::detail {

class storage;
using storage_ptr = std::shared_ptr<storage>;

/// An array or view with its type erased. It borrows from the handle that made it.
struct array_ref {
  const storage_ptr* owner = nullptr;
  void* data = nullptr;
  dtype type = dtype::boolean;
  int_span shape;
  int_span strides;
  /// For an indirect view, the bytes from `data` to its first element. See graph/displacement.hpp.
  node_ptr displacement = nullptr;
};

struct allocation {
  storage_ptr owner;
  void* data = nullptr;
};

/// Allocates room for a layout with non-negative strides.
allocation allocate(memory_kind kind, const layout& elements, dtype type);

/// The same for an array that users see. Each copy of its `owner` counts as sharing it.
allocation allocate_array(memory_kind kind, const layout& elements, dtype type);

/// Checks memory that someone else allocated, and keeps `owner` until its last use has finished.
storage_ptr borrow(memory_kind kind, const void* data, const layout& elements, dtype type,
                   std::shared_ptr<const void> owner);

/// Throws for the null storage of a default-constructed or moved-from handle.
void check_has_storage(const char* operation, const storage_ptr& memory);

enum class use : std::uint8_t { read, write };

/// Saves the expressions that outlive a write, for code that may make one. None becomes stale.
void before_unseen_writes(const array_ref& array);

/// Waits until the CPU may use the elements. A write counts as an unseen one.
void wait_for_cpu(const array_ref& array, use what);

/// Whether this thread is inside `capture`.
bool is_capturing() noexcept;

/// Applies a functor to `count` dense elements. The output may be exactly one of the inputs.
using host_loop = void (*)(void* output, const void* const* inputs, std::int64_t count);

/// The loops take this many elements at a time. A fixed trip count lets g++ vectorise at -O2, where
/// it will not add a remainder loop itself.
inline constexpr int vector_group = 16;

/// Rows of dense elements, `pitch` elements apart.
struct host_rows {
  const void* first;
  std::int64_t pitch;
  std::int64_t width;
  std::int64_t height;
};

/// A fold's loops over dense states, for the CPU.
struct folding {
  int state_size;
  void (*clear)(void* state);
  host_loop combine;
  void (*finish)(void* output, const void* states, std::int64_t count, std::int64_t folded);

  // A fold of elements alone has these two.

  /// Lifts an element from each of four inputs, and combines them in pairs.
  host_loop lift_four = nullptr;
  /// Scans down each column of states, and leaves its last result in `totals`. If it `continues`,
  /// those are combined into each result. The output may be null.
  void (*scan)(void* output, const host_rows& states, void* totals, bool continues) = nullptr;

  /// A fold of elements and positions has this one, and no other way to lift them. It gives each
  /// column's state. `positions` are the first row's, and `step`, which is not negative, is what
  /// each row adds.
  void (*locate)(void* states, const host_rows& elements, const std::int64_t* positions,
                 std::int64_t step) = nullptr;

  bool gathers = false;   ///< Whether it has `gather`. See detail/ops/folds.hpp.
  bool is_plain = false;  ///< Whether lifting only converts, and finishing does nothing.
};

inline constexpr int max_arity = 8;

struct custom_code;

/// A functor or fold at fixed operand types.
struct operation {
  const char* name;
  const char* header;  ///< In detail/ops, without the extension.
  std::uint64_t id;    ///< A hash of the name and the types.
  dtype result;
  int arity;
  host_loop run_on_host;    ///< For a fold, this lifts elements to states.
  bool has_effect = false;  ///< On the GPU, it is also told whether its lane holds an element.
  offset_write writes = offset_write::none;
  const folding* fold = nullptr;
  const custom_code* custom = nullptr;  ///< The GPU's code, if that is not in detail/ops.
  /// For one that promotes small integers: the same, truncated to the size of the smallest.
  const operation* narrowed = nullptr;
  bool is_fast = false;  ///< Whether the GPU may contract or approximate it.
};

/// The operation itself, or inside a fast `math_scope` its fast twin, if it has one.
const operation& in_current_mode(const operation& op);

node_ptr array_node(const array_ref& array);
/// Always the elements themselves, where `array_node` makes valid `bool`s of other code's bytes.
node_ptr stored_node(const array_ref& array);
node_ptr scalar_node(dtype type, const void* value, int_span shape);

/// An int64 expression whose value is the position that `positions` gives each index.
node_ptr index_node(const layout& positions);

/// Broadcasts the inputs together. With default arguments, each caller would compile the
/// destruction of the nulls.
node_ptr operation_node(const operation& op, node_ptr first);
node_ptr operation_node(const operation& op, node_ptr first, node_ptr second);
node_ptr operation_node(const operation& op, node_ptr first, node_ptr second, node_ptr third);

/// The same for any arity. It moves from the inputs.
node_ptr operation_node(const operation& op, std::span<node_ptr> inputs);

/// For a `where`, `&&` or `||`: the same value, which checks only the indices that it uses.
node_ptr with_guarded_indices(const node_ptr& choice);

/// The calls that may have to put a signed number and a uint64 in one type.
enum class sign_checker : std::uint8_t { where, floor_divide, join };

/// These throw `index_error` for a number whose sign would change.
std::uint64_t checked_unsigned(sign_checker call, std::int64_t value);
std::int64_t checked_signed(sign_checker call, std::uint64_t value);

/// The same for an int64 node, whose elements are checked as indices are, when a statement runs.
node_ptr unsigned_node(sign_checker call, const node_ptr& value);

/// These take the name of the user's call, for errors about the axes. A `position` must be
/// what `position_node` gives for the same axes, in any integer type.
node_ptr reduction_node(const char* name, const operation& op, int_span axes, bool keeps_axes,
                        node_ptr value, node_ptr position = nullptr);
/// The fold's state must be its result, and lifting must only convert.
node_ptr scan_node(const char* name, const operation& op, std::int64_t axis, node_ptr value);

/// Each element's row-major position among `axes`.
node_ptr position_node(const char* operation, int_span shape, int_span axes);
std::int64_t folded_count(const char* operation, int_span shape, int_span axes);
void check_has_elements(const char* operation, int_span shape, int_span axes);

/// A borrowed callable from layout to layout.
class layout_map {
 public:
  template <class F>
  explicit layout_map(const F& map)
      : map_(&map), call_([](const void* erased, const layout& from) -> layout {
          return (*static_cast<const F*>(erased))(from);
        }) {}

  layout operator()(const layout& from) const { return call_(map_, from); }

 private:
  const void* map_;
  layout (*call_)(const void*, const layout&);
};

node_ptr mapped_node(const node_ptr& root, layout_map map);
/// The same, in a form that only these two, `operation_node`, `held_node` and `execute` take.
node_ptr deferred_slice(const node_ptr& root, layout_map map);
node_ptr reshaped_node(const node_ptr& root, int_span shape);
int_span shape_of(const node& value);

/// A destination, and the value of the same type to broadcast into it.
struct assignment {
  array_ref destination;
  node_ptr value;
};

/// Runs the assignments as one statement, for operands whose joint space is `where`. Only a
/// single one may have deferred slices.
void execute(std::span<const assignment> statement, memory_kind where);

/// Computes a value for its indexed writes alone.
void execute_effect(const node_ptr& effect, memory_kind where);

/// Describes what `execute` would do. A destination with no owner stands for a new array.
std::string describe(std::span<const assignment> statement, memory_kind where);

/// Runs an assignment between any two spaces, and waits for one between the CPU and the GPU.
void transfer(const assignment& copy, memory_kind to, memory_kind from);

/// Queues an assignment to or from `pinned`, which is its destination or its value's only array.
void transfer_async(const assignment& copy, const array_ref& pinned, bool is_upload);

/// Runs an assignment whose value may be on another GPU than its destination.
void copy_on_gpus(const assignment& copy, memory_kind where);

/// Reads the only element of an array or expression in `from`.
void read_item(const node_ptr& value, memory_kind from, void* item);

}  // namespace ndcuda::detail
