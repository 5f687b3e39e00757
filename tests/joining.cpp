// concatenate, stack, roll, pad, tile, repeat, diff, meshgrid and triangles, against their
// formulas.
#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/formulas.hpp"
#include "support/offline_kernels.hpp"

namespace {

template <class Space>
class Joining : public InSpace<Space> {
 protected:
  static constexpr std::int64_t rows = 203;
  static constexpr std::int64_t columns = 171;

  /// Too large for the plain kernel, and neither contiguous nor ascending.
  static auto awkward() {
    const auto whole = counting<Space>({columns + 1, 2 * rows});
    return nd::transpose(
        nd::view(whole, nd::range(1, nd::none), nd::range(nd::none, nd::none, -2)));
  }
  static std::int64_t awkward_at(std::int64_t row, std::int64_t column) {
    return (column + 1) * 2 * rows + 2 * (rows - row) - 1;
  }
};
TYPED_TEST_SUITE(Joining, BothProcessors);

TYPED_TEST(Joining, ConcatenateMixesOperandsInOneKernel) {
  const auto a = counting<TypeParam>({2, 2});
  const auto parts = nd::xtuple(a, nd::full({2, 1}, 0.5), nd::transpose(a) * 10);
  auto result = nd::eval(nd::concatenate(parts, 1));
  static_assert(std::is_same_v<decltype(result), nd::ndarray<double, 2, TypeParam>>);
  EXPECT_TRUE(is_fused([&] { result = nd::concatenate(parts, -1) + 1; }));
  EXPECT_TRUE(holds(result, {2, 5}, {1, 2, 1.5, 1, 21, 3, 4, 1.5, 11, 31}));
  const auto nothing = counting<TypeParam>({0, 2});
  EXPECT_TRUE(holds(nd::concatenate(std::tie(nothing, a, nothing, a)), {0, 1, 2, 3, 0, 1, 2, 3}));
  EXPECT_TRUE(holds(nd::concatenate(std::tie(nothing, nothing), 1), {0, 4}, {}));
}

TYPED_TEST(Joining, ConcatenateAndStackStridedOperands) {
  const auto a = this->awkward();
  const auto at = this->awkward_at;
  const std::int64_t rows = this->rows;
  const std::int64_t columns = this->columns;
  EXPECT_TRUE(follows(nd::concatenate(nd::xtuple(a, -a), 0), {2 * rows, columns},
                      [&](auto i, auto j) { return i < rows ? at(i, j) : -at(i - rows, j); }));
  EXPECT_TRUE(follows(nd::stack(nd::xtuple(a, a + 1, a + 2), -1), {rows, columns, 3},
                      [&](auto i, auto j, auto k) { return at(i, j) + k; }));
  EXPECT_TRUE(follows(nd::stack(nd::xtuple(a, a + 1)), {2, rows, columns},
                      [&](auto k, auto i, auto j) { return at(i, j) + k; }));
}

TYPED_TEST(Joining, AContainerOfManyParts) {
  std::vector<nd::ndarray<int, 1, TypeParam>> parts;
  parts.reserve(70);
  for (int i = 0; i < 70; ++i) parts.emplace_back(nd::arange(3 * i, 3 * i + 3));
  EXPECT_TRUE(follows(nd::concatenate(parts), {210}, [](auto i) { return i; }));
  EXPECT_TRUE(follows(nd::stack(parts, 1), {3, 70}, [](auto i, auto j) { return 3 * j + i; }));
}

TYPED_TEST(Joining, PartsInBraces) {
  const auto a = array_of<TypeParam>({1, 2});
  const auto b = array_of<TypeParam>({3, 4});
  const auto joined = nd::concatenate({a, b});
  EXPECT_TRUE(holds(joined, {1, 2, 3, 4}));
  EXPECT_TRUE(holds(nd::stack({a + 4, -b}, 1), {2, 2}, {5, -3, 6, -4}));
}

TYPED_TEST(Joining, PartsThatDoNotFitAreRefused) {
  const auto a = counting<TypeParam>({2, 3});
  const auto parts = nd::xtuple(a, nd::transpose(a));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::concatenate(parts); },
                                      {"concatenate", "part 1", "(3, 2)", "(2, 3)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::stack(parts); }, {"stack", "part 1"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::stack(nd::xtuple(a, a), 3); }, {"stack", "3"}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { nd::stack(std::vector<nd::ndarray<int, 1, TypeParam>>{}); }, {"no parts"}));
}

TYPED_TEST(Joining, Roll) {
  const auto a = this->awkward();
  const auto at = this->awkward_at;
  const std::int64_t rows = this->rows;
  const std::int64_t columns = this->columns;
  for (const std::int64_t shift : {0, 1, -1, 171, -1000}) {
    EXPECT_TRUE(follows(
        nd::roll(nd::roll(a, shift, 0), 2, -1), {rows, columns},
        [&](auto i, auto j) { return at(wrapped(i - shift, rows), wrapped(j - 2, columns)); }));
    EXPECT_TRUE(follows(nd::roll(a, shift), {rows, columns}, [&](auto i, auto j) {
      const std::int64_t from = wrapped(i * columns + j - shift, rows * columns);
      return at(from / columns, from % columns);
    }));
  }
  EXPECT_TRUE(holds(nd::roll(counting<TypeParam>({2, 0}), 1, 1), {2, 0}, {}));
  EXPECT_TRUE(holds(nd::roll(nd::sum(counting<TypeParam>({3})), 1), {3}));
}

TYPED_TEST(Joining, APeriodicStencilIsOneKernelAndMayUpdateInPlace) {
  auto u = array_of<TypeParam>({1, 0, 0, 0});
  auto next = u;
  EXPECT_TRUE(is_fused([&] { next = nd::roll(u, 1) + nd::roll(2 * u, -1); }));
  EXPECT_TRUE(holds(next, {0, 1, 0, 2}));
  u = nd::roll(u, 1) + nd::roll(2 * u, -1);
  EXPECT_TRUE(holds(u, {0, 1, 0, 2}));
}

TYPED_TEST(Joining, RollingInALoopDoesNotDoubleTheGraph) {
  nd::expr<std::int64_t, 1, TypeParam> e = array_of<TypeParam, std::int64_t>({1, 0});
  for (int step = 0; step < 40; ++step) e = nd::roll(e, 1) + nd::roll(e, -1);
  EXPECT_TRUE(holds(e, {std::int64_t{1} << 40, 0}));
}

// The values are NumPy's.
TYPED_TEST(Joining, PadModesPassTheirOwnLength) {
  const auto a = array_of<TypeParam>({1, 2, 3});
  using enum nd::pad_mode;
  EXPECT_TRUE(holds(nd::pad(a, 1), {0, 1, 2, 3, 0}));
  EXPECT_TRUE(holds(nd::pad(a, {0, 2}, constant, 7), {1, 2, 3, 7, 7}));
  EXPECT_TRUE(holds(nd::pad(a, {2, 1}, edge), {1, 1, 1, 2, 3, 3}));
  EXPECT_TRUE(holds(nd::pad(a, {4, 5}, wrap), {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2}));
  EXPECT_TRUE(holds(nd::pad(a, {4, 5}, reflect), {1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2}));
  EXPECT_TRUE(holds(nd::pad(a, {4, 5}, symmetric), {3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2}));
  EXPECT_TRUE(holds(nd::pad(nd::view(a, nd::range(1, 2)), 1, reflect), {2, 2, 2}));
  EXPECT_TRUE(holds(nd::pad(counting<TypeParam>({0}), 1, constant, 4), {4, 4}));
}

TYPED_TEST(Joining, PadEachAxisAndSliceTheResult) {
  const auto a = this->awkward();
  const auto at = this->awkward_at;
  const std::int64_t rows = this->rows;
  const std::int64_t columns = this->columns;
  EXPECT_TRUE(
      follows(nd::pad(a + 1, {{1, 0}, {2, 3}}), {rows + 1, columns + 5}, [&](auto i, auto j) {
        return i >= 1 && j >= 2 && j < columns + 2 ? at(i - 1, j - 2) + 1 : 0;
      }));
  const auto shifted =
      nd::view(nd::pad(a, 1, nd::pad_mode::edge), nd::range(2, nd::none), nd::range(0, -2));
  EXPECT_TRUE(follows(shifted, {rows, columns}, [&](auto i, auto j) {
    return at(std::min(i + 1, rows - 1), std::max<std::int64_t>(j - 1, 0));
  }));
}

TYPED_TEST(Joining, PadWidthsFromContainers) {
  const nd::ndarray<int, 2, TypeParam> a = {{7}};
  EXPECT_TRUE(holds(nd::pad(a, std::array{1, 0}), {2, 2}, {0, 0, 0, 7}));
  const std::vector<std::pair<std::size_t, int>> pairs = {{0, 1}, {2, 0}};
  EXPECT_TRUE(holds(nd::pad(a, pairs), {2, 3}, {0, 0, 7, 0, 0, 0}));
  EXPECT_TRUE(holds(nd::pad(a, std::array{std::array{0, 0}, std::array{0, 1}}), {1, 2}, {7, 0}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::pad(a, std::vector<std::pair<int, int>>(17)); },
                                      {"pad", "16 pairs"}));
}

