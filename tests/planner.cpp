// The planner, which needs no GPU.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include "base/text.hpp"
#include "jit/arguments.hpp"
#include "support/imagined.hpp"
#include "support/offline_kernels.hpp"
#include "support/planned_cases.hpp"

namespace {

using namespace nd::detail;
using namespace planned_cases;
using testing::HasSubstr;

/// Every other seed has up to 2^14 times the elements that a naive loop could check.
template <class Visit>
void for_each_random_case(unsigned seeds, const Visit& visit) {
  std::mt19937 random(1);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const int doublings = seed % 2 == 0 ? 0 : static_cast<int>(random() % 15);
    const auto enlarged = [&](auto each) {
      for (int i = 0; i < doublings; ++i) {
        std::int64_t& extent = each.shape[random() % each.shape.size()];
        extent += extent - extent % 2;
      }
      return each;
    };
    visit(enlarged(random_kernel_case(seed)));
    visit(enlarged(random_fold_case(seed)));
    visit(window_drawer(seed).draw(std::int64_t{1} << doublings));
  }
}

/// The greatest value that a family's candidates compile in under a name.
template <class Case>
int greatest_field(const Case& each, std::string_view family, std::string_view name) {
  int greatest = std::numeric_limits<int>::min();
  with_candidates(each, h100, [&](const job&, const plan& candidate) {
    for (const form_field& field : candidate.own_form) {
      if (candidate.kind->name == family && field.name == name)
        greatest = std::max(greatest, field.value);
    }
  });
  return greatest;
}

/// Everything that the GPU is given.
list<std::uint64_t> launch_of(const job& work, const plan& chosen) {
  list<std::uint64_t> words;
  append_kernel_key(words, work, chosen);
  append_arguments(words, work, chosen);
  for (const std::int64_t number :
       {chosen.blocks, std::int64_t{chosen.threads}, std::int64_t{chosen.shared_bytes}}) {
    words.push_back(number);
  }
  for (const planned_launch& each : chosen.launches) words.push_back(each.blocks);
  return words;
}

// So `./dev sanitize`, which runs every candidate of these cases, sees all of that.
TEST(Planner, NamedCasesReachEveryFamilyAndEveryWayToLoad) {
  std::set<std::string> on_owned;
  std::set<std::string> on_borrowed;
  std::set<reach> reaches;
  for_each_named_case([&](const auto& each) {
    std::string descriptions;
    with_candidates(each, h100, [&](const job&, const plan& candidate) {
      descriptions += describe(candidate) + "\n";
      const bool is_owned =
          std::ranges::all_of(candidate.operands, &operand_form::has_readable_ends);
      (is_owned ? on_owned : on_borrowed).insert(candidate.kind->name);
      for (const operand_form& operand : candidate.operands) reaches.insert(operand.how);
    });
    if constexpr (requires { each.expected; }) {
      EXPECT_THAT(descriptions, HasSubstr(each.expected)) << each;
    }
  });
  for (const family& kind : families()) {
    // Indexed reads have their own cases, in LookupFamilies.
    if (kind.name == std::string_view("lookups") || kind.name == std::string_view("gathers"))
      continue;
    EXPECT_THAT(on_owned, testing::Contains(kind.name));
    EXPECT_THAT(on_borrowed, testing::Contains(kind.name));
  }
  EXPECT_EQ(reaches.size(), static_cast<std::size_t>(reach::brick) + 1);
}

