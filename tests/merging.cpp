// Merged statements against the same ones run one by one.
#include "recording/merging.hpp"

#include <cstdint>
#include <random>
#include <vector>

#include "support/effects.hpp"

namespace {

using nd::detail::kept_statement;
using statement_run = std::vector<kept_statement>;

template <class Destination, class Value>
kept_statement kept(Destination&& destination, const Value& value) {
  kept_statement result;
  result.assignments.emplace_back(nd::detail::assignment_into(destination, value));
  return result;
}

statement_run merged_without_scratch(statement_run run) {
  return merge_statements(std::move(run), [](const nd::detail::storage&) { return false; });
}

template <class Space>
nd::statistics cost_of_running(const statement_run& run) {
  return cost_of([&] {
    for (const kept_statement& each : run) execute(each.borrowed(), nd::detail::kind_of<Space>);
  });
}

using host_row = nd::host_ndarray<int, 1>;

TEST(Merging, ForwardsValuesAndDropsWhatIsOverwritten) {
  host_row a = {1, 2, 3};
  host_row b = {0, 0, 0};
  const statement_run run =
      merged_without_scratch({kept(b, a * 2), kept(a, a + b), kept(b, b - a)});
  ASSERT_EQ(run.size(), 1);
  EXPECT_EQ(run[0].assignments.size(), 2);
  EXPECT_EQ(cost_of_running<nd::space::host>(run).launches, 1);
  EXPECT_TRUE(std::ranges::equal(a, std::vector{3, 6, 9}));
  EXPECT_TRUE(std::ranges::equal(b, std::vector{-1, -2, -3}));
}

TEST(Merging, KeepsApartWhatMeetsAtOtherPositions) {
  host_row a = {1, 2, 3};
  host_row b = a;
  host_row c = a;
  const host_row order = {2, 0, 1};
  for (const kept_statement& later :
       {kept(c, nd::flip(b)), kept(nd::flip(a), c), kept(nd::flip(b), c), kept(c, nd::view(b, 0)),
        kept(c, nd::take(b, order)), kept(c, c - nd::sum(c)), kept(c, nd::flip(c))})
    EXPECT_EQ(merged_without_scratch({kept(b, a + 1), later}).size(), 2);
}

TEST(Merging, JoinsSmallReductionsWithEachOtherAndWithTheirUsers) {
  host_row x = nd::arange<int>(1000);
  nd::host_ndarray<int, 0> total = 0;
  nd::host_ndarray<int, 0> most = 0;
  const statement_run run = merged_without_scratch(
      {kept(total, nd::sum(x)), kept(most, nd::amax(x)), kept(nd::view(x, 5), total - most)});
  ASSERT_EQ(run.size(), 1);
  const nd::statistics cost = cost_of_running<nd::space::host>(run);
  EXPECT_EQ(cost.launches, 1);
  EXPECT_EQ(cost.temporaries, 0);
  EXPECT_EQ(total.item(), 499'500);
  EXPECT_EQ(x(5), 499'500 - 999);
}

TEST(Merging, KeepsApartReductionsThatWouldSumInAnotherOrder) {
  const nd::host_ndarray<float, 2> a = nd::ones<float>({40, 40});
  const nd::host_ndarray<float, 1> large = nd::ones<float>({100'000});
  nd::host_ndarray<float, 0> first = 0;
  nd::host_ndarray<float, 0> second = 0;
  const auto size_with = [&](const auto& earlier, const auto& later) {
    return merged_without_scratch({kept(first, nd::sum(earlier)), kept(second, nd::sum(later))})
        .size();
  };
  EXPECT_EQ(size_with(a, a * a), 1);
  EXPECT_EQ(size_with(a, nd::transpose(a)), 2);
  EXPECT_EQ(size_with(a, nd::flip(a, 1)), 2);
  EXPECT_EQ(size_with(a, nd::view(a, 0)), 2);
  EXPECT_EQ(size_with(large, large * large), 2);
}

TEST(Merging, KeepsApartFastProductsThatTheyMightShare) {
  nd::host_ndarray<float, 1> a = {1, 2, 3};
  nd::host_ndarray<float, 1> b = a;
  nd::host_ndarray<float, 1> c = a;
  const nd::math_scope fast(nd::math_mode::fast);
  EXPECT_EQ(merged_without_scratch({kept(b, a * a + b), kept(c, a * a - c)}).size(), 2);
}

TEST(Merging, MovesOnlyPastIndependentStatements) {
  host_row a = {1, 2, 3};
  host_row b = a;
  nd::host_ndarray<int, 0> total = nd::sum(a);
  const statement_run start = {kept(b, a + 1), kept(total, nd::sum(b))};
  const auto size_with = [&](const kept_statement& last) {
    return merged_without_scratch({start[0], start[1], last}).size();
  };
  EXPECT_EQ(size_with(kept(a, b * 2)), 2);
  EXPECT_EQ(size_with(kept(a, a * total)), 3);
  EXPECT_EQ(size_with(kept(b, a * 2)), 3);
}

TEST(Merging, StoresScratchOnlyIfItIsStillRead) {
  host_row a = {1, 2, 3};
  host_row b = a;
  host_row scratch = a;
  const auto is_scratch = [&](const nd::detail::storage& memory) {
    return &memory == nd::detail::access::owner(scratch).get();
  };
  statement_run run = {kept(scratch, a * a), kept(a, scratch + 1)};
  EXPECT_EQ(merge_statements(run, is_scratch).at(0).assignments.size(), 1);
  run.push_back(kept(b, nd::flip(scratch)));
  EXPECT_EQ(merge_statements(run, is_scratch).at(0).assignments.size(), 2);
}

TEST(Merging, StillFindsABadIndexInAValueThatIsOverwritten) {
  const host_row a = {1, 2, 3};
  host_row b = a;
  const statement_run run = merged_without_scratch({kept(b, nd::take(a, a)), kept(b, 0)});
  EXPECT_THROW(cost_of_running<nd::space::host>(run), nd::index_error);
}

TEST(Merging, StillFindsABadLateIndexInAValueThatNobodyReads) {
  const nd::host_ndarray<int, 2> a = nd::zeros<int>({2, 3});
  const nd::host_ndarray<int, 0> bad = 2;
  host_row b = {0, 0, 0};
  const kept_statement reader = kept(b, nd::view(a, bad));
  EXPECT_THROW(cost_of_running<nd::space::host>(merged_without_scratch({reader, kept(b, 0)})),
               nd::index_error);
  const auto is_scratch = [](const nd::detail::storage&) { return true; };
  EXPECT_THROW(
      cost_of_running<nd::space::host>(merge_statements(statement_run(2, reader), is_scratch)),
      nd::index_error);
}

TEST(Merging, ABadLateIndexStopsNoOtherStatement) {
  nd::host_ndarray<int, 2> a = nd::zeros<int>({2, 3});
  nd::host_ndarray<int, 2> b = a;
  host_row c = {0, 0, 0};
  const nd::host_ndarray<int, 0> i = 1;
  const auto size_with = [&](const kept_statement& other) {
    return merged_without_scratch({other, kept(nd::view(a, i), 1)}).size();
  };
  EXPECT_EQ(size_with(kept(c, 1)), 2);
  EXPECT_EQ(size_with(kept(nd::view(b, i - 1), 1)), 2);
  EXPECT_EQ(size_with(kept(nd::view(b, i), 1)), 1);
}

TEST(Merging, JoinsLargeStatementsOnlyIfTheyShareMemory) {
  const auto fresh = [] { return host_row::from_shape({1 << 19}); };
  host_row a = fresh();
  host_row b = fresh();
  host_row c = fresh();
  EXPECT_EQ(merged_without_scratch({kept(b, a + 1), kept(c, 1)}).size(), 2);
  EXPECT_EQ(merged_without_scratch({kept(b, a + 1), kept(c, a - 1)}).size(), 1);
}

/// Statements on few views of one array, so that they often meet.
template <class Space>
statement_run random_run(nd::ndarray<unsigned, 3, Space>& arrays, std::mt19937& random) {
  const auto any_view = [&] {
    const int first = random() % 8 == 0 ? 1 : 0;
    const auto part = nd::view(arrays, random() % 5, nd::range(first, first + 4), nd::all());
    return random() % 8 == 0 ? nd::transpose(part) : part;
  };
  statement_run run;
  for (int i = 0; i < 12; ++i) {
    const auto to = any_view();
    const auto x = any_view();
    const auto y = any_view();
    const auto k = static_cast<unsigned>(random());
    switch (random() % 8) {
      case 0:
        run.push_back(kept(to, k));
        break;
      case 1:
        run.push_back(kept(to, x));
        break;
      case 2:
        run.push_back(kept(to, x + nd::view(y, 1)));
        break;
      case 3:
        run.push_back(kept(nd::view(to, 2), nd::sum(x, {0})));
        break;
      case 4:
        run.push_back(kept(to, nd::roll(x, 1, 1) + y));
        break;
      default:
        run.push_back(kept(to, x * k + y));
    }
  }
  return run;
}

template <class Space>
void expect_random_runs_agree(unsigned count) {
  nd::ndarray<unsigned, 3, Space> arrays = nd::zeros<unsigned>({5, 5, 4});
  std::int64_t saved_launches = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    std::mt19937 random(seed);
    const statement_run run = random_run(arrays, random);
    const auto reset = [&] { nd::reshape_view(arrays, {100}) = nd::arange<unsigned>(100); };
    reset();
    const nd::statistics plain = cost_of_running<Space>(run);
    const auto expected = nd::to_host(arrays + 0U);
    reset();
    const nd::statistics fewer = cost_of_running<Space>(merged_without_scratch(run));
    ASSERT_TRUE(std::ranges::equal(nd::to_host(arrays), expected)) << "seed " << seed;
    ASSERT_LE(fewer.temporaries, plain.temporaries) << "seed " << seed;
    saved_launches += plain.launches - fewer.launches;
  }
  EXPECT_GT(saved_launches, 2 * count);
}

TEST(Merging, RandomRunsEndAsTheyWouldHave) { expect_random_runs_agree<nd::space::host>(2000); }

using GpuMerging = OnGpu;

TEST_F(GpuMerging, ReductionsKeepTheirBits) {
  for (const std::int64_t n : {20, 100, 180}) {
    nd::random::engine source(1);
    const nd::device_ndarray<float, 2> start = nd::random::rand<float>({n, n}, -1, 1, source);
    nd::device_ndarray<float, 2> a = start;
    nd::device_ndarray<float, 2> rows = start;
    nd::device_ndarray<float, 0> total = 0;
    const statement_run run = {kept(nd::view(rows, 0), nd::sum(a, {1})),
                               kept(nd::view(rows, 1), nd::variance(a, {1})),
                               kept(nd::view(rows, 2), nd::sum(nd::exp(a), {1})),
                               kept(nd::view(rows, 3), nd::sum(a, {0})),
                               kept(nd::view(rows, 4), nd::view(rows, 3) / nd::view(rows, 0)),
                               kept(total, nd::sum(a * a)),
                               kept(nd::view(a, 1, 1), nd::sqrt(total) + nd::sum(a))};
    const auto results_of = [&](const statement_run& tried) {
      nd::view(a, nd::all()) = start;
      nd::view(rows, nd::all()) = 0;
      cost_of_running<nd::space::device>(tried);
      return nd::to_host(nd::stack(nd::xtuple(a, rows)));
    };
    const statement_run fewer = merged_without_scratch(run);
    EXPECT_LT(fewer.size(), run.size());
    EXPECT_TRUE(std::ranges::equal(results_of(fewer), results_of(run))) << n;
  }
}

TEST_F(GpuMerging, RandomRunsEndAsTheyWouldHave) {
  expect_random_runs_agree<nd::space::device>(12);
}

}  // namespace
