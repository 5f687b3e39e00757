// What `backstrides()` gives.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ndcuda/detail/iterator.hpp"

namespace ndcuda::port {

/// The distance from the first element of each axis to its last. It refers to its array, as in
/// xtensor, so the iterators of two calls go together.
class backstride_list {
  struct distances {
    std::int64_t operator[](std::int64_t axis) const {
      return strides[axis] * std::max<std::int64_t>(shape[axis] - 1, 0);
    }

    const std::int64_t* shape = nullptr;
    const std::int64_t* strides = nullptr;
  };

 public:
  using value_type = std::int64_t;
  using const_iterator = detail::strided_iterator<distances, 1>;

  backstride_list(detail::int_span shape, detail::int_span strides)
      : distances_{shape.data(), strides.data()}, size_(shape.size()) {}

  std::size_t size() const noexcept { return size_; }
  std::int64_t operator[](detail::integer axis) const { return distances_[axis.value]; }

  const_iterator begin() const { return {distances_, {size_}, {1}, 0}; }
  const_iterator end() const { return begin() + static_cast<std::ptrdiff_t>(size_); }
  const_iterator cbegin() const { return begin(); }
  const_iterator cend() const { return end(); }

  bool operator==(const detail::integer_range auto& other) const {
    return extents<dynamic_rank>(*this) == extents<dynamic_rank>(other);
  }

 private:
  distances distances_;
  std::size_t size_;
};

}  // namespace ndcuda::port
