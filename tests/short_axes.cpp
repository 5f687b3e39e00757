// Which short reductions are unrolled and merged into their readers, and that they stay right.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "graph/short_axes.hpp"
#include "indexed/formulas.hpp"
#include "indexed/index_map.hpp"
#include "ndcuda/function.hpp"
#include "support/imagined.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

NDCUDA_FUNCTION(float, farther_from_zero, (float a, float b),
                { return fabs(b) > fabs(a) || (b == -a && b > 0) ? b : a; });

/// A letter for each job on the GPU: elementwise, fold (a reduction), scan or row (resident).
template <nd::operand E>
std::string gpu_jobs(const E& value) {
  std::string letters;
  for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
    letters += "efsr"[static_cast<int>(work.what)];
  });
  return letters;
}

template <class P, class C>
auto differences(const P& points, const C& centres) {
  return nd::expand_dims(points, 1) - nd::expand_dims(centres, 0);
}

template <class P>
auto forces_on(const P& points) {
  const auto d = differences(points, points);
  const auto squared = nd::sum(d * d, {2}, nd::keep_dims) + 1;
  return nd::sum(d / (squared * nd::sqrt(squared)), {1});
}

TEST(ShortAxisJobs, AShortReductionIsElementwise) {
  EXPECT_EQ(gpu_jobs(nd::amax(imagined({8, 300, 2, 301, 2}), {2, 4})), "e");
  EXPECT_EQ(gpu_jobs(nd::mean(imagined({8, 300, 3, 301, 3}), {2, 4})), "e");
  const auto image = imagined<std::uint8_t>({500, 700, 3});
  EXPECT_EQ(gpu_jobs(nd::sum(nd::cast<float>(image) * imagined({3}), {2})), "e");
  for (int count = 2; count <= 7; ++count)
    EXPECT_EQ(gpu_jobs(nd::sum(imagined({100000, count}), {1})), "e") << count;
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({17, 100000}), {0})), "f");
}

TEST(ShortAxisJobs, LoadsThatWouldScatterStayInAReduction) {
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({100000, 16}), 1)), "e");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined<double>({100000, 16}), 1)), "f");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({10000, 3, 32}), 1)), "e");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({10000, 3, 5}), 1)), "f");
  const auto turned = nd::transpose(nd::sum(imagined({500, 700, 12}), 2));
  EXPECT_EQ(gpu_jobs(turned), "f");
  EXPECT_EQ(gpu_jobs(nd::view(turned, nd::range(1, nd::none))), "ee");
}

TEST(ShortAxisJobs, SlidingWindowsMayBeLonger) {
  const auto v = imagined({100000});
  EXPECT_EQ(gpu_jobs(nd::mean(nd::sliding_window_view(v, 128), 1)), "e");
  EXPECT_EQ(gpu_jobs(nd::mean(nd::sliding_window_view(v, 129), 1)), "f");
  const auto windows = nd::sliding_window_view(imagined<std::uint8_t>({50, 60, 70}), {5, 5, 5});
  EXPECT_EQ(gpu_jobs(nd::sum(nd::cast<float>(windows) * imagined({5, 5, 5}), {3, 4, 5})), "e");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({100000, 128}) * imagined({128}), 1)), "f");
}

// With 32 results for each thread, this kernel takes over a minute to compile.
TEST(ShortAxisJobs, ALargeStateOverALargeWindowGetsSmallPatches) {
  using namespace nd::detail;
  const auto windows = nd::sliding_window_view(imagined({4096, 4096}), {11, 11});
  int most = 0;
  for_each_gpu_job(access::node(nd::variance(windows, {2, 3})), [&](const job& work) {
    for (const plan& each : candidates_for(work, h200))
      most = std::max(most, each.lanes * each.unroll);
  });
  EXPECT_EQ(most, 4);
}

// Only the last channel of the last pixel is in the chunk that the borrowed memory's end cuts.
TEST(ShortAxisJobs, TheChannelThatLoadsAPixelMindsTheEndsOfAll) {
  using namespace nd::detail;
  int guarded = 0;
  for_each_gpu_job(access::node(nd::sum(imagined({100003, 3}), 1)), [&](const job& work) {
    for (const operand_form& each : make_plan(work, h200).operands)
      guarded += each.how == reach::record && each.span == 3 && each.guard >= 0 ? 1 : 0;
  });
  EXPECT_EQ(guarded, 1);
}

