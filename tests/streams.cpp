// Devices, streams and events, and the ordering that needs none of them.
#include <cstdint>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "ordering/foreign_streams.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"

namespace {

using nd::space::managed;
using nd::space::pinned;
using vector = nd::device_ndarray<int, 1>;

TEST(Devices, AreThoseThatCudaCounts) {
  ASSERT_TRUE(has_gpu_if_required());
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
  EXPECT_EQ(nd::device::count(), count);
  EXPECT_EQ(nd::gpu_available(), count > 0);
}

TEST(Devices, ANumberOutOfRangeIsRefused) {
  ASSERT_TRUE(has_gpu_if_required());
  for (const int index : {nd::device::count(), -1}) {
    const std::string cause = nd::gpu_available() ? "there is no GPU " + std::to_string(index) + ","
                                                  : "no GPU is available";
    EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::device{index}; }, {cause}));
  }
}

class Streams : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (nd::gpu_available()) streams_ = {nd::stream(), nd::stream(), nd::stream()};
  }

  const nd::stream& first() const { return streams_[0]; }
  const nd::stream& second() const { return streams_[1]; }
  const nd::stream& third() const { return streams_[2]; }

  /// Queues a delay and then `work` on the first stream.
  template <class Work>
  void late(const Work& work) const {
    const nd::stream_scope scope(first());
    delay();
    work();
  }

 private:
  std::vector<nd::stream> streams_;
};

TEST_F(Streams, DevicesDescribeThemselves) {
  const nd::device gpu = nd::device::current();
  const nd::device_scope scope(gpu);
  const nd::device_properties facts = gpu.properties();
  EXPECT_FALSE(facts.name.empty());
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    EXPECT_EQ(cudaDeviceGetAttribute(&value, which, gpu.native_handle()), cudaSuccess);
    return value;
  };
  EXPECT_EQ(facts.architecture, 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                                    attribute(cudaDevAttrComputeCapabilityMinor));
  EXPECT_EQ(facts.multiprocessors, attribute(cudaDevAttrMultiProcessorCount));
  EXPECT_GT(gpu.free_bytes(), 0);
  EXPECT_LT(gpu.free_bytes(), facts.memory_bytes);
  EXPECT_EQ(nd::device_of(nd::flip(filled(1))), gpu);
  EXPECT_EQ(first().gpu(), gpu);
  EXPECT_TRUE(throws<nd::memory_error>([] { nd::device_of(vector()); }, {"no storage"}));
}

TEST_F(Streams, ScopesNestAndBelongToTheirThread) {
  EXPECT_EQ(nd::stream::current().native_handle(), cudaStreamLegacy);
  EXPECT_EQ(nd::stream::borrow(nullptr), nd::stream::legacy());
  on(first(), [&] {
    on(second(), [&] { EXPECT_EQ(nd::stream::current(), second()); });
    EXPECT_EQ(nd::stream::current(), first());
    std::thread([] { EXPECT_EQ(nd::stream::current(), nd::stream::legacy()); }).join();
  });
  EXPECT_EQ(nd::stream::current(), nd::stream::legacy());
}

TEST_F(Streams, HighPriorityReachesCuda) {
  int normal = 0;
  int high = 0;
  cudaStreamGetPriority(first().native_handle(), &normal);
  cudaStreamGetPriority(nd::stream(nd::priority::high).native_handle(), &high);
  EXPECT_LT(high, normal);
}

TEST_F(Streams, EventsMeasureTheGpu) {
  rehearsed([] {
    const nd::event start(nd::timing::on);
    delay(2000);
    const nd::event stop(nd::timing::on);
    EXPECT_GE(stop.seconds_since(start), is_rehearsal ? 0 : 1e-3);
    EXPECT_TRUE(stop.is_done());
    EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::event().seconds_since(start); }, {"timing::on"}));
  });
}

