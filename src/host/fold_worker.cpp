#include "host/fold_worker.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/integers.hpp"
#include "layout/strides.hpp"

namespace ndcuda::detail {
namespace {

std::int64_t share_of_row(const block_program& program, const instruction& step) {
  return step.what == instruction::kind::fold
             ? round_up(program.block.width * step.op->fold->state_size, cache_line)
             : 0;
}

std::int64_t states_bytes(const block_program& program) {
  return round_up(program.block.width * program.block.height * program.work.state_bytes,
                  cache_line);
}

void copy_bytes(std::byte* to, const std::byte* from, std::int64_t bytes) {
  std::memcpy(to, from, static_cast<std::size_t>(bytes));
}

}  // namespace

std::int64_t fold_worker::row_bytes(const block_program& program) {
  std::int64_t bytes = 0;
  for (const instruction& step : program.work.program) bytes += share_of_row(program, step);
  return bytes;
}

std::int64_t fold_worker::own_bytes(const block_program& program, const fold_blocks& blocks) {
  const auto rows = static_cast<std::int64_t>(std::bit_width(static_cast<u64>(blocks.folded))) + 1;
  return states_bytes(program) + rows * row_bytes(program);
}

fold_worker::fold_worker(const block_program& program, const fold_blocks& blocks,
                         std::byte* scratch, std::byte* partials)
    : program_(program),
      blocks_(blocks),
      worker_(program, scratch),
      count_(count_along(program.work.shape, program.work.folded_axes)),
      row_bytes_(row_bytes(program)),
      states_(scratch + program.scratch_bytes),
      rows_(states_ + states_bytes(program)),
      partials_(partials) {
  std::int64_t offset = 0;
  for (int value = 0; value < std::ssize(program.work.program); ++value) {
    const instruction& step = item(program.work.program, value);
    if (step.what == instruction::kind::fold)
      folds_.push_back({value, &step, step.op->fold, offset});
    offset += share_of_row(program, step);
  }
}

void fold_worker::move_to_kept(std::int64_t kept) {
  worker_.move_to(worker_.move_to(kept, 0, 1), blocks_.first_kept, program_.nest.rank);
}

std::int64_t fold_worker::split_begin(std::int64_t split) const {
  return std::min(split * divide_up(blocks_.folded, blocks_.splits), blocks_.folded);
}

void fold_worker::combine(const fold& each, std::byte* into, const std::byte* other,
                          std::int64_t count) const {
  const void* const both[] = {into, other};
  each.loops->combine(into, both, count);
}

void fold_worker::fold_block(std::int64_t folded, std::byte* total) {
  worker_.move_to(folded, 1, blocks_.first_kept);
  worker_.run_before();
  const std::int64_t width = worker_.shape().width;
  for (const fold& each : folds_) {
    const std::int64_t pitch = width * each.loops->state_size;
    worker_.apply(*each.step, states_);
    for (std::int64_t height = worker_.shape().height; height > 1; height -= height / 2) {
      combine(each, states_, states_ + (height - height / 2) * pitch, height / 2 * width);
    }
    copy_bytes(total + each.offset, states_, pitch);
  }
}

// The rows are a stack of totals over 2^k inputs, which merge as the digits of a counter carry.
template <class Produce>
void fold_worker::fold_rows(std::int64_t begin, std::int64_t end, const Produce& produce) {
  int size = 0;
  for (std::int64_t next = begin; next < end; ++next) {
    produce(next, row(size++));
    const int wanted = next + 1 == end ? 1 : std::popcount(static_cast<u64>(next + 1 - begin));
    for (; size > wanted; --size) {
      for (const fold& each : folds_) {
        combine(each, row(size - 2) + each.offset, row(size - 1) + each.offset,
                worker_.shape().width);
      }
    }
  }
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

void fold_worker::scan_split(std::int64_t task) {
  const std::int64_t split = task % blocks_.splits;
  move_to_kept(task / blocks_.splits);
  fold_rows(task - split, task, [this](std::int64_t earlier, std::byte* total) {
    copy_bytes(total, partials_ + earlier * row_bytes_, row_bytes_);
  });
  for (std::int64_t folded = split_begin(split); folded < split_begin(split + 1); ++folded) {
    worker_.move_to(folded, 1, blocks_.first_kept);
    worker_.run_before();
    const auto [width, height] = worker_.shape();
    for (const fold& each : folds_) {
      const std::int64_t pitch = width * each.loops->state_size;
      std::byte* const carry = row(0) + each.offset;
      worker_.apply(*each.step, states_);
      each.loops->accumulate(states_, width * height, width);
      // Adding the carry last keeps small elements from vanishing in a large total.
      if (folded > 0) each.loops->prepend(states_, carry, width, height);
      copy_bytes(carry, states_ + (height - 1) * pitch, pitch);
      each.loops->finish(worker_.buffer(each.value), states_, width * height, count_);
    }
    worker_.run_after();
  }
}

}  // namespace ndcuda::detail
