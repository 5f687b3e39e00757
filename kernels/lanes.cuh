// Loads and stores of a thread's lanes in global memory.
#pragma once

#include "kernels/guards.cuh"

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
template <class Op, int Bytes, class K>
__forceinline__ chunk<Bytes> read_shifted(const arguments<K>& args, const char* address,
                                          bool is_wanted, int begin, int end) {
  constexpr int count = Bytes / 4;
  const int skew = static_cast<int>(reinterpret_cast<u64>(address)) & (Bytes - 1);
  auto low = load_inside<Op, Bytes>(args, address - skew, is_wanted && begin < Bytes - skew);
  const auto high =
      load_inside<Op, Bytes>(args, address - skew + Bytes, is_wanted && end > Bytes - skew);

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
  } else if constexpr (Op::how == reach::strided || Op::how == reach::record) {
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
    // Each group of lanes counts up from a multiple of its size. The mask only shows the compiler
    // that, which then computes one block of random bits for them all.
    constexpr int group = Op::counter_group < Lanes ? Op::counter_group : Lanes;
#pragma unroll
    for (int i = 0; i < Lanes; ++i) {
      const i64 first =
          reinterpret_cast<i64>(args.origins[Op::slot]) + lane_offset<Op>(args, at, i - i % group);
      values[i] = (first & -group) | i % group;
    }
  } else if constexpr (Op::how == reach::splat) {
    const T value = read<T>(lane_address<Op>(args, at, 0), at.has_any());
#pragma unroll
    for (int i = 0; i < Lanes; ++i) values[i] = value;
  } else if constexpr (Op::how == reach::aligned) {
    const auto raw = load_inside<Op, size * Lanes>(args, lane_address<Op>(args, at, 0),
                                                   at.has_any(), !at.is_whole);
    memcpy(values, &raw, sizeof(raw));
  } else if constexpr (Op::how == reach::shifted) {
    const auto raw = read_shifted<Op, size * Lanes>(
        args, lane_address<Op>(args, at, 0), at.has_any(), size * at.begin(), size * at.end());
    memcpy(values, &raw, sizeof(raw));
  } else if constexpr (Op::how == reach::reversed) {
    const auto raw =
        read_shifted<Op, size * Lanes>(args, lane_address<Op>(args, at, Lanes - 1), at.has_any(),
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
#pragma unroll
    for (int i = 0; i < Lanes; ++i)
      store_chunk(lane_address<Op>(args, at, i), lane_in<sizeof(T)>(raw, i), at.has(i));
  } else {
#pragma unroll
    for (int i = 0; i < Lanes; ++i) write(lane_address<Op>(args, at, i), values[i], at.has(i));
  }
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

/// The words that hold a record's elements in one item. Its first operand loads them for all.
template <class K, class Op, bool IsRecord = Op::how == reach::record>
struct record_words {};

template <class K, class Op>
struct record_words<K, Op, true> {
  using first = form_of<Op::record>;
  static NDCUDA_CONSTANT int size = sizeof(typename Op::type);
  static NDCUDA_CONSTANT int word = first::word < 4 ? 4 : first::word;
  static NDCUDA_CONSTANT int slack = word - first::word;
  static NDCUDA_CONSTANT int pitch = (Op::step < 0 ? -Op::step : Op::step) * size;
  static NDCUDA_CONSTANT int count =
      ((K::lanes - 1) * pitch + first::span * size + slack + word - 1) / word;

  /// A lane's place among the lanes in memory.
  static constexpr int turned(int lane) { return Op::step < 0 ? K::lanes - 1 - lane : lane; }

  __forceinline__ void load(const arguments<K>& args, const cursor<K>& at) {
    const char* const start = lane_address<Op>(args, at, turned(0)) - Op::place * size;
    const int skew = static_cast<int>(reinterpret_cast<u64>(start)) & slack;
    const bool is_whole = K::lanes == 1 || at.is_whole;
    const int from = turned(is_whole ? 0 : at.begin());
    const int to = turned((is_whole ? K::lanes : at.end()) - 1);
    const int begin = skew + (Op::step < 0 ? to : from) * pitch;
    const int end = skew + (Op::step < 0 ? from : to) * pitch + first::span * size;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      words[i] = load_inside<Op, word>(args, start - skew + i * word,
                                       at.has_any() && begin < (i + 1) * word && end > i * word);
    }
    shift = 8 * skew;
  }

  __forceinline__ typename Op::type element(int lane, int place) const {
    const int byte = turned(lane) * pitch + place * size;
    typename Op::type value;
    if constexpr (slack == 0) {
      memcpy(&value, reinterpret_cast<const char*>(words) + byte, size);
    } else {
      const u32 joined = __funnelshift_r(words[byte / 4].words[0],
                                         words[min(byte / 4 + 1, count - 1)].words[0], shift) >>
                         8 * (byte % 4);
      memcpy(&value, &joined, size);
    }
    return value;
  }

  chunk<word> words[count];
  int shift;
};

