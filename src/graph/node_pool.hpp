// The memory of nodes.
#pragma once

#include <cstdint>
#include <new>

#include "graph/node.hpp"

namespace ndcuda::detail {

struct node_block {
  void* room;
  std::uint8_t shelf;  ///< The thread's.
};

/// The node that is made there gives it back when it goes.
node_block take_node_block();

/// For the commonest nodes, whose makers then need not read back what they start with.
[[gnu::always_inline]] inline fresh_node new_node_inline(node::kind what, dtype type) {
  const node_block block = take_node_block();
  return {node_ptr::adopt(new (block.room) node(what, type, block.shelf))};
}

/// Does what is due to a node that has lost an owner.
void dispose_of(const node& value, reference_count::left left) noexcept;

}  // namespace ndcuda::detail
