// Views whose index is a rank-0 array or expression, against the same views with integers.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <random>

#include "support/effects.hpp"
#include "support/kernel_cases.hpp"
#include "support/loops.hpp"
#include "support/values.hpp"

namespace {

using nd::all;
using nd::newaxis;
using nd::range;
using nd::view;

template <class Space, class T = std::int64_t>
nd::ndarray<T, 0, Space> index_holding(std::type_identity_t<T> value) {
  return value;
}

/// Runs `program(a, b, i, j)` with integers and with rank-0 arrays, on equal arrays.
template <class Space, class T, class Program>
void expect_same_as_with_integers(const std::int64_t (&shape)[3], std::int64_t i, std::int64_t j,
                                  const Program& program) {
  SCOPED_TRACE(testing::Message() << "shape " << shape[0] << ' ' << shape[1] << ' ' << shape[2]
                                  << ", indices " << i << ' ' << j);
  auto wanted_a = counting<nd::space::host, T>(shape);
  auto wanted_b = nd::eval(nd::flip(wanted_a));
  auto a = nd::to<Space>(wanted_a);
  auto b = nd::to<Space>(wanted_b);
  program(wanted_a, wanted_b, i, j);
  program(a, b, index_holding<Space>(i), index_holding<Space, int>(static_cast<int>(j)));
  EXPECT_TRUE(holds(a, values_of(wanted_a)));
  EXPECT_TRUE(holds(b, values_of(wanted_b)));
}

/// The indices, and those next to them, are in range on every axis.
template <class Space, class T = int, class Program>
void expect_same_for_random_indices(const Program& program) {
  std::mt19937 random(5);
  for (const auto& [x, y, z] : {std::array{4, 4, 4}, {5, 7, 3}, {6, 130, 259}}) {
    const int least = std::min({x, y, z});
    std::uniform_int_distribution<std::int64_t> index(1 - least, least - 2);
    for (int turn = 0; turn < (least == 6 ? 4 : 12); ++turn) {
      const std::int64_t i = index(random);
      expect_same_as_with_integers<Space, T>({x, y, z}, i, index(random), program);
    }
  }
}

template <class Space>
using IndirectViews = InSpace<Space>;
TYPED_TEST_SUITE(IndirectViews, BothProcessors);

TYPED_TEST(IndirectViews, AreReadAndWrittenOnEveryAxis) {
  const auto program = [](auto& a, auto& b, const auto& i, const auto& j) {
    view(a, i) = view(b, j) + view(a, i);
    view(b, all(), j + 1) ^= view(a, all(), i - 1);
    view(a, nd::ellipsis(), j) = view(b, all(), all(), i);
    view(b, i, newaxis(), range(1, nd::none, 2), j).fill(3);
  };
  expect_same_for_random_indices<TypeParam>(program);
  expect_same_for_random_indices<TypeParam, std::uint8_t>(program);
}

TYPED_TEST(IndirectViews, ReadEveryInputFirst) {
  expect_same_for_random_indices<TypeParam>([](auto& a, auto& b, const auto& i, const auto& j) {
    view(a, i) += nd::flip(view(a, j));
    view(b, i + 1) = nd::flip(view(b, i)) - nd::flip(view(b, -1));
    a = nd::minimum(a, view(a, all(), i, newaxis()) + view(a, j));
    view(b, all(), all(), j) -= view(b, 1, i, j);
  });
}

TYPED_TEST(IndirectViews, AreSlicedAgain) {
  expect_same_for_random_indices<TypeParam>([](auto& a, auto& b, const auto& i, const auto& j) {
    const auto plane = view(nd::flip(a, 0), i);
    view(nd::transpose(plane), j) = view(view(b, j), all(), i) * 2;
    view(nd::flatten(view(b, i)), range(2, -1, 3)) = view(plane, 1, j);
    view(b, j, all(), range(0, -1)) = nd::sum(nd::sliding_window_view(plane, 2, 1), -1);
  });
}

TYPED_TEST(IndirectViews, SliceExpressions) {
  expect_same_for_random_indices<TypeParam>([](auto& a, auto& b, const auto& i, const auto& j) {
    view(a, 0) = view(b * 2 + view(b, j), i);
    view(a, 1) = view(b - 1, j) * view(b + 1, i, j, i);
    view(a, all(), 0, 1) = view(b + nd::arange<int>(b.shape(2)), all(), j, i);
    view(a, 2, 2) = view(nd::amax(b, {0}) + view(b, 0), i + 1);
    view(b, 0) = view(nd::roll(a, 1, 2) + nd::broadcast(view(a, 0), a.shape()), j);
  });
}

TYPED_TEST(IndirectViews, ServeFoldsAndIndexedReads) {
  expect_same_for_random_indices<TypeParam>([](auto& a, auto& b, const auto& i, const auto& j) {
    view(a, i, j, j) = nd::amax(view(b, j));
    view(a, j, i) = nd::amin(view(b, i), {0});
    view(b, i) = nd::cumsum(view(a, j) % 7, 1);
    view(b, j) -= nd::amax(view(b, j), {1}, nd::keep_dims);
    view(a, i) = nd::roll(view(a, i), 1, 0) + nd::roll(view(b, j - 1), -2, 1);
  });
}

TYPED_TEST(IndirectViews, ServeTheFamiliesThatStageTheirSources) {
  for (const char* family : {"lookups", "gathers", "windows box"}) {
    const tuning_scope tuned;
    nd::detail::current_tuning.forced = family;
    const auto program = [](auto& a, auto& b, const auto& i, const auto& j) {
      const auto places = nd::eval(view(b, 0) * 7 % a.shape(1));
      const auto inside = range(2, -2);
      view(a, i) = nd::take(view(b, j), view(places, all(), 0), 0);
      view(a, i + 1) = nd::take_along_axis(view(b, i), places, 1);
      view(b, j, inside, inside) = nd::convolve(
          view(a, i) % 9, view(a, j, range(0, 5), range(0, 5)) % 5, nd::convolve_mode::valid());
      view(a, j, inside, inside) = nd::sum(
          nd::sliding_window_view(view(b, i), {5, 5}) * view(b, j + 1, range(0, 5), range(0, 5)),
          {2, 3});
    };
    expect_same_as_with_integers<TypeParam, unsigned>({4, 130, 259}, 1, -2, program);
  }
}

TYPED_TEST(IndirectViews, TakeMaskedAndIndexedWrites) {
  expect_same_for_random_indices<TypeParam>([](auto& a, auto& b, const auto& i, const auto& j) {
    nd::masked_view(view(a, i), view(b, j) % 3 == 0) += view(b, i);
    nd::put(view(a, all(), j), {2, 0}, view(a, i, 1, range(0, 2)));
    nd::scatter_add(view(b, i, j), nd::flatten(view(a, j)) % 3, 1);
    view(a, i, 0, range(0, 2)) = nd::view(nd::filter(view(b, j), view(b, i) >= 0), range(1, 3));
  });
}

TYPED_TEST(IndirectViews, AreSeveralOutputs) {
  expect_same_for_random_indices<TypeParam>([](auto& a, auto& b, const auto& i, const auto& j) {
    nd::assign(nd::outputs(view(a, i), view(a, i + 1), view(b, all(), j)), view(a, i + 1),
               view(a, i), view(a, all(), j));
  });
}

TYPED_TEST(IndirectViews, SwapRowsThatMayBeTheSame) {
  auto a = counting<TypeParam>({3, 2});
  const auto i = index_holding<TypeParam>(2);
  for (const int other : {0, 2}) {
    const auto j = index_holding<TypeParam>(other);
    nd::assign(nd::outputs(view(a, i), view(a, j)), view(a, j), view(a, i));
    EXPECT_TRUE(holds(a, {4, 5, 2, 3, 0, 1}));
  }
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { nd::assign(nd::outputs(view(a, i), view(a, i, 1)), 8, 9); }, {"overlap"}));
}

