// Lets `where`, `&&` and `||` guard indices. Under one of them, each check becomes a fault that
// travels beside its value and is chosen with it. What reaches the top is recorded.
#include "ndcuda/detail/ops/guards.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/with_type.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/detail/fold_loops.hpp"

namespace ndcuda::detail {
namespace {

// Searching all of a long condition at each turn of a loop would take quadratic time.
constexpr std::size_t max_kept_nodes = 1024;

template <class Functor>
bool applies(const node& step) {
  return step.what == node::kind::operation && step.op->custom == nullptr &&
         std::string_view(step.op->name) == Functor::name;
}

node_ptr no_fault(int_span shape = {}) { return zeros_node(dtype_of<carried_fault>, shape); }

// From here on, a null fault is one that can never happen.

node_ptr either_of(const node_ptr& a, const node_ptr& b) {
  if (!a || !b || a == b) return a ? a : b;
  return applied<ops::either_fault, carried_fault, carried_fault>({a, b});
}

node_ptr chosen_fault(const node_ptr& condition, const node_ptr& if_true,
                      const node_ptr& if_false) {
  if (if_true == if_false) return if_true;
  const node_ptr holds = with_kernel_type(
      condition->type, [&]<class T>(T) { return converted_node<bool, public_t<T>>(condition); });
  return selected(holds, if_true ? if_true : no_fault(), if_false ? if_false : no_fault());
}

/// A value with its checks taken out, and what they would have found for each element.
struct unchecked {
  node_ptr value;
  node_ptr fault = nullptr;
};

class check_remover {
 public:
  /// The condition is always computed, so what it shares with the choices can stay as it is.
  explicit check_remover(const node_ptr& condition) {
    std::vector<const node_ptr*> found = {&condition};
    for (std::size_t i = 0; i < std::min(found.size(), max_kept_nodes); ++i) {
      const node_ptr& next = *found[i];
      if (!done_.try_emplace(next.get(), unchecked{next}).second) continue;
      for (const node_ptr& input : next->inputs) {
        if (input && input->checks_indices) found.push_back(&input);
      }
    }
  }

  unchecked run(const node_ptr& root) {
    std::vector<const node_ptr*> pending = {&root};
    while (!pending.empty()) {
      const node_ptr& next = *pending.back();
      const std::size_t waiting = pending.size();
      for (const node_ptr& input : next->inputs) {
        if (input && input->checks_indices && !done_.contains(input.get()))
          pending.push_back(&input);
      }
      if (pending.size() > waiting) continue;
      if (!done_.contains(next.get())) {
        note_rewriting(*next, *done_.emplace(next.get(), rebuilt(next)).first->second.value);
      }
      pending.pop_back();
    }
    return done_.at(root.get());
  }

 private:
  unchecked of(const node_ptr& input) const {
    return input && input->checks_indices ? done_.at(input.get()) : unchecked{input};
  }

  unchecked rebuilt(const node_ptr& original) const {
    const node& step = *original;
    if (step.what == node::kind::operation) return rebuilt_operation(original);
    const auto [value, fault] = of(step.inputs[0]);
    if (!fault) return {original};
    if (step.what == node::kind::source) {
      return {with_layout(*address_node(step.what, value), step.elements),
              with_layout(*address_node(step.what, fault), step.elements)};
    }
    const node_ptr everywhere =
        value->is_fold() ? fault : either_of(fault, no_fault(value->shape()));
    if (step.what == node::kind::staged) {
      return {staged_node(value, step.elements), staged_node(everywhere, step.elements)};
    }
    using any_fault = fold_loops<folds::any_fault<carried_fault>, carried_fault>;
    return {fold_like(step, *step.op, value, step.inputs[1]),
            fold_like(step, any_fault::descriptor, everywhere, nullptr)};
  }

  unchecked rebuilt_operation(const node_ptr& original) const {
    const node& step = *original;
    std::array<node_ptr, max_arity> values;
    std::array<node_ptr, max_arity> faults;
    for (std::size_t i = 0; i < values.size() && step.inputs[i]; ++i) {
      // Only a load says which elements behind an address it uses.
      const bool uses_all =
          step.inputs[i]->what == node::kind::source && !applies<ops::load_at>(step);
      const unchecked input = uses_all ? unchecked{step.inputs[i]} : of(step.inputs[i]);
      values[i] = input.value;
      faults[i] = input.fault;
    }
    if (applies<ops::report_fault>(step)) return {values[0], either_of(faults[0], values[1])};
    if (applies<ops::checked_index>(step)) {
      return with_type_among<i64, u64>(values[0]->type, [&]<class I>(I) -> unchecked {
        const node_ptr position = applied<ops::index_position, I, i64>({values[0], values[1]});
        return {position, either_of(faults[0], applied<ops::fault_of, I, i64, u64>(
                                                   {values[0], position, values[3]}))};
      });
    }
    if (values == step.inputs) return {original};
    const node_ptr fault = fault_of_operation(step, values, faults);
    return {operation_node(*step.op, values), fault};
  }

  static node_ptr fault_of_operation(const node& step, std::span<const node_ptr> values,
                                     std::span<const node_ptr> faults) {
    if (applies<ops::where>(step))
      return either_of(faults[0], chosen_fault(values[0], faults[1], faults[2]));
    if (applies<ops::logical_and>(step))
      return either_of(faults[0], chosen_fault(values[0], faults[1], nullptr));
    if (applies<ops::logical_or>(step))
      return either_of(faults[0], chosen_fault(values[0], nullptr, faults[1]));
    node_ptr any = faults[0];
    if (any && applies<ops::load_at>(step)) {
      any = applied<ops::load_at, u64, i64, i64, carried_fault>(
          {any, values[1], values[2], no_fault()});
    }
    for (const node_ptr& fault : faults.subspan(1)) any = either_of(any, fault);
    return any;
  }

  std::unordered_map<const node*, unchecked> done_;
};

}  // namespace

node_ptr with_guarded_indices(const node_ptr& choice) {
  const auto checks = [](const node_ptr& input) { return input && input->checks_indices; };
  if (std::none_of(choice->inputs.begin() + 1, choice->inputs.end(), checks)) return choice;
  const unchecked found = check_remover(choice->inputs[0]).run(choice);
  if (!found.fault) return choice;
  return with_kernel_type(choice->type, [&]<class T>(T) {
    return applied<ops::report_fault, T, carried_fault, u64>(
        {found.value, found.fault, fault_record_node()});
  });
}

}  // namespace ndcuda::detail
