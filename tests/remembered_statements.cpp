// A repeated statement skips planning, and must still act on its own arrays, offsets and scalars.
// fake_gpu/remembered_launches.cpp compares the launches themselves.
#include <vector>

#include "support/effects.hpp"
#include "support/placed_statements.hpp"
#include "support/values.hpp"

namespace {

using RepeatedStatements = OnGpu;

template <class T, class Space>
void run_placed(placed_statements<T, Space>& source, unsigned form, unsigned placement) {
  source.start(form, placement);
  const std::size_t kind = source.formed(6);
  const auto first = source.destination(0);
  const auto value = source.any_value(2);
  if (kind == 0) {
    const auto second = source.destination(1);
    nd::assign(nd::outputs(first, second), value, source.any_value(1));
  } else if (kind == 1) {
    nd::scatter_add(first, source.indices(source.shape()[0]), value, 0);
  } else {
    first = value;
  }
}

/// Host arrays, which remember nothing, are the oracle. Unsigned math is exact on both.
template <class T>
void expect_values_of_host(std::int64_t rows, std::int64_t columns, unsigned first_form) {
  for (unsigned form = first_form; form < first_form + 3; ++form) {
    placed_statements<T, nd::space::device> on_gpu(rows, columns);
    placed_statements<T, nd::space::host> on_cpu(rows, columns);
    for (unsigned placement = 0; placement < 40; ++placement) {
      run_placed(on_gpu, form, placement);
      run_placed(on_cpu, form, placement);
      for (std::size_t i = 0; i < on_cpu.memory().size(); ++i) {
        const auto& wanted = on_cpu.memory()[i];
        const auto found = nd::to_host(on_gpu.memory()[i]);
        ASSERT_TRUE(std::equal(found.data(), found.data() + found.size(), wanted.data()))
            << "form " << form << ", placement " << placement;
      }
      on_gpu.refill();
      on_cpu.refill();
    }
  }
}

TEST_F(RepeatedStatements, OfFewBytes) { expect_values_of_host<std::uint8_t>(5, 58, 10); }
TEST_F(RepeatedStatements, OfManyBytes) { expect_values_of_host<std::uint8_t>(186, 186, 20); }
TEST_F(RepeatedStatements, OfFewWords) { expect_values_of_host<std::uint32_t>(58, 5, 30); }
TEST_F(RepeatedStatements, OfManyWords) { expect_values_of_host<std::uint32_t>(186, 186, 40); }

TEST_F(RepeatedStatements, FindShortestPaths) {
  constexpr int n = 200;
  auto wanted = nd::host_ndarray<int, 2>::from_shape({n, n});
  for (int i = 0; i < n * n; ++i) wanted.data()[i] = i % (n + 1) == 0 ? 0 : 1 + i * 7919 % 997;
  auto d = nd::to_device(wanted);
  for (int k = 0; k < n; ++k) {
    d = nd::minimum(d, nd::view(d, nd::all(), k, nd::newaxis()) + nd::view(d, k));
    int* const way = wanted.data();
    for (int i = 0; i < n * n; ++i)
      way[i] = std::min(way[i], way[i - i % n + k] + way[k * n + i % n]);
  }
  EXPECT_EQ(values_of(d), values_of(wanted));
}

TEST_F(RepeatedStatements, TakeNewScalars) {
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

TEST_F(RepeatedStatements, KeepTheScalarsOfEachQueuedOrCapturedLaunch) {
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

TEST_F(RepeatedStatements, ReportBadIndicesToTheirOwnStream) {
  const auto a = array_of<nd::space::device>({10, 20});
  auto indices = array_of<nd::space::device>({1, 0});
  auto y = a;
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(holds(y = nd::take(a, indices), {20, 10}));
  indices = 5;
  const nd::stream other;
  {
    const nd::stream_scope scope(other);
    y = nd::take(a, indices);
  }
  EXPECT_NO_THROW(nd::stream::legacy().synchronize());
  EXPECT_TRUE(throws<nd::index_error>([&] { other.synchronize(); }));
}

}  // namespace
