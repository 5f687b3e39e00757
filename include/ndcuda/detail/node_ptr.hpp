// A shared reference to an expression's node.
#pragma once

#include <cstddef>
#include <utility>

namespace ndcuda::detail {

struct node;

/// The counting is done in the compiled library. Every operator leaves temporaries, and inlining
/// their destructors took a third of the optimiser's time in users' code.
class node_ptr {
 public:
  node_ptr(std::nullptr_t = nullptr) noexcept {}
  /// Something else must keep the node alive during the call.
  explicit node_ptr(const node& shared) noexcept : node_(retain(&shared)) {}
  node_ptr(const node_ptr& other) noexcept : node_(retain(other.node_)) {}
  node_ptr(node_ptr&& other) noexcept : node_(other.detach()) {}
  node_ptr& operator=(node_ptr other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~node_ptr() {
    if (node_ != nullptr) release(node_);
  }

  const node* get() const noexcept { return node_; }
  const node* operator->() const noexcept { return node_; }
  const node& operator*() const noexcept { return *node_; }
  explicit operator bool() const noexcept { return node_ != nullptr; }
  bool operator==(const node_ptr& other) const noexcept { return node_ == other.node_; }

  /// The expressions that hold the node count as one.
  long use_count() const noexcept;

  /// These take over and give up a reference that has been counted.
  static node_ptr adopt(const node* counted) noexcept {
    node_ptr result;
    result.node_ = counted;
    return result;
  }
  const node* detach() noexcept { return std::exchange(node_, nullptr); }

 private:
  static const node* retain(const node* shared) noexcept;
  static void release(const node* shared) noexcept;

  const node* node_ = nullptr;
};

}  // namespace ndcuda::detail
