// filter and flatnonzero on the GPU, against a plain loop.
#include <cuda_runtime_api.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "indexed/filter.hpp"
#include "indexed/formulas.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

using on_gpu = nd::space::device;

/// Seeded numbers from 0 to 99.
template <class T>
nd::device_ndarray<T, 1> percentages(int count) {
  std::mt19937 generator(count);
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(generator() % 100);
  return array_of<on_gpu>(values);
}

template <class E, class Mask>
testing::AssertionResult selects(const E& source, const Mask& mask) {
  const numbers values = values_of(source);
  const numbers marks = values_of(nd::broadcast(mask, source.shape()));
  numbers kept;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (marks[i] != 0) kept.push_back(values[i]);
  }
  return holds(nd::filter(source, mask), kept);
}

template <class Mask>
testing::AssertionResult locates(const Mask& mask) {
  const numbers marks = values_of(mask);
  numbers positions;
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] != 0) positions.emplace_back(i);
  }
  return holds(nd::flatnonzero(mask), positions);
}

class KernelFamiliesOfSelection : public OnGpu {
 protected:
  void TearDown() override { nd::detail::current_tuning = {}; }

  template <class T>
  static void expect_type_is_kept() {
    for (const int count : {1, 33, 70001}) {
      const auto values = percentages<T>(count);
      const auto keys = percentages<std::uint8_t>(count);
      for (const int share : {0, 1, 50, 100})
        EXPECT_TRUE(selects(values, keys < share)) << share << "% of " << count;
    }
  }

  template <class T>
  static void expect_any_strides() {
    const auto values = percentages<T>(131 * 457);
    const auto all = nd::reshape_view(values, {131, 457});
    const auto expect_part = [](const auto& part) {
      EXPECT_TRUE(selects(part, part < 40));
      EXPECT_TRUE(locates(part < 40));
    };
    expect_part(nd::transpose(all));
    expect_part(nd::view(all, nd::range(1, -1), nd::range(3, -2)));
    expect_part(nd::view(all, nd::all(), nd::range(455, 0, -1)));
    expect_part(nd::view(all, nd::all(), nd::range(1, 457, 3)));
    expect_part(nd::view(all, nd::all(), nd::range(2, 5)));
    expect_part(nd::adapt<on_gpu>(values.data() + 3, std::array<std::int64_t, 2>{129, 457}));
    EXPECT_TRUE(selects(all, nd::view(all, nd::all(), nd::range(0, 1)) < 50));
  }
};

TEST_F(KernelFamiliesOfSelection, Bytes) { expect_type_is_kept<std::uint8_t>(); }
TEST_F(KernelFamiliesOfSelection, Halves) { expect_type_is_kept<nd::half>(); }
TEST_F(KernelFamiliesOfSelection, Floats) { expect_type_is_kept<float>(); }
TEST_F(KernelFamiliesOfSelection, Doubles) { expect_type_is_kept<double>(); }
TEST_F(KernelFamiliesOfSelection, ComplexNumbers) { expect_type_is_kept<std::complex<double>>(); }
TEST_F(KernelFamiliesOfSelection, StridedBytes) { expect_any_strides<std::uint8_t>(); }
TEST_F(KernelFamiliesOfSelection, StridedFloats) { expect_any_strides<float>(); }

// Some warps start with an item that lies past the end of its row.
TEST_F(KernelFamiliesOfSelection, PositionsInRaggedRows) {
  const auto expect_positions = [](const auto& values, int width) {
    const auto all = nd::reshape_view(values, {3000, 521});
    const auto positions = nd::flatnonzero(nd::view(all, nd::all(), nd::range(0, width)));
    ASSERT_EQ(positions.size(), 3000 * width);
    EXPECT_TRUE(nd::all(positions == nd::arange(positions.size())).item()) << width;
  };
  const nd::device_ndarray<float, 1> floats = nd::ones<float>({3000 * 521});
  const nd::device_ndarray<bool, 1> marks = floats;
  for (const int width : {66, 67, 70, 71, 259, 263, 270}) {
    expect_positions(floats, width);
    expect_positions(marks, width);
  }
}

TEST_F(KernelFamiliesOfSelection, FoldsAndFormulas) {
  const auto a = percentages<int>(50001);
  EXPECT_TRUE(selects(nd::cumsum(a), a > nd::mean(a)));
  EXPECT_TRUE(selects(nd::arange<std::int64_t>(50001) * 3, a < 50));
  EXPECT_TRUE(selects(nd::full<float>({50001}, 2), a < 50));
  const auto noise = nd::random::rand<float>({50001});
  EXPECT_TRUE(selects(nd::view(noise, nd::range(1, 50001)), nd::view(a, nd::range(0, 50000)) < 50));
  EXPECT_TRUE(selects(nd::sum(a), nd::sum(a) > 0));
  EXPECT_TRUE(locates(nd::view(a, nd::range(0, 0))));
}

