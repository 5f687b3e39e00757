#include "graph/job_builder.hpp"

#include <algorithm>

#include "base/integers.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {

job_builder::job_builder(job::kind what, int_span shape, std::uint32_t folded_axes,
                         std::pmr::memory_resource* arena)
    : result_(arena), table_(32, arena) {
  result_.what = what;
  result_.shape = shape;
  result_.folded_axes = folded_axes;
  result_.inputs.reserve(8);
  result_.program.reserve(16);
}

int job_builder::add_input(const job_operand& input) {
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

int job_builder::add_scalar(const node& leaf, const job_operand* addressed) {
  const auto number = static_cast<int>(result_.scalars.size());
  const int address = addressed == nullptr ? -1 : static_cast<int>(result_.addressed.size());
  result_.scalar_leaves.push_back(&leaf);
  const int value = intern({instruction::kind::scalar, leaf.type, {number, address, -1}, nullptr},
                           mix_hash(0, reinterpret_cast<std::uintptr_t>(&leaf)));
  if (item(result_.program, value).arguments[0] != number) {
    result_.scalar_leaves.pop_back();
    return value;
  }
  result_.scalars.push_back(leaf.value);
  if (addressed != nullptr) result_.addressed.push_back({&leaf, *addressed});
  if (leaf.is_texture()) add_texture(result_.textures, leaf);
  return value;
}

int job_builder::add_step(const operation& op, const argument_list& arguments) {
  std::uint64_t hash = op.id;
  for (int i = 0; i < op.arity; ++i)
    hash = mix_hash(hash, static_cast<unsigned>(item(arguments, i)));
  const auto what = op.fold != nullptr ? instruction::kind::fold : instruction::kind::operation;
  const auto count = std::ssize(result_.program);
  const int value = intern({what, op.result, arguments, &op}, hash);
  if (value < count) return value;
  ++result_.operation_count;
  if (op.fold != nullptr) {
    // A state of whole words needs no padding until another joins it.
    const int size = op.fold->state_size;
    result_.state_bytes = static_cast<int>(
        ++result_.fold_count == 1 ? round_up(size, 4)
                                  : round_up(result_.state_bytes, 8) + round_up(size, 8));
  }
  return value;
}

void job_builder::add_output(int value, const job_operand& output) {
  result_.results.push_back(value);
  result_.outputs.push_back(output);
}

bool job_builder::are_equal(const instruction& a, const instruction& b) const {
  if (a.what != b.what || a.type != b.type) return false;
  if (a.what == instruction::kind::scalar) {
    return item(result_.scalar_leaves, a.arguments[0]) ==
           item(result_.scalar_leaves, b.arguments[0]);
  }
  if (a.op != nullptr && b.op != nullptr)
    return a.op->id == b.op->id && std::ranges::equal(a.used(), b.used());
  const job_operand& x = item(result_.inputs, a.arguments[0]);
  const job_operand& y = item(result_.inputs, b.arguments[0]);
  return x.what == y.what && x.memory == y.memory && x.data == y.data && x.offset == y.offset &&
         x.temporary == y.temporary && x.moved == y.moved &&
         same_strides(result_.shape, x.strides, y.strides);
}

int job_builder::intern(const instruction& value, std::uint64_t hash) {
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

void job_builder::grow_table() {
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
