// Large and asynchronous copies, and the memory behind them.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "layout/strides.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"
#include "transfer/staging.hpp"

namespace {

using nd::space::host;
using nd::space::managed;
using nd::space::pinned;
using vector = nd::device_ndarray<int, 1>;
using cube = nd::host_view<int, 3>;

/// Views of a (20n + 1, 30n + 1, 41) array that between them need every kind of walk.
std::vector<cube> strided_views(const cube& whole) {
  return {whole,
          nd::transpose(whole),
          nd::flip(whole),
          nd::view(whole, nd::range(1, -1), nd::range(2, -1), nd::range(0, 40)),
          nd::view(whole, nd::all(), nd::all(), nd::range(0, 41, 2)),
          nd::transpose(nd::view(whole, nd::range(nd::none, nd::none, -2)), {1, 2, 0})};
}

bool are_equal(const cube& a, const cube& b) { return std::ranges::equal(a, b); }

TEST(Staging, ChunksOfAnySizeRebuildTheArray) {
  auto source = counting<host>({21, 31, 41});
  for (std::size_t which = 0; which < strided_views(source).size(); ++which) {
    nd::host_ndarray<int, 3> target = nd::zeros_like(source);
    const cube from = strided_views(source)[which];
    const cube to = strided_views(target)[which];
    const auto packed = nd::detail::dense_like(from.shape(), from.strides().data());
    const nd::detail::element_sequence reader(nd::detail::access::ref(from), packed);
    const nd::detail::element_sequence writer(nd::detail::access::ref(to), packed);
    std::vector<int> crossed(from.size());
    for (std::int64_t start = 0; start < reader.bytes(); start += 404) {
      const std::int64_t bytes = std::min<std::int64_t>(404, reader.bytes() - start);
      std::byte* const chunk = reinterpret_cast<std::byte*>(crossed.data()) + start;
      reader.gather(start, bytes, chunk);
      writer.scatter(start, bytes, chunk);
    }
    const std::array strides = {packed.strides[0], packed.strides[1], packed.strides[2]};
    EXPECT_TRUE(are_equal(nd::adapt<host>(crossed.data(), from.shape(), strides), from)) << which;
    EXPECT_TRUE(are_equal(to, from)) << which;
    to.fill(0);
    EXPECT_EQ(std::ranges::count(target, 0), target.size()) << which;
  }
}

using Transfers = OnGpu;

TEST_F(Transfers, LargeStridedCopiesMoveOnlyTheirOwnElements) {
  auto source = counting<host>({241, 361, 41});
  for (std::size_t which = 0; which < strided_views(source).size(); ++which) {
    const nd::stream_scope scope(which % 2 == 0 ? nd::stream()
                                                : nd::stream::borrow(cudaStreamPerThread));
    nd::host_ndarray<int, 3> target = nd::zeros_like(source);
    const cube from = strided_views(source)[which];
    const cube to = strided_views(target)[which];
    nd::device_ndarray<int, 3> remote;
    const nd::statistics cost = cost_of([&] {
      remote = nd::to_device(from);
      nd::copy(to, remote);
    });
    EXPECT_EQ(cost.bytes_to_device, 4 * from.size()) << which;
    EXPECT_EQ(cost.bytes_to_host, 4 * from.size()) << which;
    EXPECT_EQ(nd::view(remote, 7, 11, 13).item(), from(7, 11, 13)) << which;
    EXPECT_TRUE(are_equal(to, from)) << which;
    to.fill(0);
    EXPECT_EQ(std::ranges::count(target, 0), target.size()) << which;
  }
}

TEST_F(Transfers, ABroadcastCrossesAtItsOwnSize) {
  const auto row = counting<host>({4});
  nd::device_ndarray<int, 2> remote;
  const auto up = cost_of([&] { remote = nd::to_device(nd::broadcast(row, {1000, 4})); });
  EXPECT_EQ(up.bytes_to_device, 16);
  EXPECT_TRUE(holds(nd::view(remote, 999), {0, 1, 2, 3}));
}

TEST_F(Transfers, CopiesAreOrderedAndFinishWithTheCpuSide) {
  const nd::stream reader;
  for (const std::int64_t size : {4, 3'000'001}) {
    rehearsed([&] {
      auto source = filled<host>(1, size);
      auto staging = filled<pinned>(2, size);
      vector a = filled(0, size);
      vector old = filled(-1, size);
      on(reader, [&] {
        delay();
        old = a;
      });
      nd::copy(a, source);
      source = 9;
      EXPECT_EQ(nd::view(a, -1).item() + 10 * nd::view(old, -1).item(), 1);
      delay();
      nd::copy(a, staging);
      std::fill_n(staging.data(), size, 9);
      on(reader, [&] {
        delay();
        a += 5;
      });
      nd::copy(source, a);
      EXPECT_EQ(std::count(source.data(), source.data() + size, 7), size);
    });
  }
}

TEST_F(Transfers, AsyncCopiesOfAnyLayoutReturnAtOnce) {
  const nd::stream queue;
  rehearsed([&] {
    auto in = counting<pinned>({2, 3});
    nd::pinned_ndarray<double, 2> out = nd::zeros<double>({3, 4});
    auto a = nd::device_ndarray<int, 2>::from_shape({3, 2});
    auto b = nd::device_ndarray<double, 1>::from_shape({2});
    gate held(queue);
    const nd::statistics cost = cost_of([&] {
      const nd::stream_scope scope(queue);
      nd::copy_async(a, nd::transpose(in));
      nd::copy_async(b, nd::view(in, nd::all(), 2));
      nd::copy_async(nd::view(out, nd::all(), nd::range(0, 2)), a + b);
      nd::copy_async(nd::view(out, 2, nd::range(2, 4)), b);
    });
    EXPECT_TRUE(held.is_holding());
    EXPECT_EQ(cost.bytes_to_device, 32);
    EXPECT_EQ(cost.bytes_to_host, 64);
    held.open();
    EXPECT_TRUE(holds(out, {2, 8, 0, 0, 3, 9, 0, 0, 4, 10, 2, 5}));
    EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy_async(a, in); }, {"(2, 3)", "(3, 2)"}));
  });
}

