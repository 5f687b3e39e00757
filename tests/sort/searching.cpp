// unique, searchsorted and median.
#include <set>

#include "samples.hpp"

namespace {

using std::int64_t;

template <class Space>
using Searching = SortingIn<Space>;
TYPED_TEST_SUITE(Searching, BothProcessors);

TYPED_TEST(Searching, AnyByteButZeroIsTrue) {
  auto bytes = array_of<TypeParam, std::uint8_t>({255, 0, 2, 1});
  const auto mask = nd::adapt<TypeParam>(reinterpret_cast<const bool*>(bytes.data()), {4});
  EXPECT_TRUE(holds(nd::argsort(mask), {1, 0, 2, 3}));
  EXPECT_TRUE(holds(nd::unique(mask), {0, 1}));
  EXPECT_TRUE(holds(nd::searchsorted(nd::sort(mask), mask), {1, 0, 1, 1}));
}

template <class Space, class T>
void expect_as_the_standard_library(int64_t length) {
  SCOPED_TRACE(nd::name_of(nd::dtype_of<T>));
  const auto input = nd::to<Space>(samples<T>(1, length));
  const auto sought = nd::to<Space>(samples<T>(10, 30));
  const auto is_less = [](const number& a, const number& b) { return comes_before(a.re, b.re); };
  numbers expected = values_of(input);
  std::sort(expected.begin(), expected.end(), is_less);
  numbers left;
  numbers right;
  for (const number& value : values_of(sought)) {
    const auto [first, end] = std::equal_range(expected.begin(), expected.end(), value, is_less);
    left.emplace_back(first - expected.begin());
    right.emplace_back(end - expected.begin());
  }
  const auto sorted = nd::sort(input, nd::none);
  EXPECT_TRUE(holds(nd::searchsorted(sorted, sought), left));
  EXPECT_TRUE(holds(nd::searchsorted(sorted, sought, nd::search_side::right), right));
  expected.erase(std::unique(expected.begin(), expected.end()), expected.end());
  EXPECT_TRUE(holds(nd::unique(input), expected));
}

TYPED_TEST(Searching, AgreesWithTheStandardLibrary) {
  for (const int64_t length : {1, 2, 1024, 1025, 40'000}) {
    expect_as_the_standard_library<TypeParam, float>(length);
  }
  expect_as_the_standard_library<TypeParam, std::int8_t>(3000);
  expect_as_the_standard_library<TypeParam, nd::half>(3000);
  expect_as_the_standard_library<TypeParam, std::uint64_t>(3000);
}

TYPED_TEST(Searching, DistinctSlicesAgreeWithASet) {
  for (const int64_t width : {1, 2, 3, 7, 12}) {
    const nd::ndarray<int, 2, TypeParam> a = nd::to<TypeParam>(samples<int>(1500, width)) % 2;
    const auto on_cpu = nd::to_host(a);
    std::set<std::vector<int>> rows;
    for (const int* row = on_cpu.data(); row != on_cpu.data() + a.size(); row += width) {
      rows.emplace(row, row + width);
    }
    numbers expected;
    for (const auto& row : rows) expected.insert(expected.end(), row.begin(), row.end());
    EXPECT_TRUE(holds(nd::unique(a, 0), expected));
    EXPECT_TRUE(holds(nd::transpose(nd::unique(nd::transpose(a), -1)), expected));
  }
}

TYPED_TEST(Searching, DistinctSlicesOfAnyRank) {
  const nd::ndarray<double, 3, TypeParam> a = {{{1, not_a_number}, {0, 5}, {1, -not_a_number}},
                                               {{0.0, 2}, {3, 4}, {-0.0, 2}}};
  EXPECT_TRUE(holds(nd::unique(a, 1), {2, 2, 2}, {0, 5, 1, not_a_number, 3, 4, 0, 2}));
  EXPECT_TRUE(throws<nd::index_error>([&] { return nd::unique(a, 3); }, {"unique", "axis 3"}));
  const auto no_columns = nd::ndarray<int, 2, TypeParam>::from_shape({2, 0});
  EXPECT_TRUE(holds(nd::unique(no_columns, 0), {1, 0}, {}));
  EXPECT_TRUE(holds(nd::unique(no_columns, 1), {2, 0}, {}));
}

TYPED_TEST(Searching, ComparesOtherTypesByValue) {
  const auto bytes = array_of<TypeParam, std::uint8_t>({0, 2, 2, 255});
  EXPECT_TRUE(
      holds(nd::searchsorted(bytes, array_of<TypeParam>({-1, 2, 255, 256, 258})), {0, 1, 3, 4, 4}));
  EXPECT_TRUE(holds(nd::searchsorted(bytes, 2.5), {}, {3}));
  const auto signed_values = array_of<TypeParam>({-5, 7});
  EXPECT_TRUE(holds(nd::searchsorted(signed_values, ~std::uint64_t{0}), {2}));
  const auto tenths = array_of<TypeParam, float>({0.1F, 0.2F});
  EXPECT_TRUE(holds(nd::searchsorted(tenths, 0.1, nd::search_side::right), {1}));
}

TYPED_TEST(Searching, EachRowHasItsOwnValues) {
  using matrix = nd::ndarray<int, 2, TypeParam>;
  const matrix sorted = {{1, 3, 5}, {2, 4, 6}};
  const matrix values = {{3, 9}, {3, 0}};
  EXPECT_TRUE(holds(nd::searchsorted(sorted, values), {2, 2}, {1, 3, 1, 0}));
  EXPECT_TRUE(holds(
      nd::searchsorted(nd::transpose(sorted), nd::transpose(values), nd::search_side::right, 0),
      {2, 1, 3, 0}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { return nd::searchsorted(sorted, values, nd::search_side::left, 0); },
      {"searchsorted", "(2, 3)", "(2, 2)", "axis 0"}));
}

TYPED_TEST(Searching, EmptyAndRankZero) {
  const auto nothing = nd::ndarray<int, 1, TypeParam>::from_shape({0});
  const auto some = array_of<TypeParam>({4, 5});
  EXPECT_TRUE(holds(nd::unique(nothing), {0}, {}));
  EXPECT_TRUE(holds(nd::unique(nd::view(some, 1)), {1}, {5}));
  EXPECT_TRUE(holds(nd::searchsorted(nothing, some), {0, 0}));
  EXPECT_TRUE(holds(nd::searchsorted(some, nothing), {0}, {}));
  EXPECT_TRUE(holds(nd::median(nothing), {}, {not_a_number}));
  EXPECT_TRUE(holds(nd::median(nd::view(some, 1)), {}, {5}));
  const auto no_columns = nd::ndarray<int, 2, TypeParam>::from_shape({2, 0});
  EXPECT_TRUE(holds(nd::median(no_columns, 1), {2}, {not_a_number, not_a_number}));
  EXPECT_TRUE(holds(nd::median(no_columns, 0), {0}, {}));
}

TYPED_TEST(Searching, MediansOfIntegersAreDouble) {
  const nd::ndarray<int, 2, TypeParam> a = {{9, 1, 2}, {0, 4, 7}};
  static_assert(std::is_same_v<decltype(nd::median(a, 0)), nd::ndarray<double, 1, TypeParam>>);
  EXPECT_TRUE(holds(nd::median(a), {}, {3}));
  EXPECT_TRUE(holds(nd::median(a, nd::keep_dims), {1, 1}, {3}));
  EXPECT_TRUE(holds(nd::median(a, 0), {3}, {4.5, 2.5, 4.5}));
  EXPECT_TRUE(holds(nd::median(a, -1, nd::keep_dims), {2, 1}, {2, 4}));
  EXPECT_TRUE(throws<nd::index_error>([&] { return nd::median(a, 2); }, {"median", "axis 2"}));
}

TYPED_TEST(Searching, MediansAtTheLimits) {
  constexpr float most = std::numeric_limits<float>::max();
  constexpr float least = std::numeric_limits<float>::denorm_min();
  constexpr float beyond = std::numeric_limits<float>::infinity();
  const nd::ndarray<float, 2, TypeParam> a = {
      {most, most, most}, {least, least, least}, {1, -not_a_number, 2}, {beyond, 1, -beyond}};
  EXPECT_TRUE(holds(nd::median(a, 1), {most, least, not_a_number, 1}));
  const auto halves = nd::median(array_of<TypeParam, nd::half>({60'000, 64'000}));
  static_assert(std::is_same_v<typename decltype(halves)::value_type, nd::half>);
  EXPECT_TRUE(holds(halves, {nd::half(62'000)}));
}

}  // namespace
