// A list of plain values that starts in place, and moves to the heap if it outgrows that.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace ndcuda::detail {

template <class T, std::size_t InPlace>
class small_list {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  small_list() {}  // NOLINT(modernize-use-equals-default): the union's items stay uninitialised
  small_list(const small_list&) = delete;
  small_list& operator=(const small_list&) = delete;
  ~small_list() { free_items(); }

  /// Appends a default-initialised item.
  T& extend() {
    if (end_ == limit_) [[unlikely]]
      grow();
    return *new (static_cast<void*>(end_++)) T;
  }
  void push_back(T item) { extend() = item; }
  T pop_back() { return *--end_; }

  /// Appends uninitialised items, and gives the first.
  T* extend(std::size_t count) {
    while (count > static_cast<std::size_t>(limit_ - end_)) [[unlikely]]
      grow();
    return std::exchange(end_, end_ + count);
  }
  void append(std::span<const T> items) {
    std::uninitialized_copy(items.begin(), items.end(), extend(items.size()));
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
  std::size_t capacity() const { return static_cast<std::size_t>(limit_ - begin_); }

  void free_items() {
    if (begin_ != in_place_) [[unlikely]]
      std::allocator<T>().deallocate(begin_, capacity());
  }

  [[gnu::noinline]] void grow() {
    const std::size_t room = 4 * capacity();
    T* const larger = std::allocator<T>().allocate(room);
    end_ = std::uninitialized_copy(begin_, end_, larger);
    free_items();
    begin_ = larger;
    limit_ = larger + room;
  }

  T* begin_ = in_place_;
  T* end_ = in_place_;
  T* limit_ = in_place_ + InPlace;
  union {
    T in_place_[InPlace];
  };
};

}  // namespace ndcuda::detail
