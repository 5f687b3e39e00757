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

// In a ragged row shorter than this, a good share of a team's steps need masks.
constexpr std::int64_t long_ragged_row_elements = 100'000;

// Shorter rows than this mostly write parts of sectors.
constexpr std::int64_t short_output_row_bytes = 128;

// Threads further apart than this do not find each other's sectors in the L1 cache.
constexpr std::int64_t neighbouring_elements = 64;

// How much of one input the L2 cache keeps, while the other operands stream through it.
constexpr std::int64_t cached_input_bytes = 12 << 20;

// A fold with more than these takes too many instructions to gain from better loads.
constexpr int max_light_state_bytes = 8;
constexpr int max_light_operations = 4;

// The stores of a column's results weigh on its time below the first height, and scans of ragged
// columns fill their tiles badly between the second and the third.
constexpr std::int64_t short_column = 64;
constexpr std::int64_t tall_column = 128;
constexpr std::int64_t very_tall_column = 1024;

class plan_facts {
 public:
  plan_facts(const plan& chosen, const job& work, const tuning& tuned)
      : plan_(chosen), nest_(chosen.nest), form_(chosen.form), work_(work), tuned_(tuned) {}

  bool favour_bricks() const {
    if (form_.what == job::kind::elementwise) {
      return has_crossed_input(neighbouring_elements) || gathers_small_items() ||
             (form_.is_tiled ? cuts_output_runs() || has_poor_tiles() : rereads_from_memory());
    }
    if (plan_.teams.count < min_line_elements && !form_.lanes_kept) return false;
    if (has_crossed_input(0) || stores_columns_badly()) return true;
    if (plan_.teams.count < min_line_elements || reduces_stubby_columns()) return false;
    if (form_.what == job::kind::reduction ? masks_many_steps() || loads_heavy_columns_singly()
                                           : scans_across_sectors()) {
      return true;
    }
    return has_small_input() ? folds_small_items_slowly() : folds_short_rows_singly();
  }

  /// A scan's brick takes whole lines, so there may be too few of them to fill the GPU.
  int fewest_bricks() const {
    if (form_.what != job::kind::scan) return 0;
    return has_crossed_input(0) ? tuned_.min_crossed_scan_bricks : tuned_.min_scan_bricks;
  }

 private:
  const nest_operand& output() const { return nest_.operands[0]; }
  const nest_operand& guide() const { return nest_.operands[nest_.guide]; }
  std::int64_t row() const { return nest_.extents[0]; }

  /// How many of the inputs that are read for each element pass `test(operand, reach)`.
  template <class Test>
  int count_inputs(const Test& test) const {
    int count = 0;
    for (int i = nest_.output_count; i < nest_.operands.size(); ++i) {
      const bool is_per_result =
          form_.what == job::kind::reduction && !plan_.operands[i].is_read_before;
      if (!nest_.operands[i].is_index && !is_per_result &&
          test(nest_.operands[i], plan_.operands[i].how)) {
        ++count;
      }
    }
    return count;
  }

  template <class Test>
  bool has_input(const Test& test) const {
    return count_inputs(test) > 0;
  }

  bool has_small_input() const {
    return has_input([](const nest_operand& input, reach) { return input.item_size < 4; });
  }

  /// Whether neighbouring threads read different sectors of some input, and the rest of each is
  /// read more than `distance` elements later.
  bool has_crossed_input(std::int64_t distance) const {
    return has_input([&](const nest_operand& input, reach how) {
      const int fastest = fastest_axis(nest_, input);
      return !is_staged(how) && fastest > 0 && nest_.length(0, fastest) > distance &&
             std::abs(input.strides[0]) * input.item_size > sector_bytes / 4 &&
             std::abs(input.strides[fastest]) * input.item_size < sector_bytes;
    });
  }

  /// Whether a broadcast input has left the L2 cache by the time that it is read again.
  bool rereads_from_memory() const {
    if (output().strides[0] != 1) return false;
    const int first_outer = form_.lane_rank + (form_.unrolls_rows ? 1 : 0);
    return has_input([&](const nest_operand& input, reach) {
      int axis = 0;
      while (axis < nest_.rank && input.strides[axis] != 0) ++axis;
      return axis >= first_outer && axis < nest_.rank &&
             nest_.length(0, axis) * input.item_size > cached_input_bytes;
    });
  }

  bool gathers_small_items() const {
    return output().item_size < 4 && has_input([&](const nest_operand& input, reach how) {
             return input.item_size < 4 &&
                    (how == reach::gathered || how == reach::staged_elements ||
                     (how == reach::strided && input.item_size == 1) ||
                     (how == reach::staged_runs &&
                      (form_.inner_rank > 0 ||
                       plan_.tiles.y_length * input.item_size < bank_row_bytes)));
           });
  }

