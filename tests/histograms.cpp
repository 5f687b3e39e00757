// bincount and histogram, against a search through the edges.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "indexed/formulas.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
class Histograms : public InSpace<Space> {};
TYPED_TEST_SUITE(Histograms, BothProcessors);

TYPED_TEST(Histograms, Bincount) {
  const auto values = array_of<TypeParam, std::uint8_t>({1, 3, 1, 0});
  EXPECT_TRUE(holds(nd::bincount(values), {1, 2, 0, 1}));
  EXPECT_TRUE(holds(nd::bincount(values, 6), {1, 2, 0, 1, 0, 0}));
  EXPECT_TRUE(holds(nd::bincount(values, nd::arange(4) / 2.0), {1.5, 1, 0, 0.5}));
  EXPECT_TRUE(holds(nd::bincount(counting<TypeParam>({0}), 2), {0, 0}));
  EXPECT_TRUE(holds(nd::bincount(nd::transpose(counting<TypeParam>({900, 400})) % 3),
                    {120000, 120000, 120000}));
}

// Values that lie exactly on edges show whether rounding puts them in the bin that NumPy would.
TYPED_TEST(Histograms, EqualBinsAgreeWithTheirEdges) {
  constexpr int bins = 49;
  const auto edges = nd::eval<nd::space::host>(nd::linspace(-0.3, 1.1, bins + 1));
  std::vector<double> values(edges.begin(), edges.end());
  for (const double edge : edges) values.push_back(std::nextafter(edge, -1));
  for (int i = 0; i < 200000; ++i) values.push_back(i * 1e-5 - 0.5);
  std::vector<int> expected(bins);
  for (const double value : values) {
    const auto after = std::upper_bound(edges.data(), edges.data() + bins, value) - edges.data();
    if (after > 0 && value <= 1.1) ++expected[after - 1];
  }
  values.insert(values.end(), {not_a_number, infinite, -infinite});
  const auto a = array_of<TypeParam>(values);
  EXPECT_TRUE(holds(nd::histogram(a, bins, -0.3, 1.1), as_numbers(expected)));
  EXPECT_TRUE(holds(nd::histogram(a, nd::to<TypeParam>(edges)), as_numbers(expected)));
}

/// Whether each edge and the floats beside it fall where a search through the edges puts them.
template <class Space, class T>
testing::AssertionResult bins_agree_with_edges(int bins, double left, double right) {
  const double width = (right - left) / bins;
  std::vector<T> edges;
  for (int i = 0; i <= bins; ++i) {
    const volatile double steps = i * width;  // not to be contracted
    edges.push_back(static_cast<T>(i < bins ? steps + left : right));
  }
  constexpr T far = std::numeric_limits<T>::infinity();
  std::vector<T> values;
  std::vector<int> expected(bins);
  for (const T edge : edges) {
    for (const T value : {edge, std::nextafter(edge, -far), std::nextafter(edge, far),
                          static_cast<T>(edge + width / 2)}) {
      values.push_back(value);
      const auto after = std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin();
      if (after > 0 && value <= edges.back()) ++expected[after - 1];
    }
  }
  return holds(nd::histogram(array_of<Space, T>(values), bins, left, right), as_numbers(expected));
}

// Wide bins are found from their nearest edge, so these go from very wide to barely wide enough.
TYPED_TEST(Histograms, BinsOfEveryWidthAgreeWithTheirEdges) {
  EXPECT_TRUE((bins_agree_with_edges<TypeParam, float>(1 << 19, -0.3, 1.1)));
  for (const int bins : {1, 7, 1000, 30011}) {
    EXPECT_TRUE((bins_agree_with_edges<TypeParam, float>(bins, -0.3, 1.1))) << bins;
    EXPECT_TRUE((bins_agree_with_edges<TypeParam, double>(bins, -1e300, 3e299))) << bins;
  }
  for (const int bins : {3, 1000, 3990, 4200, 15000})
    EXPECT_TRUE((bins_agree_with_edges<TypeParam, float>(bins, 1000.1, 1001.1))) << bins;
  EXPECT_TRUE((bins_agree_with_edges<TypeParam, float>(10, -3e38, 3e38)));
  EXPECT_TRUE((bins_agree_with_edges<TypeParam, float>(10, 0, 1e-41)));
}

// So many values are first placed in an even grid.
TYPED_TEST(Histograms, ManyValuesBetweenUnevenEdges) {
  constexpr int repeats = 1500;
  std::vector<float> values = {-1e38F, 1e38F, 0};
  for (int i = 0; i < 3000; ++i) values.push_back(std::exp2(static_cast<float>(i) / 100) - 2);
  const auto expect_agreement = [&](const std::vector<double>& edges) {
    std::vector<int> expected(edges.size() - 1);
    for (const float value : values) {
      const auto after = std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin();
      if (after > 0 && value <= edges.back()) expected[after - 1] += repeats;
    }
    auto with_nan = values;
    with_nan.push_back(static_cast<float>(not_a_number));
    const auto row = array_of<TypeParam>(with_nan);
    const auto many = nd::broadcast(row, {repeats, row.size()});
    EXPECT_TRUE(holds(nd::histogram(many, array_of<TypeParam>(edges)), as_numbers(expected)));
  };
  expect_agreement({values.begin() + 10, values.end() - 10});
  expect_agreement({-infinite, -0.1, 0, 0, 0.1, 14, 1e5, infinite});
  expect_agreement({-infinite, infinite});
  expect_agreement({-infinite, 0, infinite});
  expect_agreement({-0x1p127, 0, 0x1p127});
  expect_agreement({0, 0x1p-149, 0x1p-148});
  expect_agreement({0, 0});
}

