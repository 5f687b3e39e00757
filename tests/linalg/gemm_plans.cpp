// The choice of cuBLAS calls, run by a naive column-major gemm. None of this needs a GPU.
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/gemm_plan.hpp"
#include "linalg/matrices.hpp"

namespace {

namespace algebra = nd::detail::algebra;
using algebra::gemm_plan;
using algebra::product_rule;
using nd::detail::layout;
using axis_list = std::vector<std::int64_t>;

void for_each_index(nd::detail::int_span shape, const std::function<void(axis_list)>& visit) {
  axis_list index(shape.size());
  for (std::int64_t count = nd::detail::element_count(shape); count > 0; --count) {
    visit(index);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

struct buffer_window {
  layout elements;
  axis_list buffer;

  /// Broadcasts, as NumPy does.
  std::int64_t& operator[](const axis_list& index) {
    std::int64_t position = elements.offset;
    auto entry = index.end() - elements.rank;
    for (int axis = 0; axis < elements.rank; ++axis, ++entry) {
      if (elements.shape[axis] > 1) position += *entry * elements.strides[axis];
    }
    return buffer.at(position);
  }
  std::int64_t& at(std::int64_t offset) { return buffer.at(elements.offset + offset); }
};

/// Mostly layouts that cuBLAS can take, since those have the most ways to go wrong.
buffer_window random_window(random_source& random, const axis_list& shape, bool may_repeat) {
  buffer_window result = {layout(shape, shape), {}};
  layout& elements = result.elements;
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (int swaps = elements.rank > 1 ? random.between(0, 2) : 0; swaps > 0; --swaps) {
    const std::int64_t first = random.between(0, elements.rank - 2);
    std::swap(order[first], order[first + 1]);
  }
  std::int64_t span = 1;
  for (const int axis : order) {
    std::int64_t stride = span + (random.one_in(6) ? random.between(1, 3) : 0);
    span = stride * shape[axis];
    if (may_repeat && random.one_in(12)) stride = random.one_in(2) ? 0 : stride / 2;
    if (random.one_in(15)) {
      elements.offset += stride * (shape[axis] - 1);
      stride = -stride;
    }
    elements.strides[axis] = shape[axis] == 1 ? random.between(-9, 9) : stride;
  }
  result.buffer = random.values<std::int64_t>(span);
  return result;
}

void run_gemm(const gemm_plan& plan, buffer_window& left, buffer_window& right,
              buffer_window& result, algebra::gemm_offsets at) {
  // What cuBLAS checks.
  ASSERT_GE(plan.left.leading, plan.left.is_transposed ? plan.k : plan.m);
  ASSERT_GE(plan.right.leading, plan.right.is_transposed ? plan.n : plan.k);
  ASSERT_GE(plan.result_leading, plan.m);
  const algebra::gemm_offsets step = plan.batch.step;
  ASSERT_GE(std::min({step.left, step.right, step.result}), 0);
  const auto place = [](algebra::gemm_matrix matrix, std::int64_t row, std::int64_t column) {
    return matrix.is_transposed ? column + row * matrix.leading : row + column * matrix.leading;
  };
  for (std::int64_t batch = 0; batch < plan.batch.extent; ++batch) {
    for (std::int64_t i = 0; i < plan.m; ++i) {
      for (std::int64_t j = 0; j < plan.n; ++j) {
        std::int64_t sum = 0;
        for (std::int64_t k = 0; k < plan.k; ++k) {
          sum += left.at(at.left + batch * step.left + place(plan.left, i, k)) *
                 right.at(at.right + batch * step.right + place(plan.right, k, j));
        }
        result.at(at.result + batch * step.result + i + j * plan.result_leading) = sum;
      }
    }
  }
}

void copy_window(buffer_window& to, buffer_window& from) {
  for_each_index(to.elements.extents(), [&](const axis_list& index) { to[index] = from[index]; });
}

buffer_window packed_window(buffer_window& source, const layout& packed) {
  const layout stored = algebra::without_repeats(packed);
  buffer_window result = {stored, axis_list(nd::detail::element_count(stored.extents()))};
  copy_window(result, source);
  return result;
}

gemm_plan multiply_by_plan(product_rule rule, buffer_window a, buffer_window b, buffer_window& c,
                           bool stages_result) {
  const auto matrices = algebra::as_matrices(rule, a.elements, b.elements, c.elements);
  const gemm_plan plan = algebra::plan_gemm(matrices, stages_result);
  a.elements = matrices.a;
  b.elements = matrices.b;
  c.elements = matrices.c;
  if (plan.packed_a) a = packed_window(a, *plan.packed_a);
  if (plan.packed_b) b = packed_window(b, *plan.packed_b);
  buffer_window result = plan.packed_c ? packed_window(c, *plan.packed_c) : c;
  algebra::for_each_gemm(plan, [&](algebra::gemm_offsets at) {
    run_gemm(plan, plan.swaps_operands ? b : a, plan.swaps_operands ? a : b, result, at);
  });
  if (plan.packed_c) {
    copy_window(c, result);
  } else {
    c = result;
  }
  return plan;
}

void multiply_by_definition(product_rule rule, buffer_window& a, buffer_window& b,
                            buffer_window& c) {
  for_each_index(c.elements.extents(), [&](const axis_list& index) {
    axis_list in_a = index;
    axis_list in_b = index;
    const bool b_is_matrix = b.elements.rank > 1;
    if (b_is_matrix) {
      in_a.pop_back();
      in_b.pop_back();
    }
    if (rule == product_rule::dot) {
      in_a.resize(a.elements.rank - 1);
    } else if (a.elements.rank > 1) {
      in_b.pop_back();
    }
    c[index] = 0;
    for (std::int64_t k = 0; k < a.elements.extents().back(); ++k) {
      axis_list at_a = in_a;
      axis_list at_b = in_b;
      at_a.push_back(k);
      at_b.push_back(k);
      if (b_is_matrix) at_b.push_back(index.back());
      c[index] += a[at_a] * b[at_b];
    }
  });
}

axis_list random_operand_shape(random_source& random, axis_list shape, std::int64_t rows,
                               std::int64_t columns, std::int64_t inner) {
  if (random.one_in(6)) return {inner};
  shape.erase(shape.begin(), shape.begin() + random.between(0, std::ssize(shape)));
  for (std::int64_t& extent : shape) extent = random.one_in(4) ? 1 : extent;
  shape.insert(shape.end(), {rows, columns});
  return shape;
}

TEST(GemmPlan, RandomLayoutsGiveTheDefinedProductAndTouchNothingElse) {
  random_source random(11);
  int direct = 0;
  int looped = 0;
  for (int round = 0; round < 4000; ++round) {
    const auto rule = random.one_in(5) ? product_rule::dot : product_rule::matmul;
    axis_list batch(rule == product_rule::dot ? 2 : 3);
    for (std::int64_t& extent : batch) extent = random.between(1, 3);
    const std::int64_t k = random.between(1, 3);
    const axis_list a_shape = random_operand_shape(random, batch, random.between(1, 3), k, k);
    const axis_list b_shape = random_operand_shape(random, batch, k, random.between(1, 3), k);
    const axis_list shape = algebra::product_shape(rule, a_shape, b_shape);
    buffer_window a = random_window(random, a_shape, true);
    buffer_window b = random_window(random, b_shape, true);
    buffer_window c = random_window(random, shape, false);
    buffer_window expected = c;
    multiply_by_definition(rule, a, b, expected);
    const gemm_plan plan = multiply_by_plan(rule, a, b, c, random.one_in(10));
    ASSERT_EQ(c.buffer, expected.buffer) << "round " << round;
    direct += !plan.packed_a && !plan.packed_b && !plan.packed_c;
    looped += !plan.loops.empty();
  }
  EXPECT_GT(direct, 1000);
  EXPECT_GT(looped, 100);
}

layout strided(const axis_list& shape, const axis_list& strides) { return {shape, strides}; }
layout dense(const axis_list& shape) { return nd::detail::dense_layout(shape); }

gemm_plan plan_for(const layout& a, const layout& b, const layout& c) {
  return algebra::plan_gemm(algebra::as_matrices(product_rule::matmul, a, b, c), false);
}

bool is_one_direct_call(const gemm_plan& plan) {
  return !plan.packed_a && !plan.packed_b && !plan.packed_c && plan.loops.empty();
}

TEST(GemmPlan, TransposedAndPitchedMatricesAreNotCopied) {
  const auto forms = [](std::int64_t rows, std::int64_t columns) {
    return std::vector{dense({rows, columns}), strided({rows, columns}, {1, rows}),
                       strided({rows, columns}, {128, 1}), strided({rows, columns}, {1, 128})};
  };
  for (const layout& a : forms(5, 6)) {
    for (const layout& b : forms(6, 7)) {
      for (const layout& c : forms(5, 7)) EXPECT_TRUE(is_one_direct_call(plan_for(a, b, c)));
    }
  }
  EXPECT_TRUE(is_one_direct_call(plan_for(dense({5, 6}), strided({6}, {9}), strided({5}, {3}))));
}

TEST(GemmPlan, BatchesMergeOrBecomeOneTallMatrix) {
  const gemm_plan merged = plan_for(dense({2, 3, 5, 6}), dense({2, 3, 6, 7}), dense({2, 3, 5, 7}));
  EXPECT_TRUE(is_one_direct_call(merged));
  EXPECT_EQ(merged.batch.extent, 6);

  const gemm_plan tall = plan_for(dense({2, 3, 5, 6}), dense({6, 7}), dense({2, 3, 5, 7}));
  EXPECT_TRUE(is_one_direct_call(tall));
  EXPECT_EQ(tall.n, 30);

  const gemm_plan shared = plan_for(dense({5, 6}), dense({4, 6, 7}), dense({4, 5, 7}));
  EXPECT_TRUE(is_one_direct_call(shared));
  EXPECT_EQ(shared.batch.step.right, 0);

  const gemm_plan crossed = plan_for(dense({9, 1, 5, 6}), dense({2, 6, 7}), dense({9, 2, 5, 7}));
  EXPECT_EQ(crossed.batch.extent, 9);
  EXPECT_EQ(crossed.loops.size(), 1);
}

TEST(GemmPlan, NothingPassesThirtyTwoBits) {
  constexpr std::int64_t big = std::int64_t{1} << 20;
  const gemm_plan tall = plan_for(dense({big, big, 2}), dense({2, 2}), dense({big, big, 2}));
  EXPECT_EQ(tall.n, big);
  EXPECT_EQ(tall.batch.extent, big);

  const layout many = dense({big, big, 2, 2});
  EXPECT_EQ(plan_for(many, many, many).batch.extent, big);

  const layout far_rows = strided({2, 2}, {big * big, 1});
  EXPECT_TRUE(plan_for(far_rows, dense({2, 2}), dense({2, 2})).packed_a);
}

TEST(GemmPlan, ARepeatedMatrixIsPackedOnce) {
  const gemm_plan plan = plan_for(strided({5, 6}, {12, 2}), dense({9, 6, 7}), dense({9, 5, 7}));
  ASSERT_TRUE(plan.packed_a);
  EXPECT_EQ(nd::detail::element_count(algebra::without_repeats(*plan.packed_a).extents()), 30);
}

}  // namespace
