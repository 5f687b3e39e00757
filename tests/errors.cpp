// Mistakes throw the right type, name the operation and the values, and change nothing.
#include <complex>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::index_error, nd::shape_error;
using nd::space::device, nd::space::host;

template <class... Error>
constexpr bool are_errors = (std::is_base_of_v<nd::error, Error> && ...);
static_assert(are_errors<shape_error, index_error, nd::stale_error, nd::cuda_error,
                         nd::memory_error, nd::compile_error, nd::interop_error, nd::file_error>);
static_assert(std::is_base_of_v<std::runtime_error, nd::error>);

#define EXPECT_REFUSED(statement, Error, ...) \
  EXPECT_TRUE(throws<Error>([&] { statement; }, {__VA_ARGS__}))

using host_matrix = nd::host_ndarray<int, 2>;

TEST(Errors, ImpossibleShapes) {
  EXPECT_REFUSED(host_matrix::from_shape({3, -7}), shape_error, "from_shape", "(3, -7)");
  EXPECT_REFUSED(host_matrix::from_shape({1L << 32, 1L << 32}), shape_error, "4294967296");
  EXPECT_REFUSED(host_matrix::from_shape({SIZE_MAX, 2}), shape_error, "from_shape");
  EXPECT_REFUSED(nd::zeros<int>({-7}), shape_error, "-7");
  EXPECT_REFUSED(nd::eye(-7), shape_error, "eye", "-7");
  EXPECT_REFUSED(nd::linspace(0, 1, -7), shape_error, "linspace", "-7");
  EXPECT_REFUSED(nd::ones<int>({1L << 32, 1}) + nd::ones<int>({1L << 32}), shape_error,
                 "4294967296");
}

TEST(Errors, SizesWhoseBytesDoNotFit64Bits) {
  EXPECT_REFUSED(host_matrix::from_shape({1L << 31, 1L << 31}), nd::error, "2147483648");
  EXPECT_REFUSED(host_matrix::from_shape({1L << 57, 1}, nd::order::pitched), nd::error,
                 "too large once padded");
}

TEST(Errors, RangesThatNeverEnd) {
  EXPECT_REFUSED(nd::arange(0, 5, 0), nd::error, "arange", "step");
  EXPECT_REFUSED(nd::arange(0.0, 5.0, 0.0), nd::error, "arange", "step");
  EXPECT_REFUSED(nd::arange(0.0, not_a_number), nd::error, "arange", "nan");
  EXPECT_REFUSED(nd::arange(0.0, infinite), nd::error, "arange", "inf");
  EXPECT_REFUSED(nd::arange(INT64_MIN, INT64_MAX), nd::error, "arange", "too many");
}

TEST(Errors, RaggedBraces) {
  host_matrix a = {{1}};
  EXPECT_REFUSED((a = {{1, 2, 3}, {4, 5}}), shape_error, "3", "2");
  EXPECT_TRUE(holds(a, {1, 1}, {1}));
}

TEST(Errors, CheckedElementAccess) {
  const auto a = counting<host>({5, 7});
  EXPECT_REFUSED(a.at(5, 0), index_error, "at", "(5, 7)");
  EXPECT_REFUSED(a.at(0, 19), index_error, "at", "19");
  EXPECT_REFUSED(a.at(-1, 0), index_error, "at", "-1");
  EXPECT_REFUSED(a.at(0, SIZE_MAX), index_error, "at");
}

