// Indices, elements of expressions and adapt, where a port follows xtensor.
#include <complex>
#include <memory>
#include <utility>
#include <vector>

#include "holds.hpp"

namespace {

namespace xt = nd::port::host;

TEST(PortElements, IndicesBelongToTheLastAxes) {
  const xt::xtensor<int, 2> fixed = {{0, 1, 2}, {3, 4, 5}};
  const auto expect_aligned = [](const auto& a) {
    EXPECT_EQ(a(), 0);
    EXPECT_EQ(a(2), 2);
    EXPECT_EQ(a[1], 1);
    EXPECT_EQ(a(9, 1, 2), 5);
    EXPECT_EQ((a[{9, 1, 0}]), 3);
    EXPECT_EQ(a.at(1), 1);
    EXPECT_THROW(a.at(0, 0, 0), nd::index_error);
  };
  expect_aligned(fixed);
  expect_aligned(xt::xarray<int>(fixed));
  expect_aligned(fixed * 1);
  EXPECT_EQ(xt::sum(fixed)[0], 15);
}

TEST(PortElements, AnExpressionShowsWritesToElements) {
  xt::xarray<int> a = {{0, 1, 2}, {3, 4, 5}};
  const auto doubled = 2 * a;
  const auto totals = xt::sum(a, {1});
  for (int step = 0; step < 5; ++step) {
    a(1, 0) = step;
    for (int read = 0; read < 5; ++read) {
      ASSERT_EQ(doubled(1, 0), 2 * step);
      ASSERT_EQ(totals(1), 9 + step);
    }
  }
}

TEST(PortElements, AReductionShowsWritesThatItCannotSee) {
  std::vector<int> list = {1, 1, 1, 1};
  xt::xarray<int> a = xt::adapt(list);
  const auto of_list = xt::sum(xt::adapt(list));
  const auto of_array = xt::sum(a);
  int step = 0;
  for (int& element : a) {
    element = list[static_cast<std::size_t>(step++)] = 2;
    EXPECT_EQ(of_list(), 4 + step);
    EXPECT_EQ(of_array(), 4 + step);
  }
}

TEST(PortElements, StoredRangesKnowTheirIndices) {
  const xt::xarray<int> a = xt::arange(6);
  const xt::xstepped_range<int> down(4, -1, -2);
  EXPECT_EQ(down.size(), 3);
  EXPECT_EQ(down(1), 2);
  EXPECT_TRUE(holds(xt::view(a, down), {4, 2, 0}));
  EXPECT_TRUE(holds(xt::view(a, xt::xrange<std::size_t>(1, 3)), {1, 2}));
  EXPECT_EQ(xt::view(a, xt::xrange<std::size_t>(3, 1)).size(), 0);
  EXPECT_THROW(xt::view(a, xt::xrange<int>(-2, 1)), nd::index_error);
}

TEST(PortElements, SingleNumbersHaveParts) {
  double x = 1;
  xt::real(x) = 2;
  EXPECT_EQ(x, 2);
  EXPECT_EQ(xt::imag(x), 0);
  EXPECT_EQ(xt::imag(std::complex(3.0, 4.0)), 4);
}

TEST(PortElements, AdaptTakesALayoutOrASmartPointer) {
  const auto list = std::make_shared<std::vector<int>>(std::vector{0, 1, 2, 3});
  constexpr auto columns = xt::layout_type::column_major;
  EXPECT_TRUE(holds(xt::adapt<columns>(*list, {2, 2}), {{0, 2}, {1, 3}}));
  EXPECT_TRUE(holds(xt::adapt<xt::layout_type::dynamic>(list->data(), 4, xt::no_ownership(),
                                                        std::vector{2, 2}, columns),
                    {{0, 2}, {1, 3}}));
  {
    const xt::xtensor_pointer<int, 2> kept = xt::adapt_smart_ptr(list->data(), {2, 2}, list);
    EXPECT_EQ(list.use_count(), 2);
    EXPECT_EQ(kept(1, 0), 2);
  }
  EXPECT_EQ(list.use_count(), 1);
  EXPECT_TRUE(holds(xt::adapt_smart_ptr(std::make_unique<int[]>(2), {2}), {0, 0}));
}

}  // namespace
