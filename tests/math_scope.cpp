// Fast mode: where it applies, what it leaves alone, and the error bounds of docs/math.md.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <thread>
#include <vector>

#include "ndcuda/function.hpp"
#include "support/offline_kernels.hpp"
#include "support/random_layouts.hpp"
#include "support/values.hpp"

namespace {

using nd::math_mode;
using device = nd::space::device;

template <class Write>
auto written_fast(const Write& write) {
  const nd::math_scope fast(math_mode::fast);
  return write();
}

TEST(MathScope, NestsAndBelongsToItsThread) {
  EXPECT_EQ(nd::current_math_mode(), math_mode::exact);
  {
    const nd::math_scope fast(math_mode::fast);
    {
      const nd::math_scope exact(math_mode::exact);
      EXPECT_EQ(nd::current_math_mode(), math_mode::exact);
    }
    EXPECT_EQ(nd::current_math_mode(), math_mode::fast);
    std::thread([] { EXPECT_EQ(nd::current_math_mode(), math_mode::exact); }).join();
  }
  EXPECT_EQ(nd::current_math_mode(), math_mode::exact);
}

TEST(MathScope, RefusesAnUnknownMode) {
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): that is the mistake
  EXPECT_TRUE(throws<nd::error>([] { const nd::math_scope bad(static_cast<math_mode>(7)); },
                                {"math_scope", "7"}));
  EXPECT_EQ(nd::current_math_mode(), math_mode::exact);
}

// Its square is 1 + 2^-11 + 2^-24, of which a float drops the last term.
constexpr float near_one = 1 + 0x1p-12F;
constexpr double rounded_excess = 0x1p-11;
constexpr double true_excess = 0x1p-11 + 0x1p-24;

TEST(MathScope, LeavesTheCpuExact) {
  const auto x = array_of<nd::space::host, float>({near_one});
  const nd::math_scope fast(math_mode::fast);
  EXPECT_TRUE(holds(x * x - 1, {rounded_excess}));
  EXPECT_TRUE(holds(x / 0x1p127F, {near_one * 0x1p-127F}));
}

TEST(MathScope, NamesAnOperationAsUsualInErrors) {
  const nd::math_scope fast(math_mode::fast);
  EXPECT_TRUE(throws<nd::shape_error>([] { nd::ones<float>({2}) + nd::ones<float>({3}); },
                                      {"add: shapes"}));
}

TEST(MathScope, EveryFastOperationCompiles) {
  const auto everything = [](const auto& x) {
    return (x * 2 + x) * x - sqrt(x) / x - square(x - 1) + x / sqrt(x + 1) + x / (x * sqrt(x)) +
           exp(x) + exp2(x) + log(x) + log2(x) + log10(x) + sin(x) + cos(x) + tanh(x) + pow(x, 3);
  };
  const nd::math_scope fast(math_mode::fast);
  const auto x = nd::random::randn<float>({9});
  const auto all = everything(x) + everything(nd::cast<nd::half>(x)) +
                   everything(nd::cast<nd::bfloat16>(x)) + everything(nd::cast<double>(x));
  for (const int architecture : {75, 90}) EXPECT_EQ(compile_offline(all, architecture), 1);
}

class FastMath : public OnGpu {};

TEST_F(FastMath, OneStatementFollowsTheModeEachTime) {
  const auto x = array_of<device, float>({near_one});
  auto y = x;
  for (int turn = 0; turn < 6; ++turn) {
    const bool is_fast = turn % 2 == 1;
    const nd::math_scope scope(is_fast ? math_mode::fast : math_mode::exact);
    y = x * x - 1;
    EXPECT_TRUE(holds(y, {is_fast ? true_excess : rounded_excess})) << turn;
  }
}

TEST_F(FastMath, AnExpressionKeepsTheModeInWhichItWasWritten) {
  const auto x = array_of<device, float>({near_one});
  const auto exact = x * x - 1;
  const auto fast = written_fast([&] { return x * x - 1; });
  EXPECT_TRUE(holds(fast, {true_excess}));
  EXPECT_TRUE(holds(nd::view(fast, nd::range(0, 1)), {true_excess}));
  EXPECT_TRUE(holds(fast - exact, {0x1p-24}));
  const auto product = x * x;
  const nd::math_scope scope(math_mode::fast);
  EXPECT_TRUE(holds(exact, {rounded_excess}));
  EXPECT_TRUE(holds(product - 1, {rounded_excess}));
}

