// Copying between xtensor and every space.
#include <complex>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "xtensor_support.hpp"

namespace {

template <class Space>
class XtensorCopies : public InSpace<Space> {};
TYPED_TEST_SUITE(XtensorCopies, BothProcessors);

template <class Space>
class XtensorRoundTrip : public InSpace<Space> {};
TYPED_TEST_SUITE(XtensorRoundTrip, AllSpaces);

static_assert(
    std::is_same_v<decltype(nd::to_device(xt::xtensor<float, 2>())), nd::device_ndarray<float, 2>>);
static_assert(
    std::is_same_v<decltype(nd::to_host<3>(xt::xarray<int>())), nd::host_ndarray<int, 3>>);

TYPED_TEST(XtensorRoundTrip, KeepsShapeAndValues) {
  const auto x = xt_counting({3, 4});
  const auto a = nd::to<TypeParam>(x);
  EXPECT_TRUE(matches(a, x));
  EXPECT_TRUE(nd::to_xtensor(a) == x);
  EXPECT_TRUE(nd::to_xtensor(nd::transpose(a) + 1) == xt::transpose(x) + 1);
}

TYPED_TEST(XtensorCopies, TakesEveryContainer) {
  const auto x = xt_counting({2, 3});
  const xt::xarray<int> dynamic = x;
  const xt::xtensor_fixed<int, xt::xshape<2, 3>> fixed = x;
  const xt::xtensor<int, 2, xt::layout_type::column_major> by_columns = x;
  const std::vector<int> flat = {0, 1, 2, 3, 4, 5};

  EXPECT_TRUE(matches(nd::to<TypeParam, 2>(dynamic), x));
  EXPECT_TRUE(matches(nd::to<TypeParam>(fixed), x));
  EXPECT_TRUE(matches(nd::to<TypeParam>(by_columns), x));
  EXPECT_TRUE(nd::to<TypeParam>(by_columns).is_contiguous());
  EXPECT_TRUE(matches(nd::to<TypeParam>(xt::adapt(flat, x.shape())), x));
}

TYPED_TEST(XtensorCopies, TakesViews) {
  const auto x = xt_counting({4, 5});
  const auto check = [](const auto& view) { return matches(nd::to<TypeParam, 2>(view), view); };
  EXPECT_TRUE(check(xt::view(x, xt::range(1, 3), xt::range(1, 5, 2))));
  EXPECT_TRUE(check(xt::view(x, xt::range(3, 0, -1), xt::all())));
  EXPECT_TRUE(check(xt::view(x, 2, xt::newaxis(), xt::all())));
  EXPECT_TRUE(check(xt::strided_view(x, {xt::range(1, 4, 2), xt::all()})));
  EXPECT_TRUE(check(xt::transpose(x)));
  EXPECT_TRUE(check(xt::flip(x, 1)));
}

TYPED_TEST(XtensorCopies, EvaluatesFlattenedViews) {
  const auto x = xt_counting({2, 3});
  const auto check = [](const auto& flat, const xt::xtensor<int, 1>& expected) {
    return matches(nd::to<TypeParam, 1>(flat), expected);
  };
  EXPECT_TRUE(check(xt::flatten(xt::transpose(x)), {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(check(xt::flatten(xt::view(x, xt::all(), xt::range(1, 3))), {1, 2, 4, 5}));
  EXPECT_TRUE(check(xt::ravel<xt::layout_type::column_major>(x), {0, 3, 1, 4, 2, 5}));
}

TYPED_TEST(XtensorCopies, EvaluatesWhatHasNoStridedElements) {
  const auto x = xt_counting({4, 5});
  const xt::xtensor<std::complex<float>, 2> z = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}};
  const auto check = [](const auto& lazy) { return matches(nd::to<TypeParam, 2>(lazy), lazy); };
  EXPECT_TRUE(check(x * x + 1));
  EXPECT_TRUE(check(xt::transpose(x + x)));
  EXPECT_TRUE(check(xt::broadcast(xt::view(x, 1), {3, 5})));
  EXPECT_TRUE(check(xt::view(x, xt::keep(3, 0), xt::all())));
  EXPECT_TRUE(check(xt::reshape_view(x, {2, 10})));
  EXPECT_TRUE(check(xt::reshape_view(xt::transpose(x), {2, 10})));
  EXPECT_TRUE(check(xt::imag(z)));
}

TYPED_TEST(XtensorCopies, KeepsEveryKindOfElement) {
  const auto survives = []<class T>(T first, T second) {
    const xt::xtensor<T, 1> x = {first, second};
    return same_numbers("element", xt_values(nd::to_xtensor(nd::to<TypeParam>(x))),
                        {first, second});
  };
  EXPECT_TRUE(survives(true, false));
  EXPECT_TRUE(survives(std::int8_t{-128}, std::int8_t{127}));
  EXPECT_TRUE(survives(UINT64_MAX, std::uint64_t{1}));
  EXPECT_TRUE(survives(nd::half(0.1), nd::half(-2)));
  EXPECT_TRUE(survives(std::complex(1.0, -2.0), std::complex(0.1, 3.0)));
}

TYPED_TEST(XtensorCopies, AxesOfExtentOneAreContiguous) {
  const auto check = [](const auto& x) {
    EXPECT_TRUE(nd::from_xtensor(x).is_contiguous());
    EXPECT_TRUE(nd::to_xtensor(nd::to<TypeParam>(x)) == x);
  };
  check(xt_counting({1, 1}));
  check(xt_counting({1, 5}));
  check(xt_counting({5, 1}));
  check(xt_counting({3, 1, 4}));
}

TYPED_TEST(XtensorCopies, EmptyAndRankZero) {
  for (const auto& x : {xt_counting({0, 3}), xt_counting({2, 0}), xt::xtensor<int, 2>()}) {
    EXPECT_EQ(nd::to_xtensor(nd::to<TypeParam>(x)).shape(), x.shape());
  }
  const auto single = nd::to<TypeParam, 0>(xt::xarray<int>(7));
  EXPECT_EQ(single.item(), 7);
  EXPECT_EQ(nd::to_xtensor(single + 1)(), 8);
}

TYPED_TEST(XtensorCopies, AnXarrayKeepsItsRunTimeRank) {
  const xt::xarray<int> x = xt_counting({2, 1, 3});
  const nd::ndarray<int, nd::dynamic_rank, TypeParam> a = nd::to<TypeParam>(x + 1);
  EXPECT_TRUE(holds(a, {2, 1, 3}, {1, 2, 3, 4, 5, 6}));
  const xt::xarray<int> back = nd::to_xtensor(a - 1);
  EXPECT_TRUE(back == x);
  EXPECT_EQ(nd::to_xtensor(nd::sum(a, std::vector{0, 1, 2}))(), 21);
}

TYPED_TEST(XtensorCopies, RefusesTheWrongRank) {
  const xt::xarray<int> x = xt_counting({2, 3});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::to<TypeParam, 3>(x); }, {"rank 3", "(2, 3)"}));

  const auto deep = xt::xarray<int>::from_shape(std::vector<std::size_t>(17, 1));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::to<TypeParam, 2>(deep); }, {"17 axes"}));
}

