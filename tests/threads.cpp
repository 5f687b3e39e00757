// Threads and streams at once, against sequential references.
#include <array>
#include <cstdint>
#include <future>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "ordering/use_list.hpp"
#include "support/delays.hpp"

namespace {

using nd::detail::byte_range;
using nd::detail::timeline;
using nd::detail::use;

// Each use is ordered as the list says, and vector clocks check that this was enough.
TEST(UseList, OrdersEveryConflictHoweverMuchItMerges) {
  constexpr std::size_t lines = 4;
  using clock = std::array<std::uint64_t, lines>;
  struct past_use {
    byte_range range;
    use what;
    std::size_t line;
    std::uint64_t tick;
  };
  std::array<std::shared_ptr<timeline>, lines> timelines;
  std::array<std::vector<clock>, lines> clocks;  // what each tick is known to follow
  for (std::size_t i = 0; i < lines; ++i) {
    timelines[i] = std::make_shared<timeline>(nullptr, i, timeline::tenure::borrowed);
    clocks[i].emplace_back();
  }
  std::mt19937 random(1);
  nd::detail::use_list list;
  std::vector<past_use> history;
  for (int step = 0; step < 2000; ++step) {
    const std::size_t line = random() % lines;
    const std::uintptr_t begin = random() % 1000;
    const byte_range range = {begin, begin + 1 + random() % (step % 50 == 0 ? 1000 : 10)};
    const use what = random() % 2 == 0 ? use::read : use::write;
    clock now = clocks[line].back();
    list.for_each_conflict(range, what, [&](const nd::detail::moment& when) {
      const clock& other = clocks[when.line->device()][when.tick];
      for (std::size_t i = 0; i < lines; ++i) now[i] = std::max(now[i], other[i]);
    });
    for (const past_use& old : history) {
      if (!old.range.overlaps(range) || (old.what == use::read && what == use::read)) continue;
      ASSERT_GE(now[old.line], old.tick) << "at step " << step;
    }
    now[line] = timelines[line]->advance();
    clocks[line].push_back(now);
    list.add_ordered(range, what, *timelines[line], now[line]);
    history.push_back({range, what, line, now[line]});
    ASSERT_LE(list.size(), nd::detail::use_list::preferred_size);
  }
}

TEST(UseList, JoinsNeighboursButLeavesGaps) {
  const auto line = std::make_shared<timeline>(nullptr, 0, timeline::tenure::borrowed);
  nd::detail::use_list list;
  for (std::uintptr_t row = 0; row < 100; ++row)
    list.add_ordered({10 * row, 10 * row + 10}, use::write, *line, line->advance());
  EXPECT_EQ(list.size(), 1U);
  list.add_ordered({1001, 1010}, use::write, *line, line->advance());
  EXPECT_EQ(list.size(), 2U);
}

constexpr int thread_count = 8;
constexpr int size = 96;

/// Makes random statements on arrays of its own, and the same on vectors.
template <class Space>
class worker {
 public:
  using array = nd::ndarray<unsigned, 1, Space>;
  static constexpr bool is_on_gpu = !std::is_same_v<Space, nd::space::host>;

  worker(unsigned seed, const array& shared, const std::vector<nd::stream>& streams)
      : random_(seed), shared_(shared), streams_(streams) {
    for (array& each : arrays_) each = nd::zeros_like(shared);
  }

  void step() {
    if constexpr (is_on_gpu) {
      const nd::stream_scope scope(streams_[random_() % streams_.size()]);
      if (random_() % 4 == 0) delay(random_() % 300);
      make_statement();
    } else {
      make_statement();
    }
  }

  void check(std::size_t which) const {
    const auto found = nd::to_host(arrays_[which]);
    EXPECT_TRUE(std::ranges::equal(found, expected_[which]));
  }

 private:
  using values = std::array<unsigned, size>;

  void make_statement() {
    const std::size_t to = random_() % arrays_.size();
    const std::size_t from = random_() % arrays_.size();
    const auto k = static_cast<unsigned>(random_());
    array& y = arrays_[to];
    const array& x = arrays_[from];
    const values old = expected_[from];
    values& wanted = expected_[to];
    switch (random_() % (is_on_gpu ? 6 : 4)) {
      case 0: {  // a slice, which may overlap its source
        const int first = 4 * static_cast<int>(random_() % (size / 4 - 2));
        nd::view(y, nd::range(first, first + 8)) = nd::view(x, nd::range(4, 12)) + k;
        for (int i = 0; i < 8; ++i) wanted[first + i] = old[4 + i] + k;
        break;
      }
      case 1:  // a new array, which drops a busy one
        y = nd::eval(x * k + shared_);
        for (int i = 0; i < size; ++i) wanted[i] = old[i] * k + i;
        break;
      case 2:
        y += nd::flip(x);
        for (int i = 0; i < size; ++i) wanted[i] += old[size - 1 - i];
        break;
      case 3:
        if (random_() % 4 == 0) check(from);
        break;
      case 4:
        copy_through_pinned(y, x);
        wanted = old;
        break;
      default: {
        const nd::graph add = nd::capture([&] { y += nd::flip(nd::eval(shared_ * k + shared_)); });
        add.launch();
        for (int i = 0; i < size; ++i) wanted[i] += (size - 1 - i) * (k + 1);
      }
    }
  }

