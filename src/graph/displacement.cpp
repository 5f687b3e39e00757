#include "graph/displacement.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/integers.hpp"
#include "base/with_type.hpp"
#include "graph/node.hpp"
#include "ndcuda/detail/ops/arithmetic.hpp"

namespace ndcuda::detail {
namespace {

// Every thread of a kernel computes the indices.
constexpr int max_index_nodes = 64;

// Integer math of 32 bits or more is linear modulo 2^32. Within this, congruent indices are equal.
constexpr std::int64_t linear_limit = 1 << 30;

bool is_integral(dtype type) { return type <= dtype::uint64; }

std::span<const node_ptr> operands_of(const node& step) {
  return std::span(step.inputs).first(static_cast<std::size_t>(step.op->arity));
}

bool is_simple_tree(const node& value, int& nodes_left) {
  if (--nodes_left < 0 || !is_integral(value.type) || value.is_texture()) return false;
  if (value.what != node::kind::operation) {
    return value.what == node::kind::scalar || value.what == node::kind::replayed ||
           value.what == node::kind::array;
  }
  return value.op->custom == nullptr && std::string_view(value.op->header) != "random" &&
         std::ranges::all_of(operands_of(value), [&](const node_ptr& input) {
           return is_simple_tree(*input, nodes_left);
         });
}

std::int64_t extended(dtype type, const scalar_bits& bits) {
  return with_type_among<bool, i8, u8, i16, u16, i32, u32, i64, u64>(type, [&]<class T>(T number) {
    std::memcpy(&number, bits.data(), sizeof(number));
    return static_cast<std::int64_t>(number);
  });
}

std::optional<scalar_bits> bits_of(const node& value,
                                   const std::function<bool(const node&)>& knows) {
  if (value.what == node::kind::scalar) return value.value;
  scalar_bits result{};
  if (value.what == node::kind::operation) {
    std::array<scalar_bits, max_arity> operands;
    std::array<const void*, max_arity> addresses{};
    for (std::size_t i = 0; i < operands_of(value).size(); ++i) {
      const std::optional<scalar_bits> operand = bits_of(*value.inputs[i], knows);
      if (!operand) return std::nullopt;
      addresses[i] = &(operands[i] = *operand);
    }
    value.op->run_on_host(result.data(), addresses.data(), 1);
    return result;
  }
  if (!knows(value)) return std::nullopt;
  if (value.what == node::kind::replayed) return value.value;
  const array_ref element = ref_of(value);
  wait_for_cpu(element, use::read);
  std::memcpy(result.data(), element.data, static_cast<std::size_t>(size_of(value.type)));
  return result;
}

/// Equal for values that are written alike.
std::uint64_t identity_of(const node& value) {
  std::uint64_t hash =
      mix_hash(static_cast<unsigned>(value.what), static_cast<unsigned>(value.type));
  if (value.what == node::kind::array)
    return mix_hash(hash, reinterpret_cast<std::uintptr_t>(ref_of(value).data));
  if (value.what == node::kind::replayed)
    return mix_hash(hash, reinterpret_cast<std::uintptr_t>(value.inputs[0].get()));
  if (value.what == node::kind::scalar) return mix_hash(hash, value.value[0]);
  hash = mix_hash(hash, value.op->id);
  for (const node_ptr& input : operands_of(value)) hash = mix_hash(hash, identity_of(*input));
  return hash;
}

/// An unknown plus a constant. The identity of a sum of unknowns is the sum of theirs.
struct linear_form {
  bool is_constant() const { return unknown == 0; }

  linear_form times(std::int64_t factor) const {
    const std::int64_t first = bounds.lowest * factor;
    const std::int64_t last = bounds.highest * factor;
    return {unknown * static_cast<std::uint64_t>(factor),
            shift * factor,
            is_bounded,
            {std::min(first, last), std::max(first, last)}};
  }

  linear_form plus(const linear_form& other) const {
    return {unknown + other.unknown,
            shift + other.shift,
            is_bounded && other.is_bounded,
            {bounds.lowest + other.bounds.lowest, bounds.highest + other.bounds.highest}};
  }

