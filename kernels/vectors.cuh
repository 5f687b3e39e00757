// The commonest contiguous statement, in which a thread takes one aligned vector of each operand.
//
// kernels/strided.cuh gives the same instructions, but takes a sixth longer to compile: it has
// loops over a thread's items, and instantiates its loads for each operand and not for each type.
#pragma once

#include "kernels/indexing.cuh"

namespace ndcuda::detail {

template <class T, int Lanes>
struct lane_values {
  T of[Lanes];
};

template <class K, class T>
__forceinline__ lane_values<T, K::lanes> load_vector(const char* origin, const cursor<K>& at) {
  return same_bits<lane_values<T, K::lanes>>(load_chunk<sizeof(T) * K::lanes>(
      reinterpret_cast<const T*>(origin) + at.first, at.has_any()));
}

template <class K, class T>
__forceinline__ void store_vector(char* origin, const cursor<K>& at,
                                  const lane_values<T, K::lanes>& values) {
  T* const to = reinterpret_cast<T*>(origin) + at.first;
  const auto raw = same_bits<chunk<sizeof(values)>>(values);
  store_chunk(to, raw, at.has_all());
  if (at.has_all() || !at.has_any()) return;
#pragma unroll
  for (int i = 0; i < K::lanes; ++i) store_chunk(to + i, lane_in<sizeof(T)>(raw, i), at.has(i));
}

template <class K, class... Ops>
__forceinline__ void compute_vectors(const arguments<K>& args, const cursor<K>& at,
                                     lane_values<typename Ops::type, K::lanes>... values) {
#pragma unroll
  for (int i = 0; i < K::lanes; ++i) K::compute(args.scalars, at.has(i), values.of[i]...);
  ((Ops::is_stored ? store_vector(args.origins[Ops::slot], at, values) : void()), ...);
}

template <class K>
using vectors_arguments = arguments<K>;

template <class K, class... Ops>
__forceinline__ void run_vectors(const arguments<K>& args) {
  cursor<K> at{};
  at.place(args,
           (static_cast<typename K::index>(blockIdx.x) * K::threads + threadIdx.x) * K::lanes);
  follow_previous_kernel();
  compute_vectors<K, Ops...>(
      args, at,
      (Ops::is_read_before ? load_vector<K, typename Ops::type>(args.origins[Ops::slot], at)
                           : lane_values<typename Ops::type, K::lanes>{})...);
}

}  // namespace ndcuda::detail
