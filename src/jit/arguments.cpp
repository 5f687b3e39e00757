#include "jit/arguments.hpp"

#include <array>
#include <bit>

#include "memory/storage.hpp"

namespace ndcuda::detail {
namespace {

template <class Fields>
void append(list<std::uint64_t>& words, const Fields& fields) {
  for (const std::uint64_t word :
       std::bit_cast<std::array<std::uint64_t, sizeof(Fields) / 8>>(fields)) {
    words.push_back(word);
  }
}

/// Notes the sources of the words that are about to be appended.
class source_notes {
 public:
  using kind = argument_source::kind;

  source_notes(const list<std::uint64_t>& words, const job& work, list<argument_source>* sources)
      : words_(words), work_(work), sources_(sources) {
    if (sources != nullptr)
      sources->reserve(work.outputs.size() + work.inputs.size() + work.scalars.size() + 1);
  }

  void add(kind what, const job_operand& array, std::size_t ahead = 0) {
    add(what, array, work_.shape, ahead);
  }

  void add_scalar(const instruction& step) {
    if (sources_ == nullptr) return;
    if (step.arguments[1] < 0) {
      const node* const leaf = item(work_.scalar_leaves, step.arguments[0]);
      for (int half = 0; half < words_in(step.type); ++half)
        sources_->push_back(
            {word(static_cast<std::size_t>(half)), kind::scalar, {}, {}, leaf, half});
    } else if (const auto& each = item(work_.addressed, step.arguments[1]);
               each.is_fault_record()) {
      sources_->push_back({word(0), kind::fault_record});
    } else {
      add(kind::address, each.array, each.shape(), 0);
    }
  }

 private:
  std::uint32_t word(std::size_t ahead) const {
    return static_cast<std::uint32_t>(words_.size() + ahead);
  }

  void add(kind what, const job_operand& array, int_span shape, std::size_t ahead) {
    if (sources_ == nullptr || array.what == job_operand::kind::index) return;
    sources_->push_back({word(ahead), what, array.memory,
                         range_of(array.address(), array.type, shape, array.strides)});
  }

  const list<std::uint64_t>& words_;
  const job& work_;
  list<argument_source>* sources_;
};

/// See `located_arguments`. No such launch is remembered, so its words need no sources.
void append_locator(list<std::uint64_t>& words, const job& locator) {
  for (const job_operand& input : locator.inputs)
    words.push_back(reinterpret_cast<std::uintptr_t>(input.address()));
  for (const instruction& step : locator.program) {
    if (step.what == instruction::kind::scalar)  // an integer, in one word
      words.push_back(item(locator.scalars, step.arguments[0])[0]);
  }
}

}  // namespace

int scalar_words(const job& work) {
  int words = 0;
  for (const instruction& step : work.program) {
    if (step.what == instruction::kind::scalar) words += words_in(step.type);
  }
  return words;
}

void append_arguments(list<std::uint64_t>& words, const job& work, const plan& chosen,
                      list<argument_source>* sources) {
  using kind = argument_source::kind;
  source_notes notes(words, work, sources);
  const loop_nest& nest = chosen.nest;
  char* const scratch =
      work.scratch.empty() ? nullptr : reinterpret_cast<char*>(work.scratch[0].data);
  if (scratch != nullptr) notes.add(kind::address, work.scratch[0], sizeof(launch_part) / 8);
  append(words, launch_state{{}, scratch, chosen.scratch_bytes});
  append(words, chosen.rows);
  for (int axis = 0; axis + 1 < nest.rank; ++axis) {
    append(words, make_divisor(nest.extents[axis], chosen.has_wide_index));
  }
  append(words, divisor{nest.extents[nest.rank - 1], 0, 0, 0});  // nothing is divided by the last
  for (const int operand : chosen.classes) {
    for (int axis = 0; axis < nest.rank; ++axis)
      append(words, nest.operands[operand].strides[axis]);
  }
  for (int i = 0; i < nest.operands.size(); ++i) {
    notes.add(kind::address, operand_of(work, i));
    append(words, nest.operands[i].origin);
  }
  for (const instruction& step : work.program) {
    if (step.what != instruction::kind::scalar) continue;
    notes.add_scalar(step);
    const scalar_bits& value = item(work.scalars, step.arguments[0]);
    words.insert(words.end(), value.begin(), value.begin() + words_in(step.type));
  }
  words.push_back(0);  // the array of scalars may not be empty
  for (const int operand : chosen.guards) {
    notes.add(kind::storage_begin, operand_of(work, operand));
    notes.add(kind::storage_end, operand_of(work, operand), 1);
    const byte_range bounds = operand_of(work, operand).memory->range();
    append(words, byte_bounds{bounds.begin, bounds.end});
  }
  if (chosen.guards.empty()) append(words, byte_bounds{});
  for (const auto& [word, from, to] : chosen.distances) {
    notes.add(kind::address, operand_of(work, to), word);
    notes.add(kind::subtracted_address, operand_of(work, from), word);
  }
  words.insert(words.end(), chosen.own_arguments.begin(), chosen.own_arguments.end());
  if (work.locator != nullptr) append_locator(words, *work.locator);
}

}  // namespace ndcuda::detail
