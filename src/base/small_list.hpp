// A list of plain values that starts in place, and moves to an arena if it outgrows that.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <span>
#include <type_traits>

namespace ndcuda::detail {

template <class T, std::size_t InPlace>
class small_list {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// The arena must free what it gives by itself.
  explicit small_list(std::pmr::memory_resource* arena) : arena_(arena) {}
  small_list(const small_list&) = delete;
  small_list& operator=(const small_list&) = delete;
  ~small_list() = default;

  /// Appends a default-initialised item.
  T& extend() {
    if (end_ == limit_) [[unlikely]]
      grow();
    return *new (static_cast<void*>(end_++)) T;
  }
  void push_back(T item) { extend() = item; }

  void append(std::span<const T> items) {
    while (std::ssize(items) > limit_ - end_) grow();
    end_ = std::uninitialized_copy(items.begin(), items.end(), end_);
  }

  std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  bool empty() const { return end_ == begin_; }
  T& operator[](std::size_t i) { return begin_[i]; }
  T& back() { return end_[-1]; }
  T* begin() { return begin_; }
  T* end() { return end_; }
  const T* begin() const { return begin_; }
  const T* end() const { return end_; }

 private:
  [[gnu::noinline]] void grow() {
    const std::size_t capacity = 4 * static_cast<std::size_t>(limit_ - begin_);
    T* const larger = std::pmr::polymorphic_allocator<T>(arena_).allocate(capacity);
    end_ = std::uninitialized_copy(begin_, end_, larger);
    begin_ = larger;
    limit_ = larger + capacity;
  }

  union {
    T in_place_[InPlace];
  };
  T* begin_ = in_place_;
  T* end_ = in_place_;
  T* limit_ = in_place_ + InPlace;
  std::pmr::memory_resource* arena_;
};

}  // namespace ndcuda::detail