template <nd::operand E>
void expect_slicing_errors(const E& five_by_seven) {
  const E& a = five_by_seven;
  EXPECT_REFUSED(a.shape(2), index_error, "shape", "2", "(5, 7)");
  EXPECT_REFUSED(nd::view(a, 0, 19), index_error, "view", "19", "7");
  EXPECT_REFUSED(nd::view(a, -6), index_error, "view", "-6", "5");
  EXPECT_REFUSED(nd::view(a, SIZE_MAX), index_error, "view");
  EXPECT_REFUSED(nd::view(a, nd::range(0, 5, 0)), index_error, "step");
  EXPECT_REFUSED(nd::transpose(a, {0, 2}), index_error, "transpose", "2");
  EXPECT_REFUSED(nd::transpose(a, {1, -1}), index_error, "transpose", "1");
  EXPECT_REFUSED(nd::swapaxes(a, 0, -3), index_error, "swapaxes", "-3");
  EXPECT_REFUSED(nd::moveaxis(a, 0, 2), index_error, "moveaxis", "2");
  EXPECT_REFUSED(nd::flip(a, 2), index_error, "flip", "2");
  EXPECT_REFUSED(nd::flip(a, {0, -2}), index_error, "flip");
  EXPECT_REFUSED(nd::expand_dims(a, 3), index_error, "expand_dims", "3");
  EXPECT_REFUSED(nd::diagonal(a, 0, 1, -1), index_error, "diagonal");
  EXPECT_REFUSED(nd::squeeze(a, 1), shape_error, "squeeze", "7");
  EXPECT_REFUSED(nd::broadcast(a, {5, 8}), shape_error, "broadcast", "(5, 7)", "(5, 8)");
  EXPECT_REFUSED(nd::broadcast(a, {-3, 5, 7}), shape_error, "broadcast", "-3");
  EXPECT_REFUSED(nd::reshape_view(a, {6, 6}), shape_error, "reshape", "(5, 7)", "(6, 6)");
  EXPECT_REFUSED(nd::reshape_view(a, {-1, 2}), shape_error, "reshape", "(-1, 2)");
  EXPECT_REFUSED(nd::reshape_view(a, {-1, -1}), shape_error, "reshape", "(-1, -1)");
  EXPECT_REFUSED(nd::reshape_view(a, {-1, 0}), shape_error, "reshape", "(-1, 0)");
  EXPECT_REFUSED(nd::reshape_view(a, {-5, -7}), shape_error, "reshape", "-7");
  EXPECT_REFUSED(a.item(), shape_error, "item", "(5, 7)");
}

TEST(Errors, SlicingAnArray) { expect_slicing_errors(counting<host>({5, 7})); }
TEST(Errors, SlicingAnExpression) { expect_slicing_errors(counting<host>({5, 7}) + 1); }

TEST(Errors, AReshapeThatStridesCannotExpressHasNoAddress) {
  const auto a = counting<host>({5, 7});
  EXPECT_REFUSED(nd::flatten(nd::transpose(a)).data(), shape_error, "(7, 5)", "nd::eval");
}

TEST(Errors, AdaptChecksItsArguments) {
  int memory[4] = {};
  int* const null = nullptr;
  auto* const odd = reinterpret_cast<int*>(reinterpret_cast<char*>(memory) + 1);
  EXPECT_REFUSED(nd::adapt<host>(null, {2}), nd::interop_error, "adapt", "null");
  EXPECT_REFUSED(nd::adapt<host>(odd, {2}), nd::interop_error, "adapt", "align");
  EXPECT_REFUSED(nd::adapt<host>(memory, {-2}), shape_error, "adapt", "-2");
  EXPECT_REFUSED(nd::adapt<host>(memory, {-2}, {1}), shape_error, "adapt", "-2");
  EXPECT_REFUSED(nd::adapt<host>(&memory[0], {9}, {INT64_MAX / 2}), nd::error, "adapt",
                 "address space");
  EXPECT_TRUE(holds(nd::adapt<host>(null, {0, 2}), {0, 2}, {}));
}

template <class Space>
using RefusedStatements = InSpace<Space>;
TYPED_TEST_SUITE(RefusedStatements, BothProcessors);

TYPED_TEST(RefusedStatements, OperandsThatDoNotBroadcast) {
  const auto a = counting<TypeParam>({2, 3});
  const auto b = counting<TypeParam>({3, 2});
  EXPECT_REFUSED(a + b, shape_error, "add", "(2, 3)", "(3, 2)");
  EXPECT_REFUSED(nd::where(a, 0, b), shape_error, "where", "(2, 3)", "(3, 2)");
}

TYPED_TEST(RefusedStatements, LeaveTheirDestinationAsItWas) {
  auto row = counting<TypeParam>({1, 3});
  const auto taller = counting<TypeParam>({2, 3}) + 1;
  EXPECT_REFUSED(nd::view(row) = taller, shape_error, "(1, 3)", "(2, 3)");
  EXPECT_REFUSED(row += taller, shape_error, "(1, 3)", "(2, 3)");
  EXPECT_REFUSED(nd::copy(row, counting<host>({2, 3})), shape_error, "(1, 3)", "(2, 3)");
  EXPECT_REFUSED(nd::explain(nd::view(row), taller), shape_error, "(1, 3)", "(2, 3)");
  EXPECT_TRUE(holds(row, {1, 3}, {0, 1, 2}));
}

