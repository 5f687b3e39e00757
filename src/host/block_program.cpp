#include "host/block_program.hpp"

#include <algorithm>
#include <numeric>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "graph/node.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

// Elements times instructions. Below this, waking a thread costs more than it saves.
constexpr std::int64_t work_per_thread = 1 << 17;

// Its operands' types allow it, if those are all managed.
void check_cpu_can_run(const list<instruction>& steps) {
  for (const instruction& step : steps) {
    if (step.op == nullptr || can_run_on_cpu(*step.op)) continue;
    throw error(text(public_name(*step.op),
                     ": a statement with host operands runs on the CPU, which cannot run CUDA "
                     "source; nd::eval that part first, or define it with NDCUDA_FUNCTION"));
  }
}

// `bytes = a + b` would otherwise pass through a buffer of ints, a quarter as many to a vector.
void merge_truncations(list<instruction>& steps) {
  for (instruction& step : steps) {
    const bool truncates = step.type >= dtype::int8 && step.type <= dtype::uint16 &&
                           step.what == instruction::kind::operation &&
                           step.op->custom == nullptr && public_name(*step.op) == "cast";
    if (!truncates) continue;
    const instruction& source = item(steps, step.arguments[0]);
    const operation* const narrowed = source.op == nullptr ? nullptr : source.op->narrowed;
    if (narrowed == nullptr || size_of(narrowed->result) != size_of(step.type)) continue;
    step.arguments = source.arguments;
    step.op = narrowed;
  }
}

}  // namespace

block_program::block_program(const job& source)
    : work(source),
      nest(make_loop_nest(source)),
      steps(source.program, source.program.get_allocator()),
      needs(source.program.get_allocator()),
      buffer_of(source.program.get_allocator()) {
  check_cpu_can_run(steps);
  merge_truncations(steps);
  find_needs(false);
  if (nest.rank > 1) return;
  nest.extents[nest.rank++] = 1;
  for (nest_operand& each : nest.operands) each.strides[1] = 0;
}

void block_program::find_needs(bool reads_rows) {
  needs.assign(steps.size(), {});
  for (const int result : work.results) item(needs, result).after = true;
  for (std::int64_t value = std::ssize(steps) - 1; value >= 0; --value) {
    const instruction& step = item(steps, value);
    if (step.what == instruction::kind::fold) {
      item(needs, step.arguments[0]).before |= !(reads_rows && is_in_rows(step.arguments[0]));
      continue;
    }
    for (const int used : step.used()) {
      item(needs, used).before |= item(needs, value).before;
      item(needs, used).after |= item(needs, value).after;
    }
  }
}

bool block_program::is_in_rows(int value) const {
  const instruction& step = item(steps, value);
  if (step.what != instruction::kind::input) return false;
  const nest_operand& input = nest.inputs()[static_cast<std::size_t>(step.arguments[0])];
  return !input.is_index && input.strides[0] == 1;
}

bool block_program::folds_read_rows() const {
  return std::ranges::all_of(steps, [this](const instruction& step) {
    return step.what != instruction::kind::fold || is_in_rows(step.arguments[0]);
  });
}

int block_program::widest_value() const {
  int widest = 1;
  for (std::size_t value = 0; value < steps.size(); ++value) {
    if (needs[value].before || needs[value].after)
      widest = std::max(widest, size_of(steps[value].type));
  }
  return widest;
}

std::int64_t block_program::capacity() const { return block_bytes / widest_value(); }

int block_program::threads_for(std::int64_t tasks) const {
  if (writes_by_offset(work)) return 1;  // two offsets may be equal
  const std::int64_t wanted = nest.size() / divide_up(work_per_thread, std::ssize(steps));
  return static_cast<int>(
      std::clamp<std::int64_t>(std::min(wanted, tasks), 1, available_threads()));
}

void block_program::assign_buffers() {
  const std::int64_t buffer_bytes =
      round_up(block.width * block.height * widest_value(), cache_line);
  if (work.fold_count > 0 && block.width >= vector_group) find_needs(true);

  const std::int64_t count = std::ssize(steps);
  list<std::int64_t> last_use(steps.size(), -1, buffer_of.get_allocator());
  for (int value = 0; value < count; ++value) {
    const instruction& step = item(steps, value);
    // Folds run once all their elements are computed.
    const std::int64_t when = step.what == instruction::kind::fold ? count : value;
    for (const int used : step.used()) item(last_use, used) = std::max(item(last_use, used), when);
  }
  for (const int result : work.results) item(last_use, result) = count;

  // A scalar's buffer is filled once, and what follows a fold does not run in program order.
  const auto shares_buffers = [this](int value) {
    return item(steps, value).what != instruction::kind::scalar &&
           (work.fold_count == 0 || !item(needs, value).after);
  };

  // The table of the values' addresses comes first.
  scratch_bytes = round_up(count * std::int64_t{sizeof(void*)}, cache_line);
  list<std::int64_t> spare(buffer_of.get_allocator());
  buffer_of.reserve(steps.size());
  for (int value = 0; value < count; ++value) {
    const instruction& step = item(steps, value);
    if (spare.empty() || !shares_buffers(value)) {
      buffer_of.push_back(scratch_bytes);
      scratch_bytes += buffer_bytes;
    } else {
      buffer_of.push_back(spare.back());
      spare.pop_back();
    }
    for (const int used : step.used()) {
      if (item(last_use, used) != value) continue;
      item(last_use, used) = -1;
      if (shares_buffers(used)) spare.push_back(item(buffer_of, used));
    }
  }
}

