// xarray, xtensor, xtensor_fixed and the adaptors, and what names mean in a port.
#include <gmock/gmock.h>

#include <array>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "holds.hpp"

namespace {

namespace xt = nd::port::host;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using xt::layout_type;

template <class T, std::size_t N, layout_type L>
std::size_t rank_of(const xt::xtensor<T, N, L>&) {
  return N;
}

template <class E>
auto doubled(const xt::xexpression<E>& e) {
  return xt::eval(2 * e.derived_cast());
}

TEST(PortArrays, AreNdarraysWhoseParametersDeduce) {
  xt::xtensor<int, 2> a({2, 3}, 1);
  [](nd::host_ndarray<int, 2>& native) { native += 1; }(a);
  EXPECT_EQ(rank_of(a), 2U);
  EXPECT_TRUE(holds(doubled(a), {{4, 4, 4}, {4, 4, 4}}));
  EXPECT_EQ(&xt::eval(a), &a);
}

template <class E>
void set_to(xt::xexpression<E>& e, int value) {
  e.derived_cast() = value;
}

TEST(PortArrays, AreWhatTheirXexpressionStandsFor) {
  xt::xarray<int> a = {1, 2};
  const xt::xexpression<xt::xarray<int>>& base = a;
  EXPECT_EQ(&base.derived_cast(), &a);
  set_to(a, 5);
  EXPECT_TRUE(holds(a, 5));

  std::vector<int> items = {1, 2};
  auto adapted = xt::adapt(items);
  []<class E>(xt::xexpression<E>& e) { e.derived_cast() = xt::arange(3); }(adapted);
  EXPECT_THAT(items, ElementsAre(0, 1, 2));
}

TEST(PortArrays, AreWhatImmediateReductionsGive) {
  const xt::xarray<int> a = {{1, 2}, {3, 4}};
  auto largest = xt::amax(a, {0}, xt::evaluation_strategy::immediate);
  static_assert(std::is_same_v<decltype(largest), xt::xarray<int>>);
  largest += a;
  EXPECT_TRUE(holds(largest, {{4, 6}, {6, 8}}));
}

TEST(PortArrays, EmptyBracesGiveTheDefault) {
  using triple = xt::xtensor_fixed<int, xt::xshape<3>>;
  EXPECT_TRUE(holds(triple{1, 2, 3}, {1, 2, 3}));  // leaves its memory for the next
  EXPECT_TRUE(holds(triple{}, {0, 0, 0}));
  xt::xarray<int> a = {1, 2};
  a = {};
  EXPECT_TRUE(holds(a, 0));
}

TEST(PortArrays, ConvertIndicesOfOtherTypes) {
  enum channel { red, green };
  const xt::xarray<double> labels = {0, 1.9};
  xt::xtensor<int, 2> counts({2, 2}, 0);
  ++counts(labels(green), labels(red) > 0);
  EXPECT_TRUE(holds(counts, {{0, 0}, {1, 0}}));
}

TEST(PortShapes, InsertAndEraseRanges) {
  const xt::xarray<int> a({2, 3}, 0);
  auto shape = a.shape();
  EXPECT_EQ(shape.insert(shape.begin() + 1, shape.begin(), shape.end()), shape.begin() + 1);
  shape.insert(shape.end(), 5);
  EXPECT_THAT(shape, ElementsAre(2, 2, 3, 3, 5));
  EXPECT_EQ(*shape.erase(shape.begin() + 1, shape.end() - 1), 5);
  shape.erase(shape.begin());
  EXPECT_THAT(shape, ElementsAre(5));
}

TEST(PortArrays, StartAndGrowAsXtensorsDo) {
  xt::xarray<int> total;
  EXPECT_TRUE(holds(total, 0));
  total += xt::xarray<int>{1, 2};
  xt::noalias(total) += xt::xarray<int>{{10}, {20}};
  EXPECT_TRUE(holds(total, {{11, 12}, {21, 22}}));
  total = 5;
  EXPECT_TRUE(holds(total, 5));

  xt::xtensor<int, 1> joined;
  joined = xt::concatenate(xt::xtuple(joined, xt::arange(2)));
  EXPECT_TRUE(holds(joined, {0, 1}));
}

TEST(PortArrays, KeepTheirLayout) {
  xt::xarray<int, layout_type::column_major> a = {{1, 2, 3}, {4, 5, 6}};
  EXPECT_THAT(a.storage(), ElementsAre(1, 4, 2, 5, 3, 6));
  a.reshape({3, -1});
  EXPECT_TRUE(holds(a, {{1, 5}, {4, 3}, {2, 6}}));
  a = xt::xarray<int>{{1, 2}, {3, 4}};
  EXPECT_THAT(a.storage(), ElementsAre(1, 3, 2, 4));
  EXPECT_THROW(a.resize({4}, layout_type::row_major), nd::shape_error);
}

TEST(PortArrays, PassTheirLayoutOnToWhatIsComputedAtOnce) {
  const xt::xarray<int, layout_type::column_major> a = {{1, 2}, {3, 4}};
  EXPECT_THAT(xt::cumsum(a, 0).storage(), ElementsAre(1, 4, 2, 6));
  EXPECT_THAT(xt::roll(a, 1, 1).storage(), ElementsAre(2, 4, 1, 3));
  EXPECT_THAT(xt::tile(a, 2).storage(), ElementsAre(1, 3, 1, 3, 2, 4, 2, 4));
}

TEST(PortArrays, TakeAnyPackedStrides) {
  xt::xarray<int, layout_type::dynamic> a({2, 2, 2}, {4, 1, 2});
  a = xt::reshape_view(xt::arange(8), {2, 2, 2});
  const auto copy = a;
  EXPECT_THAT(copy.storage(), ElementsAre(0, 2, 1, 3, 4, 6, 5, 7));
  EXPECT_EQ(copy.layout(), layout_type::dynamic);
  EXPECT_THROW(a.resize({2, 2}, {3, 1}), nd::shape_error);
  EXPECT_THROW(a.resize({2, 2}, {1, 1}), nd::shape_error);
  EXPECT_THAT(a.shape(), ElementsAre(2, 2, 2));
}

TEST(PortArrays, AFixedShapeStays) {
  xt::xtensor_fixed<int, xt::xshape<2>> a = {1, 2};
  const auto moved = std::move(a);
  a += moved;  // NOLINT(bugprone-use-after-move): xtensor's keeps its elements
  EXPECT_THROW(a = xt::arange(3), nd::shape_error);
  EXPECT_THROW((a = {1, 2, 3}), nd::shape_error);
  EXPECT_TRUE(holds(a, {2, 4}));
}

TEST(PortArrays, ViewsFollowTheVariableThroughASwap) {
  xt::xtensor<int, 1> a = {1, 2};
  xt::xtensor<int, 1> b = {3, 4};
  {
    const auto of_a = xt::view(a, xt::all());
    const auto of_b = xt::view(b, xt::all());
    std::swap(a, b);
    EXPECT_TRUE(holds(of_a, {3, 4}));
    EXPECT_TRUE(holds(of_b, {1, 2}));
  }
  const int* const first = a.data();
  std::swap(a, b);
  EXPECT_EQ(b.data(), first);
}

TEST(PortArrays, NoaliasWritesThroughANamedView) {
  xt::xarray<int> a = {{1, 2}, {3, 4}};
  auto first = xt::row(a, 0);
  const auto second = xt::row(a, 1);
  xt::noalias(first) = second;
  EXPECT_TRUE(holds(a, {{3, 4}, {3, 4}}));
}

TEST(PortArrays, SharingTakesTheElements) {
  xt::xarray<int> a = {1, 2};
  const auto shared = xt::make_xshared(std::move(a));
  a = {3, 4};
  EXPECT_TRUE(holds(shared, {1, 2}));
}

TEST(PortShapes, AreComparedAndMeasured) {
  const xt::xarray<int> a({2, 1, 3}, 0);
  EXPECT_TRUE(xt::has_shape(a, {2, 1, 3}));
  EXPECT_FALSE(xt::same_shape(a.shape(), std::vector{2, 1}));
  EXPECT_TRUE(xt::broadcastable(a.shape(), {4, 2, 5, 3}));
  EXPECT_FALSE(xt::broadcastable({2, 5, 3}, a.shape()));
  EXPECT_THAT(a.strides(), ElementsAre(3, 0, 1));
  EXPECT_THAT(a.backstrides(), ElementsAre(3, 0, 2));
  EXPECT_THAT(xt::strides(a, xt::stride_type::bytes), ElementsAre(12, 12, 4));
}

TEST(PortPrinting, TakesAFormatter) {
  std::ostringstream out;
  const auto stars = [](int count) { return std::string(static_cast<std::size_t>(count), '*'); };
  xt::pretty_print(xt::xarray<int>{{1, 3}, {2, 0}}, stars, out);
  EXPECT_EQ(out.str(), "{{  *, ***},\n { **,    }}");
}

TEST(PortAdaptors, ResizeTheirContainer) {
  std::vector<int> items = {1, 2};
  xt::xarray_adaptor<std::vector<int>&> a(items, {2});
  a = xt::stack(xt::xtuple(a, a * 10));
  EXPECT_THAT(items, ElementsAre(1, 2, 10, 20));

  std::array<int, 2> pair = {5, 6};
  xt::xtensor_adaptor<std::array<int, 2>&, 1> b(pair, {2});
  EXPECT_THROW(b = xt::arange(3), nd::shape_error);
  EXPECT_TRUE(holds(b, {5, 6}));
}

TEST(PortAdaptors, CopyAContainerThatIsNoReference) {
  const std::vector<int> items = {1, 2};
  xt::xarray_adaptor<std::vector<int>> a(items, {2});
  auto b = a;
  b += 10;
  EXPECT_TRUE(holds(a, {1, 2}));
  EXPECT_TRUE(holds(b, {11, 12}));

  const auto outliving = [&] { return xt::view(xt::adapt(std::vector(items)), xt::range(1, 2)); }();
  EXPECT_TRUE(holds(outliving, {2}));
}

TEST(PortAdaptors, AreWhatAdaptGives) {
  std::vector<int> items = {1, 2, 3, 4};
  auto a = xt::adapt(items, std::vector{4});
  a.reshape({2, -1});
  xt::adapt(items.data(), {2}) += 10;
  EXPECT_TRUE(holds(a, {{11, 12}, {3, 4}}));
  a = xt::sum(a, {0});
  EXPECT_THAT(items, ElementsAre(14, 16));

  std::array<int, 6> others = {0, 1, 2, 3, 4, 5};
  auto window = xt::adapt(others.data(), 2, xt::no_ownership(), {2}, {2});
  window.reset_buffer(&others[3], 2);
  EXPECT_TRUE(holds(window, {3, 5}));
  EXPECT_THROW(window.reset_buffer(others.data(), 1), nd::shape_error);
  EXPECT_THROW(window = xt::arange(3), nd::shape_error);
  EXPECT_THROW(xt::adapt(others, {2}, {6}), nd::shape_error);

  const auto source = xt::adapt(others.data(), {2});
  auto target = xt::adapt(&others[4], {2});
  target = source;
  EXPECT_THAT(others, ElementsAre(0, 1, 2, 3, 0, 1));
}

TEST(PortArrays, DescribeThemselves) {
  const xt::xtensor<int, 3> a({3, 1, 4}, 0);
  EXPECT_THAT(std::vector(a.backstrides().begin(), a.backstrides().end()), ElementsAre(8, 0, 3));
  EXPECT_EQ(
      xt::info(a),
      "\nValue type: int\nLayout: row_major\nShape: (3, 1, 4)\nStrides: (4, 0, 1)\nSize: 12\n");
  static_assert(nd::operand_of<decltype(xt::sum(xt::cast<long long>(a) + 1)), long long>);
  static_assert(xt::has_rank_t<decltype(a), 3>::value);
  static_assert(!xt::has_fixed_rank_t<decltype(a + 1)>::value);
  EXPECT_THROW(xt::row(xt::xarray<int>(a), 0), std::invalid_argument);
  EXPECT_THROW(xt::assert_compatible_shape(a, xt::arange(3)), xt::broadcast_error);
}

TEST(PortNames, AStatementMakesThemStale) {
  xt::xarray<double> a = {1, 3};
  const auto unused = a + 1;
  const auto total = xt::sum(a);
  EXPECT_EQ(total(), 4);
  a *= 2;
  EXPECT_THAT([&] { xt::eval(unused); },
              ThrowsMessage<nd::stale_error>(HasSubstr("save_named_expressions")));
  EXPECT_THROW(total(), nd::stale_error);
}

TEST(PortNames, SoDoesRebindingTheirOperand) {
  xt::xarray<double> a = {1, 3};
  xt::xarray<double> b = {5, 7};
  const auto before_swap = a + 1;
  std::swap(a, b);
  EXPECT_THROW(xt::eval(before_swap), nd::stale_error);
  const auto before_growth = a + 1;
  a = xt::arange(3.0);
  EXPECT_THROW(xt::eval(before_growth), nd::stale_error);
}

TEST(PortNames, ElementWritesGiveTheNewValues) {
  xt::xarray<double> a = {1, 3};
  const auto next = a + 1;
  const auto total = xt::sum(a);
  const auto bounds = xt::minmax(a);
  for (int repeat = 0; repeat < 100; ++repeat) ASSERT_EQ(next(0) + total(), 6);
  EXPECT_EQ(a(0), 1);
  EXPECT_TRUE(holds(next, {2, 4}));
  a(0) = 10;
  EXPECT_EQ(next(0), 11);
  EXPECT_THAT(bounds(), ElementsAre(3, 10));
  EXPECT_EQ(total(), 13);
  a.data()[1] = 20;
  EXPECT_EQ(next(1), 21);
}

TEST(PortNames, AProgramMayAskForSavedValues) {
  xt::xarray<double> a = {1, 3};
  nd::port::save_named_expressions();
  const auto next = a + 1;
  a *= 2;
  nd::port::save_named_expressions(false);
  EXPECT_TRUE(holds(next, {2, 4}));
}

}  // namespace
