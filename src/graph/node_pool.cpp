// Each thread keeps the memory of some nodes that it has dropped. Every operator makes one, and
// malloc keeps only seven blocks of a size at hand.
#include <new>
#include <utility>

#include "graph/node.hpp"

namespace ndcuda::detail {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr int max_spare_nodes = 0;
#else
constexpr int max_spare_nodes = 512;
#endif

struct spare_block {
  spare_block* next;
};

// It has no destructor, so that destructors of other thread-locals can still drop nodes.
struct spare_list {
  spare_block* first = nullptr;
  int room = 0;
  bool has_opened = false;
};
constinit thread_local spare_list spare_nodes;

struct spare_list_closer {
  ~spare_list_closer() {
    spare_nodes.room = 0;
    while (spare_nodes.first != nullptr)
      ::operator delete(std::exchange(spare_nodes.first, spare_nodes.first->next));
  }
};

/// `allocate_shared` asks it for one type alone, so every block has one size.
template <class T>
struct node_allocator {
  using value_type = T;

  node_allocator() = default;
  template <class Other>
  node_allocator(node_allocator<Other> /*other*/) {}
  bool operator==(const node_allocator&) const = default;

  T* allocate(std::size_t /*one*/) {
    spare_list& spare = spare_nodes;
    if (spare.first != nullptr) {
      ++spare.room;
      return reinterpret_cast<T*>(std::exchange(spare.first, spare.first->next));
    }
    if (!std::exchange(spare.has_opened, true)) {
      static thread_local const spare_list_closer closer;
      spare.room = max_spare_nodes;
    }
    return static_cast<T*>(::operator new(sizeof(T)));
  }

  void deallocate(T* block, std::size_t /*one*/) noexcept {
    spare_list& spare = spare_nodes;
    if (spare.room == 0) return ::operator delete(block);
    --spare.room;
    spare.first = new (static_cast<void*>(block)) spare_block{spare.first};
  }
};

}  // namespace

std::shared_ptr<node> new_node(node::kind what, dtype type) {
  return std::allocate_shared<node>(node_allocator<node>(), what, type);
}

}  // namespace ndcuda::detail
