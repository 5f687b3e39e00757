// Large additions by offset, which the GPU sums in shared memory, against a plain loop.
#include <complex>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "indexed/formulas.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

using on_gpu = nd::space::device;
using label_list = std::vector<int>;

/// Seeded labels, of which about `favoured` in 100 name the last bin.
label_list random_labels(int count, int bins, unsigned favoured = 0) {
  std::mt19937 generator(count + bins);
  label_list labels(count);
  for (int& label : labels)
    label = generator() % 100 < favoured ? bins - 1 : static_cast<int>(generator() % bins);
  return labels;
}

/// Small whole numbers, whose sums are exact in any order.
int weight_at(std::int64_t position) { return static_cast<int>(position % 7) - 2; }

template <class T>
nd::device_ndarray<T, 1> weights(std::int64_t count) {
  return nd::arange(count) % 7 - 2;
}

numbers counts_of(const label_list& labels, int bins) {
  std::vector<int> counts(bins);
  for (const int label : labels) ++counts[label];
  return as_numbers(counts);
}

numbers sums_of(const label_list& labels, int bins, int width = 1) {
  std::vector<int> sums(static_cast<std::size_t>(bins) * width);
  for (std::int64_t i = 0; i < std::ssize(labels) * width; ++i)
    sums[std::int64_t{labels[i / width]} * width + i % width] += weight_at(i);
  return as_numbers(sums);
}

class KernelFamiliesOfBins : public OnGpu {
 protected:
  void TearDown() override { nd::detail::current_tuning = {}; }

  static void expect_counts_and_sums(int bins, unsigned favoured) {
    SCOPED_TRACE(testing::Message() << bins << " bins, " << favoured << "% in one");
    const label_list labels = random_labels(70001, bins, favoured);
    const auto indices = array_of<on_gpu>(labels);
    EXPECT_TRUE(holds(nd::bincount(indices, bins), counts_of(labels, bins)));
    EXPECT_TRUE(holds(nd::bincount(indices, weights<float>(70001), bins), sums_of(labels, bins)));
  }

  /// Every other element of the destination must stay as it is.
  template <class T>
  static void expect_type_adds(int bins) {
    const label_list labels = random_labels(40003, bins);
    const auto indices = array_of<on_gpu>(labels);
    nd::device_ndarray<T, 2> sums = nd::zeros<T>({bins, 2});
    nd::scatter_add(nd::view(sums, nd::all(), 1), indices, weights<T>(40003));
    nd::scatter_add(nd::view(sums, nd::all(), 1), indices, 2);
    std::vector<int> totals(2 * static_cast<std::size_t>(bins));
    for (int i = 0; i < 40003; ++i)
      totals[2 * labels[i] + 1] += std::is_same_v<T, bool> ? 1 : weight_at(i) + 2;
    numbers expected;
    for (const int total : totals) expected.emplace_back(static_cast<T>(total));
    EXPECT_TRUE(holds(sums, expected)) << bins << " bins";
  }

  template <class... T>
  static void expect_types_add() {
    for (const int bins : {3001, 90001}) (expect_type_adds<T>(bins), ...);
  }

  static void expect_rows_add(int bins, int width, unsigned favoured = 0, int count = 100000) {
    const int rows = count / width;
    const label_list labels = random_labels(rows, bins, favoured);
    nd::device_ndarray<float, 2> sums = nd::zeros<float>({bins, width});
    const auto points = weights<float>(std::int64_t{rows} * width);
    nd::scatter_add(sums, array_of<on_gpu>(labels), nd::reshape_view(points, {rows, width}), 0);
    EXPECT_TRUE(holds(sums, sums_of(labels, bins, width))) << bins << " x " << width;
  }
};

TEST_F(KernelFamiliesOfBins, FewBins) {
  for (const int bins : {1, 2, 31, 256, 1000}) {
    for (const unsigned favoured : {0, 60, 100}) expect_counts_and_sums(bins, favoured);
  }
}

// Some of these just fit in one GPU's shared memory or another's, and some just do not.
TEST_F(KernelFamiliesOfBins, ManyBins) {
  for (const int bins : {16127, 29055, 29056, 58111, 58112, 300007})
    expect_counts_and_sums(bins, bins % 2 * 60);
  expect_counts_and_sums(300007, 100);
}

