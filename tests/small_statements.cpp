// Small statements on the CPU skip the scheduler, and must give the bits and errors that it gives.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::space::host;
using small_shape = std::array<std::int64_t, 3>;

/// Makes random statements on one pool of elements, so that their operands may overlap.
template <class T>
class small_statement_maker {
 public:
  using value = nd::expr<T, 3, host>;

  explicit small_statement_maker(unsigned seed) : random_(seed) {
    std::uniform_real_distribution<double> number(-9, 9);
    for (T& each : elements) each = static_cast<T>(number(random_));
  }

  small_shape shape(std::int64_t most) {
    const auto extent = [&] { return 1 + below(below(2) == 0 ? 3 : most); };
    return {extent(), extent(), extent()};
  }

  /// Mostly row-major, but also in any order, stepped or reversed.
  nd::host_view<T, 3> view_of(const small_shape& extents) {
    const bool is_plain = below(3) != 0;
    std::array<std::size_t, 3> axes = {2, 1, 0};
    if (!is_plain) std::ranges::shuffle(axes, random_);
    small_shape strides{};
    std::int64_t first = below(3) * 50;
    std::int64_t step = 1;
    for (const std::size_t axis : axes) {
      if (!is_plain && below(4) == 0) step += 1 + step / 4;
      const bool is_reversed = !is_plain && below(6) == 0;
      strides[axis] = is_reversed ? -step : step;
      if (is_reversed) first += (extents[axis] - 1) * step;
      step *= extents[axis];
    }
    return nd::adapt<host>(elements.data() + first, extents, strides);
  }

  /// A value that broadcasts to `extents`.
  value formula(small_shape extents, int depth) {
    if (below(5) == 0) extents[static_cast<std::size_t>(below(3))] = 1;
    const auto next = [&] { return formula(extents, depth - 1); };
    const auto whole = [&] { return value(nd::broadcast(next(), extents)); };
    switch (depth == 0 ? 0 : below(11)) {
      case 0:
        return view_of(extents);
      case 1:
      case 2: {
        const value first = next();
        return first + next();
      }
      case 3:
        return next() * T{3} - nd::cast<T>(nd::arange(extents[2]));
      case 4: {
        const value shared = next();
        return nd::where(shared > T{0}, shared * shared, next());
      }
      case 5:
        return nd::cast<T>(nd::cumsum(whole(), below(3)));
      case 6: {
        const value source = whole();
        return nd::take(source, (nd::arange(extents[1]) * 7 + 1) % extents[1], 1);
      }
      case 7:
        return nd::reshape_view(nd::transpose(whole()), extents);
      default:
        return reduced(extents, depth);
    }
  }

  std::vector<T> elements = std::vector<T>(1 << 16);

 private:
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }

  value reduced(small_shape extents, int depth) {
    const std::int64_t axis = below(3);
    const std::int64_t other = (axis + 1 + below(2)) % 3;
    const std::int64_t choice = below(6);
    extents[static_cast<std::size_t>(axis)] = 1 + below(below(2) == 0 ? 5 : 21);
    const value source = nd::broadcast(formula(extents, depth - 1), extents);
    if (choice == 0) return nd::cast<T>(nd::sum(source, {axis, other}, nd::keep_dims));
    if (choice == 1) return nd::cast<T>(nd::argmax(source, {axis, other}, nd::keep_dims));
    if (choice == 2) return nd::cast<T>(nd::variance(source, {axis}, nd::keep_dims));
    return nd::cast<T>(nd::sum(source, axis, nd::keep_dims));
  }

  std::mt19937_64 random_;
};

