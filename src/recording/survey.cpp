#include "recording/survey.hpp"

#include <functional>
#include <unordered_set>
#include <utility>

#include "graph/hazards.hpp"
#include "jit/fast_calls.hpp"
#include "layout/strides.hpp"
#include "plan/tuning.hpp"

namespace ndcuda::detail {
namespace {

bool is_doubtful(const moving_index& move) {
  return move.bounds.lowest < -move.shift || move.bounds.highest >= move.extent - move.shift;
}

class surveyor {
 public:
  /// How a statement comes to a node.
  enum class route : std::uint8_t { in_step, out_of_step, as_index };

  explicit surveyor(surveyed& into) : found_(into) {}

  void walk(const node_ptr& root, route how) {
    pending_.emplace_back(&root, how);
    while (!pending_.empty()) {
      const auto [next, by] = pending_.back();
      pending_.pop_back();
      const auto key = reinterpret_cast<std::uintptr_t>(next->get()) + static_cast<unsigned>(by);
      if (next->use_count() > 1 && !visited_.insert(key).second) continue;
      const node& met = **next;
      // No statement writes what a replay gives such a leaf.
      if (met.what == node::kind::replayed) continue;
      note(*next, by);
      const route onward = met.what == node::kind::operation || by == route::as_index ? by
                           : met.is_array() ? route::as_index
                                            : route::out_of_step;
      for (const node_ptr& input : met.inputs) {
        if (input) pending_.emplace_back(&input, onward);
      }
    }
  }

 private:
  void note(const node_ptr& met, route by) {
    if (met->is_array()) {
      const touched& read = found_.reads.emplace_back(met, by == route::in_step);
      found_.may_fail |= std::ranges::any_of(read.elements.moves, is_doubtful);
    } else if (met->what == node::kind::operation) {
      found_.operations += by == route::as_index ? 0 : 1;
      found_.has_fast_product |= is_fast_product(*met->op);
    } else if (met->what == node::kind::source) {
      found_.is_affine = false;
    } else if (met->what == node::kind::target) {
      found_.writes.emplace_back(met->inputs[0], false);
    } else if (met->is_texture()) {
      found_.may_share_kernel = false;
      if (met->inputs[1]) found_.writes.emplace_back(met->inputs[1], false);
    } else if (met->what == node::kind::staged) {
      const node_ptr& source = met->inputs[0];
      found_.may_share_kernel &=
          source->what == node::kind::reduction &&
          element_count(source->inputs[0]->shape()) <= current_tuning.small_elements;
      if (source->is_fold()) found_.fold = source;
    }
  }

  surveyed& found_;
  std::vector<std::pair<const node_ptr*, route>> pending_;
  std::unordered_set<std::uintptr_t> visited_;
};

}  // namespace

touched::touched(node_ptr array, bool is_at_position)
    : leaf(std::move(array)),
      elements(footprint_of(ref_of(*leaf))),
      bytes(element_count(leaf->shape()) == 0 ? byte_range{} : bytes_around(elements)),
      displacement_id(displacement_id_of(elements.moves)),
      is_positional(is_at_position) {}

bool touched::may_overlap(const touched& other) const {
  return !bytes.is_empty() && !other.bytes.is_empty() && bytes.overlaps(other.bytes) &&
         detail::may_overlap(elements, other.elements);
}

bool touched::moves_like(const touched& other, int_span shape) const {
  if (!is_positional || !other.is_positional || leaf->type != other.leaf->type ||
      displacement_id != other.displacement_id)
    return false;
  std::int64_t own[max_rank];
  std::int64_t others[max_rank];
  broadcast_strides(leaf->elements, shape, own);
  broadcast_strides(other.leaf->elements, shape, others);
  return same_strides(shape, own, others);
}

bool touched::coincides(const touched& other, int_span shape) const {
  return elements.first == other.elements.first && moves_like(other, shape);
}

bool overlap(const touched_list& first, const touched_list& second) {
  return any_pair(first, second, std::mem_fn(&touched::may_overlap));
}

bool cross(const touched_list& first, const touched_list& second, int_span shape) {
  return any_pair(first, second, [&](const touched& a, const touched& b) {
    return !a.coincides(b, shape) && a.may_overlap(b);
  });
}

surveyed::surveyed(kept_statement kept) : statement(std::move(kept)) {
  surveyor search(*this);
  if (statement.effect) {
    may_share_kernel = false;
    search.walk(statement.effect, surveyor::route::out_of_step);
  }
  for (const kept_assignment& part : statement.assignments) {
    const touched& written = writes.emplace_back(stored_node(part.destination()), true);
    for (const moving_index& move : written.elements.moves) {
      if (!is_doubtful(move)) continue;
      stopping_indices.insert({move.unknown, static_cast<std::uint64_t>(move.shift),
                               static_cast<std::uint64_t>(move.extent)});
    }
    may_share_kernel &= std::ranges::equal(part.elements.extents(), shape());
    may_fail |= part.value->checks_indices;
    search.walk(part.value, surveyor::route::in_step);
    if (part.displacement) search.walk(part.displacement, surveyor::route::as_index);
  }
  may_share_kernel = may_share_kernel && (fold || !cross(writes, reads, shape()));
}

}  // namespace ndcuda::detail
