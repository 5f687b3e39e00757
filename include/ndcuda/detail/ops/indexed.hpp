// The functors that compute offsets, and that read and write memory at them.
//
// A GPU thread also computes on lanes that hold no element, with arbitrary operands. So each access
// is checked against its array's span, and whatever has an effect takes `is_live`.
#pragma once

#include "ndcuda/detail/ops/arithmetic.hpp"

#define NDCUDA_HEADER "indexed"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

/// Where a statement leaves an index that was out of range. A `tag` of zero means none.
struct alignas(16) index_fault {
  u64 index;
  u64 tag;
};

inline void note_fault(u64 address, index_fault found) {
  auto* const record = reinterpret_cast<index_fault*>(address);
#ifdef __CUDACC_RTC__
  // One store, so that the fields belong together whichever thread comes last.
  asm volatile("st.global.v2.b64 [%0], {%1, %2};" ::"l"(record), "l"(found.index), "l"(found.tag));
#else
  u64 none = 0;
  if (__atomic_compare_exchange_n(&record->tag, &none, found.tag, false, __ATOMIC_RELAXED,
                                  __ATOMIC_RELAXED)) {
    record->index = found.index;
  }
#endif
}

/// The GPU moves a complex number in one piece. The CPU may not assume that it is aligned for that.
template <class T>
#ifdef __CUDACC_RTC__
struct alignas(sizeof(T)) cell {
#else
struct cell {
#endif
  T value;
};

template <class T>
cell<T>* cells_at(u64 address) {
  auto* const first = reinterpret_cast<cell<T>*>(address);
#ifdef __CUDACC_RTC__
  __builtin_assume(__isGlobal(first));
#endif
  return first;
}

/// Atomic on the GPU. On the CPU, one thread does all of a statement's additions.
template <class T>
void add_to(T* total, T value) {
  if constexpr (is_same<T, bool>) {
    if (value) *total = true;  // the byte there may be any number, so it is not read
#ifdef __CUDACC_RTC__
  } else if constexpr (is_complex<T>) {
    atomicAdd(&total->re, value.re);
    atomicAdd(&total->im, value.im);
  } else if constexpr (is_one_of<T, i64, u64>) {
    atomicAdd(reinterpret_cast<unsigned long long*>(total), static_cast<unsigned long long>(value));
  } else if constexpr (sizeof(T) >= 4) {
    atomicAdd(total, value);
  } else {
    using bits = choose_t<sizeof(T) == 1, u8, u16>;
    const u64 address = reinterpret_cast<u64>(total);
    auto* const word = reinterpret_cast<u32*>(address & ~u64{3});
    const u32 shift = 8 * static_cast<u32>(address & 3);
    for (u32 seen = 0;;) {
      const auto own = static_cast<bits>(seen >> shift);
      const auto sum = same_bits<bits>(convert<T>(ops::add{}(same_bits<T>(own), value)));
      const u32 found = atomicCAS(word, seen, seen ^ static_cast<u32>(own ^ sum) << shift);
      if (found == seen) return;
      seen = found;
    }
#else
  } else if constexpr (is_complex<T>) {
    *total = {total->re + value.re, total->im + value.im};
  } else {
    *total = convert<T>(ops::add{}(*total, value));
#endif
  }
}

namespace ops {

/// `offset + steps * stride`.
struct step_along {
  NDCUDA_FUNCTOR(step_along, integers);
  i64 operator()(i64 offset, i64 steps, i64 stride) const {
    return add{}(offset, multiply{}(steps, stride));
  }
};

/// Divides a non-negative number by the `divisor` with these fields.
struct quotient {
  NDCUDA_FUNCTOR(quotient, integers);
  i64 operator()(i64 dividend, u64 magic, i64 shift) const {
    const auto whole = static_cast<u64>(dividend);
    return static_cast<i64>((upper_product(whole, magic) + whole) >> (shift & 63));
  }
};

/// The remainder of a number below twice the period.
struct wrap_once {
  NDCUDA_FUNCTOR(wrap_once, integers);
  i64 operator()(i64 position, i64 period) const {
    return position < period ? position : subtract{}(position, period);
  }
};

struct is_within {
  NDCUDA_FUNCTOR(is_within, integers);
  bool operator()(i64 position, i64 extent) const {
    return static_cast<u64>(position) < static_cast<u64>(extent);
  }
};

/// Counts a negative index from the end.
template <class I>
i64 from_start(I index, i64 extent) {
  const auto position = static_cast<i64>(index);
  return is_signed_integer<I> && position < 0 ? position + extent : position;
}

/// The same, where one that is out of range gives -1.
struct index_position {
  NDCUDA_FUNCTOR(index_position, integers);
  template <class I>
  i64 operator()(I index, i64 extent) const {
    const i64 position = from_start(index, extent);
    return is_within{}(position, extent) ? position : -1;
  }
};

/// The same, and records an index that is out of range.
struct checked_index {
  NDCUDA_FUNCTOR(checked_index, integers);
  static NDCUDA_CONSTANT bool has_effect = true;

