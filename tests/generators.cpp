// Expressions that need no memory.
#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class T, std::size_t N>
using generator = nd::expr<T, N, nd::space::any>;

static_assert(std::is_same_v<decltype(nd::arange(3)), generator<int, 1>>);
static_assert(std::is_same_v<decltype(nd::arange(0, 1, 0.5)), generator<double, 1>>);
static_assert(std::is_same_v<decltype(nd::linspace(0, 1)), generator<double, 1>>);
static_assert(std::is_same_v<decltype(nd::full({2, 2}, 1.0F) + 1), generator<float, 2>>);
static_assert(std::is_same_v<decltype(nd::eye(2)), generator<bool, 2>>);
static_assert(std::is_same_v<decltype(nd::eval(nd::arange(3))), nd::device_ndarray<int, 1>>);

template <class Space>
class Generators : public InSpace<Space> {
 protected:
  template <nd::operand E>
  static auto run(const E& value) {
    return nd::eval<Space>(value);
  }
};
TYPED_TEST_SUITE(Generators, BothProcessors);

TYPED_TEST(Generators, Constants) {
  const std::complex<double> z(1, -2);
  EXPECT_TRUE(holds(this->run(nd::zeros<float>({1, 2})), {1, 2}, {0, 0}));
  EXPECT_TRUE(holds(this->run(nd::ones<nd::half>(std::array{3})), {1, 1, 1}));
  EXPECT_TRUE(holds(this->run(nd::full({2}, z)), {z, z}));
  EXPECT_TRUE(holds(this->run(nd::full<std::int8_t>({2}, 1e3)), {127, 127}));
}

TYPED_TEST(Generators, LikeFormsTakeShapeTypeAndSpace) {
  const auto model = nd::ndarray<short, 2, TypeParam>::from_shape({1, 2});
  static_assert(std::is_same_v<decltype(nd::ones_like(model)), nd::expr<short, 2, TypeParam>>);
  EXPECT_TRUE(holds(nd::zeros_like(model), {1, 2}, {0, 0}));
  EXPECT_TRUE(holds(nd::ones_like(nd::transpose(model)), {2, 1}, {1, 1}));
  EXPECT_TRUE(holds(nd::full_like(model, 2.5), {2, 2}));
}

TYPED_TEST(Generators, IntegerRanges) {
  EXPECT_TRUE(holds(this->run(nd::arange(4)), {0, 1, 2, 3}));
  EXPECT_TRUE(holds(this->run(nd::arange(-2, 5, 3)), {-2, 1, 4}));
  EXPECT_TRUE(holds(this->run(nd::arange(6, 0, -2)), {6, 4, 2}));
  EXPECT_TRUE(holds(this->run(nd::arange(3, 3)), {0}, {}));
  EXPECT_TRUE(holds(this->run(nd::arange(3, 0)), {0}, {}));
  EXPECT_TRUE(holds(this->run(nd::arange(0, 3, -1)), {0}, {}));
  EXPECT_TRUE(holds(this->run(nd::arange<float>(3)), {0, 1, 2}));
}

TYPED_TEST(Generators, IntegerRangesAreExactAtTheLimits) {
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  EXPECT_TRUE(holds(this->run(nd::arange(most - 2, most)), {most - 2, most - 1}));
  EXPECT_TRUE(holds(this->run(nd::arange(-most - 1, most, most)), {-most - 1, -1, most - 1}));
  EXPECT_TRUE(holds(this->run(nd::arange(UINT64_MAX - 1, UINT64_MAX)), {UINT64_MAX - 1}));
}

TYPED_TEST(Generators, FloatingRanges) {
  EXPECT_EQ(nd::arange(0.0F, 1.0F, 0.01F).size(), 100);
  EXPECT_EQ(nd::arange(0.0F, 0.3F, 0.1F).size(), 3);
  EXPECT_TRUE(holds(this->run(nd::arange(0.5, 1.3, 0.25)), {0.5, 0.75, 1, 1.25}));
  EXPECT_TRUE(holds(this->run(nd::arange(1.0, 0.0, -0.5)), {1, 0.5}));
  EXPECT_EQ(nd::view(this->run(nd::arange<float>(0, 1000, 0.1)), 9999).item(), 999.9F);
}

TYPED_TEST(Generators, Linspace) {
  EXPECT_TRUE(holds(this->run(nd::linspace(0, 1, 5)), {0, 0.25, 0.5, 0.75, 1}));
  EXPECT_TRUE(holds(this->run(nd::linspace<float>(1, 0, 4, false)), {1, 0.75, 0.5, 0.25}));
  EXPECT_TRUE(holds(this->run(nd::linspace(3, 9, 1)), {3}));
  EXPECT_TRUE(holds(this->run(nd::linspace(3, 9, 0)), {0}, {}));
  // 49 * (1.0 / 49) falls short of 1.
  EXPECT_EQ(nd::view(this->run(nd::linspace(0, 1)), 49).item(), 1.0);
}

TYPED_TEST(Generators, Eye) {
  EXPECT_TRUE(holds(this->run(nd::eye(2)), {2, 2}, {1, 0, 0, 1}));
  EXPECT_TRUE(holds(this->run(nd::eye<float>({2, 3}, 1)), {2, 3}, {0, 1, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(this->run(nd::eye<float>({3, 2}, -2)), {0, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(holds(this->run(nd::eye(2, 5)), {0, 0, 0, 0}));
}

TYPED_TEST(Generators, CanBeSliced) {
  const auto table = nd::reshape_view(nd::arange(6), {2, 3});
  EXPECT_TRUE(holds(this->run(nd::flip(nd::transpose(table), 0)), {2, 5, 1, 4, 0, 3}));
  EXPECT_TRUE(holds(this->run(nd::flatten(nd::transpose(table))), {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(this->run(nd::flatten(nd::eye<int>(2))), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(this->run(nd::view(nd::arange(1L << 40), nd::range(-2, nd::none))),
                    {(1L << 40) - 2, (1L << 40) - 1}));
}

TYPED_TEST(Generators, AdoptTheSpaceAroundThemAndFuse) {
  auto a = counting<TypeParam>({2, 2});
  static_assert(std::is_same_v<decltype(a + nd::arange(2)), nd::expr<int, 2, TypeParam>>);
  EXPECT_TRUE(is_fused([&] { a = a * nd::eye<int>(2) + nd::arange(10, 12); }));
  EXPECT_TRUE(holds(a, {10, 11, 10, 14}));
}

TYPED_TEST(Generators, IndexAcrossManyBlocks) {
  constexpr int rows = 301;
  constexpr int columns = 1003;
  const auto table = nd::reshape_view(nd::arange(rows * columns), {rows, columns});
  const auto stored = counting<TypeParam>({rows, columns});
  EXPECT_TRUE(holds(this->run(table), values_of(stored)));
  EXPECT_TRUE(
      holds(this->run(nd::transpose(table) - nd::transpose(stored)), numbers(stored.size(), 0)));
}

}  // namespace
