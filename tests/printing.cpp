// Every expected text is what NumPy 2.4 prints, except for bfloat16, which it lacks.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <sstream>
#include <string>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using host = nd::space::host;

template <class T>
std::string text(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

template <class T>
std::string row(std::initializer_list<std::type_identity_t<T>> values) {
  return text(array_of<host, T>(values));
}

template <class T>
std::string alone(T value) {
  return text(nd::host_ndarray<T, 0>(value));
}

template <class Space>
class Printing : public InSpace<Space> {};
TYPED_TEST_SUITE(Printing, AllSpaces);

TYPED_TEST(Printing, ArraysViewsAndExpressions) {
  const auto a = counting<TypeParam>({2, 3});
  EXPECT_EQ(text(a), "[[0 1 2]\n [3 4 5]]");
  EXPECT_EQ(text(nd::flip(nd::transpose(a), 0)), "[[2 5]\n [1 4]\n [0 3]]");
  EXPECT_EQ(text(a * -2.5), "[[ -0.   -2.5  -5. ]\n [ -7.5 -10.  -12.5]]");
  EXPECT_EQ(text(nd::view(a, 1, 1)), "4");
  EXPECT_EQ(text(nd::view(a, nd::range(0, 0))), "[]");
}

TYPED_TEST(Printing, SummarisesOverAThousandElements) {
  EXPECT_EQ(text(counting<TypeParam>({1000})).find("..."), std::string::npos);
  EXPECT_EQ(text(counting<TypeParam>({1001})), "[   0    1    2 ...  998  999 1000]");
  EXPECT_EQ(text(nd::flip(counting<TypeParam>({2, 1000})) + 1),
            "[[2000 1999 1998 ... 1003 1002 1001]\n"
            " [1000  999  998 ...    3    2    1]]");
  EXPECT_EQ(text(counting<TypeParam>({600, 1, 2})),
            "[[[   0    1]]\n\n [[   2    3]]\n\n [[   4    5]]\n\n ...\n\n"
            " [[1194 1195]]\n\n [[1196 1197]]\n\n [[1198 1199]]]");
}

TYPED_TEST(Printing, ComputesAndFetchesOnlyWhatItShows) {
  const auto a = counting<TypeParam, std::int64_t>({1 << 20});
  const auto terabytes = nd::expand_dims(a, 1) * a;
  std::string shown;
  const nd::statistics cost = cost_of([&] { shown = text(terabytes); });
  EXPECT_TRUE(shown.ends_with("\n  1099508482050 1099509530625]]")) << shown;
  EXPECT_LE(cost.bytes_to_host, 6 * 6 * 8);
  EXPECT_LE(cost.launches, 1);
}

TYPED_TEST(Printing, SummarisesAtTheHighestRank) {
  const auto a = counting<TypeParam>({7, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 200});
  const auto words = [](std::string shown) {
    std::erase_if(shown, [](char c) { return c == '[' || c == ']' || c == ' ' || c == '\n'; });
    return shown;
  };
  EXPECT_EQ(words(text(a)), words(text(nd::reshape_view(a, {7, 200}))));
}

TEST(PrintedText, WrapsLongRows) {
  EXPECT_EQ(text(nd::arange(30)),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
            " 24 25 26 27 28 29]");
  EXPECT_EQ(text(nd::expand_dims(nd::arange(16) * 0.25, 0)),
            "[[0.   0.25 0.5  0.75 1.   1.25 1.5  1.75 2.   2.25 2.5  2.75 3.   3.25\n"
            "  3.5  3.75]]");
}

TEST(PrintedText, Integers) {
  EXPECT_EQ(row<bool>({true, true}), "[ True  True]");
  EXPECT_EQ(row<std::int8_t>({65, -128}), "[  65 -128]");
  EXPECT_EQ(row<char>({65}), "[65]");
  EXPECT_EQ(row<std::uint64_t>({UINT64_MAX}), "[18446744073709551615]");
}

TEST(PrintedText, Reals) {
  EXPECT_EQ(row<double>({1.0 / 3, 10, 0.1 + 0.2}), "[ 0.33333333 10.          0.3       ]");
  EXPECT_EQ(row<double>({1, 1001}), "[1.000e+00 1.001e+03]");
  EXPECT_EQ(row<double>({1e-5, -1e100}), "[ 1.e-005 -1.e+100]");
  EXPECT_EQ(row<double>({not_a_number, 1.5, -infinite}), "[ nan  1.5 -inf]");
  EXPECT_EQ(row<double>({not_a_number, infinite}), "[nan inf]");
  EXPECT_EQ(row<float>({0.1F, 1.0F / 3}), "[0.1        0.33333334]");
  EXPECT_EQ(row<float>({1e6F}), "[1.e+06]");
  EXPECT_EQ(row<nd::half>({0.1, 3.14159}), "[0.1  3.14]");
  EXPECT_EQ(row<nd::half>({0.015625}), "[0.01563]");
  EXPECT_EQ(row<nd::half>({65504}), "[6.55e+04]");
  EXPECT_EQ(row<nd::bfloat16>({0.1, 3.14159}), "[0.1  3.14]");
}

TEST(PrintedText, Complexes) {
  EXPECT_EQ(row<std::complex<float>>({{1, 2}, {-0.5, -10.25}}), "[ 1.  +2.j   -0.5-10.25j]");
  EXPECT_EQ(row<std::complex<double>>({{not_a_number, not_a_number}, {1, infinite}}),
            "[nan+nanj  1.+infj]");
}

TEST(PrintedText, RankZeroHasAllItsDigits) {
  EXPECT_EQ(alone(true), "True");
  EXPECT_EQ(alone(2.0), "2.0");
  EXPECT_EQ(alone(0.1 + 0.2), "0.30000000000000004");
  EXPECT_EQ(alone(1e16), "1e+16");
  EXPECT_EQ(alone(-infinite), "-inf");
  EXPECT_EQ(alone(std::complex(1.0, -2.5)), "(1-2.5j)");
  EXPECT_EQ(alone(std::complex(0.0F, 2.0F)), "2j");
}

TEST(PrintedText, AnArrayWithNoStorageIsEmpty) {
  EXPECT_EQ(text(nd::device_ndarray<float, 2>()), "[]");
  EXPECT_EQ(text(nd::host_ndarray<float, 0>()), "[]");
}

TEST(PrintedText, AStaleExpressionIsRefused) {
  auto a = counting<host>({3});
  const auto doubled = a * 2;
  a += doubled;
  EXPECT_TRUE(throws<nd::stale_error>([&] { text(doubled); }));
}

TEST(PrintedText, SmallFloatsPrintAsFloats) {
  EXPECT_EQ(text(nd::half(1.5)), "1.5");
  EXPECT_EQ(text(nd::bfloat16(-2)), "-2");
}

}  // namespace
