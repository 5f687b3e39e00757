#include "graph/lowering.hpp"

#include <algorithm>

#include "base/integers.hpp"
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
    : result_(arena),
      frame_(axes),
      nests_rows_(nests_rows),
      temporaries_(temporaries),
      shared_nodes_(arena),
      table_(32, arena) {
  result_.what = axes.what;
  result_.shape = axes.shape;
  result_.folded_axes = axes.folded_axes;
  result_.inputs.reserve(8);
  result_.program.reserve(16);
}

bool lowering::add(const node_ptr& root, job_operand output) {
  const int value = add_graph(root, false);
  frame_.to_job_axes(output.strides);
  result_.results.push_back(value);
  result_.outputs.push_back(output);
  return value >= 0 && (frame_.what == job::kind::elementwise || is_within_limits(result_));
}

void lowering::turn_to(const frame& axes) {
  frame_ = axes;
  if (axes.what == job::kind::resident) result_.what = axes.what;
  // An outer node may lie along other axes of the job now.
  std::erase_if(shared_nodes_, [&](const auto& known) {
    return known.first % 2 == 0 &&
           item(result_.program, known.second).what != instruction::kind::scalar;
  });
}

int lowering::add_stored(const node_ptr& value, bool is_inner) {
  job_operand input;
  input.what = job_operand::kind::temporary;
  input.type = value->type;
  input.temporary = temporaries_.stage(value, true);
  broadcast_strides(dense_layout(value->shape()), is_inner ? frame_.shape : frame_.outer_shape,
                    input.strides);
  if (!is_inner) frame_.to_job_axes(input.strides);
  return add_input(input);
}

void lowering::add_with_staged_input(const node& fold, job_operand output) {
  const int value = add_stored(fold.inputs[0], true);
  const int position = fold.inputs[1] ? add_graph(fold.inputs[1], true) : -1;
  result_.results.push_back(add_step(fold, {value, position, -1}));
  result_.outputs.push_back(output);
}

int lowering::add_graph(const node_ptr& root, bool is_inner) {
  const bool has_folds = frame_.what != job::kind::elementwise;
  list<visit> stack(table_.get_allocator());
  stack.reserve(16);
  stack.push_back({&root, is_inner});
  while (!has_folds || (is_within_limits(result_) && stack.size() <= max_operations + 1)) {
    visit& top = stack.back();
    const node& next = **top.target;
    // A scalar must be one value on both sides of a fold, or the math that uses it would not merge.
    const bool is_scalar = next.is_uniform();
    const bool is_shared =
        top.target->use_count() > 1 || (has_folds && (is_scalar || next.is_fold()));
    const std::uintptr_t key =
        reinterpret_cast<std::uintptr_t>(&next) + (top.is_inner && !is_scalar ? 1 : 0);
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
      value = add_step(next, top.arguments);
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
  if (joins) result_.what = job::kind::resident;
  return joins;
}

int lowering::add_step(const node& step, const argument_list& arguments) {
  std::uint64_t hash = step.op->id;
  for (int i = 0; i < step.op->arity; ++i) {
    hash = mix_hash(hash, static_cast<unsigned>(item(arguments, i)));
  }
  const auto what = step.is_fold() ? instruction::kind::fold : instruction::kind::operation;
  const auto count = std::ssize(result_.program);
  const int value = intern({what, step.type, arguments, step.op}, hash);
  if (value < count) return value;
  ++result_.operation_count;
  if (step.is_fold()) {
    // A state of whole words needs no padding until another joins it.
    const int size = step.op->fold->state_size;
    result_.state_bytes = static_cast<int>(
        ++result_.fold_count == 1 ? round_up(size, 4)
                                  : round_up(result_.state_bytes, 8) + round_up(size, 8));
  }
  return value;
}

int lowering::add_leaf(const node& leaf, bool is_inner) {
  if (leaf.what == node::kind::replayed && temporaries_.replays(leaf)) {
    return add_leaf(*leaf.inputs[0], is_inner);
  }
  if (leaf.is_uniform()) return add_uniform(leaf);
  job_operand input = operand_of(leaf);
  broadcast_strides(leaf.elements, is_inner ? frame_.shape : frame_.outer_shape, input.strides);
  if (!is_inner) frame_.to_job_axes(input.strides);
  return add_input(input);
}

int lowering::add_uniform(const node& leaf) {
  int addressed = -1;
  if (leaf.is_texture()) {
    check_fresh(*leaf.inputs[0]);
    add_texture(result_.textures, leaf);
  } else if (leaf.what != node::kind::scalar && leaf.what != node::kind::replayed) {
    addressed = static_cast<int>(result_.addressed.size());
    job_operand array{};
    if (const node_ptr& elements = leaf.inputs[0]) {
      array = operand_of(*elements);
      broadcast_strides(elements->elements, elements->shape(), array.strides);
    }
    result_.addressed.push_back({&leaf, array});
  }
  // Equal scalars stay apart, or a kernel would depend on which values happen to be equal.
  const auto number = static_cast<int>(result_.scalars.size());
  result_.scalars.push_back(leaf.value);
  result_.scalar_leaves.push_back(&leaf);
  result_.program.push_back(
      {instruction::kind::scalar, leaf.type, {number, addressed, -1}, nullptr});
  return static_cast<int>(result_.program.size()) - 1;
}

// All but the strides.
job_operand lowering::operand_of(const node& leaf) {
  job_operand input;
  input.type = leaf.type;
  input.offset = leaf.elements.offset;
  if (leaf.what == node::kind::array) {
    check_fresh(leaf);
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

int lowering::add_input(const job_operand& input) {
  std::uint64_t hash = mix_hash(reinterpret_cast<std::uintptr_t>(input.data),
                                static_cast<std::uint64_t>(input.offset));
  hash = mix_hash(hash, static_cast<unsigned>(input.temporary));
  for (const std::int64_t stride : int_span(input.strides, result_.shape.size())) {
    hash = mix_hash(hash, static_cast<std::uint64_t>(stride));
  }
  const auto number = static_cast<int>(result_.inputs.size());
  result_.inputs.push_back(input);
  const int value = intern({instruction::kind::input, input.type, {number, -1, -1}, nullptr}, hash);
  if (item(result_.program, value).arguments[0] != number) {
    result_.inputs.pop_back();
  } else if (number < max_inputs) {  // a job with more is split, and its parts count for themselves
    const auto earlier = std::span(result_.inputs).first(static_cast<std::size_t>(number));
    if (is_new_buffer(result_.shape, earlier, input)) ++result_.buffer_count;
  }
  return value;
}

bool lowering::are_equal(const instruction& a, const instruction& b) const {
  if (a.what != b.what || a.type != b.type) return false;
  if (a.op != nullptr) return a.op->id == b.op->id && std::ranges::equal(a.used(), b.used());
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
