#include "host/host_pass.hpp"

#include <algorithm>
#include <numeric>

#include "base/integers.hpp"
#include "base/text.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ndcuda::detail {
namespace {

// A few buffers of this size fit the L1 cache, and a call for each block costs little.
constexpr std::int64_t block_bytes = 8192;

// A transposed operand is read in runs of this size, so that its cache lines are used whole.
constexpr std::int64_t transposed_run_bytes = 128;

// Elements times instructions. Below this, waking a thread costs more than it saves.
constexpr std::int64_t work_per_thread = 1 << 16;

constexpr std::int64_t cache_line = 64;

int available_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

std::span<const int> arguments_of(const instruction& step) {
  return std::span(step.arguments)
      .first(step.op == nullptr ? 0 : static_cast<std::size_t>(step.op->arity));
}

}  // namespace

class host_pass::worker {
 public:
  worker(const host_pass& pass, std::byte* scratch)
      : pass_(pass), work_(pass.work_), nest_(pass.nest_), scratch_(scratch) {
    // The table of values' addresses comes first in the scratch.
    values_ = reinterpret_cast<const std::byte**>(scratch);
    for (int value = 0; value < std::ssize(work_.program); ++value) {
      const instruction& step = item(work_.program, value);
      if (step.what != instruction::kind::scalar) continue;
      const auto* const bits =
          reinterpret_cast<const std::byte*>(&item(work_.scalars, step.arguments[0]));
      copy_block(buffer(value), {1, 0}, bits, {0, 0}, {pass.block_.width * pass.block_.height, 1},
                 size_of(step.type));
      values_[value] = buffer(value);
    }
  }

  void run_block(std::int64_t block) {
    locate(block);
    const block_strides dense = {1, shape_.width};
    // With several outputs, one may be an input that a later instruction still needs.
    const bool writes_directly = work_.outputs.size() == 1 && strides(0).is_dense(shape_);
    for (int value = 0; value < std::ssize(work_.program); ++value) {
      const instruction& step = item(work_.program, value);
      std::byte* const target =
          writes_directly && value == work_.results[0] ? address(0) : buffer(value);
      if (step.what == instruction::kind::input) {
        values_[value] = load(nest_.output_count + step.arguments[0], target);
      } else if (step.what == instruction::kind::operation) {
        const void* inputs[3] = {};
        std::ranges::transform(arguments_of(step), inputs,
                               [this](int used) { return values_[used]; });
        step.op->run_on_host(target, inputs, shape_.width * shape_.height);
        values_[value] = target;
      }
    }
    if (work_.outputs.size() > 1) detach_results();
    for (int output = 0; output < nest_.output_count; ++output) {
      const std::byte* const result = values_[item(work_.results, output)];
      if (result == address(output)) continue;
      copy_block(address(output), strides(output), result, dense, shape_,
                 nest_.operands[output].item_size);
    }
  }

 private:
  void locate(std::int64_t block) {
    index_[0] = block % pass_.blocks_across_ * pass_.block_.width;
    block /= pass_.blocks_across_;
    index_[1] = block % pass_.blocks_down_ * pass_.block_.height;
    block /= pass_.blocks_down_;
    for (int axis = 2; axis < nest_.rank; ++axis) {
      index_[axis] = block % nest_.extents[axis];
      block /= nest_.extents[axis];
    }
    shape_ = {std::min(pass_.block_.width, nest_.extents[0] - index_[0]),
              std::min(pass_.block_.height, nest_.extents[1] - index_[1])};
  }

  std::int64_t offset(int operand) const {
    return std::inner_product(index_, index_ + nest_.rank, nest_.operands[operand].strides,
                              std::int64_t{0});
  }

  std::byte* address(int operand) const {
    const nest_operand& array = nest_.operands[operand];
    // NOLINTNEXTLINE(performance-no-int-to-ptr): plans do their arithmetic on integers
    return reinterpret_cast<std::byte*>(array.origin + offset(operand) * array.item_size);
  }

  block_strides strides(int operand) const {
    return {nest_.operands[operand].strides[0], nest_.operands[operand].strides[1]};
  }

  std::byte* buffer(int value) const { return scratch_ + item(pass_.buffer_of_, value); }

  const std::byte* load(int operand, std::byte* target) const {
    const nest_operand& input = nest_.operands[operand];
    if (input.is_index) {
      fill_positions(reinterpret_cast<std::int64_t*>(target), input.origin + offset(operand),
                     strides(operand), shape_);
    } else if (strides(operand).is_dense(shape_)) {
      return address(operand);
    } else {
      copy_block(target, {1, shape_.width}, address(operand), strides(operand), shape_,
                 input.item_size);
    }
    return target;
  }

  /// Copies the results that are still in an input's memory, which another output may overwrite.
  void detach_results() {
    const block_strides dense = {1, shape_.width};
    for (const int result : work_.results) {
      if (values_[result] == buffer(result)) continue;
      copy_block(buffer(result), dense, values_[result], dense, shape_,
                 size_of(item(work_.program, result).type));
      values_[result] = buffer(result);
    }
  }