TEST_F(Streams, OneStreamRecordsNoEvents) {
  auto staging = filled<pinned>(1);
  const nd::statistics cost = cost_of([&] {
    vector a = filled(0);
    nd::copy_async(a, staging);
    a = nd::eval(a + nd::flip(a));
    nd::copy_async(staging, a);
    EXPECT_EQ(staging(3), 2);
    EXPECT_EQ(nd::view(a, 0).item(), 2);
  });
  EXPECT_EQ(cost.events, 0);
}

TEST_F(Streams, ReadsAndWritesFollowEachOther) {
  rehearsed([&] {
    vector a = filled(1);
    vector b = filled(0);
    late([&] { a = 2; });
    on(second(), [&] { b = a + 1; });
    EXPECT_TRUE(holds(b, {3, 3, 3, 3})) << "read after write";
    late([&] { b = a + 2; });
    on(second(), [&] { a = 9; });
    EXPECT_TRUE(holds(b, {4, 4, 4, 4})) << "write after read";
    late([&] { a = 5; });
    on(second(), [&] { a = 6; });
    nd::synchronize();
    EXPECT_TRUE(holds(a, {6, 6, 6, 6})) << "write after write";
  });
}

TEST_F(Streams, AWriteFollowsEveryReader) {
  rehearsed([&] {
    vector a = filled(1);
    vector slow = filled(0);
    vector fast = filled(0);
    late([&] { slow = a; });
    on(second(), [&] { fast = a; });
    on(third(), [&] { a = 2; });
    EXPECT_TRUE(holds(slow + fast, {2, 2, 2, 2}));
  });
}

TEST_F(Streams, ReadersAndSeparateSlicesDoNotWaitForEachOther) {
  rehearsed([&] {
    const vector shared = filled(1, 2);
    vector out = filled(0);
    gate held(first());
    on(first(), [&] { nd::view(out, nd::range(0, 2)) = shared + 1; });
    on(second(), [&] {
      nd::view(out, nd::range(2, 4)) = shared + 2;
      EXPECT_EQ(nd::view(out, 3).item(), 3);
    });
    EXPECT_TRUE(held.is_holding());
    held.open();
    EXPECT_TRUE(holds(out, {2, 2, 3, 3}));
  });
}

TEST_F(Streams, AWaitIsForTheScopeThatWroteAndNoLaterOne) {
  rehearsed([&] {
    vector early = filled(0);
    vector later = filled(0);
    on(first(), [&] { early = 1; });
    gate held(first());
    on(first(), [&] { later = 2; });
    on(second(), [&] { EXPECT_EQ(nd::view(early, 0).item(), 1); });
    EXPECT_TRUE(held.is_holding());
  });
}

TEST_F(Streams, ManySlicesAndScopesStayOrdered) {
  rehearsed([&] {
    constexpr int size = 200;  // more than a storage's uses or a stream's events
    vector a = filled(-1, size);
    late([] {});
    for (int i = 0; i < size; ++i) on(i % 2 == 0 ? first() : second(), [&] { nd::view(a, i) = i; });
    on(third(), [&] { EXPECT_EQ(nd::view(a, 2).item(), 2); });
    EXPECT_EQ(values_of(a), values_of(counting<nd::space::host>({size})));
  });
}

