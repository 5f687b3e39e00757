// Jobs that are cut into boxes in which their reads by offset are affine.
#include "graph/pieces.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graph/piece_costs.hpp"
#include "support/indexed_chains.hpp"
#include "support/offline_kernels.hpp"

namespace {

using nd::detail::current_piece_tuning;
using testing::ElementsAre;

template <class Space>
class Pieces : public InSpace<Space> {
 protected:
  Pieces() { current_piece_tuning = {.launch = 60, .forces = true}; }
  ~Pieces() override { current_piece_tuning = {}; }
};
TYPED_TEST_SUITE(Pieces, BothProcessors);

TYPED_TEST(Pieces, RandomChainsMatchNaiveLoops) {
  constexpr auto kind = nd::detail::kind_of<TypeParam>;
  const unsigned seeds = runs_on_gpu(kind) ? 24 : 900;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    with_indexed_chain(seed, kind, 150, [&](auto& chain) {
      EXPECT_TRUE(chain.is_computed_rightly()) << "seed " << seed;
    });
  }
}

TYPED_TEST(Pieces, AStatementMayReadItsOwnDestination) {
  nd::ndarray<int, 2, TypeParam> a = counting<TypeParam>({20, 30});
  a = nd::roll(a, 1, 0) + nd::roll(a, -7, 1) + a;
  EXPECT_TRUE(follows(a, {20, 30}, [](auto i, auto j) {
    return wrapped(i - 1, 20) * 30 + j + i * 30 + wrapped(j + 7, 30) + i * 30 + j;
  }));
}

TYPED_TEST(Pieces, EachOutputIsCutAlike) {
  const auto a = counting<TypeParam>({20, 30});
  nd::ndarray<int, 2, TypeParam> first = a;
  nd::ndarray<int, 2, TypeParam> second = nd::transpose(a);
  nd::assign(nd::outputs(first, nd::transpose(second)), nd::roll(a, 4, 0), nd::roll(a, 9, 1));
  EXPECT_TRUE(follows(first, {20, 30}, [](auto i, auto j) { return wrapped(i - 4, 20) * 30 + j; }));
  EXPECT_TRUE(
      follows(second, {30, 20}, [](auto j, auto i) { return i * 30 + wrapped(j - 9, 30); }));
}

TYPED_TEST(Pieces, ABadIndexIsReportedFromAnyPiece) {
  const auto table = counting<TypeParam>({50});
  for (const int place : {0, 20, 39}) {
    const nd::ndarray<int, 1, TypeParam> picks =
        nd::where(counting<TypeParam>({40}) == place, 50, 1);
    EXPECT_THROW(nd::to_host(nd::eval(nd::roll(nd::take(table, picks), 1))), nd::index_error);
  }
}

/// The share of the elements that each GPU job with no read by offset makes, in percent, and zero
/// for each other job. The largest come first.
std::vector<std::int64_t> affine_shares(const auto& value) {
  std::vector<std::int64_t> shares;
  for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
    const std::int64_t count = work.addressed.empty() ? nd::detail::element_count(work.shape) : 0;
    shares.push_back(100 * count / value.size());
  });
  std::ranges::sort(shares, std::greater{});
  return shares;
}

TEST(Cuts, WindowsAreAffineInside) {
  const auto a = unbacked<float>(8191, 8193);
  const auto window = unbacked<float>(3, 3);
  EXPECT_THAT(affine_shares(nd::convolve(a, window, nd::convolve_mode::valid())), ElementsAre(100));
  EXPECT_THAT(affine_shares(nd::convolve(a, window, nd::convolve_mode::same())),
              ElementsAre(99, 0, 0));
  EXPECT_THAT(affine_shares(nd::roll(a, 1, 0) + nd::roll(a, -1, 0) + nd::roll(a, 1, 1) +
                            nd::roll(a, -1, 1)),
              ElementsAre(99, 0, 0));
  EXPECT_EQ(compile_offline(nd::convolve(a, window, nd::convolve_mode::same())), 3);
}

TEST(Cuts, TransposedSourcesAreAffineInside) {
  const auto a = nd::transpose(unbacked<float>(8191, 8193));
  EXPECT_THAT(affine_shares(nd::roll(a, 3, 1)), ElementsAre(99, 0));
  EXPECT_THAT(affine_shares(nd::pad(a, 3, nd::pad_mode::reflect)), ElementsAre(99, 0, 0));
  EXPECT_THAT(affine_shares(nd::concatenate(nd::xtuple(a, -a), 1)), ElementsAre(50, 50));
  EXPECT_THAT(affine_shares(nd::repeat(a, 3, 0)), ElementsAre(100));
  EXPECT_THAT(affine_shares(nd::tile(a, {2, 3})), ElementsAre(100));
}

TEST(Cuts, ATakeAcrossItsSourceMakesTwoPasses) {
  const auto a = nd::transpose(unbacked<float>(8191, 8193));
  const auto picks = nd::view(unbacked<int>(1, 8000), 0);
  EXPECT_THAT(affine_shares(nd::take(a, picks, 0)), ElementsAre(100, 0));
  EXPECT_THAT(affine_shares(nd::take(a, picks, 1) + 1), ElementsAre(100, 0));
}

TEST(Cuts, ShortRowsAreLeftWhole) {
  EXPECT_THAT(affine_shares(nd::pad(unbacked<std::uint8_t>(1 << 22, 61), 1)), ElementsAre(0, 0));
}

TEST(Cuts, AreNotMadeWhereTheyWouldCostMore) {
  const auto small = nd::transpose(unbacked<float>(500, 500));
  EXPECT_THAT(affine_shares(nd::roll(small, 3, 1)), ElementsAre(0));
  EXPECT_THAT(affine_shares(nd::roll(unbacked<float>(8192, 8192), 3, 1)), ElementsAre(0));
  EXPECT_THAT(affine_shares(nd::pad(unbacked<std::uint8_t>(1 << 24, 9), {{0, 0}, {1, 1}})),
              ElementsAre(0));
}

}  // namespace
