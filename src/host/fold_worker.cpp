#include "host/fold_worker.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/integers.hpp"
#include "host/fold_tree.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t max_joined_width = std::int64_t{vector_group} * vector_group;

// A wide scan sums this many rows by themselves. Adding the total before them last keeps small
// elements from vanishing in it.
constexpr std::int64_t scan_run_rows = 64;

// A scan's rows: the total of its split so far, of its current run, and of the earlier splits.
constexpr int total_row = 0;
constexpr int run_row = 1;
constexpr int prefix_row = 2;

std::int64_t share_of_row(const block_program& program, const instruction& step) {
  return step.what == instruction::kind::fold
             ? round_up(program.block.width * step.op->fold->state_size, cache_line)
             : 0;
}

std::int64_t states_bytes(const block_program& program) {
  return round_up(program.block.width * program.block.height * program.work.state_bytes,
                  cache_line);
}

// Locating needs the positions of one row, or of the few that are joined into a wider one.
std::int64_t positions_bytes(const block_program& program) {
  const std::int64_t count = std::max<std::int64_t>(program.block.width, max_joined_width);
  return round_up(count * std::int64_t{sizeof(std::int64_t)}, cache_line);
}

void copy_bytes(std::byte* to, const void* from, std::int64_t bytes) {
  std::memmove(to, from, static_cast<std::size_t>(bytes));
}

}  // namespace

std::int64_t fold_worker::row_bytes(const block_program& program) {
  std::int64_t bytes = 0;
  for (const instruction& step : program.steps) bytes += share_of_row(program, step);
  return bytes;
}

std::int64_t fold_worker::own_bytes(const block_program& program, const fold_blocks& blocks) {
  const auto rows = static_cast<std::int64_t>(std::bit_width(static_cast<u64>(blocks.folded))) + 2;
  return states_bytes(program) + positions_bytes(program) + rows * row_bytes(program);
}

fold_worker::fold_worker(const block_program& program, const fold_blocks& blocks,
                         std::byte* scratch, std::byte* partials)
    : program_(program),
      blocks_(blocks),
      worker_(program, scratch),
      count_(count_along(program.work.shape, program.work.folded_axes)),
      row_bytes_(row_bytes(program)),
      states_(scratch + program.scratch_bytes),
      positions_(reinterpret_cast<std::int64_t*>(states_ + states_bytes(program))),
      rows_(states_ + states_bytes(program) + positions_bytes(program)),
      partials_(partials) {
  std::int64_t offset = 0;
  for (int value = 0; value < std::ssize(program.steps); ++value) {
    const instruction& step = item(program.steps, value);
    if (step.what == instruction::kind::fold) {
      const int element_size = size_of(item(program.steps, step.arguments[0]).type);
      folds_.push_back({value, &step, step.op->fold, offset, element_size});
    }
    offset += share_of_row(program, step);
  }
}

void fold_worker::move_to_kept(std::int64_t kept) {
  worker_.move_to(worker_.move_to(kept, 0, 1), blocks_.first_kept, program_.nest.rank);
}

std::int64_t fold_worker::split_begin(std::int64_t split) const {
  return std::min(split * divide_up(blocks_.folded, blocks_.splits), blocks_.folded);
}

std::int64_t fold_worker::locate(const fold& each, std::byte* states,
                                 const host_rows& elements) const {
  const auto [first, strides] = worker_.positions_of(*each.step);
  const std::int64_t width = elements.width;
  // Takes `count` groups of `joined` rows, each group as one row, in the order of their positions.
  const auto locate_groups = [&](std::int64_t row, std::int64_t joined, std::int64_t count) {
    const std::int64_t step = strides.down < 0 ? -joined : joined;
    if (strides.down < 0) row += (count - 1) * joined;
    fill_positions(positions_, first + row * strides.down, strides, {width, joined});
    each.loops->locate(
        states,
        {row_of(elements, row, each.element_size), step * elements.pitch, joined * width, count},
        positions_, step * strides.down);
    states += joined * width * each.loops->state_size;
  };
  // Narrow rows are joined until they fill whole vectors.
  const std::int64_t filling = vector_group / std::gcd(width, vector_group);
  const bool joins = width < vector_group && is_dense(elements) && elements.height >= 4 * filling;
  const std::int64_t joined = joins ? filling : 1;
  const std::int64_t rest = elements.height % joined;
  locate_groups(0, joined, elements.height / joined);
  if (rest > 0) locate_groups(elements.height - rest, 1, rest);
  return joined + (rest > 0 ? 1 : 0);
}

void fold_worker::fold_block(std::int64_t folded, std::byte* totals) {
  worker_.move_to(folded, 1, blocks_.first_kept);
  worker_.run_before();
  for (const fold& each : folds_) {
    const host_rows elements = worker_.elements_of(*each.step);
    const std::int64_t height =
        each.loops->locate != nullptr
            ? locate(each, states_, elements)
            : lift_rows_by_fours(*each.step->op, states_, elements, each.element_size);
    combine_rows(*each.loops, totals + each.offset, states_, elements.width, height);
  }
}

template <class Produce>
void fold_worker::fold_rows(std::int64_t begin, std::int64_t end, const Produce& produce) {
  fold_in_turn(
      end - begin, [&](std::int64_t next, int place) { produce(begin + next, row(place)); },
      [&](int place) {
        for (const fold& each : folds_) {
          std::byte* const total = row(place) + each.offset;
          each.combine(total, total, row(place + 1) + each.offset, worker_.shape().width);
        }
      });
}

