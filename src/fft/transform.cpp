#include "fft/transform.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "cuda/launch.hpp"
#include "fft/passes.hpp"
#include "fft/route.hpp"
#include "graph/node.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "memory/temporary.hpp"
#include "named/resolved_statement.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {
namespace {

void check_fft_destination(const fft_problem& problem, const array_ref& destination) {
  if (!std::ranges::equal(destination.shape, problem.output.extents())) {
    throw shape_error(text(problem.name, ": the result has shape ", problem.output.extents(),
                           ", but the destination has shape ", destination.shape));
  }
  if (element_count(destination.shape) != 0 && may_overlap_itself(footprint_of(destination))) {
    throw shape_error(text(problem.name, ": the destination, of shape ", destination.shape,
                           " and strides ", destination.strides, ", overlaps itself"));
  }
}

/// cuFFT loads and stores real values in pairs.
std::optional<layout> layout_if_aligned(const array_ref& array) {
  const int alignment = size_of(array.type) * (is_complex_type(array.type) ? 1 : 2);
  if (reinterpret_cast<std::intptr_t>(array.data) % alignment != 0) return std::nullopt;
  return layout(array.shape, array.strides);
}

/// The operand's layout, if cuFFT may read it where it lies.
std::optional<layout> readable_layout(const fft_problem& problem, const node& value,
                                      const array_ref& destination) {
  if (value.what != node::kind::array || problem.kind == fft_kind::real_inverse ||
      !std::ranges::equal(value.shape(), problem.input.extents())) {
    return std::nullopt;
  }
  note_use(value);
  const array_ref source = ref_of(value);
  const bool is_in_place =
      source.data == destination.data && source.type == destination.type &&
      same_strides(source.shape, source.strides.data(), destination.strides.data());
  if (!is_in_place && may_overlap(footprint_of(source), footprint_of(destination))) {
    return std::nullopt;
  }
  return layout_if_aligned(source);
}

array_ref new_buffer(allocation& block, memory_kind where, dtype type, const layout& elements) {
  block = allocate_temporary(where, elements, type);
  return {&block.owner, block.data, type, elements.extents(), elements.steps()};
}

}  // namespace

void run_fft_on(fft_engine& engine, memory_kind where, const fft_problem& problem,
                const array_ref& destination, const node_ptr& value) {
  using place = fft_route::place;
  check_fft_destination(problem, destination);
  if (element_count(destination.shape) == 0) return;
  const node_ptr operand = cropped_node(value, problem.input.extents());
  const fft_route route =
      choose_route(problem, operand->type, destination.type,
                   readable_layout(problem, *operand, destination), layout_if_aligned(destination));

  engine.prepare(route.calls.geometry);
  allocation input_block;
  allocation output_block;
  array_ref input = route.reads == place::source ? ref_of(*operand) : destination;
  if (route.reads == place::input_buffer) {
    input = new_buffer(input_block, where, operand->type, route.input);
  }
  array_ref output = route.writes == place::destination ? destination : input;
  if (route.writes == place::output_buffer) {
    output = new_buffer(output_block, where, destination.type, route.output);
  }

  const bool is_filled = route.reads != place::source;
  if (is_filled) write_padded(input, scaled_node(operand, problem.scale), where);
  if (problem.kind == fft_kind::real_inverse) make_hermitian(problem, input, where);
  engine.run(route.calls, input, output);
  count_launches(route.calls.count());
  if (route.writes != place::destination) {
    const assignment copy = {destination,
                             scaled_node(array_node(output), is_filled ? 1 : problem.scale)};
    execute({&copy, 1}, where);
  }
}

}  // namespace ndcuda::detail
