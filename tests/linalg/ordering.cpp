// Linear algebra with streams, threads, graphs and process exit.
#include <cstdlib>
#include <thread>
#include <vector>

#include "linalg/matrices.hpp"
#include "support/delays.hpp"

namespace {

using LinalgOrdering = OnGpu;
using float_matrix = nd::device_ndarray<float, 2>;

// Long enough that cuBLAS splits the sum, and so uses its workspace.
constexpr int long_axis = 1 << 15;

float_matrix long_rows(int value) { return nd::full({8, long_axis}, value); }
numbers long_product(int value) { return numbers(64, value * value * long_axis); }

TEST_F(LinalgOrdering, AProductFollowsOtherStreamsWithoutWaiting) {
  const nd::stream first;
  const nd::stream second;
  rehearsed([&] {
    float_matrix a = long_rows(1);
    float_matrix c = nd::zeros<float>({8, 8});
    gate held(first);
    on(first, [&] { a = 2; });
    on(second, [&] {
      la::matmul_into(c, a, nd::transpose(a));
      la::dot(nd::view(a, 0), nd::view(a, 1));
    });
    EXPECT_TRUE(held.is_holding());
    a = 3;
    held.open();
    EXPECT_TRUE(holds(c, long_product(2)));
  });
}

TEST_F(LinalgOrdering, ProductsOnTwoStreamsAreIndependent) {
  const nd::stream first;
  const nd::stream second;
  const float_matrix a = long_rows(2);
  float_matrix late = nd::zeros<float>({8, 8});
  float_matrix early = late;
  rehearsed([&] {
    gate held(first);
    on(first, [&] { la::matmul_into(late, a, nd::transpose(a)); });
    on(second, [&] { la::matmul_into(early, a, nd::transpose(a)); });
    second.synchronize();
    EXPECT_TRUE(held.is_holding());
  });
  EXPECT_TRUE(holds(late, long_product(2)));
  EXPECT_TRUE(holds(early, long_product(2)));
}

TEST_F(LinalgOrdering, AFactorisationFollowsOtherStreams) {
  rehearsed([&] {
    float_matrix a = nd::zeros<float>({2, 2});
    on(nd::stream(), [&] {
      delay();
      a = 4 * nd::eye<float>(2);
    });
    float_matrix lower;
    on(nd::stream(), [&] { lower = la::cholesky(a); });
    EXPECT_TRUE(holds(lower, {2, 0, 0, 2}));
    EXPECT_TRUE(holds(la::inv(a), {0.25, 0, 0, 0.25}));
  });
}

TEST_F(LinalgOrdering, ThreadsShareNoScratchMemory) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int value = 1; value <= 4; ++value) {
    threads.emplace_back([value] {
      const nd::stream_scope scope(value <= 2 ? nd::stream::legacy() : nd::stream());
      const float_matrix a = long_rows(value);
      for (int round = 0; round < 30; ++round) {
        ASSERT_TRUE(holds(la::matmul(a, nd::transpose(a)), long_product(value)));
      }
      EXPECT_TRUE(holds(la::inv(float_matrix{{0, 2}, {4, 0}}), {0, 0.25, 0.5, 0}));
    });
  }
}

bool replays_products() {
  float_matrix a = long_rows(1);
  float_matrix c = nd::zeros<float>({8, 8});
  nd::device_ndarray<float, 0> total = 0;
  const nd::graph step = nd::capture([&] {
    a += 1;
    la::matmul_into(c, a, nd::transpose(a));
    c -= la::matmul(a - 1, nd::transpose(a));
    total += la::dot(nd::view(c, 0), nd::ones<float>({8}));
  });
  const bool ran_nothing = holds(c, numbers(64, 0));
  la::release_workspaces();
  step.launch();
  on(nd::stream(), [&] { step.launch(); });
  return ran_nothing && holds(c, numbers(64, 3 * long_axis)) && total.item() == 8 * 5 * long_axis;
}

TEST_F(LinalgOrdering, ProductsAreCapturedAndFactorisationsAreRefused) {
  EXPECT_TRUE(replays_products());
  const float_matrix a = nd::eye<float>(2);
  EXPECT_TRUE(throws<nd::capture_error>([&] { return nd::capture([&] { la::inv(a); }); },
                                        {"inv", "waits"}));
  EXPECT_TRUE(
      throws<nd::capture_error>([&] { return nd::capture([&] { la::qr(a); }); }, {"qr", "waits"}));
}

TEST_F(LinalgOrdering, ANewProcessCanCaptureItsFirstProductAndExit) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto program = [] {
    const bool is_right = replays_products();
    static const float_matrix inverse = la::inv(nd::eye<float>(2));
    thread_local const float_matrix product = la::matmul(inverse, inverse);
    std::exit(is_right && product.size() == 4 ? 0 : 1);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "");
}

}  // namespace
