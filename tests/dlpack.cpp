// DLPack in both directions, against tensors built and read by hand.
#include "ndcuda/dlpack.hpp"

#include <cuda_runtime_api.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "support/delays.hpp"
#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::space::device, nd::space::host, nd::space::managed, nd::space::pinned;
using int_list = std::vector<std::int64_t>;

/// A producer of a 2 by 3 int32 tensor, which counts the calls of its deleter.
template <class Managed = DLManagedTensorVersioned>
struct producer {
  producer() {
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) managed.version = {1, 1};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* self) { ++static_cast<producer*>(self->manager_ctx)->deletions; };
    tensor = {values.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), strides.data(), 0};
  }

  std::vector<int> values = {0, 1, 2, 3, 4, 5};
  int_list shape = {2, 3};
  int_list strides = {3, 1};
  Managed managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): set above
  DLTensor& tensor = managed.dl_tensor;
  int deletions = 0;
};

int_list strides_in(const DLTensor& tensor) {
  return {tensor.strides, tensor.strides + tensor.ndim};
}

template <class Managed>
class DlpackImport : public testing::Test {};
using Structs = testing::Types<DLManagedTensorVersioned, DLManagedTensor>;
TYPED_TEST_SUITE(DlpackImport, Structs);

TYPED_TEST(DlpackImport, HonoursStridesAndByteOffsetAndWritesThrough) {
  producer<TypeParam> source;
  source.shape[1] = 2;
  source.strides[0] = -3;
  source.tensor.byte_offset = 4 * sizeof(int);
  const auto imported = nd::from_dlpack<int, 2, host>(&source.managed);
  EXPECT_TRUE(holds(imported, {2, 2}, {4, 5, 1, 2}));
  imported = 9;
  EXPECT_EQ(source.values, (std::vector{0, 9, 9, 3, 9, 9}));
}

TYPED_TEST(DlpackImport, AcceptsEveryFieldThatMayBeNull) {
  producer<TypeParam> source;
  source.tensor.strides = nullptr;
  source.managed.deleter = nullptr;
  EXPECT_TRUE(holds(nd::from_dlpack<int, 2, host>(&source.managed), {2, 3}, {0, 1, 2, 3, 4, 5}));

  source.shape[0] = 0;
  source.tensor.data = nullptr;
  EXPECT_TRUE(holds(nd::from_dlpack<int, 2, host>(&source.managed), {0, 3}, {}));

  source.tensor.data = &source.values[4];
  source.tensor.ndim = 0;
  source.tensor.shape = nullptr;
  EXPECT_EQ((nd::from_dlpack<int, 0, host>(&source.managed).item()), 4);
}

