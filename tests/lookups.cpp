// The lookup and gather families, whose loads are affine along some of the axes.
#include "graph/lookups.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "plan/plan.hpp"
#include "support/indexed_chains.hpp"
#include "support/offline_kernels.hpp"

namespace {

using nd::detail::current_tuning;
using testing::ElementsAre;
using testing::Pair;

/// Sends every job that a family can serve to it, however small.
class forced_family {
 public:
  explicit forced_family(const char* name, bool has_wide_index = false) {
    current_tuning.forced = name;
    current_tuning.small_elements = 0;
    if (has_wide_index) current_tuning.narrow_index_limit = 0;
  }
  forced_family(const forced_family&) = delete;
  forced_family& operator=(const forced_family&) = delete;
  ~forced_family() { current_tuning = {}; }
};

bool is_served_by(const std::string& family, const nd::detail::node_ptr& value) {
  bool found = false;
  for_each_gpu_job(value, [&](const nd::detail::job& work) {
    found = found || make_plan(work, nd::detail::h200).kind->name == family;
  });
  return found;
}

bool is_served_by(const std::string& family, const nd::operand auto& value) {
  return is_served_by(family, nd::detail::access::node(value));
}

class LookupFamilies : public OnGpu,
                       public testing::WithParamInterface<std::tuple<const char*, unsigned>> {};
INSTANTIATE_TEST_SUITE_P(, LookupFamilies,
                         testing::Combine(testing::Values("lookups", "gathers"),
                                          testing::Range(0U, 4U)));

TEST_P(LookupFamilies, RandomChainsMatchNaiveLoops) {
  const char* const family = std::get<0>(GetParam());
  const unsigned batch = std::get<1>(GetParam());
  const forced_family forced(family, batch == 3);
  int served = 0;
  for (unsigned seed = 1000 * batch; served < 12; ++seed) {
    with_indexed_chain(seed, nd::detail::memory_kind::device, seed % 5 == 0 ? 30000 : 3000,
                       [&](auto& chain) {
                         if (!is_served_by(family, chain.node())) return;
                         ++served;
                         EXPECT_TRUE(chain.is_computed_rightly()) << "seed " << seed;
                       });
  }
}

class LookupFaults : public OnGpu {};

TEST_F(LookupFaults, AreReportedOnlyWhereAnElementUsesThem) {
  using device = nd::space::device;
  const auto table = counting<device>({301, 203});
  for (const int axis : {0, 1}) {
    const char* const family = axis == 0 ? "lookups" : "gathers";
    const forced_family forced(family);
    for (const int place : {0, 77, 198}) {
      const nd::ndarray<int, 1, device> picks = nd::where(counting<device>({199}) == place, 999, 5);
      const auto taken = nd::take(table, picks, axis);
      ASSERT_TRUE(is_served_by(family, taken));
      EXPECT_THROW(nd::to_host(nd::eval(taken)), nd::index_error);
      const auto is_good = nd::expand_dims(picks < 999, 1 - axis);
      EXPECT_TRUE(follows(nd::where(is_good, taken, -1), taken.shape(), [&](auto i, auto j) {
        return (axis == 0 ? i : j) == place ? -1 : axis == 0 ? 5 * 203 + j : i * 203 + 5;
      }));
    }
  }
  const forced_family forced("gathers");
  const nd::ndarray<int, 2, device> picks = nd::where(table == 301 * 203 - 1, 203, 0);
  ASSERT_TRUE(is_served_by("gathers", nd::take_along_axis(table, picks, 1)));
  EXPECT_THROW(nd::to_host(nd::eval(nd::take_along_axis(table, picks, 1))), nd::index_error);
}

class GatheredRows : public OnGpu {};

// A block takes several batches only where there are many. The longest need more shared memory than
// a kernel gets without asking.
TEST_F(GatheredRows, OfManyBatchesMatchNaiveLoops) {
  using device = nd::space::device;
  const forced_family forced("gathers");
  const auto check = [&]<class T>(T, std::int64_t height, std::int64_t width) {
    const nd::ndarray<T, 2, device> a = nd::cast<T>(counting<device>({height, width}) % 251);
    const nd::ndarray<int, 1, device> picks = counting<device>({width}) * 7919 % width;
    ASSERT_TRUE(is_served_by("gathers", nd::take(a, picks, 1)));
    const auto found = nd::to_host(nd::eval(nd::take(a, picks, 1)));
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < height * width; ++i)
      wrong += found.data()[i] != (i - i % width + i % width * 7919 % width) % 251;
    EXPECT_EQ(wrong, 0) << height << " x " << width;
  };
  check(std::uint8_t{}, 40001, 101);
  check(std::uint16_t{}, 3001, 1001);
  check(float{}, 701, 7001);
}