TEST_F(Transfers, AnAsyncCopyOverlapsAKernel) {
  const nd::stream computing;
  const nd::stream copying;
  rehearsed([&] {
    auto staging = filled<pinned>(3);
    vector a = filled(0);
    const gate held(computing);
    on(copying, [&] {
      nd::copy_async(a, staging);
      nd::copy_async(staging, a + 1);
    });
    EXPECT_EQ(staging(0), 4);
    EXPECT_TRUE(held.is_holding());
  });
}

TEST_F(Transfers, CopyReachesEveryGpuAndAStatementOnlyOne) {
  const auto home = counting<nd::space::device>({2, 3});
  for (int index = 0; index < nd::device::count(); ++index) {
    const nd::device gpu(index);
    const nd::device_scope scope(gpu);
    const nd::stream_scope own_stream{nd::stream()};
    auto there = nd::to_device(nd::transpose(home) + 1);
    EXPECT_EQ(nd::device_of(there), gpu);
    nd::copy(nd::view(there, nd::all(), 0), nd::view(home, 1));
    EXPECT_TRUE(holds(there, {3, 4, 4, 5, 5, 6}));
    EXPECT_TRUE(holds(home + 1, {1, 2, 3, 4, 5, 6}));
    const auto mix = [&] { there += nd::transpose(home); };
    if (gpu == nd::device_of(home)) {
      mix();
      EXPECT_TRUE(holds(there, {3, 7, 5, 9, 7, 11}));
    } else {
      EXPECT_TRUE(throws<nd::cuda_error>(mix, {"different GPUs", "nd::copy"}));
    }
  }
}

TEST_F(Transfers, ManagedArraysTakeHints) {
  auto a = filled<managed>(1, 1 << 20);
  const auto attribute = [&](cudaMemRangeAttribute which) {
    int value = -7;
    EXPECT_EQ(cudaMemRangeGetAttribute(&value, 4, which, a.data(), 4 * a.size()), cudaSuccess);
    return value;
  };
  const int gpu = nd::device_of(a).native_handle();
  nd::prefetch<host>(nd::flip(a));
  nd::synchronize();
  EXPECT_EQ(attribute(cudaMemRangeAttributeLastPrefetchLocation), cudaCpuDeviceId);
  nd::prefetch(a);
  nd::synchronize();
  EXPECT_EQ(attribute(cudaMemRangeAttributeLastPrefetchLocation), gpu);
  nd::advise(a, nd::advice::read_mostly);
  nd::advise(a, nd::advice::prefer_gpu);
  nd::advise(a, nd::advice::accessed_by_gpu);
  EXPECT_EQ(attribute(cudaMemRangeAttributeReadMostly), 1);
  EXPECT_EQ(attribute(cudaMemRangeAttributePreferredLocation), gpu);
  EXPECT_EQ(attribute(cudaMemRangeAttributeAccessedBy), gpu);
  nd::advise(a, nd::advice::unset);
  EXPECT_EQ(attribute(cudaMemRangeAttributeReadMostly), 0);
  EXPECT_EQ(attribute(cudaMemRangeAttributePreferredLocation), cudaInvalidDeviceId);
  nd::prefetch(nd::view(a, nd::range(0, 0)));
  EXPECT_EQ(a(12345), 1);
}

