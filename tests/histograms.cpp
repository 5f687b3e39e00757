// bincount and histogram, against a search through the edges.
#include <algorithm>
#include <cstdint>
#include <vector>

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
  EXPECT_EQ(compile_offline(bin_node(values, values)), 1);
}

}  // namespace
