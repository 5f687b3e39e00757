// The functors that carry a bad index along with the value that was read by it, so that it is
// recorded only if that value is used.
#pragma once

#include "ndcuda/detail/ops/folds.hpp"
#include "ndcuda/detail/ops/indexed.hpp"

#define NDCUDA_HEADER "guards"

namespace ndcuda::detail {

/// The bits of an `index_fault`, in the one element type that has room for them.
using carried_fault = c128;

namespace ops {

/// `position` is what `index_position` made of the index.
struct fault_of {
  NDCUDA_FUNCTOR(fault_of, integers);
  template <class I>
  carried_fault operator()(I index, i64 position, u64 tag) const {
    return same_bits<carried_fault>(index_fault{convert<u64>(index), position < 0 ? tag : 0});
  }
};

struct either_fault {
  NDCUDA_FUNCTOR(either_fault, numbers);
  carried_fault operator()(carried_fault a, carried_fault b) const {
    return same_bits<index_fault>(a).tag != 0 ? a : b;
  }
};

/// Passes the value on.
struct report_fault {
  NDCUDA_FUNCTOR(report_fault, numbers);
  static NDCUDA_CONSTANT bool has_effect = true;

  template <class T>
  T operator()(T value, carried_fault carried, u64 record, bool is_live = true) const {
    const auto fault = same_bits<index_fault>(carried);
    if (fault.tag != 0 && is_live) note_fault(record, fault);
    return value;
  }
};

}  // namespace ops

namespace folds {

template <class T>
struct any_fault : plain<T> {
  NDCUDA_FUNCTOR(any_fault, numbers);
  static T identity() { return {}; }
  static T combine(T a, T b) { return ops::either_fault{}(a, b); }
};

}  // namespace folds
}  // namespace ndcuda::detail

#undef NDCUDA_HEADER
