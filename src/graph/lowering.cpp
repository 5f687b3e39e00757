#include "graph/lowering.hpp"

#include <algorithm>

#include "base/integers.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

struct visit {
  const node_ptr* target;
  std::array<int, 3> arguments = {-1, -1, -1};
  int current = -1;  // the input being visited
};

// Taking the deepest input first keeps few values alive, so a split spills few of them.
int next_input(const visit& state) {
  const node& parent = **state.target;
  int deepest = -1;
  for (int i = 0; i < parent.op->arity; ++i) {
    if (item(state.arguments, i) >= 0) continue;
    if (deepest < 0 || item(parent.inputs, i)->depth > item(parent.inputs, deepest)->depth) {
      deepest = i;
    }
  }
  return deepest;
}

}  // namespace

lowering::lowering(int_span shape, stager& temporaries, std::pmr::memory_resource* arena)
    : result_(arena), temporaries_(temporaries), shared_nodes_(arena), table_(32, arena) {
  result_.shape = shape;
  result_.inputs.reserve(8);
  result_.program.reserve(16);
}

int lowering::add(const node_ptr& root) {
  list<visit> stack(table_.get_allocator());
  stack.reserve(16);
  stack.push_back({&root});
  while (true) {
    visit& top = stack.back();
    const node& next = **top.target;
    const bool is_shared = top.target->use_count() > 1;
    const auto known =
        is_shared && top.current < 0 ? shared_nodes_.find(&next) : shared_nodes_.end();

    int value = 0;
    if (known != shared_nodes_.end()) {
      value = known->second;
    } else if (next.what != node::kind::operation) {
      value = add_leaf(next);
    } else if (top.current = next_input(top); top.current >= 0) {
      stack.push_back({&item(next.inputs, top.current)});
      continue;
    } else {
      std::uint64_t hash = next.op->id;
      for (const int argument : top.arguments)
        hash = mix_hash(hash, static_cast<unsigned>(argument));
      value = intern({instruction::kind::operation, next.type, top.arguments, next.op}, hash);
    }

    if (is_shared) shared_nodes_.try_emplace(&next, value);
    stack.pop_back();
    if (stack.empty()) return value;
    item(stack.back().arguments, stack.back().current) = value;
  }
}

int lowering::add_leaf(const node& leaf) {
  if (leaf.what == node::kind::scalar) {
    // Equal scalars stay apart, or a kernel would depend on which values happen to be equal.
    const auto number = static_cast<int>(result_.scalars.size());
    result_.scalars.push_back(leaf.value);
    result_.program.push_back({instruction::kind::scalar, leaf.type, {number, -1, -1}, nullptr});
    return static_cast<int>(result_.program.size()) - 1;
  }

  job_operand input;
  input.type = leaf.type;
  input.offset = leaf.elements.offset;
  broadcast_strides(leaf.elements, result_.shape, input.strides);
  if (leaf.what == node::kind::array) {
    check_fresh(leaf);
    input.memory = leaf.memory.get();
    input.data = leaf.data;
    input.data = input.address();
    input.offset = 0;
  } else if (leaf.what == node::kind::staged) {
    input.what = job_operand::kind::temporary;
    input.temporary = temporaries_.stage(leaf.inputs[0]);
  } else {
    input.what = job_operand::kind::index;
  }

  std::uint64_t hash = mix_hash(reinterpret_cast<std::uintptr_t>(input.data),
                                static_cast<std::uint64_t>(input.offset));
  hash = mix_hash(hash, static_cast<unsigned>(input.temporary));
  for (const std::int64_t stride : int_span(input.strides, result_.shape.size())) {
    hash = mix_hash(hash, static_cast<std::uint64_t>(stride));
  }
  const auto number = static_cast<int>(result_.inputs.size());
  result_.inputs.push_back(input);
  const int value = intern({instruction::kind::input, leaf.type, {number, -1, -1}, nullptr}, hash);
  if (item(result_.program, value).arguments[0] != number) result_.inputs.pop_back();
  return value;
}

bool lowering::are_equal(const instruction& a, const instruction& b) const {
  if (a.what != b.what || a.type != b.type) return false;
  if (a.what == instruction::kind::operation)
    return a.op->id == b.op->id && a.arguments == b.arguments;
  const job_operand& x = item(result_.inputs, a.arguments[0]);
  const job_operand& y = item(result_.inputs, b.arguments[0]);
  return x.what == y.what && x.memory == y.memory && x.data == y.data && x.offset == y.offset &&
         x.temporary == y.temporary && same_strides(result_.shape, x.strides, y.strides);
}

int lowering::intern(const instruction& value, std::uint64_t hash) {
  while (2 * result_.program.size() >= table_.size()) grow_table();
  const auto short_hash = static_cast<std::uint32_t>(hash);
  for (std::size_t probe = short_hash;; ++probe) {
    slot& entry = table_[probe & (table_.size() - 1)];
    if (entry.value < 0) {
      entry = {short_hash, static_cast<int>(result_.program.size())};
      result_.program.push_back(value);
      if (value.what == instruction::kind::operation) ++result_.operation_count;
      return entry.value;
    }
    if (entry.hash == short_hash && are_equal(item(result_.program, entry.value), value)) {
      return entry.value;
    }
  }
}

void lowering::grow_table() {
  list<slot> larger(4 * table_.size(), table_.get_allocator());
  for (const slot& entry : table_) {
    if (entry.value < 0) continue;
    std::size_t probe = entry.hash;
    while (larger[probe & (larger.size() - 1)].value >= 0) ++probe;
    larger[probe & (larger.size() - 1)] = entry;
  }
  table_.swap(larger);
}

}  // namespace ndcuda::detail
