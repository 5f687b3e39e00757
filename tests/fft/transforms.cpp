// The public functions on a GPU: values, types, copies, streams, graphs and plans.
#include <cstdlib>
#include <optional>
#include <thread>

#include "fft/oracle.hpp"
#include "support/delays.hpp"

namespace {

namespace fft = nd::fft;
using nd::detail::fft_kind;
using cfloat = std::complex<float>;
using signals = nd::device_ndarray<cfloat, 2>;

template <class E>
exact_array exactly(const E& source) {
  const auto values = nd::to_host(nd::cast<std::complex<double>>(source));
  return {{values.shape().begin(), values.shape().end()},
          {values.data(), values.data() + values.size()}};
}

template <class E>
testing::AssertionResult matches(const E& result, const exact_array& expected) {
  const exact_array found = exactly(result);
  if (found.shape != expected.shape) return testing::AssertionFailure() << "the shapes differ";
  const long double error = error_of(found.values, expected.values);
  const bool is_double = nd::operand_of<E, double> || nd::operand_of<E, std::complex<double>>;
  return testing::AssertionResult(error < tolerance_for(is_double)) << "the error is " << error;
}

signals noise(std::int64_t rows, std::int64_t columns) {
  const auto k = nd::reshape_view(nd::arange<float>(rows * columns), {rows, columns});
  return nd::sin(k * k) + cfloat(0, 1) * nd::cos(7 * k);
}

exact_array row_spectra(const signals& x) {
  return expected_fft(fft_kind::forward, exactly(x), {1}, {x.shape(1)}, fft::norm::backward);
}

using Fft = OnGpu;

TEST_F(Fft, EachNameHasItsMeaning) {
  using enum fft_kind;
  constexpr auto ortho = fft::norm::ortho;
  const signals rows = noise(12, 7);
  const auto z = nd::reshape_view(rows, {2, 6, 7});
  const auto x = nd::real(z);
  const exact_array ez = exactly(z);
  const exact_array ex = exactly(x);
  const auto backward_of = [](fft_kind kind, const exact_array& values, const integers& axes,
                              const integers& lengths) {
    return expected_fft(kind, values, axes, lengths, fft::norm::backward);
  };
  EXPECT_TRUE(matches(fft::fft(x), backward_of(forward, ex, {2}, {7})));
  EXPECT_TRUE(matches(fft::fft2(z), backward_of(forward, ez, {1, 2}, {6, 7})));
  EXPECT_TRUE(matches(fft::fftn(z), backward_of(forward, ez, {0, 1, 2}, {2, 6, 7})));
  EXPECT_TRUE(matches(fft::ifft(z, {.n = 9, .axis = 1, .norm = ortho}),
                      expected_fft(inverse, ez, {1}, {9}, ortho)));
  EXPECT_TRUE(matches(fft::ifft2(z, {.axes = {-1, 0}}), backward_of(inverse, ez, {2, 0}, {7, 2})));
  EXPECT_TRUE(matches(fft::ifftn(z, {.s = {4, 8}}), backward_of(inverse, ez, {1, 2}, {4, 8})));
  EXPECT_TRUE(matches(fft::rfft(x), backward_of(real_forward, ex, {2}, {7})));
  EXPECT_TRUE(matches(fft::rfft2(x), backward_of(real_forward, ex, {1, 2}, {6, 7})));
  EXPECT_TRUE(matches(fft::rfftn(x), backward_of(real_forward, ex, {0, 1, 2}, {2, 6, 7})));
  EXPECT_TRUE(matches(fft::irfft(z, {.n = 13}), backward_of(real_inverse, ez, {2}, {13})));
  EXPECT_TRUE(matches(fft::irfft2(z), backward_of(real_inverse, ez, {1, 2}, {6, 12})));
  EXPECT_TRUE(matches(fft::irfftn(z), backward_of(real_inverse, ez, {0, 1, 2}, {2, 6, 12})));
  EXPECT_TRUE(matches(z, ez)) << "the operand has changed";
}

TEST_F(Fft, ConvertsOtherTypesAndKeepsTheSpace) {
  const auto ramp = nd::arange(10);
  const exact_array expected =
      expected_fft(fft_kind::real_forward, exactly(ramp), {0}, {10}, fft::norm::backward);
  const auto wide = fft::rfft(ramp);
  const auto narrow = fft::rfft(nd::eval<nd::space::managed>(nd::cast<nd::half>(ramp)));
  static_assert(std::same_as<decltype(wide), const nd::device_ndarray<std::complex<double>, 1>>);
  static_assert(std::same_as<decltype(narrow), const nd::managed_ndarray<cfloat, 1>>);
  EXPECT_NEAR(narrow(0).real(), 45, 1e-4);
  EXPECT_TRUE(matches(wide, expected));
  EXPECT_TRUE(matches(narrow, expected));
}

TEST_F(Fft, LongLengthsMatchTheDefinition) {
  for (const int n : {1021, 1024}) {
    const signals x = noise(2, n);
    EXPECT_TRUE(matches(fft::fft(x), row_spectra(x)));
    EXPECT_TRUE(matches(fft::irfft(x, {.n = n}), expected_fft(fft_kind::real_inverse, exactly(x),
                                                              {1}, {n}, fft::norm::backward)));
  }
}

// cuFFT has other kernels for these than for what the definition can check.
TEST_F(Fft, LargeStridedTransformsMatchPackedOnes) {
  const auto close = [](const auto& a, const auto& b) {
    return nd::amax(nd::abs(a - b)).item() < 1e-4;
  };
  constexpr auto ortho = fft::norm::ortho;
  for (const auto& [rows, columns] : {std::pair(8, 1 << 17), {1021, 1200}, {3, 100'003}}) {
    const signals z = noise(rows, columns + 3);
    const auto inner = [&](auto&& a) { return nd::view(a, nd::all(), nd::range(0, columns)); };
    const auto x = nd::eval(nd::real(z));
    const auto spectrum = fft::rfft2(inner(x));
    EXPECT_TRUE(close(spectrum / 1000, fft::rfft2(nd::eval(inner(x))) / 1000));
    auto back = x;
    fft::irfft2_into(inner(back), spectrum, {.s = {rows, columns}});
    EXPECT_TRUE(close(back, x));
    signals part = z;
    signals wanted = z;
    inner(wanted) = fft::fft2(nd::eval(inner(z)));
    fft::fft2_into(inner(part), inner(z));
    EXPECT_TRUE(close(part / 1000, wanted / 1000));
    inner(wanted) = fft::fft(nd::eval(inner(z)));
    fft::fft_into(inner(part), inner(z));
    EXPECT_TRUE(close(part / 1000, wanted / 1000));
    part = z;
    fft::fft2_into(inner(part), inner(part), {.norm = ortho});
    fft::ifft_into(inner(part), inner(part), {.axis = 0, .norm = ortho});
    fft::ifft_into(inner(part), inner(part), {.norm = ortho});
    EXPECT_TRUE(close(part, z));
  }
}

// Rows of 2 * (n / 2 + 1) look to cuFFT like its in-place format, where it owns the padding.
TEST_F(Fft, LeavesPaddingAlone) {
  for (const int n : {7, 8, 127, 256}) {
    nd::device_ndarray<float, 2> padded = nd::full<float>({11, 2 * (n / 2 + 1)}, NAN);
    const auto x = nd::view(padded, nd::all(), nd::range(0, n));
    const signals z = noise(11, n);
    x = nd::real(z);
    const exact_array values = exactly(x);
    const signals spectrum = fft::rfft2(x);
    EXPECT_TRUE(matches(
        fft::rfft(x), expected_fft(fft_kind::real_forward, values, {1}, {n}, fft::norm::backward)));
    EXPECT_TRUE(matches(x, values));
    fft::irfft2_into(x, spectrum, {.s = {11, n}});
    EXPECT_TRUE(matches(x, values));
    EXPECT_EQ(nd::count_nonzero(nd::isnan(padded)).item(), padded.size() - x.size());
  }
}

TEST_F(Fft, CopiesOnlyWhatItMust) {
  signals x = noise(8, 16);
  signals y = x;
  EXPECT_TRUE(is_fused([&] { y = fft::fft(x); }));
  EXPECT_TRUE(is_fused([&] { fft::fft2_into(x, x); }));
  EXPECT_TRUE(is_fused([&] { fft::ifft_into(y, x, {.axis = 0, .norm = fft::norm::forward}); }));
  const nd::statistics product = cost_of([&] { y = fft::ifft(x * y); });
  EXPECT_EQ(product.launches, 2);
  EXPECT_EQ(product.temporaries, 0);
}

TEST_F(Fft, HandlesEmptyOperands) {
  EXPECT_TRUE(matches(fft::fft(signals::from_shape({0, 4})), {{0, 4}, {}}));
  EXPECT_TRUE(matches(fft::fft(signals::from_shape({1, 0}), {.n = 2}), {{1, 2}, {0, 0}}));
}

TEST_F(Fft, RefusesBeforeWriting) {
  signals x = noise(4, 8);
  signals y = noise(4, 8);
  const exact_array before = exactly(y);
  EXPECT_TRUE(
      throws<nd::shape_error>([&] { fft::fft_into(y, x, {.n = 9}); }, {"fft", "(4, 9)", "(4, 8)"}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [&] { fft::fft_into(nd::adapt<nd::space::device>(y.data(), {4, 8}, {0, 1}), x); },
      {"overlaps itself"}));
  const nd::expr<cfloat, 2> old = x;
  const auto unused = x + 0;
  const exact_array values = exactly(x);
  fft::fft_into(x, old);
  EXPECT_TRUE(matches(unused, values));
  EXPECT_TRUE(throws<nd::stale_error>([&] { fft::fft_into(y, old); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { fft::ifft_into(y, old); }));
  EXPECT_TRUE(matches(y, before));
}

TEST_F(Fft, IsOrderedBetweenStreamsAndDoesNotWait) {
  const signals values = noise(4, 32);
  const nd::stream first;
  const nd::stream second;
  rehearsed([&] {
    signals x = nd::zeros_like(values);
    signals y;
    gate held(first);
    on(first, [&] { x = values; });
    on(second, [&] { y = fft::fft(x); });
    x = 0;
    EXPECT_TRUE(held.is_holding());
    held.open();
    EXPECT_TRUE(matches(y, row_spectra(values)));
  });
}

TEST_F(Fft, DroppedPlansOutliveTheirWorkAndGraphs) {
  const std::size_t limit = fft::set_plan_cache_limit(0);
  signals x = noise(2, 1021);  // a prime length needs tables and a work area
  signals y = nd::zeros_like(x);
  const nd::graph replayed = nd::capture([&] { fft::fft_into(y, x); });
  EXPECT_EQ(fft::cached_plan_count(), 0U);
  fft::set_plan_cache_limit(2);
  for (const int n : {3, 5, 1019}) {
    delay();
    const signals other = noise(2, n);
    const signals spectra = fft::fft(other);
    if (n > 5) {
      EXPECT_EQ(fft::cached_plan_count(), 2U);
      fft::set_plan_cache_limit(0);
    }
    EXPECT_TRUE(matches(spectra, row_spectra(other)));
  }
  for (int turn = 0; turn < 2; ++turn) {
    x += 1;
    replayed.launch();
    EXPECT_TRUE(matches(y, row_spectra(x)));
  }
  fft::set_plan_cache_limit(limit);
}

TEST_F(Fft, ReplaysWithItsBuffers) {
  const signals z = noise(6, 20);
  nd::device_ndarray<float, 2> x = nd::real(z);
  const nd::graph doubling = nd::capture([&] { fft::irfft2_into(x, 2 * fft::rfft2(x)); });
  doubling.launch();
  doubling.launch();
  EXPECT_TRUE(matches(x, exactly(4 * nd::real(z))));
}

TEST_F(Fft, PlanningKeepsTheOrderOfACapture) {
  const signals z = noise(3, 257);
  signals x = z;
  const nd::graph steps = nd::capture([&] {
    for (int i = 0; i < 20; ++i) x += 1;
    fft::fft_into(x, x, {.axis = 0});
    fft::ifft2_into(x, fft::fft(x));
  });
  EXPECT_TRUE(matches(x, exactly(z))) << "the capture has run something";
  steps.launch();
  EXPECT_TRUE(matches(x, exactly(z + 20)));
}

TEST_F(Fft, ThreadsSharePlansWhileOthersAreDroppedAndCaptured) {
  const std::size_t limit = fft::set_plan_cache_limit(2);
  const signals x = noise(2, 131);
  const exact_array expected = row_spectra(x);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([&, id] {
      const nd::stream own;
      const nd::stream_scope scope(own);
      signals y = x;
      for (int turn = 0; turn < 4; ++turn) {
        EXPECT_NO_THROW({
          static_cast<void>(fft::fft(x, {.n = 8 << id}));
          if (id % 2 == 0) {
            nd::capture([&] { fft::fft_into(y, x); }).launch();
          } else {
            fft::fft_into(y, x);
          }
        });
        EXPECT_TRUE(matches(y, expected));
        y = 0;
      }
    });
  }
  threads.clear();
  fft::set_plan_cache_limit(limit);
}

// Made before cuFFT starts, so that it is destroyed after cuFFT has shut down.
nd::graph held_until_exit;

TEST_F(Fft, GraphsMayHoldPlansAtExit) {
  const auto run_and_exit = [] {
    signals x = noise(2, 131);
    held_until_exit = nd::capture([&] { fft::fft_into(x, x); });
    fft::set_plan_cache_limit(0);
    held_until_exit.launch();
    static_cast<void>(nd::to_host(x));
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // CUDA does not survive a bare fork
  EXPECT_EXIT(run_and_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace
