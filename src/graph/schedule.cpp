#include "graph/schedule.hpp"

#include <algorithm>
#include <optional>
#include <queue>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "graph/locators.hpp"
#include "graph/lowering.hpp"
#include "graph/pieces.hpp"
#include "graph/short_axes.hpp"
#include "layout/strides.hpp"
#include "recording/recording.hpp"

namespace ndcuda::detail {
namespace {

job_operand operand_for(const array_ref& array) {
  job_operand result;
  result.type = array.type;
  result.memory = array.owner == nullptr ? nullptr : array.owner->get();
  result.data = static_cast<std::byte*>(array.data);
  result.moved = displacement(array.displacement);
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    result.strides[axis] = array.shape[axis] == 1 ? 0 : array.strides[axis];
  }
  return result;
}

/// A value, and where it goes.
struct target {
  const node_ptr* value;
  job_operand output;
  const frame* axes = nullptr;  ///< Its own, in a job whose outputs differ in shape.

  const node& root() const { return **value; }
};

/// The outputs of one shape.
struct shape_group {
  list<target> targets;
  int_span shape;
};

/// Such a group, and the frame in which it would be fused with a fold.
struct folding_group {
  shape_group outputs;
  frame axes;
};

/// Folds that may share a pass: none needs another, and they run over the same axes of one shape.
bool may_share_pass(const target& a, const target& b) {
  return a.root().is_fold() && b.root().is_fold() && a.root().level == b.root().level &&
         frame::around(a.root()) == frame::around(b.root());
}

/// Puts a source after all that it needs, and beside those with which it may share a pass.
struct runs_earlier {
  bool operator()(const target& a, const target& b) const {
    const auto key = [](const node& root) {
      return std::tuple(root.level, root.what, root.axes, root.is_fold() ? 0 : root.depth);
    };
    if (key(a.root()) != key(b.root())) return key(a.root()) < key(b.root());
    const auto shape = [](const node& root) {
      return (root.is_fold() ? *root.inputs[0] : root).shape();
    };
    return std::ranges::lexicographical_compare(shape(a.root()), shape(b.root()));
  }
};

class scheduler final : stager {
 public:
  scheduler(schedule& result, bool on_gpu)
      : result_(result), on_gpu_(on_gpu), staged_(result.arena()), waiting_(result.arena()) {}

  void run(std::span<const assignment> statement) {
    if (statement.size() == 1) {
      const target only = {&statement[0].value, operand_for(statement[0].destination)};
      add_group({&only, 1}, statement[0].destination.shape);
    } else {
      add_outputs(statement);
    }
    finish();
  }

  /// Each element's effect must happen once, which a resident row would not promise.
  void run(const node_ptr& effect) {
    target only = {&effect, {}};
    only.output.what = job_operand::kind::index;
    broadcast_strides(dense_layout(effect->shape()), effect->shape(), only.output.strides);
    // The other effects have families of their own.
    const bool only_stores = effect->op->writes == offset_write::store;
    const auto axes = only_stores ? frame_of({&only, 1}, effect->shape()) : std::nullopt;
    if (!axes || axes->what != job::kind::scan || !try_fused({&only, 1}, *axes)) {
      add_unfused({&only, 1}, effect->shape());
    }
    finish();
  }

  /// Starts the statement by filling the textures that cannot read their arrays in place.
  void add_texel_copies() {
    list<const node*> copied(result_.arena());
    for (const job& work : result_.jobs) {
      for (const node* texture : work.textures) {
        if (texture->inputs[1]) add_texture(copied, *texture);
      }
    }
    for (const node* texture : copied) {
      const node& texels = texture->texels();
      lowering copy(frame::elementwise(texels.shape()), false, *this, result_.arena());
      copy.add(texture->inputs[0], operand_for(ref_of(texels)));
      result_.jobs.insert(result_.jobs.begin(), std::move(copy.result()));
    }
  }

  void add_locators() { locate_operands(result_, on_gpu_, *this); }

