// How a user's expression holds its node, so that a write can find it and keep its meaning.
#pragma once

#include "ndcuda/detail/node_ptr.hpp"
#include "ndcuda/space.hpp"

namespace ndcuda::detail {

/// Copies share what becomes of the expression. A bare `node_ptr` means whatever memory holds.
class held_node {
 public:
  held_node(node_ptr value, memory_kind where) noexcept;
  held_node(const held_node& other) noexcept;
  held_node& operator=(const held_node& other) noexcept;
  ~held_node();

  /// A graph for the values that the operands had at first. If those are gone, a statement
  /// refuses it, and whatever is built on it.
  node_ptr current() const;
  /// The same, but its slices may still be deferred. See `deferred_slice`.
  node_ptr deferred() const;

  const node& original() const noexcept { return *node_; }

 private:
  const node* node_;
};

/// A reduction's last, defaulted argument. It lasts until the end of the caller's full expression,
/// which only a named result outlives.
class full_expression {
 public:
  full_expression() = default;
  full_expression(const full_expression&) = delete;
  full_expression& operator=(const full_expression&) = delete;
  ~full_expression();

  void watch(const held_node& reduction) const noexcept;

 private:
  mutable node_ptr reduction_;
};

}  // namespace ndcuda::detail
