// The port and xtensor in one file, and their results compared.
#include "holds.hpp"
// The port comes first, so that xtensor meets its macros.
#include <complex>
#include <iomanip>
#include <random>
#include <sstream>
#include <string>
#include <xtensor.hpp>

namespace {

namespace ported = nd::port::host;

template <class T>
ported::xarray<T> copy_of(const xt::xarray<T>& theirs) {
  auto ours = ported::xarray<T>::from_shape(theirs.shape());
  std::ranges::copy(theirs, ours.begin());
  return ours;
}

template <class Ours, class Theirs>
testing::AssertionResult agree(const Ours& ours, const Theirs& theirs) {
  static_assert(std::is_same_v<typename Ours::value_type, typename Theirs::value_type>);
  return holds(ours, copy_of<double>(theirs));
}

#define EXPECT_SAME(function, ...)                                     \
  EXPECT_TRUE(agree(ported::function(ours __VA_OPT__(, ) __VA_ARGS__), \
                    xt::function(theirs __VA_OPT__(, ) __VA_ARGS__)))

TEST(PortBesideXtensor, FunctionsGiveItsTypesAndValues) {
  const xt::xarray<float> theirs = {{1, 5, 2, 0}, {7, -3, 4, 0}};
  const auto ours = copy_of(theirs);
  EXPECT_SAME(mean, {0});
  EXPECT_SAME(variance, {0}, 1);
  EXPECT_SAME(argmin);
  EXPECT_SAME(tile, 2U);
  EXPECT_SAME(norm_l0);
  EXPECT_SAME(norm_sq, {1});
  EXPECT_SAME(norm_induced_l1);
}

TEST(PortBesideXtensor, SmallIntegersBehaveAlike) {
  const xt::xarray<std::uint8_t> theirs = {9, 3, 3, 200};
  const auto ours = copy_of(theirs);
  EXPECT_SAME(diff);
  EXPECT_SAME(histogram, std::size_t{2});
  EXPECT_EQ(ported::sum(ours)() - ported::sum(ported::tile(ours, 2))(), -215);
}

TEST(PortBesideXtensor, ComplexNormsAddTheParts) {
  const xt::xarray<std::complex<double>> theirs = {std::complex(3., -4.), std::complex(1., 2.)};
  const auto ours = copy_of(theirs);
  EXPECT_SAME(norm_l1);
  EXPECT_SAME(norm_linf);
  EXPECT_SAME(norm_lp_to_p, 2);
}

TEST(PortBesideXtensor, RangesHaveTheTypeOfTheirBounds) {
  EXPECT_TRUE(agree(ported::linspace(0, 5, 4), xt::linspace(0, 5, 4)));
  EXPECT_TRUE(agree(ported::arange(0.F, 1.F, 0.25), xt::arange(0.F, 1.F, 0.25)));
  EXPECT_TRUE(agree(ported::arange<int>(0.5, 3.9), xt::arange<int>(0.5, 3.9)));
}

// These are NumPy's values.
TEST(PortBesideXtensor, WhatItGetsWrongIsNotCopied) {
  EXPECT_TRUE(holds(ported::arange(0, 1, 0.5), {0, 0.5}));
  EXPECT_TRUE(holds(ported::clip(ported::arange(3), 2, 1), {1, 1, 1}));
  EXPECT_TRUE(holds(ported::triu(ported::ones<int>({1, 2, 2})), {{{1, 1}, {0, 1}}}));
  const ported::xarray<double> a = {0.5, 1.5, 9};
  EXPECT_TRUE(holds(ported::histogram(a, 2, 0, 4, true), {0.5, 0}));
  const std::complex<double> i(0, 1);
  EXPECT_TRUE(holds(ported::variance(ported::xarray<std::complex<double>>{i, -i}), 1));
}

template <class... Items>
std::string text_of(const Items&... items) {
  std::ostringstream out;
  (out << ... << items);
  return out.str();
}

template <class T, class Draw>
void expect_same_text(const Draw& draw) {
  std::mt19937 source(18);
  const std::vector<std::size_t> shapes[] = {{}, {0}, {1}, {30}, {2, 3}, {2, 2, 9}, {40, 40}};
  for (int round = 0; round < 12; ++round) {
    for (const auto& shape : shapes) {
      auto theirs = xt::xarray<T>::from_shape(shape);
      for (T& each : theirs) each = draw(source, round);
      const auto ours = copy_of(theirs);
      ASSERT_EQ(text_of(ours), text_of(theirs));
      ASSERT_EQ(text_of(ported::print_options::line_width(20 + round * 5),
                        ported::print_options::edge_items(2 + round / 3),
                        ported::print_options::threshold(10), std::setprecision(1 + round), ours),
                text_of(xt::print_options::line_width(20 + round * 5),
                        xt::print_options::edge_items(2 + round / 3),
                        xt::print_options::threshold(10), std::setprecision(1 + round), theirs));
    }
  }
}

TEST(PortBesideXtensor, ArraysPrintAlike) {
  const auto number = [](std::mt19937& source, int round) {
    const double scales[] = {1, 0.25, 1e-3, 1e-9, 1e6, 1e150};
    const double value =
        (static_cast<int>(source() % 2001) - 200 * (round % 2)) * scales[round / 2];
    return source() % 50 == 0 ? std::numeric_limits<double>::infinity() : value;
  };
  expect_same_text<double>(number);
  expect_same_text<std::complex<double>>([&](std::mt19937& source, int round) {
    const double real = number(source, round % 6);
    return std::complex(real, number(source, round % 6));
  });
  expect_same_text<int>([](std::mt19937& source, int round) {
    return static_cast<int>(source() % (2U << round)) - round / 2;
  });
  expect_same_text<bool>([](std::mt19937& source, int) { return source() % 2 == 0; });
}

}  // namespace
