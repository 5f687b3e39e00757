// Recognises the plans that bricks beat. Bricks move every operand in whole chunks, but spend a few
// instructions on each element, so they lose wherever another family has long vectors.
#include <algorithm>
#include <cstdlib>

#include "plan/lanes.hpp"

namespace ndcuda::detail {
namespace {

// A warp that folds a row shorter than this, an element at a time, wastes much of each load. A very
// short row belongs to one thread, which does not.
constexpr std::int64_t short_row_elements = 64;
constexpr std::int64_t private_row_elements = 5;

// Finding a line in a brick costs as much as several of its elements.
constexpr std::int64_t min_line_elements = 3;

// Masking the ends of a row of small items costs little once the row is this long.
constexpr std::int64_t long_small_row_bytes = 4096;

// Shorter rows than this mostly write parts of sectors.
constexpr std::int64_t short_output_row_bytes = 128;

class plan_facts {
 public:
  explicit plan_facts(const plan& chosen) : plan_(chosen), nest_(chosen.nest) {}

  /// Whether some input that is read for each element passes `test(operand, reach)`.
  template <class Test>
  bool has_input(const Test& test) const {
    for (int i = nest_.output_count; i < nest_.operands.size(); ++i) {
      const bool is_per_result =
          plan_.form.what == job::kind::reduction && !plan_.operands[i].is_read_before;
      if (!nest_.operands[i].is_index && !is_per_result &&
          test(nest_.operands[i], plan_.operands[i].how)) {
        return true;
      }
    }
    return false;
  }

  /// Whether neighbouring threads read different sectors of some input, and use little of each.
  bool has_crossed_input() const {
    return has_input([&](const nest_operand& input, reach) {
      const int fastest = fastest_axis(nest_, input);
      return input.item_size < vector_bytes && fastest > 0 &&
             std::abs(input.strides[0]) * input.item_size > sector_bytes / 4 &&
             std::abs(input.strides[fastest]) * input.item_size < sector_bytes;
    });
  }

  /// Whether tiles would write rows of a few sectors, which the output's next axis continues.
  bool cuts_output_runs() const {
    const nest_operand& output = nest_.operands[0];
    const int next = plan_.form.inner_rank + plan_.form.x_rank;
    const std::int64_t row = nest_.length(0, next);
    return plan_.form.is_tiled && !plan_.form.interleaved && output.strides[0] == 1 &&
           row * output.item_size < short_output_row_bytes &&
           row * output.item_size % sector_bytes != 0 &&
           output.is_uniform(nest_.extents, 0, next + 1);
  }

  bool favour_elementwise_bricks() const {
    if (cuts_output_runs()) return true;
    const bool has_small_output = nest_.operands[0].item_size < 4;
    return has_small_output && has_input([&](const nest_operand& input, reach how) {
             const bool has_short_runs = plan_.tiles.y_length * input.item_size < bank_row_bytes ||
                                         plan_.form.inner_rank > 0;
             return input.item_size < 4 &&
                    (how == reach::gathered || how == reach::staged_elements ||
                     (how == reach::strided && input.item_size == 1) ||
                     (how == reach::staged_runs && has_short_runs));
           });
  }

  bool favour_folding_bricks() const {
    if (plan_.teams.count < min_line_elements) return false;
    if (has_crossed_input()) return true;
    const kernel_form& form = plan_.form;
    const nest_operand& guide = nest_.operands[nest_.guide];
    const std::int64_t row = nest_.extents[0];
    if (has_input([](const nest_operand& input, reach) { return input.item_size < 4; })) {
      const bool has_slow_loads = has_input([](const nest_operand& input, reach how) {
        return input.item_size < 4 && how != reach::aligned && how != reach::shifted &&
               how != reach::splat;
      });
      const bool has_long_rows = !form.lanes_kept && row * guide.item_size >= long_small_row_bytes;
      const bool has_tiny_items = form.lanes * guide.item_size < 4;
      return has_slow_loads || has_tiny_items || !(form.has_whole_items || has_long_rows);
    }
    const std::int64_t longest = form.what == job::kind::scan ? 8 : short_row_elements;
    const bool is_private =
        !form.lanes_kept &&
        (form.what == job::kind::scan || (row <= private_row_elements && nest_.first_rank == 1));
    return form.lanes == 1 && !guide.is_index && guide.strides[0] == 1 &&
           guide.item_size < vector_bytes && row < longest && !is_private;
  }

 private:
  const plan& plan_;
  const loop_nest& nest_;
};

}  // namespace

bool would_gain_from_bricks(const plan& chosen, const tuning& tuned) {
  if (chosen.nest.size() < tuned.min_brick_elements) return false;
  return chosen.form.what == job::kind::elementwise ? plan_facts(chosen).favour_elementwise_bricks()
                                                    : plan_facts(chosen).favour_folding_bricks();
}

}  // namespace ndcuda::detail