void expect_within_limits(const job& work, const plan& candidate, const target& gpu) {
  constexpr int max_block_threads = 1024;
  constexpr std::int64_t max_grid_blocks = std::numeric_limits<std::int32_t>::max();
  constexpr std::size_t max_argument_bytes = 4096;
  const auto between = [](std::int64_t least, std::int64_t most) {
    return testing::AllOf(testing::Ge(least), testing::Le(most));
  };
  EXPECT_THAT(candidate.threads, between(1, candidate.most_threads));
  EXPECT_LE(candidate.most_threads, max_block_threads);
  EXPECT_LE(candidate.most_threads * std::max(candidate.least_blocks, 1),
            gpu.threads_per_multiprocessor);
  EXPECT_THAT(candidate.shared_bytes, between(0, gpu.shared_bytes_per_block));
  EXPECT_THAT(candidate.shared_percent, between(0, 100));
  EXPECT_THAT(candidate.blocks, between(1, max_grid_blocks));
  EXPECT_THAT(candidate.cluster_blocks, between(1, gpu.architecture >= 90 ? 8 : 1));
  EXPECT_EQ(candidate.blocks % candidate.cluster_blocks, 0);
  for (const planned_launch& each : candidate.launches)
    EXPECT_THAT(each.blocks, between(1, max_grid_blocks));
  list<std::uint64_t> arguments;
  append_arguments(arguments, work, candidate);
  EXPECT_LE(sizeof(std::uint64_t) * arguments.size(), max_argument_bytes);

  EXPECT_TRUE(std::isfinite(candidate.seconds) && candidate.seconds > 0) << candidate.seconds;
  for (const double demand : candidate.demand) EXPECT_GE(demand, 0);
  std::int64_t read = 0;
  for (const job_operand& input : work.inputs)
    read += element_count(work.shape) * size_of(input.type);
  EXPECT_LE(candidate.scratch_bytes, std::max<std::int64_t>(read / 100, 4 << 20));
}

class EveryGpu : public testing::TestWithParam<const target*> {};

TEST_P(EveryGpu, HasCandidatesWithinItsLimits) {
  const target& gpu = *GetParam();
  for_each_random_case(1000, [&](const auto& each) {
    if (HasFailure()) return;
    const tuning_scope tuned(each);
    current_tuning.pretended = &gpu;
    with_jobs(each, [&](const job& work) {
      std::set<std::string> names;
      for (const plan& candidate : candidates_for(work, gpu)) {
        SCOPED_TRACE(text(each, ", shape ", work.shape, ", ", name_of(candidate)));
        EXPECT_TRUE(names.insert(name_of(candidate)).second);
        expect_within_limits(work, candidate, gpu);
      }
      EXPECT_FALSE(names.empty()) << each;
    });
  });
}