block_worker::block_worker(const block_program& program, std::byte* scratch)
    : program_(program),
      work_(program.work),
      nest_(program.nest),
      scratch_(scratch),
      values_(reinterpret_cast<const std::byte**>(scratch)) {
  for (int value = 0; value < std::ssize(program_.steps); ++value) {
    const instruction& step = item(program_.steps, value);
    values_[value] = buffer(value);
    if (step.what != instruction::kind::scalar) continue;
    fill_items(buffer(value), &item(work_.scalars, step.arguments[0]),
               program.block.width * program.block.height, size_of(step.type));
  }
}

std::int64_t block_worker::move_to(std::int64_t number, int from, int to) {
  for (int axis = from; axis < to; ++axis) {
    const std::int64_t step = axis == 0   ? program_.block.width
                              : axis == 1 ? program_.block.height
                                          : 1;
    const std::int64_t count = divide_up(nest_.extents[axis], step);
    corner_[axis] = number % count * step;
    number /= count;
  }
  shape_ = {std::min(program_.block.width, nest_.extents[0] - corner_[0]),
            std::min(program_.block.height, nest_.extents[1] - corner_[1])};
  return number;
}

void block_worker::compute(int value, std::byte* target) {
  const instruction& step = item(program_.steps, value);
  if (step.what == instruction::kind::input) {
    values_[value] = load(nest_.output_count + step.arguments[0], target);
  } else if (step.what == instruction::kind::operation) {
    const void* inputs[max_arity];
    std::ranges::transform(step.used(), inputs, [this](int used) { return values_[used]; });
    step.op->run_on_host(target, inputs, shape_.width * shape_.height);
    values_[value] = target;
  }
}

void block_worker::run_before() {
  for (int value = 0; value < std::ssize(program_.steps); ++value) {
    if (item(program_.needs, value).before) compute(value, buffer(value));
  }
}

host_rows block_worker::elements_of(const instruction& fold) const {
  const int value = fold.arguments[0];
  if (item(program_.needs, value).before)
    return {values_[value], shape_.width, shape_.width, shape_.height};
  const int operand = nest_.output_count + item(program_.steps, value).arguments[0];
  return {address(operand), strides(operand).down, shape_.width, shape_.height};
}

block_worker::positions block_worker::positions_of(const instruction& fold) const {
  const instruction* source = &item(program_.steps, fold.arguments[1]);
  if (source->op != nullptr) source = &item(program_.steps, source->arguments[0]);  // a cast
  const int operand = nest_.output_count + source->arguments[0];
  return {nest_.operands[operand].origin + offset(operand), strides(operand)};
}

std::byte* block_worker::output_rows(int value) const {
  const bool is_only_output =
      work_.outputs.size() == 1 && work_.results[0] == value && !nest_.operands[0].is_index;
  return is_only_output && (strides(0).across == 1 || shape_.width == 1) ? address(0) : nullptr;
}

void block_worker::run_after() {
  // With several outputs, one may be an input that a later instruction still needs.
  const bool writes_directly =
      work_.outputs.size() == 1 && !nest_.operands[0].is_index && strides(0).is_dense(shape_);
  for (int value = 0; value < std::ssize(program_.steps); ++value) {
    if (!item(program_.needs, value).after) continue;
    compute(value, writes_directly && value == work_.results[0] ? address(0) : buffer(value));
  }
  if (work_.outputs.size() > 1) detach_results();
  for (int output = 0; output < nest_.output_count; ++output) {
    if (nest_.operands[output].is_index) continue;
    const std::byte* const result = values_[item(work_.results, output)];
    if (result == address(output) && strides(output).is_dense(shape_)) continue;
    copy_block(address(output), strides(output), result, {1, shape_.width}, shape_,
               nest_.operands[output].element_size);
  }
}

std::int64_t block_worker::offset(int operand) const {
  return std::inner_product(corner_, corner_ + nest_.rank, nest_.operands[operand].strides,
                            std::int64_t{0});
}

std::byte* block_worker::address(int operand) const {
  const nest_operand& array = nest_.operands[operand];
  // NOLINTNEXTLINE(performance-no-int-to-ptr): plans do their arithmetic on integers
  return reinterpret_cast<std::byte*>(array.origin + offset(operand) * array.element_size);
}

block_strides block_worker::strides(int operand) const {
  return {nest_.operands[operand].strides[0], nest_.operands[operand].strides[1]};
}

const std::byte* block_worker::load(int operand, std::byte* target) const {
  const nest_operand& input = nest_.operands[operand];
  if (input.is_index) {
    fill_positions(reinterpret_cast<std::int64_t*>(target), input.origin + offset(operand),
                   strides(operand), shape_);
  } else if (strides(operand).is_dense(shape_)) {
    return address(operand);
  } else {
    copy_block(target, {1, shape_.width}, address(operand), strides(operand), shape_,
               input.element_size);
  }
  return target;
}

// A result that is still in an input's memory could be overwritten by another output.
void block_worker::detach_results() {
  const block_strides dense = {1, shape_.width};
  for (const int result : work_.results) {
    if (values_[result] == buffer(result)) continue;
    copy_block(buffer(result), dense, values_[result], dense, shape_,
               size_of(item(program_.steps, result).type));
    values_[result] = buffer(result);
  }
}

}  // namespace ndcuda::detail
