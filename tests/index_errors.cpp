// Which wait reports an index that a kernel found out of range.
#include <array>
#include <bit>
#include <thread>
#include <vector>

#include "cuda/faults.hpp"
#include "support/delays.hpp"
#include "support/formulas.hpp"

namespace {

using nd::detail::fault_lease;

TEST(FaultLeases, ALiveOneKeepsItsRecordWhileOthersComeAndGo) {
  const std::vector<fault_lease> live(20);
  nd::detail::fault_set held = 0;
  for (const fault_lease& each : live) held |= each.as_set();
  EXPECT_EQ(std::popcount(held), 20);
  nd::detail::fault_set previous = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const fault_lease passing;
    EXPECT_EQ(passing.as_set() & (held | previous), 0U);
    previous = passing.as_set();
  }
}

TEST(FaultLeases, ABorrowedStreamGetsItsRecordAgain) {
  static const std::array<char, 2> streams{};
  const auto first = fault_lease(&streams.front()).as_set();
  EXPECT_NE(fault_lease(&streams.back()).as_set(), first);
  EXPECT_NE(fault_lease().as_set(), first);
  EXPECT_EQ(nd::detail::faults_of_borrowed(&streams.front()), first);
  EXPECT_EQ(fault_lease(&streams.front()).as_set(), first);
}

class IndexErrors : public OnGpu {
 protected:
  static void queue_bad_take() { nd::eval(nd::take(nd::eval(nd::arange(3)), 7)); }
  static void queue_good_take() { nd::eval(nd::take(nd::eval(nd::arange(3)), 1)); }

  /// Unlike a wait, this reports nothing.
  static void let_finish(const nd::stream& busy) {
    ASSERT_EQ(cudaStreamSynchronize(busy.native_handle()), cudaSuccess);
  }
};

TEST_F(IndexErrors, ComeFromAnyKindOfWait) {
  const auto reports = [](const auto& wait) {
    return throws<nd::index_error>(
        [&] {
          queue_bad_take();
          wait();
        },
        {"index 7 "});
  };
  EXPECT_TRUE(reports([] { nd::stream::current().synchronize(); }));
  EXPECT_TRUE(reports([] { nd::event().synchronize(); }));
  EXPECT_TRUE(reports([] { nd::to_host(nd::eval(nd::arange(3))); }));
  EXPECT_TRUE(reports([] { return nd::eval<nd::space::managed>(nd::arange(1 << 16))(0); }));
  EXPECT_NO_THROW(nd::synchronize());
}

TEST_F(IndexErrors, FollowTheStreamsThatDependOnThem) {
  const nd::stream guilty;
  const nd::stream dependent;
  const nd::stream unrelated;
  {
    const nd::stream_scope on(guilty);
    queue_bad_take();
  }
  dependent.wait(guilty);
  while (!guilty.is_done()) {
  }
  EXPECT_NO_THROW(unrelated.synchronize());
  EXPECT_THROW(dependent.synchronize(), nd::index_error);
  EXPECT_NO_THROW(guilty.synchronize());
}

TEST_F(IndexErrors, ComeFromEachReplayOfAGraph) {
  auto counts = counting<nd::space::device>({3});
  nd::device_ndarray<int, 1> picks = nd::ones<int>({200000});
  const nd::graph count = nd::capture([&] { nd::scatter_add(counts, picks, 1); });
  count.launch();
  count.launch();
  EXPECT_TRUE(holds(counts, {0, 400001, 2}));
  picks = 3;
  count.launch();
  EXPECT_THROW(nd::stream::current().synchronize(), nd::index_error);
  EXPECT_TRUE(holds(counts, {0, 400001, 2}));
}

TEST_F(IndexErrors, StayWithALongLivedStreamOrGraph) {
  const nd::stream guilty;
  const auto table = counting<nd::space::device>({3});
  auto picked = counting<nd::space::device>({2});
  const nd::graph bad_take = nd::capture([&] { picked = nd::take(table, nd::arange(2) + 7); });
  nd::synchronize();
  for (const bool is_replay : {false, true}) {
    on(guilty, [&] { is_replay ? bad_take.launch() : queue_bad_take(); });
    let_finish(guilty);
    for (int turn = 0; turn < 130; ++turn) {
      const nd::stream passing;
      on(passing, queue_good_take);
      ASSERT_NO_THROW(passing.synchronize());
    }
    EXPECT_THROW(guilty.synchronize(), nd::index_error);
  }
}

TEST_F(IndexErrors, StayWithABorrowedStreamBetweenBorrowings) {
  const nd::stream guilty;
  const nd::stream unrelated;
  const auto borrowed = [](const nd::stream& lender) {
    return nd::stream::borrow(lender.native_handle());
  };
  nd::stream::legacy().synchronize();
  on(borrowed(unrelated), queue_good_take);
  on(borrowed(guilty), queue_bad_take);
  let_finish(guilty);
  EXPECT_NO_THROW(borrowed(unrelated).synchronize());
  EXPECT_NO_THROW(nd::stream::legacy().synchronize());
  EXPECT_THROW(borrowed(guilty).synchronize(), nd::index_error);
}

TEST_F(IndexErrors, StayWithTheirThreadsOwnStream) {
  const nd::stream per_thread = nd::stream::borrow(cudaStreamPerThread);
  on(per_thread, queue_bad_take);
  let_finish(per_thread);
  std::thread([&] {
    on(per_thread, queue_good_take);
    EXPECT_NO_THROW(per_thread.synchronize());
  }).join();
  EXPECT_THROW(per_thread.synchronize(), nd::index_error);
}

TEST_F(IndexErrors, DoNotReachAStreamWhoseWaitIsOver) {
  const nd::stream guilty;
  const nd::stream once_dependent;
  on(guilty, queue_good_take);
  once_dependent.wait(guilty);
  once_dependent.synchronize();
  on(guilty, queue_bad_take);
  let_finish(guilty);
  EXPECT_NO_THROW(once_dependent.synchronize());
  EXPECT_THROW(guilty.synchronize(), nd::index_error);
}

// The sizes cross the bus directly, and through staging buffers.
TEST_F(IndexErrors, LeaveAnUnrelatedCopyComplete) {
  for (const std::int64_t size : {5, 1 << 20}) {
    const auto sevens = filled(7, size);
    auto on_cpu = filled<nd::space::host>(0, 2 * size);
    const auto every_other = nd::view(on_cpu, nd::range(0, nd::none, 2));
    const auto outdated = on_cpu + 1;
    nd::eval(outdated);
    queue_bad_take();
    EXPECT_THROW(nd::copy(every_other, sevens), nd::index_error);
    EXPECT_EQ(nd::sum(on_cpu).item(), 7 * size);
    EXPECT_THROW(nd::eval(outdated), nd::stale_error);

    auto on_gpu = filled(0, 2 * size);
    queue_bad_take();
    EXPECT_THROW(nd::copy(nd::view(on_gpu, nd::range(0, nd::none, 2)), every_other),
                 nd::index_error);
    EXPECT_EQ(nd::sum(on_gpu).item(), 7 * size);
  }
}

}  // namespace
