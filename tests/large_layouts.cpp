// Awkward layouts that are large enough for the rarer paths of each family.
#include <cstdint>
#include <string>

#include "plan/tuning.hpp"
#include "support/effects.hpp"
#include "support/spaces.hpp"

namespace {

class LargeLayouts : public OnGpu {
 protected:
  void TearDown() override { nd::detail::current_tuning.forced = {}; }

  /// Has this family run the statement, and those after it, whatever it costs.
  template <class Destination, class Value>
  static testing::AssertionResult runs_on(const char* family, const Destination& destination,
                                          const Value& value) {
    nd::detail::current_tuning.forced = family;
    return mentions(nd::explain(destination, value), {family + std::string(" kernel")});
  }

  /// Small numbers in no pattern, so that sums are exact in any order.
  template <class T, std::size_t N>
  static nd::host_ndarray<T, N> digits(const std::int64_t (&shape)[N]) {
    static nd::random::engine source(5);
    return nd::random::randint<int>(std::to_array(shape), 0, 4, source);
  }

  /// Runs `formula` on both processors, whose loops have nothing in common.
  template <class Formula, class... Arrays>
  static testing::AssertionResult agrees_with_host(const char* family, const Formula& formula,
                                                   const Arrays&... arrays) {
    const auto on_gpu = formula(nd::to_device(arrays)...);
    auto result = nd::eval(on_gpu);
    if (auto planned = runs_on(family, result, on_gpu); !planned) return planned;
    nd::copy(result, 101);
    result = on_gpu;
    const std::int64_t wrong = nd::count_nonzero(nd::to_host(result) != formula(arrays...)).item();
    return testing::AssertionResult(wrong == 0) << wrong << " elements differ";
  }
};

TEST_F(LargeLayouts, ReductionsOfInputsThatDisagree) {
  const auto a = digits<float>({2101, 2101});
  EXPECT_TRUE(agrees_with_host(
      "bricks", [](const auto& x) { return nd::sum(x - nd::transpose(x) * 2, 1); }, a));
  EXPECT_TRUE(agrees_with_host(
      "bricks",
      [](const auto& x) { return nd::argmax(x * nd::transpose(x) + nd::arange(2101) % 1999); }, a));
  const auto on_gpu = nd::to_device(a);
  const double expected = nd::variance(nd::cast<double>(a + nd::transpose(a))).item();
  EXPECT_NEAR(nd::variance(on_gpu + nd::transpose(on_gpu)).item(), expected, 1e-5);
}

TEST_F(LargeLayouts, BytesInShortRuns) {
  const auto a = digits<std::uint8_t>({61, 37, 45, 43});
  const auto turned = [](const auto& x) { return nd::flip(nd::transpose(x, {2, 0, 3, 1}), 2); };
  EXPECT_TRUE(agrees_with_host("bricks", [&](const auto& x) { return nd::expr(turned(x)); }, a));
  EXPECT_TRUE(agrees_with_host("bricks", [&](const auto& x) { return nd::sum(x, {0, 2}); }, a));
  EXPECT_TRUE(agrees_with_host(
      "bricks", [&](const auto& x) { return nd::cumsum(turned(x), 1); },
      digits<std::uint8_t>({61, 137, 45, 83})));
}

TEST_F(LargeLayouts, ShortOutputRowsThatEndInsideSectors) {
  const auto turned = [](const auto& x) { return nd::expr(nd::transpose(x, {2, 3, 1, 4, 0})); };
  EXPECT_TRUE(agrees_with_host("bricks", turned, digits<float>({21, 131, 37, 9, 5})));
}

TEST_F(LargeLayouts, InputsThatEachRunAlongAnotherAxis) {
  const auto sum = [](const auto& x) {
    return nd::transpose(x, {0, 2, 1}) + nd::transpose(x, {2, 1, 0}) * 4;
  };
  EXPECT_TRUE(agrees_with_host("bricks", sum, digits<float>({167, 167, 167})));
}

TEST_F(LargeLayouts, RaggedRowsAndColumns) {
  const auto a = digits<float>({3001, 1421});
  EXPECT_TRUE(agrees_with_host("bricks", [](const auto& x) { return nd::sum(x, 1); }, a));
  EXPECT_TRUE(agrees_with_host("reduction", [](const auto& x) { return nd::argmax(x, 1); }, a));

  const auto on_gpu = nd::to_device(a);
  auto variances = nd::device_ndarray<float, 1>::from_shape({1421});
  EXPECT_TRUE(runs_on("bricks", variances, nd::variance(on_gpu, {0})));
  variances = nd::variance(on_gpu, {0});
  const auto expected = nd::variance(nd::cast<double>(a), {0});
  EXPECT_LT(nd::amax(nd::abs(nd::to_host(variances) - expected)).item(), 1e-5);
}

TEST_F(LargeLayouts, ShortColumnsOfBytes) {
  const auto down = [](const auto& x) { return nd::sum(x, 0); };
  EXPECT_TRUE(agrees_with_host("contiguous", down, digits<std::uint8_t>({2, 2200001})));
  EXPECT_TRUE(agrees_with_host("bricks", down, digits<std::uint8_t>({20, 220001})));
}

TEST_F(LargeLayouts, RaggedSplitsOfFewResultsAndOfMany) {
  const auto down = [](const auto& x) { return nd::sum(x, 0); };
  EXPECT_TRUE(agrees_with_host("bricks", down, digits<float>({900001, 9})));
  EXPECT_TRUE(agrees_with_host("bricks", down, digits<std::int16_t>({200001, 97})));
  const auto along = [](const auto& x) { return nd::sum(x, 1); };
  EXPECT_TRUE(agrees_with_host("reduction", along, digits<std::int32_t>({3, 9000001})));
}

TEST_F(LargeLayouts, ALongRowAddedToAFew) {
  const auto sum = [](const auto& x, const auto& row) { return x + row; };
  EXPECT_TRUE(
      agrees_with_host("bricks", sum, digits<float>({3, 3300001}), digits<float>({3300001})));
}

// Bricks overlap here, so each computes elements that its neighbour has already updated.
TEST_F(LargeLayouts, AnUpdateInPlaceHappensOnce) {
  const auto a = digits<std::int16_t>({2111, 2099});
  const auto b = digits<std::int16_t>({2099, 2111});
  auto updated = nd::to_device(a);
  const auto addend = nd::flip(nd::transpose(nd::to_device(b)), 0);
  EXPECT_TRUE(runs_on("bricks", updated, updated + addend));
  updated += addend;
  EXPECT_TRUE(nd::all(nd::to_host(updated) == a + nd::flip(nd::transpose(b), 0)).item());
}

TEST_F(LargeLayouts, ScansOfATransposeWithFewLines) {
  const auto along = [](const auto& x) { return nd::cumsum(nd::transpose(x), 1); };
  EXPECT_TRUE(agrees_with_host("bricks", along, digits<float>({1101, 4099})));
}

TEST_F(LargeLayouts, BricksScanInPlace) {
  const auto a = digits<float>({20001, 45, 5});
  auto scanned = nd::to_device(a);
  EXPECT_TRUE(runs_on("bricks", scanned, nd::cumsum(scanned, 1)));
  scanned = nd::cumsum(scanned, 1);
  EXPECT_TRUE(nd::all(nd::to_host(scanned) == nd::cumsum(a, 1)).item());
}

TEST_F(LargeLayouts, TallRaggedColumnsAreScannedOnceInPlaceOrNot) {
  const auto down = [](const auto& x) { return nd::cumsum(x, -2); };
  EXPECT_TRUE(agrees_with_host("scan", down, digits<double>({2, 4500, 131})));
  const auto a = digits<float>({9001, 301});
  EXPECT_TRUE(agrees_with_host("scan", down, a));
  auto scanned = nd::to_device(a);
  scanned = down(scanned);
  EXPECT_TRUE(nd::all(nd::to_host(scanned) == down(a)).item());
}

TEST_F(LargeLayouts, TransposesOfMediumAndOfVeryManyRows) {
  const auto turned = [](const auto& x) { return nd::expr(nd::transpose(x)); };
  EXPECT_TRUE(agrees_with_host("tiled", turned, digits<float>({1501, 411})));
  EXPECT_TRUE(agrees_with_host("tiled", turned, digits<float>({300, 5, 412})));
  EXPECT_TRUE(agrees_with_host("tiled", turned, digits<float>({301, 5, 411})));
  EXPECT_TRUE(agrees_with_host("tiled", turned, digits<nd::half>({301, 5, 411})));
  EXPECT_TRUE(agrees_with_host("tiled", turned, digits<nd::half>({40001, 389})));
  EXPECT_TRUE(agrees_with_host("tiled", turned, digits<std::uint8_t>({2001, 2103})));
}

}  // namespace
