// sliding_window_view. The expected values are those of NumPy's definition.
#include <array>
#include <cstdint>
#include <type_traits>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using SlidingWindows = InSpace<Space>;
TYPED_TEST_SUITE(SlidingWindows, BothProcessors);

TYPED_TEST(SlidingWindows, PutTheirAxesLast) {
  const auto v = counting<TypeParam>({5});
  EXPECT_TRUE(holds(nd::sliding_window_view(v, 3), {3, 3}, {0, 1, 2, 1, 2, 3, 2, 3, 4}));
  EXPECT_TRUE(holds(nd::sliding_window_view(v, {5}), {1, 5}, {0, 1, 2, 3, 4}));
  EXPECT_TRUE(holds(nd::sliding_window_view(v, 0), {6, 0}, {}));
  EXPECT_TRUE(holds(nd::sliding_window_view(v, {3, 2}, {0, 0}), {2, 3, 2},
                    {0, 1, 1, 2, 2, 3, 1, 2, 2, 3, 3, 4}));

  const auto a = counting<TypeParam>({2, 3});
  EXPECT_TRUE(holds(nd::sliding_window_view(a, {2, 2}), {1, 2, 2, 2}, {0, 1, 3, 4, 1, 2, 4, 5}));
  EXPECT_TRUE(holds(nd::sliding_window_view(a, 2, 0), {1, 3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_TRUE(holds(nd::sliding_window_view(a, std::array{3U, 1U}, {-1, 0}), {2, 1, 3, 1},
                    {0, 1, 2, 3, 4, 5}));
}

TYPED_TEST(SlidingWindows, OfAnArrayAreAReadOnlyViewOfIt) {
  auto v = counting<TypeParam>({4});
  const auto windows = nd::sliding_window_view(nd::flip(v), 2);
  static_assert(std::is_same_v<decltype(windows), const nd::ndview<const int, 2, TypeParam>>);
  v *= 10;
  EXPECT_TRUE(holds(windows, {30, 20, 20, 10, 10, 0}));
  nd::view(v, nd::range(1, 4)) = nd::sum(windows, 1);
  EXPECT_TRUE(holds(v, {0, 50, 30, 10}));
}

TYPED_TEST(SlidingWindows, OfAnExpressionStayLazy) {
  const auto a = counting<TypeParam>({2, 3});
  auto out = nd::ndarray<int, 3, TypeParam>::from_shape({2, 2, 2});
  const auto e = a * 10 + nd::arange<int>(3);
  EXPECT_TRUE(is_fused([&] { out = nd::sliding_window_view(e, 2, 1); }));
  EXPECT_TRUE(holds(out, {0, 11, 11, 22, 30, 41, 41, 52}));
  EXPECT_TRUE(holds(nd::sliding_window_view(nd::sum(a, 0), 2), {3, 5, 5, 7}));
  EXPECT_TRUE(holds(nd::sliding_window_view(nd::roll(nd::view(a, 1), 1), 2), {5, 3, 3, 4}));
}

TYPED_TEST(SlidingWindows, ReduceAsANaiveLoopDoes) {
  constexpr int height = 70;
  constexpr int width = 93;
  const auto pixel = [](int i) { return i * 37 % 101; };
  const auto image = nd::eval(counting<TypeParam>({height, width}) * 37 % 101);
  for (const std::array<int, 2> window : {std::array{3, 3}, {1, 31}, {7, 7}, {11, 11}, {12, 11}}) {
    const int rows = window[0];
    const int columns = window[1];
    numbers weighted;
    numbers peaks;
    for (int corner = 0; corner < (height - rows + 1) * width; ++corner) {
      if (corner % width + columns > width) continue;
      int total = 0;
      int peak = 0;
      const auto at = [&](int tap) {
        return pixel(corner + tap / columns * width + tap % columns);
      };
      for (int tap = 0; tap < rows * columns; ++tap) {
        total += tap * at(tap);
        if (at(tap) > at(peak)) peak = tap;
      }
      weighted.emplace_back(total);
      peaks.emplace_back(peak);
    }
    const auto weights = counting<TypeParam>({rows, columns});
    const auto windows = nd::sliding_window_view(image, weights.shape());
    EXPECT_TRUE(holds(nd::sum(windows * weights, {2, 3}), weighted)) << rows << " x " << columns;
    EXPECT_TRUE(holds(nd::argmax(windows, {2, 3}), peaks)) << rows << " x " << columns;
  }
}

TEST(SlidingWindowErrors, NameTheWindowAndTheShape) {
  const auto a = counting<nd::space::host>({2, 3});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::sliding_window_view(a, {2, 4}); },
                                      {"sliding_window_view", "(2, 4)", "does not fit", "(2, 3)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::sliding_window_view(a + 1, {2, 3}, {1, 1}); },
                                      {"does not fit", "(1, 1)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::sliding_window_view(a, -1, 0); }, {"negative"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::sliding_window_view(a, 1, 2); },
                                      {"sliding_window_view", "axis 2"}));
  const auto huge = nd::broadcast(nd::view(a, 0, 0), {std::int64_t{1} << 40});
  EXPECT_THROW(nd::sliding_window_view(huge, std::int64_t{1} << 39), nd::shape_error);
}

}  // namespace
