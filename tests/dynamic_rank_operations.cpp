// Each operation at run-time rank against itself at a fixed rank, and with its lists in any range.
#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <numeric>
#include <sstream>
#include <type_traits>
#include <vector>

#include "ndcuda/function.hpp"
#include "support/both_ranks.hpp"

namespace {

using size_list = std::vector<std::size_t>;

NDCUDA_FUNCTION(int, either_bit, (int a, int b), { return a | b; });

template <class Space>
class AnyRank : public InSpace<Space> {
 protected:
  static auto cube() { return nd::eval(counting<Space>({2, 3, 4}) * 7 % 11); }
  static auto matrix() { return unranked(counting<Space>({2, 3})); }
  static auto vector() { return unranked(counting<Space>({3})); }
  static auto scalar() { return unranked(nd::view(counting<Space>({1}), 0)); }
};
TYPED_TEST_SUITE(AnyRank, BothProcessors);

TEST(AnyRankGenerators, TakeAShapeInAnyRange) {
  const size_list shape = {2, 3};
  static_assert(decltype(nd::zeros<int>(shape))::rank == nd::dynamic_rank);
  EXPECT_TRUE(holds(nd::full(std::list{2, 1}, 7), {2, 1}, {7, 7}));
  EXPECT_TRUE(holds(nd::ones<int>(size_list()), {}, {1}));
  EXPECT_TRUE(holds(nd::eye(shape, 1), {2, 3}, {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(nd::eye({2, 2, 2}), {2, 2, 2}, {1, 0, 0, 1, 1, 0, 0, 1}));
  const std::vector axes = nd::indices<int>(shape);
  ASSERT_EQ(axes.size(), 2U);
  EXPECT_TRUE(holds(axes[0] * 10 + axes[1], {2, 3}, {0, 1, 2, 10, 11, 12}));

  EXPECT_TRUE(refuses_shape([] { nd::eye(size_list{3}); }, {"eye", "rank 2 or more", "(3,)"}));
  EXPECT_TRUE(refuses_shape([] { nd::zeros<int>(std::vector{2, -1}); }, {"negative"}));
  EXPECT_TRUE(refuses_shape([] { nd::zeros<int>(size_list(17, 1)); }, {"17", "16"}));
}

TEST(AnyRankGenerators, DrawTheSameNumbers) {
  const auto drawn = [](const auto& shape) {
    nd::random::engine source(5);
    const auto whole = nd::random::randint(shape, 1, 100, source);
    static_assert(nd::operand_of<decltype(whole), int>);
    const auto uniform = nd::random::rand(shape, source);
    const auto normal = nd::random::randn<double>(shape, 1, 2, source);
    return whole + uniform + normal + nd::random::bits<std::uint8_t>(shape, source);
  };
  EXPECT_TRUE(same_shape_and_values(nd::eval<nd::space::host>(drawn(size_list{3, 5})),
                                    nd::eval<nd::space::host>(drawn(std::array{3, 5}))));
}

TYPED_TEST(AnyRank, CopiesAndPrints) {
  const auto a = this->cube();
  EXPECT_AT_BOTH_RANKS(
      a, nd::to<TypeParam>(nd::to_host(nd::transpose(a) + nd::ones_like(nd::transpose(a)))));
  std::ostringstream printed;
  printed << this->matrix() << this->scalar();
  EXPECT_EQ(printed.str(), "[[0 1 2]\n [3 4 5]]0");
  auto row = nd::to_host(this->vector());
  EXPECT_THROW(nd::copy(row, nd::view(this->matrix(), nd::range(0, 1))), nd::shape_error);
}

TYPED_TEST(AnyRank, Joins) {
  const auto a = this->cube();
  const auto fixed = counting<TypeParam, double>({2, 3, 4});
  EXPECT_AT_BOTH_RANKS(a, nd::concatenate(nd::xtuple(a, fixed), -2));
  EXPECT_AT_BOTH_RANKS(a, nd::stack(std::vector{a + 1, a + 2}, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::roll(nd::roll(a, 1, 1), -5));
  EXPECT_AT_BOTH_RANKS(a, nd::pad(a, {{0, 1}, {2, 0}, {1, 1}}, nd::pad_mode::reflect));
  EXPECT_AT_BOTH_RANKS(a, nd::tile(nd::tile(a, {2, 1}), {2, 1, 1, 3}));
  EXPECT_AT_BOTH_RANKS(a, nd::repeat(nd::repeat(a, 2, 0), {1, 0, 2}, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::diff(a, 2, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::tril(a, -1) - nd::triu(a, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::convolve(a, nd::view(a, 0, nd::range(0, 2))));
  EXPECT_TRUE(
      holds(std::get<1>(nd::meshgrid(nd::arange(2), this->vector())), {2, 3}, {0, 1, 2, 0, 1, 2}));
}

TYPED_TEST(AnyRank, JoinsByListsInAnyRange) {
  const auto a = counting<TypeParam>({2});
  EXPECT_TRUE(holds(nd::tile(a, size_list{2, 2}), {2, 4}, {0, 1, 0, 1, 0, 1, 0, 1}));
  EXPECT_TRUE(holds(nd::repeat(a, std::list{2, 1}, 0), {0, 0, 1}));
  EXPECT_TRUE(holds(nd::pad(a, size_list{1, 2}, nd::pad_mode::edge), {0, 0, 1, 1, 1}));
  EXPECT_TRUE(holds(nd::pad(this->matrix(), std::vector<size_list>{{0, 0}, {0, 1}}), {2, 4},
                    {0, 1, 2, 0, 3, 4, 5, 0}));
  EXPECT_TRUE(refuses_shape([&] { nd::pad(a, size_list{1, 2, 3}); }, {"pad", "pairs", "3"}));
}

TYPED_TEST(AnyRank, RefusesToJoinWhatAFixedRankWouldNotCompile) {
  const auto m = this->matrix();
  const auto v = this->vector();
  const auto widest = nd::zeros<int>(size_list(16, 1));
  EXPECT_TRUE(refuses_shape([&] { nd::concatenate(nd::xtuple(m, v)); },
                            {"concatenate", "rank", "(2, 3)", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::stack(nd::xtuple(v, m)); }, {"stack", "rank"}));
  EXPECT_TRUE(refuses_shape([&] { nd::stack(nd::xtuple(widest)); }, {"stack", "16 axes"}));
  EXPECT_TRUE(refuses_shape([&] { nd::tile(m, 2); }, {"tile", "(2, 3)", "braces"}));
  EXPECT_TRUE(refuses_shape([&] { nd::repeat(v, m, 0); }, {"repeat", "(2, 3)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::meshgrid(v, m); }, {"meshgrid", "(2, 3)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::tril(v); }, {"tril", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::diff(this->scalar()); }, {"diff", "()"}));
  EXPECT_TRUE(refuses_shape([&] { nd::convolve(v, m); }, {"convolve", "(2, 3)", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::convolve(v, this->scalar()); }, {"convolve", "()"}));
}

TYPED_TEST(AnyRank, Indexes) {
  const auto a = this->cube();
  EXPECT_AT_BOTH_RANKS(a, nd::take(a, nd::view(a, 0) % 3, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::take(a, a));
  EXPECT_AT_BOTH_RANKS(a, nd::take_along_axis(a, a % 4, -1));
  EXPECT_AT_BOTH_RANKS(a, nd::filter(a, a > 4));
  EXPECT_AT_BOTH_RANKS(a, nd::stack(nd::nonzero(a > 8)));
  EXPECT_AT_BOTH_RANKS(a, nd::bincount(a, a));
  EXPECT_AT_BOTH_RANKS(a, nd::histogram(a, nd::cumsum(nd::view(a, 0, 0) + 1, 0)));
  const auto written = [](auto b) {
    nd::put(b, {1}, nd::view(b, 0) + 20, 0);
    nd::scatter_add(b, {2, 2}, 100, 1);
    nd::put_along_axis(b, nd::argmin(b, 2, nd::keep_dims), -1, 2);
    nd::masked_view(b, b % 2 == 0) += b;
    return b;
  };
  EXPECT_TRUE(agrees_at_both_ranks(written, a));
}

TYPED_TEST(AnyRank, IndexesByAnyRange) {
  auto a = counting<TypeParam>({40});
  for (const std::size_t count : {0, 3, 30}) {
    std::vector<int> picks(count);
    std::iota(picks.rbegin(), picks.rend(), 2);
    EXPECT_TRUE(holds(nd::take(a, picks), as_numbers(picks)));
  }
  nd::put(a, std::list{-1, 0}, 9);
  nd::scatter_add(a, size_list(20, 1), 2, 0);
  EXPECT_TRUE(holds(nd::take(a, std::array{0, 1, 39}, 0), {9, 41, 9}));
}

TYPED_TEST(AnyRank, RefusesToIndexWhatAFixedRankWouldNotCompile) {
  auto m = this->matrix();
  const auto v = this->vector();
  const auto chosen = nd::masked_view(m, m > 2);
  EXPECT_TRUE(refuses_shape([&] { nd::take_along_axis(m, v, 0); }, {"take_along_axis", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::take(m, nd::zeros<int>(size_list(16, 1)), 0); },
                            {"take", "16 axes"}));
  EXPECT_TRUE(refuses_shape([&] { nd::put(m, v, m); }, {"put", "(2, 3)", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::filter(m, v); }, {"filter", "as many axes", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::nonzero(this->scalar()); }, {"nonzero", "()"}));
  EXPECT_TRUE(refuses_shape([&] { nd::histogram(v, m); }, {"histogram", "(2, 3)"}));
  // Three elements are chosen, and three values would broadcast along the rows.
  EXPECT_TRUE(refuses_shape([&] { chosen = v; }, {"masked_view", "nd::put"}));
  EXPECT_TRUE(refuses_shape([&] { chosen += v; }, {"masked_view", "(2, 3)", "(3,)"}));
  chosen = this->scalar();
  EXPECT_TRUE(holds(m, {0, 1, 2, 0, 0, 0}));
}

TYPED_TEST(AnyRank, Reduces) {
  const auto a = this->cube();
  const nd::reduction all_bits(either_bit, 0);
  EXPECT_AT_BOTH_RANKS(a, nd::variance(a, {0, 2}, 1, nd::keep_dims));
  EXPECT_AT_BOTH_RANKS(a, nd::softmax(a, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::argmax(nd::masked_view(a, a < 9), -1));
  EXPECT_AT_BOTH_RANKS(a, nd::cumsum(nd::cumsum(a, 1)));
  EXPECT_AT_BOTH_RANKS(a, all_bits(either_bit(a, 16), {0, 2}));
  EXPECT_AT_BOTH_RANKS(a, all_bits.accumulate(a, 1) + all_bits(a));
  EXPECT_TRUE(same_shape_and_values(all_bits(a, size_list{1}), all_bits(a, 1)));
  EXPECT_TRUE(same_shape_and_values(nd::sum(a, size_list()), a));
}

TYPED_TEST(AnyRank, Loops) {
  auto u = this->matrix();
  nd::iterate(20, [&] { u = nd::roll(u, 1, 1) + 1; });
  EXPECT_TRUE(holds(u, {2, 3}, {21, 22, 20, 24, 25, 23}));
  const auto step = [&] { u += 1; };
  EXPECT_EQ(nd::iterate_while([&] { return nd::amin(u) < 50; }, step), 30);
  EXPECT_TRUE(refuses_shape([&] { nd::iterate_while([&] { return u < 60; }, step); },
                            {"(2, 3)", "nd::all"}));
}

}  // namespace
