// Reductions of masked views, against loops over the elements that NumPy's `a[mask]` would hold.
#include <bit>
#include <numeric>
#include <random>

#include "ndcuda/function.hpp"
#include "support/imagined.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

NDCUDA_FUNCTION(int, masked_bits_in_common, (int a, int b), { return a & b; });

template <class Space>
using MaskedReductions = InSpace<Space>;
TYPED_TEST_SUITE(MaskedReductions, BothProcessors);

/// The chosen elements that go into one result, with their positions among all `count`.
struct chosen_line {
  template <class F>
  long double total(const F& of) const {
    return std::transform_reduce(values.begin(), values.end(), 0.0L, std::plus(), of);
  }
  long double size() const { return static_cast<long double>(values.size()); }
  long double mean() const { return total(std::identity()) / size(); }
  long double variance(int ddof) const {
    const long double centre = mean();
    return total([&](long double x) { return (x - centre) * (x - centre); }) /
           std::max(size() - ddof, 0.0L);
  }
  long double greatest(long double start, int sign) const {
    for (const long double x : values) start = sign * x > sign * start ? x : start;
    return start;
  }
  long double place_of(long double value) const {
    const auto found = static_cast<std::size_t>(std::ranges::find(values, value) - values.begin());
    return static_cast<long double>(found == values.size() ? count : positions[found]);
  }

  std::vector<long double> values;
  std::vector<std::int64_t> positions;
  std::int64_t count = 0;
};

/// Two of three axes are reduced. With extents of 1, that covers one axis and all of them.
struct masked_case {
  std::array<std::int64_t, 3> shape;
  std::size_t kept;
};