template <class T>
void expect_bits_of_jobs(unsigned seeds) {
  unsigned small_ones = 0;
  small_statement_maker<T> maker(seeds);
  constexpr std::size_t reach = 1 << 13;  // of any destination
  for (unsigned round = 0; round < seeds; ++round) {
    const small_shape extents = maker.shape(round % 8 == 0 ? 12 : 5);
    const auto destination = maker.view_of(extents);
    // A bare node means whatever its memory holds.
    const nd::detail::node_ptr value =
        nd::detail::access::node(maker.formula(extents, 1 + static_cast<int>(round % 3)));
    const nd::detail::assignment statement = {nd::detail::access::ref(destination), value};
    T* const memory = maker.elements.data();
    const std::vector before(memory, memory + reach);
    const bool is_small = nd::detail::try_small_statement(statement);
    const std::vector found(memory, memory + reach);
    if (!is_small) {
      ASSERT_EQ(found, before) << "round " << round;
      continue;
    }
    ++small_ones;
    std::ranges::copy(before, memory);
    const nd::detail::scheduled_scope scheduled;
    nd::detail::execute({&statement, 1}, nd::detail::memory_kind::host);
    const void* const bits = found.data();
    ASSERT_EQ(std::memcmp(bits, static_cast<void*>(memory), reach * sizeof(T)), 0)
        << "round " << round;
    std::ranges::copy(before, memory);
  }
  EXPECT_GT(small_ones, seeds / 2);
}

TEST(SmallStatements, GiveTheBitsOfJobs) {
  expect_bits_of_jobs<float>(6000);
  expect_bits_of_jobs<int>(1500);
}

TEST(SmallStatements, AddUpLongRowsAsJobsDo) {
  const small_statement_maker<float> maker(1);
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const auto length = static_cast<std::int64_t>(200 + random() % (round % 2 == 0 ? 3000 : 40000));
    const auto row = nd::adapt<host>(maker.elements.data(), {length});
    const auto totals = [&] {
      return std::array<double, 5>{nd::sum(row)(), nd::variance(row)(), nd::sum(row * row)(),
                                   nd::sum(nd::cast<float>(nd::cast<double>(row) / 3))(),
                                   nd::cast<double>(nd::sum(row))()};
    };
    const auto direct = totals();
    const nd::detail::scheduled_scope scheduled;
    ASSERT_EQ(direct, totals()) << length;
  }
}

TEST(SmallStatements, KeepTheMeaningOfNamedExpressions) {
  nd::host_ndarray<int, 1> a = {1, 2};
  nd::host_ndarray<int, 1> b = {0, 0};
  const auto unused = a * 2;
  const auto used = a + 1;
  const auto sliced = a + 5;
  const auto total = nd::sum(a);
  b = used;
  b += nd::flip(sliced) + total;
  const auto own = b + b;
  b = own;
  a += b;
  EXPECT_TRUE(holds(a, {25, 26}));
  EXPECT_TRUE(holds(unused + total, {5, 7}));
  for (const auto& stale : {used, sliced, own})
    EXPECT_TRUE(throws<nd::stale_error>([&] { a = stale; }));
}

TEST(SmallStatements, GiveWayToJobsAtEverySize) {
  for (const std::int64_t size : {1, 255, 256, 257, 4096, 4097, 8193, 32768, 32769}) {
    nd::host_ndarray<int, 1> a = nd::arange<int>(static_cast<int>(size));
    const nd::host_ndarray<int, 1> b = a + a;
    a += 2 * b;
    a = nd::flip(a) - nd::amax(b);
    std::int64_t total = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      ASSERT_EQ(a(i), 5 * (size - 1 - i) - 2 * (size - 1)) << size;
      total += a(i);
    }
    EXPECT_EQ(nd::sum(a).item(), total);
  }
}

TEST(SmallStatements, ReportWhatJobsReport) {
  nd::host_ndarray<int, 1> a = {1, 2, 3};
  const nd::host_ndarray<int, 1> indices = {2, 7, 1};
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::view(a, nd::range(0, 2)) = indices; },
                                      {"does not broadcast"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::adapt<host>(a.data(), {3}, {0}) = indices; },
                                      {"overlaps itself"}));
  EXPECT_TRUE(holds(a, {1, 2, 3}));
  EXPECT_TRUE(throws<nd::index_error>([&] { a = nd::take(a, indices); }, {"take", "7"}));
  EXPECT_TRUE(holds(a, {3, 1, 2}));
}

TEST(SmallStatements, ComputeASharedGraphInLinearTime) {
  const nd::host_ndarray<double, 1> one = {1};
  nd::expr<double, 1, host> doubled = one;
  for (int i = 0; i < 60; ++i) doubled = doubled + doubled;
  EXPECT_EQ(doubled.item(), 0x1p60);
}

}  // namespace
