// A statement that a recording holds until it is scheduled.
#pragma once

#include <span>
#include <vector>

#include "graph/node.hpp"
#include "graph/node_walk.hpp"
#include "memory/storage.hpp"

namespace ndcuda::detail {

/// An `assignment` that owns its destination.
struct kept_assignment {
  explicit kept_assignment(const assignment& from)
      : memory((*from.destination.owner)->shared_from_this()),
        data(from.destination.data),
        type(from.destination.type),
        elements(from.destination.shape, from.destination.strides),
        displacement(from.destination.displacement),
        value(from.value) {}

  array_ref destination() const {
    return {&memory, data, type, elements.extents(), elements.steps(), displacement};
  }

  storage_ptr memory;
  void* data;
  dtype type;
  layout elements;
  node_ptr displacement;
  node_ptr value;
};

/// Assignments that run as one statement, or else an effect. Its operands were fresh when it was
/// written, and it reads them as the statements before it leave them.
struct kept_statement {
  /// These borrow from it.
  std::vector<assignment> borrowed() const {
    std::vector<assignment> all;
    all.reserve(assignments.size());
    for (const kept_assignment& each : assignments) all.push_back({each.destination(), each.value});
    return all;
  }

  template <class Visit>
  void for_each_root(const Visit& visit) const {
    for (const kept_assignment& each : assignments) {
      visit(each.value);
      if (each.displacement) visit(each.displacement);
    }
    if (effect) visit(effect);
  }

  /// It may come to one storage several times.
  template <class Visit>
  void for_each_storage(const Visit& visit) const {
    for (const kept_assignment& each : assignments) visit(*each.memory);
    node_walk walk;
    const auto meet = [&](const node_ptr& each) {
      if (each->memory) visit(*each->memory);
    };
    for_each_root([&](const node_ptr& root) { walk.from(root, meet, [](const auto&...) {}); });
  }

  std::vector<kept_assignment> assignments;
  node_ptr effect;
};

}  // namespace ndcuda::detail
