// A job is one pass over memory: a straight-line program, and the operands that it runs on.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "graph/node.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {

// A statement that passes one of these limits is split into several jobs.
inline constexpr int max_buffers = 32;  ///< Inputs, where shifted views of one buffer count as one.
inline constexpr int max_inputs = 256;
inline constexpr int max_outputs = 32;
inline constexpr int max_operations = 512;
inline constexpr int max_scalars = 1024;
inline constexpr int max_state_bytes = 128;

template <class T>
using list = std::pmr::vector<T>;

/// Indexes a list with the signed numbers that programs use.
template <class List>
decltype(auto) item(List& items, std::int64_t index) {
  return items[static_cast<std::size_t>(index)];
}

/// An input or output, broadcast to its job's shape. An output that is an index is not stored.
struct job_operand {
  enum class kind : std::uint8_t { array, index, temporary };

  std::byte* address() const { return data + offset * size_of(type); }

  kind what = kind::array;
  dtype type = dtype::boolean;
  int temporary = -1;
  storage* memory = nullptr;  ///< For a temporary, this and `data` are set once it is allocated.
  std::byte* data = nullptr;
  std::int64_t offset = 0;         ///< In elements from `data`; for an index, its first value.
  displacement moved;              ///< What an array's address still lacks.
  std::int64_t strides[max_rank];  ///< Zero on axes of extent 1.
};

/// An array that a job reaches by computed offsets, or the record of index faults.
struct addressed_operand {
  const node* leaf;
  job_operand array;  ///< Its strides are over `shape()`. The record has none.

  bool is_fault_record() const { return leaf->what == node::kind::fault_record; }
  use access() const { return leaf->what == node::kind::target ? use::write : use::read; }
  int_span shape() const { return leaf->inputs[0]->shape(); }
};

using argument_list = std::array<int, max_arity>;

struct instruction {
  enum class kind : std::uint8_t { input, scalar, operation, fold };

  std::span<const int> used() const {
    return std::span(arguments).first(op == nullptr ? 0 : static_cast<std::size_t>(op->arity));
  }

  kind what;
  dtype type;
  /// Earlier instructions for an operation or fold; otherwise the first is the input's or scalar's
  /// number. A scalar that is an address has the addressed operand's number second.
  argument_list arguments;
  const operation* op;
};

inline bool draws_random_numbers(const instruction& step) {
  return step.op != nullptr && step.op->custom == nullptr &&
         std::string_view(step.op->header) == "random";
}

struct job {
  enum class kind : std::uint8_t {
    elementwise,
    reduction,  ///< Math on each element, the folds, and then math on each result.
    scan,       ///< The same, with a result for each element.
    resident,   ///< Reductions whose results go back to each element of the row. GPU only.
  };

  explicit job(std::pmr::memory_resource* arena)
      : inputs(arena),
        outputs(arena),
        scalars(arena),
        scalar_leaves(arena),
        program(arena),
        results(arena),
        scratch(arena),
        textures(arena),
        addressed(arena) {}

  kind what = kind::elementwise;
  int_span shape;
  std::uint32_t folded_axes = 0;
  list<job_operand> inputs;
  list<job_operand> outputs;
  list<scalar_bits> scalars;
  list<const node*> scalar_leaves;  ///< Where they came from, or null.
  list<instruction> program;
  list<int> results;           ///< The instruction that each output receives.
  list<job_operand> scratch;   ///< Where a GPU kernel's blocks leave partial results, if they do.
  list<const node*> textures;  ///< It may read any of their texels.
  list<addressed_operand> addressed;
  /// A rank-0 job that each GPU thread runs first, if some operands are displaced. Its outputs are
  /// their displacements, and then positions that stop the kernel if they are negative.
  job* locator = nullptr;
  int displacement_count = 0;
  int buffer_count = 0;  ///< The inputs, less those that are shifted views of an earlier one.
  int operation_count = 0;
  int fold_count = 0;
  int state_bytes = 0;  ///< At least the size of all the folds' states in one struct.
};

/// Whether two operands walk one buffer in step, from the same or different starts.
inline bool are_shifted_views(int_span shape, const job_operand& a, const job_operand& b) {
  return a.memory == b.memory && a.temporary == b.temporary && a.what == b.what &&
         a.type == b.type && a.moved == b.moved && same_strides(shape, a.strides, b.strides);
}

inline bool is_new_buffer(int_span shape, std::span<const job_operand> known,
                          const job_operand& input) {
  return std::ranges::none_of(
      known, [&](const job_operand& each) { return are_shifted_views(shape, each, input); });
}

/// Adds a texture's leaf, unless another leaf of that texture is there.
inline void add_texture(list<const node*>& textures, const node& leaf) {
  const auto is_same_texture = [&](const node* known) { return known->memory == leaf.memory; };
  if (std::ranges::none_of(textures, is_same_texture)) textures.push_back(&leaf);
}

inline bool checks_indices(const job& work) {
  return work.locator != nullptr ||
         std::ranges::any_of(work.addressed, &addressed_operand::is_fault_record);
}

/// The input that is a step's position among random numbers, if an index is that, or else -1.
inline int counter_of(const job& work, const instruction& step) {
  if (!draws_random_numbers(step)) return -1;
  const instruction& position = item(work.program, step.arguments[0]);
  if (position.what != instruction::kind::input) return -1;
  const int input = position.arguments[0];
  return item(work.inputs, input).what == job_operand::kind::index ? input : -1;
}

/// Whether a fold takes many elements at once for much less than it would take them one by one.
inline bool gathers(const job& work) {
  return std::ranges::any_of(work.program, [](const instruction& step) {
    return step.what == instruction::kind::fold && step.op->fold != nullptr &&
           step.op->fold->gathers;
  });
}

/// Roughly what the program compiles to, in plain operations.
int instructions_in(const job& work);
int instructions_of(const instruction& step);

inline bool writes_by_offset(const job& work) {
  return std::ranges::any_of(work.addressed,
                             [](const auto& each) { return each.access() == use::write; });
}

inline bool is_within_limits(const job& work) {
  return work.buffer_count <= max_buffers && std::ssize(work.inputs) <= max_inputs &&
         std::ssize(work.outputs) <= max_outputs && std::ssize(work.scalars) <= max_scalars &&
         work.operation_count <= max_operations && work.state_bytes <= max_state_bytes;
}

/// When a job with folds needs an instruction's value. It may be both.
struct phases {
  bool before = false;  ///< A fold needs it.
  bool after = false;   ///< An output needs it, other than through a fold.
};

inline list<phases> phases_of(const job& work) {
  list<phases> needs(work.program.size(), work.program.get_allocator());
  for (const int result : work.results) item(needs, result).after = true;
  for (std::int64_t value = std::ssize(work.program) - 1; value >= 0; --value) {
    const instruction& step = item(work.program, value);
    const bool is_fold = step.what == instruction::kind::fold;
    for (const int used : step.used()) {
      item(needs, used).before |= is_fold || item(needs, value).before;
      item(needs, used).after |= !is_fold && item(needs, value).after;
    }
  }
  return needs;
}

/// The name under which users know an operation.
inline std::string_view public_name(const operation& op) {
  const std::string_view name = op.name;
  return op.custom == nullptr && name.ends_with("_of") ? name.substr(0, name.size() - 3) : name;
}

}  // namespace ndcuda::detail
