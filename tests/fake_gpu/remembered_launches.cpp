// What is recalled for a statement must be what planning it afresh gives, word for word.
#include <gtest/gtest.h>

#include <map>
#include <memory_resource>
#include <tuple>
#include <vector>

#include "cuda/current.hpp"
#include "graph/deferred_slices.hpp"
#include "indexed/formulas.hpp"
#include "ndcuda/detail/ops/indexed.hpp"
#include "run/statement_memory.hpp"
#include "support/placed_statements.hpp"

namespace {

namespace nd = ndcuda;
namespace core = nd::detail;

auto fields_of(const core::kernel_launch& launch) {
  return std::tuple(launch.kernel, launch.blocks, launch.threads, launch.shared_bytes,
                    launch.shared_percent, launch.cluster_blocks, launch.may_start_early);
}

auto launches_of(const core::gpu_pass& pass) {
  std::vector<std::pair<decltype(fields_of({})), std::vector<std::uint64_t>>> launches;
  pass.for_each_launch([&](const core::kernel_launch& each, std::span<const std::uint64_t> words) {
    launches.emplace_back(fields_of(each), std::vector(words.begin(), words.end()));
  });
  return launches;
}

/// The bytes of each kind of use, in as few ranges as can be.
auto bytes_used_by(const core::gpu_pass& pass) {
  using bounds = std::pair<std::uintptr_t, std::uintptr_t>;
  std::map<std::pair<const void*, core::use>, std::vector<bounds>> used;
  std::vector uses(pass.uses.begin(), pass.uses.end());
  std::ranges::sort(uses, {}, [](const core::storage_use& each) { return each.range.begin; });
  for (const core::storage_use& each : uses) {
    std::vector<bounds>& ranges = used[{each.memory, each.what}];
    if (ranges.empty() || ranges.back().second < each.range.begin)
      ranges.emplace_back(each.range.begin, each.range.end);
    ranges.back().second = std::max(ranges.back().second, each.range.end);
  }
  return used;
}

void expect_same_launches(const core::remembered_statement& known, const core::statement_key& key,
                          const core::gpu_statement& fresh) {
  const auto size = [](const core::allocation& block) { return std::ssize(block.owner->bytes()); };
  ASSERT_TRUE(std::ranges::equal(known.temporary_bytes(), fresh.temporaries, {}, {}, size));
  EXPECT_EQ(known.checks_indices(), fresh.checks_indices);
  std::size_t count = 0;
  known.for_each_pass(key, fresh.temporaries, [&](const core::gpu_pass& pass) {
    const core::gpu_pass& wanted = fresh.passes.at(count++);
    EXPECT_EQ(launches_of(pass), launches_of(wanted)) << "pass " << count;
    EXPECT_EQ(bytes_used_by(pass), bytes_used_by(wanted)) << "pass " << count;
  });
  EXPECT_EQ(count, fresh.passes.size());
}

/// Whether the statement was remembered. Either way, it is afterwards.
template <class Statement>
bool is_recalled_by(const core::statement_key& key, const Statement& statement) {
  std::pmr::monotonic_buffer_resource arena;
  core::assumptions assumed(&arena);
  core::schedule planned = core::make_schedule(statement, core::memory_kind::device, &arena);
  core::gpu_statement fresh(planned, core::current_timeline(0));
  if (const auto known = core::recall(key)) {
    expect_same_launches(*known, key, fresh);
    return true;
  }
  core::remember(key, fresh, assumed);
  EXPECT_TRUE(core::recall(key));
  return false;
}

template <class Statement>
bool is_recalled(const Statement& statement) {
  return is_recalled_by(core::statement_key(statement), statement);
}

template <class A, class E>
bool is_recalled(A&& destination, const E& value) {
  const core::assignment statement =
      core::assignment_into<core::slicing::deferred>(destination, value);
  const std::vector applied = core::with_slices_applied({&statement, 1});
  return is_recalled_by(core::statement_key(std::span(&statement, 1)), std::span(applied));
}

template <class T>
bool is_random_statement_recalled(placed_statements<T, nd::space::device>& source) {
  const std::size_t kind = source.formed(8);
  const auto first = source.destination(0);
  const auto value = source.any_value(static_cast<int>(source.formed(4)));
  if (kind == 0) {
    const auto second = source.destination(1);
    const std::array parts = {core::assignment_into(first, value),
                              core::assignment_into(second, source.any_value(1))};
    return is_recalled(std::span<const core::assignment>(parts));
  }
  if (kind != 1) return is_recalled(first, value);
  const auto bins = nd::view(first, 0);
  return is_recalled(core::applied<core::ops::add_at, core::u64, core::i64, core::i64, T>(
      std::array{core::address_node(core::node::kind::target, core::access::node(bins)),
                 core::access::node(source.indices(source.shape()[1])), core::constant(bins.size()),
                 core::access::node(value)}));
}

template <class T>
void check_random_statements(unsigned first_form) {
  const char* const setting = std::getenv("NDCUDA_TEST_FORMS");
  const unsigned forms = setting != nullptr ? static_cast<unsigned>(std::stoul(setting)) : 10;
  constexpr unsigned placements = 100;
  unsigned form = first_form;
  for (const auto& [rows, columns] :
       {std::pair(5, 58), {186, 186}, {1, 1978}, {1978, 3}, {2490, 1850}, {6000, 6010}}) {
    placed_statements<T, nd::space::device> source(rows, columns);
    unsigned recalled = 0;
    for (const unsigned end = form + forms; form < end; ++form) {
      for (unsigned placement = 0; placement < placements; ++placement) {
        source.start(form, placement);
        recalled += is_random_statement_recalled(source) ? 1 : 0;
        ASSERT_FALSE(testing::Test::HasFailure())
            << rows << " by " << columns << ", form " << form << ", placement " << placement;
      }
    }
    EXPECT_GT(recalled, forms * placements / 20);
  }
}

TEST(RememberedLaunches, EqualFreshOnesForBytes) { check_random_statements<std::uint8_t>(100000); }
TEST(RememberedLaunches, EqualFreshOnesForFloats) { check_random_statements<float>(200000); }
TEST(RememberedLaunches, EqualFreshOnesForWords) { check_random_statements<std::int64_t>(300000); }

using matrix = nd::device_ndarray<float, 2>;

matrix new_matrix(std::int64_t side) { return matrix::from_shape({side, side}); }

/// The steps from 0 to 127 at which `step` had to be planned.
template <class Step>
int plans_for(const Step& step) {
  int plans = 0;
  for (int k = 0; k < 128; ++k) plans += step(k) ? 0 : 1;
  return plans;
}

TEST(RememberedLaunches, TakeOtherScalarsAndArrays) {
  const auto indices = nd::device_ndarray<int, 1>::from_shape({320});
  const auto plans_of = [](const auto& math) {
    return plans_for([&](int k) {
      return is_recalled(new_matrix(320), math(new_matrix(320), static_cast<float>(k)));
    });
  };
  EXPECT_EQ(plans_of([](const matrix& a, float s) { return (s - 1) + (a * (s + 1)) / s; }), 1);
  EXPECT_EQ(plans_of([](const matrix& a, float s) { return a / nd::sum(a * s); }), 1);
  EXPECT_EQ(plans_of([](const matrix& a, float s) { return nd::cumsum(a + s, 0); }), 1);
  EXPECT_EQ(plans_of([&](const matrix& a, float s) { return nd::take(a, indices, 0) * s; }), 1);
  EXPECT_EQ(plans_of([](const matrix& a, float) { return nd::random::rand<float>(a.shape()); }), 1);

  auto z = nd::device_ndarray<std::complex<double>, 1>::from_shape({9});
  EXPECT_EQ(plans_for([&](int k) { return is_recalled(z, z * std::complex<double>(k, -k)); }), 1);
}

TEST(RememberedLaunches, TakeOtherOffsets) {
  matrix d = new_matrix(384);
  EXPECT_LE(plans_for([&](int k) {
              return is_recalled(nd::view(d, k + 1), nd::view(d, 0) * nd::view(d, 3 * k + 2));
            }),
            1);
  // A column has 32 places in a cache line, and the first starts where the matrix does.
  EXPECT_LE(plans_for([&](int k) {
              const auto column = nd::view(d, nd::all(), k, nd::newaxis());
              return is_recalled(d, nd::minimum(d, column + nd::view(d, k)));
            }),
            33);
  EXPECT_LE(plans_for([&](int k) {
              return is_recalled(nd::view(d, nd::all(), k + 1), nd::view(d, nd::all(), k) * 2);
            }),
            32);
}

TEST(RememberedLaunches, TakeSlicesOfExpressionsAsTheyAre) {
  const auto low = nd::range(0, -1);
  const auto high = nd::range(1, nd::none);
  for (const std::int64_t side : {64, 2048}) {
    const auto plans_of = [&](const auto& factor) {
      return plans_for([&](int k) {
        const matrix a = new_matrix(side);
        const auto slope = (nd::view(a, high) - nd::view(a, low)) * factor(k, 1);
        const auto flux = nd::transpose(slope) + factor(k, 2);
        return is_recalled(nd::view(new_matrix(side), low, low),
                           nd::view(flux, high) - nd::view(flux, low));
      });
    };
    EXPECT_EQ(plans_of([](int k, int power) { return k * (power == 1 ? 1 : k); }), 1);
    // Slicing copies a scalar that has a shape, and merges it with an equal one.
    EXPECT_LE(plans_of([](int k, int power) {
                return nd::full<float>({1, 1}, static_cast<float>(k * (power == 1 ? 1 : k)));
              }),
              2);
  }
}

TEST(RememberedLaunches, TellASharedScalarFromTwoEqualOnes) {
  matrix a = new_matrix(96);
  const auto filled = [](float value) { return nd::full<float>({96, 96}, value); };
  const auto shared = filled(3);
  EXPECT_FALSE(is_recalled(a, a * shared + shared));
  EXPECT_FALSE(is_recalled(a, a * filled(3) + filled(3)));
  EXPECT_TRUE(is_recalled(a, a * filled(4) + filled(5)));
  const auto other = filled(6);
  EXPECT_TRUE(is_recalled(a, a * other + other));
}

TEST(RememberedLaunches, MindTheScalarsThatPlanningReads) {
  const auto is_lag_recalled = [](std::int64_t side, std::int64_t lag, float scale) {
    const auto rows = nd::maximum(nd::arange<std::int64_t>(side) - lag, std::int64_t{0});
    return is_recalled(new_matrix(side), nd::take(new_matrix(side), rows, 1) * scale);
  };
  EXPECT_FALSE(is_lag_recalled(8192, 100, 2));
  EXPECT_FALSE(is_lag_recalled(8192, 200, 2));
  EXPECT_TRUE(is_lag_recalled(8192, 100, 3));
  EXPECT_FALSE(is_lag_recalled(100, 1, 2));
  EXPECT_TRUE(is_lag_recalled(100, 2, 3));
}

TEST(RememberedLaunches, FindAWindowsWeightsAtOtherDistances) {
  const matrix image = new_matrix(4096);
  const matrix weights = new_matrix(1024);
  const auto part = [&](int top, int left) {
    return nd::view(image, nd::range(top, top + 4000), nd::range(left, left + 4000));
  };
  EXPECT_EQ(plans_for([&](int k) {
              nd::expr total = part(0, 0);
              for (int tap = 1; tap < 49; ++tap)
                total = total + nd::view(weights, tap * (1 + k % 20), 0) * part(tap / 7, tap % 7);
              return is_recalled(new_matrix(4000), total);
            }),
            1);
}

TEST(RememberedLaunches, GuardTheEndsOfOtherBorrowedMemory) {
  constexpr std::int64_t length = 100001;
  auto room = nd::device_ndarray<std::uint8_t, 1>::from_shape({2 * length});
  auto result = nd::device_ndarray<std::uint8_t, 1>::from_shape({length});
  EXPECT_EQ(plans_for([&](int k) {
              const auto bytes = nd::adapt<nd::space::device>(
                  room.data() + std::ptrdiff_t{128} * k + 1, result.shape());
              return is_recalled(result, nd::flip(bytes) + bytes);
            }),
            1);
}

TEST(RememberedLaunches, LastThroughALoopOfManyStatements) {
  auto a = nd::device_ndarray<double, 1>::from_shape({1000});
  const auto plans = [&] {
    int count = 0;
    for (int length = 1; length <= 1000; ++length)
      count += is_recalled(nd::view(a, nd::range(0, length)), 1.5) ? 0 : 1;
    return count;
  };
  EXPECT_EQ(plans(), 1000);
  EXPECT_LT(plans(), 100);  // what earlier tests left may crowd a few out
}

TEST(RememberedLaunches, CountAsFreshOnesDo) {
  matrix a = new_matrix(700);
  const auto counts = [&] {
    const nd::statistics before = nd::stats();
    a = nd::transpose(a) / nd::sum(a);
    const nd::statistics after = nd::stats();
    return std::tuple(after.launches - before.launches, after.temporaries - before.temporaries,
                      after.bytes_in_use - before.bytes_in_use);
  };
  const auto fresh = counts();
  EXPECT_GT(std::get<1>(fresh), 1);
  for (int time = 0; time < 3; ++time) EXPECT_EQ(counts(), fresh);
}

}  // namespace