TYPED_TEST(IndirectViews, NeighboursNeedNoTemporary) {
  auto c = counting<TypeParam>({2, 5});
  const auto k = index_holding<TypeParam, int>(1);
  const std::size_t n = 5;
  EXPECT_TRUE(
      is_fused([&] { view(c, all(), k) += view(c, all(), k - 1) + view(c, all(), 2 + k); }));
  EXPECT_TRUE(is_fused([&] { view(c, all(), n - 2 - k) *= view(c, all(), n - k - 1); }));
  EXPECT_TRUE(is_fused([&] { view(c, 0, k % 2 * 3) = view(c, 1, k / 2); }));
  EXPECT_TRUE(holds(c, {0, 4, 6, 5, 4, 5, 19, 56, 8, 9}));
}

TYPED_TEST(IndirectViews, IndicesThatMeetByWrappingAreFound) {
  auto a = counting<TypeParam>({3, 5000});
  const auto k = index_holding<TypeParam>(2);
  view(a, k) = nd::flip(view(a, k - 3));
  EXPECT_TRUE(holds(view(a, 2), values_of(nd::arange<int>(14999, 9999, -1))));
}

TYPED_TEST(IndirectViews, TakeAnyIntegerExpression) {
  auto a = counting<TypeParam>({4, 2});
  const auto scores = array_of<TypeParam, float>({1, 0, 7, 3});
  const auto order = array_of<TypeParam, std::uint8_t>({3, 0, 1});
  view(a, nd::argmax(scores)) = -1;
  view(a, view(order, index_holding<TypeParam, std::uint64_t>(2))) += view(a, view(order, 0));
  EXPECT_TRUE(holds(a, {0, 1, 8, 10, -1, -1, 6, 7}));
  EXPECT_TRUE(holds(view(a * 2, nd::argmin(scores)), {16, 20}));
  EXPECT_TRUE(holds(view(nd::arange<int>(5), view(order, 0)), {3}));
}