TEST(ShortAxisJobs, NothingIsStoredForALongerFold) {
  for (const int coordinates : {2, 3, 16}) {
    const auto d = differences(imagined({5000, coordinates}), imagined({70, coordinates}));
    EXPECT_EQ(gpu_jobs(nd::argmin(nd::sum(nd::square(d), {2}), {1})), "f") << coordinates;
    EXPECT_EQ(gpu_jobs(nd::amin(nd::norm_l2(d, {2}), {0})), "f") << coordinates;
    EXPECT_EQ(gpu_jobs(nd::cumsum(nd::variance(d, {2}), 1)), "s") << coordinates;
    EXPECT_EQ(gpu_jobs(nd::softmax(nd::logsumexp(d, {2}), 1)), coordinates <= 4 ? "r" : "er")
        << coordinates;
  }
  EXPECT_EQ(gpu_jobs(nd::cumsum(nd::sum(imagined({500, 700, 3}), 2))), "s");
  EXPECT_TRUE(mentions(nd::explain(imagined({10}), nd::sum(nd::amax(imagined({10, 20, 3}), 2), 1)),
                       {"1 kernel, 0 temporaries"}));
}

TEST(ShortAxisJobs, ForcesComputeEachDistanceOnce) {
  int jobs = 0;
  const auto forces = forces_on(imagined({12000, 3}));
  for_each_gpu_job(nd::detail::access::node(forces), [&](const nd::detail::job& work) {
    ++jobs;
    EXPECT_EQ(work.outputs.size(), 3);
    EXPECT_EQ(work.inputs.size(), 6);
    // Three differences, squares, quotients and folds; three additions; a root and its product.
    EXPECT_EQ(work.operation_count, 17);
  });
  EXPECT_EQ(jobs, 1);
}

TEST(ShortAxisJobs, WorkIsNotMultiplied) {
  const auto x = imagined({100000, 16});
  EXPECT_EQ(gpu_jobs(nd::softmax(x, 1)), "r");
  const auto sums = nd::sum(imagined({100000, 4}), 1, nd::keep_dims);
  EXPECT_EQ(gpu_jobs(imagined({100000, 500}) * sums), "ee");

  nd::expr<float, 2, nd::space::device> e = imagined({100000, 3});
  for (int step = 0; step < 100; ++step) e = e - nd::mean(nd::flip(e, 0), 1, nd::keep_dims);
  int operations = 0;
  for_each_gpu_job(nd::detail::access::node(e),
                   [&](const nd::detail::job& work) { operations += work.operation_count; });
  EXPECT_LT(operations, 100 * 100);
}

TEST(ShortAxisJobs, ASmallTemporaryIsNotTradedForALargeOne) {
  auto x = imagined({100000, 3});
  const auto lowered = x - nd::sum(nd::view(x, nd::all(), nd::range(0, 2)), 1, nd::keep_dims);
  EXPECT_EQ(nd::explain(x, lowered).find("overlaps"), std::string::npos);
}

TEST(ShortAxisJobs, AScatterDoesNotReadItsOwnTarget) {
  using namespace nd::detail;
  const auto jobs_to_scatter = [](const auto& target, const auto& values) {
    const node_ptr elements = access::node(target);
    const auto [offsets, span] = index_map(elements->shape()).offsets_and_span(elements->elements);
    const node_ptr effect = applied<ops::store_at, u64, i64, i64, float>(
        {address_node(node::kind::target, elements), offsets, span, access::node(values)});
    std::pmr::monotonic_buffer_resource arena;
    return make_schedule(effect, memory_kind::device, &arena).jobs.size();
  };
  const auto pairs = imagined({3000, 2});
  EXPECT_EQ(jobs_to_scatter(imagined({3000}), nd::flip(nd::sum(pairs, 1))), 1);
  EXPECT_EQ(jobs_to_scatter(nd::view(pairs, nd::all(), 0), nd::flip(nd::sum(pairs, 1))), 2);
}

TEST(ShortAxisJobs, EveryKindOfStateCompiles) {
  const auto compiles = [](const auto& value) {
    return gpu_jobs(value) == "e" && compile_offline(value) == 1;
  };
  const auto a = imagined<double>({11, 50000});
  const auto h = imagined<nd::half>({11, 50000});
  const auto z = imagined<std::complex<float>>({11, 50000});
  const nd::reduction farthest(farther_from_zero, 0);
  EXPECT_TRUE(
      compiles(nd::variance(a, {0}) + nd::argmax(a, 0) + nd::nanmean(a, 0) + nd::any(a, 0)));
  EXPECT_TRUE(compiles(nd::norm_l2(h, 0) + nd::sum(h, 0) + nd::logsumexp(h, 0) + farthest(h, 0)));
  EXPECT_TRUE(compiles(nd::prod(z, 0) + nd::mean(z, 0) + nd::stddev(z, {0})));
  EXPECT_TRUE(compiles(nd::variance(imagined<std::int64_t>({3, 50000}), {0})));
}

