// Math on masked views, and assigning it back: NumPy's `a[mask] = f(a[mask])`.
#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using MaskedMath = InSpace<Space>;
TYPED_TEST_SUITE(MaskedMath, BothProcessors);

TYPED_TEST(MaskedMath, IteratesTheMandelbrotSetAsALoopDoes) {
  using point = std::complex<double>;
  std::vector<point> starts(200);
  for (int i = 0; i < 200; ++i) starts[i] = {i % 20 / 8.0 - 2, (i - i % 20) / 160.0};
  const auto c = array_of<TypeParam>(starts);
  nd::ndarray<point, 1, TypeParam> z = c * 0;
  std::vector<point> expected(starts.size());
  // So few steps round nothing.
  for (int step = 0; step < 4; ++step) {
    const auto inside = nd::eval(nd::norm(z) < 4);
    EXPECT_TRUE(is_fused([&] {
      nd::masked_view(z, inside) =
          nd::square(nd::masked_view(z, inside)) + nd::masked_view(c, inside);
    }));
    for (std::size_t i = 0; i < starts.size(); ++i) {
      if (std::norm(expected[i]) < 4) expected[i] = expected[i] * expected[i] + starts[i];
    }
  }
  EXPECT_TRUE(holds(z, as_numbers(expected)));
}

TYPED_TEST(MaskedMath, ANamedViewShowsWhatItsArrayHoldsNow) {
  auto a = array_of<TypeParam, double>({1, -5, 3, not_a_number});
  const auto v = nd::masked_view(a, nd::eval(a > 0));
  v -= nd::mean(v);
  v = v * v + 2 * v;
  EXPECT_TRUE(holds(a, {-1, -5, 3, not_a_number}));
  v += v;
  EXPECT_TRUE(holds(nd::filter(v), {-2, 6}));
  EXPECT_TRUE(holds(nd::where(v.mask(), v.values(), 0), {-2, 0, 6, 0}));
}

TYPED_TEST(MaskedMath, TakesAMaskThatIsWrittenOutEachTime) {
  auto a = array_of<TypeParam, double>({4, -1, 9});
  auto b = array_of<TypeParam, double>({10, 20, 30});
  EXPECT_TRUE(is_fused([&] {
    nd::masked_view(a, a > 0) = nd::sqrt(nd::masked_view(a, a > 0)) + nd::masked_view(b, a > 0);
  }));
  EXPECT_TRUE(holds(a, {12, -1, 33}));
  nd::masked_view(b, a < 20) = nd::masked_view(a, a < 20);
  EXPECT_TRUE(holds(b, {12, -1, 30}));
}

TYPED_TEST(MaskedMath, RefusesMasksThatDiffer) {
  auto a = counting<TypeParam>({2, 2});
  const auto b = counting<TypeParam>({2, 2});
  const auto refuses = [&](const auto& mask) {
    return throws<nd::shape_error>([&] { nd::masked_view(a, a > 1) = nd::masked_view(b, mask); },
                                   {"masked_view", "different masks"});
  };
  EXPECT_TRUE(refuses(a > 2));
  EXPECT_TRUE(refuses(a < 1));
  EXPECT_TRUE(refuses(b > 1));
  EXPECT_TRUE(refuses(nd::transpose(a) > 1));
  EXPECT_TRUE(refuses(a > 1 && b > 2));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3}));
}

TYPED_TEST(MaskedMath, AMaskMeansTheValuesOfWhenItWasWritten) {
  auto a = array_of<TypeParam>({1, 2, 4});
  auto mask = array_of<TypeParam, bool>({true, false, true});
  const auto before = nd::masked_view(a, mask);
  mask = !mask;
  EXPECT_TRUE(holds(nd::sum(before), {5}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { before += nd::masked_view(a, mask); }, {"masks"}));

  const auto large = nd::masked_view(a, a > 1);
  large -= 2;
  EXPECT_TRUE(throws<nd::stale_error>([&] { large -= 2; }));
  EXPECT_TRUE(holds(a, {1, 0, 2}));
}

TYPED_TEST(MaskedMath, NamedReductionsOutlastWrites) {
  auto a = array_of<TypeParam, double>({2, -9, 6});
  const auto v = nd::masked_view(a, nd::eval(a > 0));
  const auto centre = nd::mean(v);
  const auto spread = nd::variance(v, {0}, 1);
  const auto least = nd::argmin(v);
  EXPECT_TRUE(holds(least, {0}));
  v = centre - v;
  v /= spread;
  EXPECT_TRUE(holds(a, {0.25, -9, -0.25}));
  EXPECT_TRUE(holds(centre + spread + least, {12}));
}

TYPED_TEST(MaskedMath, HasEveryKindOfFunction) {
  const auto a = array_of<TypeParam>({-7, 0, 5});
  const auto v = nd::masked_view(a, a);
  EXPECT_TRUE(holds(nd::filter(-v), {7, -5}));
  EXPECT_TRUE(holds(nd::filter(35 / v + a), {-12, 12}));
  EXPECT_TRUE(holds(nd::filter(nd::pow<3>(v)), {-343, 125}));
  EXPECT_TRUE(holds(nd::filter(nd::floor_divide(v, 2)), {-4, 2}));
  EXPECT_TRUE(holds(nd::filter(nd::clip(nd::fma(v, v, 1), 0, 30)), {30, 26}));
  EXPECT_TRUE(holds(nd::filter(nd::where(a > 0, v, 1)), {1, 5}));
  EXPECT_TRUE(holds(nd::filter(nd::cast<double>(v) / 2), {-3.5, 2.5}));
  EXPECT_TRUE(holds(nd::filter(nd::isclose(v, 4, 0, 1)), {false, true}));
  EXPECT_TRUE(holds(nd::allclose(nd::abs(v), 6, 0, 1), {true}));
}

TYPED_TEST(MaskedMath, ChoosesAgainAmongTheChosen) {
  auto a = array_of<TypeParam>({0, 50, 1, 8});
  const auto small = nd::masked_view(a, a < 10);
  nd::masked_view(small, small < nd::mean(small)) = -1;
  EXPECT_TRUE(holds(a, {-1, 50, -1, 8}));
}

TYPED_TEST(MaskedMath, BroadcastsStatisticsBackAndReadsBeforeItWrites) {
  auto a = counting<TypeParam, double>({2, 3});
  const auto v = nd::masked_view(a, nd::eval(a != 1 && a != 5));
  v -= nd::mean(v, 1, nd::keep_dims);
  EXPECT_TRUE(holds(a, {-1, 1, 1, -0.5, 0.5, 5}));
  v = v * nd::flip(a, 1);
  EXPECT_TRUE(holds(a, {-1, 1, -1, -2.5, 0.25, 5}));
}

TYPED_TEST(MaskedMath, KeepsATemporarySourceAlive) {
  const auto v = nd::masked_view(counting<TypeParam>({4}), nd::arange(4) % 2);
  EXPECT_TRUE(holds(nd::sum(v), {4}));
  const auto mask = array_of<TypeParam, bool>({true, false, true});
  EXPECT_TRUE(holds(nd::sum(nd::masked_view(nd::arange(1, 4), mask)), {4}));
}

}  // namespace
