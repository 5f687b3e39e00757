// Which reductions and scans share a kernel with their neighbours, and that the rest stay right.
#include "graph/schedule.hpp"
#include "plan/tuning.hpp"
#include "support/effects.hpp"
#include "support/imagined.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using FoldFusion = InSpace<Space>;
TYPED_TEST_SUITE(FoldFusion, BothProcessors);

TYPED_TEST(FoldFusion, TheMathOnBothSidesNeedsNoTemporary) {
  const auto x = counting<TypeParam, double>({3, 1, 2});
  const auto centres = counting<TypeParam, double>({1, 2, 2});
  auto distances = nd::ndarray<double, 2, TypeParam>::from_shape({2, 3});
  EXPECT_TRUE(
      is_fused([&] { distances = nd::transpose(nd::sum(nd::square(x - centres), {2})) / 8 + 1; }));
  EXPECT_TRUE(holds(distances, {1, 2, 5, 2, 1, 2}));
  EXPECT_TRUE(is_fused([&] { distances = nd::cumsum(distances * 2, 1) - distances; }));
  EXPECT_TRUE(holds(distances, {1, 4, 11, 2, 5, 8}));
}

// On the GPU, blocks share each of a few long columns, and a second kernel combines their parts.
template <class Space>
constexpr int tall_reduction_launches = std::is_same_v<Space, nd::space::host> ? 1 : 2;

TYPED_TEST(FoldFusion, ReductionsOverTheSameAxesShareAPass) {
  const auto a = counting<TypeParam, double>({2, 3});
  auto span = nd::ndarray<double, 1, TypeParam>::from_shape({3});
  auto where = nd::ndarray<std::int64_t, 1, TypeParam>::from_shape({3});
  EXPECT_TRUE(is_fused([&] {
    nd::assign(nd::outputs(span, where), nd::amax(a, 0) - nd::amin(a, 0), nd::argmax(a, 0));
  }));
  EXPECT_TRUE(holds(span, {3, 3, 3}));
  EXPECT_TRUE(holds(where, {1, 1, 1}));

  // These are too long for the chip, so their one pass comes before the one that uses them.
  const auto tall = counting<TypeParam, double>({40001, 2});
  nd::ndarray<double, 2, TypeParam> scaled;
  EXPECT_EQ(cost_of([&] { scaled = (tall - nd::amin(tall, 0)) / nd::amax(tall, 0); }).launches,
            tall_reduction_launches<TypeParam> + 1);
  EXPECT_TRUE(holds(nd::view(scaled, -1), {1, 80000.0 / 80001}));
}

TYPED_TEST(FoldFusion, OutputsOfDifferentShapesShareAPass) {
  using matrix = nd::ndarray<double, 2, TypeParam>;
  const auto a = counting<TypeParam, double>({2, 2, 3});
  const auto offsets = counting<TypeParam, double>({2, 1}) * 100;
  auto sums = matrix::from_shape({2, 2});
  auto peaks = nd::ndarray<double, 3, TypeParam>::from_shape({2, 2, 1});
  // The shared offsets lie along a different axis of `a` for each output.
  EXPECT_TRUE(is_fused([&] {
    nd::assign(nd::outputs(sums, peaks), nd::sum(a, 2) + offsets,
               nd::amax(a, 2, nd::keep_dims) + offsets);
  }));
  EXPECT_TRUE(holds(sums, {3, 12, 121, 130}));
  EXPECT_TRUE(holds(peaks, {2, 105, 8, 111}));

  // One pass for both reductions, and then one for each output.
  const auto tall = counting<TypeParam, double>({40001, 2});
  nd::ndarray<double, 1, TypeParam> most;
  matrix lowered;
  const auto statement = [&] {
    nd::assign(nd::outputs(most, lowered), nd::amax(tall, 0), tall - nd::amin(tall, 0));
  };
  EXPECT_EQ(cost_of(statement).launches, tall_reduction_launches<TypeParam> + 2);
  EXPECT_TRUE(holds(most, {80000, 80001}));
  EXPECT_TRUE(holds(nd::view(lowered, -1), {80000, 80000}));
}

