// A kernel's arguments, and the arithmetic from positions to offsets.
//
// `K` is the generated description of one kernel: see jit/source.cpp.
#pragma once

#include "kernels/instructions.cuh"
#include "kernels/parameters.hpp"

namespace ndcuda::detail {

/// What is compiled in for each operand. The generated source specialises it.
template <int Slot>
struct form_of;

/// What a form has unless its family says otherwise.
struct usual_form {
  static NDCUDA_CONSTANT int stage = 0;
  static NDCUDA_CONSTANT int weight = -1;
  static NDCUDA_CONSTANT int counter_group = 1;
  static NDCUDA_CONSTANT int line_stride = varying_stride;
};

/// Operands with equal strides share a `stride_class`, and so share their index arithmetic.
template <class T, int Slot>
struct operand : form_of<Slot> {
  using type = T;
  using form = form_of<Slot>;
  static NDCUDA_CONSTANT int slot = Slot;
  static NDCUDA_CONSTANT reach how = static_cast<reach>(form::how);
  static NDCUDA_CONSTANT bool is_output = (form::roles & role::output) != 0;
  static NDCUDA_CONSTANT bool is_index = (form::roles & role::index) != 0;
  static NDCUDA_CONSTANT bool is_stored = is_output && !is_index;
  static NDCUDA_CONSTANT bool is_per_row = (form::roles & role::per_row) != 0;
  static NDCUDA_CONSTANT bool is_uniform = (form::roles & role::uniform) != 0;
  static NDCUDA_CONSTANT bool is_read_before = (form::roles & role::read_before) != 0;
  static NDCUDA_CONSTANT bool is_read_after = (form::roles & role::read_after) != 0;
};

/// jit/arguments.cpp writes these fields in this order, and then the family's own. Axis 0 is the
/// innermost.
template <class K>
struct arguments {
  launch_state launch;
  row_walk rows;
  divisor extents[K::rank];
  i64 strides[K::classes][K::rank];
  char* origins[K::operands];
  u64 scalars[K::scalar_words + 1];
  byte_bounds bounds[K::guards > 0 ? K::guards : 1];
};

template <class T>
__forceinline__ T scalar_at(const u64* words) {
  T value;
  memcpy(&value, words, sizeof(T));
  return value;
}

/// One of `Count` arguments that are `Step` words apart, by a number that is not compiled in. Such
/// a subscript would put a located kernel's arguments in local memory. See kernels/locators.cuh.
template <class K, int Count, int Step = 1>
__forceinline__ i64 argument_at(const i64* first, i64 number) {
  if constexpr (!K::is_located) return first[number * Step];
  i64 found = 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) found |= i == number ? first[i * Step] : 0;
  return found;
}

/// Divides `position` in place, and returns the remainder.
template <class Index>
__forceinline__ Index split_off(Index& position, const divisor& by) {
  const Index whole = position;
  if constexpr (sizeof(Index) == 4) {
    position = static_cast<Index>(wide_product(whole, static_cast<u32>(by.magic)) >> by.shift);
    return whole + position * by.negated;
  } else {
    position = (__umul64hi(whole, by.magic) + whole) >> by.shift;
    return whole - position * by.value;
  }
}

/// An offset in elements for each stride class. Those that go unused cost nothing.
template <class K>
struct offsets {
  using index = typename K::index;

  __forceinline__ void step(const arguments<K>& args, int axis, index distance) {
#pragma unroll
    for (int c = 0; c < K::classes; ++c)
      of[c] += distance * static_cast<index>(args.strides[c][axis]);
  }

  /// Moves by a flat position over axes [From, To).
  template <int From, int To>
  __forceinline__ offsets plus(const arguments<K>& args, index position) const {
    offsets moved = *this;
#pragma unroll
    for (int axis = From; axis < To; ++axis) {
      moved.step(args, axis, axis + 1 == To ? position : split_off(position, args.extents[axis]));
    }
    return moved;
  }

  index of[K::classes];
};

/// One item: a thread's lanes in one row.
template <class K, int Lanes = K::lanes>
struct cursor {
  using index = typename K::index;
  using distance = choose_t<sizeof(index) == 4, u32, u64>;

  /// Takes the lanes at `position` in the row.
  __forceinline__ void start(const arguments<K>& args, index position) {
    first = position;
    length = static_cast<index>(args.rows.length);
    exists = true;
    is_whole = K::has_whole_items;
  }

  /// The low bits of the guiding operand's address at `position` in the row, in elements.
  __forceinline__ u32 guide_element(const arguments<K>& args, index position) const {
    return static_cast<u32>(reinterpret_cast<u64>(args.origins[K::guide]) / K::guide_size) +
           static_cast<u32>(row.of[K::guide_class] + position);
  }

  /// As `start`, but moved back to where the guiding operand is aligned.
  __forceinline__ void place(const arguments<K>& args, index position) {
    const u32 phase = guide_element(args, 0) & static_cast<u32>(args.rows.phase_mask);
    start(args, position - static_cast<index>(phase));
  }

  __forceinline__ void keep_if(bool is_wanted) { exists = is_wanted; }

  // As unsigned numbers, positions before the row are beyond its end too.
  __forceinline__ bool has(int lane) const {
    return exists &&
           (is_whole || static_cast<distance>(first + lane) < static_cast<distance>(length));
  }
  __forceinline__ bool has_any() const {
    return exists && (is_whole || static_cast<distance>(first + Lanes - 1) <
                                      static_cast<distance>(length + Lanes - 1));
  }
  __forceinline__ bool has_all() const {
    return exists && (is_whole || (first >= 0 && first <= length - Lanes));
  }

  /// Lanes [begin, end) are in the row, if any is.
  __forceinline__ int begin() const {
    return is_whole ? 0 : static_cast<int>(max(-first, index{0}));
  }
  __forceinline__ int end() const {
    return is_whole ? Lanes : static_cast<int>(min(length - first, index{Lanes}));
  }

  offsets<K> row;
  index first;  ///< The position of lane 0, which may lie outside the row.
  index length;
  bool exists;
  /// If it exists, all its lanes do. Only constants are put here, so that the checks compile away.
  bool is_whole;
};

}  // namespace ndcuda::detail
