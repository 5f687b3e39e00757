// A vector with a fixed capacity and no heap, until C++26's inplace_vector can take its place.
#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <type_traits>

namespace ndcuda::detail {

template <class T, int Capacity>
class bounded_vector {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  bounded_vector() {}  // NOLINT(modernize-use-equals-default): the union makes that deleted
  bounded_vector(const bounded_vector& other) { *this = other; }
  ~bounded_vector() = default;

  bounded_vector& operator=(const bounded_vector& other) {
    if (this != &other) std::uninitialized_copy_n(other.items_, other.size_, items_);
    size_ = other.size_;
    return *this;
  }

  T& push_back(const T& item) { return *new (static_cast<void*>(grow())) T(item); }

  /// Appends a default-initialised item.
  T& extend() { return *new (static_cast<void*>(grow())) T; }

  void pop_back() { --size_; }
  void clear() { size_ = 0; }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool is_full() const { return size_ == Capacity; }
  T& operator[](int i) { return items_[i]; }
  const T& operator[](int i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

 private:
  // Apart from `grow`, which would otherwise be too large to inline.
  [[noreturn, gnu::noinline]] static void throw_full() {
    throw std::length_error("ndcuda: an internal list is full");
  }

  T* grow() {
    if (size_ == Capacity) throw_full();
    return items_ + size_++;
  }

  int size_ = 0;
  union {
    T items_[Capacity];
  };
};

}  // namespace ndcuda::detail