TYPED_TEST(FoldFusion, ResultsCanBeSlicedAndReducedAgain) {
  const auto a = counting<TypeParam>({4, 3});
  const auto rows = nd::sum(a, 1);
  EXPECT_TRUE(
      holds(nd::view(rows, nd::range(1, 3)) + nd::view(nd::flip(rows), nd::range(0, 2)), {42, 42}));
  EXPECT_TRUE(holds(nd::reshape_view(rows, {2, 2}), {3, 12, 21, 30}));
  EXPECT_TRUE(holds(nd::amax(rows) - rows, {27, 18, 9, 0}));
  EXPECT_TRUE(holds(nd::sum(nd::cumsum(a, 0), 1) + nd::amin(nd::transpose(a), 0), {3, 18, 42, 75}));
}

TYPED_TEST(FoldFusion, InputsAreReadBeforeOutputsAreWritten) {
  auto a = counting<TypeParam, std::int64_t>({3, 3});
  nd::view(a, 0) = nd::sum(a, 1);
  EXPECT_TRUE(holds(a, {3, 12, 21, 3, 4, 5, 6, 7, 8}));
  a -= nd::amin(a, 1, nd::keep_dims);
  EXPECT_TRUE(holds(a, {0, 9, 18, 0, 1, 2, 0, 1, 2}));
  const auto total = nd::sum(a);
  a = nd::cumsum(nd::flip(a, 0), 0);
  EXPECT_TRUE(holds(a, {0, 1, 2, 0, 2, 4, 0, 11, 22}));
  EXPECT_EQ(total.item(), 33);
}

TYPED_TEST(FoldFusion, StatementsPastTheLimitsAreSplit) {
  const auto a = counting<TypeParam, double>({300, 2});
  nd::expr<double, 1, TypeParam> wide = nd::view(a, 0);
  nd::expr<double, 0, TypeParam> many = nd::sum(wide);
  for (int row = 1; row < 300; ++row) {
    wide = wide + nd::view(a, row);
    many = many + nd::sum(nd::view(a, row));
  }
  EXPECT_EQ(nd::sum(wide).item(), 179700);
  EXPECT_EQ(many.item(), 179700);

  nd::expr<double, 1, TypeParam> deep = nd::view(a, 1);
  for (int round = 0; round < 2000; ++round) deep = deep - nd::amin(deep) + 1;
  EXPECT_TRUE(holds(deep, {1, 2}));
}

TEST(ResidentRows, AreOneKernelThatReadsEachInputOnce) {
  const auto x = imagined({4096, 1000});
  const auto y = imagined({4096, 1000});
  EXPECT_TRUE(mentions(nd::explain(y, nd::softmax(x, -1)),
                       {"1 kernel, 0 temporaries", "1 input,", "resident"}));
  const auto centred = x - nd::mean(x, 1, nd::keep_dims);
  const auto normal = centred / nd::sqrt(nd::mean(centred * centred, 1, nd::keep_dims) + 1e-5);
  EXPECT_TRUE(
      mentions(nd::explain(y, normal * imagined({1000})), {"1 kernel, 0 temporaries", "2 inputs"}));
  EXPECT_TRUE(
      mentions(nd::explain(imagined({4096}), nd::amax(normal, 1)), {"1 kernel, 0 temporaries"}));
}

TEST(ResidentRows, GiveWayWhenARowIsTooLongOrRunsAcrossMemory) {
  const auto x = imagined({4096, 300000});
  EXPECT_TRUE(mentions(nd::explain(x, nd::softmax(x, 1)), {"3 kernels"}));
  EXPECT_TRUE(mentions(nd::explain(x, nd::softmax(x, 0)), {"3 kernels"}));
}

TEST(ResidentRows, MayRunAcrossMemoryIfTheyAreShort) {
  const auto kernels_for = [](std::int64_t channels, std::int64_t pixels) {
    const auto x = imagined({100, channels, pixels});
    return nd::explain(x, nd::softmax(x, 1));
  };
  EXPECT_TRUE(mentions(kernels_for(21, 4096), {"1 kernel,"}));
  EXPECT_TRUE(mentions(kernels_for(512, 49), {"1 kernel,", "\n  resident kernel"}));
  EXPECT_TRUE(mentions(kernels_for(513, 49), {"3 kernels"}));
  EXPECT_TRUE(mentions(kernels_for(1000, 3), {"3 kernels"}));
}

TEST(ResidentRows, ThatGiveWayShareTheirPassWithOtherOutputs) {
  using namespace nd::detail;
  const auto tall = imagined({5000, 300});
  const auto most = imagined({300});
  const auto lowered = imagined({5000, 300});
  const assignment statement[] = {{access::ref(most), access::node(nd::amax(tall, 0))},
                                  {access::ref(lowered), access::node(tall - nd::amin(tall, 0))}};
  std::pmr::monotonic_buffer_resource arena;
  const schedule planned = make_schedule(statement, memory_kind::device, &arena);
  EXPECT_EQ(std::ranges::count(planned.jobs, job::kind::reduction, &job::what), 1);
}