TYPED_TEST(RefusedStatements, NeitherWriteNorRebindTheirOtherOutputs) {
  auto kept = counting<TypeParam>({2});
  auto reshaped = counting<TypeParam>({2});
  auto too_short = counting<TypeParam>({2});
  const auto three = counting<TypeParam>({3});
  EXPECT_REFUSED(nd::assign(nd::outputs(kept, reshaped, nd::view(too_short)), 9, three, three),
                 shape_error, "(3,)", "(2,)");
  EXPECT_TRUE(holds(kept, {0, 1}));
  EXPECT_TRUE(holds(reshaped, {0, 1}));
}

TYPED_TEST(RefusedStatements, RankZeroHandlesWithNoStorage) {
  const nd::ndarray<int, 0, TypeParam> array;
  const nd::ndview<int, 0, TypeParam> view;
  EXPECT_REFUSED(array + 1, nd::memory_error, "no storage");
  EXPECT_REFUSED(array.item(), nd::memory_error, "no storage");
  EXPECT_REFUSED(nd::to_host(array), nd::memory_error, "no storage");
  EXPECT_REFUSED(view = 1, nd::memory_error, "no storage");
  EXPECT_REFUSED(nd::view(view, nd::newaxis()) = 1, nd::memory_error, "no storage");
  EXPECT_REFUSED(nd::broadcast(array, {3}), nd::memory_error, "no storage");
  EXPECT_REFUSED(nd::reshape_view(array, {1}), nd::memory_error, "no storage");
  if constexpr (!std::is_same_v<TypeParam, nd::space::device>) {
    nd::ndarray<int, 0, TypeParam> writable;
    EXPECT_REFUSED(writable() = 3, nd::memory_error, "no storage");
    EXPECT_REFUSED(array(), nd::memory_error, "no storage");
    EXPECT_REFUSED(view(), nd::memory_error, "no storage");
    EXPECT_EQ(writable.begin(), writable.end());
  }
}

using GpuErrors = OnGpu;

TEST_F(GpuErrors, RunningOutOfMemoryLeavesEverythingUsable) {
  constexpr std::int64_t sixteen_tebibytes = std::int64_t{1} << 44;
  auto a = counting<device, std::uint8_t>({3});
  const auto cost = cost_of([&] {
    EXPECT_REFUSED(a = nd::zeros<std::uint8_t>({sixteen_tebibytes}), nd::memory_error,
                   "17592186044416");
  });
  EXPECT_EQ(cost.bytes_in_use, 0);
  EXPECT_TRUE(holds(a + 1, {1, 2, 3}));
  EXPECT_NO_THROW(nd::synchronize());
}

TEST_F(GpuErrors, AdaptChecksTheSpace) {
  auto on_host = counting<host>({3});
  auto on_device = counting<device>({3});
  EXPECT_REFUSED(nd::adapt<device>(on_host.data(), {3}), nd::interop_error, "adapt", "device");
  EXPECT_REFUSED(nd::adapt<nd::space::managed>(on_device.data(), {3}), nd::interop_error, "adapt");
  EXPECT_REFUSED(nd::adapt<nd::space::pinned>(on_host.data(), {3}), nd::interop_error, "adapt");
  EXPECT_TRUE(holds(on_device + 1, {1, 2, 3}));
}

TEST_F(GpuErrors, AdaptRefusesComplexElementsThatOneLoadCannotFetch) {
  auto parts = counting<device, float>({6});
  auto* shifted = reinterpret_cast<std::complex<float>*>(parts.data() + 1);
  EXPECT_REFUSED(nd::adapt<device>(shifted, {2}), nd::interop_error, "adapt", "align");
}

TEST(Errors, DeviceWorkRunsOnAGpuOrNotAtAll) {
  ASSERT_TRUE(has_gpu_if_required());
  const auto on_device = [] { return nd::eval(nd::arange(3)); };
  EXPECT_TRUE(nd::gpu_available() ? holds(on_device(), {0, 1, 2})
                                  : throws<nd::cuda_error>(on_device, {"GPU"}));
  EXPECT_NO_THROW(nd::synchronize());
}

}  // namespace
