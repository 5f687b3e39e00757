#include "host/host_pass.hpp"

#include <algorithm>
#include <numeric>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "host/fold_worker.hpp"
#include "host/subnormal_scope.hpp"

namespace ndcuda::detail {
namespace {

// A transposed operand is read in runs of this size, so that its cache lines are used whole.
constexpr std::int64_t transposed_run_bytes = 128;

// Enough tasks to keep a large machine's cores busy.
constexpr std::int64_t wanted_tasks = 64;

// Columns are folded in blocks at least this tall, which makes up for keeping their totals.
constexpr std::int64_t min_fold_height = 8;

}  // namespace

host_pass::host_pass(const job& work) : program_(work) {
  if (work.what == job::kind::elementwise) {
    choose_blocks();
  } else {
    choose_fold_blocks();
  }
  program_.assign_buffers();
  threads_ = program_.threads_for(tasks_);
  thread_bytes_ = program_.scratch_bytes;
  if (work.what == job::kind::elementwise) return;
  thread_bytes_ += fold_worker::own_bytes(program_, folds_);
  if (folds_.splits > 1) shared_bytes_ = tasks_ * fold_worker::row_bytes(program_);
}

void host_pass::choose_blocks() {
  loop_nest& nest = program_.nest;
  // Blocks go down the axis that a transposed input runs along, or else the next one.
  int down = 1;
  std::int64_t height = 1;
  for (const nest_operand& input : nest.inputs()) {
    if (input.is_index || input.strides[0] == 0) continue;
    const int fastest = nest.order_of(input)[0];
    if (fastest == 0) continue;
    down = fastest;
    height = std::min(nest.extents[down], transposed_run_bytes / input.element_size);
  }
  // Under two short axes, a longer one makes better blocks.
  if (nest.extents[0] * nest.extents[down] < cache_line) {
    down = static_cast<int>(std::max_element(nest.extents + 1, nest.extents + nest.rank) -
                            nest.extents);
  }
  int order[max_loops];
  std::iota(order, order + max_loops, 0);
  std::rotate(order + 1, order + down, order + down + 1);
  nest.reorder(order);

  block_shape& block = program_.block;
  block.width = std::min(nest.extents[0], program_.capacity() / height);
  block.height = std::min(nest.extents[1], program_.capacity() / block.width);
  tasks_ = divide_up(nest.extents[0], block.width) * divide_up(nest.extents[1], block.height) *
           nest.length(2, nest.rank);
}

void host_pass::choose_fold_blocks() {
  loop_nest& nest = program_.nest;
  const int folded = nest.folds_first ? 0 : nest.first_rank;
  const int folded_rank = nest.folds_first ? nest.first_rank : nest.rank - nest.first_rank;
  const int kept = nest.folds_first ? nest.first_rank : 0;
  int order[max_loops] = {kept};
  std::iota(order + 1, order + 1 + folded_rank, folded);
  std::iota(order + 1 + folded_rank, order + nest.rank, kept + 1);
  nest.reorder(order);

  block_shape& block = program_.block;
  const std::int64_t capacity = program_.capacity();
  if (nest.folds_first) {
    block.height = std::min(nest.extents[1], capacity);
    // A long row is contiguous on its own, so it needs no gathering.
    block.width =
        block.height >= capacity / 8 ? 1 : std::min(nest.extents[0], capacity / block.height);
  } else if (nest.extents[0] >= vector_group && program_.folds_read_rows()) {
    // Rows that are read in place fill no buffer, and long ones suit the prefetcher.
    // A scan's are shorter, to leave more strips for the threads.
    const bool is_scan = program_.work.what == job::kind::scan;
    block.width = std::min(nest.extents[0], is_scan ? capacity / 2 : capacity);
    block.height = std::min(nest.extents[1], min_fold_height * capacity / block.width);
  } else {
    block.width = std::min(nest.extents[0], capacity / std::min(min_fold_height, nest.extents[1]));
    block.height = std::min(nest.extents[1], capacity / block.width);
  }
  folds_.first_kept = 1 + folded_rank;
  folds_.kept = divide_up(nest.extents[0], block.width) * nest.length(folds_.first_kept, nest.rank);
  folds_.folded = divide_up(nest.extents[1], block.height) * nest.length(2, folds_.first_kept);
  // A split scan reads its input twice, which only a lack of other work justifies.
  const bool may_split = program_.work.what == job::kind::reduction || folds_.kept < 4;
  const std::int64_t splits =
      may_split ? std::min(wanted_tasks / folds_.kept, folds_.folded / min_task_blocks) : 1;
  folds_.splits =
      divide_up(folds_.folded, divide_up(folds_.folded, std::max<std::int64_t>(splits, 1)));
  tasks_ = folds_.kept * folds_.splits;
}

std::size_t host_pass::scratch_bytes() const {
  return static_cast<std::size_t>(thread_bytes_ * threads_ + shared_bytes_);
}

template <class Visit>
void host_pass::share_out(std::int64_t tasks, std::byte* scratch, const Visit& visit) const {
  const auto run_share = [&](int share, std::int64_t each) {
    const subnormal_scope exact;
    visit(scratch + share * thread_bytes_, share * each, std::min(tasks, (share + 1) * each));
  };
  if (threads_ == 1 || tasks == 1) return run_share(0, tasks);
  run_side_by_side(threads_, [&](int share) { run_share(share, divide_up(tasks, threads_)); });
}

void host_pass::run(std::byte* scratch) const {
  if (program_.work.what == job::kind::elementwise) {
    share_out(tasks_, scratch, [&](std::byte* own, std::int64_t begin, std::int64_t end) {
      block_worker worker(program_, own);
      for (std::int64_t block = begin; block < end; ++block) {
        worker.move_to(block, 0, program_.nest.rank);
        worker.run_after();
      }
    });
    return;
  }

  std::byte* const partials = scratch + thread_bytes_ * threads_;
  const auto run_tasks = [&](std::int64_t tasks, void (fold_worker::*task)(std::int64_t)) {
    share_out(tasks, scratch, [&](std::byte* own, std::int64_t begin, std::int64_t end) {
      fold_worker worker(program_, folds_, own, partials);
      for (std::int64_t number = begin; number < end; ++number) (worker.*task)(number);
    });
  };
  if (program_.work.what == job::kind::scan) {
    if (folds_.splits > 1) run_tasks(tasks_, &fold_worker::total_split);
    run_tasks(tasks_, &fold_worker::scan_split);
  } else {
    if (folds_.splits > 1) run_tasks(tasks_, &fold_worker::fold_split);
    run_tasks(folds_.kept, &fold_worker::reduce);
  }
}

std::string host_pass::describe() const {
  return text("CPU, in blocks of ", program_.block.height, " x ", program_.block.width, " on ",
              threads_, threads_ == 1 ? " thread" : " threads");
}

}  // namespace ndcuda::detail
