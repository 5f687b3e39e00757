// Where elements live, and so where work on them runs.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace ndcuda {

namespace space {
struct device {};   ///< GPU memory. Work runs on the GPU.
struct host {};     ///< Ordinary memory. Work runs on the CPU, and needs no GPU or driver.
struct pinned {};   ///< Page-locked memory, which is quick to transfer. Work runs on the CPU.
struct managed {};  ///< Memory that both can reach. Work mostly runs on the GPU.
struct any {};      ///< An expression with no arrays in it, which adopts the space around it.
}  // namespace space

namespace detail {

enum class memory_kind : std::uint8_t { device, host, pinned, managed };

constexpr bool runs_on_gpu(memory_kind kind) {
  return kind == memory_kind::device || kind == memory_kind::managed;
}

template <class S>
concept gpu_space = std::same_as<S, space::device> || std::same_as<S, space::managed>;
template <class S>
concept cpu_space = std::same_as<S, space::host> || std::same_as<S, space::pinned>;
template <class S>
concept memory_space = gpu_space<S> || cpu_space<S>;
template <class S>
concept cpu_reachable = cpu_space<S> || std::same_as<S, space::managed>;

template <class... S>
inline constexpr bool any_on_device = (std::same_as<S, space::device> || ...);

/// Whether one processor can reach them all.
template <class... S>
concept same_processor = !(any_on_device<S...> && (cpu_space<S> || ...));

/// Whether a copy between them needs no transfer.
template <class To, class From>
concept same_side = !(gpu_space<To> && cpu_space<From>) && !(cpu_space<To> && gpu_space<From>);

template <class From, class To>
concept space_converts_to = std::same_as<From, To> || std::same_as<From, space::any> ||
                            (gpu_space<From> && std::same_as<To, space::device>) ||
                            (cpu_space<From> && std::same_as<To, space::host>);

template <class S, class... Operands>
inline constexpr bool all_in =
    ((std::same_as<Operands, S> || std::same_as<Operands, space::any>) && ...);

/// The space of an expression whose operands are in `S...`. Managed ones go with any others.
template <class... S>
using joint_space = std::conditional_t<
    all_in<space::any, S...>, space::any,
    std::conditional_t<
        all_in<space::managed, S...>, space::managed,
        std::conditional_t<all_in<space::pinned, S...>, space::pinned,
                           std::conditional_t<any_on_device<S...>, space::device, space::host>>>>;

/// Where an expression's result goes when nothing else decides.
template <class S>
using home_space = std::conditional_t<std::same_as<S, space::any>, space::device, S>;

template <class S>
inline constexpr memory_kind kind_of = std::same_as<S, space::host>      ? memory_kind::host
                                       : std::same_as<S, space::pinned>  ? memory_kind::pinned
                                       : std::same_as<S, space::managed> ? memory_kind::managed
                                                                         : memory_kind::device;

}  // namespace detail
}  // namespace ndcuda
