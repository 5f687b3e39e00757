// Sorting and searching at run-time rank.
#include "samples.hpp"
#include "support/both_ranks.hpp"

namespace {

template <class Space>
using SortingAtAnyRank = SortingIn<Space>;
TYPED_TEST_SUITE(SortingAtAnyRank, BothProcessors);

TYPED_TEST(SortingAtAnyRank, AgreesWithAFixedRank) {
  const auto a = nd::eval(counting<TypeParam>({2, 3, 4}) * 7 % 11);
  EXPECT_AT_BOTH_RANKS(a, nd::sort(a, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::sort(nd::view(a, 0, 0, 1)));
  EXPECT_AT_BOTH_RANKS(a, nd::argsort(a, nd::none));
  EXPECT_AT_BOTH_RANKS(a, nd::topk(a, 2).indices);
  EXPECT_AT_BOTH_RANKS(a, nd::unique(a % 2, 1));
  EXPECT_AT_BOTH_RANKS(a, nd::median(a, 1) + nd::median(a, nd::keep_dims));
  EXPECT_AT_BOTH_RANKS(a, nd::searchsorted(nd::sort(a), a));
  EXPECT_AT_BOTH_RANKS(a, nd::searchsorted(nd::sort(nd::view(a, 0, 0)), a));
}

TYPED_TEST(SortingAtAnyRank, RefusesWhatAFixedRankWouldNotCompile) {
  const auto a = unranked(counting<TypeParam>({2, 3}));
  const auto one = nd::view(a, 0, 0);
  EXPECT_TRUE(refuses_shape([&] { nd::searchsorted(a, nd::view(a, 0)); },
                            {"searchsorted", "(2, 3)", "(3,)"}));
  EXPECT_TRUE(refuses_shape([&] { nd::searchsorted(a, 1); }, {"searchsorted", "()"}));
  EXPECT_TRUE(refuses_shape([&] { nd::median(one, 0); }, {"median", "()"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::topk(one, 1); }, {"topk", "()"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::unique(one, 0); }, {"unique", "()"}));
}

}  // namespace