TEST(StandardAllocators, RefuseASizeThatOverflows) {
  const auto allocate = [] { nd::pinned_allocator<double>().allocate(SIZE_MAX / 4); };
  EXPECT_TRUE(throws<nd::memory_error>(allocate, {"too many", "pinned"}));
}

using Pools = OnGpu;

TEST_F(Pools, KeepMemoryUntilTrimmed) {
  nd::trim();
  const nd::pool_statistics idle = nd::pool_stats();
  constexpr std::int64_t size = 1 << 24;
  const int* first_block = nullptr;
  {
    const vector a = filled(1, size);
    const auto b = filled<pinned>(1, size);
    first_block = b.data();
    EXPECT_EQ(nd::pool_stats().device.bytes_in_use, idle.device.bytes_in_use + 4 * size);
    EXPECT_EQ(nd::pool_stats().pinned.bytes_in_use, idle.pinned.bytes_in_use + 4 * size);
  }
  nd::synchronize();
  EXPECT_EQ(nd::pool_stats().device.bytes_in_use, idle.device.bytes_in_use);
  EXPECT_GE(nd::pool_stats().device.bytes_held, 4 * size);
  EXPECT_EQ(filled<pinned>(1, size - 5).data(), first_block);
  filled(1);
  nd::trim();
  EXPECT_EQ(nd::pool_stats().device.bytes_held, idle.device.bytes_held);
  EXPECT_EQ(nd::pool_stats().pinned.bytes_held, idle.pinned.bytes_held);
}

TEST_F(Pools, RunningOutSaysWhatIsFreeAndHeld) {
  const auto allocate = [] { vector::from_shape({std::int64_t{1} << 42}); };
  EXPECT_TRUE(throws<nd::memory_error>(allocate, {"17592186044416", "bytes free", "pool holds"}));
  EXPECT_TRUE(holds(filled(2) + 1, {3, 3, 3, 3}));
}

/// Takes memory from CUDA's default pool.
struct counting_allocator final : nd::device_allocator {
  void* allocate(std::size_t bytes, cudaStream_t on) override {
    ++requests;
    if (refusals-- > 0) throw std::bad_alloc();
    char* block = nullptr;
    EXPECT_EQ(cudaMallocAsync(reinterpret_cast<void**>(&block), bytes + offset, on), cudaSuccess);
    live_bytes += bytes;
    return block + offset;
  }

  void deallocate(void* block, std::size_t bytes, cudaStream_t on) noexcept override {
    EXPECT_EQ(cudaMemsetAsync(block, 0xff, bytes, on), cudaSuccess);  // shows an early free
    EXPECT_EQ(cudaFreeAsync(static_cast<char*>(block) - offset, on), cudaSuccess);
    live_bytes -= bytes;
  }

  int requests = 0;
  int refusals = 0;
  std::size_t offset = 0;
  std::size_t live_bytes = 0;
};

TEST_F(Pools, AnArrayReturnsToItsAllocatorAfterItsLastUse) {
  const auto source = std::make_shared<counting_allocator>();
  const nd::stream fast;
  const nd::stream slow;
  rehearsed([&] {
    vector y = filled(0);
    vector z = filled(0);
    EXPECT_EQ(nd::set_device_allocator(source), nullptr);
    std::optional t = filled(1);
    EXPECT_EQ(nd::set_device_allocator(nullptr), source);
    EXPECT_EQ(source->live_bytes, 16);
    on(slow, [&] {
      delay();
      y = *t + 1;
    });
    on(fast, [&] { z = *t + 1; });
    t.reset();
    EXPECT_EQ(source->live_bytes, 0);
    EXPECT_TRUE(holds(y + z, {4, 4, 4, 4}));
  });
}

TEST_F(Pools, AnAllocationIsTriedOnceMoreAfterTrimming) {
  filled(1, 1 << 24);
  const std::int64_t held = nd::pool_stats().device.bytes_held;
  const auto source = std::make_shared<counting_allocator>();
  nd::set_device_allocator(source);
  source->refusals = 1;
  EXPECT_TRUE(holds(filled(1), {1, 1, 1, 1}));
  EXPECT_LT(nd::pool_stats().device.bytes_held, held);
  source->refusals = 100;
  source->requests = 0;
  EXPECT_TRUE(throws<nd::memory_error>([] { filled(1); }, {"16 bytes", "your device allocator"}));
  EXPECT_EQ(source->requests, 2);
  source->refusals = 0;
  source->offset = 4;
  EXPECT_TRUE(throws<nd::memory_error>([] { filled(1); }, {"not aligned"}));
  EXPECT_EQ(source->live_bytes, 0);
  nd::set_device_allocator(nullptr);
}

}  // namespace