// The counts are NumPy's.
TYPED_TEST(Histograms, RangesEdgesAndWeights) {
  const auto a = array_of<TypeParam>({1, 2, 2, 5});
  EXPECT_TRUE(holds(nd::histogram(a, 4), {1, 2, 0, 1}));
  EXPECT_TRUE(holds(nd::histogram(a, 2, a * 0.5), {2.5, 2.5}));
  EXPECT_TRUE(holds(nd::histogram(a, 2, a, 0, 4), {1, 4}));
  EXPECT_TRUE(holds(nd::histogram(nd::ones_like(a), 3), {0, 4, 0}));
  EXPECT_TRUE(holds(nd::histogram(counting<TypeParam>({0}), 2), {0, 0}));
  const auto edges = array_of<TypeParam, double>({-infinite, 2, 2, 5});
  EXPECT_TRUE(holds(nd::histogram(a, edges), {1, 0, 3}));
  EXPECT_TRUE(holds(nd::histogram(a, edges, a), {1, 0, 9}));
}

// The counts are NumPy's, which rounds limits and edges to the values' type.
TYPED_TEST(Histograms, EdgesHaveThePrecisionOfTheValues) {
  EXPECT_TRUE(
      holds(nd::histogram(array_of<TypeParam, float>({0.1F, 0.2F, 0.3F}), 2, 0.1, 0.3), {1, 2}));
  const auto tenths = nd::eval<TypeParam>(nd::arange(11) / 10.0);
  const numbers one_each = {1, 1, 1, 1, 1, 1, 1, 1, 1, 2};
  EXPECT_TRUE(holds(nd::histogram(nd::cast<float>(tenths), 10, 0, 1), one_each));
  EXPECT_TRUE(holds(nd::histogram(nd::cast<nd::half>(tenths), 10, 0, 1), one_each));
  EXPECT_TRUE(holds(nd::histogram(nd::cast<float>(tenths), 10), {1, 1, 1, 1, 1, 1, 1, 1, 2, 1}));
  EXPECT_TRUE(throws<nd::error>([&] { nd::histogram(nd::cast<nd::half>(tenths), 3000, 0, 1); },
                                {"too narrow", "float16"}));
}

TYPED_TEST(Histograms, BadInputIsRefused) {
  const auto a = array_of<TypeParam>({1, -2, 3});
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::bincount(a); }, {"bincount", "-2"}));
  EXPECT_TRUE(
      throws<nd::index_error>([&] { nd::bincount(nd::cast<std::uint64_t>(a)); }, {"large"}));
  EXPECT_TRUE(
      throws<nd::shape_error>([&] { nd::bincount(a * a, nd::arange(2)); }, {"(2,)", "(3,)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::histogram(a, 0); }, {"0 bins"}));
  EXPECT_TRUE(throws<nd::error>([&] { nd::histogram(a, 2, 3, 1); }, {"backwards"}));
  EXPECT_TRUE(throws<nd::error>([&] { nd::histogram(nd::sqrt(a), 2); }, {"not finite"}));
  EXPECT_TRUE(throws<nd::error>([&] { nd::histogram(a, 100, 1e16, 1e16 + 2); }, {"too narrow"}));
  EXPECT_TRUE(throws<nd::error>([&] { nd::histogram(a, a); }, {"do not ascend"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::histogram(a, nd::arange(1)); }, {"1 edges"}));
}

TEST(HistogramsOffline, BinsCompile) {
  using namespace nd::detail;
  const node_ptr values = access::node(counting<nd::space::host, double>({50000}));
  EXPECT_EQ(compile_offline(bin_node(values, 10, {0, 1})), 1);
  const node_ptr floats = converted_node<float, double>(values);
  EXPECT_EQ(compile_offline(bin_node(floats, 10, {0, 1, true})), 1);
  EXPECT_EQ(compile_offline(bin_node(converted_node<nd::half, double>(values), 10, {0, 1})), 1);
  const std::vector<double> known = {0, 1, 2};
  const node_ptr edges = access::node(array_of<nd::space::host>(known));
  EXPECT_EQ(compile_offline(bin_node(values, edges, known)), 1);
  const node_ptr many = zeros_node(dtype::float32, std::array<i64, 1>{1 << 22});
  EXPECT_EQ(compile_offline(bin_node(many, edges, known)), 4);
}

}  // namespace
