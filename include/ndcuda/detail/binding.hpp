// Which storage an array, view or texture is bound to, and who must learn when that changes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// The members that tie a handle to its elements. A capture follows them, since a replay would not
/// change them again, and undoes changes to them if it fails.
struct binding {
  storage_ptr* owner;
  void* data;  ///< The address of the pointer.
  std::span<std::int64_t> shape = {};
  std::span<std::int64_t> strides = {};
  std::span<std::byte> rest = {};  ///< Whatever else an undo must restore.
  bool is_array = false;           ///< One that is moved elsewhere takes its elements with it.
  std::array<std::size_t*, 2> lengths = {};  ///< Of the shape and strides, at run-time rank.
};

/// These do nothing outside a capture.
void note_rebinding(const binding& handle) noexcept;
void note_destruction(const storage_ptr* owner) noexcept;

/// Whether a view or export shares an array's storage.
bool has_views(const storage_ptr& memory) noexcept;

/// Makes the expressions that read the storage stale, unless named expressions are saved. Null is
/// ignored.
void before_rebinding(const storage_ptr& memory);

/// Whether a move between two arrays of one shape must copy: they are on one GPU, and a view,
/// export or graph shares the destination but not the source.
bool must_copy_to_move(const storage_ptr& destination, const storage_ptr& source);

/// Says that an assignment has taken this storage from its array. Null is ignored.
void note_replacement(const storage_ptr& memory) noexcept;

/// A shared pointer to a description of some storage, whose changes a capture follows.
/// `IsArray` is as in `binding`.
template <class T, bool IsArray = false>
class bound_ptr {
 public:
  bound_ptr() = default;
  bound_ptr(const std::shared_ptr<const T>& value, storage* described)
      : owner_(value, described), value_(value.get()) {}

  bound_ptr(const bound_ptr&) = default;
  bound_ptr(bound_ptr&& other) noexcept {
    // An undo must not empty a new handle whose source may be gone, as in a growing vector.
    if (IsArray) note_change();
    take(other);
  }
  ~bound_ptr() { note_destruction(&owner_); }

  bound_ptr& operator=(const bound_ptr& other) noexcept { return *this = bound_ptr(other); }
  bound_ptr& operator=(bound_ptr&& other) noexcept {
    note_change();
    take(other);
    return *this;
  }

  const T* get() const noexcept { return value_; }
  const T* operator->() const noexcept { return value_; }
  explicit operator bool() const noexcept { return value_ != nullptr; }

 private:
  void note_change() noexcept {
    note_rebinding({.owner = &owner_, .data = static_cast<void*>(&value_), .is_array = IsArray});
  }

  void take(bound_ptr& other) noexcept {
    other.note_change();
    owner_ = std::exchange(other.owner_, nullptr);
    value_ = std::exchange(other.value_, nullptr);
  }

  storage_ptr owner_;  // keeps the description alive
  const T* value_ = nullptr;
};

}  // namespace ndcuda::detail
