// Sizes and addresses at which indices, grids and vector accesses go wrong.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::range;
using std::int64_t, std::uint8_t;

// A prime, so that an index which wraps at a power of two lands on another value.
constexpr int64_t period = 251;

template <class T, class Space>
void expect_exact_at_every_alignment() {
  constexpr int margin = 32;
  for (const int64_t n : {1, 37, 1031}) {
    for (int64_t j = 0; j < 16; ++j) {
      // The source ends with the slice, so that a memory checker sees any read past it.
      const auto a = counting<Space, T>({j + n});
      auto out = nd::ndarray<T, 1, Space>::from_shape({n + margin});
      for (int64_t k = 0; k < 16; ++k) {
        out.fill(77);
        nd::view(out, range(k, k + n)) = nd::view(a, range(j, j + n)) + 1;
        numbers expected(n + margin, 77);
        for (int64_t i = 0; i < n; ++i) expected[k + i] = static_cast<T>(j + i + 1);
        ASSERT_TRUE(holds(out, expected)) << "n " << n << ", j " << j << ", k " << k;
      }
    }
  }
}

template <class Space>
using Misalignment = InSpace<Space>;
TYPED_TEST_SUITE(Misalignment, BothProcessors);

TYPED_TEST(Misalignment, OneByte) { expect_exact_at_every_alignment<uint8_t, TypeParam>(); }
TYPED_TEST(Misalignment, TwoBytes) { expect_exact_at_every_alignment<std::int16_t, TypeParam>(); }
TYPED_TEST(Misalignment, FourBytes) { expect_exact_at_every_alignment<float, TypeParam>(); }
TYPED_TEST(Misalignment, EightBytes) { expect_exact_at_every_alignment<double, TypeParam>(); }

TEST(ComplexAlignment, TheCpuNeedsOnlyTheAlignmentOfTheParts) {
  auto parts = counting<nd::space::host, float>({6});
  auto* shifted = reinterpret_cast<std::complex<float>*>(parts.data() + 1);
  const auto z = nd::adapt<nd::space::host>(shifted, {2});
  z = nd::conj(z);
  EXPECT_TRUE(holds(parts, {0, 1, -2, 3, -4, 5}));
}

using extents = std::array<int64_t, 3>;

/// Counts the elements that are not `source + 1` inside the source's shape, or 0 outside it.
int64_t count_wrong(const nd::host_ndarray<uint8_t, 3>& padded,
                    const nd::host_view<const uint8_t, 3>& source) {
  const extents shape = source.shape();
  int64_t wrong = 0;
  for (int64_t i = 0; i <= shape[0]; ++i) {
    for (int64_t j = 0; j <= shape[1]; ++j) {
      for (int64_t k = 0; k <= shape[2]; ++k) {
        const bool inside = i < shape[0] && j < shape[1] && k < shape[2];
        wrong += padded(i, j, k) != (inside ? source(i, j, k) + 1 : 0);
      }
    }
  }
  return wrong;
}

template <class Space>
using LaunchLimits = InSpace<Space>;
TYPED_TEST_SUITE(LaunchLimits, BothProcessors);

TYPED_TEST(LaunchLimits, ALongAxisInAnyPositionIsWrittenInFull) {
  for (const int64_t length : {65535, 65536, 1 << 22}) {
    auto values = nd::host_ndarray<uint8_t, 1>::from_shape({4 * length});
    for (int64_t i = 0; i < 4 * length; ++i) values(i) = i % period;
    const auto stored = nd::to<TypeParam>(values);
    for (int axis = 0; axis < 3; ++axis) {
      extents shape = {2, 2, 2};
      shape[axis] = length;
      const extents row_major = {shape[1] * shape[2], shape[2], 1};
      const extents column_major = {1, shape[0], shape[0] * shape[1]};
      for (const extents& strides : {row_major, column_major}) {
        // The padding keeps the axes from merging.
        nd::ndarray<uint8_t, 3, TypeParam> padded =
            nd::zeros<uint8_t>({shape[0] + 1, shape[1] + 1, shape[2] + 1});
        nd::view(padded, range(0, -1), range(0, -1), range(0, -1)) =
            nd::adapt<TypeParam>(stored.data(), shape, strides) + 1;
        const auto source = nd::adapt<nd::space::host>(values.data(), shape, strides);
        EXPECT_EQ(count_wrong(nd::to_host(padded), source), 0)
            << "length " << length << ", axis " << axis << ", first stride " << strides[0];
      }
    }
  }
}

/// Two square arrays whose extents fit 32 bits while their sizes do not.
class Beyond32Bits : public OnGpu {
 protected:
  using matrix = nd::device_ndarray<uint8_t, 2>;
  static constexpr int64_t side = 65539;
  static constexpr int64_t size = side * side;

  void SetUp() override {
    OnGpu::SetUp();
    if (!nd::gpu_available()) return;
    try {
      a = matrix::from_shape({side, side});
      out = nd::zeros_like(a);
    } catch (const nd::memory_error&) {
      GTEST_SKIP() << "needs 9 GB of GPU memory";
    }
    nd::flatten(a) = nd::arange(size) % period;
  }

  /// Compares every element with a formula that repeats after `period` rows.
  static testing::AssertionResult follows(const matrix& actual,
                                          int64_t (*formula)(int64_t row, int64_t column)) {
    std::vector<uint8_t> expected(period * side);
    for (int64_t i = 0; i < period * side; ++i) expected[i] = formula(i / side, i % side);
    auto buffer = nd::pinned_ndarray<uint8_t, 2>::from_shape({period, side});
    for (int64_t first = 0; first < side; first += period) {
      const auto rows = nd::view(actual, range(first, first + period));
      nd::copy(nd::view(buffer, range(0, rows.shape(0))), rows);
      if (std::memcmp(buffer.data(), expected.data(), rows.size()) != 0) {
        return testing::AssertionFailure() << "wrong in the " << period << " rows from " << first;
      }
    }
    return testing::AssertionSuccess();
  }

  matrix a;
  matrix out;
};

TEST_F(Beyond32Bits, Contiguous) {
  out = a + 1;
  EXPECT_TRUE(follows(out, [](int64_t i, int64_t j) { return (i * side + j) % period + 1; }));
}

TEST_F(Beyond32Bits, Transposed) {
  out = nd::transpose(a) + 1;
  EXPECT_TRUE(follows(out, [](int64_t i, int64_t j) { return (j * side + i) % period + 1; }));
}

TEST_F(Beyond32Bits, Reversed) {
  out = nd::flip(a, 0);
  EXPECT_TRUE(
      follows(out, [](int64_t i, int64_t j) { return ((side - 1 - i) * side + j) % period; }));
}

TEST_F(Beyond32Bits, Broadcast) {
  out = nd::view(a, 0) ^ nd::view(a, nd::all(), range(0, 1));
  EXPECT_TRUE(
      follows(out, [](int64_t i, int64_t j) { return (j % period) ^ (i * side % period); }));
}

TEST_F(Beyond32Bits, FewElementsFarApart) {
  constexpr int64_t step = (int64_t{1} << 31) + 1;
  const auto sparse = range(0, nd::none, step);
  nd::view(nd::flatten(out), sparse) = nd::flip(nd::view(nd::flatten(a), sparse)) + 1;
  EXPECT_TRUE(
      holds(nd::view(nd::flatten(out), sparse), {2 * step % period + 1, step % period + 1, 1}));
  EXPECT_EQ(nd::view(nd::flatten(out), 2 * step).item(), 1);
}

}  // namespace
