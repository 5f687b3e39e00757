// Two handles of one buffer are ordered, and see each other's writes, by address.
#include <thread>
#include <vector>

#include "ndcuda/dlpack.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
class Aliases : public InSpace<Space> {};
TYPED_TEST_SUITE(Aliases, AllSpaces);

TYPED_TEST(Aliases, AWriteThroughOneReachesTheOthersExpressions) {
  auto buffer = counting<TypeParam>({3, 2});
  const auto column = [&](int number) {
    return nd::adapt<TypeParam>(buffer.data() + number, {3}, {2});
  };
  const auto row = [&](int number) {
    return nd::adapt<TypeParam>(&buffer.data()[std::ptrdiff_t{2} * number], {2});
  };
  const auto first_row = row(0) + 1;
  const auto last_row = row(2) + 1;
  const auto left = column(0) + 1;
  nd::eval(first_row);
  column(1) = nd::view(column(1), nd::all()) * 2;
  EXPECT_TRUE(holds(left, {1, 3, 5}));
  EXPECT_THROW(nd::eval(first_row), nd::stale_error);
  EXPECT_TRUE(holds(last_row, {5, 6}));

  const auto middle_row = row(1) + 1;
  for (int turn = 0; turn < 100; ++turn) row(turn % 2 * 2) = 0;
  EXPECT_TRUE(holds(middle_row, {3, 7}));
  EXPECT_THROW(nd::eval(left), nd::stale_error);
}

TYPED_TEST(Aliases, AnArrayMindsAWriteThroughItsAdapt) {
  auto array = counting<TypeParam>({3});
  const auto doubled = array * 2;
  nd::adapt<TypeParam>(array.data(), {3}) = doubled;
  EXPECT_THROW(nd::eval(doubled), nd::stale_error);
}

TYPED_TEST(Aliases, NoNumberOfWritesElsewhereMakesAnExpressionStale) {
  constexpr int width = 300;
  auto buffer = counting<TypeParam>({2, width});
  const auto column = [&](int number) {
    return nd::adapt<TypeParam>(buffer.data() + number, {2}, {width});
  };
  const auto first = column(0) + 1;
  for (int number = 1; number < width; ++number) column(number) = first;
  EXPECT_TRUE(holds(column(width - 1), {1, width + 1}));
}

TEST(AliasesOnHost, MayComeAndGoOnManyThreads) {
  constexpr int count = 4;
  constexpr int turns = 500;
  std::vector<int> buffer(std::size_t{count} * 2);
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int number = 0; number < count; ++number) {
      threads.emplace_back([first = &buffer[number]] {
        const auto own = nd::adapt<nd::space::host>(first, {1});
        for (int turn = 0; turn < turns; ++turn) {
          const auto bridge = nd::adapt<nd::space::host>(first, {1 + turn % count});
          own += 1;
        }
      });
    }
  }
  EXPECT_EQ(buffer, (std::vector<int>{turns, turns, turns, turns, 0, 0, 0, 0}));
}

class AliasOrder : public OnGpu {
 protected:
  using view = nd::device_view<int, 1>;

  /// `write` and `read` each give a handle of the same four elements.
  template <class Write, class Read>
  static void expect_ordered(const Write& write, const Read& read) {
    const nd::stream first;
    const nd::stream second;
    rehearsed([&] {
      write() = 0;
      nd::synchronize();
      on(first, [&] {
        delay();
        write() += 1;
      });
      on(second, [&] { EXPECT_EQ(nd::amin(read()).item(), 1); });
    });
  }
};

TEST_F(AliasOrder, HoldsBetweenAdaptsWhetherOrNotTheyLast) {
  int* raw = nullptr;
  ASSERT_EQ(cudaMalloc(reinterpret_cast<void**>(&raw), 64), cudaSuccess);
  const auto fresh = [&] { return nd::adapt<nd::space::device>(raw + 4, {4}); };
  expect_ordered(fresh, fresh);
  const view p = fresh();
  const view q = fresh();
  expect_ordered([&] { return view(p); }, [&] { return q; });
  // Each of these begins alone, and the reader joins them.
  const auto apart = nd::adapt<nd::space::device>(raw, {2});
  expect_ordered([&] { return view(p); },
                 [&] { return nd::view(nd::adapt<nd::space::device>(raw, {8}), nd::range(4, 8)); });
  nd::synchronize();
  EXPECT_EQ(cudaFree(raw), cudaSuccess);
}

TEST_F(AliasOrder, HoldsBetweenAnArrayAndItsAdaptOrImport) {
  auto a = filled(0);
  const auto own = [&] { return view(a); };
  const auto adapted = [&] { return nd::adapt<nd::space::device>(a.data(), {4}); };
  expect_ordered(own, adapted);
  expect_ordered(adapted, own);
  const view imported = nd::from_dlpack<int, 1, nd::space::device>(nd::to_dlpack(a));
  expect_ordered([&] { return view(imported); }, own);
  auto shared = filled<nd::space::managed>(0);
  expect_ordered([&] { return view(shared); },
                 [&] { return nd::adapt<nd::space::host>(shared.data(), {4}); });
}

TEST_F(AliasOrder, SeparatePartsDoNotWait) {
  auto a = filled(0, 8);
  const auto low = nd::adapt<nd::space::device>(a.data(), {4});
  const auto high = nd::adapt<nd::space::device>(a.data() + 4, {4});
  const nd::stream first;
  const nd::stream second;
  rehearsed([&] {
    const gate closed(first);
    on(first, [&] { low += 1; });
    on(second, [&] { high += 1; });
    second.synchronize();
    EXPECT_TRUE(closed.is_holding());
  });
}

TEST_F(AliasOrder, ManyShortLivedHandlesLoseNoWork) {
  constexpr int count = 1000;
  int* raw = nullptr;
  ASSERT_EQ(cudaMalloc(reinterpret_cast<void**>(&raw), count * sizeof(int)), cudaSuccess);
  const nd::stream writer;
  rehearsed([&] {
    on(writer, [&] {
      delay();
      for (int i = 0; i < count; ++i)
        nd::adapt<nd::space::device>(raw + i, {1}) = is_rehearsal ? 1 : 2;
    });
    EXPECT_EQ(nd::sum(nd::adapt<nd::space::device>(raw, {count})).item(),
              is_rehearsal ? count : 2 * count);
  });
  EXPECT_EQ(cudaFree(raw), cudaSuccess);
}

}  // namespace