TEST_F(FastMath, AGraphKeepsTheModeOfItsCapture) {
  const auto x = array_of<device, float>({near_one});
  auto y = x;
  const nd::graph exact = nd::capture([&] { y = x * x - 1; });
  const nd::graph fast = written_fast([&] { return nd::capture([&] { y = x * x - 1; }); });
  fast.launch();
  EXPECT_TRUE(holds(y, {true_excess}));
  const nd::math_scope scope(math_mode::fast);
  exact.launch();
  EXPECT_TRUE(holds(y, {rounded_excess}));
}

TEST_F(FastMath, AProductJoinsTheSumThatAloneUsesIt) {
  const nd::math_scope fast(math_mode::fast);
  const auto check = [](auto step) {
    using T = decltype(step);
    const double small = step;
    const double excess = 2 * small + small * small;
    const auto x = array_of<device, T>({T(1 + small)});
    EXPECT_TRUE(holds(x * x + T(-1), {excess}));
    EXPECT_TRUE(holds(T(-1) + nd::square(x), {excess}));
    EXPECT_TRUE(holds(x * x - 1, {excess}));
    EXPECT_TRUE(holds(T(1) - x * x, {-excess}));
    EXPECT_TRUE(holds(x * x - x * x, {0}));
  };
  check(nd::bfloat16(0x1p-5));
  check(nd::half(0x1p-6));
  check(0x1p-13F);
  check(0x1p-30);
  const auto x = array_of<device, float>({near_one});
  EXPECT_TRUE(holds(x * x - array_of<device, double>({1}), {rounded_excess}));
}

TEST_F(FastMath, LeavesTheLibrarysOwnArithmeticAlone) {
  const nd::device_ndarray<float, 1> x = nd::random::rand<float>({100003}, 1000, 1001);
  const auto integers = nd::eval(nd::arange(1, 5000));
  const nd::function<float(float)> own("own", "float own(float x) { return x * x - 1 / x; }");
  const auto results = [&] {
    return std::vector{values_of(nd::eval(nd::linspace(0.1, 0.7, 1001))),
                       values_of(nd::eval(nd::arange(0.1, 99.0, 0.3))),
                       values_of(nd::histogram(x, 77, 1000.1, 1000.9)),
                       values_of(nd::variance(x)),
                       values_of(nd::mean(x)),
                       values_of(nd::cumsum(x)),
                       values_of(nd::logsumexp(x)),
                       values_of(own(x)),
                       values_of(integers * 49 / 7 + integers),
                       values_of(nd::pow(integers, 3)),
                       values_of(nd::sqrt(integers * integers))};
  };
  EXPECT_TRUE(written_fast(results) == results());
}

TEST_F(FastMath, ASoftmaxOfLargeProductsStaysFinite) {
  const nd::device_ndarray<float, 2> x = nd::random::rand<float>({3, 400000}, 1e20F, 2e20F);
  const nd::math_scope fast(math_mode::fast);
  EXPECT_TRUE(nd::allclose(nd::sum(nd::softmax(x * 0.3F, 1), 1), 1).item());
}

/// Special values, and sizes spread evenly and over many powers of two, with both signs.
template <class T>
std::vector<T> samples(double greatest, int least_exponent, int count) {
  random_source random(3);
  std::vector<T> values = {
      0, -T{0}, 1, -1, 2, -2, 3, -3, 0.5, -0.5, T(infinite), T(-infinite), T(not_a_number)};
  for (int i = 0; i < count; ++i) {
    const double size =
        i % 2 == 0 ? greatest : std::exp2(random.real_between(least_exponent, std::log2(greatest)));
    values.push_back(static_cast<T>(size * random.real_between(-1, 1)));
  }
  return values;
}

/// `bound` is in epsilons. A result that is not a normal number must be the very one, or flushed.
template <class T>
bool is_within(T found, long double expected, long double bound) {
  using limits = std::numeric_limits<T>;
  if (std::isnan(expected)) return std::isnan(found);
  if (std::isinf(static_cast<T>(expected))) return found == static_cast<T>(expected);
  const long double allowed = std::isnan(bound) ? 0 : bound * limits::epsilon();
  return std::abs(found - expected) <= allowed + limits::min();
}

