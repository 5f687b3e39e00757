// An expression means the values that its operands had when it was written, or it is refused.
#include <utility>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <nd::operand E>
testing::AssertionResult is_stale(const E& value) {
  return throws<nd::stale_error>([&] { nd::eval(value); }, {"nd::eval", "nd::assign"});
}

template <class Space>
using Staleness = InSpace<Space>;
TYPED_TEST_SUITE(Staleness, BothProcessors);

TYPED_TEST(Staleness, FollowsEveryKindOfWrite) {
  using array = nd::ndarray<int, 1, TypeParam>;
  using write = void (*)(array&);
  const std::pair<const char*, write> writes[] = {
      {"fill", [](array& a) { a.fill(1); }},
      {"expression", [](array& a) { a = a + 1; }},
      {"compound", [](array& a) { a += 1; }},
      {"braces", [](array& a) { a = {1, 2, 3}; }},
      {"view", [](array& a) { nd::view(a, 0) = 1; }},
      {"overlap", [](array& a) { a = nd::flip(a); }},
      {"copy", [](array& a) { nd::copy(a, counting<nd::space::host>({3})); }},
      {"assign", [](array& a) { nd::assign(nd::outputs(a), 1); }},
  };
  for (const auto& [name, write_to] : writes) {
    auto a = counting<TypeParam>({3});
    const auto earlier = a + 1;
    write_to(a);
    EXPECT_TRUE(is_stale(earlier)) << name;
  }
}

TYPED_TEST(Staleness, IsSeenByEveryKindOfUse) {
  auto a = counting<TypeParam>({2, 2});
  auto out = counting<TypeParam>({2, 2});
  const auto earlier = a + 1;
  const auto materialised = nd::flatten(nd::transpose(earlier));
  const nd::expr<int, 2, TypeParam> bare = a;
  a = 5;
  EXPECT_TRUE(is_stale(bare));
  EXPECT_TRUE(is_stale(materialised));
  EXPECT_TRUE(throws<nd::stale_error>([&] { out = nd::transpose(earlier); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { out += earlier; }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::assign(nd::outputs(out, a), 0, earlier); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::to_host(earlier); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::to_host(bare); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::view(earlier, 0, 0).item(); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::view(bare, 0, 0).item(); }));
  EXPECT_TRUE(holds(out, {0, 1, 2, 3}));
}

TYPED_TEST(Staleness, IsNotHiddenByAFreshUseOfTheSameArray) {
  auto a = counting<TypeParam>({3});
  const auto earlier = a + 1;
  a = 5;
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::eval((a + 1) * earlier); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::eval(earlier * (a + 1)); }));
}

TYPED_TEST(Staleness, AnExpressionMayOverwriteItsOperandOnce) {
  auto a = counting<TypeParam>({3});
  const auto next = a + 1;
  a = next;
  EXPECT_TRUE(throws<nd::stale_error>([&] { a = next; }));
  EXPECT_TRUE(holds(a, {1, 2, 3}));
}

TYPED_TEST(Staleness, BothRemediesWork) {
  auto x = array_of<TypeParam>({1, 2});
  auto residual = array_of<TypeParam>({10, 20});
  const auto step = residual / 2;
  nd::assign(nd::outputs(residual, x), residual - step, x + step);
  EXPECT_TRUE(holds(x, {6, 12}));

  const auto kept = nd::eval(residual / 5);
  residual -= kept;
  x += kept;
  EXPECT_TRUE(holds(x, {7, 14}));
  EXPECT_TRUE(holds(residual, {4, 8}));
}

TYPED_TEST(Staleness, FollowsTheStorageThroughSwap) {
  auto a = counting<TypeParam>({3});
  auto b = counting<TypeParam>({3});
  const auto earlier = a + 1;
  swap(a, b);
  a = 9;
  EXPECT_TRUE(holds(earlier, {1, 2, 3}));
  b = 9;
  EXPECT_TRUE(is_stale(earlier));
}

TYPED_TEST(Staleness, IgnoresReadsAndRefusedWrites) {
  auto a = counting<TypeParam>({3});
  const auto earlier = a + 1;
  EXPECT_TRUE(holds(a, {0, 1, 2}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(a, counting<TypeParam>({4})); }));
  EXPECT_TRUE(holds(earlier, {1, 2, 3}));
}

TYPED_TEST(Staleness, NeverTouchesViewsOrLikeForms) {
  auto a = counting<TypeParam>({3});
  const auto reversed = nd::flip(a);
  const auto ones = nd::ones_like(a);
  a += 1;
  EXPECT_TRUE(holds(reversed, {3, 2, 1}));
  EXPECT_TRUE(holds(ones, {1, 1, 1}));
}

TEST(StalenessOnHost, CannotSeeARawPointerSoNothingIsCached) {
  auto a = counting<nd::space::host>({3});
  const auto next = a + 1;
  EXPECT_TRUE(holds(next, {1, 2, 3}));
  std::fill_n(a.data(), 3, 7);
  EXPECT_TRUE(holds(next, {8, 8, 8}));
}

}  // namespace