TYPED_TEST(Joining, BadWidthsAndCountsAreRefused) {
  const auto a = counting<TypeParam>({2, 0, 3});
  const auto refuses = [](const auto& action, std::initializer_list<std::string_view> words) {
    return throws<nd::shape_error>(action, words);
  };
  EXPECT_TRUE(refuses([&] { nd::pad(a, {1, -2}); }, {"pad", "-2"}));
  EXPECT_TRUE(refuses([&] { nd::pad(a, {{1, 1}, {1, 1}}); }, {"2 pairs", "(2, 0, 3)"}));
  EXPECT_TRUE(refuses([&] { nd::pad(a, 1, nd::pad_mode::wrap); }, {"axis 1", "empty"}));
  EXPECT_TRUE(refuses([&] { nd::pad(a, ~std::size_t{0}); }, {"too long"}));
  EXPECT_TRUE(refuses([&] { nd::tile(a, {-1}); }, {"tile", "-1"}));
  EXPECT_TRUE(refuses([&] { nd::repeat(a, std::int64_t{1} << 62, 0); }, {"repeat", "too long"}));
  EXPECT_TRUE(refuses([&] { nd::repeat(a, nd::arange(3), 0); }, {"3 counts", "axis 0"}));
  EXPECT_TRUE(refuses([&] { nd::repeat(a, nd::arange(-1, 1), 0); }, {"repeat", "-1"}));
  const auto wrapping = array_of<TypeParam, std::int64_t>({INT64_MAX, INT64_MAX, 4});
  EXPECT_TRUE(refuses([&] { nd::repeat(a, wrapping, 2); }, {"repeat", "too long"}));
  EXPECT_TRUE(refuses([&] { nd::diff(a, -1); }, {"diff", "-1"}));
}