 private:
  void finish() {
    if (!waiting_.empty()) add_staged_sources();
    std::erase_if(result_.jobs, [](const job& each) { return element_count(each.shape) == 0; });
    unroll_short_axes(result_, on_gpu_);
  }

  bool replays(const node& leaf) const override { return on_gpu_ && is_replayed(leaf); }

  int stage(const node_ptr& source, bool is_split) override {
    const auto [entry, is_new] = staged_.try_emplace(source.get());
    if (is_new) {
      const auto why = source->is_fold() ? temporary::reason::fold
                       : is_split        ? temporary::reason::split
                                         : temporary::reason::reshape;
      const job_operand output =
          result_.add_temporary(why, source->type, dense_layout(source->shape()));
      entry->second = output.temporary;
      waiting_.push({&source, output});
    }
    return entry->second;
  }

  /// Makes one job with folds in it, unless that would pass a limit or be slow.
  bool try_fused(std::span<const target> group, const frame& axes) {
    for (const bool nests_rows : {true, false}) {
      if (nests_rows && !on_gpu_) continue;
      lowering fused(axes, nests_rows, *this, result_.arena());
      const auto add = [&](const target& each) {
        if (each.axes != nullptr) fused.turn_to(*each.axes);
        return fused.add(*each.value, each.output);
      };
      if (std::ranges::all_of(group, add) && is_worth_fusing(fused.result())) {
        result_.jobs.push_back(std::move(fused.result()));
        return true;
      }
      if (fused.result().what == axes.what) break;  // nothing nested, so a retry would be the same
    }
    return false;
  }

  std::optional<frame> frame_of(std::span<const target> group, int_span shape) const {
    if (std::ranges::none_of(group, [](const target& each) { return each.root().level > 0; })) {
      return std::nullopt;
    }
    list<const node*> roots(result_.arena());
    for (const target& each : group) roots.push_back(&each.root());
    return find_frame(roots, shape, on_gpu_);
  }

  void add_unfused(std::span<const target> group, int_span shape) {
    lowering plain(frame::elementwise(shape), false, *this, result_.arena());
    for (const target& each : group) plain.add(*each.value, each.output);
    add_within_limits(result_, std::move(plain.result()));
  }

  /// Values of one shape, none of which is itself a fold.
  void add_group(std::span<const target> group, int_span shape) {
    const auto axes = frame_of(group, shape);
    if (!axes || !try_fused(group, *axes)) add_unfused(group, shape);
  }

  list<shape_group> group_by_shape(std::span<const assignment> statement) const {
    list<shape_group> groups(result_.arena());
    for (const assignment& part : statement) {
      const int_span shape = part.destination.shape;
      auto group = std::ranges::find_if(
          groups, [&](const shape_group& known) { return std::ranges::equal(known.shape, shape); });
      if (group == groups.end()) {
        group = groups.insert(group, {list<target>(result_.arena()), shape});
      }
      group->targets.push_back({&part.value, operand_for(part.destination)});
    }
    return groups;
  }

  /// Makes one job of all the groups that fold as the first does, if there are several, and removes
  /// them.
  bool try_joined(list<folding_group>& groups) {
    const frame axes = groups.front().axes;
    const auto joins = [&](const folding_group& group) { return group.axes.folds_like(axes); };
    if (std::ranges::count_if(groups, joins) < 2) return false;
    list<target> joined(result_.arena());
    for (const folding_group& group : groups) {
      if (!joins(group)) continue;
      // The loops follow the first output, so those of full size go first.
      for (const target& each : group.outputs.targets) {
        joined.insert(group.axes.what == job::kind::resident ? joined.begin() : joined.end(),
                      {each.value, each.output, &group.axes});
      }
    }
    if (!try_fused(joined, axes)) return false;
    std::erase_if(groups, joins);
    return true;
  }