  const host_pass& pass_;
  const job& work_;
  const loop_nest& nest_;
  std::byte* scratch_;
  const std::byte** values_;
  std::int64_t index_[max_rank] = {};
  block_shape shape_{};
};

host_pass::host_pass(const job& work)
    : work_(work), nest_(make_loop_nest(work)), buffer_of_(work.program.get_allocator()) {
  if (nest_.rank == 1) {
    nest_.extents[nest_.rank++] = 1;
    for (nest_operand& each : nest_.operands) each.strides[1] = 0;
  }
  choose_blocks();
  assign_buffers();
  const std::int64_t wanted = nest_.size() / divide_up(work_per_thread, std::ssize(work.program));
  threads_ = static_cast<int>(
      std::clamp<std::int64_t>(std::min(wanted, block_count_), 1, available_threads()));
}

void host_pass::choose_blocks() {
  int widest = 1;
  for (const instruction& step : work_.program) widest = std::max(widest, size_of(step.type));
  const std::int64_t capacity = block_bytes / widest;

  // Blocks go down the axis that a transposed input runs along, or else the next one.
  int down = 1;
  std::int64_t height = 1;
  for (const nest_operand& input : nest_.inputs()) {
    const int fastest = fastest_axis(nest_, input);
    if (input.is_index || input.strides[0] == 0 || fastest == 0) continue;
    down = fastest;
    height = std::min(nest_.extents[down], transposed_run_bytes / input.item_size);
  }
  // Under two short axes, a longer one makes better blocks.
  if (nest_.extents[0] * nest_.extents[down] < cache_line) {
    down = static_cast<int>(std::max_element(nest_.extents + 1, nest_.extents + nest_.rank) -
                            nest_.extents);
  }
  int order[max_rank];
  std::iota(order, order + max_rank, 0);
  std::rotate(order + 1, order + down, order + down + 1);
  nest_.reorder(order);

  block_.width = std::min(nest_.extents[0], capacity / height);
  block_.height = std::min(nest_.extents[1], capacity / block_.width);
  blocks_across_ = divide_up(nest_.extents[0], block_.width);
  blocks_down_ = divide_up(nest_.extents[1], block_.height);
  block_count_ = blocks_across_ * blocks_down_ * nest_.length(2, nest_.rank);
}

void host_pass::assign_buffers() {
  const std::int64_t count = std::ssize(work_.program);
  list<std::int64_t> last_use(work_.program.size(), -1, buffer_of_.get_allocator());
  int widest = 1;
  for (int value = 0; value < count; ++value) {
    for (const int used : arguments_of(item(work_.program, value))) item(last_use, used) = value;
    widest = std::max(widest, size_of(item(work_.program, value).type));
  }
  for (const int result : work_.results) item(last_use, result) = count;

  const std::int64_t buffer_bytes = round_up(block_.width * block_.height * widest, cache_line);
  thread_bytes_ = round_up(count * std::int64_t{sizeof(void*)}, cache_line);
  list<std::int64_t> spare(buffer_of_.get_allocator());
  buffer_of_.reserve(work_.program.size());
  for (int value = 0; value < count; ++value) {
    const instruction& step = item(work_.program, value);
    // A scalar's buffer is filled once, so it is never shared.
    if (spare.empty() || step.what == instruction::kind::scalar) {
      buffer_of_.push_back(thread_bytes_);
      thread_bytes_ += buffer_bytes;
    } else {
      buffer_of_.push_back(spare.back());
      spare.pop_back();
    }
    for (const int used : arguments_of(step)) {
      if (item(last_use, used) != value) continue;
      item(last_use, used) = -1;
      if (item(work_.program, used).what != instruction::kind::scalar) {
        spare.push_back(item(buffer_of_, used));
      }
    }
  }
}

std::size_t host_pass::scratch_bytes() const {
  return static_cast<std::size_t>(thread_bytes_ * threads_);
}

void host_pass::run(std::byte* scratch) const {
  const auto run_share = [&](int share) {
    worker mine(*this, scratch + share * thread_bytes_);
    const std::int64_t each = divide_up(block_count_, threads_);
    const std::int64_t end = std::min(block_count_, (share + 1) * each);
    for (std::int64_t block = share * each; block < end; ++block) mine.run_block(block);
  };
  if (threads_ == 1) {
    run_share(0);
    return;
  }
#pragma omp parallel for num_threads(threads_) schedule(static, 1)
  for (int share = 0; share < threads_; ++share) run_share(share);
}

std::string host_pass::describe() const {
  return text("CPU, in blocks of ", block_.height, " x ", block_.width, " on ", threads_,
              threads_ == 1 ? " thread" : " threads");
}

}  // namespace ndcuda::detail
