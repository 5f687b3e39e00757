#include "linalg/small_plan.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/divisor.hpp"
#include "base/integers.hpp"
#include "base/text.hpp"
#include "jit/compiler.hpp"
#include "layout/strides.hpp"
#include "plan/tuning.hpp"

namespace ndcuda::detail::algebra {
namespace {

static_assert(max_product_batch_rank >= max_rank);

// cuBLAS does fewer in the time of a launch, and needs no compilation.
constexpr std::int64_t min_products = 64;
constexpr std::int64_t min_lines = 4096;

// Beyond these, cuBLAS is as quick on Hopper. The matrix that lines share must fit in registers.
constexpr std::int64_t max_summed = 32;
constexpr std::int64_t max_side = 256;
constexpr std::int64_t max_matrix_bytes = 4096;
constexpr std::int64_t max_shared_elements = 256;

constexpr int wanted_block_bytes = 24 << 10;
constexpr int max_stage_bytes = 40 << 10;
constexpr int max_rounds = 8;

// A warp's products then share few enough matrices to load them from the L1 cache.
constexpr std::int64_t min_repeats = 8;

// With this many, few blocks meet two of those matrices.
constexpr std::int64_t min_block_repeats = 2048;

constexpr int operands = 3;
template <class T>
using for_each_operand = std::array<T, operands>;  // a, b, c

struct batch_loop {
  std::int64_t extent;
  for_each_operand<std::int64_t> strides;
};

/// A product's sizes, and its batch axes from the result's fastest.
struct batch_of_products {
  batch_of_products(const product_layouts& given, dtype type) {
    const int row = given.c.rank - 2;
    m = given.c.shape[row];
    k = given.a.shape[row + 1];
    n = given.c.shape[row + 1];
    const auto add = [&](int axis, std::int64_t in_a, std::int64_t in_b) {
      if (given.c.shape[axis] > 1)
        loops.push_back({given.c.shape[axis], {in_a, in_b, given.c.strides[axis]}});
      count *= given.c.shape[axis];
    };
    for (int axis = 0; axis < row; ++axis) add(axis, given.a.strides[axis], given.b.strides[axis]);
    // Sums of 16-bit floats take as many registers and instructions as those of floats.
    const std::int64_t most = max_matrix_bytes / std::max(size_of(type), 4);
    has_lines = std::max({m, k, n}) > max_side || std::max({m * k, k * n, m * n}) > most;
    if (has_lines && m >= n) {
      add(row, given.a.strides[row], 0);
      m = 1;
    } else if (has_lines) {
      add(row + 1, 0, given.b.strides[row + 1]);
      n = 1;
    }
  }

  void merge_loops() {
    std::ranges::sort(loops, {}, [](const batch_loop& each) { return std::abs(each.strides[2]); });
    bounded_vector<batch_loop, max_rank> merged;
    for (const batch_loop& outer : loops) {
      const auto continues = [&](std::int64_t inner, std::int64_t own) {
        return own == inner * merged.back().extent;
      };
      if (!merged.empty() && std::ranges::equal(merged.back().strides, outer.strides, continues)) {
        merged.back().extent *= outer.extent;
      } else {
        merged.push_back(outer);
      }
    }
    loops = merged;
  }

  std::int64_t m;
  std::int64_t k;
  std::int64_t n;
  std::int64_t count = 1;
  bool has_lines;  ///< Whether each row of a tall `a`, or column of a wide `b`, is a product.
  bounded_vector<batch_loop, max_rank> loops;
};

/// One operand, as the plan takes shape.
struct operand_plan {
  int size() const { return form.rows * form.columns; }
  int bytes() const { return size() * element_bytes; }
  bool is_staged() const { return form.route <= matrix_route::elements; }
  int stage_bytes() const { return is_staged() ? form.pitch * element_bytes : 0; }

  bool is_aligned_run(const batch_of_products& batch) const {
    std::int64_t length = 1;
    const auto continues = [&](std::int64_t extent, std::int64_t stride) {
      return extent == 1 || stride == std::exchange(length, length * extent);
    };
    bool is_run = form.is_column_major ? continues(form.rows, place.row_stride) &&
                                             continues(form.columns, place.column_stride)
                                       : continues(form.columns, place.column_stride) &&
                                             continues(form.rows, place.row_stride);
    for (int axis = 0; axis < batch.loops.size(); ++axis)
      is_run = is_run && continues(batch.loops[axis].extent, place.batch_strides[axis]);
    return is_run && reinterpret_cast<std::uintptr_t>(place.data) % vector_bytes == 0;
  }

