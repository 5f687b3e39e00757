// Splits a program that is too large for one kernel. Values cross between parts in temporaries.
#include <algorithm>
#include <utility>

#include "graph/schedule.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

/// Computes a value, or stores one in an output.
struct step {
  int value;
  int output;  // or -1
};

class splitter {
 public:
  splitter(schedule& into, const job& whole)
      : into_(into),
        whole_(whole),
        part_(into.arena()),
        values_(whole.program.size(), into.arena()),
        in_part_(into.arena()),
        spare_(into.arena()) {
    part_.shape = whole.shape;
  }

  void run() {
    const list<step> steps = order_steps();
    for (int position = 0; position < std::ssize(steps); ++position) {
      for (const int used : needs(item(steps, position))) item(values_, used).last_use = position;
    }
    for (; position_ < std::ssize(steps); ++position_) {
      if (!has_room_for(item(steps, position_))) close_part();
      take(item(steps, position_));
    }
    close_part();
  }

 private:
  struct value_state {
    int last_use = -1;
    int local = -1;  // its instruction in the open part
    int spill = -1;  // the temporary that holds it
  };

  list<step> order_steps() const {
    list<step> steps(into_.arena());
    for (int value = 0; value < std::ssize(whole_.program); ++value) {
      if (is_computed(value)) steps.push_back({value, -1});
    }
    for (int output = 0; output < std::ssize(whole_.results); ++output) {
      steps.push_back({item(whole_.results, output), output});
    }
    std::ranges::stable_sort(steps, {}, &step::value);
    return steps;
  }

  bool is_computed(int value) const {
    return item(whole_.program, value).what == instruction::kind::operation;
  }

  std::span<const int> needs(const step& next) const {
    if (next.output >= 0) return {&next.value, 1};
    return item(whole_.program, next.value).used();
  }

  /// Where an input is, or a value that an earlier part computed.
  const job_operand& operand_with(int value) const {
    return is_computed(value) ? item(spills_, item(values_, value).spill)
                              : item(whole_.inputs, item(whole_.program, value).arguments[0]);
  }

  bool has_room_for(const step& next) const {
    std::int64_t scalars = std::ssize(part_.scalars);
    std::int64_t reads = std::ssize(part_.inputs);
    int buffers = part_.buffer_count;
    for (const int value : needs(next)) {
      if (item(values_, value).local >= 0) continue;
      if (item(whole_.program, value).what == instruction::kind::scalar) {
        ++scalars;
        continue;
      }
      ++reads;
      if (is_new_buffer(part_.shape, part_.inputs, operand_with(value))) ++buffers;
    }
    return buffers <= max_buffers && reads <= max_inputs && scalars <= max_scalars &&
           std::ssize(part_.outputs) + live_ < max_outputs &&
           (next.output >= 0 || part_.operation_count < max_operations);
  }

  int append(int value, const instruction& local) {
    part_.program.push_back(local);
    in_part_.push_back(value);
    return item(values_, value).local = static_cast<int>(part_.program.size()) - 1;
  }

  /// The instruction that gives `value` in the open part, loading it first if need be.
  int fetch(int value) {
    const value_state& state = item(values_, value);
    if (state.local >= 0) return state.local;
    const instruction& source = item(whole_.program, value);
    if (source.what == instruction::kind::scalar) {
      const auto number = static_cast<int>(part_.scalars.size());
      part_.scalars.push_back(item(whole_.scalars, source.arguments[0]));
      part_.scalar_leaves.push_back(item(whole_.scalar_leaves, source.arguments[0]));
      int addressed = source.arguments[1];
      if (addressed >= 0) {
        part_.addressed.push_back(item(whole_.addressed, addressed));
        addressed = static_cast<int>(part_.addressed.size()) - 1;
      }
      return append(value, {source.what, source.type, {number, addressed, -1}, nullptr});
    }
    const auto number = static_cast<int>(part_.inputs.size());
    if (is_new_buffer(part_.shape, part_.inputs, operand_with(value))) ++part_.buffer_count;
    part_.inputs.push_back(operand_with(value));
    return append(value, {instruction::kind::input, source.type, {number, -1, -1}, nullptr});
  }

  void take(const step& next) {
    if (next.output >= 0) {
      part_.results.push_back(fetch(next.value));
      part_.outputs.push_back(item(whole_.outputs, next.output));
    } else {
      instruction local = item(whole_.program, next.value);
      std::ranges::transform(needs(next), local.arguments.begin(),
                             [this](int value) { return fetch(value); });
      append(next.value, local);
      ++part_.operation_count;
      ++live_;
    }
    for (const int used : needs(next)) {
      value_state& state = item(values_, used);
      if (state.last_use != position_) continue;
      state.last_use = -1;
      if (is_computed(used) && state.spill < 0) --live_;
    }
  }

  int take_spill(dtype type) {
    const auto found =
        std::ranges::find(spare_, type, [this](int spill) { return item(spills_, spill).type; });
    if (found != spare_.end()) {
      const int spill = *found;
      spare_.erase(found);
      return spill;
    }
    spills_.push_back(into_.add_temporary(temporary::reason::split, type,
                                          dense_like(whole_.shape, whole_.outputs[0].strides)));
    return static_cast<int>(spills_.size()) - 1;
  }

  void close_part() {
    // A part may overwrite a spill that it reads, since both use the same position.
    for (const int value : in_part_) {
      const value_state& state = item(values_, value);
      if (state.spill >= 0 && state.last_use < 0) spare_.push_back(state.spill);
    }
    for (const int value : in_part_) {
      value_state& state = item(values_, value);
      if (is_computed(value) && state.spill < 0 && state.last_use >= 0) {
        state.spill = take_spill(item(whole_.program, value).type);
        part_.outputs.push_back(item(spills_, state.spill));
        part_.results.push_back(state.local);
      }
      state.local = -1;
    }
    part_.textures = whole_.textures;
    into_.jobs.push_back(std::exchange(part_, job(into_.arena())));
    part_.shape = whole_.shape;
    in_part_.clear();
    live_ = 0;
  }

  schedule& into_;
  const job& whole_;
  job part_;
  list<value_state> values_;
  list<int> in_part_;
  list<int> spare_;
  list<job_operand> spills_{into_.arena()};
  int position_ = 0;
  int live_ = 0;  // values computed in the open part that a later step needs
};

}  // namespace

void add_within_limits(schedule& into, job&& whole) {
  if (is_within_limits(whole)) {
    into.jobs.push_back(std::move(whole));
  } else {
    splitter(into, whole).run();
  }
}

}  // namespace ndcuda::detail