  /// Whether a reduction like this frame's already has to go through a temporary.
  bool has_staged_reduction(const frame& axes) const {
    return axes.what == job::kind::reduction &&
           std::ranges::any_of(staged_, [&](const auto& entry) {
             return entry.first->is_fold() && frame::around(*entry.first).folds_like(axes);
           });
  }

  void add_outputs(std::span<const assignment> statement) {
    list<folding_group> folding(result_.arena());
    for (shape_group& group : group_by_shape(statement)) {
      if (const auto axes = frame_of(group.targets, group.shape)) {
        folding.push_back({std::move(group), *axes});
      } else {
        add_unfused(group.targets, group.shape);
      }
    }
    // Rows that turn out not to stay on chip need a pass, which the plain reductions can then join.
    std::ranges::stable_partition(
        folding, [](const folding_group& each) { return each.axes.what == job::kind::resident; });
    while (!folding.empty()) {
      // Joining the pass that fills a temporary is cheaper than making another.
      const bool may_fuse = !has_staged_reduction(folding.front().axes);
      if (may_fuse && try_joined(folding)) continue;
      const auto& [outputs, axes] = folding.front();
      if (!may_fuse || !try_fused(outputs.targets, axes))
        add_unfused(outputs.targets, outputs.shape);
      folding.erase(folding.begin());
    }
  }

  /// Folds that may share a pass.
  void add_folds(std::span<const target> group) {
    const frame axes = frame::around(group[0].root());
    if (try_fused(group, axes)) return;
    if (group.size() > 1) {
      add_folds(group.first(group.size() / 2));
      add_folds(group.subspan(group.size() / 2));
      return;
    }
    lowering alone(axes, false, *this, result_.arena());
    alone.add_with_staged_input(group[0].root(), group[0].output);
    result_.jobs.push_back(std::move(alone.result()));
  }

  // Sources are lowered last first, since lowering one reveals those that it needs.
  void add_staged_sources() {
    list<job>& jobs = result_.jobs;
    std::ranges::reverse(jobs);
    list<target> group(result_.arena());
    while (!waiting_.empty()) {
      group.clear();
      do {
        group.push_back(waiting_.top());
        waiting_.pop();
      } while (!waiting_.empty() && group.size() < max_outputs &&
               may_share_pass(group[0], waiting_.top()));
      const auto first = std::ssize(jobs);
      if (group[0].root().is_fold()) {
        add_folds(group);
      } else {
        add_group(group, group[0].root().shape());
      }
      std::reverse(jobs.begin() + first, jobs.end());
    }
    std::ranges::reverse(jobs);
  }

  schedule& result_;
  bool on_gpu_;
  std::pmr::unordered_map<const node*, int> staged_;
  std::priority_queue<target, list<target>, runs_earlier> waiting_;
};

}  // namespace

job_operand schedule::add_temporary(temporary::reason why, dtype type, const layout& elements) {
  job_operand result;
  result.what = job_operand::kind::temporary;
  result.type = type;
  result.temporary = static_cast<int>(temporaries.size());
  broadcast_strides(elements, elements.extents(), result.strides);
  temporaries.push_back({why, type, elements});
  return result;
}

schedule make_schedule(std::span<const assignment> statement, memory_kind where,
                       std::pmr::memory_resource* arena) {
  check_statement(statement);
  return schedule_checked(statement, where, arena);
}

schedule schedule_checked(std::span<const assignment> statement, memory_kind where,
                          std::pmr::memory_resource* arena) {
  schedule result(arena);
  scheduler jobs(result, runs_on_gpu(where));
  jobs.run(statement);
  copy_overlapping_operands(result);
  cut_into_pieces(result, runs_on_gpu(where));
  jobs.add_texel_copies();
  jobs.add_locators();
  return result;
}

schedule make_schedule(const node_ptr& effect, memory_kind where,
                       std::pmr::memory_resource* arena) {
  schedule result(arena);
  scheduler jobs(result, runs_on_gpu(where));
  jobs.run(effect);
  jobs.add_texel_copies();
  jobs.add_locators();
  return result;
}

}  // namespace ndcuda::detail
