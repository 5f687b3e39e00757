// Recording statements into graphs, and replaying them.
#include <functional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "ndcuda/any_view.hpp"
#include "ndcuda/texture.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"

namespace {

using Capture = OnGpu;
using vector = nd::device_ndarray<int, 1>;

testing::AssertionResult is_refused(const std::function<void()>& statements,
                                    std::initializer_list<std::string_view> words) {
  return throws<nd::capture_error>([&] { static_cast<void>(nd::capture(statements)); }, words);
}

TEST(EmptyGraph, CannotBeLaunched) {
  EXPECT_EQ(nd::graph().native_handle(), nullptr);
  EXPECT_TRUE(throws<nd::capture_error>([] { nd::graph().launch(); }, {"default-constructed"}));
}

TEST_F(Capture, RunsNothingUntilLaunchedAndFreezesScalars) {
  vector a = filled(1);
  int step = 2;
  nd::detail::forget_loaded_kernels();
  const nd::graph twice = nd::capture([&] {
    a += step;
    a *= step;
  });
  EXPECT_TRUE(holds(a, {1, 1, 1, 1}));
  step = 100;
  twice.launch();
  twice.launch();
  EXPECT_TRUE(holds(a, {16, 16, 16, 16}));
  EXPECT_NO_THROW(nd::capture([] {}).launch());
}

TEST_F(Capture, KeepsItsArraysAndTemporariesAlive) {
  const std::int64_t before = nd::stats().bytes_in_use;
  {
    vector result;
    nd::graph step;
    {
      vector a = {1, 2, 3, 4};
      step = nd::capture([&] {
        a += nd::flip(a) * a;
        result = nd::eval(a + 1) * 2;
      });
    }
    const vector bystanders[] = {filled(-1), filled(-1), filled(-1)};
    step.launch();
    EXPECT_TRUE(holds(result, {12, 18, 20, 18}));
    for (const vector& each : bystanders) EXPECT_TRUE(holds(each, {-1, -1, -1, -1}));
  }
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TEST_F(Capture, ReplaysReductionsAndScans) {
  constexpr std::int64_t size = 1 << 20;  // enough that blocks share partial results
  vector a = filled(1, size);
  nd::device_ndarray<std::int64_t, 0> total = 0;
  nd::device_ndarray<std::int64_t, 1> running;
  const nd::graph step = nd::capture([&] {
    total += nd::sum(a * a);
    a += nd::amax(a);
    running = nd::cumsum(a, 0);
  });
  for (int replay = 0; replay < 3; ++replay) step.launch();
  EXPECT_EQ(total.item(), (1 + 4 + 16) * size);
  EXPECT_EQ(nd::view(running, -1).item(), 8 * size);
}

TEST_F(Capture, ALoopReusesItsTemporaries) {
  vector a = filled(0, 1000);
  nd::graph loop;
  const nd::statistics cost = cost_of([&] {
    loop = nd::capture([&] {
      for (int i = 0; i < 50; ++i) a = nd::flip(a) + nd::eval(a * 0 + 1);
    });
  });
  EXPECT_EQ(cost.bytes_in_use, 2 * 4000);
  loop.launch();
  EXPECT_EQ(nd::view(a, 999).item(), 50);
}

TEST_F(Capture, CompilesEachMissingKernelOnce) {
  vector a = counting<nd::space::device>({6});
  nd::device_ndarray<int, 0> total = 0;
  nd::device_ndarray<double, 1> roots;
  const auto statements = [&] {
    for (int i = 0; i < 3; ++i) {
      total += nd::amax(a);
      a = nd::flip(a) + total;
      roots = nd::sqrt(nd::cast<double>(nd::view(a, nd::range(0, 2)) * 0 + 9));
    }
  };
  const auto kernels_loaded = [](const std::function<void()>& work) {
    nd::detail::forget_loaded_kernels();
    const nd::statistics cost = cost_of(work);
    return cost.compilations + cost.disk_cache_hits;
  };
  nd::graph recorded;
  const std::int64_t in_capture = kernels_loaded([&] { recorded = nd::capture(statements); });
  recorded.launch();
  EXPECT_TRUE(holds(a, {65, 64, 63, 62, 61, 60}));
  EXPECT_TRUE(holds(roots, {3, 3}));
  EXPECT_EQ(in_capture, kernels_loaded(statements));
}

TEST_F(Capture, ARawLaunchKeepsItsPlaceAmongStatements) {
  vector a = filled(1);
  vector b = filled(0);
  const nd::graph mixed = nd::capture([&] {
    a = 5;
    cudaStream_t handle = nd::stream::current().native_handle();
    cudaMemsetAsync(a.data(), 0, sizeof(int), handle);
    b = a + 1;
    cudaMemsetAsync(a.data() + 1, 0, sizeof(int), handle);
    a += b;
  });
  mixed.launch();
  EXPECT_TRUE(holds(a, {1, 6, 11, 11}));
}

TEST_F(Capture, ADroppedArrayThatAnExpressionReadsIsNotReused) {
  vector a = filled(1);
  const nd::graph step = nd::capture([&] {
    const auto tens = nd::eval(a * 10) + 0;
    a += tens;
    a += nd::eval(a * 100);
    a += tens;
  });
  step.launch();
  EXPECT_TRUE(holds(a, {1121, 1121, 1121, 1121}));
}

TEST_F(Capture, DroppingAGraphDoesNotWaitForItsReplay) {
  const nd::stream held;
  rehearsed([&] {
    vector a = filled(1);
    vector b = filled(2, 8);
    nd::graph branches = nd::capture([&] {
      a += 1;
      b += 1;
      a += nd::sum(b);
    });
    gate closed(held);
    on(held, [&] { branches.launch(); });
    branches = {};
    EXPECT_TRUE(closed.is_holding());
    closed.open();
    EXPECT_TRUE(holds(a, {26, 26, 26, 26}));
  });
}

TEST_F(Capture, AReplayIsOrderedAsItsReadsAndWrites) {
  const nd::stream first;
  const nd::stream second;
  rehearsed([&] {
    vector in = filled(0);
    vector out = filled(0);
    nd::graph step = nd::capture([&] {
      delay();
      out = nd::eval(in + 1) * 2;
    });
    const auto earlier = out + 1;
    on(first, [&] {
      delay(100'000);
      in = 3;
    });
    on(second, [&] { step.launch(); });
    step = {};
    in = 50;
    EXPECT_TRUE(holds(filled(9), {9, 9, 9, 9}));
    EXPECT_TRUE(holds(out, {8, 8, 8, 8}));
    EXPECT_TRUE(holds(earlier, {1, 1, 1, 1}));
  });
}

TEST_F(Capture, RecordsAsyncCopiesAndEnqueuedWork) {
  auto staging = filled<nd::space::pinned>(1);
  vector a = filled(0);
  const nd::graph round_trip = nd::capture([&] {
    nd::copy_async(a, staging);
    nd::enqueue([&](cudaStream_t handle) { cudaMemsetAsync(a.data(), 0, 4, handle); },
                nd::writes(a));
    nd::copy_async(staging, a * 2);
  });
  staging(1) = 5;
  round_trip.launch();
  EXPECT_TRUE(holds(staging, {0, 10, 2, 2}));
}

TEST_F(Capture, TwoSwapsWorkAndOneIsRefused) {
  vector u = filled(1);
  vector v = filled(0);
  const auto step = [&] {
    v = u * 2;
    std::swap(u, v);
  };
  EXPECT_TRUE(is_refused(step, {"(4,)", "other storage", "swap"}));
  EXPECT_TRUE(holds(u, {1, 1, 1, 1}));
  const nd::graph two_steps = nd::capture([&] {
    step();
    step();
  });
  two_steps.launch();
  two_steps.launch();
  EXPECT_TRUE(holds(u, {16, 16, 16, 16}));
}

TEST_F(Capture, OneSwapOfViewsIsRefusedAndUndone) {
  nd::device_ndarray<int, 2> both = {{1}, {0}};
  auto u = nd::view(both, 0);
  auto w = nd::view(both, 1);
  const auto step = [&] {
    w = u + 1;
    swap(u, w);
  };
  EXPECT_TRUE(is_refused(step, {"view of shape (1,)", "swap"}));
  EXPECT_TRUE(is_refused([&] { u += 1, u.rebind(w); }, {"view of shape (1,)"}));
  nd::any_view erased = u;
  EXPECT_TRUE(is_refused([&] { u += 1, erased = both; }, {"view of shape (1,)"}));
  EXPECT_EQ(u.data(), both.data());
  EXPECT_EQ(erased.dimension(), 1U);
  const nd::graph steps = nd::capture([&] {
    step();
    step();
    // These start afresh each time that the function runs, as they do in each replay.
    auto from = u;
    auto to = w;
    swap(from, to);
    from += 100;
  });
  steps.launch();
  steps.launch();
  EXPECT_TRUE(holds(both, {5, 104}));
}

TEST_F(Capture, AFailureLosesNoTextureOrCudaArrayThatAVectorMoved) {
  const nd::device_ndarray<float, 2> image = {{7}};
  std::vector<nd::cuda_array<float, 2>> arrays;
  arrays.emplace_back(image);
  std::vector<nd::texture<float, 2>> textures = {nd::texture(arrays[0])};
  const auto grow_and_wait = [](auto& handles) {
    return [&handles] {
      handles.reserve(8);
      nd::synchronize();
    };
  };
  EXPECT_TRUE(is_refused(grow_and_wait(arrays), {"synchronize"}));
  EXPECT_TRUE(is_refused(grow_and_wait(textures), {"synchronize"}));
  EXPECT_TRUE(holds(nd::sample(textures[0], image * 0, 0), {7}));
  EXPECT_TRUE(holds(nd::sample(nd::texture(arrays[0]), image * 0, 0), {7}));
}

TEST_F(Capture, OneSwapOfTexturesOrCudaArraysIsRefusedAndUndone) {
  nd::device_ndarray<float, 2> image = {{1}};
  nd::cuda_array first(image);
  nd::cuda_array second(image * 2);
  nd::texture from(first);
  nd::texture to(second);
  const auto swap_textures = [&] {
    image = nd::sample(from, image * 0, 0);
    std::swap(from, to);
  };
  const auto swap_arrays = [&] {
    nd::copy(second, first);
    std::swap(first, second);
  };
  EXPECT_TRUE(is_refused(swap_textures, {"texture", "swap"}));
  EXPECT_TRUE(is_refused(swap_arrays, {"CUDA array", "swap"}));
  nd::copy(image, first);
  EXPECT_TRUE(holds(image + nd::sample(from, 0, 0), {2}));
  nd::capture([&] { swap_textures(), swap_textures(); }).launch();
  EXPECT_TRUE(holds(image, {2}));
}

TEST_F(Capture, AReplayCountsTheLaunchesOfItsStatements) {
  vector a = filled(1, 1 << 22);
  nd::device_ndarray<std::int64_t, 1> running;
  // A split reduction and a long scan each take two kernels.
  const auto statements = [&] { running = nd::cumsum(a * nd::amax(a), 0); };
  EXPECT_EQ(cost_of(statements).launches, 4);
  nd::graph recorded;
  EXPECT_EQ(cost_of([&] { recorded = nd::capture(statements); }).launches, 0);
  EXPECT_EQ(cost_of([&] { recorded.launch(); }).launches, 4);
}

TEST_F(Capture, AVectorThatMovesAUsedArrayIsRefused) {
  std::vector<vector> history;
  history.push_back(filled(1));
  const auto grow = [&] {
    history[0] += 1;
    history.reserve(history.capacity() + 1);
  };
  EXPECT_TRUE(is_refused(grow, {"other storage", "reserve"}));
  EXPECT_TRUE(holds(history[0], {1, 1, 1, 1}));
}

TEST_F(Capture, ARefusalLosesNoValues) {
  vector u = {1, 2, 3};
  vector none;
  EXPECT_TRUE(is_refused([&] { u = nd::view(u, nd::range(1, 3)); }, {"other storage"}));
  EXPECT_TRUE(is_refused([&] { none = vector(std::move(u)) + 1; }, {"other storage"}));
  const auto fail = [&] {
    u = nd::zeros<int>({7});
    throw std::logic_error("the caller's own");
  };
  EXPECT_TRUE(throws<std::logic_error>([&] { static_cast<void>(nd::capture(fail)); },
                                       {"the caller's own"}));
  EXPECT_TRUE(holds(u, {1, 2, 3}));
  EXPECT_EQ(none.size(), 0);
}

TEST_F(Capture, WaitingIsRefusedAndLeavesEverythingUsable) {
  vector a = filled(1);
  auto shared = filled<nd::space::managed>(1);
  auto staging = filled<nd::space::pinned>(1);
  const nd::stream other;
  const nd::graph inner = nd::capture([&] { a += 1; });
  const std::pair<const char*, std::function<void()>> mistakes[] = {
      {"item", [&] { nd::view(a, 0).item(); }},
      {"copy", [&] { nd::to_host(a); }},
      {"copy", [&] { a = {1, 2, 3, 4}; }},
      {"element access", [&] { shared(0) = 2; }},
      {"assign", [&] { staging += 1; }},
      {"synchronize", [] { nd::synchronize(); }},
      {"stream::synchronize", [] { nd::stream::current().synchronize(); }},
      {"stream::wait", [&] { nd::stream::current().wait(other); }},
      {"stream_scope", [&] { on(other, [] {}); }},
      {"event", [] { nd::event(); }},
      {"trim", [] { nd::trim(); }},
      {"prefetch", [&] { nd::prefetch(shared); }},
      {"graph::launch", [&] { inner.launch(); }},
      {"nest", [] { static_cast<void>(nd::capture([] {})); }},
  };
  for (const auto& mistake : mistakes) {
    const auto statements = [&] {
      a += 100;
      mistake.second();
    };
    EXPECT_TRUE(is_refused(statements, {mistake.first, "inside nd::capture"}));
  }
  inner.launch();
  EXPECT_TRUE(holds(a, {2, 2, 2, 2}));
}

TEST_F(Capture, ARawWaitFailsTheCaptureAndNothingElse) {
  vector a = filled(1);
  const auto statements = [&] {
    a += 1;
    cudaStreamSynchronize(nd::stream::current().native_handle());
  };
  EXPECT_TRUE(throws<nd::cuda_error>([&] { static_cast<void>(nd::capture(statements)); },
                                     {"could not be recorded"}));
  EXPECT_TRUE(holds(a + 1, {2, 2, 2, 2}));
}

TEST_F(Capture, MemoryMayComeAndGoOnAnyThread) {
  vector a = filled(1);
  auto dropped = filled<nd::space::managed>(1);
  std::thread waiter;
  const nd::graph step = nd::capture([&] {
    a += filled<nd::space::managed>(1);
    dropped = {};
    std::thread([] { EXPECT_EQ((filled<nd::space::managed>(5))(0), 5); }).join();
    waiter = std::thread([] { EXPECT_NO_THROW(nd::trim()); });
    a += 1;
  });
  waiter.join();
  step.launch();
  EXPECT_TRUE(holds(a, {3, 3, 3, 3}));
}

using RepeatedStatements = OnGpu;

TEST_F(RepeatedStatements, NoticeEveryDifference) {
  auto a = counting<nd::space::device>({2, 2});
  auto y = counting<nd::space::device>({2, 2});
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(holds(y = a + 1, {1, 2, 3, 4}));
    EXPECT_TRUE(holds(y = a + 2, {2, 3, 4, 5}));
    EXPECT_TRUE(holds(y = a - 2, {-2, -1, 0, 1}));
    EXPECT_TRUE(holds(y = 2 - a, {2, 1, 0, -1}));
    EXPECT_TRUE(holds(y = nd::transpose(a) + 1, {1, 3, 2, 4}));
    EXPECT_TRUE(holds(y = a + nd::view(a, 0), {0, 2, 2, 4}));
    EXPECT_TRUE(holds(y = a + nd::view(a, 1), {2, 4, 4, 6}));
    EXPECT_TRUE(holds(y = a + nd::arange(2), {0, 2, 2, 4}));
    EXPECT_TRUE(holds(y = a + nd::flip(nd::arange(2)), {1, 1, 3, 3}));
    nd::transpose(y) = a + 1;
    EXPECT_TRUE(holds(y, {1, 3, 2, 4}));
  }
  const auto next = a + 1;
  y = next;
  a = 0;
  EXPECT_TRUE(throws<nd::stale_error>([&] { y = next; }));
  nd::view(y, 0) = nd::zeros<int>({2});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::view(y, 0) = nd::zeros<int>({3}); }));
}

TEST_F(RepeatedStatements, GoToTheCurrentStreamInOrder) {
  const nd::stream other;
  vector a = filled(0);
  vector b = filled(0);
  rehearsed([&] {
    a += 1;
    on(other, [&] {
      delay();
      a += 1;
      b = a * 2;
    });
    a += 1;
    EXPECT_EQ(nd::view(b, 0).item(), is_rehearsal ? 4 : 10);
  });
}

}  // namespace