  std::uint64_t unknown = 0;
  std::int64_t shift = 0;
  bool is_bounded = true;
  offset_range bounds = {};  ///< Of the unknown.
};

bool is_small(std::int64_t number) { return number > -linear_limit && number < linear_limit; }

linear_form linear_form_of(const node& value, int least_bytes);

std::optional<linear_form> combined_form(const node& step, int least_bytes) {
  const auto operand = [&](std::size_t i) {
    return linear_form_of(*step.inputs.at(i), least_bytes);
  };
  const std::string_view name = step.op->name;
  if (name == ops::cast::name || name == ops::positive::name) return operand(0);
  if (name == ops::negative::name) return operand(0).times(-1);
  if (name == ops::add::name) return operand(0).plus(operand(1));
  if (name == ops::subtract::name) return operand(0).plus(operand(1).times(-1));
  if (name != ops::multiply::name) return std::nullopt;
  const linear_form a = operand(0);
  const linear_form b = operand(1);
  if (a.is_constant()) return b.times(a.shift);
  return b.is_constant() ? std::optional(a.times(b.shift)) : std::nullopt;
}

/// It looks into math on types of `least_bytes` or more.
linear_form linear_form_of(const node& value, int least_bytes) {
  std::optional<linear_form> form;
  if (value.what == node::kind::scalar) {
    form = {.shift = extended(value.type, value.value)};
  } else if (value.what == node::kind::operation && size_of(value.type) >= least_bytes) {
    form = combined_form(value, least_bytes);
  }
  if (form && is_small(form->shift) && is_small(form->bounds.lowest) &&
      is_small(form->bounds.highest)) {
    return *form;
  }
  // A loop index has the loop's count, or 0, beside its value.
  const auto count = value.what == node::kind::replayed ? static_cast<i64>(value.value[1]) : 0;
  const bool is_bounded = count > 0 && is_small(count);
  return {identity_of(value) | 1, 0, is_bounded, {0, is_bounded ? count - 1 : 0}};
}

linear_form linear_form_of(const displacement_term& term) {
  return linear_form_of(term.index, term.extent < linear_limit ? 4 : 8);
}

std::int64_t constant_in(const node& step, std::size_t input) {
  return static_cast<std::int64_t>(step.inputs.at(input)->value[0]);
}

}  // namespace

std::vector<displacement_term> terms_of(const node& displacement) {
  std::vector<displacement_term> terms;
  for (const node* sum = &displacement; sum->op != nullptr; sum = sum->inputs[0].get()) {
    const node_ptr& checked = sum->inputs[1]->inputs[0];
    terms.push_back({checked, *checked->inputs[0], constant_in(*checked, 1), constant_in(*sum, 2)});
  }
  return terms;
}

std::vector<moving_index> moves_of(const node& displacement) {
  std::vector<moving_index> moves;
  for (const displacement_term& term : terms_of(displacement)) {
    const linear_form form = linear_form_of(term);
    const offset_range any = {lowest<i64>, highest<i64>};
    moves.push_back(
        {form.unknown, form.is_bounded ? form.bounds : any, form.shift, term.extent, term.step});
  }
  return moves;
}

std::uint64_t displacement_id_of(const std::vector<moving_index>& moves) {
  std::uint64_t id = 0;
  for (const moving_index& move : moves) {
    id = mix_hash(id + 1, move.unknown);
    for (const std::int64_t word : {move.shift, move.extent, move.step})
      id = mix_hash(id, static_cast<std::uint64_t>(word));
  }
  return id;
}

std::optional<index_line> line_through(const displacement_term& term, const node& step) {
  const linear_form form = linear_form_of(term);
  const linear_form unit = linear_form_of(step, size_of(step.type));
  if (!form.is_bounded || unit.bounds.highest == 0) return std::nullopt;
  // The middle of the bounds is linear, though their width is not.
  const std::int64_t slope = (form.bounds.lowest + form.bounds.highest) / unit.bounds.highest;
  if (form.unknown != unit.times(slope).unknown) return std::nullopt;
  return index_line{slope, form.shift};
}

bool is_simple_index(const node& value) {
  int nodes_left = max_index_nodes;
  return is_simple_tree(value, nodes_left);
}

std::optional<std::int64_t> value_of_index(const node& index,
                                           const std::function<bool(const node&)>& knows) {
  const std::optional<scalar_bits> bits = bits_of(index, knows);
  return bits ? std::optional(extended(index.type, *bits)) : std::nullopt;
}

void displacement::find_id(const node_ptr& value) {
  bytes = &value;
  id = displacement_id_of(moves_of(*value));
}

offset_range displacement::reach() const {
  offset_range range;
  if (bytes == nullptr) return range;
  for (const displacement_term& term : terms_of(**bytes))
    (term.step < 0 ? range.lowest : range.highest) += (term.extent - 1) * term.step;
  return range;
}

std::int64_t displacement::drift() const {
  std::int64_t steps = 0;
  if (bytes == nullptr) return steps;
  for (const displacement_term& term : terms_of(**bytes)) steps |= term.step;
  return steps;
}

}  // namespace ndcuda::detail
