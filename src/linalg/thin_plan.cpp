#include "linalg/thin_plan.hpp"

#include <algorithm>
#include <bit>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "jit/compiler.hpp"
#include "linalg/shapes.hpp"

namespace ndcuda::detail::algebra {
namespace {

constexpr std::int64_t max_thin_rows = 16;
constexpr std::int64_t min_large_side = 1024;
constexpr std::int64_t min_large_elements = 1 << 24;

// Shorter slices make more blocks, and more partial sums.
constexpr std::int64_t wanted_thin_blocks = 2048;
constexpr std::int64_t min_slice_per_row = 16;
constexpr std::int64_t min_thin_slice = 128;

}  // namespace

std::optional<thin_plan> plan_thin_product(const product_layouts& given, dtype type) {
  const int row = given.c.rank - 2;
  const int column = row + 1;
  if (type != dtype::float32 || element_count(batch_of(given.c.extents())) != 1)
    return std::nullopt;
  thin_plan plan;
  plan.is_transposed = given.c.shape[column] < given.c.shape[row];
  const layout thin = plan.is_transposed ? with_axes_swapped(given.b, row, column) : given.a;
  const layout large = plan.is_transposed ? with_axes_swapped(given.a, row, column) : given.b;
  const std::int64_t rows = thin.shape[row];
  const std::int64_t summed = large.shape[row];
  const std::int64_t columns = large.shape[column];
  // Where the large matrix runs along the summed axis, cuBLAS is mostly as quick.
  if (rows < 2 || rows > max_thin_rows || std::min(summed, columns) < min_large_side ||
      summed * columns < min_large_elements || large.strides[column] != 1)
    return std::nullopt;

  plan.padded_rows = std::max(static_cast<int>(std::bit_ceil(static_cast<unsigned>(rows))), 4);
  const std::int64_t strips = divide_up(columns, thin_block_columns);
  std::int64_t slice = max_thin_slice;
  while (slice > std::max(min_thin_slice, min_slice_per_row * plan.padded_rows) &&
         strips * divide_up(summed, slice) < wanted_thin_blocks)
    slice /= 2;
  plan.slices = divide_up(summed, slice);
  plan.blocks = strips * plan.slices;
  plan.arguments = {.thin = nullptr,
                    .large = nullptr,
                    .partial_sums = nullptr,
                    .thin_row_stride = thin.strides[row],
                    .thin_column_stride = thin.strides[column],
                    .pitch = large.strides[row],
                    .rows = rows,
                    .summed = summed,
                    .columns = columns,
                    .slice = slice};
  return plan;
}

std::vector<std::uint64_t> kernel_key(const thin_plan& plan) {
  // No other kernel's key has this length.
  return {static_cast<std::uint64_t>(dtype::float32), static_cast<std::uint64_t>(plan.padded_rows)};
}

std::string kernel_source(const thin_plan& plan) {
  return text("#define ", entry_name, " nd_thin_product_float32\n",
              "#include \"kernels/thin_products.cuh\"\nnamespace ndcuda::detail {\n",
              "extern \"C\" __global__ void __launch_bounds__(thin_threads) ", entry_name,
              "(const __grid_constant__ thin_arguments args) {\n  thin_product<", plan.padded_rows,
              ">{args}.run();\n}\n}\n");
}

}  // namespace ndcuda::detail::algebra