TEST_F(KernelFamiliesOfBins, SmallIntegers) { expect_types_add<bool, std::int8_t>(); }
TEST_F(KernelFamiliesOfBins, LargeIntegers) { expect_types_add<int, std::uint64_t>(); }
TEST_F(KernelFamiliesOfBins, SmallFloats) { expect_types_add<nd::half, nd::bfloat16>(); }
TEST_F(KernelFamiliesOfBins, ComplexNumbers) {
  expect_types_add<std::complex<float>, std::complex<double>>();
}

TEST_F(KernelFamiliesOfBins, Rows) {
  for (const int width : {3, 8, 50, 64}) {
    for (const int bins : {5, 200}) expect_rows_add(bins, width);
  }
  expect_rows_add(200, 64, 100);
}

TEST_F(KernelFamiliesOfBins, RowsOfALargeTable) {
  for (const int width : {51, 70, 300}) {
    for (const unsigned favoured : {0, 100}) expect_rows_add(2000, width, favoured);
  }
  for (const int width : {3, 8, 11}) expect_rows_add(30000, width, 30);
  expect_rows_add(2000, 51, 30, 1500000);  // threads then take several items
}

TEST_F(KernelFamiliesOfBins, Columns) {
  const auto points = weights<float>(20000 * 5);
  const auto columns = nd::transpose(nd::reshape_view(points, {20000, 5}));
  for (const int bins : {7, 30000}) {
    const label_list labels = random_labels(20000, bins, 50);
    nd::device_ndarray<float, 2> sums = nd::zeros<float>({5, bins});
    nd::scatter_add(sums, array_of<on_gpu>(labels), columns, 1);
    EXPECT_TRUE(holds(nd::transpose(sums), sums_of(labels, bins, 5))) << bins;
  }
}

TEST_F(KernelFamiliesOfBins, AnyStrides) {
  const label_list labels = random_labels(301 * 457, 256);
  const auto bytes = array_of<on_gpu, std::uint8_t>({labels.begin(), labels.end()});
  const auto all = nd::reshape_view(bytes, {301, 457});
  const auto expect_counts = [](const auto& part) {
    label_list seen;
    for (const number& label : values_of(part)) seen.push_back(static_cast<int>(label.re));
    EXPECT_TRUE(holds(nd::bincount(part, 256), counts_of(seen, 256)));
  };
  expect_counts(nd::transpose(all));
  expect_counts(nd::view(all, nd::range(1, -1), nd::range(3, -2)));
  expect_counts(nd::view(all, nd::all(), nd::range(455, 0, -1)));
  expect_counts(nd::view(all, nd::all(), nd::range(1, 457, 3)));
  expect_counts(nd::broadcast(nd::view(all, nd::all(), nd::range(0, 1)), {301, 457}));
  expect_counts(nd::adapt<on_gpu>(bytes.data() + 3, std::array<std::int64_t, 2>{299, 457}));
  expect_counts(nd::cumsum(nd::cast<int>(all), 1) % 256);
}

TEST_F(KernelFamiliesOfBins, OlderGpusAndWideIndices) {
  nd::detail::current_tuning.pretended = &nd::detail::t4;
  nd::detail::current_tuning.narrow_index_limit = 1000;
  for (const int bins : {256, 20000}) expect_counts_and_sums(bins, 30);
  expect_rows_add(200, 64);
}

TEST_F(KernelFamiliesOfBins, ABadIndexIsReportedAndSkipped) {
  label_list labels = random_labels(50000, 10);
  const int last = std::exchange(labels.back(), 10);
  nd::device_ndarray<int, 1> counts = nd::zeros<int>({10});
  const auto indices = array_of<on_gpu>(labels);
  const auto add = [&] {
    nd::scatter_add(counts, indices, 1);
    nd::synchronize();
  };
  EXPECT_TRUE(throws<nd::index_error>(add, {"scatter_add", "index 10"}));
  labels.back() = last;
  nd::scatter_add(counts, {last}, 1);
  EXPECT_TRUE(holds(counts, counts_of(labels, 10)));
}

TEST_F(KernelFamiliesOfBins, BytesWithEveryBinCanBeCaptured) {
  const label_list labels = random_labels(50000, 256);
  const auto bytes = array_of<on_gpu, std::uint8_t>({labels.begin(), labels.end()});
  auto counts = nd::device_ndarray<std::int64_t, 1>::from_shape({256});
  const nd::graph count = nd::capture([&] { nd::copy(counts, nd::bincount(bytes, 256)); });
  count.launch();
  count.launch();
  EXPECT_TRUE(holds(counts, counts_of(labels, 256)));
}