const std::vector<masked_case> masked_cases = {
    {{1, 300, 401}, 0},  // one result, which blocks share
    {{37, 1, 1001}, 0},  // rows
    {{700, 1, 130}, 2},  // columns
    {{9, 21, 15}, 1},    // two axes apart
    {{20'000, 1, 3}, 0}  // a short axis, often with nothing chosen
};

template <class T, class Space>
class masked_sample {
 public:
  explicit masked_sample(const masked_case& each)
      : axes_{each.kept == 0 ? 1U : 0U, each.kept == 2 ? 1U : 2U},
        lines_(static_cast<std::size_t>(each.shape.at(each.kept))) {
    auto values = nd::host_ndarray<T, 3>::from_shape(each.shape);
    auto mask = nd::host_ndarray<bool, 3>::from_shape(each.shape);
    std::mt19937 random(17);
    const std::int64_t strides[] = {each.shape[1] * each.shape[2], each.shape[2], 1};
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const auto number = static_cast<std::size_t>(i / strides[each.kept]) % lines_.size();
      chosen_line& line = lines_[number];
      const int value = static_cast<int>(random() % 41) - 15;
      const bool is_chosen = random() % 3 == 0 && number != 1;
      const double rubbish[] = {limits::has_quiet_NaN ? not_a_number : 0, highest, lowest};
      values.data()[i] = static_cast<T>(is_chosen ? value : rubbish[random() % 3]);
      mask.data()[i] = is_chosen;
      if (is_chosen) {
        line.values.push_back(value);
        line.positions.push_back(line.count);
      }
      ++line.count;
    }
    values_ = nd::to<Space>(values);
    mask_ = nd::to<Space>(mask);
  }

  void expect_every_reduction() const {
    const auto v = nd::masked_view(values_, mask_);
    const auto size = [](long double x) { return std::abs(x); };
    const auto sum = [](const chosen_line& x) { return x.total(std::identity()); };
    const auto least = [](const chosen_line& x) { return x.greatest(highest, -1); };
    const auto most = [](const chosen_line& x) { return x.greatest(lowest, 1); };
    const auto or_nan = [](const auto& extreme) {
      return [=](const chosen_line& x) {
        return x.values.empty() && limits::has_quiet_NaN ? not_a_number : extreme(x);
      };
    };
    const auto nonzero = [](const chosen_line& x) {
      return x.total([](long double each) { return each != 0; });
    };
    expect("sum", nd::sum(v, axes_), sum);
    expect("nansum", nd::nansum(v, axes_), sum);
    expect("prod", nd::prod(nd::where(v < 0, -1, 1), axes_), [](const chosen_line& x) {
      return std::pow(-1.0L, x.total([](long double each) { return each < 0; }));
    });
    expect("mean", nd::mean(v, axes_), &chosen_line::mean);
    expect("nanmean", nd::nanmean(v, axes_), &chosen_line::mean);
    expect("variance", nd::variance(v, axes_), [](const auto& x) { return x.variance(0); });
    expect("stddev", nd::stddev(v, axes_, 1), [](auto& x) { return std::sqrt(x.variance(1)); });
    expect("amin", nd::amin(v, axes_), least);
    expect("amax", nd::amax(v, axes_), most);
    expect("nanmin", nd::nanmin(v, axes_), or_nan(least));
    expect("nanmax", nd::nanmax(v, axes_), or_nan(most));
    expect("argmin", nd::argmin(v, axes_), [&](const auto& x) { return x.place_of(least(x)); });
    expect("argmax", nd::argmax(v, axes_), [&](const auto& x) { return x.place_of(most(x)); });
    expect("count_nonzero", nd::count_nonzero(v, axes_), nonzero);
    expect("any", nd::any(v, axes_), [&](const auto& x) { return nonzero(x) > 0; });
    expect("all", nd::all(v, axes_), [&](const auto& x) { return nonzero(x) == x.size(); });
    expect("norm_l1", nd::norm_l1(v, axes_), [&](const auto& x) { return x.total(size); });
    expect("norm_l2", nd::norm_l2(v, axes_), [](const chosen_line& x) {
      return std::sqrt(x.total([](long double each) { return each * each; }));
    });
    expect("norm_linf", nd::norm_linf(v, axes_),
           [](const auto& x) { return std::max(x.greatest(0, 1), -x.greatest(0, -1)); });
    expect("logsumexp", nd::logsumexp(v, axes_), [](const chosen_line& x) {
      return std::log(x.total([](long double each) { return std::exp(each); }));
    });
  }

 private:
  using limits = std::numeric_limits<T>;
  static constexpr double highest = limits::has_infinity ? infinite : double{limits::max()};
  static constexpr double lowest = limits::has_infinity ? -infinite : double{limits::min()};

  template <nd::operand E, class Oracle>
  void expect(const char* name, const E& result, const Oracle& oracle) const {
    const long double tolerance = std::is_same_v<typename E::value_type, float> ? 2e-6 : 1e-13;
    const numbers found = values_of(result);
    ASSERT_EQ(found.size(), lines_.size()) << name;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      const number wanted = std::invoke(oracle, lines_[i]);
      const bool is_close = std::isfinite(wanted.re) && std::abs(found[i].re - wanted.re) <=
                                                            tolerance * (1 + std::abs(wanted.re));
      ASSERT_TRUE(found[i] == wanted || is_close) << name << ' ' << i << " of " << lines_.size()
                                                  << " is " << found[i] << ", not " << wanted;
    }
  }

  std::array<unsigned, 2> axes_;
  std::vector<chosen_line> lines_;
  nd::ndarray<T, 3, Space> values_;
  nd::ndarray<bool, 3, Space> mask_;
};

TYPED_TEST(MaskedReductions, OfFloatsAlongAnyAxes) {
  for (const masked_case& each : masked_cases)
    masked_sample<float, TypeParam>(each).expect_every_reduction();
}

TYPED_TEST(MaskedReductions, OfIntegersAlongAnyAxes) {
  for (const masked_case& each : {masked_cases[0], masked_cases[2], masked_cases[4]})
    masked_sample<std::int16_t, TypeParam>(each).expect_every_reduction();
}

TYPED_TEST(MaskedReductions, SeeAChosenNaN) {
  const auto a = array_of<TypeParam, double>({1, not_a_number, 4, not_a_number, 9});
  const auto v = nd::masked_view(a, nd::arange(5) >= 2);
  for (const auto& each : {nd::sum(v), nd::mean(v), nd::stddev(v), nd::amin(v), nd::norm_l2(v)})
    EXPECT_TRUE(holds(each, {not_a_number}));
  EXPECT_TRUE(holds(nd::argmax(v), {3}));
  EXPECT_TRUE(holds(nd::nanmean(v), {6.5}));
  EXPECT_TRUE(holds(nd::nanmin(v), {4}));
}

TYPED_TEST(MaskedReductions, DoNotMistakeANaNForAMissingElement) {
  const auto nan = std::bit_cast<float>(nd::detail::missing_bits<float>);
  const auto a = array_of<TypeParam, float>({1, nan, 3});
  EXPECT_TRUE(holds(nd::mean(nd::masked_view(a, nd::arange(3) > 0)), {not_a_number}));
  EXPECT_TRUE(holds(nd::variance(nd::masked_view(a, nd::arange(3) > 0)), {not_a_number}));
}

