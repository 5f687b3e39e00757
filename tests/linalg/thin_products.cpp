// A few rows or columns times a large matrix.
#include "jit/compiler.hpp"
#include "linalg/matrices.hpp"
#include "linalg/thin_plan.hpp"

namespace {

TEST(ThinPlans, CompileForOldAndNewGpus) {
  for (const auto& [rows, architecture] : {std::pair(4, 75), std::pair(16, 120)}) {
    const std::string source = kernel_source(nd::detail::algebra::thin_plan{.padded_rows = rows});
    EXPECT_TRUE(nd::detail::compile(source, architecture).starts_with("\177ELF"));
  }
}

using ThinProducts = OnGpu;

TEST_F(ThinProducts, MatchCublasInDoubleWhateverTheLayout) {
  // Sums of these are exact, in any order.
  const auto integers = [](std::int64_t rows, std::int64_t columns) {
    return nd::eval(nd::rint(nd::random::rand<float>({rows, columns}, -9, 9)));
  };
  nd::random::seed(1);
  const auto stored = integers(4133, 4101);
  const auto cropped = nd::view(stored, nd::range(1, -1), nd::range(1, -1));
  for (const auto& large : {cropped, nd::flip(cropped, 0)}) {
    for (const int rows : {2, 7, 16}) {
      SCOPED_TRACE(rows);
      const auto spread = integers(rows, 2 * large.shape(0));
      const auto thin = nd::view(spread, nd::all(), nd::range(nd::none, nd::none, -2));
      const auto expected = la::matmul(nd::cast<double>(thin), nd::cast<double>(large));
      nd::device_ndarray<float, 2> found;
      EXPECT_EQ(cost_of([&] { found = la::matmul(thin, large); }).temporaries, 1);
      EXPECT_TRUE(nd::all(found == expected).item());
      found = la::matmul(nd::transpose(large), nd::transpose(thin));
      EXPECT_TRUE(nd::all(found == nd::transpose(expected)).item());
    }
  }
}

TEST_F(ThinProducts, MayReplaceTheirOperandAndKeepInfinities) {
  constexpr int n = 4099;
  auto large = nd::eval(2 * nd::eye<float>(n));
  nd::view(large, -1, -1) = infinite;
  auto x = nd::eval(nd::ones<float>({1, 3, n}));
  la::matmul_into(x, x, large);
  EXPECT_TRUE(nd::all(x == nd::diagonal(large)).item());
}

}  // namespace