TEST_P(EveryGpu, KeepsTheScratchOfLargeScansWithinTheCap) {
  constexpr std::int64_t elements = std::int64_t{1} << 30;
  const auto expect_capped = [&](const auto& value) {
    for_each_gpu_job(access::node(nd::cumsum(value, 0)), [&](const job& work) {
      SCOPED_TRACE(text(type_name(work.inputs[0].type), ", shape ", work.shape));
      for (const plan& candidate : candidates_for(work, *GetParam()))
        expect_within_limits(work, candidate, *GetParam());
    });
  };
  for (const std::int64_t columns : {1, 3, 33, 1001, 32771, 4000001}) {
    expect_capped(imagined<std::uint8_t>({elements / columns, columns}));
    expect_capped(imagined<float>({elements / columns, columns}));
    expect_capped(imagined<std::complex<double>>({elements / columns, columns}));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, EveryGpu, testing::Values(&t4, &a100, &rtx4090, &h100, &b200),
                         [](const auto& info) {
                           std::string name = info.param->name;
                           std::erase(name, ' ');
                           return name;
                         });

TEST(Planner, TakesTheQuickestCandidateOrTheForcedOne) {
  for_each_random_case(200, [](const auto& each) {
    const tuning_scope tuned(each);
    with_jobs(each, [&](const job& work) {
      const std::vector<plan> candidates = candidates_for(work, h100);
      const plan chosen = make_plan(work, h100);
      // The search may stop near what the bytes take, and a later family must gain 2%.
      const double enough = least_seconds(chosen, h100) / 0.92 + 1e-6;
      const double quickest = std::ranges::min(candidates, {}, &plan::seconds).seconds;
      EXPECT_LE(chosen.seconds, std::max(1.05 * enough, quickest / 0.98)) << each;
      for (const plan& candidate : candidates) {
        const std::string name = name_of(candidate);
        current_tuning.forced = name;
        EXPECT_EQ(launch_of(work, make_plan(work, h100)), launch_of(work, candidate)) << each;
        current_tuning.forced = {};
      }
    });
  });
}

TEST(Planner, RememberedPlansAreThoseThatASearchFinds) {
  const auto check = [](const auto& each) {
    const tuning_scope tuned(each);
    with_jobs(each, [&](const job& work) {
      const plan remembered = make_plan(work, h100);
      const std::vector<plan> candidates = candidates_for(work, h100);
      const auto fresh = std::ranges::find(candidates, name_of(remembered), name_of);
      ASSERT_NE(fresh, candidates.end()) << each;
      EXPECT_EQ(launch_of(work, remembered), launch_of(work, *fresh)) << each;
    });
  };
  // Each statement follows one that differs from it in one respect.
  const auto check_moves = [&](auto& each, arrangement& input, arrangement& output) {
    check(each);
    for (const std::int64_t step : {1, 128}) {
      input.offset += step;
      check(each);
      output.offset += step;
      check(each);
    }
    input.is_borrowed = !input.is_borrowed;
    check(each);
  };
  for (unsigned seed = 0; seed < 300; ++seed) {
    kernel_case added = random_kernel_case(seed);
    check_moves(added, added.first, added.output);
    fold_case folded = random_fold_case(seed);
    check_moves(folded, folded.input, folded.output);
    if (folded.statement == fold_statement::argmax) folded.statement = fold_statement::sum;
    check(folded);
    window_case viewed = random_window_case(seed);
    check(viewed);
    std::ranges::reverse(viewed.fields[0].views);
    check(viewed);
  }
}

TEST(Planner, TilesJoinRowsThatEndInsideCacheLines) {
  const auto jumps = [](int size, std::int64_t row) {
    const kernel_case each = {"", size, size, {301, 303, row}, {}, {.axes = {2, 1, 0}}, {}};
    return greatest_field(each, "tiled", "jumps");
  };
  EXPECT_EQ(jumps(4, 401), 1);
  EXPECT_EQ(jumps(4, 384), 0);
  EXPECT_EQ(jumps(4, 40001), 0);

  int jumping = 0;
  for (const kernel_case& each : random_cases(random_joined_rows, 0, 10)) {
    jumping += greatest_field(each, "tiled", "jumps");
  }
  EXPECT_GE(jumping, 5);
}

TEST(Planner, BricksOverlapOnlyToAvoidCuttingSectors) {
  for (const std::int64_t row : {4099, 4096}) {
    const kernel_case each = {"", 2, 2, {4096, row}, {}, {.axes = {1, 0}}, {}};
    EXPECT_EQ(greatest_field(each, "bricks", "halo_axis") >= 0, row % 2 == 1) << row;
  }
}

TEST(Planner, EqualKeysMeanEqualSources) {
  std::map<std::vector<std::uint64_t>, std::string> sources;
  std::size_t count = 0;
  for_each_random_case(1500, [&](const auto& each) {
    with_candidates(each, count % 2 == 0 ? h100 : t4, [&](const job& work, const plan& candidate) {
      list<std::uint64_t> key;
      append_kernel_key(key, work, candidate);
      const std::string source = kernel_source(work, candidate);
      EXPECT_EQ(sources.try_emplace({key.begin(), key.end()}, source).first->second, source);
      ++count;
    });
  });
  EXPECT_LT(sources.size(), count);
}

TEST(Planner, IndicesWidenWhenTheCountOrAnOffsetNeedsIt) {
  const auto wide_indices = [](int_list shape, const arrangement& input) {
    std::set<bool> found;
    with_candidates(kernel_case{"", 1, 1, std::move(shape), {}, input, {}}, h100,
                    [&](const job&, const plan& each) { found.insert(each.has_wide_index); });
    return found;
  };
  EXPECT_EQ(wide_indices({1 << 30}, {}), std::set{false});
  EXPECT_EQ(wide_indices({std::int64_t{1} << 31}, {}), std::set{true});
  EXPECT_EQ(wide_indices({70000, 70000}, {.axes = {1, 0}}), std::set{true});
  EXPECT_EQ(wide_indices({4, 100}, {.padding = 1 << 30}), std::set{true});
}

TEST(Planner, DivisorsDivideExactly) {
  std::mt19937_64 random(1);
  __extension__ using u128 = unsigned __int128;
  for (int round = 0; round < 100000; ++round) {
    const bool is_wide = round % 2 == 0;
    const int bits = is_wide ? 63 : 31;
    const u64 most = (u64{1} << bits) - 1;
    const u64 by = std::max<u64>((random() & most) >> random() % bits, 1);
    const u64 dividend = round % 5 == 0 ? most : random() & most;
    const divisor made = make_divisor(static_cast<i64>(by), is_wide);
    const u64 scaled = is_wide ? static_cast<u64>(u128{dividend} * made.magic >> 64) + dividend
                               : dividend * static_cast<u32>(made.magic);
    ASSERT_EQ(scaled >> made.shift, dividend / by) << dividend << " / " << by;
  }
}

}  // namespace
