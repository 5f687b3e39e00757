// Who saves a named expression when a graph writes its operands.
#include <cstdint>

#include "support/named.hpp"
#include "support/values.hpp"

namespace {

class NamedInGraphs : public OnGpu {
 protected:
  using vector = nd::device_ndarray<int, 1>;
};

TEST_F(NamedInGraphs, ALaunchMakesTheSaves) {
  auto a = counting<nd::space::device>({2, 2});
  const auto before_capture = nd::view(a, nd::all(), 0) + 1;
  nd::graph step;
  EXPECT_EQ(
      cost_of([&] { step = nd::capture([&] { nd::view(a, nd::all(), 0) += 10; }); }).bytes_in_use,
      0);
  const auto used = a + 1;
  const auto elsewhere = nd::view(a, nd::all(), 1) + 1;
  nd::eval(used + elsewhere);
  EXPECT_EQ(launches_of([&] { step.launch(); }), 2);
  EXPECT_EQ(launches_of([&] { step.launch(); }), 1);
  const auto between = nd::sum(a);
  step.launch();
  EXPECT_TRUE(holds(before_capture, {1, 3}));
  EXPECT_EQ(between.item(), 46);
  EXPECT_TRUE(holds(elsewhere, {2, 4}));
  EXPECT_TRUE(is_stale(used));
}

TEST_F(NamedInGraphs, WhatIsMadeInsideIsSavedByEachReplay) {
  vector a = {1, 2, 3};
  vector b = {0, 0, 0};
  const nd::graph step = nd::capture([&] {
    const auto doubled = a * 2;
    const auto largest = nd::amax(a);
    a += largest;
    b += doubled + largest;
  });
  step.launch();
  step.launch();
  EXPECT_TRUE(holds(a, {10, 11, 12}));
  EXPECT_TRUE(holds(b, {19, 23, 27}));
}

TEST_F(NamedInGraphs, WhatIsMadeOutsideIsSavedOnce) {
  vector a = {1, 2, 3};
  vector b = {0, 0, 0};
  const auto doubled = a * 2;
  const nd::graph step = nd::capture([&] {
    a += 1;
    b += doubled;
  });
  EXPECT_EQ(launches_of([&] { step.launch(); }), launches_of([&] { step.launch(); }));
  EXPECT_TRUE(holds(b, {4, 8, 12}));

  const auto least = nd::amin(a);
  EXPECT_EQ(least.item(), 3);
  const auto after_write = [&] {
    a += 1;
    b = b * 0 + least;
  };
  nd::capture(after_write).launch();
  EXPECT_TRUE(holds(b, {3, 3, 3}));

  const auto largest = nd::amax(a);
  const auto reuse = [&] {
    a += largest;
    b += largest;
  };
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::capture(reuse); }));
  EXPECT_EQ(largest.item(), 6);
}

TEST_F(NamedInGraphs, ReplaysComputeAnEarlierReductionAfresh) {
  vector a = {1, 2, 3};
  vector b = {0, 0, 0};
  const auto largest = nd::amax(a);
  EXPECT_EQ(largest.item(), 3);
  const nd::graph step = nd::capture([&] { b = a + largest; });
  a = 5;
  step.launch();
  EXPECT_TRUE(holds(b, {10, 10, 10}));
}

TEST_F(NamedInGraphs, WhatLeavesACaptureIsNeverWrong) {
  vector a = {1, 2, 3};
  nd::expr<int, 1> saved = a;
  nd::expr<int, 1> last = a;
  const nd::graph step = nd::capture([&] {
    saved = a * 2;
    a += 1;
    last = a * 2;
  });
  EXPECT_TRUE(is_stale(saved));
  step.launch();
  EXPECT_TRUE(is_stale(last));
}

TEST_F(NamedInGraphs, ASaveIsOrderedWithManuallyOrderedWork) {
  vector a = nd::arange(1 << 20);
  const auto total = nd::sum(a);
  const nd::stream other;
  nd::set_ordering(a, nd::ordering::manual);
  {
    const nd::stream_scope on(other);
    a = 0;
  }
  EXPECT_EQ(total.item(), (std::int64_t{1} << 19) * ((1 << 20) - 1));
}

}  // namespace
