// A job is one pass over memory: a straight-line program, and the operands that it runs on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "graph/node.hpp"

namespace ndcuda::detail {

// A statement that passes one of these limits is split into several jobs.
inline constexpr int max_inputs = 32;
inline constexpr int max_outputs = 32;
inline constexpr int max_operations = 256;

template <class T>
using list = std::pmr::vector<T>;

/// Indexes a list with the signed numbers that programs use.
template <class List>
decltype(auto) item(List& items, std::int64_t index) {
  return items[static_cast<std::size_t>(index)];
}

/// An input or output, broadcast to its job's shape.
struct job_operand {
  enum class kind : std::uint8_t { array, index, temporary };

  std::byte* address() const { return data + offset * size_of(type); }

  kind what = kind::array;
  dtype type = dtype::boolean;
  int temporary = -1;
  storage* memory = nullptr;  ///< For a temporary, this and `data` are set once it is allocated.
  std::byte* data = nullptr;
  std::int64_t offset = 0;         ///< In elements from `data`; for an index, its first value.
  std::int64_t strides[max_rank];  ///< Zero on axes of extent 1.
};

struct instruction {
  enum class kind : std::uint8_t { input, scalar, operation };

  kind what;
  dtype type;
  /// Earlier instructions for an operation; otherwise the first is the input's or scalar's number.
  std::array<int, 3> arguments;
  const operation* op;
};

struct job {
  explicit job(std::pmr::memory_resource* arena)
      : inputs(arena), outputs(arena), scalars(arena), program(arena), results(arena) {}

  int_span shape;
  list<job_operand> inputs;
  list<job_operand> outputs;
  list<scalar_bits> scalars;
  list<instruction> program;
  list<int> results;  ///< The instruction that each output receives.
  int operation_count = 0;
};

/// The name under which users know an operation.
inline std::string_view public_name(const operation& op) {
  const std::string_view name = op.name;
  return name.ends_with("_of") ? name.substr(0, name.size() - 3) : name;
}

}  // namespace ndcuda::detail
