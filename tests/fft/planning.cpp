// What needs no GPU: checking a call, choosing its route, and the plan cache's policy.
#include <memory>
#include <optional>

#include "fft/oracle.hpp"
#include "fft/recent_values.hpp"
#include "fft/route.hpp"
#include "support/effects.hpp"

namespace {

using namespace nd::detail;
using place = fft_route::place;

fft_problem checked(fft_kind kind, const integers& shape, const nd::fft::nd_options& how = {}) {
  return check_fft(kind, fft_request_for("fftn", 0, how), shape);
}

integers output_shape(const fft_problem& problem) {
  return {problem.output.shape, problem.output.shape + problem.output.rank};
}

TEST(FftRequest, HasNumpysDefaults) {
  using enum fft_kind;
  EXPECT_EQ(checked(forward, {2, 3, 4}).rank, 3);
  EXPECT_EQ(output_shape(checked(forward, {2, 3, 4}, {.s = {5, 6}})), (integers{2, 5, 6}));
  EXPECT_EQ(output_shape(checked(forward, {2, 3, 4}, {.s = {-1, 6}})), (integers{2, 3, 6}));
  EXPECT_EQ(output_shape(checked(real_forward, {8, 3, 4}, {.axes = {2, 0}})), (integers{5, 3, 4}));
  EXPECT_EQ(output_shape(checked(real_inverse, {3, 4})), (integers{3, 6}));
  EXPECT_EQ(output_shape(checked(real_inverse, {3, 4}, {.s = {3, 7}})), (integers{3, 7}));
}

TEST(FftRequest, OptionsCanBeReadAndChanged) {
  nd::fft::options one = {.n = integers(4).size()};
  one.axis += 2;
  const int axis = one.axis;
  EXPECT_EQ(axis, 1);
  EXPECT_EQ(one.n, 4);
  nd::fft::nd_options many = {.s = {5, 6}};
  many.s[0] += 2;
  many.axes = {2, 0};
  EXPECT_EQ(integers(many.s.begin(), many.s.end()), (integers{7, 6}));
  EXPECT_EQ(output_shape(checked(fft_kind::forward, {2, 3, 4}, many)), (integers{6, 3, 7}));
}

TEST(FftRequest, NamesWhatIsWrong) {
  using enum fft_kind;
  EXPECT_TRUE(throws<nd::index_error>([] { checked(forward, {2, 3}, {.axes = {2}}); },
                                      {"fftn", "axis 2", "(2, 3)"}));
  EXPECT_TRUE(
      throws<nd::index_error>([] { checked(forward, {2, 3}, {.axes = {1, -1}}); }, {"repeated"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { checked(forward, {2, 2, 2, 2}); }, {"three axes"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { checked(forward, {2, 3}, {.s = {4}, .axes = {0, 1}}); },
                                      {"(4,)", "(0, 1)"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { checked(forward, {2, 0}); }, {"at least 1", "(2, 0)"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { checked(real_inverse, {1}); }, {"would have 0"}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [] { checked(forward, {2, 3}, {.s = {1LL << 40, 1LL << 40}}); }, {"too many"}));
  EXPECT_TRUE(throws<nd::shape_error>(
      [] { check_fft(forward, fft_request_for("fft", 1, nd::fft::options{.n = -1}), integers{4}); },
      {"fft:", "-1"}));
}

/// Into a new array. Without `strides`, the source is row-major.
fft_route route_of(fft_kind kind, const integers& shape, const nd::fft::int_list& axes,
                   const integers& strides = {}) {
  const fft_problem problem = checked(kind, shape, {.axes = axes});
  const dtype input = kind == fft_kind::real_forward ? dtype::float32 : dtype::complex64;
  return choose_route(problem, input, dtype::complex64,
                      strides.empty() ? problem.input : layout(shape, strides), problem.output);
}

/// The number of calls, or 0 if anything is copied.
std::int64_t direct_calls(const fft_route& route) {
  return route.reads == place::source && route.writes == place::destination ? route.calls.count()
                                                                            : 0;
}

TEST(FftRoute, CopiesNothingThatCufftCanAddress) {
  using enum fft_kind;
  EXPECT_EQ(direct_calls(route_of(forward, {7, 9, 64}, {2})), 1);
  EXPECT_EQ(direct_calls(route_of(forward, {7, 9, 64}, {0})), 1);
  EXPECT_EQ(direct_calls(route_of(forward, {7, 9, 64}, {1, 0})), 1);
  EXPECT_EQ(direct_calls(route_of(forward, {7, 1, 9, 64}, {3, 0, 2})), 1);
  EXPECT_EQ(direct_calls(route_of(real_forward, {7, 9, 63}, {1, 2})), 1);
  EXPECT_EQ(direct_calls(route_of(real_forward, {9, 60}, {0, 1}, {128, 1})), 1) << "pitched";
  EXPECT_EQ(direct_calls(route_of(real_forward, {99, 64}, {1}, {16, 1})), 1) << "sliding windows";
  EXPECT_EQ(direct_calls(route_of(forward, {9, 64}, {1}, {1, 9})), 1) << "transposed";
  EXPECT_EQ(direct_calls(route_of(forward, {9, 64}, {1}, {64, -1})), 0);
}

TEST(FftRoute, LoopsOnlyOverFewOrLargeCalls) {
  using enum fft_kind;
  EXPECT_EQ(direct_calls(route_of(forward, {3, 8, 8}, {1})), 3);
  EXPECT_EQ(direct_calls(route_of(forward, {16, 256, 4096}, {1})), 16);
  for (const integers& shape : {integers{1000, 16, 16}, integers{1 << 20, 16, 2}}) {
    const fft_route route = route_of(forward, shape, {1});
    EXPECT_EQ(direct_calls(route), 0);
    EXPECT_EQ(route.calls.count(), 1);
  }
}

TEST(FftRoute, ScalesInTheDestination) {
  const fft_route route = route_of(fft_kind::inverse, {9, 64}, {0});
  EXPECT_TRUE(route.reads == place::destination && route.writes == place::destination);
}

TEST(FftRecentValues, DropTheLeastRecentlyUsed) {
  recent_values<int, std::shared_ptr<int>> cache(2);
  const auto get = [&](int key) {
    return std::weak_ptr(cache.find_or_make(key, [key] { return std::make_shared<int>(key); }));
  };
  const auto first = get(1);
  const auto second = get(2);
  EXPECT_EQ(get(1).lock(), first.lock());
  const auto third = get(3);
  EXPECT_TRUE(!first.expired() && second.expired() && !third.expired());
  EXPECT_EQ(cache.set_limit(0), 2U);
  EXPECT_TRUE(get(4).expired() && first.expired() && cache.size() == 0);
}

}  // namespace