/// One operand's values in all of a thread's items.
template <class K, class Op>
struct fragment {
  template <class Loader>
  __forceinline__ void fill(const Loader& loader, int item) {
    if constexpr (Op::how == reach::record) {
      if constexpr (Op::record == Op::slot) record[item].load(loader.args, loader.at[item]);
    } else if constexpr (Op::is_read_before) {
      loader.template fetch<Op>(item, values[item]);
    }
  }

  template <class... Others>
  __forceinline__ void pick(const fragment<K, Others>&... others) {
    if constexpr (Op::how == reach::record) (pick_from(others), ...);
  }

  template <class Other>
  __forceinline__ void pick_from(const fragment<K, Other>& other) {
    if constexpr (Other::slot == Op::record) {
#pragma unroll
      for (int i = 0; i < K::unroll * K::lanes; ++i) {
        values[i / K::lanes][i % K::lanes] =
            other.record[i / K::lanes].element(i % K::lanes, Op::place);
      }
    }
  }

  __forceinline__ void drain(const arguments<K>& args, const cursor<K>& at, int item) const {
    if constexpr (Op::is_stored) store<Op>(args, at, values[item]);
  }

  typename Op::type values[K::unroll][K::lanes];
  record_words<K, Op> record[K::unroll];
};

/// Every load is in flight before the first is needed.
template <class K, class Loader, class... Ops>
__forceinline__ void fill_items(const Loader& loader, fragment<K, Ops>&... fragments) {
#pragma unroll
  for (int item = 0; item < K::unroll; ++item) (fragments.fill(loader, item), ...);
  if constexpr (((Ops::how == reach::record) || ...)) (fragments.pick(fragments...), ...);
}

/// The scalars, for a program that runs on each lane in turn. After a branch the compiler would
/// read them again, and no longer see that lanes share their random bits.
template <class K>
__forceinline__ const u64* scalars_for_lanes(const arguments<K>& args,
                                             u64 (&copy)[K::scalar_words + 1]) {
  if constexpr (K::draws) {
#pragma unroll
    for (int i = 0; i < K::scalar_words; ++i) copy[i] = args.scalars[i];
  }
  return K::draws ? copy : args.scalars;
}

/// Runs the program on a thread's items.
template <class K, class Loader, class... Ops>
__forceinline__ void run_items(const arguments<K>& args, const Loader& loader,
                               fragment<K, Ops>... fragments) {
  // The program's own loads could not move above an earlier item's stores, and the round keys of
  // its random numbers would be computed again after them.
  constexpr bool stores_last = K::reads_by_offset || K::draws;
  fill_items(loader, fragments...);
  u64 copy[K::scalar_words + 1];
  const u64* const scalars = scalars_for_lanes(args, copy);
#pragma unroll
  for (int item = 0; item < K::unroll; ++item) {
#pragma unroll
    for (int i = 0; i < K::lanes; ++i)
      K::compute(scalars, loader.at[item].has(i), fragments.values[item][i]...);
    if constexpr (!stores_last) (fragments.drain(args, loader.at[item], item), ...);
  }
  if constexpr (stores_last) {
#pragma unroll
    for (int item = 0; item < K::unroll; ++item)
      (fragments.drain(args, loader.at[item], item), ...);
  }
}

/// In a program whose values are arrays, this runs a statement on each `[item][lane]`.
#define NDCUDA_EACH                                           \
  _Pragma("unroll") for (int item = 0; item < unroll; ++item) \
      _Pragma("unroll") for (int lane = 0; lane < lanes; ++lane)

}  // namespace ndcuda::detail