void fold_worker::fold_split(std::int64_t task) {
  const std::int64_t split = task % blocks_.splits;
  move_to_kept(task / blocks_.splits);
  fold_rows(split_begin(split), split_begin(split + 1),
            [this](std::int64_t folded, std::byte* total) { fold_block(folded, total); });
  if (blocks_.splits > 1) copy_bytes(partials_ + task * row_bytes_, row(0), row_bytes_);
}

void fold_worker::reduce(std::int64_t kept) {
  if (blocks_.splits == 1) {
    fold_split(kept);
  } else {
    move_to_kept(kept);
    fold_rows(kept * blocks_.splits, (kept + 1) * blocks_.splits,
              [this](std::int64_t task, std::byte* total) {
                copy_bytes(total, partials_ + task * row_bytes_, row_bytes_);
              });
  }
  worker_.flatten();
  for (const fold& each : folds_) {
    each.loops->finish(worker_.buffer(each.value), row(0) + each.offset, worker_.shape().width,
                       count_);
  }
  worker_.run_after();
}

// Each result is the total of the earlier splits, combined with that of this split's earlier blocks
// or runs, combined with its own. Every total is the very value that its last element had at that
// depth, so a sum of elements that are not negative never falls.
bool fold_worker::scan_block(const fold& each, std::int64_t rows_before, bool is_last,
                             scan_pass pass) {
  host_rows states = worker_.elements_of(*each.step);
  const std::int64_t width = states.width;
  const int size = each.loops->state_size;
  if (item(program_.steps, each.step->arguments[0]).type != each.step->type) {
    states = {states_, width, width, lift_rows(*each.step->op, states_, states, each.element_size)};
  }
  const bool is_wide = width >= vector_group;
  std::byte* const output = pass == scan_pass::total ? nullptr : worker_.output_rows(each.value);
  const bool stores = output != nullptr && (is_wide || worker_.output_pitch() == width);
  std::byte* const results = stores ? output : worker_.buffer(each.value);
  const std::int64_t pitch = (stores ? worker_.output_pitch() : width) * size;
  std::byte* const before = row(total_row) + each.offset;

  if (!is_wide) {
    each.loops->scan(pass == scan_pass::total ? nullptr : results, states, before, rows_before > 0);
    if (pass == scan_pass::later_split) {
      each.combine(results, prefixes(each, states.height), results, width * states.height);
    }
    return stores;
  }
  std::byte* const run = row(run_row) + each.offset;
  for (std::int64_t i = 0; i < states.height; ++i) {
    const std::int64_t number = rows_before + i;
    if (number % scan_run_rows == 0) {
      copy_bytes(run, row_of(states, i, size), width * size);
    } else {
      each.combine(run, run, row_of(states, i, size), width);
    }
    const bool ends_run = (number + 1) % scan_run_rows == 0;
    if (pass == scan_pass::total && !ends_run && !(is_last && i + 1 == states.height)) continue;
    std::byte* const result = results + i * pitch;
    if (number >= scan_run_rows) {
      each.combine(result, before, run, width);
    } else {
      copy_bytes(result, run, width * size);
    }
    if (ends_run || pass == scan_pass::total) copy_bytes(before, result, width * size);
    if (pass == scan_pass::later_split)
      each.combine(result, row(prefix_row) + each.offset, result, width);
  }
  return stores;
}

const std::byte* fold_worker::prefixes(const fold& each, std::int64_t height) {
  const std::int64_t bytes = worker_.shape().width * each.loops->state_size;
  copy_bytes(states_, row(prefix_row) + each.offset, bytes);
  for (std::int64_t done = 1; done < height; done *= 2)
    copy_bytes(states_ + done * bytes, states_, std::min(done, height - done) * bytes);
  return states_;
}

void fold_worker::scan_blocks(std::int64_t split, scan_pass pass) {
  std::int64_t rows_before = 0;
  for (std::int64_t folded = split_begin(split); folded < split_begin(split + 1); ++folded) {
    worker_.move_to(folded, 1, blocks_.first_kept);
    worker_.run_before();
    const bool is_last = folded + 1 == split_begin(split + 1);
    bool is_stored = false;
    for (const fold& each : folds_) is_stored = scan_block(each, rows_before, is_last, pass);
    if (!is_stored && pass != scan_pass::total) worker_.run_after();
    rows_before += worker_.shape().height;
  }
}

void fold_worker::total_split(std::int64_t task) {
  move_to_kept(task / blocks_.splits);
  scan_blocks(task % blocks_.splits, scan_pass::total);
  copy_bytes(partials_ + task * row_bytes_, row(total_row), row_bytes_);
}

void fold_worker::scan_split(std::int64_t task) {
  const std::int64_t split = task % blocks_.splits;
  move_to_kept(task / blocks_.splits);
  if (split > 0) copy_bytes(row(prefix_row), partials_ + (task - split) * row_bytes_, row_bytes_);
  for (std::int64_t earlier = task - split + 1; earlier < task; ++earlier) {
    for (const fold& each : folds_) {
      std::byte* const prefix = row(prefix_row) + each.offset;
      each.combine(prefix, prefix, partials_ + earlier * row_bytes_ + each.offset,
                   worker_.shape().width);
    }
  }
  scan_blocks(split, split > 0 ? scan_pass::later_split : scan_pass::first_split);
}

}  // namespace ndcuda::detail
