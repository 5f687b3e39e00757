// The port's functions that need ndcuda::sort.
#include "holds.hpp"

namespace {

namespace xt = nd::port::host;

TEST(PortSorting, TakesXtensorsArguments) {
  const xt::xarray<int> a = {{3, 1}, {2, 2}};
  static_assert(std::is_same_v<decltype(xt::argsort(a)), xt::xarray<std::size_t>>);
  static_assert(std::is_same_v<decltype(xt::unique(a)), xt::xtensor<int, 1>>);
  EXPECT_TRUE(holds(xt::unique(a), {1, 2, 3}));
  EXPECT_TRUE(holds(xt::sort(a, xt::xnone()), {1, 2, 2, 3}));
  EXPECT_TRUE(holds(xt::argsort(a, 0, xt::sorting_method::stable), {{1, 0}, {0, 1}}));
  EXPECT_EQ(xt::median(xt::xarray<int>{1, 2}), 1.5);
  const xt::xarray<int, xt::layout_type::column_major> by_columns = a;
  EXPECT_EQ(xt::sort(by_columns).data()[1], 2);

  const xt::xarray<int> sorted = {1, 2, 2, 3};
  EXPECT_TRUE(holds(xt::searchsorted(sorted, sorted), {0, 1, 1, 3}));
  EXPECT_TRUE(holds(xt::searchsorted(sorted, sorted, false), {1, 3, 3, 4}));
}

TEST(PortSorting, FindsTheEdgesOfBins) {
  const xt::xarray<int> a = {9, 1, 2, 3, 4, 0};
  EXPECT_TRUE(holds(xt::histogram_bin_edges(a, 2), {0, 4.5, 9}));
  EXPECT_TRUE(holds(xt::histogram_bin_edges(a, 0, 3, 3), {0, 1, 2, 3}));
  EXPECT_TRUE(holds(xt::histogram_bin_edges(a, 3, xt::histogram_algorithm::uniform), {0, 2, 4, 9}));
  EXPECT_TRUE(xt::allclose(xt::histogram_bin_edges(a, 1, 100, 2, xt::histogram_algorithm::logspace),
                           xt::xarray<double>{1, 10, 100}));
}

}  // namespace
