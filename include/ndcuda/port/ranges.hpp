// xtensor's slices that know their own indices. `range` gives one that learns them from its axis.
#pragma once

#include <array>
#include <cstdint>

#include "ndcuda/error.hpp"
#include "ndcuda/slicing/slices.hpp"

namespace ndcuda::port::common {

/// The indices from `start` towards `stop`. A negative bound is a position before the first.
template <class T>
class xstepped_range {
 public:
  using size_type = T;

  xstepped_range() = default;
  xstepped_range(T start, T stop, T step) : start_(start), step_(step) {
    if (step == 0) throw index_error("xstepped_range: the step is 0");
    const auto [low, high, stride] =
        step > 0 ? std::array{start, stop, step} : std::array{stop, start, static_cast<T>(-step)};
    if (low < high) size_ = static_cast<T>((high - low - 1) / stride + 1);
  }

  T size() const noexcept { return size_; }
  T step_size() const noexcept { return step_; }
  T operator()(T place) const noexcept { return static_cast<T>(start_ + place * step_); }

  operator range_slice() const {
    if (size_ == 0) return ndcuda::range(0, 0);
    const auto first = static_cast<std::int64_t>(start_);
    const auto last = static_cast<std::int64_t>((*this)(size_ - 1));
    if (first < 0 || last < 0) throw index_error("xrange: an index is negative: use xt::range");
    if (step_ > 0) return ndcuda::range(first, last + 1, step_);
    return ndcuda::range(first, last == 0 ? detail::bound(none) : last - 1, step_);
  }

 private:
  T start_ = 0;
  T step_ = 1;
  T size_ = 0;
};

template <class T>
struct xrange : xstepped_range<T> {
  xrange() = default;
  xrange(T start, T stop) : xstepped_range<T>(start, stop, 1) {}
};

}  // namespace ndcuda::port::common