// The CPU runs the steps of plain folds alone, so the others are called here as a kernel would.
TEST(FoldSteps, CarryAStateAsWords) {
  using namespace nd::detail;
  using fold = folds::argmax<float, i32>;
  const u64 first = ops::partly_folded<ops::from_elements<fold, 0>, 0>{}(1.0F, 7.0F, 7.0F);
  const u64 tying = ops::partly_folded<ops::from_elements<fold, 3>, 0>{}(7.0F, 2.0F);
  const u64 with_nan = ops::partly_folded<ops::from_elements<fold, 5>, 0>{}(9.0F, NAN, NAN);
  EXPECT_EQ((ops::folded<ops::from_states<fold>, 5>{}(first, tying)), 1);
  EXPECT_EQ((ops::folded<ops::from_states<fold>, 8>{}(first, tying, with_nan)), 6);

  using spread = folds::variance<float>;
  const auto word = []<int Word>(auto... elements) {
    return ops::partly_folded<ops::from_elements<spread, 0>, Word>{}(1e6F + elements...);
  };
  EXPECT_FLOAT_EQ((ops::folded<ops::from_states<spread>, 5>{}(
                      word.operator()<0>(1, 2), word.operator()<1>(1, 2),
                      word.operator()<0>(3, 4, 5), word.operator()<1>(3, 4, 5))),
                  2);
}

/// Lets the CPU unroll as much as a GPU does, so that the rewriting is checked without one.
template <class Space>
class ShortAxes : public InSpace<Space> {
 public:
  ShortAxes() { nd::detail::current_unrolling_limits.on_cpu = 16; }
  ~ShortAxes() override { nd::detail::current_unrolling_limits = {}; }
};
TYPED_TEST_SUITE(ShortAxes, BothProcessors);

using short_row = std::vector<double>;

double total_of(const short_row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }

constexpr int kinds_of_fold = 9;

double naive_fold(int which, short_row row) {
  const auto count = static_cast<double>(row.size());
  const auto first_nan = std::ranges::find_if(row, [](double x) { return std::isnan(x); });
  const auto greatest = first_nan != row.end() ? first_nan : std::ranges::max_element(row);
  const auto total_after = [&](auto change) {
    std::ranges::transform(row, row.begin(), change);
    return total_of(row);
  };
  const double mean = total_of(row) / count;
  switch (which) {
    case 0:
      return total_of(row);
    case 1:
      return *greatest;
    case 2:
      return static_cast<double>(greatest - row.begin());
    case 3:
      return mean;
    case 4:
      return total_after([&](double x) { return (x - mean) * (x - mean); }) / count;
    case 5:
      return std::sqrt(total_after([](double x) { return x * x; }));
    case 6:
      return std::log(total_after([](double x) { return std::exp(x); }));
    case 7:
      return total_after([](double x) { return x != 0 ? 1.0 : 0.0; });
    default:
      return std::accumulate(row.begin(), row.end(), 0.0, [](double a, double b) {
        return std::isnan(b) || std::pair(std::fabs(b), b) < std::pair(std::fabs(a), a) ? a : b;
      });
  }
}

template <class Space, class A>
nd::expr<double, 4, Space> library_fold(int which, const A& a) {
  const std::array axes = {1, 3};
  const auto wide = [](const auto& result) { return nd::cast<double>(result); };
  switch (which) {
    case 0:
      return wide(nd::sum(a, axes, nd::keep_dims));
    case 1:
      return wide(nd::amax(a, axes, nd::keep_dims));
    case 2:
      return wide(nd::argmax(a, axes, nd::keep_dims));
    case 3:
      return wide(nd::mean(a, axes, nd::keep_dims));
    case 4:
      return wide(nd::variance(a, axes, nd::keep_dims));
    case 5:
      return wide(nd::norm_l2(a, axes, nd::keep_dims));
    case 6:
      return wide(nd::logsumexp(a, axes, nd::keep_dims));
    case 7:
      return wide(nd::count_nonzero(a, axes, nd::keep_dims));
    default:
      return wide(nd::reduction(farther_from_zero, 0)(nd::nan_to_num(a), axes, nd::keep_dims));
  }
}

/// The ways in which a statement may go on to read results of shape (n, 1, m, 1).
enum class reading {
  stored,
  summed,
  scanned,
  sliced,
  flattened,
  differenced,
  beside_another,
  broadcast_back
};