  /// Whether tiles would write rows of a few sectors, which the output's next axis continues.
  bool cuts_output_runs() const {
    const int next = form_.inner_rank + form_.x_rank;
    const std::int64_t bytes = nest_.length(0, next) * output().item_size;
    return !form_.interleaved && output().strides[0] == 1 && bytes < short_output_row_bytes &&
           bytes % sector_bytes != 0 && output().is_uniform(nest_.extents, 0, next + 1);
  }

  /// Whether short axes leave a tile little to do, or have it filled in pieces of a sector.
  bool has_poor_tiles() const {
    if (output().strides[0] != 1) return false;
    const std::int64_t staged_items =
        nest_.size() / plan_.blocks / form_.lanes * plan_.stages.size();
    if (staged_items < std::int64_t{2} * form_.threads) return true;
    const std::int64_t run = nest_.length(0, form_.inner_rank) * plan_.tiles.y_length;
    const bool joins_rows = form_.x_rank > 1 && !form_.interleaved && plan_.stages.size() == 1 &&
                            row() * output().item_size < std::int64_t{2} * sector_bytes;
    return has_input([&](const nest_operand& input, reach how) {
      return is_staged(how) && how != reach::staged_block &&
             (run * input.item_size < sector_bytes ||
              (how == reach::staged_elements && input.item_size == 4 && joins_rows));
    });
  }

  bool stores_columns_badly() const {
    return form_.what == job::kind::reduction && form_.lanes_kept && !output().is_index &&
           plan_.teams.count < short_column &&
           (output().strides[0] != 1 || form_.lanes * output().item_size > vector_bytes);
  }

  bool reduces_stubby_columns() const {
    return form_.what == job::kind::reduction && form_.lanes_kept &&
           plan_.teams.count <= tuned_.max_stubby_column;
  }

  /// Whether a light reduction's rows are ragged, or just one vector long.
  bool masks_many_steps() const {
    if (form_.lanes_kept || form_.lanes == 1 || work_.state_bytes > max_light_state_bytes ||
        work_.operation_count > max_light_operations ||
        std::ranges::any_of(nest_.inputs(), &nest_operand::is_index)) {
      return false;
    }
    if (row() == form_.lanes && nest_.first_rank > 1) {
      return !has_input([](const nest_operand&, reach how) { return how != reach::aligned; });
    }
    return !form_.has_whole_items && row() < long_ragged_row_elements &&
           count_inputs([](const nest_operand&, reach) { return true; }) == 1;
  }

  /// Large states leave a thread too few registers to keep enough 4-byte loads in flight.
  bool loads_heavy_columns_singly() const {
    return form_.lanes_kept && form_.lanes == 1 && guide().strides[0] == 1 &&
           guide().item_size == 4 && work_.state_bytes > max_light_state_bytes &&
           plan_.teams.count >= very_tall_column;
  }

  /// Whether a scan's stores run backwards, or cut many sectors.
  bool scans_across_sectors() const {
    if (output().strides[0] == -1) return true;
    const std::int64_t bytes = row() * output().item_size;
    if (!form_.lanes_kept || form_.lanes > 1 || bytes % sector_bytes == 0) return false;
    const std::int64_t height = plan_.teams.count;
    if (height < short_column) return bytes < short_output_row_bytes;
    return height > tall_column && height < very_tall_column && nest_.inputs().size() <= 2 &&
           !has_small_input();
  }

  bool folds_small_items_slowly() const {
    const bool has_slow_loads = has_input([](const nest_operand& input, reach how) {
      return input.item_size < 4 && how != reach::aligned && how != reach::shifted &&
             how != reach::splat;
    });
    const bool has_long_rows =
        !form_.lanes_kept && row() * guide().item_size >= long_small_row_bytes;
    const bool has_tiny_items = form_.lanes * guide().item_size < 4;
    return has_slow_loads || has_tiny_items || !(form_.has_whole_items || has_long_rows);
  }

  bool folds_short_rows_singly() const {
    const bool is_scan = form_.what == job::kind::scan;
    const bool is_private =
        !form_.lanes_kept && (is_scan || (row() <= private_row_elements && nest_.first_rank == 1));
    return form_.lanes == 1 && !guide().is_index && guide().strides[0] == 1 &&
           guide().item_size < vector_bytes && row() < (is_scan ? 8 : short_row_elements) &&
           !is_private;
  }

  const plan& plan_;
  const loop_nest& nest_;
  const kernel_form& form_;
  const job& work_;
  const tuning& tuned_;
};

}  // namespace

bool would_gain_from_bricks(const plan& chosen, const job& work, const tuning& tuned) {
  const loop_nest& nest = chosen.nest;
  int words = 1;
  for (const nest_operand& input : nest.inputs()) {
    if (!input.is_index) words = std::max(words, input.item_size / 4);
  }
  return nest.size() >= tuned.min_brick_elements / words &&
         plan_facts(chosen, work, tuned).favour_bricks();
}

int fewest_useful_bricks(const plan& chosen, const job& work, const tuning& tuned) {
  return plan_facts(chosen, work, tuned).fewest_bricks();
}

}  // namespace ndcuda::detail