  template <class I>
  i64 operator()(I index, i64 extent, u64 record, u64 tag, bool is_live = true) const {
    const i64 position = from_start(index, extent);
    const bool is_good = is_within{}(position, extent);
    if (!is_good && is_live) note_fault(record, {convert<u64>(index), tag});
    return is_good ? position : -1;
  }
};

/// Reading the first element in place of one outside the span needs no branch. The last operand
/// only gives the type.
struct load_at {
  NDCUDA_FUNCTOR(load_at, numbers);
  template <class T>
  T operator()(u64 first, i64 offset, i64 span, T) const {
    const cell<T> found = cells_at<T>(first)[is_within{}(offset, span) ? offset : 0];
    return found.value;
  }
};

struct store_at {
  NDCUDA_FUNCTOR(store_at, numbers);
  static NDCUDA_CONSTANT bool has_effect = true;
  static NDCUDA_CONSTANT offset_write writes = offset_write::store;

  template <class T>
  bool operator()(u64 first, i64 offset, i64 span, T value, bool is_live = true) const {
    if (is_live && is_within{}(offset, span)) cells_at<T>(first)[offset] = cell<T>{value};
    return false;
  }
};

struct add_at {
  NDCUDA_FUNCTOR(add_at, numbers);
  static NDCUDA_CONSTANT bool has_effect = true;
  static NDCUDA_CONSTANT offset_write writes = offset_write::add;

  template <class T>
  bool operator()(u64 first, i64 offset, i64 span, T value, bool is_live = true) const {
    if (is_live && is_within{}(offset, span)) add_to(&cells_at<T>(first)[offset].value, value);
    return false;
  }
};

/// How many of `count` packed, ascending elements are no greater than `value`.
struct count_at_most {
  NDCUDA_FUNCTOR(count_at_most, reals);
  template <class T>
  i64 operator()(u64 first, i64 count, T value) const {
    i64 found = 0;
    for (; count > 0; count /= 2) {
      if (cells_at<T>(first)[found + count / 2].value <= value) found += count - count / 2;
    }
    return found;
  }
};

/// A cell of an even grid, from 0 to `last`, which never falls as the value rises.
struct grid_cell {
  NDCUDA_FUNCTOR(grid_cell, reals);
  template <class T>
  i64 operator()(T value, T origin, T cells_per_unit, T last) const {
    const T place = (value - origin) * cells_per_unit;
    return static_cast<i32>(place > 0 ? (place < last ? place : last) : 0);
  }
};

/// As `count_at_most`, where a guide says how many elements lie before each cell.
struct guided_count {
  NDCUDA_FUNCTOR(guided_count, reals);
  template <class T>
  i64 operator()(u64 first, u64 guide, i64 cell, T value) const {
    u32 found = cells_at<u32>(guide)[cell].value;
    for (u32 count = cells_at<u32>(guide)[cell + 1].value - found; count > 0; count /= 2) {
      if (cells_at<T>(first)[found + count / 2].value <= value) found += count - count / 2;
    }
    return found;
  }
};

/// Which of `bins` equal parts of [left, right] holds `value`, or -1. Bin i starts at
/// `i * width + left`, computed in `Real` and rounded to T, which is NumPy's rule.
struct bin_of {
  NDCUDA_FUNCTOR(bin_of, reals);
  template <class T, class Real>
  i64 operator()(T value, Real left, T right, Real width, f64 bins_per_unit, i64 bins) const {
    const auto wide = [](T number) { return static_cast<wide_t<T>>(number); };
    const auto start = [&](i64 bin) {
      return wide(convert<T>(rounded(static_cast<Real>(bin) * width) + left));
    };
    if (!(wide(value) >= wide(convert<T>(left)) && wide(value) <= wide(right))) return -1;
    const auto guess = static_cast<i64>((convert<f64>(value) - convert<f64>(left)) * bins_per_unit);
    const i64 bin = guess < 0 ? 0 : guess < bins ? guess : bins - 1;
    if (wide(value) < start(bin)) return bin - 1;
    return bin + 1 < bins && wide(value) >= start(bin + 1) ? bin + 1 : bin;
  }
};

/// The same for bins so wide that rounding moves nothing by half of one. A value is then in one of
/// the two beside its nearest edge. Values outside the range give 2^32 - 1.
struct wide_bin_of {
  NDCUDA_FUNCTOR(wide_bin_of, reals);
  template <class T, class Real, class Wide>
  i64 operator()(T value, Real left, Real width, Wide first, Wide last, Wide bins_per_unit,
                 u32 last_bin) const {
    // Adding this leaves a whole number in the low bits, which saves two slow conversions.
    constexpr Wide shifter = sizeof(Wide) == 4 ? 0x1p23 : 0x1p52;
    const auto number = static_cast<Wide>(value);
    const Wide shifted = (number - first) * bins_per_unit + shifter;
    const auto edge = static_cast<u32>(same_bits<unsigned_t<Wide>>(shifted)) & 0x7fffffU;
    Real steps = shifted - shifter;
    if constexpr (!is_same<Real, Wide>) steps = same_bits<f64>(u64{0x433} << 52 | edge) - 0x1p52;
    const auto start = static_cast<Wide>(convert<T>(rounded(steps * width) + left));
    const u32 bin = edge - (number < start ? 1U : 0U);
    const u32 inside = bin < last_bin ? bin : last_bin;
    return number >= first && number <= last ? inside : ~0U;
  }
};

}  // namespace ops
}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH

#undef NDCUDA_HEADER
