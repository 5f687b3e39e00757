// Small reductions with long rows or columns, which a cluster of blocks shares.
#include <cmath>
#include <random>
#include <utility>

#include "support/offline_kernels.hpp"
#include "support/spaces.hpp"

namespace {

TEST(SmallReductionPlans, ShareALongRowInOneLaunch) {
  using namespace nd::detail;
  const auto row = nd::host_ndarray<double, 1>::from_shape({20000});
  for_each_gpu_job(node_as<double>(nd::sum(row)), [](const job& work) {
    const plan on_hopper = make_plan(work, h100);
    EXPECT_EQ(on_hopper.cluster_blocks, 8);
    EXPECT_EQ(on_hopper.blocks, 8);
    EXPECT_EQ(on_hopper.scratch_bytes, 0);
    EXPECT_EQ(make_plan(work, a100).blocks, 1);
  });
}

TEST(SmallReductionPlans, GiveEachThreadOneElementOfSlowMath) {
  using namespace nd::detail;
  const auto rows = nd::host_ndarray<double, 2>::from_shape({10, 1000});
  for_each_gpu_job(node_as<double>(nd::sum(nd::exp(rows), 1)), [](const job& work) {
    const plan chosen = make_plan(work, h100);
    EXPECT_EQ(chosen.unroll, 1);
    EXPECT_EQ(chosen.blocks * chosen.threads, 10 * 1024);
  });
}

using SmallReductions = OnGpu;

TEST_F(SmallReductions, OfSlowMathMatchNaiveLoops) {
  for (const auto& [rows, length] :
       {std::pair{300, 33}, {100, 100}, {7, 300}, {3, 1025}, {2, 4097}, {1, 32768}}) {
    const nd::device_ndarray<double, 2> a =
        nd::reshape_view(nd::arange<double>(rows * length), {rows, length});
    const auto sums = nd::to_host(nd::sum(nd::sin(a), 1));
    for (int row = 0; row < rows; ++row) {
      long double sum = 0;
      for (int i = 0; i < length; ++i) sum += std::sin(static_cast<long double>(row * length + i));
      ASSERT_NEAR(sums(row), static_cast<double>(sum), 1e-11) << length;
    }
  }
}

TEST_F(SmallReductions, MatchNaiveLoopsHoweverManyBlocksShareThem) {
  const std::array<std::int64_t, 3> shapes[] = {
      {1, 3073, 1},  {1, 4097, 1},  {1, 7001, 1}, {1, 32768, 1}, {3, 10007, 1},
      {1, 10007, 3}, {1, 129, 250}, {1, 997, 31}, {2, 3001, 5},  {5, 201, 17}};
  std::minstd_rand random(1);
  for (const auto& shape : shapes) {
    SCOPED_TRACE(testing::PrintToString(shape));
    auto numbers = nd::host_ndarray<int, 3>::from_shape(shape);
    for (int& each : numbers) each = static_cast<int>(random() % 2001) - 1000;
    const auto a = nd::to_device(numbers);
    const auto sums = nd::to_host(nd::sum(a, 1));
    const auto places = nd::to_host(nd::argmax(a, 1));
    const auto spreads = nd::to_host(nd::variance(a, {1}));
    for (std::int64_t i = 0; i < shape[0]; ++i) {
      for (std::int64_t j = 0; j < shape[2]; ++j) {
        std::int64_t sum = 0;
        std::int64_t place = 0;
        double squares = 0;
        for (std::int64_t k = 0; k < shape[1]; ++k) {
          sum += numbers(i, k, j);
          squares += numbers(i, k, j) * numbers(i, k, j);
          if (numbers(i, k, j) > numbers(i, place, j)) place = k;
        }
        const auto count = static_cast<double>(shape[1]);
        ASSERT_EQ(sums(i, j), sum);
        ASSERT_EQ(places(i, j), place);
        ASSERT_NEAR(spreads(i, j), (squares - static_cast<double>(sum * sum) / count) / count,
                    1e-6);
      }
    }
  }
}

}  // namespace