std::vector<std::pair<std::int64_t, std::int64_t>> shifts_in(const auto& value) {
  std::vector<std::pair<std::int64_t, std::int64_t>> shifts;
  for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
    for (const auto found = lookups_of(work); const nd::detail::lookup& load : found->loads)
      shifts.emplace_back(load.shifts.lowest, load.shifts.highest);
  });
  return shifts;
}

TEST(Lookups, ShiftsStayWithinTheirAxis) {
  const auto a = unbacked<float>(20, 30);
  const auto picks = unbacked<int>(20, 7);
  EXPECT_THAT(shifts_in(nd::take_along_axis(a, picks, 1)), ElementsAre(Pair(0, 29)));
  EXPECT_THAT(shifts_in(nd::roll(a, 3, 0)), ElementsAre(Pair(0, 19 * 30)));
  EXPECT_THAT(shifts_in(nd::tile(nd::flip(a, {1}), {1, 5})), ElementsAre(Pair(-29, 0)));
  EXPECT_THAT(shifts_in(nd::repeat(a, 3, 1)), ElementsAre(Pair(0, 29)));
  for (const auto mode : {nd::pad_mode::edge, nd::pad_mode::reflect, nd::pad_mode::symmetric})
    EXPECT_THAT(shifts_in(nd::pad(a, {{0, 0}, {2, 99}}, mode)), ElementsAre(Pair(0, 29)));
}

TEST(Lookups, OnlyPartsOfOneJoinShareALeader) {
  const auto groups_in = [](const auto& value) {
    int groups = 0;
    for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
      int number = 0;
      for (const auto found = lookups_of(work); const nd::detail::lookup& load : found->loads)
        groups += load.leader == number++;
    });
    return groups;
  };
  const auto a = unbacked<float>(20, 30);
  const auto b = unbacked<float>(20, 31);
  EXPECT_EQ(groups_in(nd::concatenate(nd::xtuple(a, -b, a), 1)), 1);
  EXPECT_EQ(groups_in(nd::concatenate(nd::xtuple(a, unbacked<int>(20, 1)), 1)), 2);
  EXPECT_EQ(groups_in(nd::pad(a, {{0, 0}, {1, 0}}) + nd::pad(a, {{0, 0}, {0, 1}})), 2);
}

TEST(Lookups, CandidatesFitEveryGpu) {
  using namespace nd::detail;
  for (const std::int64_t width : {2, 101, 1001, 8191, 16384, 30011, 50021}) {
    const auto picks = nd::view(unbacked<int>(1, width), 0);
    const auto check = [&](const auto& a, const target& gpu) {
      for_each_gpu_job(access::node(nd::take(a, picks, 1)), [&](const job& work) {
        for (const plan& each : candidates_for(work, gpu)) {
          EXPECT_LE(each.threads, std::min(each.most_threads, 1024)) << width;
          EXPECT_LE(each.most_threads * each.least_blocks, gpu.threads_per_multiprocessor);
          EXPECT_LE(each.shared_bytes + 1024, gpu.shared_bytes_per_multiprocessor) << width;
        }
      });
    };
    for (const target& gpu : {t4, a100, rtx4090, h100, b200}) {
      check(unbacked<std::uint8_t>((1 << 26) / width, width), gpu);
      check(unbacked<double>((1 << 26) / width, width), gpu);
    }
  }
}

TEST(Lookups, EachFamilyIsChosenForItsKind) {
  const auto bytes = unbacked<std::uint8_t>(30001, 8191);
  const auto narrow = unbacked<nd::half>(1 << 24, 3);
  const auto picks = nd::view(unbacked<int>(1, 8191), 0);
  const auto rows = nd::take(bytes, picks, 0);
  const auto columns = nd::take(unbacked<float>(8191, 8191), picks, 1);
  const auto stacked = nd::concatenate(nd::xtuple(narrow, unbacked<nd::half>(1 << 24, 1)), 1);
  EXPECT_TRUE(is_served_by("lookups", rows));
  EXPECT_TRUE(is_served_by("gathers", columns));
  EXPECT_TRUE(is_served_by("gathers", stacked));
  EXPECT_TRUE(is_served_by("strided", nd::take_along_axis(narrow, unbacked<int>(1 << 24, 3), 1)));
  EXPECT_EQ(
      compile_offline(rows, 75) + compile_offline(columns, 120) + compile_offline(stacked, 75), 3);
}

}  // namespace
