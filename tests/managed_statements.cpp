// Which processor runs a statement on managed memory, and what that must not change.
#include <vector>

#include "cuda/managed_access.hpp"
#include "ndcuda/function.hpp"
#include "ndcuda/span.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"

namespace {

using nd::space::host, nd::space::managed;
using shared_ints = nd::managed_ndarray<int, 1>;
using ManagedStatements = OnGpu;

static_assert(
    std::is_same_v<decltype(shared_ints() + nd::host_ndarray<int, 1>()), nd::expr<int, 1, host>>);
static_assert(
    std::is_same_v<decltype(shared_ints() + nd::pinned_ndarray<int, 1>()), nd::expr<int, 1, host>>);

constexpr std::int64_t gpu_sized = 1 << 16;

template <class Action>
bool uses_gpu(const Action& action) {
  const nd::statistics cost = cost_of(action);
  return cost.compilations + cost.cache_hits + cost.disk_cache_hits + cost.bytes_to_device +
             cost.bytes_to_host >
         0;
}

bool shares_memory() { return nd::detail::shares_managed_memory(0); }

TEST_F(ManagedStatements, WithHostOperandsRunOnTheCpuAfterWaiting) {
  auto shared = filled<managed>(0, gpu_sized);
  std::vector<int> plain(gpu_sized, 5);
  const auto adapted = nd::from_vector(plain);
  rehearsed([&] {
    adapted = 5;
    delay();
    shared = 2;
    EXPECT_FALSE(uses_gpu([&] { adapted += shared; }));
    EXPECT_EQ(plain.back(), 7);

    delay();
    const nd::device_ndarray<int, 1> earlier = shared;
    shared = shared * adapted;
    EXPECT_EQ(nd::amax(earlier).item(), 2);
    EXPECT_EQ(nd::sum(shared).item(), 14 * gpu_sized);
  });
}

TEST_F(ManagedStatements, TakeHostIndicesMasksAndOutputs) {
  shared_ints a = nd::arange<int>(gpu_sized);
  const nd::host_ndarray<int, 1> indices = {7, 2};
  const nd::host_ndarray<int, 0> place = 3;
  nd::put(a, indices, nd::take(a, indices) * 10);
  nd::view(a, place + 1) = -1;
  const nd::host_ndarray<bool, 1> mask = nd::arange(gpu_sized) == 0;
  nd::masked_view(a, mask) = 9;
  nd::host_ndarray<int, 1> beside;
  nd::assign(nd::outputs(a, beside), a + 1, a);
  EXPECT_TRUE(holds(nd::view(beside, nd::range(0, 8)), {9, 1, 20, 3, -1, 5, 6, 70}));
  EXPECT_EQ(a(7), 71);
  EXPECT_TRUE(holds(nd::filter(a, mask), {10}));

  auto on_gpu = filled(0);
  EXPECT_TRUE(throws<nd::error>([&] { on_gpu += nd::view(a, place); }, {"cannot reach"}));
}

TEST_F(ManagedStatements, ShareSavedValuesBetweenProcessors) {
  for (const bool is_cpu_first : {true, false}) {
    auto a = filled<managed>(1, gpu_sized);
    const auto beside = filled<host>(1, gpu_sized);
    const auto total = nd::sum(a);
    const auto doubled = a * 2;
    const auto mixed = a + beside;
    shared_ints out;
    out = is_cpu_first ? nd::eval<managed>(total + beside) : nd::eval(total + a);
    a = 0;
    EXPECT_EQ(nd::amax(out + total + doubled).item(), 2 * gpu_sized + 3);
    EXPECT_EQ(nd::amax(mixed + total + doubled).item(), gpu_sized + 4);
  }
}

TEST_F(ManagedStatements, KeepCudaSourceOnTheGpu) {
  const nd::function<int(int)> twice("twice", "__device__ int twice(int x) { return 2 * x; }");
  shared_ints a = {1, 2};
  nd::host_ndarray<int, 1> beside = twice(a);
  a = twice(a);
  EXPECT_TRUE(throws<nd::error>([&] { beside += twice(a); }, {"twice", "nd::eval"}));
  EXPECT_TRUE(holds(a + beside, {4, 8}));
}

TEST_F(ManagedStatements, OfAFewElementsRunOnTheCpuUnlessThatMustWait) {
  shared_ints a;
  const bool used_gpu = uses_gpu([&] {
    a = {1, 2, 3};
    a(0) = 4;
    a = nd::eval(a * a) + nd::arange(3);
    nd::put(a, {1}, 6);
    EXPECT_EQ(nd::sum(a).item(), 33);
    EXPECT_TRUE(holds(a, {16, 6, 11}));
  });
  EXPECT_EQ(used_gpu, !shares_memory());

  rehearsed([&] {
    gate held(nd::stream::current());
    nd::device_view<int, 1>{a} += 1;
    a += 1;
    EXPECT_TRUE(held.is_holding());
  });
  EXPECT_TRUE(holds(a, {20, 10, 15}));
}

TEST_F(ManagedStatements, AreRecordedWhateverTheirSize) {
  shared_ints a = {1, 2, 3};
  const nd::graph step = nd::capture([&] { a += 1; });
  step.launch();
  EXPECT_EQ(a(0), 2);
  int calls = 0;
  nd::iterate(100, [&] {
    a += 1;
    ++calls;
  });
  EXPECT_LT(calls, 100);

  const auto beside = filled<host>(1, 3);
  EXPECT_TRUE(throws<nd::capture_error>([&] { nd::capture([&] { a += beside; }); }));
  nd::iterate(10, [&] {
    a *= 1;
    a += beside;
  });
  EXPECT_TRUE(holds(a, {112, 113, 114}));
}

}  // namespace
