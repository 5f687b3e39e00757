// An index that is out of range is an error only if the element that it reads is used.
#include <random>

#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
class GuardedIndices : public InSpace<Space> {
 protected:
  static nd::ndarray<int, 1, Space> table() { return {10, 20, 30}; }
  static nd::ndarray<int, 1, Space> indices() { return {0, 99, 2}; }
};
TYPED_TEST_SUITE(GuardedIndices, BothProcessors);

template <nd::operand E>
testing::AssertionResult uses_index_99(const E& value) {
  return throws<nd::index_error>([&] { nd::to_host(value); }, {"take", "index 99", "extent 3"});
}

TYPED_TEST(GuardedIndices, AreNotCheckedWhereDiscarded) {
  const auto i = this->indices();
  const auto found = nd::take(this->table(), i);
  EXPECT_TRUE(holds(nd::where(i < 3, found, 0), {10, 0, 30}));
  EXPECT_TRUE(holds(nd::where(i >= 3, -1, found * 2 + 1), {21, -1, 61}));
  EXPECT_TRUE(holds(nd::where(i < 3, nd::where(found > 10, found, -found), 0), {-10, 0, 30}));
  EXPECT_TRUE(holds(i < 3 && found > 10, {0, 0, 1}));
  EXPECT_TRUE(holds(i >= 3 || found > 10, {0, 1, 1}));
  EXPECT_TRUE(holds(nd::filter(found, i < 3), {10, 30}));
  EXPECT_TRUE(holds(nd::sum(nd::flip(nd::where(i < 3, found, 0))), {40}));
  auto y = this->table();
  nd::masked_view(y, i < 3) += found;
  EXPECT_TRUE(holds(y, {20, 20, 60}));
  EXPECT_TRUE(is_fused([&] { y = nd::where(i < 3, found, 0); }));
}

TYPED_TEST(GuardedIndices, AreStillCheckedWhereUsed) {
  const auto i = this->indices();
  const auto found = nd::take(this->table(), i);
  EXPECT_TRUE(uses_index_99(nd::where(i > 0, found, 0)));
  EXPECT_TRUE(uses_index_99(nd::where(i < 3, 0, found)));
  EXPECT_TRUE(uses_index_99(nd::where(found > 100, found, 0)));
  EXPECT_TRUE(uses_index_99(nd::where(i < 3, found, 0) + found));
  EXPECT_TRUE(uses_index_99(nd::where(i > 0, nd::where(i > 2, found, 1), 0)));
  EXPECT_TRUE(uses_index_99(found > 10 && i < 3));
  EXPECT_TRUE(
      throws<nd::index_error>([&] { nd::to_host(nd::filter(found, i > 0)); }, {"index 99"}));
}

TYPED_TEST(GuardedIndices, AreFollowedThroughFoldsAndOtherReads) {
  const auto i = this->indices();
  const auto rows = nd::take(counting<TypeParam>({3, 2}), i, 0);
  const auto found = nd::take(this->table(), i);
  const auto place = nd::arange(3);
  EXPECT_TRUE(holds(nd::where(i < 3, nd::sum(rows, 1), -1), {1, -1, 9}));
  EXPECT_TRUE(uses_index_99(nd::where(i > 0, nd::sum(rows, 1), -1)));
  EXPECT_TRUE(uses_index_99(nd::where(i < 3, nd::sum(rows), -1)));
  EXPECT_TRUE(holds(nd::where(place < 1, nd::cumsum(found, 0), -1), {10, -1, -1}));
  EXPECT_TRUE(uses_index_99(nd::where(i < 3, nd::cumsum(found, 0), -1)));
  const auto joined = nd::concatenate(nd::xtuple(i, found));
  EXPECT_TRUE(holds(nd::where(nd::arange(6) != 4, joined, -1), {0, 99, 2, 10, -1, 30}));
  EXPECT_TRUE(uses_index_99(nd::where(nd::arange(6) > 3, joined, -1)));
  EXPECT_TRUE(holds(nd::where(i < 3, nd::take(this->table(), found / 20), -1), {10, -1, 20}));
  EXPECT_TRUE(holds(nd::filter(nd::transpose(rows), nd::expand_dims(i < 3, 0)), {0, 4, 1, 5}));
}

TEST(GuardedIndicesOnHost, MatchAnInterpreterOfRandomChoices) {
  constexpr int size = 6;
  const nd::host_ndarray<int, 1> table = {4, 1, 7};
  struct value {
    nd::expr<int, 1, nd::space::host> lazy;
    std::array<int, size> eager;
    std::array<bool, size> is_bad;
  };
  std::mt19937 random(3);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    nd::host_ndarray<int, 1> start = nd::zeros<int>({size});
    std::array<int, size> first{};
    for (int k = 0; k < size; ++k)
      first[k] = start(k) = static_cast<int>(random() % 10 == 0 ? 5 : random() % 3);
    std::vector<value> made = {{start, first, {}}};
    for (int step = 0; step < 6; ++step) {
      const value a = made[random() % made.size()];
      const value b = made[random() % made.size()];
      const value c = made.back();
      const auto kind = random() % 3;
      value next = a;
      if (kind == 0) next.lazy = nd::take(table, a.lazy) % 3;
      if (kind == 1) next.lazy = (a.lazy + c.lazy) % 3;
      if (kind == 2) next.lazy = nd::where(a.lazy < 2, c.lazy, b.lazy);
      for (int k = 0; k < size; ++k) {
        const value& chosen = kind == 2 && a.eager[k] >= 2 ? b : c;
        const bool is_outside = kind == 0 && a.eager[k] > 2;
        next.is_bad[k] = a.is_bad[k] || (kind == 0 ? is_outside : chosen.is_bad[k]);
        next.eager[k] = kind == 0   ? table(is_outside ? 0 : a.eager[k]) % 3
                        : kind == 1 ? (a.eager[k] + c.eager[k]) % 3
                                    : chosen.eager[k];
      }
      made.push_back(next);
    }
    const value& last = made.back();
    if (std::ranges::count(last.is_bad, true) > 0) {
      ++refused;
      EXPECT_TRUE(throws<nd::index_error>([&] { nd::eval(last.lazy); }, {"index 5"})) << trial;
    } else {
      EXPECT_TRUE(holds(last.lazy, numbers(last.eager.begin(), last.eager.end()))) << trial;
    }
  }
  EXPECT_GT(refused, 20);
}

TEST(GuardedIndicesOnHost, ALongChainOfChoicesStaysSmall) {
  const nd::host_ndarray<int, 1> table = {10, 20, 30};
  const nd::host_ndarray<int, 1> i = {0, 2999, 2};
  nd::expr<int, 1, nd::space::host> e = i;
  for (int k = 0; k < 3000; ++k) e = nd::where(i == k, nd::take(table, i - k + 1), e);
  EXPECT_TRUE(holds(e, {20, 20, 20}));
}

TEST(GuardedIndicesOnHost, CompileForTheGpu) {
  const nd::host_ndarray<int, 1> i = {0, 99, 2};
  const auto rows = nd::take(counting<nd::space::host>({3, 2}), i, 0);
  EXPECT_EQ(compile_offline(nd::where(i < 3, nd::sum(rows, 1) + nd::take(i, i), 0)), 1);
}

}  // namespace