class LargeBins : public OnGpu {};

TEST_F(LargeBins, BincountFindsItsLength) {
  for (const int bins : {77, 16000, 16001}) {
    const label_list labels = random_labels(4500001, bins);
    const auto indices = array_of<on_gpu>(labels);
    EXPECT_TRUE(holds(nd::bincount(indices), counts_of(labels, bins)));
    EXPECT_TRUE(holds(nd::bincount(indices, 20000), counts_of(labels, 20000)));
    EXPECT_TRUE(holds(nd::bincount(indices, weights<float>(4500001)), sums_of(labels, bins)));
    EXPECT_TRUE(throws<nd::index_error>([&] { nd::bincount(indices - 1); }, {"-1", "negative"}));
  }
  const label_list labels = random_labels(4500001, 128);
  const nd::device_ndarray<std::int8_t, 1> bytes = array_of<on_gpu>(labels);
  EXPECT_TRUE(holds(nd::bincount(bytes), counts_of(labels, 128)));
  EXPECT_TRUE(
      throws<nd::index_error>([&] { nd::bincount(nd::cast<std::int8_t>(-bytes)); }, {"-127"}));
}

TEST_F(LargeBins, CountsAndSpansPassThirtyTwoBits) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 10;
  EXPECT_TRUE(holds(nd::histogram(nd::ones<float>({size}), 2, 0, 1), {0, size}));
  nd::device_ndarray<std::uint8_t, 1> bytes = nd::zeros<std::uint8_t>({size});
  nd::scatter_add(bytes, nd::arange<std::int64_t>(50000) % 2 * (std::int64_t{1} << 32) + 3, 1);
  EXPECT_TRUE(holds(nd::take(bytes, {3, -7, -6}), {25000 % 256, 25000 % 256, 0}));
}

TEST(BinsOffline, EveryVariantFitsAndCompiles) {
  using namespace nd::detail;
  const node_ptr places = access::node(counting<nd::space::host, std::int64_t>({50001}));
  const auto expect_compiles = [&]<class T>(T, std::int64_t bins, const node_ptr& values,
                                            int architecture, const char* variant) {
    const node_ptr target = access::node(nd::host_ndarray<public_t<T>, 1>::from_shape({bins}));
    const node_ptr effect = applied<ops::add_at, u64, i64, i64, T>(
        {address_node(node::kind::target, target), places, constant(bins), values});
    const plan chosen = compile_effect_offline(effect, architecture);
    EXPECT_STREQ(chosen.kind->name, "bins");
    EXPECT_EQ(chosen.variant, variant);
    EXPECT_LT(chosen.shared_bytes,
              gpu_of_architecture(architecture).shared_bytes_per_multiprocessor);
  };
  expect_compiles(i64{}, 50000, constant(i64{1}), 90, "table");
  expect_compiles(bool{}, 50000, constant(true), 75, "cache");
  expect_compiles(c128{}, 50000, constant(c128{1, 2}), 120, "table");
  expect_compiles(f16{}, 256, converted_node<nd::half, i64>(places), 75, "table");
  expect_compiles(i8{}, 50000, converted_node<i8, i64>(places), 80, "cache");
  for (const auto& [bins, variant] : {std::pair(3000, "table"), std::pair(50000, "cache")})
    expect_compiles(c64{}, bins, converted_node<std::complex<float>, i64>(places), 90, variant);
}

TEST(BinsOffline, RowsOfALargeTableFitAnOlderGpu) {
  using namespace nd::detail;
  const node_ptr labels = access::node(counting<nd::space::host, std::int64_t>({1000, 1}));
  const node_ptr table = access::node(nd::host_ndarray<float, 1>::from_shape({64000}));
  const node_ptr rows = access::node(counting<nd::space::host, float>({1000, 64}));
  const node_ptr effect = applied<ops::add_at, u64, i64, i64, f32>(
      {address_node(node::kind::target, table), stepped(along(rows->shape(), 1), labels, 64),
       constant(i64{64000}), rows});
  EXPECT_NE(describe(compile_effect_offline(effect, 75)).find("deals_lanes=1"), std::string::npos);
}

}  // namespace