template <class Space>
nd::expr<double, 1, Space> read_again(reading how, const nd::expr<double, 4, Space>& results,
                                      const nd::expr<float, 4, Space>& elements) {
  using nd::all, nd::none, nd::range;
  const auto known = nd::where(nd::isnan(results), -50, results);
  switch (how) {
    case reading::stored:
      return nd::flatten(nd::eval(results));
    case reading::summed:
      return nd::flatten(nd::sum(known, {2}));
    case reading::scanned:
      return nd::cumsum(known);
    case reading::sliced:
      return nd::flatten(
          nd::amin(nd::transpose(nd::view(known, range(none, 2, -3), 0, range(1, none, 2))), 0) +
          1);
    case reading::flattened:
      return nd::view(nd::flatten(results), range(7, none, 5));
    case reading::differenced:
      return nd::flatten(nd::view(known, range(1, none)) - nd::view(known, range(0, -1)));
    case reading::beside_another:
      return nd::flatten(
          nd::amax(nd::view(known, all(), 0, all(), 0) * nd::sum(nd::isnan(elements), {1, 3}), 0));
    default:
      return nd::flatten(nd::sum(nd::nan_to_num(elements) * known, {2}));
  }
}

template <class Compute>
auto without_unrolling(const Compute& compute) {
  auto& limits = nd::detail::current_unrolling_limits;
  const auto before = std::exchange(limits, {0, 0, 0});
  auto result = compute();
  limits = before;
  return result;
}

template <class Space>
void expect_naive_results(reading how) {
  for (int which = 0; which < kinds_of_fold; ++which) {
    const auto seed = static_cast<unsigned>(kinds_of_fold * static_cast<int>(how) + which);
    std::mt19937 random(seed);
    const auto between = [&](int low, int high) {
      return low + static_cast<int>(random() % (high - low + 1));
    };
    const int tall = between(1, 4);
    const int wide = between(tall == 1 ? 2 : 1, 16 / tall);
    const int columns = between(17, 90);
    const std::array shape = {40000 / (tall * columns * wide) + 1, tall, columns, wide};

    auto values = nd::host_ndarray<float, 4>::from_shape(shape);
    std::generate_n(values.data(), values.size(),
                    [&] { return random() % 97 == 0 ? NAN : static_cast<float>(between(-6, 6)); });
    auto expected = nd::host_ndarray<double, 4>::from_shape({shape[0], 1, columns, 1});
    for (int i = 0; i < expected.size(); ++i) {
      short_row row;
      for (int k = 0; k < tall * wide; ++k)
        row.push_back(values(i / columns, k / wide, i % columns, k % wide));
      expected.data()[i] = naive_fold(which, row);
    }

    // The same values, with two axes exchanged in memory and perhaps one reversed.
    const int axis = between(0, 3);
    const int other = between(0, 1) == 0 ? axis : between(0, 3);
    const int step = between(0, 2) == 0 ? -1 : 1;
    const auto turned = [&](const auto& array) {
      return nd::view(array, nd::all(), nd::range(nd::none, nd::none, step));
    };
    const auto memory = nd::to<Space>(nd::swapaxes(turned(values), axis, other));
    const auto a = turned(nd::swapaxes(memory, axis, other));

    const auto found = nd::to_host(read_again<Space>(how, library_fold<Space>(which, a), a));
    const auto wanted = without_unrolling(
        [&] { return nd::eval(read_again<nd::space::host>(how, expected, values)); });
    ASSERT_EQ(found.shape(), wanted.shape());
    for (int i = 0; i < found.size(); ++i) {
      if (std::isnan(wanted(i)) && std::isnan(found(i))) continue;
      ASSERT_NEAR(found(i), wanted(i), 1e-3 + 1e-5 * std::fabs(wanted(i)))
          << "seed " << seed << ", element " << i;
    }
  }
}

TYPED_TEST(ShortAxes, AreRightWhenStored) { expect_naive_results<TypeParam>(reading::stored); }

TYPED_TEST(ShortAxes, AreRightWhenSummed) { expect_naive_results<TypeParam>(reading::summed); }

TYPED_TEST(ShortAxes, AreRightWhenScanned) { expect_naive_results<TypeParam>(reading::scanned); }

TYPED_TEST(ShortAxes, AreRightWhenSliced) { expect_naive_results<TypeParam>(reading::sliced); }

TYPED_TEST(ShortAxes, AreRightWhenFlattened) {
  expect_naive_results<TypeParam>(reading::flattened);
}

TYPED_TEST(ShortAxes, AreRightWhenDifferenced) {
  expect_naive_results<TypeParam>(reading::differenced);
}

