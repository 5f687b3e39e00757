// Random expressions: known answers, repeatability, distributions, and replays.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "support/every_candidate.hpp"
#include "support/formulas.hpp"
#include "support/offline_kernels.hpp"

namespace {

// The vectors that Philox's authors publish with Random123.
TEST(Philox, KnownAnswers) {
  const auto words = [](std::uint64_t position, std::uint64_t draw, std::uint64_t key) {
    return std::to_array(nd::detail::philox(position, draw, key).words);
  };
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  using block = std::array<std::uint32_t, 4>;
  EXPECT_EQ(words(0, 0, 0), (block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words(ones, ones, ones), (block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words(0x85a308d3243f6a88, 0x0370734413198a2e, 0x299f31d0a4093822),
            (block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

/// Piece `position` of a draw's blocks, laid end to end.
template <class Bits>
Bits piece_of(std::uint64_t position, std::uint64_t draw, std::uint64_t key) {
  constexpr std::size_t count = 16 / sizeof(Bits);
  return std::bit_cast<std::array<Bits, count>>(nd::detail::philox(position / count, draw, key))
      .at(position % count);
}

template <class Space>
class RandomNumbers : public InSpace<Space> {
 protected:
  static constexpr int samples = 200000;

  template <nd::operand E>
  static std::vector<double> drawn(const E& value) {
    const auto copy = nd::to_host(nd::eval<Space>(nd::cast<double>(value)));
    return {copy.data(), copy.data() + copy.size()};
  }

  /// Kolmogorov and Smirnov's statistic, which passes 1.95 once in a thousand samples.
  template <class Distribution>
  static double misfit(std::vector<double> values, const Distribution& below) {
    // Neither sorting nor std::max would notice a NaN.
    if (values.empty() || std::ranges::any_of(values, [](double x) { return std::isnan(x); }))
      return infinite;
    std::sort(values.begin(), values.end());
    const auto count = static_cast<double>(values.size());
    double worst = 0;
    double seen = 0.5;
    for (const double value : values)
      worst = std::max(worst, std::abs(below(value) - seen++ / count));
    return worst * std::sqrt(count);
  }

  static double normal_below(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

  nd::random::engine engine{2011};
};
TYPED_TEST_SUITE(RandomNumbers, BothProcessors);

TYPED_TEST(RandomNumbers, BitsArePhiloxOfThePosition) {
  this->engine.seed(0);
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::random::bits<std::uint64_t>({1}, this->engine)),
                    {0xe169c58d6627e8d5}));
  this->engine.seed(0x123456789abcdef);
  this->engine.discard(std::uint64_t{5} << 32);
  const auto bits = nd::random::bits<std::uint32_t>({301, 203}, this->engine);
  const auto at = [](std::int64_t i, std::int64_t j) {
    return piece_of<std::uint32_t>(i * 203 + j, std::uint64_t{5} << 32, 0x123456789abcdef);
  };
  auto columns =
      nd::ndarray<std::uint32_t, 2, TypeParam>::from_shape({301, 203}, nd::order::column_major);
  EXPECT_TRUE(is_fused([&] { columns = bits; }));
  EXPECT_TRUE(follows(columns, {301, 203}, at));
  EXPECT_TRUE(follows(nd::eval<TypeParam>(nd::view(bits, nd::range(300, 0, -7), 5)), {43},
                      [&](auto i) { return at(300 - 7 * i, 5); }));
  EXPECT_TRUE(nd::all(nd::roll(bits, 3, 0) == nd::roll(columns, 3, 0)).item());
}

TYPED_TEST(RandomNumbers, BitsOfEveryWidthUseWholeBlocks) {
  const auto uses_them = [&]<class Bits>(Bits) {
    const std::uint64_t draw = this->engine.draws();
    return follows(nd::eval<TypeParam>(nd::random::bits<Bits>({70001}, this->engine)), {70001},
                   [&](std::int64_t i) { return piece_of<Bits>(i, draw, 2011); });
  };
  EXPECT_TRUE(uses_them(std::uint8_t{}));
  EXPECT_TRUE(uses_them(std::uint16_t{}));
  EXPECT_TRUE(uses_them(std::uint32_t{}));
  EXPECT_TRUE(uses_them(std::uint64_t{}));
}

TYPED_TEST(RandomNumbers, IntegersScaleAWordAndItsSpareBits) {
  __extension__ using wide = unsigned __int128;
  const auto scales = [&]<class Word>(Word, std::uint64_t count) {
    const std::uint64_t draw = this->engine.draws();
    const auto values = nd::random::randint<std::uint64_t>({40001}, 0, count, this->engine);
    return follows(nd::eval<TypeParam>(values), {40001}, [&](std::uint64_t i) {
      const std::uint64_t spare = nd::detail::philox(i | 1ULL << 63, draw, 2011).low();
      const wide scaled = wide{piece_of<Word>(i, draw, 2011)} * count + (wide{spare} * count >> 64);
      return static_cast<Word>(scaled >> 8 * sizeof(Word));
    });
  };
  for (const std::uint64_t count : {1, 6, 16'000'057, 1 << 24})
    EXPECT_TRUE(scales(std::uint32_t{}, count)) << count;
  for (const std::uint64_t count : {1ULL << 24 | 1, 1ULL << 32, 13ULL << 60 | 1, ~0ULL})
    EXPECT_TRUE(scales(std::uint64_t{}, count)) << count;
}

TYPED_TEST(RandomNumbers, NormalNumbersAreBoxAndMullersPairs) {
  const auto worst_error = [&](nd::math_mode mode) {
    const nd::math_scope scope(mode);
    const std::uint64_t draw = this->engine.draws();
    const auto found = this->drawn(nd::random::randn<float>({1 << 20}, this->engine));
    double worst = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto first = static_cast<float>(piece_of<std::uint32_t>(i / 2 * 2, draw, 2011));
      const double radius = std::sqrt(-2 * std::log((first + 0.5F) * 0x1p-32));
      const double angle =
          std::numbers::pi * 0x1p-23 * (piece_of<std::uint32_t>(i | 1, draw, 2011) >> 8);
      const double expected = radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
      const double error = std::abs(found[i] - expected) /
                           (mode == nd::math_mode::fast ? 1 : std::abs(expected) + 1e-8);
      worst = std::isnan(error) ? infinite : std::max(worst, error);
    }
    return worst;
  };
  EXPECT_LT(worst_error(nd::math_mode::exact), 4 * 0x1p-23);
  EXPECT_LT(worst_error(nd::math_mode::fast), 1e-5);
}

using RandomOnGpu = RandomNumbers<nd::space::device>;

TEST_F(RandomOnGpu, UniformValuesAndIntegersAreTheSameOnBothProcessors) {
  const auto same_as_host = [](const auto& value) {
    return holds(nd::eval<nd::space::device>(value), values_of(nd::eval<nd::space::host>(value)));
  };
  EXPECT_TRUE(same_as_host(nd::random::rand<float>({50001}, -3, 7, engine)));
  EXPECT_TRUE(same_as_host(nd::random::rand<double>({50001}, 0.1, 0.7, engine)));
  EXPECT_TRUE(same_as_host(nd::random::randint<std::int64_t>({50001}, -5, 1LL << 60, engine)));
  const auto normal = nd::random::randn<double>({50001}, 0, 1, engine);
  EXPECT_TRUE(
      nd::allclose(nd::to_host(nd::eval<nd::space::device>(normal)), normal, 0, 1e-13).item());
}

// Lanes may share a block only where their positions allow it, which depends on every layout.
class RandomLayouts : public OnGpu, public testing::WithParamInterface<std::pair<int, int>> {};
INSTANTIATE_TEST_SUITE_P(ColumnsAndFirstPosition, RandomLayouts,
                         testing::Values(std::pair(516, 0), std::pair(516, 2), std::pair(517, 0),
                                         std::pair(517, 1)));

TEST_P(RandomLayouts, EveryKernelGivesTheNumbersOfTheCpu) {
  const auto check = [](auto destination, const auto& statement) {
    const numbers expected = values_of(nd::eval<nd::space::host>(statement(nd::space::host{})));
    run_every_candidate(
        nd::detail::memory_kind::device,
        [&] {
          destination = 0;
          return statement_parts{
              nd::detail::assignment_into(destination, statement(nd::space::device{}))};
        },
        [&] { EXPECT_TRUE(holds(destination, expected)); });
  };
  constexpr std::int64_t rows = 131;
  const std::int64_t columns = GetParam().first;
  const std::int64_t skipped = GetParam().second;
  nd::random::engine engine(5);
  const auto line = nd::random::randint<int>({rows * columns + skipped}, 0, 999, engine);
  const auto noise =
      nd::reshape_view(nd::view(line, nd::range(skipped, nd::none)), {rows, columns});
  const auto plus_row = [&]<class Space>(Space) { return noise + counting<Space>({columns}); };
  const auto plus_all = [&]<class Space>(Space) {
    return noise + counting<Space>({rows, columns});
  };
  auto dense = nd::device_ndarray<int, 2>::from_shape({rows, columns});
  auto padded = nd::device_ndarray<int, 2>::from_shape({rows, columns + 4});
  auto totals = nd::device_ndarray<std::int64_t, 2>::from_shape({rows, columns});
  check(nd::view(dense), plus_row);
  check(nd::view(padded, nd::all(), nd::range(1, -3)), plus_all);
  check(nd::view(dense), [&]<class Space>(Space) {
    return noise + nd::transpose(counting<Space>({columns, rows}));
  });
  check(nd::view(totals, nd::all(), 0), [&](auto) { return nd::sum(noise, 1); });
  check(nd::view(totals, 0), [&](auto) { return nd::sum(noise, 0); });
  check(nd::view(totals, nd::all(), 0), [&](auto space) { return nd::sum(plus_all(space), 1); });
  check(nd::view(totals), [&](auto space) { return nd::cumsum(plus_all(space), 1); });
  check(nd::view(dense),
        [&](auto space) { return plus_all(space) - nd::amax(plus_all(space), 1, nd::keep_dims); });
}

TYPED_TEST(RandomNumbers, SeedsRepeatAndDrawsDiffer) {
  const auto draw = [&] { return this->drawn(nd::random::rand<double>({4})); };
  nd::random::seed(7);
  const auto first = draw();
  nd::random::engine copy = nd::random::get_default_random_engine();
  const auto second = draw();
  EXPECT_NE(first, second);
  EXPECT_EQ(copy.draws(), 1U);
  EXPECT_EQ(this->drawn(nd::random::rand<double>({4}, 0, 1, copy)), second);
  nd::random::seed(7);
  EXPECT_EQ(draw(), first);
  nd::random::seed(8);
  EXPECT_NE(draw(), first);
}

TYPED_TEST(RandomNumbers, UniformFitsAndStaysBelowItsUpperBound) {
  const auto ramp = [](double x) { return (x + 1) / 4; };
  const int count = this->samples;
  EXPECT_LT(this->misfit(this->drawn(nd::random::rand<float>({count}, -1, 3, this->engine)), ramp),
            1.95);
  EXPECT_LT(this->misfit(this->drawn(nd::random::rand<double>({count}, -1, 3, this->engine)), ramp),
            1.95);
  const auto greatest = [&](const auto& value) { return std::ranges::max(this->drawn(value)); };
  EXPECT_EQ(greatest(nd::random::rand<nd::bfloat16>({count}, 0, 1, this->engine)), 1 - 0x1p-8);
  EXPECT_EQ(greatest(nd::random::rand<float>({100}, -0x1p24F, 2 - 0x1p24F, this->engine)),
            1 - 0x1p24);
}

TYPED_TEST(RandomNumbers, SmallFloatsShareTheIntervalEvenly) {
  const auto share_of_lower = [&]<class T>(T lower, T upper) {
    const auto values =
        this->drawn(nd::random::rand<T>({this->samples}, lower, upper, this->engine));
    return static_cast<double>(std::ranges::count(values, static_cast<double>(lower))) /
           this->samples;
  };
  EXPECT_NEAR(share_of_lower(nd::bfloat16(256), nd::bfloat16(260)), 0.5, 0.005);
  EXPECT_NEAR(share_of_lower(nd::bfloat16(-260), nd::bfloat16(-256)), 0.5, 0.005);
  EXPECT_NEAR(share_of_lower(nd::half(-0x1p-23), nd::half(0x1p-23)), 0.25, 0.005);
}

TYPED_TEST(RandomNumbers, NormalFitsAndIsUncorrelated) {
  const int count = this->samples;
  const auto misfit = [&](const auto& value) {
    return this->misfit(this->drawn(value), this->normal_below);
  };
  EXPECT_LT(misfit((nd::random::randn<float>({count}, 5, 2, this->engine) - 5) / 2), 1.95);
  const auto x = nd::random::randn<double>({count}, 0, 1, this->engine);
  const auto y = nd::random::randn<double>({count}, 0, 1, this->engine);
  const auto z = nd::random::randn<std::complex<float>>({count}, 0, std::sqrt(2.0), this->engine);
  EXPECT_LT(misfit(x), 1.95);
  EXPECT_LT(misfit(nd::real(z)), 1.95);
  EXPECT_LT(misfit(nd::imag(z)), 1.95);
  const auto deviations = [&](const auto& product) {
    return std::abs(this->drawn(nd::mean(product))[0]) * std::sqrt(count);
  };
  EXPECT_LT(deviations(x * y), 3.3);
  EXPECT_LT(deviations(x * nd::roll(x, 1)), 3.3);
  EXPECT_LT(deviations(nd::real(z) * nd::imag(z)), 3.3);
}

TYPED_TEST(RandomNumbers, IntegersAreEvenAndReachBothEnds) {
  std::array<double, 256> counts{};
  for (const double value :
       this->drawn(nd::random::randint<std::int8_t>({256000}, -128, 128, this->engine)))
    ++counts.at(static_cast<std::size_t>(value + 128));
  double chi_squared = 0;
  for (const double count : counts) chi_squared += (count - 1000) * (count - 1000) / 1000;
  EXPECT_LT(chi_squared, 330);  // the thousandth's quantile for 255 degrees of freedom
  using limits = std::numeric_limits<std::int64_t>;
  const auto wide =
      nd::random::randint<std::int64_t>({50000}, limits::min(), limits::max(), this->engine);
  EXPECT_LT(this->misfit(this->drawn(wide), [](double x) { return x * 0x1p-64 + 0.5; }), 1.95);
}

TEST(RandomArguments, BadOnesAreRefusedAndTakeNoDraw) {
  nd::random::engine engine;
  EXPECT_TRUE(
      throws<nd::error>([&] { nd::random::rand<float>({1}, 2, 2, engine); }, {"rand", "[2, 2)"}));
  EXPECT_TRUE(
      throws<nd::error>([&] { nd::random::rand<double>({1}, 0, infinite, engine); }, {"inf"}));
  EXPECT_TRUE(
      throws<nd::error>([&] { nd::random::randn<float>({1}, 0, -1, engine); }, {"randn", "-1"}));
  EXPECT_TRUE(
      throws<nd::error>([&] { nd::random::randint<std::uint8_t>({1}, 0, 257, engine); }, {"257"}));
  EXPECT_TRUE(
      throws<nd::error>([&] { nd::random::randint<unsigned>({1}, -1, 1, engine); }, {"-1"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::random::bits<unsigned>({-1}, engine); }, {"bits"}));
  EXPECT_EQ(engine.draws(), 0U);
}

TEST(RandomArguments, AnEngineMayFollowTheShape) {
  nd::random::engine brief(7);
  nd::random::engine full(7);
  const auto same = [](const auto& a, const auto& b) {
    return nd::all(nd::to_host(a == b)).item();
  };
  EXPECT_TRUE(same(nd::random::rand<float>({9}, brief), nd::random::rand<float>({9}, 0, 1, full)));
  EXPECT_TRUE(
      same(nd::random::randn<float>({9}, brief), nd::random::randn<float>({9}, 0, 1, full)));
  EXPECT_TRUE(same(nd::random::randint<std::int8_t>({9}, brief),
                   nd::random::randint<std::int8_t>({9}, 0, 127, full)));
}

TEST(RandomOffline, EveryDistributionCompiles) {
  EXPECT_EQ(compile_offline(nd::random::rand<nd::half>({9}) + nd::random::randint<int>({9}) +
                            nd::random::randn<std::complex<double>>({9}) +
                            nd::random::randn<float>({9}) + nd::random::bits<unsigned>({9})),
            1);
}

TEST(RandomOffline, FourLanesShareABlockWhenFused) {
  const auto shares = [](const auto& value) {
    int group = 0;
    for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
      for (const auto& operand : make_plan(work, nd::detail::h100).operands)
        group = std::max(group, operand.counter_group);
    });
    return group >= 4;
  };
  const auto noise = nd::random::rand<float>({4001, 4003});
  const auto other = nd::random::rand<float>({4001, 4003});
  EXPECT_TRUE(shares(noise));
  EXPECT_TRUE(shares(noise * nd::arange<float>(4003)));
  EXPECT_TRUE(shares(nd::mean(noise * noise + other * other < 1)));
  EXPECT_TRUE(shares(nd::sum(noise, 1)));
}

class RandomReplays : public OnGpu {};

TEST_F(RandomReplays, GiveWhatTheLoopWouldHave) {
  const auto step = [](nd::device_ndarray<double, 1>& walk, nd::random::engine& engine) {
    walk += nd::sum(nd::eval(nd::ones<double>({2})));  // drops an array of the size of a position
    walk += nd::random::rand<double>({100}, 0, 1, engine);
    walk += nd::sum(nd::random::randint<int>({100, 3}, 0, 9, engine), 1);
  };
  nd::device_ndarray<double, 1> replayed = nd::zeros<double>({100});
  auto looped = replayed;
  nd::random::engine for_graph(3);
  nd::random::engine for_loop(3);
  const nd::graph recorded = nd::capture([&] { step(replayed, for_graph); });
  for (int turn = 0; turn < 4; ++turn) {
    if (turn == 2) {
      for_graph.seed(9);
      for_loop.seed(9);
    }
    recorded.launch();
    step(looped, for_loop);
    EXPECT_TRUE(holds(replayed, values_of(looped))) << turn;
  }
  EXPECT_EQ(for_graph.draws(), 4U);
}

TEST_F(RandomReplays, RefuseWhatWouldActOnlyOnce) {
  nd::random::engine engine(3);
  const nd::random::engine other(4);
  const auto is_refused = [](const auto& action) {
    return throws<nd::capture_error>([&] { static_cast<void>(nd::capture(action)); },
                                     {"random::", "each replay"});
  };
  engine.discard(5);
  EXPECT_TRUE(is_refused([] { nd::random::seed(1); }));
  EXPECT_TRUE(is_refused([&] { engine.seed(1); }));
  EXPECT_TRUE(is_refused([&] { engine.discard(1); }));
  EXPECT_TRUE(is_refused([&] { engine = other; }));
  EXPECT_TRUE(is_refused([&] { nd::random::engine(engine).draws(); }));
  EXPECT_EQ(engine.draws(), 5U);
}

TEST_F(RandomReplays, OutliveTheEngineAndKeepEarlierExpressionsFixed) {
  nd::device_ndarray<float, 1> fresh = nd::zeros<float>({8});
  auto fixed = fresh;
  const auto earlier = nd::random::rand<float>({8});
  auto escaped = earlier;
  const nd::graph recorded = nd::capture([&] {
    nd::random::engine local(1);
    escaped = nd::random::rand<float>({8}, 0, 1, local);
    nd::assign(nd::outputs(fresh, fixed), escaped, earlier);
  });
  recorded.launch();
  const numbers first = values_of(fresh);
  recorded.launch();
  EXPECT_FALSE(holds(fresh, first));
  EXPECT_TRUE(holds(fixed, values_of(earlier)));
  EXPECT_TRUE(holds(nd::eval(escaped), values_of(nd::eval<nd::space::host>(escaped))));
  EXPECT_FALSE(holds(nd::eval(escaped), first));
}

}  // namespace