TYPED_TEST(Joining, TileAndRepeat) {
  const auto a = this->awkward();
  const auto at = this->awkward_at;
  const std::int64_t rows = this->rows;
  const std::int64_t columns = this->columns;
  EXPECT_TRUE(follows(nd::tile(a, {2, 1, 3}), {2, rows, 3 * columns},
                      [&](auto, auto i, auto j) { return at(i, j % columns); }));
  EXPECT_TRUE(follows(nd::repeat(a, 3, 0), {3 * rows, columns},
                      [&](auto i, auto j) { return at(i / 3, j); }));
  const auto small = counting<TypeParam>({2, 2});
  EXPECT_TRUE(holds(nd::tile(small, {2}), {2, 4}, {0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(holds(nd::tile(small, {0, 2}), {0, 4}, {}));
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::tile(nd::arange(2), 3)), {0, 1, 0, 1, 0, 1}));
  EXPECT_TRUE(
      holds(nd::repeat(nd::flatten(small), array_of<TypeParam>({0, 2, 0, 3}), 0), {1, 1, 3, 3, 3}));
}

TYPED_TEST(Joining, RepeatWithListedCountsOrNoAxis) {
  const auto a = counting<TypeParam>({2, 2});
  EXPECT_TRUE(holds(nd::repeat(a, {2, 1}, 1), {2, 3}, {0, 0, 1, 2, 2, 3}));
  EXPECT_TRUE(holds(nd::repeat(a, std::vector<std::size_t>{0, 2}, 0), {2, 2}, {2, 3, 2, 3}));
  EXPECT_TRUE(holds(nd::repeat(nd::transpose(a), 2), {8}, {0, 0, 2, 2, 1, 1, 3, 3}));
  EXPECT_TRUE(holds(nd::repeat(a, {1, 0, 0, 2}), {3}, {0, 3, 3}));
  EXPECT_TRUE(holds(nd::repeat(a, nd::flatten(a)), {6}, {1, 2, 2, 3, 3, 3}));
  EXPECT_TRUE(holds(nd::repeat(nd::view(a, nd::range(1, 2)), {2}, 0), {2, 2}, {2, 3, 2, 3}));
}

