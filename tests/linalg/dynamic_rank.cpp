// Products and factorisations at run-time rank.
#include <vector>

#include "linalg/matrices.hpp"
#include "support/both_ranks.hpp"

namespace {

using LinalgAtAnyRank = OnGpu;

TEST_F(LinalgAtAnyRank, AgreesWithAFixedRank) {
  const auto ramp = counting<nd::space::device, double>({2, 3, 3});
  const auto a = nd::eval(ramp + nd::swapaxes(ramp, 1, 2) + 100 * nd::eye(3));
  EXPECT_AT_BOTH_RANKS(a, la::matmul(a, nd::view(a, 0, 0)));
  EXPECT_AT_BOTH_RANKS(a, la::matmul(nd::view(ramp, 1), a));
  EXPECT_AT_BOTH_RANKS(a, la::dot(a, a));
  EXPECT_AT_BOTH_RANKS(a, la::solve(a, nd::view(a, 1, 1)));
  EXPECT_AT_BOTH_RANKS(a, la::inv(a) + la::cholesky(a) + std::get<1>(la::qr(a)));
  EXPECT_AT_BOTH_RANKS(a, la::eigvalsh(a) + std::get<0>(la::eigh(a)) + std::get<1>(la::svd(a)));

  auto product = unranked(a);
  la::matmul_into(product, a, ramp);
  EXPECT_TRUE(same_shape_and_values(product, la::matmul(a, ramp)));
  EXPECT_TRUE(refuses_shape([&] { la::matmul_into(nd::view(product, 0), a, a); },
                            {"matmul", "(2, 3, 3)", "(3, 3)"}));
}

TEST(LinalgRanks, AreCheckedAtRunTime) {
  const auto of_rank = [](std::size_t rank) { return nd::ones<float>(std::vector(rank, 1)); };
  EXPECT_TRUE(refuses_shape([&] { la::matmul(of_rank(2), of_rank(0)); }, {"matmul", "()"}));
  EXPECT_TRUE(refuses_shape([&] { la::dot(of_rank(0), of_rank(1)); }, {"dot", "()"}));
  EXPECT_TRUE(refuses_shape([&] { la::dot(of_rank(10), of_rank(9)); }, {"dot", "16 axes"}));
  EXPECT_TRUE(refuses_shape([&] { la::solve(of_rank(2), of_rank(0)); }, {"solve", "()"}));
  EXPECT_TRUE(refuses_shape([&] { la::solve(of_rank(1), of_rank(1)); }, {"solve", "(1,)"}));
  EXPECT_TRUE(refuses_shape([&] { la::inv(of_rank(1)); }, {"inv", "rank 2 or more", "(1,)"}));
  EXPECT_TRUE(refuses_shape([&] { la::svd(of_rank(1)); }, {"svd", "(1,)"}));
}

}  // namespace
