// The CPU's blocked loops against plain ones, on shapes around the sizes of vectors and blocks.
#include <cmath>
#include <random>

#include "support/values.hpp"

// Null where the library was built without OpenMP.
extern "C" [[gnu::weak]] int omp_get_max_threads();
extern "C" [[gnu::weak]] void omp_set_num_threads(int count);

namespace {

template <class T>
using cpu_matrix = nd::host_ndarray<T, 2>;

constexpr std::array<std::int64_t, 2> block_edge_shapes[] = {
    {1, 1},   {3, 16},   {7, 17},    {70, 15},   {135, 33}, {1, 5000},
    {999, 3}, {523, 12}, {41, 1029}, {2100, 40}, {40001, 2}};

/// Small whole numbers, so that there are ties and every sum is exact.
template <class T>
cpu_matrix<T> whole_numbers(const std::array<std::int64_t, 2>& shape) {
  auto result = cpu_matrix<T>::from_shape(shape);
  std::mt19937 random(static_cast<unsigned>(shape[0]));
  for (T& element : result) element = static_cast<T>(static_cast<int>(random() % 200) - 100);
  return result;
}

/// Calls `check` with dense, padded, reversed and transposed views of each shape.
template <class T, class Prepare, class Check>
void for_each_host_layout(const Prepare& prepare, const Check& check) {
  for (const auto& [rows, columns] : block_edge_shapes) {
    SCOPED_TRACE(testing::Message() << rows << " x " << columns);
    cpu_matrix<T> dense = whole_numbers<T>({rows, columns});
    cpu_matrix<T> padded = whole_numbers<T>({rows, columns + 3});
    prepare(dense);
    for (const nd::host_view<const T, 2>& view : std::vector<nd::host_view<const T, 2>>{
             dense, nd::view(padded, nd::all(), nd::range(1, -2)), nd::flip(dense, 0),
             nd::flip(dense, 1)}) {
      check(view);
      check(nd::transpose(view));
    }
  }
}

template <class T, class Check>
void for_each_host_layout(const Check& check) {
  for_each_host_layout<T>([](cpu_matrix<T>& /*unchanged*/) {}, check);
}

template <class View>
void check_column_sums(const View& a) {
  const auto sums = nd::eval(nd::sum(a, 0));
  const auto running = nd::eval(nd::cumsum(a, 0));
  const auto doubled = nd::eval(2 * nd::cumsum(-a, 0));
  for (std::int64_t j = 0; j < a.shape(1); ++j) {
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < a.shape(0); ++i) {
      total += static_cast<std::int64_t>(a(i, j));
      ASSERT_TRUE(running(i, j) == total && doubled(i, j) == -2 * total) << i << ", " << j;
    }
    ASSERT_EQ(sums(j), total) << j;
  }
}

TEST(HostLoops, SumAndScanAlongEitherAxis) {
  for_each_host_layout<float>([](const auto& a) { check_column_sums(a); });
  for_each_host_layout<std::int16_t>([](const auto& a) { check_column_sums(a); });
}

TEST(HostLoops, ScanInPlace) {
  for (const auto& shape : block_edge_shapes) {
    cpu_matrix<float> a = whole_numbers<float>(shape);
    cpu_matrix<float> expected = a;
    for (std::int64_t i = shape[1]; i < a.size(); ++i)
      expected.data()[i] += expected.data()[i - shape[1]];
    a = nd::cumsum(a, 0);
    EXPECT_TRUE(std::ranges::equal(a, expected));
  }
}

template <class View>
void check_column_extremes(const View& a) {
  const auto greatest = nd::eval(nd::argmax(a, 0));
  const auto least = nd::eval(nd::argmin(a, 0));
  const auto is_nan = [](auto value) { return std::isnan(static_cast<double>(value)); };
  const auto is_greater = [&](auto x, auto y) { return !is_nan(y) && (is_nan(x) || x > y); };
  const auto is_less = [&](auto x, auto y) { return !is_nan(y) && (is_nan(x) || x < y); };
  for (std::int64_t j = 0; j < a.shape(1); ++j) {
    std::int64_t high = 0;
    std::int64_t low = 0;
    for (std::int64_t i = 1; i < a.shape(0); ++i) {
      if (is_greater(a(i, j), a(high, j))) high = i;
      if (is_less(a(i, j), a(low, j))) low = i;
    }
    ASSERT_EQ(greatest(j), high) << j;
    ASSERT_EQ(least(j), low) << j;
  }
  const auto overall =
      std::max_element(a.begin(), a.end(), [&](auto x, auto y) { return is_greater(y, x); });
  ASSERT_EQ(nd::argmax(a).item(), overall - a.begin());
}