  void choose_route(const batch_of_products& batch) {
    form.is_column_major = form.rows > 1 && form.columns > 1 &&
                           std::abs(place.row_stride) < std::abs(place.column_stride);
    const std::int64_t step = std::abs(place.batch_strides[0]);
    const std::int64_t neighbours = batch.loops[0].extent;
    if (step == 0 && (neighbours >= min_block_repeats || batch.loops.size() == 1)) {
      form.route = matrix_route::repeated;
    } else if (is_aligned_run(batch)) {
      // An odd number of chunks or elements spreads neighbouring matrices over the banks.
      form.route = matrix_route::chunks;
      form.pitch = size() + (bytes() % (2 * vector_bytes) == 0 ? vector_bytes / element_bytes : 0);
    } else if (step <= 1 && neighbours >= min_repeats) {
      form.route = matrix_route::direct;
    } else {
      stage_by_elements();
    }
  }

  bool is_staged_and_same_as(const operand_plan& other) const {
    const auto key = [](const operand_plan& each) {
      return std::tie(each.element_bytes, each.form.rows, each.form.columns, each.place.data,
                      each.place.row_stride, each.place.column_stride);
    };
    return is_staged() && key(*this) == key(other) &&
           std::ranges::equal(place.batch_strides, other.place.batch_strides);
  }

  void stage_by_elements() {
    form.route = matrix_route::elements;
    form.pitch = size() | 1;
  }