TEST_F(Streams, OrderOutlivesTheStream) {
  rehearsed([&] {
    vector a = filled(0);
    vector b = filled(0);
    on(nd::stream(), [&] {
      delay();
      a = 7;
    });
    cudaStream_t raw = nullptr;
    ASSERT_EQ(cudaStreamCreateWithFlags(&raw, cudaStreamNonBlocking), cudaSuccess);
    on(nd::stream::borrow(raw), [&] {
      delay(100'000);
      b = nd::eval(a + 1);
    });
    ASSERT_EQ(cudaStreamDestroy(raw), cudaSuccess);
    a = vector();
    EXPECT_TRUE(holds(b, {8, 8, 8, 8}));
    nd::trim();
  });
}

TEST_F(Streams, EachThreadHasItsOwnPerThreadStream) {
  const nd::stream per_thread = nd::stream::borrow(cudaStreamPerThread);
  rehearsed([&] {
    vector a = filled(0);
    const nd::stream_scope scope(per_thread);
    delay();
    a = 7;
    std::thread([&] { on(per_thread, [&] { EXPECT_TRUE(holds(a, {7, 7, 7, 7})); }); }).join();
  });
}

TEST_F(Streams, AStreamThatOthersAreCapturingIsRefused) {
  cudaStream_t raw = first().native_handle();
  ASSERT_EQ(cudaStreamBeginCapture(raw, cudaStreamCaptureModeRelaxed), cudaSuccess);
  EXPECT_TRUE(throws<nd::capture_error>([&] { on(nd::stream::borrow(raw), [] {}); }, {"capture"}));
  cudaGraph_t nodes = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(raw, &nodes), cudaSuccess);
  cudaGraphDestroy(nodes);
}

TEST_F(Streams, ADroppedArrayIsNotReusedUnderAKernel) {
  const auto race = [&]<class Space>(Space, std::int64_t size) {
    rehearsed([&] {
      vector y = filled(0, size);
      std::optional t = filled<Space>(1, size);
      late([&] {
        if constexpr (std::is_same_v<Space, pinned>) {
          nd::copy_async(y, *t);
        } else {
          nd::copy(y, *t);
        }
        y += 1;
      });
      t.reset();
      t = filled<Space>(50, size);
      on(second(), [&] { t = filled<Space>(60, size); });
      EXPECT_EQ(nd::view(y, -1).item(), 2);
    });
  };
  race(nd::space::device(), 4);
  race(nd::space::device(), 1 << 20);
  race(managed(), 4);
  race(pinned(), 4);
  race(nd::space::host(), 4);
}

TEST_F(Streams, DroppingABusyArrayWaitsForNothing) {
  rehearsed([&] {
    std::optional on_device = filled(1);
    std::optional in_managed = filled<managed>(1);
    std::optional in_pinned = filled<pinned>(1);
    const gate held(first());
    on(first(), [&] { nd::copy_async(*in_pinned, *on_device + *in_managed); });
    on_device.reset();
    in_managed.reset();
    in_pinned.reset();
    EXPECT_TRUE(holds(filled(3), {3, 3, 3, 3}));
    EXPECT_TRUE(held.is_holding());
  });
}

TEST_F(Streams, TheCpuSeesLateWrites) {
  rehearsed([&] {
    vector a = filled(0);
    auto in_managed = filled<managed>(0, 1 << 16);
    auto in_pinned = filled<pinned>(0);
    const nd::host_view<const int, 1> as_host = in_pinned;
    const auto download = [&](int value) { late([&] { nd::copy_async(in_pinned, a = value); }); };
    late([&] { a = 7; });
    EXPECT_TRUE(holds(a, {7, 7, 7, 7}));
    late([&] { in_managed = 7; });
    EXPECT_EQ(in_managed(2), 7);
    download(1);
    EXPECT_EQ(*in_pinned.begin(), 1);
    download(2);
    EXPECT_EQ(as_host(0), 2);
    download(3);
    EXPECT_EQ(nd::view(in_pinned, 1).item(), 3);
    download(4);
    EXPECT_EQ((std::ostringstream() << in_pinned + 1).str(), "[5 5 5 5]");
  });
}

TEST_F(Streams, TheCpuWaitsToOverwriteButNotToShareARead) {
  rehearsed([&] {
    auto source = filled<pinned>(1);
    vector a = filled(0);
    {
      const gate held(first());
      on(first(), [&] { nd::copy_async(a, nd::view(source, nd::range(0, 1))); });
      const nd::pinned_view<const int, 1> reader = source;
      EXPECT_EQ(reader(0), 1);
      nd::view(source, nd::range(2, 4))(0) = 1;
      EXPECT_TRUE(held.is_holding());
    }
    late([&] { nd::copy_async(a, source); });
    source(0) = 2;
    EXPECT_TRUE(holds(a, {1, 1, 1, 1}));
    late([&] { nd::copy_async(a, source); });
    source = 3;
    EXPECT_TRUE(holds(a, {2, 1, 1, 1}));
  });
}

