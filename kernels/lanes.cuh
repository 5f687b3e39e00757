// Loads and stores of a thread's lanes in global memory.
#pragma once

#include "kernels/indexing.cuh"

namespace ndcuda::detail {

template <class T>
__forceinline__ T read(const void* address, bool is_wanted) {
  return same_bits<T>(load_chunk<sizeof(T)>(address, is_wanted));
}

template <class T>
__forceinline__ void write(void* address, const T& value, bool is_wanted) {
  store_chunk(address, same_bits<chunk<sizeof(T)>>(value), is_wanted);
}

/// `Bytes` from any address, of which [begin, end) matter. Only chunks that hold those are read.
template <int Bytes>
__forceinline__ chunk<Bytes> read_shifted(const char* address, bool is_wanted, int begin, int end) {
  constexpr int count = Bytes / 4;
  const int skew = static_cast<int>(reinterpret_cast<u64>(address)) & (Bytes - 1);
  auto low = load_chunk<Bytes>(address - skew, is_wanted && begin < Bytes - skew);
  const auto high = load_chunk<Bytes>(address - skew + Bytes, is_wanted && end > Bytes - skew);

  u32 words[2 * count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    words[i] = low.words[i];
    words[count + i] = high.words[i];
  }
  // Selecting by halves keeps the words in registers, where indexing by `skew` would not.
#pragma unroll
  for (int jump = count / 2; jump > 0; jump /= 2) {
#pragma unroll
    for (int i = 0; i < count + jump; ++i)
      words[i] = (skew & 4 * jump) != 0 ? words[i + jump] : words[i];
  }
#pragma unroll
  for (int i = 0; i < count; ++i) low.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
  return low;
}

template <class Op, class K, int Lanes>
__forceinline__ typename K::index lane_offset(const arguments<K>& args, const cursor<K, Lanes>& at,
                                              int lane) {
  constexpr int c = Op::stride_class;
  if constexpr (Op::how == reach::splat) {
    return at.row.of[c];
  } else if constexpr (Op::how == reach::gathered) {
    return at.row.template plus<0, K::lane_rank>(args, at.first + lane).of[c];
  } else if constexpr (Op::how == reach::strided) {
    return at.row.of[c] + (at.first + lane) * static_cast<typename K::index>(args.strides[c][0]);
  } else {
    return at.row.of[c] + (Op::how == reach::reversed ? -at.first - lane : at.first + lane);
  }
}

template <class Op, class K, int Lanes>
__forceinline__ char* lane_address(const arguments<K>& args, const cursor<K, Lanes>& at, int lane) {
  auto* const origin = reinterpret_cast<typename Op::type*>(args.origins[Op::slot]);
  if constexpr (Op::how == reach::unit || Op::how == reach::aligned) {
    return reinterpret_cast<char*>(origin + lane_offset<Op>(args, at, 0) + lane);
  } else {
    return reinterpret_cast<char*>(origin + lane_offset<Op>(args, at, lane));
  }
}

/// Lanes outside the row get values that are safe to compute with, and are never stored.
template <class Op, class K, class T, int Lanes>
__forceinline__ void load(const arguments<K>& args, const cursor<K, Lanes>& at,
                          T (&values)[Lanes]) {
  constexpr int size = sizeof(T);
  if constexpr (Op::is_index) {
#pragma unroll
    for (int i = 0; i < Lanes; ++i) {
      values[i] = reinterpret_cast<i64>(args.origins[Op::slot]) + lane_offset<Op>(args, at, i);
    }
  } else if constexpr (Op::how == reach::splat) {
    const T value = read<T>(lane_address<Op>(args, at, 0), at.has_any());
#pragma unroll
    for (int i = 0; i < Lanes; ++i) values[i] = value;
  } else if constexpr (Op::how == reach::aligned) {
    const auto raw = load_chunk<size * Lanes>(lane_address<Op>(args, at, 0), at.has_any());
    memcpy(values, &raw, sizeof(raw));
  } else if constexpr (Op::how == reach::shifted) {
    const auto raw = read_shifted<size * Lanes>(lane_address<Op>(args, at, 0), at.has_any(),
                                                size * at.begin(), size * at.end());
    memcpy(values, &raw, sizeof(raw));
  } else if constexpr (Op::how == reach::reversed) {
    const auto raw =
        read_shifted<size * Lanes>(lane_address<Op>(args, at, Lanes - 1), at.has_any(),
                                   size * (Lanes - at.end()), size * (Lanes - at.begin()));
    T backwards[Lanes];
    memcpy(backwards, &raw, sizeof(raw));
#pragma unroll
    for (int i = 0; i < Lanes; ++i) values[i] = backwards[Lanes - 1 - i];
  } else {
#pragma unroll
    for (int i = 0; i < Lanes; ++i) values[i] = read<T>(lane_address<Op>(args, at, i), at.has(i));
  }
}

template <class Op, class K, class T, int Lanes>
__forceinline__ void store(const arguments<K>& args, const cursor<K, Lanes>& at,
                           const T (&values)[Lanes]) {
  if constexpr (Op::how == reach::aligned) {
    chunk<sizeof(values)> raw;
    memcpy(&raw, values, sizeof(raw));
    store_chunk(lane_address<Op>(args, at, 0), raw, at.has_all());
    if (at.has_all() || !at.has_any()) return;
  }
#pragma unroll
  for (int i = 0; i < Lanes; ++i) write(lane_address<Op>(args, at, i), values[i], at.has(i));
}

template <class K>
struct direct_loader {
  template <class Op, class Values>
  __forceinline__ void fetch(int item, Values& values) const {
    load<Op>(args, at[item], values);
  }

  const arguments<K>& args;
  cursor<K> at[K::unroll];
};

/// One operand's values in all of a thread's items.
template <class K, class Op>
struct fragment {
  template <class Loader>
  __forceinline__ void fill(const Loader& loader, int item) {
    if constexpr (Op::is_read_before) loader.template fetch<Op>(item, values[item]);
  }
  __forceinline__ void drain(const arguments<K>& args, const cursor<K>& at, int item) const {
    if constexpr (Op::is_stored) store<Op>(args, at, values[item]);
  }

  typename Op::type values[K::unroll][K::lanes];
};

/// Runs the program on a thread's items. Every load is in flight before the first is needed.
template <class K, class Loader, class... Ops>
__forceinline__ void run_items(const arguments<K>& args, const Loader& loader,
                               fragment<K, Ops>... fragments) {
#pragma unroll
  for (int item = 0; item < K::unroll; ++item) (fragments.fill(loader, item), ...);
#pragma unroll
  for (int item = 0; item < K::unroll; ++item) {
#pragma unroll
    for (int i = 0; i < K::lanes; ++i)
      K::compute(args.scalars, loader.at[item].has(i), fragments.values[item][i]...);
    if constexpr (!K::reads_by_offset) (fragments.drain(args, loader.at[item], item), ...);
  }
  // The program's own loads could not move above an earlier item's stores.
  if constexpr (K::reads_by_offset) {
#pragma unroll
    for (int item = 0; item < K::unroll; ++item)
      (fragments.drain(args, loader.at[item], item), ...);
  }
}

}  // namespace ndcuda::detail
