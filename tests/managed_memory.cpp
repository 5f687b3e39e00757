// The pool of managed memory, and the prefetching of its pages.
#include <algorithm>
#include <numeric>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "cuda/managed_access.hpp"
#include "memory/storage.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"

namespace {

using nd::space::managed;
using pooled_ints = nd::managed_ndarray<int, 1>;
using ManagedMemory = OnGpu;

constexpr std::int64_t own_pages = 1 << 18;

nd::pool_usage managed_usage() { return nd::pool_stats().managed; }

TEST_F(ManagedMemory, IsKeptUntilTrimmed) {
  nd::trim();
  const nd::pool_usage idle = managed_usage();
  const int* first_block = nullptr;
  {
    const auto large = filled<managed>(1, own_pages);
    const auto small = filled<managed>(1, 16);
    first_block = large.data();
    EXPECT_EQ(managed_usage().bytes_in_use, idle.bytes_in_use + 4 * (own_pages + 16));
  }
  nd::synchronize();
  EXPECT_EQ(managed_usage().bytes_in_use, idle.bytes_in_use);
  EXPECT_GE(managed_usage().bytes_held, idle.bytes_held + 4 * own_pages);
  EXPECT_EQ(pooled_ints::from_shape({own_pages - 5}).data(), first_block);
  nd::trim();
  EXPECT_EQ(managed_usage().bytes_held, idle.bytes_held);
}

TEST_F(ManagedMemory, ServesALoopOfTemporariesWithoutWaiting) {
  auto u = filled<managed>(0, own_pages);
  rehearsed([&] {
    const std::int64_t held = managed_usage().bytes_held;
    const gate closed(nd::stream::current());
    for (int step = 0; step < 20; ++step) u = nd::eval(u + 1);
    EXPECT_TRUE(closed.is_holding());
    EXPECT_TRUE(is_rehearsal || managed_usage().bytes_held == held);
  });
  EXPECT_EQ(u(own_pages - 1), 40);
}

TEST_F(ManagedMemory, IsNotReusedAheadOfItsLastOwnersWork) {
  const nd::stream other;
  for (const std::int64_t size : {std::int64_t{4}, own_pages}) {
    nd::device_ndarray<int, 1> copied = filled(0, size);
    rehearsed([&] {
      std::optional first = filled<managed>(1, size);
      delay();
      copied = *first + 0;
      first.reset();
      on(other, [&] { EXPECT_EQ(filled<managed>(2, size)(0), 2); });
      if (nd::detail::shares_managed_memory(0)) {
        auto raw = pooled_ints::from_shape({size});
        std::fill_n(raw.data(), size, 3);
        const std::vector<int, nd::managed_allocator<int>> values(static_cast<std::size_t>(size),
                                                                  4);
      }
      pooled_ints from_cpu = filled<nd::space::host>(5, size) + 0;
      EXPECT_EQ(nd::sum(copied).item(), size);
    });
  }
}

TEST_F(ManagedMemory, NeverGivesTwoArraysTheSameBytes) {
  nd::trim();
  const nd::pool_usage idle = managed_usage();
  const auto churn = [](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<pooled_ints> live(300);
    for (int round = 0; round < 3000; ++round) {
      pooled_ints& chosen = live[random() % live.size()];
      const auto is_intact = [&](int each) { return each == chosen(0); };
      ASSERT_TRUE(chosen.size() == 0 || std::all_of(chosen.begin(), chosen.end(), is_intact));
      const std::int64_t most = std::int64_t{1} << random() % 15;
      chosen = pooled_ints::from_shape({1 + static_cast<std::int64_t>(random()) % most});
      std::fill(chosen.begin(), chosen.end(), static_cast<int>(random()));
    }
  };
  std::thread beside(churn, 1);
  churn(2);
  beside.join();
  nd::trim();
  EXPECT_EQ(managed_usage().bytes_in_use, idle.bytes_in_use);
  EXPECT_EQ(managed_usage().bytes_held, idle.bytes_held);
}

TEST_F(ManagedMemory, KeepsOnlySoManySpareBlocks) {
  nd::trim();
  const std::int64_t held = managed_usage().bytes_held;
  {
    std::vector<pooled_ints> many(400);
    for (pooled_ints& each : many) each = pooled_ints::from_shape({1 << 14});
  }
  EXPECT_LE(managed_usage().bytes_held - held, 256 << 16);
}

TEST_F(ManagedMemory, IsPrefetchedAfterTheCpuHasUsedItUnlessAdvised) {
  if (!nd::detail::shares_managed_memory(0)) GTEST_SKIP() << "needs migration on demand";
  auto a = pooled_ints::from_shape({own_pages});
  const auto is_prefetched_by_a_statement = [&] {
    const auto bytes = static_cast<std::size_t>(4 * own_pages);
    nd::prefetch<nd::space::host>(a);
    std::iota(a.begin(), a.end(), 0);
    a += 1;
    EXPECT_EQ(a(own_pages - 1), own_pages);
    int place = cudaInvalidDeviceId;
    EXPECT_EQ(cudaMemRangeGetAttribute(&place, sizeof place,
                                       cudaMemRangeAttributeLastPrefetchLocation, a.data(), bytes),
              cudaSuccess);
    return place == nd::device_of(a).native_handle();
  };
  EXPECT_TRUE(is_prefetched_by_a_statement());

  // Reading moves pages too, though it has nothing to wait for.
  nd::detail::managed_pages& pages = nd::detail::access::owner(a)->pages();
  EXPECT_EQ(nd::amax(a).item(), own_pages);
  EXPECT_TRUE(pages.is_any_on_gpu());
  EXPECT_EQ(std::as_const(a)(0), 1);
  EXPECT_FALSE(pages.is_any_on_gpu());

  nd::advise(a, nd::advice::prefer_cpu);
  EXPECT_FALSE(is_prefetched_by_a_statement());
  const std::int64_t held = managed_usage().bytes_held;
  a = {};
  EXPECT_EQ(managed_usage().bytes_held, held - 4 * own_pages);
}

}  // namespace