TYPED_TEST(IndirectViews, AStatementMayWriteItsOwnIndex) {
  auto next = array_of<TypeParam>({2, 0, 3, 1});
  auto i = index_holding<TypeParam, int>(0);
  i = view(next, i);
  EXPECT_EQ(i.item(), 2);
  auto rows = counting<TypeParam>({3, 3});
  nd::assign(nd::outputs(i, view(rows, i)), i - 1, nd::flip(view(rows, i)));
  EXPECT_TRUE(holds(rows, {0, 1, 2, 3, 4, 5, 8, 7, 6}));
  EXPECT_EQ(i.item(), 1);
  view(rows, view(rows, 0, 0)) += 2;
  EXPECT_TRUE(holds(rows, {2, 3, 4, 3, 4, 5, 8, 7, 6}));
  nd::put(next, nd::arange<int>(4), view(rows, view(next, 1), 0) + nd::arange<int>(4));
  EXPECT_TRUE(holds(next, {2, 3, 4, 5}));
}

TYPED_TEST(IndirectViews, ANamedOneShowsLaterWrites) {
  auto a = counting<TypeParam>({3, 2});
  const auto row = view(a, index_holding<TypeParam>(-1));
  a += 10;
  EXPECT_TRUE(holds(row, {2}, {14, 15}));
  nd::copy(row, array_of<nd::space::host>({1, 2}));
  row *= 3;
  EXPECT_TRUE(holds(a, {10, 11, 12, 13, 3, 6}));
  EXPECT_EQ(view(row, 1).item(), 6);
}

TYPED_TEST(IndirectViews, KeepTheIndexThatTheyWereMadeWith) {
  auto a = counting<TypeParam>({3, 2});
  auto i = index_holding<TypeParam>(0);
  const auto row = view(a, i + 1);
  const auto doubled = view(a, i) * 2;
  row += 10;
  i += 1;
  row += 10;
  EXPECT_TRUE(holds(a, {0, 1, 22, 23, 4, 5}));
  EXPECT_TRUE(holds(doubled, {0, 2}));

  auto one = counting<TypeParam>({2});
  const auto spread = nd::broadcast(view(one, i), {50}) + 1;
  nd::assign(nd::outputs(one, i), 7, 0);
  EXPECT_TRUE(holds(spread, numbers(50, 2)));
}

TYPED_TEST(IndirectViews, AUsedExpressionSurvivesWritesToANeighbour) {
  auto c = counting<TypeParam>({3, 2});
  const auto k = index_holding<TypeParam>(1);
  const auto before = view(c, k - 1) + 1;
  EXPECT_TRUE(is_fused([&] { view(c, k) *= before; }));
  EXPECT_TRUE(is_fused([&] { view(c, k + 1) *= before; }));
  EXPECT_TRUE(holds(c, {0, 1, 2, 6, 4, 10}));
  view(c, 0) = 9;
  EXPECT_TRUE(throws<nd::stale_error>([&] { view(c, k) = before; }));
}

TYPED_TEST(IndirectViews, HaveRealAndImaginaryParts) {
  auto z = counting<TypeParam, std::complex<float>>({2, 2});
  const auto i = index_holding<TypeParam>(1);
  nd::imag(view(z, i)) = nd::real(view(z, i - 1)) + 1;
  EXPECT_TRUE(holds(z, {0, 1, std::complex<float>(2, 1), std::complex<float>(3, 2)}));
}