TEST_F(FastMath, FunctionsKeepToTheirBounds) {
  using line = nd::expr<float, 1, device>;
  const struct {
    const char* name;
    line (*function)(const line&);
    long double (*reference)(long double);
    long double (*bound)(long double argument, long double result);
    double greatest;
  } cases[] = {
#define CMATH(name, bound)                                                                      \
  #name, [](const line& x) { return nd::name(x); }, [](long double x) { return std::name(x); }, \
      []([[maybe_unused]] long double x, [[maybe_unused]] long double r) -> long double {       \
        return bound;                                                                           \
      }
      {CMATH(sqrt, r), 1e38},
      {CMATH(exp2, 2 * r), 140},
      {CMATH(exp, (2 + x) * r), 100},
      {CMATH(log, 3 * std::max(r, 1.0L)), 1e38},
      {CMATH(log, 3 * std::max(r, 1.0L)), 4},
      {CMATH(log2, 3 * std::max(r, 1.0L)), 4},
      {CMATH(log10, 3 * std::max(r, 1.0L)), 4},
      {CMATH(sin, 4 + 2 * x), 7},
      {CMATH(cos, 4 + 2 * x), 7},
      {CMATH(sin, 4 + 2 * x), 1e9},
      {CMATH(cos, 4 + 2 * x), 1e9},
      {CMATH(tanh, 3), 10},
#undef CMATH
  };
  const nd::math_scope fast(math_mode::fast);
  for (const auto& [name, function, reference, bound, greatest] : cases) {
    const std::vector<float> inputs = samples<float>(greatest, -30, 200000);
    const auto results = nd::to_host(function(array_of<device>(inputs)));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const long double expected = reference(inputs[i]);
      if (is_within(results(i), expected, bound(std::abs(inputs[i]), std::abs(expected)))) continue;
      ADD_FAILURE() << name << '(' << number(inputs[i]) << ") is " << number(results(i)) << ", not "
                    << number(expected);
      break;
    }
  }
}

/// `formula` serves both for arrays and for long double. The bound is relative.
template <class T, class Formula, class Bound>
testing::AssertionResult keeps_to(double greatest, const Formula& formula, const Bound& bound) {
  const std::vector<T> inputs = samples<T>(greatest, -20, 500);
  const auto line = array_of<device>(inputs);
  const auto results =
      nd::to_host(written_fast([&] { return formula(nd::expand_dims(line, 1), line); }));
  for (std::int64_t i = 0; i < results.size(); ++i) {
    const long double x = inputs[i / line.size()];
    const long double y = inputs[i % line.size()];
    const long double expected = formula(x, y);
    const T found = results.data()[i];
    const bool same_sign = std::isnan(expected) || std::signbit(expected) == std::signbit(found);
    if (same_sign && is_within(found, expected, bound(x, y) * std::abs(expected))) continue;
    return testing::AssertionFailure() << number(x) << " and " << number(y) << " give "
                                       << number(found) << ", not " << number(expected);
  }
  return testing::AssertionSuccess();
}

TEST_F(FastMath, QuotientsAndPowersKeepToTheirBounds) {
  using std::pow;
  using std::sqrt;
  const auto always = [](int bound) { return [bound](long double, long double) { return bound; }; };
  const auto quotient = [](const auto& x, const auto& y) { return x / y; };
  const auto by_root = [](const auto& x, const auto& y) { return x / sqrt(y); };
  const auto by_cubed_root = [](const auto& x, const auto& y) { return x / (y * sqrt(y)); };
  EXPECT_TRUE(keeps_to<float>(1e20, quotient, always(2)));
  EXPECT_TRUE(keeps_to<float>(1e20, by_root, always(2)));
  EXPECT_TRUE(keeps_to<float>(1e20, by_cubed_root, always(5)));
  EXPECT_TRUE(keeps_to<double>(1e20, quotient, always(1)));
  EXPECT_TRUE(keeps_to<double>(1e20, by_root, always(2)));
  EXPECT_TRUE(keeps_to<double>(1e20, by_cubed_root, always(5)));
  EXPECT_TRUE(keeps_to<float>(
      20, [](const auto& x, const auto& y) { return pow(x, y); },
      [](long double x, long double y) {
        return 2 + 2 * std::abs(y) * (1 + std::abs(std::log2(std::abs(x))));
      }));
}

TEST_F(FastMath, SmallFloatsRoundTheResultOfFloat) {
  const auto check = []<class T>(T) {
    const nd::device_ndarray<T, 1> x = nd::random::rand<T>({50000}, 0.25, 4);
    const nd::device_ndarray<T, 1> y = nd::random::rand<T>({50000}, 0.25, 4);
    const auto is_close = [&](const auto& formula) {
      const auto found = written_fast([&] { return formula(x, y); });
      const auto expected = formula(nd::cast<double>(x), nd::cast<double>(y));
      return nd::allclose(found, expected, 0.51 * std::numeric_limits<T>::epsilon(), 0).item();
    };
    EXPECT_TRUE(is_close([](const auto& a, const auto& b) { return a / b; }));
    EXPECT_TRUE(is_close([](const auto& a, const auto& b) { return a / nd::sqrt(b); }));
    EXPECT_TRUE(is_close([](const auto& a, const auto& b) { return nd::pow(a, b); }));
  };
  check(nd::half());
  check(nd::bfloat16());
}

}  // namespace