TEST(ResidentRows, SpanAClusterWhereTheGpuHasThem) {
  const auto x = imagined({512, 200000});
  const auto planned_for = [&](const nd::detail::target& gpu, const auto& value) {
    nd::detail::current_tuning.pretended = &gpu;
    std::string text = nd::explain(x, value);
    nd::detail::current_tuning = {};
    return text;
  };
  EXPECT_TRUE(mentions(planned_for(nd::detail::h100, nd::softmax(x, 1)), {"1 kernel,", "cluster"}));
  EXPECT_TRUE(mentions(planned_for(nd::detail::a100, nd::softmax(x, 1)), {"3 kernels"}));
  // Both inputs would have to stay on chip, and only one fits.
  const auto y = imagined({512, 200000});
  const auto both = x / nd::sum(x * y, 1, nd::keep_dims) + y;
  EXPECT_TRUE(mentions(planned_for(nd::detail::h100, both), {"2 kernels"}));
}

TEST(ResidentRows, StayShallowUnderHeavyMath) {
  const auto planned = [](std::int64_t length, const auto& formula) {
    const auto x = imagined({512, length});
    return nd::explain(x, formula(x));
  };
  const auto heavy = [](const auto& x) {
    return nd::pow(x / nd::amax(x, 1, nd::keep_dims), 2.2) * nd::sin(x);
  };
  const auto dropout = [](const auto& x) {
    return nd::where(nd::random::rand<float>(x.shape()) < 0.9, nd::softmax(x / 8, 1), 0);
  };
  EXPECT_TRUE(mentions(planned(16384, heavy), {"1 kernel,", "depth=4"}));
  EXPECT_EQ(planned(24000, heavy).find("long_rows"), std::string::npos);
  EXPECT_TRUE(mentions(planned(24000, dropout), {"1 kernel,"}));
}

TEST(DisagreeingInputs, ShareATiledPassUnlessEachFoldAgreesWithItself) {
  const auto a = imagined({4096, 4096});
  const auto turned = nd::transpose(imagined({4096, 4096}));
  const auto both = a + turned;
  const auto line = imagined({4096});
  const auto square = imagined({4096, 4096});
  const std::initializer_list<std::string_view> one_pass = {"1 kernel", "\n  bricks kernel"};
  EXPECT_TRUE(mentions(nd::explain(line, nd::amax(both, 0) - nd::amin(both, 0)), one_pass));
  EXPECT_TRUE(mentions(nd::explain(line, nd::sum(a * turned, 1) / nd::sum(a, 1)), one_pass));
  EXPECT_TRUE(
      mentions(nd::explain(square, nd::cumsum(a, 1) / nd::cumsum(turned, 1)), {"1 kernel"}));
  EXPECT_TRUE(mentions(nd::explain(line, nd::sum(a, 1) + nd::sum(turned, 1)), {"3 kernels"}));
}

TEST(DisagreeingInputs, StayOnChipOnlyInASmallStatement) {
  const auto softmax_of_sum = [](std::int64_t side) {
    const auto both = imagined({side, side}) + nd::transpose(imagined({side, side}));
    return nd::explain(imagined({side, side}), nd::softmax(both, 1));
  };
  EXPECT_TRUE(mentions(softmax_of_sum(200), {"1 kernel, 0 temporaries"}));
  EXPECT_TRUE(mentions(softmax_of_sum(4096), {"3 kernels", "\n  bricks kernel"}));
}

TYPED_TEST(FoldFusion, InputsMayDisagreeInLayout) {
  for (const std::int64_t side : {201, 1100}) {
    const auto a = counting<TypeParam, double>({side, side});
    const auto both = a + 2 * nd::transpose(a);  // (side + 2) i + (2 side + 1) j
    const auto i = nd::expand_dims(nd::arange<double>(side), 1);
    const auto j = nd::arange<double>(side);
    EXPECT_TRUE(
        nd::all(nd::eval(nd::amax(both, 0) - nd::amin(both, 0)) == (side + 2) * (side - 1)));
    EXPECT_TRUE(nd::all(nd::eval(both - nd::amin(both, 1, nd::keep_dims)) == (2 * side + 1) * j));
    EXPECT_TRUE(nd::all(nd::eval(nd::cumsum(nd::transpose(a), 1) - nd::cumsum(a, 1)) ==
                        (side - 1) * (j + 1) * (j / 2 - i)));
  }
}

