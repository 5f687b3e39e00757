// Comes before the source of every `program`.
#pragma once

#include "ndcuda/detail/ops/type_code.hpp"

namespace ndcuda::detail {

// NVRTC tells the host nothing about types but mangled names. So the host asks for the name of
// `__ndcuda_answer<numbers<...>, T>`, and reads the numbers and the type out of it.
template <u64... Values>
struct numbers {};

/// A variable gives 0, the code of its elements, its size, and whether it is const.
template <class T, u64 Bytes = 0, bool IsConst = false>
struct facts_of {
  using type = numbers<0, code_of<T>::value.packed(), Bytes == 0 ? sizeof(T) : Bytes, IsConst>;
};
template <class T, u64 Bytes, bool IsConst>
struct facts_of<const T, Bytes, IsConst> : facts_of<T, Bytes, true> {};
template <class T, u64 N, u64 Bytes, bool IsConst>
struct facts_of<T[N], Bytes, IsConst> : facts_of<T, Bytes == 0 ? sizeof(T[N]) : Bytes, IsConst> {};
template <class T, u64 N, u64 Bytes, bool IsConst>
struct facts_of<const T[N], Bytes, IsConst> : facts_of<T[N], Bytes, true> {};

/// A kernel gives 1, and the code of each parameter.
template <class... Parameters>
struct facts_of<void(Parameters...)> {
  using type = numbers<1, code_of<Parameters>::value.packed()...>;

  /// Which of the parameters are a T.
  template <class T>
  using places_of = numbers<is_same<Parameters, T>...>;
};
template <class... Parameters>
struct facts_of<void (*)(Parameters...)> : facts_of<void(Parameters...)> {};

}  // namespace ndcuda::detail

// The host's questions follow the source, whose macros could replace any name but a reserved one.
template <class Numbers, class T>
__device__ char __ndcuda_answer;
template <class T>
using __ndcuda_facts = typename ndcuda::detail::facts_of<T>::type;
template <class Kernel, class T>
using __ndcuda_places = typename ndcuda::detail::facts_of<Kernel>::template places_of<T>;

namespace nd = ndcuda;