TYPED_TEST(ShortAxes, AreRightWhenBesideAnother) {
  expect_naive_results<TypeParam>(reading::beside_another);
}

TYPED_TEST(ShortAxes, AreRightWhenBroadcastBack) {
  expect_naive_results<TypeParam>(reading::broadcast_back);
}

TYPED_TEST(ShortAxes, NeighboursAndForcesAreOnePass) {
  constexpr int count = 120;
  const auto coordinate = [](int point, int axis) { return (3 * point + axis) * 7919 % 61; };
  const auto points = nd::eval(nd::cast<double>(counting<TypeParam>({count, 3}) * 7919 % 61));
  auto forces = nd::eval(points);
  auto nearest = nd::ndarray<std::int64_t, 1, TypeParam>::from_shape({count});
  EXPECT_TRUE(is_fused([&] { forces = forces_on(points); }));
  EXPECT_TRUE(is_fused([&] {
    nearest = nd::argmin(nd::sum(nd::square(differences(points + 9, points)), {2}), {1});
  }));

  const auto found = nd::to_host(forces);
  numbers expected;
  for (int i = 0; i < count; ++i) {
    std::vector<int> distances(count);
    std::array<double, 3> force{};
    for (int j = 0; j < count; ++j) {
      const auto gap = [&](int axis) { return coordinate(i, axis) - coordinate(j, axis); };
      const double squared = gap(0) * gap(0) + gap(1) * gap(1) + gap(2) * gap(2) + 1;
      for (int axis = 0; axis < 3; ++axis) {
        force[axis] += gap(axis) / std::pow(squared, 1.5);
        distances[j] += (gap(axis) + 9) * (gap(axis) + 9);
      }
    }
    expected.emplace_back(std::ranges::min_element(distances) - distances.begin());
    for (int axis = 0; axis < 3; ++axis) ASSERT_NEAR(found(i, axis), force[axis], 1e-12);
  }
  EXPECT_TRUE(holds(nearest, expected));

  // Every point is read before any moves.
  auto moved = nd::eval(points);
  moved += forces_on(moved);
  EXPECT_TRUE(holds(moved, values_of(points + forces)));
}

TYPED_TEST(ShortAxes, KeepTheAccumulator) {
  const auto rows_of = [](const auto& row) {
    return nd::eval(nd::broadcast(row, {3, 20000, row.size()}));
  };
  const auto each_is = [](const auto& results, double wanted) {
    return nd::all(results == wanted).item() && nd::all(nd::eval(results) == wanted).item();
  };
  // In its own type, each of these would lose a part or overflow.
  EXPECT_TRUE(each_is(nd::sum(rows_of(array_of<TypeParam, nd::half>({2048, 1, 1, 0})), 2), 2050));
  EXPECT_TRUE(
      each_is(nd::sum(rows_of(array_of<TypeParam>({1 << 30, 1 << 30, 1 << 30})), 2), 0x3p30));
  EXPECT_TRUE(
      each_is(nd::mean(rows_of(array_of<TypeParam, float>({0x1p127F, 0x1p127F})), 2), 0x1p127));
  EXPECT_TRUE(
      each_is(nd::norm_l2(rows_of(array_of<TypeParam, float>({0x3p100F, 0x4p100F})), 2), 0x5p100));
}

TYPED_TEST(ShortAxes, SeeTheOldElementsOfAScatter) {
  constexpr std::int64_t rows = 1 << 20;
  auto pairs = nd::eval(counting<TypeParam>({rows, 2}));
  nd::put(pairs, nd::flip(2 * nd::arange(rows)), nd::sum(pairs, 1));
  EXPECT_TRUE(nd::all(nd::view(pairs, nd::all(), 0) == nd::flip(4 * nd::arange(rows) + 1)).item());
}

TYPED_TEST(ShortAxes, StillCheckEveryIndex) {
  const auto table = array_of<TypeParam>({5, 6, 7});
  auto ids = nd::eval(counting<TypeParam>({20000, 3}) % 3);
  EXPECT_EQ(nd::amax(nd::sum(nd::take(table, ids), 1)).item(), 18);
  nd::view(ids, 0, 2) = 3;
  const auto sums = nd::sum(nd::take(table, ids), 1);
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::amax(sums).item(); }, {"index 3"}));
  EXPECT_TRUE(
      throws<nd::index_error>([&] { nd::amax(nd::view(sums, nd::range(1, nd::none))).item(); }));
  EXPECT_EQ(nd::amax(nd::where(nd::arange(20000) > 0, sums, 0)).item(), 18);
}

}  // namespace