using GpuFolds = OnGpu;

TEST_F(GpuFolds, AResidentKernelCanAlsoGiveOneValueForEachRow) {
  const auto x = counting<nd::space::device, double>({3, 601});
  nd::device_ndarray<double, 1> spread = {1, 2, 3};
  EXPECT_TRUE(
      is_fused([&] { spread += nd::mean(nd::square(x - nd::mean(x, 1, nd::keep_dims)), 1); }));
  EXPECT_TRUE(holds(spread, {30101, 30102, 30103}));
}

TEST_F(GpuFolds, AResidentKernelCanSaveItsRowsStatistics) {
  for (const int length : {1, 5, 64, 601, 4096}) {
    const auto x = counting<nd::space::device, double>({37, length});
    auto means = nd::device_ndarray<double, 1>::from_shape({37});
    auto centred = nd::device_ndarray<double, 2>::from_shape(x.shape());
    EXPECT_TRUE(is_fused([&] {
      nd::assign(nd::outputs(means, centred), nd::mean(x, 1), x - nd::mean(x, 1, nd::keep_dims));
    }));
    const double middle = (length - 1) / 2.0;
    EXPECT_TRUE(nd::allclose(means, nd::arange<double>(37) * length + middle)) << length;
    EXPECT_TRUE(nd::allclose(centred, nd::arange<double>(length) - middle)) << length;
  }
}

// Each has several folds, and the second has states of several words, and inputs that come late.
template <class T>
void expect_rows_normalised(std::int64_t length, double tolerance) {
  nd::random::engine source(static_cast<std::uint64_t>(length));
  const auto drawn = [&](std::int64_t rows) {
    return nd::eval<nd::space::host>(
        nd::cast<T>(nd::random::rand<float>({rows, length}, -3, 4, source)));
  };
  const auto softmax = [](const auto& x, const auto& /*gain*/) {
    return nd::softmax(x, 1) * static_cast<double>(x.shape()[1]);
  };
  const auto layer_norm = [](const auto& x, const auto& gain) {
    return (x - nd::mean(x, 1, nd::keep_dims)) / nd::stddev(x, {1}, nd::keep_dims) * gain;
  };
  const auto x = drawn(5);
  const auto gain = drawn(1);
  const auto expect_as_in_double = [&](const auto& formula) {
    const auto found =
        nd::eval(formula(nd::cast<float>(nd::to_device(x)), nd::cast<float>(nd::to_device(gain))));
    EXPECT_TRUE(nd::allclose(nd::to_host(found),
                             formula(nd::cast<double>(x), nd::cast<double>(gain)), tolerance,
                             tolerance))
        << length;
  };
  expect_as_in_double(softmax);
  expect_as_in_double(layer_norm);
}

TEST_F(GpuFolds, LongRowsAreNormalisedAsOnTheCpu) {
  for (const int length : {768, 5121, 16384, 50257, 200003}) {
    expect_rows_normalised<float>(length, 1e-5);
    expect_rows_normalised<nd::bfloat16>(length, 1e-5);
  }
}

TEST_F(GpuFolds, ARowsOwnIndexIsCheckedOnce) {
  for (const int length : {40, 1000, 40001}) {
    const auto x = counting<nd::space::device>({3, length});
    nd::device_ndarray<int, 2> labels = {{0}, {7}, {-1}};
    const auto gap = [&] {
      const auto above_least = nd::amax(x - nd::amin(x, 1, nd::keep_dims), 1, nd::keep_dims);
      return nd::eval(above_least - nd::take_along_axis(x, labels, 1));
    };
    EXPECT_TRUE(holds(gap(), {length - 1.0, -8, -2.0 * length}));
    nd::view(labels, 2) = length;
    EXPECT_TRUE(throws<nd::index_error>([&] { nd::to_host(gap()); }));
  }
}

TEST_F(GpuFolds, AScalarResultNeverLeavesTheGpu) {
  auto x = counting<nd::space::device, double>({65537});
  EXPECT_EQ(cost_of([&] { x /= nd::amax(x); }).bytes_to_host, 0);
  EXPECT_EQ(nd::view(x, 32768).item(), 0.5);
}

}  // namespace