  void copy_through_pinned(array& y, const array& x) {
    if constexpr (is_on_gpu) {
      auto staging = nd::pinned_ndarray<unsigned, 1>::from_shape({size});
      nd::copy_async(staging, x);
      on(streams_[random_() % streams_.size()], [&] { nd::copy_async(y, staging); });
    }
  }

  std::mt19937 random_;
  const array& shared_;
  const std::vector<nd::stream>& streams_;
  std::array<array, 3> arrays_;
  std::array<values, 3> expected_{};
};

template <class Space>
void stress(const std::vector<nd::stream>& streams) {
  const std::int64_t before = nd::stats().bytes_in_use;
  {
    const nd::ndarray<unsigned, 1, Space> shared = nd::arange<unsigned>(size);
    std::array<std::jthread, thread_count> threads;
    for (unsigned seed = 0; seed < thread_count; ++seed) {
      threads[seed] = std::jthread([&, seed] {
        EXPECT_NO_THROW({
          worker<Space> own(seed, shared, streams);
          for (int step = 0; step < 400; ++step) own.step();
          for (std::size_t which = 0; which < 3; ++which) own.check(which);
          nd::synchronize();
        });
      });
    }
  }
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TEST(Threads, EightOnTheHostMatchTheirReferences) { stress<nd::space::host>({}); }

using GpuThreads = OnGpu;

TEST_F(GpuThreads, EightOnFourStreamsMatchTheirReferences) {
  nd::synchronize();
  const nd::pool_statistics before = nd::pool_stats();
  stress<nd::space::device>(
      {nd::stream::legacy(), nd::stream(), nd::stream(), nd::stream(nd::priority::high)});
  nd::synchronize();
  EXPECT_EQ(nd::pool_stats().device.bytes_in_use, before.device.bytes_in_use);
  EXPECT_EQ(nd::pool_stats().pinned.bytes_in_use, before.pinned.bytes_in_use);
}

// See cuda/stream_calls.hpp. The steps do not commute, so one that runs early changes the result.
TEST_F(GpuThreads, ReplaysLeaveOtherThreadsWaitsInPlace) {
  const nd::stream shared;
  const auto replay = [&](const std::stop_token& stop) {
    const nd::stream_scope scope(shared);
    auto count = filled(0);
    const nd::graph add = nd::capture([&] { count += 1; });
    for (int i = 1; !stop.stop_requested(); ++i) {
      add.launch();
      if (i % 64 == 0) shared.synchronize();
    }
  };
  const auto alternate = [&] {
    const nd::stream own;
    nd::device_ndarray<unsigned, 1> value = {0};
    unsigned expected = 0;
    for (int i = 0; i < 2000; ++i) {
      on(own, [&] {
        delay(50);
        value += 1U;
      });
      on(shared, [&] { value *= 3U; });
      expected = (expected + 1) * 3;
      if (i % 8 == 0) own.synchronize();
    }
    EXPECT_EQ(nd::view(value, 0).item(), expected);
  };
  const std::array replaying = {std::jthread(replay), std::jthread(replay)};
  const std::array alternating = {std::jthread(alternate), std::jthread(alternate),
                                  std::jthread(alternate), std::jthread(alternate)};
}

// A remembered statement makes no other call of CUDA that would give the thread a context.
TEST_F(GpuThreads, ARememberedStatementMayBeAThreadsFirstWork) {
  auto count = filled(0);
  const auto add = [&] { count += 1; };
  for (int time = 0; time < 3; ++time) add();
  std::jthread(add).join();
  EXPECT_EQ(nd::view(count, 0).item(), 4);
}

TEST_F(GpuThreads, ACompilationDoesNotStallOtherLaunches) {
  std::promise<void> started;
  std::promise<void> launched;
  const std::jthread compiling([&] {
    const auto stalled_source = [&]() -> std::string {
      started.set_value();
      launched.get_future().wait();
      throw nd::compile_error("abandoned");
    };
    EXPECT_THROW(nd::detail::find_kernel(std::array<std::uint64_t, 1>{0x57a11}, 0, stalled_source),
                 nd::compile_error);
  });
  started.get_future().wait();
  EXPECT_EQ(nd::view(filled(3) * 2, 0).item(), 6);
  launched.set_value();
}

}  // namespace