TYPED_TEST(IndirectViews, AnIndexOutOfRangeIsReportedAndWritesNothing) {
  auto a = counting<TypeParam>({3, 2});
  for (const int bad : {3, -4}) {
    const auto i = index_holding<TypeParam>(bad);
    const std::string message = "view: index " + std::to_string(bad) + " is out of range";
    const auto write = [&] {
      view(a, i) = 9;
      (void)nd::to_host(a);
    };
    EXPECT_TRUE(throws<nd::index_error>(write, {message, "extent 3"}));
    EXPECT_TRUE(throws<nd::index_error>([&] { (void)nd::to_host(view(a + 1, i)); }, {message}));
    EXPECT_TRUE(throws<nd::index_error>(
        [&] { (void)nd::to_host(view(nd::broadcast(view(a, 0) + 1, {3, 2}), i)); }, {message}));
  }
  const auto huge = index_holding<TypeParam, std::uint64_t>(~std::uint64_t{0});
  EXPECT_TRUE(throws<nd::index_error>([&] { (void)view(a, huge, 0).item(); }, {"18446744073"}));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 5}));
}

TYPED_TEST(IndirectViews, FollowALoopsIndex) {
  const auto program = [](auto& c, auto& energy, const auto& k) {
    const auto scale = view(c, all(), k) % 5 + 1;
    view(c, all(), k + 1) = view(c, all(), k + 1) + scale;
    view(c, 0, k + 1) -= nd::amax(scale);
    view(energy, 18 - k) = nd::sum(view(c, all(), k + 1));
    c = nd::minimum(c, view(c, all(), k, newaxis()) + view(c, k));
  };
  auto wanted = counting<nd::space::host>({20, 20});
  auto wanted_energy = counting<nd::space::host>({19});
  auto c = nd::to<TypeParam>(wanted);
  auto energy = nd::to<TypeParam>(wanted_energy);
  for (int k = 0; k < 19; ++k) program(wanted, wanted_energy, k);
  nd::iterate(19, [&](const auto& k) { program(c, energy, k); });
  EXPECT_TRUE(holds(c, values_of(wanted)));
  EXPECT_TRUE(holds(energy, values_of(wanted_energy)));
}

TYPED_TEST(IndirectViews, ALoopThatRunsPastTheEndIsReported) {
  auto a = counting<TypeParam>({12});
  const auto run = [&] {
    nd::iterate(13, [&](const auto& k) { view(a, k) = 7; });
    (void)nd::to_host(a);
  };
  EXPECT_TRUE(throws<nd::index_error>(run, {"view: index 12 is out of range"}));
  EXPECT_TRUE(holds(a, numbers(12, 7)));
}

using ReplayedViews = OnGpu;

TEST_F(ReplayedViews, SweepForwardsAndBack) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    auto c = counting<nd::space::device>({3, 5, count + 1});
    auto d = nd::eval(c % 11);
    loop(count, [&](const nd::loop_index& k) {
      const auto scale = view(c, all(), all(), k) % 5 + 1;
      view(c, all(), all(), k + 1) += scale;
      view(d, all(), all(), k + 1) = (view(d, all(), all(), k) * scale + k) % 1000;
      view(c, 0, 0, count - 1 - k) ^= view(d, 1, 1, -1 - k);
    });
    return values_of_all(c, d);
  }));
}

TEST_F(ReplayedViews, FindShortestPaths) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    auto d = nd::eval(counting<nd::space::device>({count + 1, count + 1}) * 37 % 1009 + 1);
    auto total = counting<nd::space::device, std::int64_t>({count + 1});
    loop(count, [&](const nd::loop_index& k) {
      d = nd::minimum(d, view(d, all(), k, newaxis()) + view(d, k));
      view(total, k) = nd::sum(d);
    });
    return values_of_all(d, total);
  }));
}

TEST_F(ReplayedViews, TakeTheIndicesOfNestedLoopsAndOfArrays) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    auto a = nd::eval(counting<nd::space::device>({count + 1, 12}) * 29 % 31);
    auto ring = counting<nd::space::device>({2, 12});
    loop(count, [&](const nd::loop_index& i) {
      loop(11, [&](const nd::loop_index& j) { view(a, i + 1, j + 1) += view(a, i, j) % 3; });
      view(ring, i % 2) += view(a, i, nd::argmax(view(a, i))) - view(ring, (i + 1) % 2) % 7;
    });
    return values_of_all(a, ring);
  }));
}

TEST_F(ReplayedViews, ServeAConditionUpToTheLastStep) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    auto a = counting<nd::space::device>({std::max<std::int64_t>(count, 1)});
    loop.until([&](const nd::loop_index& k) { return view(a, k) >= 0; },
               [&](const nd::loop_index& k) { view(a, k) *= 2; }, count);
    return values_of(a);
  }));
}

}  // namespace
