// Element loops as an optimiser leaves them, which is free to move their checks. Built with -O2.
#include <memory>

#include "support/values.hpp"

namespace {

template <class Space>
using OptimisedLoops = InSpace<Space>;
TYPED_TEST_SUITE(OptimisedLoops, SpacesWithElements);

template <class A>
[[gnu::noinline]] double add_first_to_each(A& a, int count) {
  double total = 0;
  for (int i = 1; i < count; ++i) total += a(i) += a(0);
  return total;
}

TYPED_TEST(OptimisedLoops, WaitForEachStatementAndSaveEachExpression) {
  constexpr int count = 1 << 18;
  nd::ndarray<double, 1, TypeParam> a({count}, 0);
  for (int step = 1; step <= 10; ++step) {
    a = step;
    const auto before = a + 1;
    EXPECT_EQ(add_first_to_each(a, count), 2.0 * step * (count - 1));
    EXPECT_EQ(nd::amax(before).item(), step + 1);
    a += 1;
    EXPECT_EQ(add_first_to_each(a, count), (3.0 * step + 2) * (count - 1));
  }
}

TEST(OptimisedAccess, ARefusalUnwindsEvenIfTheElementIsUnused) {
  nd::host_ndarray<double> a({2, 2}, 1);
  const auto token = std::make_shared<int>();
  const auto refused = [&] {
    const std::shared_ptr<int> held = token;  // NOLINT(performance-unnecessary-copy-initialization)
    add_first_to_each(a, 2);
  };
  EXPECT_THROW(refused(), nd::index_error);
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_THROW(a(0), nd::index_error);
}

}  // namespace
