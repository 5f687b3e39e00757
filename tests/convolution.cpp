// convolve, against its definition.
#include <complex>
#include <cstdint>
#include <type_traits>

#include "support/formulas.hpp"
#include "support/offline_kernels.hpp"

namespace {

template <class Space>
class Convolution : public InSpace<Space> {};
TYPED_TEST_SUITE(Convolution, BothProcessors);

// The values are NumPy's.
TYPED_TEST(Convolution, ModesOfVectors) {
  const auto a = array_of<TypeParam, float>({1, 2, 3});
  const auto odd = array_of<TypeParam, float>({0, 1, 0.5});
  EXPECT_TRUE(holds(nd::convolve(a, odd), {0, 1, 2.5, 4, 1.5}));
  EXPECT_TRUE(holds(nd::convolve(a, odd, nd::convolve_mode::same()), {1, 2.5, 4}));
  EXPECT_TRUE(holds(nd::convolve(a, odd, nd::convolve_mode::valid()), {2.5}));
  EXPECT_TRUE(holds(nd::convolve(a, nd::arange(1, 3), nd::convolve_mode::same()), {1, 4, 7}));
  EXPECT_TRUE(holds(nd::convolve(nd::view(a, nd::range(1, 2)), odd), {0, 2, 1}));
}

TYPED_TEST(Convolution, MatchesItsDefinitionOnBatchesOfStridedImages) {
  const nd::ndarray<int, 3, TypeParam> whole = counting<TypeParam>({2, 131, 140}) * 7919 % 19;
  const auto check = [&](const auto& images, int height, int width) {
    const nd::ndarray<int, 2, TypeParam> window = counting<TypeParam>({height, width}) % 5 - 1;
    const auto a = nd::to_host(images);
    const auto w = nd::to_host(window);
    const auto from = [&](int top, int left) {
      return [&, top, left](std::int64_t image, std::int64_t y, std::int64_t x) {
        int total = 0;
        for (int tap = 0; tap < height * width; ++tap) {
          const std::int64_t i = y + top - tap / width;
          const std::int64_t j = x + left - tap % width;
          if (i >= 0 && i < 131 && j >= 0 && j < 131)
            total += a.data()[(image * 131 + i) * 131 + j] * w.data()[tap];
        }
        return total;
      };
    };
    EXPECT_TRUE(follows(nd::convolve(images, window), {2, 130 + height, 130 + width}, from(0, 0)));
    EXPECT_TRUE(follows(nd::convolve(images, window, nd::convolve_mode::same()), {2, 131, 131},
                        from((height - 1) / 2, (width - 1) / 2)));
    EXPECT_TRUE(follows(nd::convolve(images, window, nd::convolve_mode::valid()),
                        {2, 132 - height, 132 - width}, from(height - 1, width - 1)));
  };
  const auto cropped = nd::view(whole, nd::all(), nd::all(), nd::range(3, 134));
  check(cropped, 3, 3);
  check(nd::flip(cropped, {0, 1}), 2, 5);
  check(nd::swapaxes(cropped, 1, 2), 9, 8);
}

TYPED_TEST(Convolution, FusesWithWhatFollowsAndKeepsTypes) {
  const auto rows = counting<TypeParam, std::uint8_t>({2, 3});
  const auto window = array_of<TypeParam, float>({1, -1});
  auto result = counting<TypeParam, float>({2, 2});
  EXPECT_TRUE(
      is_fused([&] { result = 3 * nd::convolve(rows, window, nd::convolve_mode::valid()); }));
  EXPECT_TRUE(holds(result, {3, 3, 3, 3}));
  EXPECT_TRUE(holds(nd::sum(nd::convolve(rows, nd::abs(window)), 1), {6, 24}));

  const auto halves = nd::full_like(counting<TypeParam, nd::half>({4000}), 1);
  const auto total = nd::convolve(halves, halves, nd::convolve_mode::valid());
  static_assert(nd::operand_of<decltype(total), nd::half>);
  EXPECT_TRUE(holds(total, {4000}));
  const std::complex<float> i(0, 1);
  EXPECT_TRUE(holds(nd::convolve(window * i, window * i), {-1, 2, -1}));
}

TYPED_TEST(Convolution, InPlaceAndWithBadWindows) {
  auto a = counting<TypeParam>({50000});
  a = nd::convolve(a, nd::ones<int>({3}), nd::convolve_mode::same());
  EXPECT_TRUE(follows(a, {50000}, [](auto i) { return i == 0 ? 1 : i == 49999 ? 99997 : 3 * i; }));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::convolve(a, nd::arange(0)); }, {"(0,)", "empty"}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { nd::convolve(a, nd::arange(50001), nd::convolve_mode::valid()); }, {"does not fit"}));
  EXPECT_TRUE(holds(nd::convolve(counting<TypeParam>({0, 4}), nd::arange(2)), {0, 5}, {}));
}

TEST(ConvolutionOffline, UnrolledAndLoopingWindowsCompile) {
  const auto image = counting<nd::space::host, std::uint8_t>({300, 301});
  EXPECT_EQ(compile_offline(nd::convolve(image, counting<nd::space::host, float>({3, 3}))), 1);
  const auto window = counting<nd::space::host, std::complex<float>>({99});
  EXPECT_EQ(compile_offline(nd::convolve(image, window)), 1);
}

}  // namespace
