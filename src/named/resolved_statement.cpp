#include "named/resolved_statement.hpp"

#include <unordered_set>
#include <vector>

#include "graph/node.hpp"

namespace ndcuda::detail {
namespace {

void check_if_array(const node& value) {
  if (value.what == node::kind::array) check_fresh(value);
}

/// What a statement writes by offset, or fills for a texture or a replay, is not an operand.
bool has_operands_below(const node& value) {
  return value.what != node::kind::target && value.what != node::kind::replayed;
}

/// Gives false on running out of visits, as a graph with many shared nodes will.
bool check_as_tree(const node& value, int& visits_left) {
  if (--visits_left < 0) return false;
  check_if_array(value);
  if (value.is_texture()) return check_as_tree(*value.inputs[0], visits_left);
  if (!has_operands_below(value)) return true;
  for (const node_ptr& input : value.inputs) {
    if (!input) break;
    if (!check_as_tree(*input, visits_left)) return false;
  }
  return true;
}

void check_operands(const node& root) {
  int visits_left = 256;
  if (check_as_tree(root, visits_left)) return;
  std::vector<const node*> pending = {&root};
  std::unordered_set<const node*> seen;
  while (!pending.empty()) {
    const node& next = *pending.back();
    pending.pop_back();
    check_if_array(next);
    if (!has_operands_below(next)) continue;
    for (const node_ptr& input : std::span(next.inputs).first(next.is_texture() ? 1 : max_arity)) {
      if (input && seen.insert(input.get()).second) pending.push_back(input.get());
    }
  }
}

}  // namespace

resolved_statement::resolved_statement(std::span<const assignment> written) : parts_(written) {
  for (const assignment& part : written) check_operands(*part.value);
}

node_ptr resolved(const node_ptr& value) {
  check_operands(*value);
  return value;
}

}  // namespace ndcuda::detail