TYPED_TEST(Joining, Diff) {
  const nd::ndarray<std::uint8_t, 2, TypeParam> a = {{1, 4, 9, 7}, {0, 0, 5, 5}};
  EXPECT_TRUE(holds(nd::diff(a), {2, 3}, {3, 5, -2, 0, 5, 0}));
  EXPECT_TRUE(holds(nd::diff(a, 2), {2, 2}, {2, -7, 5, -5}));
  EXPECT_TRUE(holds(nd::diff(a, 1, 0), {1, 4}, {-1, -4, -4, -2}));
  EXPECT_TRUE(holds(nd::diff(a, 9), {2, 0}, {}));
  EXPECT_TRUE(holds(nd::diff(a > 4), {0, 1, 0, 0, 1, 0}));
}

TYPED_TEST(Joining, MeshgridAndTriangles) {
  const auto [y, x] = nd::meshgrid(array_of<TypeParam>({5, 6}), nd::linspace(0, 1, 3));
  EXPECT_TRUE(holds(y + x, {2, 3}, {5, 5.5, 6, 6, 6.5, 7}));
  EXPECT_TRUE(holds(y, {2, 3}, {5, 5, 5, 6, 6, 6}));
  const auto a = counting<TypeParam>({2, 2, 3}) + 1;
  EXPECT_TRUE(holds(nd::tril(a), {1, 0, 0, 4, 5, 0, 7, 0, 0, 10, 11, 0}));
  EXPECT_TRUE(holds(nd::triu(nd::view(a, 0), 1), {0, 2, 3, 0, 0, 6}));
  EXPECT_TRUE(holds(nd::tril(nd::view(a, 0), -1), {0, 0, 0, 4, 0, 0}));
}

TEST(JoiningOffline, CompilesAsOneKernel) {
  const auto a = counting<nd::space::host, nd::half>({300, 301});
  const auto joined = nd::concatenate(nd::xtuple(nd::roll(a, 1), nd::pad(a, {{1, 1}, {0, 0}})));
  EXPECT_EQ(compile_offline(nd::pad(joined, 900, nd::pad_mode::reflect)), 2);
  EXPECT_EQ(compile_offline(nd::repeat(joined, 2, 0)), 1);
}

}  // namespace
