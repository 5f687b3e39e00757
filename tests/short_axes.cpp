// Short reductions stay right when they are unrolled, and merged into their readers.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "graph/short_axes.hpp"
#include "support/effects.hpp"
#include "support/short_folds.hpp"
#include "support/values.hpp"

namespace {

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