  matrix_form& form;
  matrix_place& place;
  int element_bytes;
};

bool needs_wide_index(const stored_product& product, std::int64_t count) {
  std::int64_t largest = count;
  for (const layout* each : {&product.matrices.a, &product.matrices.b, &product.matrices.c}) {
    const offset_range reach = reach_of(each->extents(), each->strides);
    largest = std::max(largest, reach.highest - reach.lowest);
  }
  return largest >= current_tuning.narrow_index_limit;
}

/// Small patches give each byte more threads, and large ones need fewer loads.
int patch_side(const product_form& form, const for_each_operand<operand_plan>& all) {
  const int bytes = all[0].element_bytes;
  const bool is_tiny = std::max({form.c.rows, form.c.columns, form.a.columns}) <= 8;
  const bool is_even = form.c.rows % 2 == 0 && form.c.columns % 2 == 0;
  const bool has_spare_loads = is_tiny && (is_even || (bytes >= 4 && form.c.rows == 3)) &&
                               std::ranges::all_of(all, &operand_plan::is_staged);
  return has_spare_loads || bytes > 8 ? 2 : 4;
}

/// Chooses each thread's patch and each block's share of the products.
void share_out(product_form& form, const for_each_operand<operand_plan>& all) {
  const int side = patch_side(form, all);
  form.patch_rows = static_cast<int>(even_share(form.c.rows, side));
  form.patch_columns = static_cast<int>(even_share(form.c.columns, side));
  const auto patches = static_cast<int>(divide_up(form.c.rows, form.patch_rows) *
                                        divide_up(form.c.columns, form.patch_columns));
  int staged = 1;
  int moved = 0;
  int max_threads = 256;
  for (const operand_plan& each : all) {
    const bool repeats = !each.is_staged() && each.place.batch_strides[0] == 0;
    staged += each.stage_bytes();
    moved += repeats ? 0 : each.bytes();
    // Fewer threads take more rounds, over which they keep that matrix in registers.
    if (each.form.route == matrix_route::repeated && each.size() >= 64)
      max_threads = std::max(128, patches);
    if (!each.is_staged() && !repeats) form.has_products_innermost = true;
  }
  form.products_per_round =
      power_at_most(std::min(max_threads / patches, max_stage_bytes / staged));
  form.threads = form.products_per_round * patches;
  const int rounds = wanted_block_bytes / (form.products_per_round * std::max(moved, staged));
  form.rounds = power_at_most(std::min(rounds, max_rounds));
}

/// These visit what is compiled in. The kernel's key and its source both follow them.
template <class Visit>
void for_each_field(const matrix_form& form, const Visit& visit) {
  visit("route", static_cast<int>(form.route));
  visit("rows", form.rows);
  visit("columns", form.columns);
  visit("is_column_major", form.is_column_major);
  visit("pitch", form.pitch);
  visit("base", form.base);
}

template <class Visit>
void for_each_field(const product_form& form, const Visit& visit) {
  visit("patch_rows", form.patch_rows);
  visit("patch_columns", form.patch_columns);
  visit("products_per_round", form.products_per_round);
  visit("rounds", form.rounds);
  visit("threads", form.threads);
  visit("has_products_innermost", form.has_products_innermost);
  visit("batch_rank", form.batch_rank);
  visit("has_wide_index", form.has_wide_index);
}

template <class Form>
std::string struct_source(const char* name, const Form& form) {
  std::string source = text("struct ", name, " {\n");
  for_each_field(form, [&](const char* field, int value) {
    source += text("  static NDCUDA_CONSTANT int ", field, " = ", value, ";\n");
  });
  return source + "};\n";
}

}  // namespace

bool has_small_products(const product_layouts& matrices, dtype type) {
  const batch_of_products batch(matrices, type);
  if (batch.k > max_summed) return false;
  if (!batch.has_lines) return batch.count >= min_products;
  // cuBLAS takes over sooner for other types, and for columns, whose elements are loaded singly.
  const std::int64_t most = max_shared_elements / (batch.m > 1 ? 4 : size_of(type) == 4 ? 1 : 2);
  return batch.count >= min_lines && batch.m * batch.n <= most / batch.k;
}

small_plan plan_small_products(const stored_product& product) {
  batch_of_products batch(product.matrices, product.type);
  batch.merge_loops();
  small_plan plan{};
  plan.type = product.type;
  plan.result_type = product.result_type;
  product_form& form = plan.form;
  product_arguments& arguments = plan.arguments;
  form.batch_rank = batch.loops.size();
  form.has_wide_index = needs_wide_index(product, batch.count);
  arguments.products = batch.count;
  for (int axis = 0; axis < form.batch_rank; ++axis)
    arguments.batch_extents[axis] = make_divisor(batch.loops[axis].extent, form.has_wide_index);

  for_each_operand<operand_plan> all = {{{form.a, arguments.a, size_of(product.type)},
                                         {form.b, arguments.b, size_of(product.type)},
                                         {form.c, arguments.c, size_of(product.result_type)}}};
  const auto describe = [&](std::size_t which, void* data, const layout& from, std::int64_t rows,
                            std::int64_t columns) {
    operand_plan& own = all[which];
    own.form.rows = static_cast<int>(rows);
    own.form.columns = static_cast<int>(columns);
    own.place.data = static_cast<char*>(data);
    own.place.row_stride = from.strides[from.rank - 2];
    own.place.column_stride = from.strides[from.rank - 1];
    for (int axis = 0; axis < form.batch_rank; ++axis)
      own.place.batch_strides[axis] = batch.loops[axis].strides[which];
    own.choose_route(batch);
  };
  describe(0, product.a, product.matrices.a, batch.m, batch.k);
  describe(1, product.b, product.matrices.b, batch.k, batch.n);
  describe(2, product.c, product.matrices.c, batch.m, batch.n);
  share_out(form, all);

  const int capacity = form.products_per_round * form.rounds;
  for (operand_plan& each : all) {
    // Each block's run must start on a chunk too.
    if (each.form.route == matrix_route::chunks && capacity * each.bytes() % vector_bytes != 0)
      each.stage_by_elements();
    each.form.base = plan.shared_bytes;
    plan.shared_bytes +=
        static_cast<int>(round_up(i64{capacity} * each.stage_bytes(), vector_bytes));
  }
  plan.blocks = divide_up(batch.count, capacity);
  plan.replaces_a = all[0].is_staged_and_same_as(all[2]);
  plan.replaces_b = all[1].is_staged_and_same_as(all[2]);
  return plan;
}

std::vector<std::uint64_t> kernel_key(const small_plan& plan) {
  // A statement's key starts with an address, so none equals this.
  std::vector key = {static_cast<u64>(plan.type), static_cast<u64>(plan.result_type)};
  const auto add = [&](const char*, int value) { key.push_back(static_cast<u64>(value)); };
  for (const matrix_form& each : {plan.form.a, plan.form.b, plan.form.c}) for_each_field(each, add);
  for_each_field(plan.form, add);
  return key;
}

std::string kernel_source(const small_plan& plan) {
  return text("#define ", entry_name, " nd_small_products_", plan.result_type, "\n",
              "#include \"kernels/small_products.cuh\"\nnamespace ndcuda::detail {\n",
              struct_source("a_form", plan.form.a), struct_source("b_form", plan.form.b),
              struct_source("c_form", plan.form.c), struct_source("product_form", plan.form),
              "extern \"C\" __global__ void __launch_bounds__(product_form::threads) ", entry_name,
              "(const __grid_constant__ product_arguments args) {\n  run_small_products<",
              type_name(plan.type), ", ", type_name(plan.result_type),
              ", product_form, a_form, b_form, c_form>(args);\n}\n}\n");
}

}  // namespace ndcuda::detail::algebra
