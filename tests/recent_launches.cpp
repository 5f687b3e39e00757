// Remembered launches: what they recall must be what planning afresh would give.
#include "run/recent_launches.hpp"

#include <complex>
#include <memory_resource>
#include <thread>
#include <vector>

#include "graph/schedule.hpp"
#include "jit/arguments.hpp"
#include "support/values.hpp"

namespace {

namespace core = nd::detail;

/// Its arrays are labelled as device memory, which is enough to plan with. Nothing is launched.
class RecalledArguments : public testing::Test {
 protected:
  static constexpr std::int64_t side = 96;

  template <class T>
  nd::device_view<T, 2> matrix() {
    auto backing = nd::host_ndarray<T, 2>::from_shape({side, side});
    kept_.push_back(core::access::owner(backing));
    T* const first = backing.data();
    return core::access::make_view<nd::device_view<T, 2>>(
        std::make_shared<core::storage>(
            core::memory_kind::device, 0,
            core::borrowed_block{std::as_writable_bytes(std::span(first, side * side))},
            core::storage::aliasing::impossible),
        first, core::layout_of(backing));
  }

  /// Whether the statement was remembered. Either way, it is afterwards.
  template <class T, class E>
  static bool is_recalled(nd::device_view<T, 2>& destination, const E& value) {
    const core::assignment statement = core::assignment_into(destination, value);
    std::pmr::monotonic_buffer_resource arena;
    const core::schedule planned =
        core::make_schedule({&statement, 1}, core::memory_kind::device, &arena);
    const core::job& work = planned.jobs.at(0);
    core::list<std::uint64_t> fresh(&arena);
    core::append_arguments(fresh, work, core::make_plan(work, core::h100));

    const core::statement_key key({&statement, 1});
    const auto found = key.recall();
    if (found.launch == nullptr) {
      key.remember(work, {}, fresh);
    } else {
      EXPECT_TRUE(std::ranges::equal(found.arguments, fresh));
    }
    return found.launch != nullptr;
  }

  /// A new thread remembers nothing, and leaves nothing for other tests to launch.
  template <class Body>
  static void on_new_thread(const Body& body) {
    std::thread(body).join();
  }

  /// Plans `make(2.5)`, and expects each other value to be recalled.
  template <class T, class Make>
  static void expect_one_plan(nd::device_view<T, 2>& destination, const Make& make) {
    on_new_thread([&] {
      EXPECT_FALSE(is_recalled(destination, make(2.5)));
      for (const double value : {7.25, 0.0, 1.0, -3.0, 2.5})
        EXPECT_TRUE(is_recalled(destination, make(value))) << value;
    });
  }

 private:
  std::vector<core::storage_ptr> kept_;
};

TEST_F(RecalledArguments, TakeNewScalars) {
  auto y = matrix<float>();
  const auto a = matrix<float>();
  const auto b = matrix<float>();
  expect_one_plan(y, [&](double s) { return a + s * b; });
  expect_one_plan(y, [&](double s) { return s * a + s * b; });
  // The deeper operand is lowered first, so the arguments are in another order than the nodes.
  expect_one_plan(y, [&](double s) { return (s - 1) + (a * (s + 1) + b) / (s + 2); });
  expect_one_plan(y, [&](double s) { return nd::flip(a) * s + b; });
  expect_one_plan(y, [&](double s) { return nd::transpose(a) * s; });

  auto z = matrix<std::complex<double>>();
  expect_one_plan(z, [&](double s) { return (z * std::complex(s, s + 5) + a) - 2 * s; });
}

TEST_F(RecalledArguments, TellASharedScalarFromTwoEqualOnes) {
  auto y = matrix<float>();
  const auto a = matrix<float>();
  const auto filled = [](float value) { return nd::full<float>({side, side}, value); };
  on_new_thread([&] {
    const auto shared = filled(3);
    EXPECT_FALSE(is_recalled(y, a * shared + shared));
    EXPECT_FALSE(is_recalled(y, a * filled(3) + filled(3)));
    EXPECT_TRUE(is_recalled(y, a * filled(4) + filled(5)));
    const auto other = filled(6);
    EXPECT_TRUE(is_recalled(y, a * other + other));

    // Slicing merges equal scalars into one node.
    EXPECT_FALSE(is_recalled(y, nd::flip(a * filled(3) + filled(3))));
    EXPECT_FALSE(is_recalled(y, nd::flip(a * filled(3) + filled(4))));
    EXPECT_TRUE(is_recalled(y, nd::flip(a * filled(8) + filled(8))));
    EXPECT_TRUE(is_recalled(y, nd::flip(a * filled(8) + filled(9))));
  });
}

TEST_F(RecalledArguments, DoNotMistakeAnotherArgumentForAScalar) {
  auto y = matrix<std::int64_t>();
  const auto a = matrix<std::int64_t>();
  for (const std::int64_t like_another : {std::int64_t{0}, std::int64_t{1}, side * side}) {
    on_new_thread([&] {
      EXPECT_FALSE(is_recalled(y, a + like_another));
      EXPECT_TRUE(is_recalled(y, a + like_another));
      is_recalled(y, a + std::int64_t{123456});
      EXPECT_TRUE(is_recalled(y, a + std::int64_t{7}));
      EXPECT_TRUE(is_recalled(y, a + like_another));
    });
  }
}

using NewScalars = OnGpu;

TEST_F(NewScalars, ReachTheKernel) {
  const auto a = counting<nd::space::device>({2, 2});
  auto y = a;
  const auto filled = [](int value) { return nd::full<int>({2, 2}, value); };
  for (const int s : {0, 1, 5, 4, 0, -7}) {
    EXPECT_TRUE(holds(y = a + s * a, {0, 1 + s, 2 + 2 * s, 3 + 3 * s}));
    EXPECT_TRUE(holds(y = s - (a * 2 + 1), {s - 1, s - 3, s - 5, s - 7}));
    EXPECT_TRUE(holds(y = nd::transpose(a) + s, {s, s + 2, s + 1, s + 3}));
    EXPECT_TRUE(holds(y = s, {s, s, s, s}));
    const auto shared = filled(s);
    EXPECT_TRUE(holds(y = a * shared + shared, {s, 2 * s, 3 * s, 4 * s}));
    EXPECT_TRUE(holds(y = a * filled(s) + filled(5), {5, s + 5, 2 * s + 5, 3 * s + 5}));
    EXPECT_TRUE(holds(y = nd::flip(a * filled(s) + filled(5)), {3 * s + 5, 2 * s + 5, s + 5, 5}));
  }
}

TEST_F(NewScalars, AreKeptByEachQueuedOrCapturedLaunch) {
  auto total = array_of<nd::space::device>({0});
  const auto add_one_to_ten = [&] {
    for (int step = 1; step <= 10; ++step) total += step;
  };
  add_one_to_ten();
  const nd::graph recorded = nd::capture(add_one_to_ten);
  total += 1000;
  recorded.launch();
  EXPECT_TRUE(holds(total, {1110}));
}

}  // namespace