TYPED_TEST(MaskedReductions, LocateAChosenElementThatEveryOtherBeats) {
  const auto a = array_of<TypeParam, double>({5, -infinite, -infinite, infinite, infinite});
  EXPECT_TRUE(holds(nd::argmax(nd::masked_view(a, a < 0)), {1}));
  EXPECT_TRUE(holds(nd::argmin(nd::masked_view(a, a > 5)), {3}));
  EXPECT_TRUE(holds(nd::argmax(nd::masked_view(a > 9, nd::arange(5) == 2)), {2}));
  const auto nowhere = nd::argmax(nd::masked_view(a, a == 0));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::take(a, nowhere).item(); }, {"index 5"}));
}

TYPED_TEST(MaskedReductions, OfAnEmptyArrayAreThoseOfAnEmptyChoice) {
  const auto a = counting<TypeParam, double>({2, 0});
  const auto v = nd::masked_view(a, a > 0);
  EXPECT_TRUE(holds(nd::sum(v, 1), {0, 0}));
  EXPECT_TRUE(holds(nd::mean(v), {not_a_number}));
  EXPECT_TRUE(holds(nd::stddev(v, {1}, 1, nd::keep_dims), {2, 1}, {not_a_number, not_a_number}));
  EXPECT_TRUE(holds(nd::amax(v), {-infinite}));
  EXPECT_TRUE(holds(nd::argmin(v), {0}));
}

