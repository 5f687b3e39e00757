// Operations that choose among signed and unsigned integers, or divide them, go by value.
#include <limits>
#include <utility>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
class MixedSigns : public InSpace<Space> {};
TYPED_TEST_SUITE(MixedSigns, BothProcessors);

__extension__ using exact_integer = __int128;

template <class T>
std::vector<T> telling_integers() {
  using limits = std::numeric_limits<T>;
  std::vector<T> values = {0, 1, 2, 7, limits::max() / 2, limits::max() - 1, limits::max()};
  if (limits::is_signed) values.insert(values.end(), {T(-1), T(-3), limits::min()});
  return values;
}

exact_integer floored_quotient(exact_integer a, exact_integer b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <class Space, class A, class B>
void expect_exact_for_each_pair() {
  std::vector<A> left;
  std::vector<B> right;
  for (const A a : telling_integers<A>()) {
    for (const B b : telling_integers<B>()) {
      left.push_back(a);
      right.push_back(b);
    }
  }
  const auto a = array_of<Space, A>(left);
  const auto b = array_of<Space, B>(right);
  const auto expect = [&](const char* name, const auto& result, const auto& exact) {
    const numbers actual = values_of(result);
    for (std::size_t i = 0; i < left.size(); ++i) {
      const exact_integer wanted = exact(exact_integer{left[i]}, exact_integer{right[i]});
      EXPECT_EQ(actual[i], number(wanted)) << +left[i] << ' ' << name << ' ' << +right[i];
    }
  };
  using wide = exact_integer;
  expect("min", nd::minimum(a, b), [](wide x, wide y) { return std::min(x, y); });
  expect("max", nd::maximum(a, b), [](wide x, wide y) { return std::max(x, y); });
  expect("clip", nd::clip(a, -2, b),
         [](wide x, wide y) { return std::min(std::max(x, wide{-2}), y); });
  expect("clip to 5", nd::clip(a, b, std::size_t{5}),
         [](wide x, wide y) { return std::min(std::max(x, y), wide{5}); });
  if constexpr (std::is_same_v<A, std::uint64_t>) {  // a negative divisor is refused
    expect("//", nd::floor_divide(a, nd::maximum(b, 0)),
           [](wide x, wide y) { return floored_quotient(x, std::max(y, wide{0})); });
  } else {
    expect("//", nd::floor_divide(a, b), floored_quotient);
  }
  expect("mod", nd::floor_mod(a, b),
         [](wide x, wide y) { return y == 0 ? 0 : x - floored_quotient(x, y) * y; });
}

TYPED_TEST(MixedSigns, GiveTheExactValue) {
  expect_exact_for_each_pair<TypeParam, int, unsigned>();
  expect_exact_for_each_pair<TypeParam, unsigned, std::int8_t>();
  expect_exact_for_each_pair<TypeParam, int, std::uint64_t>();
  expect_exact_for_each_pair<TypeParam, std::uint64_t, std::int64_t>();
}

TYPED_TEST(MixedSigns, StayNegativeBesideAnUnsignedScalarOrPart) {
  const auto ints = array_of<TypeParam>({-3, 2, 9});
  const auto sizes = array_of<TypeParam, std::size_t>({4, 5, 6});
  EXPECT_TRUE(holds(nd::minimum(ints, 5U), {-3, 2, 5}));
  EXPECT_TRUE(holds(nd::minimum(sizes, -1), {-1, -1, -1}));
  EXPECT_TRUE(holds(nd::clip(ints, -2, std::size_t{5}), {-2, 2, 5}));
  EXPECT_TRUE(holds(nd::where(ints < 5, ints, std::size_t{5}), {-3, 2, 5}));
  const auto words = nd::cast<unsigned>(sizes);
  EXPECT_TRUE(holds(nd::where(ints < 5, ints, words), {-3, 2, 6}));
  EXPECT_TRUE(holds(nd::concatenate(nd::xtuple(ints, words)), {-3, 2, 9, 4, 5, 6}));
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::arange(-2, std::size_t{1})), {-2, -1, 0}));
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::arange(1U, -2, -1)), {1, 0, -1}));
  EXPECT_TRUE(holds(nd::where(ints < 5, nd::cast<unsigned>(sizes), -1), {4, 5, -1}));
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::arange<double>(std::size_t{1}, -2, -1)), {1, 0, -1}));
  constexpr std::int64_t quarter = std::int64_t{1} << 62;
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::arange<double>(0, UINT64_MAX, quarter)),
                    {0, 0x1p62, 0x2p62, 0x3p62}));
  EXPECT_THROW(nd::arange(0, UINT64_MAX, quarter), nd::shape_error);
  static_assert(nd::operand_of<decltype(nd::where(ints < 5, sizes, 0)), std::size_t>);
  static_assert(nd::operand_of<decltype(nd::maximum(sizes, 0)), std::size_t>);
}