TYPED_TEST(XtensorCopies, CopiesIntoAViewBroadcastingAndConverting) {
  auto a = counting<TypeParam, float>({3, 3});
  nd::copy(nd::view(nd::transpose(a), nd::range(1, 3)), xt::xarray<int>{10, 20, 30});
  EXPECT_TRUE(holds(a, {0, 10, 10, 3, 20, 20, 6, 30, 30}));
  nd::copy(a, xt_counting({3, 1}) * 2);
  EXPECT_TRUE(holds(a, {0, 0, 0, 2, 2, 2, 4, 4, 4}));
}

TYPED_TEST(XtensorCopies, CopiesIntoXtensorOfAnyLayout) {
  const auto a = counting<TypeParam>({2, 2});
  xt::xarray<double, xt::layout_type::column_major> x = xt::zeros<double>({2, 4});
  nd::copy(xt::view(x, xt::all(), xt::range(3, 0, -2)), a + 1);
  EXPECT_EQ(xt_values(x), (numbers{0, 2, 0, 1, 0, 4, 0, 3}));
  nd::copy(xt::view(x, xt::all(), xt::keep(2, 0)), nd::view(a, 1));
  EXPECT_EQ(xt_values(x), (numbers{3, 2, 2, 1, 3, 4, 2, 3}));
  nd::copy(x, nd::arange(4));
  EXPECT_EQ(xt_values(x), (numbers{0, 1, 2, 3, 0, 1, 2, 3}));
}

TYPED_TEST(XtensorCopies, ARefusedCopyChangesNothing) {
  auto a = counting<TypeParam>({2, 3});
  xt::xarray<int> row = {7, 8, 9};
  xt::xarray<int> cube = xt_counting({1, 2, 3});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(row, a); }, {"(2, 3)", "(3,)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(a, cube); }, {"(1, 2, 3)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(nd::transpose(a), row); }));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(cube, nd::transpose(a)); }));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(xt_values(row), (numbers{7, 8, 9}));
  EXPECT_EQ(xt_values(cube), (numbers{0, 1, 2, 3, 4, 5}));
}

}  // namespace
