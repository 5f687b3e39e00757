// Transforms at run-time rank, and with their lists in any range.
#include <cstddef>
#include <vector>

#include "ndcuda/fft.hpp"
#include "support/both_ranks.hpp"

namespace {

using FftAtAnyRank = OnGpu;

TEST_F(FftAtAnyRank, AgreesWithAFixedRank) {
  const auto a = counting<nd::space::device, float>({2, 3, 4});
  const std::vector<std::size_t> outer = {0, 2};
  EXPECT_AT_BOTH_RANKS(a, nd::fft::fftn(a));
  EXPECT_AT_BOTH_RANKS(a, nd::fft::irfft(nd::fft::rfft(a, {.axis = 1}), {.n = 3, .axis = 1}));
  auto spectrum = unranked(nd::fft::fft(a));
  nd::fft::fft2_into(spectrum, a, {.axes = outer});
  EXPECT_TRUE(same_shape_and_values(spectrum, nd::fft::fft2(a, {.axes = {0, 2}})));
  EXPECT_TRUE(refuses_shape([&] { nd::fft::fft_into(nd::view(spectrum, 0), a); },
                            {"fft", "(2, 3, 4)", "(3, 4)"}));
}

TEST(FftRanks, AreCheckedAtRunTime) {
  const auto a = counting<nd::space::host>({2, 3});
  EXPECT_AT_BOTH_RANKS(a, nd::fft::fftshift(a));
  EXPECT_TRUE(holds(nd::fft::ifftshift(a, std::vector{1}), {1, 2, 0, 4, 5, 3}));
  EXPECT_TRUE(refuses_shape([] { nd::fft::fftn(nd::ones<float>(std::vector<int>())); },
                            {"fftn", "rank 1 or more", "()"}));
  EXPECT_TRUE(refuses_shape([] { nd::fft::int_list(std::vector{0, 1, 2, 3}); }, {"three axes"}));
}

}  // namespace
