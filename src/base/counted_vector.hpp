// A std::vector that is counted and indexed with the signed numbers that programs use.
#pragma once

#include <cstddef>
#include <vector>

namespace ndcuda::detail {

template <class T>
class counted_vector : public std::vector<T> {
  using base = std::vector<T>;

 public:
  int size() const { return static_cast<int>(base::size()); }
  T& operator[](int i) { return base::operator[](static_cast<std::size_t>(i)); }
  const T& operator[](int i) const { return base::operator[](static_cast<std::size_t>(i)); }
};

}  // namespace ndcuda::detail
