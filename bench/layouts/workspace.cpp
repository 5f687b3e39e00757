#include "layouts/workspace.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <random>

#include "cuda/device.hpp"
#include "ndcuda/detail/operation.hpp"

namespace bench::layouts {
namespace {

constexpr std::int64_t array_alignment = 512;

std::int64_t input_bytes(const statement& work) {
  return input_start(work, work.inputs.size()) * work.type->size();
}

std::int64_t result_bytes(const statement& work) {
  return work.destination.array_size * work.result_type().size();
}

core::allocation allocate_bytes(core::memory_kind where, std::int64_t bytes) {
  return core::allocate(where, core::dense_layout({&bytes, 1}), core::dtype::uint8);
}

std::byte* element_of(const core::allocation& buffer, const element_type& type,
                      std::int64_t position) {
  return static_cast<std::byte*>(buffer.data) + position * type.size();
}

core::array_ref view_in(const core::allocation& buffer, const element_type& type,
                        std::int64_t start, const core::layout& view) {
  return {&buffer.owner, element_of(buffer, type, start + view.offset), type.code, view.extents(),
          view.steps()};
}

core::node_ptr folded(const statement& work, const core::node_ptr& value) {
  const element_type& type = *work.type;
  if (work.folding == fold::argmax) {
    const core::node_ptr position = core::position_node("argmax", work.shape, work.axes);
    return core::reduction_node("argmax", *type.argmax, work.axes, false, value,
                                core::converted_node<core::i32, core::i64>(position));
  }
  const core::operation& op = work.sums()                      ? *type.sum
                              : work.folding == fold::variance ? *type.variance
                                                               : *type.amax;
  const bool adds_back = work.folding == fold::plus_amax;
  core::node_ptr result = work.folding == fold::cumsum
                              ? core::scan_node("cumsum", op, work.axes[0], value)
                              : core::reduction_node(op.name, op, work.axes, adds_back, value);
  if (type.narrow != nullptr) result = core::operation_node(*type.narrow, result);
  return adds_back ? core::operation_node(*type.add, value, result) : result;
}

}  // namespace

const std::vector<number>& random_period(const element_type& type) {
  static std::map<core::dtype, std::vector<number>> known;
  std::vector<number>& values = known[type.code];
  if (!values.empty()) return values;
  std::mt19937_64 engine;  // NOLINT(bugprone-random-generator-seed): the same data in every run
  const auto fraction = [&] { return static_cast<double>(engine()) * 0x1p-63 - 1; };
  const std::uint64_t integers = type.code == core::dtype::boolean ? 2 : 256;
  values.resize(period);
  for (std::int64_t i = 0; i < period / 2; ++i) {
    // Values that cancel keep long sums within the range of a half.
    values[i] = type.epsilon > 0 ? number{fraction(), fraction()} : engine() % integers;
    values[period - 1 - i] = type.epsilon > 0 ? -values[i] : engine() % integers;
  }
  for (number& value : values) value = type.rounded(value);
  return values;
}

std::int64_t input_start(const statement& work, std::size_t input) {
  std::int64_t start = 0;
  for (const operand& before : std::span(work.inputs).first(input)) {
    start += (before.array_size + array_alignment - 1) / array_alignment * array_alignment;
  }
  return start;
}

std::int64_t allocated_bytes(const statement& work) {
  return input_bytes(work) + result_bytes(work);
}

workspace::workspace(core::memory_kind where, std::span<const statement> statements)
    : where_(where) {
  std::int64_t most_read = 0;
  std::int64_t most_written = 0;
  for (const statement& work : statements) {
    most_read = std::max(most_read, input_bytes(work));
    most_written = std::max(most_written, result_bytes(work));
  }
  inputs_ = allocate_bytes(where, most_read);
  results_ = allocate_bytes(where, most_written);
}

workspace workspace::for_planning() {
  const auto pretend = [](std::intptr_t address) {
    // A plan depends on what lies inside the buffer, so it is large.
    const std::int64_t bytes = std::int64_t{1} << 56;
    auto* const data = reinterpret_cast<void*>(address);
    return core::allocation{
        core::borrow(core::memory_kind::host, data, core::dense_layout({&bytes, 1}),
                     core::dtype::uint8, nullptr),
        data};
  };
  workspace empty;
  empty.inputs_ = pretend(std::intptr_t{1} << 60);
  empty.results_ = pretend(std::intptr_t{1} << 61);
  return empty;
}

core::assignment workspace::bind(const statement& work) const {
  core::node_ptr value;
  for (std::size_t i = 0; i < work.inputs.size(); ++i) {
    for (const std::int64_t shift : work.inputs[i].shifts) {
      const core::node_ptr input = core::array_node(
          view_in(inputs_, *work.type, input_start(work, i) + shift, work.inputs[i].view));
      value = value ? core::operation_node(*work.type->add, value, input) : input;
    }
  }
  return {view_in(results_, work.result_type(), 0, work.destination.view),
          work.folding == fold::none ? value : folded(work, value)};
}

void workspace::run(const statement& work) const {
  const core::assignment bound = bind(work);
  core::execute({&bound, 1}, where_);
}

void workspace::fill_inputs(const statement& work) const {
  const std::vector<number>& values = random_period(*work.type);
  const int size = work.type->size();
  std::vector<std::byte> stored(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) work.type->store(&stored[i * size], values[i]);

  auto* const first = static_cast<std::byte*>(inputs_.data);
  const std::int64_t bytes = input_bytes(work);
  copy(first, stored.data(), std::min(bytes, std::ssize(stored)));
  for (std::int64_t filled = std::ssize(stored); filled < bytes; filled *= 2) {
    copy(first + filled, first, std::min(filled, bytes - filled));
  }
}

void workspace::poison_result(const statement& work) const {
  if (where_ == core::memory_kind::host) {
    std::memset(results_.data, 0xff, result_bytes(work));
  } else {
    core::check_cuda(cudaMemset(results_.data, 0xff, result_bytes(work)), "cudaMemset");
  }
}

number workspace::result_at(const statement& work, std::int64_t position) const {
  const element_type& type = work.result_type();
  std::array<std::byte, sizeof(number)> element{};
  copy(element.data(), element_of(results_, type, position), type.size());
  return type.load(element.data());
}

void workspace::copy(void* to, const void* from, std::int64_t bytes) const {
  if (where_ == core::memory_kind::host) {
    std::memcpy(to, from, bytes);
  } else {
    core::check_cuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
  }
}

}  // namespace bench::layouts
