// A shared reference to an expression's node.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace ndcuda::detail {

struct node;

/// A `shared_ptr` whose counting is done in the compiled library. Every operator leaves
/// temporaries, and inlining their destructors took a third of the optimiser's time in users' code.
class node_ptr {
 public:
  node_ptr(std::nullptr_t = nullptr) noexcept : shared_() {}
  node_ptr(std::shared_ptr<node> made) noexcept : shared_(std::move(made)) {}
  node_ptr(const node_ptr& other) noexcept;
  node_ptr(node_ptr&& other) noexcept : shared_(std::move(other.shared_)) {}
  node_ptr& operator=(node_ptr other) noexcept {
    shared_.swap(other.shared_);
    return *this;
  }
  ~node_ptr() {
    if (get() != nullptr) release();
  }

  const node* get() const noexcept { return shared_.get(); }
  const node* operator->() const noexcept { return get(); }
  const node& operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return get() != nullptr; }
  bool operator==(const node_ptr& other) const noexcept { return get() == other.get(); }
  long use_count() const noexcept { return shared_.use_count(); }

  std::weak_ptr<const node> weak() const noexcept { return shared_; }
  /// Null if the node has gone.
  static node_ptr of(const std::weak_ptr<const node>& weak) noexcept;

 private:
  void release() noexcept;

  union {
    std::shared_ptr<const node> shared_;
  };
};

}  // namespace ndcuda::detail
