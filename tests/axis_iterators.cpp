// Iterating over the slices of an operand.
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using AxisIterators = InSpace<Space>;
TYPED_TEST_SUITE(AxisIterators, BothProcessors);

using slices = std::vector<numbers>;

template <class It>
slices slices_between(It first, const It& last) {
  slices all;
  while (first != last) all.push_back(values_of(*first++));
  return all;
}

TYPED_TEST(AxisIterators, FixOneAxis) {
  auto a = counting<TypeParam>({2, 3, 2});
  EXPECT_EQ(slices_between(nd::axis_begin(a, 1U), nd::axis_end(a, 1U)),
            (slices{{0, 1, 6, 7}, {2, 3, 8, 9}, {4, 5, 10, 11}}));
  EXPECT_EQ(slices_between(nd::axis_begin(-a, -1), nd::axis_end(-a, -1)),
            (slices{{0, -2, -4, -6, -8, -10}, {-1, -3, -5, -7, -9, -11}}));
  auto plane = nd::axis_begin(a);
  plane = std::next(plane);
  *nd::axis_begin(*plane) = 0;
  EXPECT_TRUE(holds(*plane, {3, 2}, {0, 0, 8, 9, 10, 11}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::axis_begin(a, 3); }, {"axis_begin"}));
  static_assert(std::is_same_v<decltype(*nd::axis_begin(std::as_const(a))),
                               nd::ndview<const int, 2, TypeParam>&>);
}

TYPED_TEST(AxisIterators, FixAllAxesButOne) {
  nd::ndarray<int, nd::dynamic_rank, TypeParam> a = counting<TypeParam>({2, 3, 2});
  const auto lines = [&] {
    return slices_between(nd::axis_slice_begin(a, 1), nd::axis_slice_end(a, 1));
  };
  EXPECT_EQ(lines(), (slices{{0, 2, 4}, {1, 3, 5}, {6, 8, 10}, {7, 9, 11}}));
  a.resize(a.shape(), nd::order::column_major);
  nd::copy(a, counting<TypeParam>({2, 3, 2}));
  EXPECT_EQ(lines(), (slices{{0, 2, 4}, {6, 8, 10}, {1, 3, 5}, {7, 9, 11}}));
  a.resize({2, 0});
  EXPECT_EQ(lines(), (slices{{}, {}}));
  a.resize({0, 2});
  EXPECT_EQ(lines(), slices{});
}

}  // namespace