TYPED_TEST(DlpackImport, DeletesOnceAfterTheLastViewAndExpression) {
  producer<TypeParam> source;
  for (int round = 0; round < 10'000; ++round) {
    const auto row = nd::view(nd::from_dlpack<int, 2, host>(&source.managed), 1) + 1;
    ASSERT_EQ(source.deletions, round);
  }
  EXPECT_EQ(source.deletions, 10'000);
}

TEST(Dlpack, ImportsAtRunTimeRank) {
  producer<> source;
  EXPECT_TRUE(holds(nd::from_dlpack<int, nd::dynamic_rank, host>(&source.managed), {2, 3},
                    {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(throws<nd::interop_error>([&] { nd::from_dlpack<int>(&source.managed); },
                                        {"expected int32 in device memory", "(2, 3)"}));
  EXPECT_EQ(source.deletions, 2);
}

TEST(Dlpack, IgnoresTheStrideOfAnAxisWithOneElement) {
  producer source;
  source.shape[0] = 1;
  source.strides[0] = std::numeric_limits<std::int64_t>::min();
  const auto imported = nd::from_dlpack<int, 2, host>(&source.managed);
  EXPECT_TRUE(equals(imported.strides(), {3, 1}));
  EXPECT_TRUE(holds(nd::flip(imported, 0), {0, 1, 2}));
}

TEST(Dlpack, UnderstandsTheNegativeStridesThatCupyWrites) {
  producer source;
  source.strides[0] = static_cast<std::uint64_t>(-12) / sizeof(int);
  source.tensor.data = &source.values[3];
  EXPECT_TRUE(holds(nd::from_dlpack<int, 2, host>(&source.managed), {3, 4, 5, 0, 1, 2}));
}

TEST(Dlpack, RefusalsNameBothSidesAndDeleteOnce) {
  const auto refuses = [](const std::function<void(producer<>&)>& damage, std::string_view expected,
                          std::string_view got) {
    producer source;
    damage(source);
    EXPECT_TRUE(throws<nd::interop_error>([&] { nd::from_dlpack<int, 2, host>(&source.managed); },
                                          {"from_dlpack: ", expected, got}));
    EXPECT_EQ(source.deletions, 1) << got;
  };
  using source = producer<>&;
  constexpr std::int64_t huge = std::int64_t{1} << 62;
  refuses([](source p) { p.tensor.dtype.code = kDLFloat; }, "expected int32", "got float32");
  refuses([](source p) { p.tensor.dtype.bits = 24; }, "expected bool", "code 0 with 24 bits");
  refuses([](source p) { p.tensor.dtype.lanes = 4; }, "1 lane", "got 4");
  refuses([](source p) { p.tensor.ndim = 1; }, "of rank 2", "of rank 1");
  refuses([](source p) { p.tensor.ndim = 17; }, "0 to 16", "got 17");
  refuses([](source p) { p.tensor.ndim = -1; }, "0 to 16", "got -1");
  refuses([](source p) { p.tensor.shape = nullptr; }, "2 extents", "null shape");
  refuses([](source p) { p.tensor.device.device_type = kDLROCM; }, "2 (CUDA)", "got 10");
  refuses([](source p) { p.tensor.device.device_type = kDLCUDA; }, "host memory", "device memory");
  refuses([](source p) { p.managed.version = {2, 0}; }, "version 1.x", "got 2.0");
  refuses([](source p) { p.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY; }, "writable",
          "read-only");
  refuses([](source p) { p.tensor.byte_offset = 2; }, "4 bytes", "not aligned");
  refuses([](source p) { p.tensor.byte_offset = ~0ULL - 3; }, "offset", "18446744073709551612");
  refuses([](source p) { p.tensor.data = nullptr; }, "(2, 3)", "null");
  refuses([](source p) { p.shape[0] = -2; }, "0 or more", "(-2, 3)");
  refuses([](source p) { p.shape[0] = huge; }, "64 bits", "(4611686018427387904, 3)");
  refuses([](source p) { p.strides[0] = huge; }, "address space", "(4611686018427387904, 1)");
  EXPECT_TRUE(throws<nd::interop_error>([] { nd::from_dlpack(nd::dlpack_ptr()); }, {"null"}));
}

TEST(Dlpack, ReadOnlyTensorsImportAsConstAndConstExportsSaySo) {
  producer source;
  source.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_TRUE(nd::from_dlpack(&source.managed).readonly());
  const auto constant = nd::from_dlpack<const int, 2, host>(&source.managed);
  EXPECT_EQ(nd::to_dlpack(constant)->flags, DLPACK_FLAG_BITMASK_READ_ONLY);

  auto a = counting<host>({2, 3});
  EXPECT_EQ(nd::to_dlpack(a)->flags, 0U);
  EXPECT_EQ(nd::to_dlpack(std::as_const(a))->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_TRUE(throws<nd::interop_error>([&] { nd::to_dlpack_legacy(constant); }, {"read-only"}));
  EXPECT_NE(nd::to_dlpack_legacy(constant, nd::dense_copy)->dl_tensor.data, constant.data());
}

template <class T>
void expect_code(DLDataTypeCode code, int bits) {
  auto a = nd::host_ndarray<T, 1>::from_shape({2});
  nd::dlpack_ptr exported = nd::to_dlpack(a);
  const DLDataType type = exported->dl_tensor.dtype;
  EXPECT_EQ((int_list{type.code, type.bits, type.lanes}), (int_list{code, bits, 1}));
  EXPECT_EQ(nd::from_dlpack(std::move(exported)).dtype(), nd::dtype_of<T>);
}

TEST(Dlpack, EveryElementTypeHasItsCode) {
  expect_code<bool>(kDLBool, 8);
  expect_code<std::int8_t>(kDLInt, 8);
  expect_code<std::int16_t>(kDLInt, 16);
  expect_code<std::int32_t>(kDLInt, 32);
  expect_code<std::int64_t>(kDLInt, 64);
  expect_code<std::uint8_t>(kDLUInt, 8);
  expect_code<std::uint16_t>(kDLUInt, 16);
  expect_code<std::uint32_t>(kDLUInt, 32);
  expect_code<std::uint64_t>(kDLUInt, 64);
  expect_code<nd::half>(kDLFloat, 16);
  expect_code<nd::bfloat16>(kDLBfloat, 16);
  expect_code<float>(kDLFloat, 32);
  expect_code<double>(kDLFloat, 64);
  expect_code<std::complex<float>>(kDLComplex, 64);
  expect_code<std::complex<double>>(kDLComplex, 128);
}

TEST(Dlpack, ExportsHaveOrdinaryStridesAndNoDataWhenEmpty) {
  auto a = counting<host>({2, 3});
  const auto row = nd::flip(nd::view(a, nd::range(0, 1)), 0);
  EXPECT_EQ(strides_in(nd::to_dlpack(row)->dl_tensor), (int_list{3, 1}));
  const auto column = nd::view(a, nd::newaxis(), nd::all(), 1);
  EXPECT_EQ(strides_in(nd::to_dlpack(column)->dl_tensor), (int_list{6, 3}));
  EXPECT_EQ(nd::to_dlpack(nd::view(a, nd::range(1, 1)))->dl_tensor.data, nullptr);
  EXPECT_TRUE(throws<nd::memory_error>([] { nd::to_dlpack(nd::host_ndarray<int, 1>()); },
                                       {"to_dlpack", "no storage"}));
}

template <class Space>
using DlpackExport = InSpace<Space>;
TYPED_TEST_SUITE(DlpackExport, AllSpaces);

template <class Space>
constexpr DLDeviceType device_type = std::is_same_v<Space, host>     ? kDLCPU
                                     : std::is_same_v<Space, device> ? kDLCUDA
                                     : std::is_same_v<Space, pinned> ? kDLCUDAHost
                                                                     : kDLCUDAManaged;

TYPED_TEST(DlpackExport, DescribesAViewAndComesBackAsIt) {
  auto a = counting<TypeParam>({2, 3});
  const auto part = nd::flip(nd::transpose(a), 0);
  nd::dlpack_ptr exported = nd::to_dlpack(part);
  const DLTensor& tensor = exported->dl_tensor;
  EXPECT_EQ(exported->version.major, 1U);
  EXPECT_EQ(static_cast<char*>(tensor.data) + tensor.byte_offset, static_cast<void*>(a.data() + 2));
  EXPECT_EQ(tensor.device.device_type, device_type<TypeParam>);
  EXPECT_EQ(int_list(tensor.shape, tensor.shape + tensor.ndim), (int_list{3, 2}));
  EXPECT_EQ(strides_in(tensor), (int_list{-1, 3}));
  EXPECT_TRUE(holds(nd::from_dlpack<int, 2, TypeParam>(std::move(exported)), {2, 5, 1, 4, 0, 3}));
  EXPECT_EQ((nd::from_dlpack<int, 2, TypeParam>(nd::to_dlpack_legacy(part)).data()), part.data());
}

TYPED_TEST(DlpackExport, ADenseCopyIsPlainWritableAndApart) {
  using plain = std::conditional_t<nd::detail::gpu_space<TypeParam>, device, host>;
  const auto a = counting<TypeParam>({2, 3});
  nd::dlpack_ptr exported = nd::to_dlpack(nd::flip(a, 1), nd::dense_copy);
  EXPECT_EQ(exported->flags, DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_EQ(exported->dl_tensor.device.device_type, device_type<plain>);
  EXPECT_EQ(strides_in(exported->dl_tensor), (int_list{3, 1}));
  const auto copy = nd::from_dlpack<int, 2, plain>(std::move(exported));
  EXPECT_TRUE(holds(copy, {2, 1, 0, 5, 4, 3}));
  copy = 0;
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 5}));
}

TYPED_TEST(DlpackExport, AnUnconsumedExportHoldsItsMemoryAndThenFreesIt) {
  nd::synchronize();
  const std::int64_t before = nd::stats().bytes_in_use;
  nd::dlpack_ptr exported = nd::to_dlpack(counting<TypeParam>({2, 3}));
  EXPECT_EQ(nd::stats().bytes_in_use, before + 24);
  exported.reset();
  nd::synchronize();
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TYPED_TEST(DlpackExport, ExpressionsStayValid) {
  auto a = counting<TypeParam>({2});
  const auto next = a + 1;
  nd::to_dlpack(a);
  EXPECT_TRUE(holds(next, {1, 2}));
}

class DlpackOrder : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (!nd::gpu_available()) return;
    ASSERT_EQ(cudaStreamCreateWithFlags(&foreign, cudaStreamNonBlocking), cudaSuccess);
    seen = nd::pinned_ndarray<int, 1>::from_shape({4});
  }
  void TearDown() override {
    if (foreign != nullptr) cudaStreamDestroy(foreign);
  }

  /// What a consumer that knows only CUDA does.
  void queue_read(const DLTensor& tensor, cudaStream_t stream) {
    ASSERT_EQ(cudaMemcpyAsync(seen.data(), tensor.data, 16, cudaMemcpyDefault, stream),
              cudaSuccess);
  }

  template <class Space>
  static nd::ndarray<int, 1, Space> slowly_filled(int value) {
    const nd::stream side;
    const nd::stream_scope scope(side);
    auto a = nd::ndarray<int, 1, Space>::from_shape({4});
    a = 0;  // loads the kernel, which can wait for the GPU
    delay_stream(side.native_handle());
    a = value;
    return a;
  }

  cudaStream_t foreign = nullptr;
  nd::pinned_ndarray<int, 1> seen;
};

TEST_F(DlpackOrder, TheConsumersStreamSeesTheFill) {
  int value = 0;
  for (cudaStream_t consumer : {cudaStreamLegacy, cudaStreamPerThread, foreign}) {
    const auto exported =
        nd::to_dlpack(slowly_filled<device>(++value), nd::stream::borrow(consumer));
    queue_read(exported->dl_tensor, consumer);
    ASSERT_EQ(cudaStreamSynchronize(consumer), cudaSuccess);
    EXPECT_TRUE(holds(seen, numbers(4, value)));
  }
}

TEST_F(DlpackOrder, RawWorkOnTheCurrentStreamComesBeforeTheConsumer) {
  auto a = counting<device>({4});
  delay_stream(cudaStreamLegacy);
  ASSERT_EQ(cudaMemsetAsync(a.data(), 0xff, 16, cudaStreamLegacy), cudaSuccess);
  queue_read(nd::to_dlpack(a, nd::stream::borrow(foreign))->dl_tensor, foreign);
  ASSERT_EQ(cudaStreamSynchronize(foreign), cudaSuccess);
  EXPECT_TRUE(holds(seen, numbers(4, -1)));
}

TEST_F(DlpackOrder, ManagedMemoryWithoutAStreamIsReadyForTheCpu) {
  EXPECT_EQ(*static_cast<int*>(nd::to_dlpack(slowly_filled<managed>(7))->dl_tensor.data), 7);
}

TEST_F(DlpackOrder, AnImportWaitsForTheStreamThatItIsReadyOn) {
  for (cudaStream_t ready_on : {cudaStreamLegacy, cudaStreamPerThread, foreign}) {
    auto a = counting<device>({2, 3});
    producer source;
    source.tensor.data = a.data();
    source.tensor.device = {kDLCUDA, 0};
    delay_stream(ready_on);
    ASSERT_EQ(cudaMemsetAsync(a.data(), 0xff, 24, ready_on), cudaSuccess);
    {
      const auto imported =
          nd::from_dlpack<int, 2, device>(&source.managed, nd::stream::borrow(ready_on));
      const nd::stream side;
      const nd::stream_scope scope(side);
      EXPECT_TRUE(holds(imported, numbers(6, -1)));
    }
    nd::synchronize();
  }
}

TEST_F(DlpackOrder, AnExportOutlastsWorkQueuedBeforeItsDeleter) {
  const nd::stream owned;
  for (const nd::stream& consumer : {nd::stream::borrow(foreign), owned}) {
    nd::dlpack_ptr exported = nd::to_dlpack(slowly_filled<device>(3), consumer);
    delay_stream(consumer.native_handle());
    queue_read(exported->dl_tensor, consumer.native_handle());
    exported.reset();
    std::vector<nd::device_ndarray<int, 1>> others(20);
    for (auto& each : others) each = nd::full({4}, -1);
    consumer.synchronize();
    EXPECT_TRUE(holds(seen, numbers(4, 3)));
  }
}

TEST_F(DlpackOrder, AnExportMayOutliveTheConsumersStreamAndEndInACapture) {
  auto other = counting<device>({2});
  nd::synchronize();
  const std::int64_t before = nd::stats().bytes_in_use;
  nd::dlpack_ptr exported = nd::to_dlpack(counting<device>({4}), nd::stream::borrow(foreign));
  ASSERT_EQ(cudaStreamDestroy(std::exchange(foreign, nullptr)), cudaSuccess);
  nd::capture([&] {
    exported.reset();
    other += 1;
  }).launch();
  EXPECT_TRUE(holds(other, {1, 2}));
  nd::synchronize();
  nd::synchronize();  // the first may be the call that finds the export, and starts its wait
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TEST_F(DlpackOrder, ABusyImportIsDeletedByALaterCallOnTheCallersThread) {
  auto a = counting<device>({2, 3});
  a += 1;  // loads the kernel
  static std::thread::id deleted_on;
  producer source;
  source.tensor.data = a.data();
  source.tensor.device = {kDLCUDA, 0};
  source.managed.deleter = [](DLManagedTensorVersioned* self) {
    ++static_cast<producer<>*>(self->manager_ctx)->deletions;
    deleted_on = std::this_thread::get_id();
    nd::synchronize();  // would deadlock under one of the library's locks
  };

  std::atomic<bool> is_open = false;
  const auto hold = [](void* flag) {
    for (int i = 0; i < 5000 && !*static_cast<std::atomic<bool>*>(flag); ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  };
  ASSERT_EQ(cudaLaunchHostFunc(cudaStreamLegacy, hold, &is_open), cudaSuccess);
  nd::from_dlpack<int, 2, device>(&source.managed) += 1;
  EXPECT_EQ(source.deletions, 0);
  is_open = true;
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_EQ(source.deletions, 0);
  nd::synchronize();
  EXPECT_EQ(source.deletions, 1);
  EXPECT_EQ(deleted_on, std::this_thread::get_id());
  EXPECT_TRUE(holds(a, {2, 3, 4, 5, 6, 7}));
}

TEST_F(DlpackOrder, ATensorThatNamesTheWrongGpuIsRefused) {
  auto a = counting<device>({2, 3});
  producer source;
  source.tensor.data = a.data();
  source.tensor.device = {kDLCUDA, 5};
  EXPECT_TRUE(
      throws<nd::interop_error>([&] { nd::from_dlpack(&source.managed); }, {"GPU 5", "GPU 0"}));
  EXPECT_EQ(source.deletions, 1);
}

}  // namespace