TEST_F(Streams, EnqueuedWorkIsOrderedLikeAStatement) {
  rehearsed([&] {
    vector from = filled(0);
    vector to = filled(0);
    const auto before = to + 1;
    late([&] { from = 7; });
    on(second(), [&] {
      const auto work = [&](cudaStream_t handle) {
        EXPECT_EQ(handle, second().native_handle());
        delay();
        cudaMemcpyAsync(to.data(), from.data(), 16, cudaMemcpyDefault, handle);
      };
      nd::enqueue(work, nd::reads(from), nd::writes(to));
    });
    from = 8;
    EXPECT_TRUE(holds(to, {7, 7, 7, 7}));
    EXPECT_TRUE(holds(before, {1, 1, 1, 1}));
  });
}

TEST_F(Streams, ManualArraysWaitOnlyWhenTold) {
  rehearsed([&] {
    vector a = filled(1);
    nd::set_ordering(a, nd::ordering::manual);
    {
      const gate held(first());
      on(first(), [&] { a = 1; });
      on(second(), [&] { EXPECT_EQ(nd::view(a, 0).item(), 1); });
      EXPECT_TRUE(held.is_holding());
      EXPECT_TRUE(is_rehearsal || !first().is_done());
    }
    late([&] { a = 2; });
    second().wait(first());
    on(second(), [&] { EXPECT_EQ(nd::view(a, 0).item(), 2); });
    late([&] { a = 3; });
    third().wait(nd::event(first()));
    on(third(), [&] { EXPECT_EQ(nd::view(a, 0).item(), 3); });
    nd::set_ordering(a, nd::ordering::automatic);
    late([&] { a = 4; });
    EXPECT_EQ(nd::view(a, 0).item(), 4);
  });
}

TEST_F(Streams, OptingInAgainCoversTheWorkQueuedMeanwhile) {
  rehearsed([&] {
    const vector source = filled(7);
    auto result = filled<pinned>(0);
    nd::set_ordering(result, nd::ordering::manual);
    late([&] {
      nd::copy_async(result, source);
      nd::set_ordering(result, nd::ordering::automatic);
    });
    EXPECT_EQ(result(0), 7);
  });
}

TEST_F(Streams, ABusyOwnerIsReleasedByALaterCall) {
  rehearsed([&] {
    vector memory = filled(0);
    nd::synchronize();
    int releases = 0;
    const auto release = [&, thread = std::this_thread::get_id()](const void*) {
      EXPECT_EQ(std::this_thread::get_id(), thread);
      EXPECT_TRUE(holds(memory + 1, {8, 8, 8, 8}));  // an owner may use the library
      ++releases;
    };
    gate held(first());
    on(first(), [&] {
      nd::adapt<nd::space::device>(memory.data(), {4}, {1}, {memory.data(), release}) = 7;
    });
    filled(1);
    EXPECT_TRUE(is_rehearsal || releases == 0);
    held.open();
    EXPECT_EQ(releases, 1);
  });
}

TEST_F(Streams, ForeignStreamsAreOrderedBothWays) {
  using nd::detail::use;
  rehearsed([&] {
    vector a = filled(0);
    nd::detail::storage& memory = *nd::detail::access::owner(a);
    cudaStream_t foreign = second().native_handle();
    late([&] { a = 7; });
    nd::detail::make_stream_wait(memory, foreign, use::write);
    spin(foreign, nullptr, 20'000'000);
    cudaMemsetAsync(a.data(), 0, 8, foreign);
    nd::detail::record_foreign_work(memory, foreign, use::write);
    EXPECT_TRUE(holds(a, {0, 0, 7, 7}));
  });
}

}  // namespace