constexpr std::uint64_t huge = (std::uint64_t{1} << 63) + 5;

TYPED_TEST(MixedSigns, AHugeUint64KeepsItsValue) {
  const auto hashes = array_of<TypeParam, std::uint64_t>({huge, 4, UINT64_MAX});
  const auto ints = array_of<TypeParam>({1, 2, 0});
  EXPECT_TRUE(holds(nd::floor_divide(hashes, 1), {huge, 4, UINT64_MAX}));
  EXPECT_TRUE(holds(nd::floor_divide(hashes, ints), {huge, 2, 0}));
  EXPECT_TRUE(holds(nd::where(ints == 2, ints, hashes), {huge, 2, UINT64_MAX}));
  EXPECT_TRUE(holds(nd::where(ints, hashes, 7), {huge, 4, 7}));
  EXPECT_TRUE(holds(nd::where(ints, huge, 7), {huge, huge, 7}));
  EXPECT_TRUE(holds(nd::concatenate(nd::xtuple(ints, hashes)), {1, 2, 0, huge, 4, UINT64_MAX}));
  EXPECT_TRUE(holds(nd::stack(nd::xtuple(hashes, nd::cast<unsigned>(ints), ints), 1),
                    {huge, 1, 1, 4, 2, 2, UINT64_MAX, 0, 0}));
  // A negative number that is not chosen does no harm.
  EXPECT_TRUE(holds(nd::where(ints > 1, ints - 2, hashes), {huge, 0, UINT64_MAX}));
  static_assert(
      nd::operand_of<decltype(nd::concatenate(nd::xtuple(ints, hashes, ints * 1.0))), double>);
}

TYPED_TEST(MixedSigns, ASignThatWouldChangeIsRefused) {
  const auto hashes = array_of<TypeParam, std::uint64_t>({huge, 4});
  const auto ints = array_of<TypeParam>({1, -3});
  const auto refuses = [](const auto& make, std::initializer_list<std::string_view> words) {
    return throws<nd::index_error>([&] { values_of(make()); }, words);
  };
  EXPECT_TRUE(
      refuses([&] { return nd::where(ints < 0, ints, hashes); }, {"where: -3", "nd::cast"}));
  EXPECT_TRUE(refuses([&] { return nd::where(ints < 0, hashes, -1); }, {"where: -1", "uint64"}));
  EXPECT_TRUE(refuses([&] { return nd::where(ints < 0, ints, huge); }, {"9223372036854775813"}));
  EXPECT_TRUE(refuses([&] { return nd::floor_divide(hashes, ints); }, {"floor_divide: -3"}));
  EXPECT_TRUE(refuses([&] { return nd::floor_divide(hashes, -2); }, {"floor_divide: -2"}));
  EXPECT_TRUE(refuses([&] { return nd::floor_divide(huge, ints); }, {"floor_divide", "int64"}));
  EXPECT_TRUE(refuses([&] { return nd::stack(nd::xtuple(hashes, ints)); }, {"stack: -3"}));
  EXPECT_TRUE(holds(nd::floor_divide(std::size_t{7}, ints), {7, -3}));
  EXPECT_TRUE(holds(nd::floor_divide(ints, hashes), {0, -1}));
}

}  // namespace
