// The same text means the same in both libraries, and lookup never confuses them.
#include <cstdint>
#include <type_traits>

#include "xtensor_support.hpp"

namespace {

template <class Space>
class LikeXtensor : public InSpace<Space> {};
TYPED_TEST_SUITE(LikeXtensor, BothProcessors);

/// Runs `formula`, whose calls are all unqualified, on each library's arrays.
template <class Space, class Formula, class... X>
testing::AssertionResult agree(const Formula& formula, const X&... inputs) {
  const auto ours = nd::to_xtensor(formula(nd::to<Space>(inputs)...));
  const auto lazy = formula(inputs...);
  static_assert(
      std::is_same_v<typename decltype(ours)::value_type, typename decltype(lazy)::value_type>);
  const decltype(ours) theirs = lazy;
  if (ours.shape() != theirs.shape()) return testing::AssertionFailure() << "the shapes differ";
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const double found = ours.data()[i];
    const double expected = theirs.data()[i];
    if (!(std::abs(found - expected) <= 1e-12 * (1 + std::abs(expected)))) {
      return testing::AssertionFailure()
             << "element " << i << ": " << found << ", not " << expected;
    }
  }
  return testing::AssertionSuccess();
}

#define EXPECT_AGREEMENT(formula)                                                             \
  EXPECT_TRUE(agree<TypeParam>(                                                               \
      []([[maybe_unused]] const auto& a, [[maybe_unused]] const auto& b) { return formula; }, \
      first, second))

TYPED_TEST(LikeXtensor, FloatingMath) {
  const xt::xtensor<double, 2> first = {{0.1, -0.7, 0.5}, {0.9, -0.25, 0.3}};
  const xt::xtensor<double, 1> second = {1.5, 2.5, 7.25};
  EXPECT_AGREEMENT(-a * 2.5 + b / a - 1.0);
  EXPECT_AGREEMENT(sqrt(b) * exp(a) + log(b) - cbrt(a));
  EXPECT_AGREEMENT(sin(a) + cos(b) * tanh(a) - atan2(a, b));
  EXPECT_AGREEMENT(pow(b, a) + hypot(a, b) + fmod(b, a) + erf(a) + lgamma(b));
  EXPECT_AGREEMENT(floor(b) + ceil(a) + round(b) + trunc(b) * sign(a));
  EXPECT_AGREEMENT(where(a > 0.2 && b < 7.0, maximum(a, 0.6), clip(b, 2.0, 3.0)));
  EXPECT_AGREEMENT(abs(a) + square(b) + fma(a, b, a));
}

TYPED_TEST(LikeXtensor, IntegerMathAndItsTypes) {
  const xt::xtensor<std::uint8_t, 2> first = {{200}, {17}};
  const xt::xtensor<std::int16_t, 1> second = {-7, 3, 100};
  EXPECT_AGREEMENT(a + a);
  EXPECT_AGREEMENT(a / b + b % a);
  EXPECT_AGREEMENT((a & b) ^ (~a | b));
  EXPECT_AGREEMENT(left_shift(a, 3) + right_shift(b, 1));
  EXPECT_AGREEMENT(equal(a % 10, 0) || !(b <= a));
  EXPECT_AGREEMENT(a * 0.5);
}

TYPED_TEST(LikeXtensor, Rearranging) {
  const auto first = xt_counting({2, 3, 4});
  const auto second = xt_counting({3, 3});
  EXPECT_AGREEMENT(transpose(a));
  EXPECT_AGREEMENT(transpose(a, {1, 2, 0}));
  EXPECT_AGREEMENT(flip(a, 1));
  EXPECT_AGREEMENT(view(a, 1) + 1);
  EXPECT_AGREEMENT(reshape_view(a, {6, 4}));
  EXPECT_AGREEMENT(broadcast(b, {2, 3, 3}));
  EXPECT_AGREEMENT(diagonal(b));
}

TYPED_TEST(LikeXtensor, Ranges) {
  const auto x = xt_counting({6, 7});
  const auto a = nd::to<TypeParam>(x);
  // None is empty, because xtensor 0.24 gives some of those a negative size.
  const int ranges[][3] = {{0, 5, 1},  {2, 100, 3}, {-5, -1, 2},
                           {5, 1, -1}, {-2, 0, -3}, {100, 2, -2}};
  for (const auto& [start, stop, step] : ranges) {
    const xt::xtensor<int, 3> expected =
        xt::view(x, xt::range(start, stop, step), xt::newaxis(), xt::range(1, -1));
    EXPECT_TRUE(matches(nd::view(a, nd::range(start, stop, step), nd::newaxis(), nd::range(1, -1)),
                        expected))
        << start << ':' << stop << ':' << step;
  }
}

TEST(BothLibraries, EachKeepsItsOwnOperators) {
  const auto a = counting<nd::space::host, nd::half>({3});
  const auto x = nd::as_xtensor(a);
  static_assert(std::is_same_v<decltype(x == x), bool>);
  static_assert(nd::operand_of<decltype(a == a), bool>);
  const xt::xtensor<float, 1> sum = x + eval(x);
  EXPECT_TRUE(matches(nd::eval(a + a), sum));

  xt::xtensor<float, 1> target = xt::zeros<float>({3});
  copy(target, a);
  EXPECT_TRUE(matches(a, target));
}

}  // namespace