TYPED_TEST(MaskedReductions, KeepTheTypesAndTheAccuracyOfPlainOnes) {
  const auto last_two = nd::arange(3) > 0;
  const auto huge = array_of<TypeParam, float>({0, 0x1p127F, 0x1.8p127F});
  EXPECT_TRUE(holds(nd::mean(nd::masked_view(huge, last_two)), {0x1.4p127}));
  const auto far = array_of<TypeParam, float>({0, 1e7F + 1, 1e7F + 2});
  EXPECT_TRUE(holds(nd::stddev(nd::masked_view(far, last_two)), {0.5}));

  const auto halves = nd::masked_view(nd::cast<nd::half>(huge > 0) * 60'000, last_two);
  static_assert(nd::operand_of<decltype(nd::mean(halves)), nd::half>);
  EXPECT_TRUE(holds(nd::mean(halves), {60'000}));
  EXPECT_TRUE(holds(nd::amin(halves), {60'000}));
  EXPECT_TRUE(holds(nd::argmin(halves), {1}));

  using z = std::complex<double>;
  const auto a = array_of<TypeParam, z>({z(not_a_number, 1), z(1, 2), z(3, 6)});
  const auto v = nd::masked_view(a, last_two);
  EXPECT_TRUE(holds(nd::mean(v), {z(2, 4)}));
  EXPECT_TRUE(holds(nd::prod(v), {z(-9, 12)}));
  EXPECT_TRUE(holds(nd::variance(v, {0}, 1), {10}));
  EXPECT_TRUE(holds(nd::square(nd::norm_l2(nd::real(v) + 0 * nd::imag(v))) > 9.99, {true}));
}

TYPED_TEST(MaskedReductions, CountEachElementOfABroadcastMask) {
  const auto a = counting<TypeParam, double>({2, 3});
  const auto v = nd::masked_view(a, nd::expand_dims(nd::arange(3) != 1, 0));
  EXPECT_TRUE(holds(nd::mean(v), {2.5}));
  EXPECT_TRUE(holds(nd::variance(v, {0}, 1), {4.5, not_a_number, 4.5}));
  EXPECT_TRUE(holds(nd::argmax(v, 0), {1, 2, 1}));
  EXPECT_TRUE(holds(nd::count_nonzero(v.mask()), {4}));
}

TYPED_TEST(MaskedReductions, CheckOnlyTheIndicesOfChosenElements) {
  const auto i = array_of<TypeParam>({2, 99, 0});
  const auto found = nd::take(array_of<TypeParam>({10, 20, 30}), i);
  const auto v = nd::masked_view(found, i < 3);
  EXPECT_TRUE(holds(nd::sum(v * 2), {80}));
  EXPECT_TRUE(holds(nd::mean(v), {20}));
  EXPECT_TRUE(holds(nd::variance(v, {0}, 1), {200}));
  EXPECT_TRUE(holds(nd::argmin(v), {2}));
  EXPECT_TRUE(holds(nd::amin(nd::masked_view(v, v > 10)), {30}));
  EXPECT_TRUE(holds(nd::filter(nd::cumsum(v)), {30, 40}));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::mean(nd::masked_view(found, i > 0)).item(); },
                                      {"take", "index 99"}));
}

TYPED_TEST(MaskedReductions, ScansAndSoftmaxStayUnderTheMask) {
  auto a = counting<TypeParam, double>({2, 4});
  const auto odd = nd::eval(nd::cast<int>(a) % 2 == 1);
  EXPECT_TRUE(holds(nd::filter(nd::cumsum(nd::masked_view(a, odd), 1)), {1, 4, 5, 12}));
  EXPECT_TRUE(holds(nd::filter(nd::softmax(nd::masked_view(a * 0, odd), 1)), {0.5, 0.5, 0.5, 0.5}));
  nd::masked_view(a, odd) = nd::cumprod(nd::masked_view(a, odd));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 15, 6, 105}));
}

TYPED_TEST(MaskedReductions, IncludeTheUsersOwn) {
  const nd::reduction common(masked_bits_in_common, -1);
  const nd::ndarray<int, 2, TypeParam> a = {{7, 0, 13}, {0, 0, 0}};
  const auto v = nd::masked_view(a, a);
  EXPECT_TRUE(holds(common(v, 1), {5, -1}));
  EXPECT_TRUE(holds(common(masked_bits_in_common(v, 6)), {4}));
  EXPECT_TRUE(holds(nd::filter(common.accumulate(v, 1)), {7, 5}));
}

TYPED_TEST(MaskedReductions, TakeOnePass) {
  const auto a = counting<TypeParam, float>({300, 100});
  const auto v = nd::masked_view(a * a, a > 50 && a < 20'000);
  auto out = nd::ndarray<float, 1, TypeParam>::from_shape({300});
  EXPECT_TRUE(is_fused([&] { out = nd::mean(v, 1); }));
  EXPECT_TRUE(is_fused([&] { out = nd::stddev(v, {1}, 1); }));
  EXPECT_TRUE(is_fused([&] { out = nd::argmax(v, 1); }));
  EXPECT_TRUE(is_fused([&] { out = nd::amax(v, 1) - nd::amin(v, 1); }));
}

using MaskedOnGpu = OnGpu;

TEST_F(MaskedOnGpu, CountsPastWhatAFloatHoldsExactly) {
  const auto i = nd::arange(500'000'000);
  const auto v = nd::masked_view(nd::cast<float>(i & 1), (i & 7) < 6);
  EXPECT_NEAR(nd::mean(v).item(), 0.5, 1e-6);
  EXPECT_NEAR(nd::variance(v).item(), 0.25, 1e-6);
}

TEST_F(MaskedOnGpu, GraphsFollowTheMaskAtEachLaunch) {
  const auto data = counting<nd::space::device, double>({6});
  auto radius = array_of<nd::space::device, double>({0, 0, 1, 1, 1, 2});
  auto means = nd::device_ndarray<double, 1>::from_shape({3});
  auto rings = nd::capture([&] {
    for (int i = 0; i < 3; ++i)
      nd::view(means, i) = nd::mean(nd::masked_view(data, i <= radius && radius < i + 1));
  });
  rings.launch();
  EXPECT_TRUE(holds(means, {0.5, 3, 5}));
  radius += 1;
  rings.launch();
  EXPECT_TRUE(holds(means, {not_a_number, 0.5, 3}));
}

TEST(MaskedKernels, CompileAsOneEach) {
  const auto a = imagined({4096, 1000});
  const auto v = nd::masked_view(a, a > 0);
  const auto pixels = imagined<std::complex<double>>({1 << 20, 3});
  for (const int architecture : {75, 90}) {
    EXPECT_EQ(compile_offline(nd::mean(v) + nd::stddev(v, {0, 1}, 1), architecture), 1);
    EXPECT_EQ(compile_offline(nd::argmin(nd::cast<nd::half>(v), 0), architecture), 1);
  }
  EXPECT_EQ(compile_offline((v - nd::mean(v, 1, nd::keep_dims)).values()), 1);
  EXPECT_EQ(compile_offline(nd::variance(nd::masked_view(pixels, pixels), {1})), 1);
}

}  // namespace
