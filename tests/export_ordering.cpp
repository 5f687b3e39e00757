// How the work of a DLPack consumer, or of a call from another language, is ordered with ours.
#include <cuda_runtime_api.h>

#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "ndcuda/dlpack.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"

namespace {

using ExportOrder = OnGpu;
using vector = nd::device_ndarray<int, 1>;

/// Sets four ints to -1 after a delay, without the library knowing.
void overwrite_late(void* elements, const nd::stream& target) {
  spin(target.native_handle(), nullptr, 50'000'000);
  ASSERT_EQ(cudaMemsetAsync(elements, 0xff, 16, target.native_handle()), cudaSuccess);
}

TEST_F(ExportOrder, ReadersFollowWritesQueuedBeforeTheDeleter) {
  const nd::stream owned;
  for (const nd::stream& consumer : {owned, nd::stream::borrow(owned.native_handle())}) {
    rehearsed([&] {
      vector a = filled(1);
      nd::dlpack_ptr exported = nd::to_dlpack(a, consumer);
      overwrite_late(exported->dl_tensor.data, consumer);
      exported.reset();
      EXPECT_TRUE(holds(a, {-1, -1, -1, -1}));
    });
  }
}

TEST_F(ExportOrder, DeclaredWorkIsOrderedWhileTheExportLives) {
  const nd::stream consumer;
  rehearsed([&] {
    vector a = filled(1);
    const nd::dlpack_ptr exported = nd::to_dlpack(a, consumer);
    overwrite_late(exported->dl_tensor.data, consumer);
    on(consumer, [&] { nd::enqueue([](cudaStream_t) {}, nd::writes(a)); });
    EXPECT_TRUE(holds(a, {-1, -1, -1, -1}));
  });
}

TEST_F(ExportOrder, ConstElementsWaitForNoReader) {
  const nd::stream reader;
  const nd::stream consumer;
  rehearsed([&] {
    const vector shared = filled(1);
    vector out = filled(0);
    const gate held(reader);
    on(reader, [&] { out = shared + 1; });
    const nd::dlpack_ptr exported = nd::to_dlpack(shared, consumer);
    consumer.synchronize();
    EXPECT_TRUE(held.is_holding());
  });
}

TEST_F(ExportOrder, ConstElementsWaitForRawWorkOnTheCurrentStream) {
  const nd::stream consumer;
  rehearsed([&] {
    vector a = filled(1);
    overwrite_late(a.data(), nd::stream::current());
    const nd::dlpack_ptr exported = nd::to_dlpack(std::as_const(a), consumer);
    const auto* const first = static_cast<const int*>(exported->dl_tensor.data);
    on(consumer, [&] { EXPECT_EQ(nd::adapt<nd::space::device>(first, {1}).item(), -1); });
  });
}

TEST_F(ExportOrder, AnExportMayEndDuringAnotherThreadsCapture) {
  const nd::stream consumer;
  vector other = filled(1);
  nd::synchronize();
  nd::synchronize();
  const std::int64_t before = nd::stats().bytes_in_use;
  nd::dlpack_ptr exported = nd::to_dlpack(filled(2), nd::stream::borrow(consumer.native_handle()));
  nd::capture([&] {
    other += 1;
    std::thread([&] { exported.reset(); }).join();
    other += 1;
  }).launch();
  EXPECT_TRUE(holds(other, {3, 3, 3, 3}));
  nd::synchronize();
  nd::synchronize();  // the first may be the call that finds the export, and starts its wait
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TEST_F(ExportOrder, ACallEndsWithItsWorkDoneForAProducerOnTheCpu) {
  const auto after_call = [](auto& argument, const auto& body) {
    {
      const nd::any_view erased = argument;
      nd::detail::foreign_call call;
      call.admit(nd::detail::any_view_access::contents(erased), std::nullopt);
      delay();
      body();
    }
    return *argument.data();  // never waits
  };
  rehearsed([&] {
    const vector source = filled(7);
    auto in_pinned = filled<nd::space::pinned>(0);
    auto in_managed = filled<nd::space::managed>(0, 1 << 16);
    EXPECT_EQ(after_call(in_pinned, [&] { nd::copy_async(in_pinned, source); }), 7);
    EXPECT_EQ(after_call(in_managed, [&] { in_managed = 8; }), 8);
  });
}

}  // namespace
