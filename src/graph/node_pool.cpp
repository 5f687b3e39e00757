// How nodes come and go. Each thread keeps the memory of some that it has dropped, since every
// operator makes one, and malloc keeps only seven blocks of a size at hand.
#include "graph/node_pool.hpp"

#include <new>
#include <utility>
#include <vector>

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
  std::uint8_t shelf = 0;
};
constinit thread_local spare_list spare_nodes;

struct spare_list_closer {
  ~spare_list_closer() {
    spare_nodes.room = 0;
    while (spare_nodes.first != nullptr)
      ::operator delete(std::exchange(spare_nodes.first, spare_nodes.first->next));
  }
};

[[gnu::noinline]] node_block allocate_node(spare_list& spare) {
  if (!std::exchange(spare.has_opened, true)) {
    static thread_local const spare_list_closer closer;
    spare.room = max_spare_nodes;
    spare.shelf = own_shelf();
  }
  return {::operator new(sizeof(node)), spare.shelf};
}

// A deep graph would overflow the stack, so the outermost call releases all of it in a loop.
[[gnu::noinline]] void release_inputs(node& value) noexcept {
  static thread_local std::vector<node_ptr>* released = nullptr;
  std::vector<node_ptr> own;
  const bool is_outermost = released == nullptr;
  if (is_outermost) released = &own;
  try {
    // From the last, since a node has none after its first null.
    for (auto input = value.inputs.rbegin(); input != value.inputs.rend(); ++input) {
      if (*input) released->push_back(std::move(*input));
    }
  } catch (const std::bad_alloc&) {
    // Ignore it: the inputs that remain are released by recursion.
  }
  if (!is_outermost) return;
  while (!own.empty()) {
    const node_ptr next = std::move(own.back());
    own.pop_back();
  }
  released = nullptr;
}

void destroy_node(const node& dead) noexcept {
  auto& value = const_cast<node&>(dead);
  if (value.depth >= recursion_limit) release_inputs(value);
  value.~node();
  spare_list& spare = spare_nodes;
  if (spare.room == 0) return ::operator delete(&value);
  --spare.room;
  spare.first = new (static_cast<void*>(&value)) spare_block{spare.first};
}

[[gnu::noinline]] void leave_to_watchers(const node& dead) noexcept {
  auto& value = const_cast<node&>(dead);
  if (value.depth >= recursion_limit) release_inputs(value);
  value.inputs = {};
  value.memory = nullptr;
  value.named.result = nullptr;
  value.named.origins.clear();
  if (value.owners.remove_watcher()) destroy_node(value);
}

}  // namespace

node_block take_node_block() {
  spare_list& spare = spare_nodes;
  if (spare.first == nullptr) return allocate_node(spare);
  ++spare.room;
  return {std::exchange(spare.first, spare.first->next), spare.shelf};
}

const node* node_ptr::retain(const node* shared) noexcept {
  if (shared != nullptr) shared->owners.add();
  return shared;
}

void dispose_of(const node& value, reference_count::left left) noexcept {
  if (left == reference_count::left::nothing) return destroy_node(value);
  if (left == reference_count::left::watchers) leave_to_watchers(value);
}

void node_ptr::release(const node* shared) noexcept {
  dispose_of(*shared, shared->owners.remove());
}

long node_ptr::use_count() const noexcept {
  return node_->owners.references() + (node_->owners.is_held() ? 1 : 0);
}

weak_node::weak_node(const node& alive) noexcept : node_(&alive) { alive.owners.add_watcher(); }

weak_node::~weak_node() {
  if (node_ != nullptr && node_->owners.remove_watcher()) destroy_node(*node_);
}

node_ptr weak_node::lock() const noexcept {
  return node_->owners.add_if_alive() ? node_ptr::adopt(node_) : nullptr;
}

}  // namespace ndcuda::detail
