// Turns a functor and its operand types into the descriptor that expression nodes carry.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/core.hpp"
#include "ndcuda/detail/ops/complex_math.hpp"
#include "ndcuda/detail/ops/functions.hpp"

#if defined(__CUDACC__) || defined(__clang__)
#define NDCUDA_INDEPENDENT_ITERATIONS
#else
#define NDCUDA_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace ndcuda::detail {

/// The base of functors that read several parts of one array at once. The hardware's prefetcher
/// follows those poorly, though it does better than this one on plain elementwise math.
struct prefetching {};

NDCUDA_BEGIN_EXACT_MATH

// Narrow elements would ask for each cache line several times.
template <class T>
[[gnu::always_inline]] inline void prefetch_beyond([[maybe_unused]] const T* group) {
  if constexpr (sizeof(T) >= 4) {
    constexpr std::uintptr_t distance = 8192;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside the array
    const auto* ahead = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(group) + distance);
    __builtin_prefetch(ahead, 0, 2);
  }
}

template <class Functor, class Result, class... In>
void apply_elementwise(Result* output, std::int64_t count, const In*... inputs) {
  std::int64_t first = 0;
  for (; first + vector_group <= count; first += vector_group) {
    if constexpr (std::is_base_of_v<prefetching, Functor>) (prefetch_beyond(inputs + first), ...);
    NDCUDA_INDEPENDENT_ITERATIONS
    for (std::int64_t i = 0; i < vector_group; ++i) {
      output[first + i] = convert<Result>(Functor{}(inputs[first + i]...));
    }
  }
  for (; first < count; ++first) output[first] = convert<Result>(Functor{}(inputs[first]...));
}

template <class Functor, class Result, class... In>
void run_block(void* output, const void* const* inputs, std::int64_t count) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    apply_elementwise<Functor>(static_cast<Result*>(output), count,
                               static_cast<const In*>(inputs[I])...);
  }(std::index_sequence_for<In...>{});
}

NDCUDA_END_EXACT_MATH

// A compiler will not vectorise these, because the C functions may set errno.
template <>
void run_block<ops::sqrt_of, f32, f32>(void* output, const void* const* inputs, std::int64_t count);
template <>
void run_block<ops::sqrt_of, f64, f64>(void* output, const void* const* inputs, std::int64_t count);

// FNV-1a.
constexpr std::uint64_t operation_id(const char* name, std::initializer_list<dtype> types) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&hash](std::uint64_t byte) { hash = (hash ^ byte) * 0x100000001b3; };
  for (; *name != '\0'; ++name) mix(static_cast<unsigned char>(*name));
  for (const dtype type : types) mix(static_cast<std::uint64_t>(type));
  return hash;
}

template <class Functor, class Result, class... In>
inline constexpr operation narrowed_operation_for = {
    .name = Functor::name,
    .header = Functor::header,
    .id = 0,  // only the CPU runs it
    .result = dtype_of<Result>,
    .arity = static_cast<int>(sizeof...(In)),
    .run_on_host = &run_block<Functor, Result, In...>,
};

template <class Functor, class Result, class... In>
constexpr const operation* find_narrowed() {
  constexpr bool has_bytes = (is_one_of<In, i8, u8> || ...);
  if constexpr (!is_same<Result, i32> || requires { Functor::has_effect; }) {
    return nullptr;
  } else if constexpr (has_bytes || (is_one_of<In, i16, u16> || ...)) {
    return &narrowed_operation_for<Functor, choose_t<has_bytes, u8, u16>, In...>;
  } else {
    return nullptr;
  }
}

template <class Functor>
constexpr offset_write write_of() {
  if constexpr (requires { Functor::writes; }) {
    return Functor::writes;
  } else {
    return offset_write::none;
  }
}

/// `Result` and `In` are kernel types.
template <class Functor, class Result, class... In>
inline constexpr operation operation_for = {
    .name = Functor::name,
    .header = Functor::header,
    .id = operation_id(Functor::name, {dtype_of<Result>, dtype_of<In>...}),
    .result = dtype_of<Result>,
    .arity = static_cast<int>(sizeof...(In)),
    .run_on_host = &run_block<Functor, Result, In...>,
    .has_effect = requires { Functor::has_effect; },
    .writes = write_of<Functor>(),
    .narrowed = find_narrowed<Functor, Result, In...>(),
};

/// Converts a node of element type `From` to `To`.
template <class To, class From>
node_ptr converted_node(node_ptr value) {
  using to = kernel_t<To>;
  using from = kernel_t<From>;
  constexpr bool drops_imaginary = is_complex<from> && !is_complex<to> && !is_same<to, bool>;
  static_assert(!drops_imaginary,
                "a complex value does not convert to a real one: use nd::real or nd::abs");
  if constexpr (is_same<to, from> || drops_imaginary) {
    return value;
  } else {
    return operation_node(operation_for<ops::cast, to, from>, std::move(value));
  }
}

}  // namespace ndcuda::detail

#undef NDCUDA_INDEPENDENT_ITERATIONS
