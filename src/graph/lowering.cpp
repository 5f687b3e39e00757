#include "graph/lowering.hpp"

#include <algorithm>

#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

static_assert(max_arity == 8, "a visit starts with -1 for each argument");

struct visit {
  const node_ptr* target;
  bool is_inner;
  argument_list arguments = {-1, -1, -1, -1, -1, -1, -1, -1};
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

// Each reduction computes its input afresh, which is quadratic in a loop such as e = e - mean(e).
// Storing the value wherever such a chain passes a multiple of this level makes it linear.
constexpr std::int64_t checkpoint_levels = 32;

bool is_checkpoint(const node& step) {
  if (step.what != node::kind::operation || step.level < checkpoint_levels) return false;
  return std::ranges::any_of(step.inputs, [&](const node_ptr& input) {
    return input && input->what == node::kind::operation && input->level > 0 &&
           input->level / checkpoint_levels < step.level / checkpoint_levels;
  });
}

}  // namespace

lowering::lowering(const frame& axes, bool nests_rows, stager& temporaries,
                   std::pmr::memory_resource* arena)
    : built_(axes.what, axes.shape, axes.folded_axes, arena),
      frame_(axes),
      nests_rows_(nests_rows),
      temporaries_(temporaries),
      shared_nodes_(arena) {}

bool lowering::add(const node_ptr& root, job_operand output) {
  const int value = add_graph(root, false);
  frame_.to_job_axes(output.strides);
  built_.add_output(value, output);
  return value >= 0 && (frame_.what == job::kind::elementwise || is_within_limits(result()));
}

void lowering::turn_to(const frame& axes) {
  frame_ = axes;
  if (axes.what == job::kind::resident) result().what = axes.what;
  // An outer node may lie along other axes of the job now.
  std::erase_if(shared_nodes_, [](const auto& known) { return known.first % 2 == 0; });
}

int lowering::add_stored(const node_ptr& value, bool is_inner) {
  job_operand input;
  input.what = job_operand::kind::temporary;
  input.type = value->type;
  input.temporary = temporaries_.stage(value, true);
  broadcast_strides(dense_layout(value->shape()), is_inner ? frame_.shape : frame_.outer_shape,
                    input.strides);
  if (!is_inner) frame_.to_job_axes(input.strides);
  return built_.add_input(input);
}

void lowering::add_with_staged_input(const node& fold, job_operand output) {
  const int value = add_stored(fold.inputs[0], true);
  const int position = fold.inputs[1] ? add_graph(fold.inputs[1], true) : -1;
  built_.add_output(built_.add_step(*fold.op, {value, position, -1}), output);
}

int lowering::add_graph(const node_ptr& root, bool is_inner) {
  const bool has_folds = frame_.what != job::kind::elementwise;
  list<visit> stack(shared_nodes_.get_allocator());
  stack.reserve(16);
  stack.push_back({&root, is_inner});
  while (!has_folds || (is_within_limits(result()) && stack.size() <= max_operations + 1)) {
    visit& top = stack.back();
    const node& next = **top.target;
    const bool is_shared = top.target->use_count() > 1 || next.is_fold();
    const std::uintptr_t key = reinterpret_cast<std::uintptr_t>(&next) + (top.is_inner ? 1 : 0);
    const auto known = is_shared && top.current < 0 ? shared_nodes_.find(key) : shared_nodes_.end();

    int value = 0;
    if (known != shared_nodes_.end()) {
      value = known->second;
    } else if (has_folds && joins_job(next, top.is_inner)) {
      top = {next.inputs.data(), true};
      continue;
    } else if (next.op == nullptr) {
      value = add_leaf(next, top.is_inner);
    } else if (top.current < 0 && stack.size() > 1 && is_checkpoint(next)) {
      value = add_stored(*top.target, top.is_inner);
    } else if (top.current = next_input(top); top.current >= 0) {
      stack.push_back({&item(next.inputs, top.current), top.is_inner || next.is_fold()});
      continue;
    } else {
      value = built_.add_step(*next.op, top.arguments);
    }

    if (is_shared) shared_nodes_.try_emplace(key, value);
    stack.pop_back();
    if (stack.empty()) return value;
    item(stack.back().arguments, stack.back().current) = value;
  }
  return -1;
}

bool lowering::joins_job(const node& leaf, bool is_inner) {
  const auto through = frame_through(leaf, is_inner ? frame_.shape : frame_.outer_shape);
  if (!through) return false;
  if (!is_inner) return *through == frame_;
  const bool joins =
      nests_rows_ && frame_.what != job::kind::scan && through->what == job::kind::resident &&
      through->is_direct() && through->folded_axes == frame_.folded_axes &&
      std::ranges::equal(through->shape, frame_.shape) && fits_on_chip(*leaf.inputs[0]);
  if (joins) result().what = job::kind::resident;
  return joins;
}

int lowering::add_leaf(const node& leaf, bool is_inner) {
  if (leaf.what == node::kind::replayed && temporaries_.replays(leaf)) {
    return add_graph(leaf.inputs[0], is_inner);
  }
  if (leaf.is_uniform()) return add_uniform(leaf);
  job_operand input = operand_of(leaf);
  broadcast_strides(leaf.elements, is_inner ? frame_.shape : frame_.outer_shape, input.strides);
  if (!is_inner) frame_.to_job_axes(input.strides);
  return built_.add_input(input);
}

int lowering::add_uniform(const node& leaf) {
  if (leaf.what == node::kind::scalar || leaf.what == node::kind::replayed) {
    return built_.add_scalar(leaf, nullptr);
  }
  job_operand array{};
  if (const node_ptr& elements = leaf.inputs[0]) {
    array = operand_of(*elements);
    broadcast_strides(elements->elements, elements->shape(), array.strides);
  }
  return built_.add_scalar(leaf, &array);
}

// All but the strides.
job_operand lowering::operand_of(const node& leaf) {
  job_operand input;
  input.type = leaf.type;
  input.offset = leaf.elements.offset;
  if (leaf.is_array()) {
    input.moved = displacement(leaf.inputs[0]);
    input.memory = leaf.memory.get();
    input.data = leaf.data;
    input.data = input.address();
    input.offset = 0;
  } else if (leaf.what == node::kind::staged) {
    input.what = job_operand::kind::temporary;
    input.temporary = temporaries_.stage(leaf.inputs[0], false);
  } else {
    input.what = job_operand::kind::index;
  }
  return input;
}

}  // namespace ndcuda::detail