TEST_F(KernelFamiliesOfSelection, OlderGpusAndWideIndices) {
  nd::detail::current_tuning.pretended = &nd::detail::t4;
  nd::detail::current_tuning.narrow_index_limit = 1000;
  const auto a = percentages<float>(300007);
  EXPECT_TRUE(selects(a, a < 50));
  EXPECT_TRUE(locates(a < 50));
}

TEST_F(KernelFamiliesOfSelection, CannotBeCaptured) {
  const auto a = percentages<float>(10);
  EXPECT_TRUE(throws<nd::capture_error>([&] { nd::capture([&] { nd::filter(a, a < 50); }); },
                                        {"filter", "waits"}));
}

class LargeSelections : public OnGpu {};

// The first room for the positions in so long a mask is too small if most are kept.
TEST_F(LargeSelections, SparseAndDenseMasks) {
  const auto keys = percentages<std::uint8_t>(1201 * 1001);
  for (const int share : {1, 10, 90}) EXPECT_TRUE(locates(keys < share));
  const auto turned = nd::transpose(nd::reshape_view(keys, {1201, 1001}));
  EXPECT_TRUE(selects(turned, turned < 50));
  const auto managed = nd::to<nd::space::managed>(keys);
  EXPECT_TRUE(selects(managed, managed < 90));
  EXPECT_TRUE(locates(managed < 90));
}

TEST_F(LargeSelections, ASmallResultHoldsLittleMemory) {
  const auto a = percentages<float>(1000000);
  for (const int share : {0, 1, 30, 50}) {
    nd::device_ndarray<float, 1> kept;
    const nd::statistics cost = cost_of([&] { kept = nd::filter(a, a < share); });
    EXPECT_LE(cost.bytes_in_use, 3 * kept.size() * 4) << share;
  }
}

/// Stands for a GPU that has only so much memory left.
struct scarce_memory final : nd::device_allocator {
  explicit scarce_memory(std::size_t bytes) : left(bytes) {}

  void* allocate(std::size_t bytes, cudaStream_t on) override {
    void* block = nullptr;
    if (bytes > left || cudaMallocAsync(&block, bytes, on) != cudaSuccess) return nullptr;
    left -= bytes;
    return block;
  }
  void deallocate(void* block, std::size_t bytes, cudaStream_t on) noexcept override {
    left += bytes;
    cudaFreeAsync(block, on);
  }

  std::size_t left;
};

// The first room does not fit, or leaves too little for the exact copy or for a temporary.
TEST_F(LargeSelections, OnlyTheResultNeedsToFit) {
  const auto a = percentages<float>(1201 * 1001);
  const auto expect_fits = [](const auto& source) {
    const numbers expected = values_of(nd::filter(source, source < 20));
    for (const double share : {0.25, 1.1}) {
      nd::device_ndarray<float, 1> kept;
      nd::set_device_allocator(
          std::make_shared<scarce_memory>(static_cast<std::size_t>(share * 4 * 1201 * 1001)));
      EXPECT_NO_THROW(kept = nd::filter(source, source < 20)) << share;
      nd::set_device_allocator(nullptr);
      EXPECT_TRUE(holds(kept, expected)) << share;
    }
  };
  expect_fits(a);
  expect_fits(nd::transpose(nd::reshape_view(a, {1201, 1001})));
}

TEST_F(LargeSelections, BroadcastOperandsTakeLittleRoom) {
  const nd::device_ndarray<int, 1> a = nd::arange<int>(40000);
  const auto column = nd::view(a, nd::all(), nd::newaxis());
  nd::trim();
  const std::int64_t held = nd::pool_stats().device.bytes_held;
  EXPECT_TRUE(nd::all(nd::filter(column + a, column == a) == 2 * a).item());
  EXPECT_LT(nd::pool_stats().device.bytes_held - held, 256 << 20);
}

// So many tiles use every level of the tree of counters.
TEST_F(LargeSelections, PositionsPassThirtyTwoBits) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 10;
  const auto positions = nd::flatnonzero(nd::arange(size) % 1001 == 0);
  ASSERT_EQ(positions.size(), (size + 1000) / 1001);
  EXPECT_TRUE(nd::all(positions == nd::arange(positions.size()) * 1001).item());
}

TEST(SelectionOffline, EverySizeCompiles) {
  using namespace nd::detail;
  const node_ptr bytes = access::node(counting<nd::space::host, std::uint8_t>({50001}));
  const node_ptr total = access::node(nd::host_ndarray<std::int64_t, 0>(0));
  const auto expect_compiles = [&]<class T>(T, const node_ptr& values, int architecture) {
    const node_ptr room = access::node(nd::host_ndarray<T, 1>::from_shape({50001}));
    const node_ptr effect = kept_node(room, total, values, converted_node<bool, u8>(bytes));
    EXPECT_STREQ(compile_effect_offline(effect, architecture).kind->name, "selection");
  };
  expect_compiles(u8{}, bytes, 75);
  expect_compiles(i64{}, along(bytes->shape(), 0), 90);
  expect_compiles(std::complex<double>{}, converted_node<std::complex<double>, u8>(bytes), 120);
}

}  // namespace