TEST(HostLoops, LocateTheFirstExtremeOrNaN) {
  const auto check = [](const auto& a) { check_column_extremes(a); };
  for_each_host_layout<std::int8_t>(check);
  for_each_host_layout<float>(
      [](cpu_matrix<float>& a) {
        for (std::int64_t i = a.size() / 2; i < a.size(); i += 97) a.data()[i] = std::nanf("");
      },
      check);
}

template <class T>
void check_copies() {
  for_each_host_layout<T>([](const auto& a) { ASSERT_TRUE(std::ranges::equal(nd::eval(a), a)); });
}

TEST(HostLoops, TransposeEachElementSize) {
  check_copies<std::int8_t>();
  check_copies<std::int16_t>();
  check_copies<float>();
  check_copies<double>();
}

TEST(HostLoops, TruncateOnlyTheLastResult) {
  const auto a = whole_numbers<std::int8_t>({3, 3001});
  const auto b = nd::eval(nd::cast<std::uint8_t>(nd::flip(a)));
  const auto words = nd::eval(nd::cast<std::int16_t>(a * 300));
  const auto product = a * b;
  const cpu_matrix<std::uint8_t> low = product;
  const cpu_matrix<std::uint8_t> high = product >> 8;
  const cpu_matrix<std::int8_t> mean = (a + b) / 2;
  const cpu_matrix<std::int16_t> wider = product;
  const cpu_matrix<std::uint16_t> squares = words * words;
  cpu_matrix<int> whole = nd::zeros<int>(a.shape());
  cpu_matrix<std::uint8_t> in_place = b;
  nd::assign(nd::outputs(in_place, whole), in_place * a, in_place * a);
  for (std::int64_t i = 0; i < a.size(); ++i) {
    const int x = a.data()[i];  // NOLINT(bugprone-signed-char-misuse): it is a number
    const int y = b.data()[i];
    ASSERT_EQ(low.data()[i], static_cast<std::uint8_t>(x * y));
    ASSERT_EQ(high.data()[i], static_cast<std::uint8_t>(x * y >> 8));
    ASSERT_EQ(mean.data()[i], static_cast<std::int8_t>((x + y) / 2));
    ASSERT_EQ(wider.data()[i], x * y);
    ASSERT_EQ(squares.data()[i], static_cast<std::uint16_t>(x * 300 * x * 300));
    ASSERT_EQ(in_place.data()[i], static_cast<std::uint8_t>(x * y));
    ASSERT_EQ(whole.data()[i], x * y);
  }
}

template <class T>
void check_square_roots() {
  for (const std::int64_t count : {1, 2, 3, 4, 7, 2055}) {
    const auto a = whole_numbers<T>({1, count});
    numbers expected;
    for (const T element : a) expected.emplace_back(std::sqrt(element));
    EXPECT_TRUE(holds(nd::sqrt(a), expected));
  }
}

TEST(HostLoops, SquareRootsAreTheCLibrarys) {
  check_square_roots<float>();
  check_square_roots<double>();
}

TEST(HostLoops, TheBitsDoNotDependOnTheThreads) {
  if (omp_set_num_threads == nullptr) GTEST_SKIP() << "needs OpenMP";
  const int usual = omp_get_max_threads();
  for (const std::int64_t columns : {3, 40, 2500}) {
    const cpu_matrix<float> a = nd::sin(whole_numbers<float>({600000 / columns, columns}));
    const auto results = [&](int threads) {
      omp_set_num_threads(threads);
      return std::vector{values_of(nd::sum(a, 0)), values_of(nd::sum(a, 1)),
                         values_of(nd::cumsum(a, 0)), values_of(nd::cumsum(a, 1))};
    };
    EXPECT_TRUE(results(1) == results(3)) << columns;
  }
  omp_set_num_threads(usual);
}

}  // namespace
