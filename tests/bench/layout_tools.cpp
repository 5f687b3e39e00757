// The layout tool and the sweep, without a GPU.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "layouts/check.hpp"
#include "layouts/commands.hpp"
#include "layouts/everyday_statement.hpp"
#include "layouts/plans.hpp"
#include "layouts/precompile.hpp"
#include "layouts/random_statement.hpp"
#include "layouts/sectors.hpp"
#include "layouts/sweep_report.hpp"
#include "plan/tuning.hpp"
#include "support/scratch.hpp"

namespace bench::layouts {
namespace {

using testing::HasSubstr;

statement parsed(const char* command) { return parse_statement(split(command, ' ')); }

number_list strides_of(const operand& array) {
  return {array.view.strides, array.view.strides + array.view.rank};
}

std::string refusal_of(const char* command) {
  try {
    parsed(command);
  } catch (const usage_error& problem) {
    return problem.what();
  }
  return "accepted";
}

std::int64_t visit_sectors(const core::layout& view, int item_size) {
  std::set<std::int64_t> sectors;
  for (std::int64_t flat = 0; flat < core::element_count(view.extents()); ++flat) {
    std::int64_t position = view.offset;
    std::int64_t rest = flat;
    for (int axis = 0; axis < view.rank; rest /= view.shape[axis++]) {
      position += rest % view.shape[axis] * view.strides[axis];
    }
    sectors.insert(position * item_size / sector_bytes);
  }
  return std::ssize(sectors);
}

TEST(LayoutTools, OptionsApplyInOrderToTheLatestArray) {
  const statement work = parsed(
      "4x10x6 --slice 1,1:-1:2 --permute 1,0 --flip 0 --plus 4 --type uint8 --sum -1 "
      "--into 12 --slice ::2");
  EXPECT_EQ(work.shape, (number_list{6, 4}));
  EXPECT_EQ(strides_of(work.inputs[0]), (number_list{-1, 12}));
  EXPECT_EQ(work.inputs[0].view.offset, 60 + 6 + 5);
  EXPECT_EQ(strides_of(work.inputs[1]), number_list{1});
  EXPECT_EQ(strides_of(work.destination), number_list{2});
  EXPECT_EQ(work.axes, number_list{1});
  EXPECT_EQ(useful_bytes(work), 24 + 4 + 6 * 8);
}

TEST(LayoutTools, AStencilShiftsTheMiddleOfItsView) {
  const statement work = parsed("7x10 --box 1,1 --plus 5x12 --star 0,2 --plus 7x10 --star 1,1");
  EXPECT_EQ(work.shape, (number_list{5, 8}));
  EXPECT_EQ(work.inputs[0].view.offset, 11);
  EXPECT_EQ(work.inputs[0].shifts, (number_list{-11, -10, -9, -1, 0, 1, 9, 10, 11}));
  EXPECT_EQ(work.inputs[1].shifts, (number_list{-2, -1, 0, 1, 2}));
  EXPECT_EQ(work.inputs[2].shifts, (number_list{-10, -1, 0, 1, 10}));
}

TEST(LayoutTools, MistakesAreNamed) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"--type float32", "start with a shape"},
      {"4xx5", "shape 4xx5: \"\" is not"},
      {"4x0", "positive"},
      {"4000000000x4000000000x4000000000", "shape 4000000000x"},
      {"1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1", "at most 16"},
      {"4 5", "expected an option"},
      {"4 --flip", "--flip needs a value"},
      {"4 --turn 1", "--turn 1: there is no such option"},
      {"4 --type real", "choose from bool, int8"},
      {"4 --slice 1,2", "more items"},
      {"4 --slice 4", "out of range"},
      {"4 --slice 3:1", "no element is left"},
      {"4 --slice ::0", "zero"},
      {"4 --slice 1:2:3:4", "START:STOP"},
      {"4x5 --permute 0", "each of the view's 2 axes"},
      {"4x5 --permute 0,0", "--permute 0,0: "},
      {"4x5 --broadcast 5x5", "does not broadcast"},
      {"4x5 --plus 4", "shapes 4x5 and 4 do not broadcast"},
      {"4x5 --into 5x4", "(5x4), but the result has shape (4x5)"},
      {"4x5 --into 5 --broadcast 4x5", "cannot broadcast"},
      {"4x5 --sum 2", "out of range"},
      {"4x5 --sum 1,-1", "twice"},
      {"4x5 --sum 0 --cumsum 1", "one reduction or scan"},
      {"4 --amax 0 --type complex64", "real type"},
      {"4 --plus-amax 0 --type complex64", "real type"},
      {"4x5 --box 1", "each of the view's 2 axes"},
      {"4x5 --star 2,1", "no element is left"},
      {"4x5 --star -1,1", "negative"},
      {"9x9 --star 1,1 --box 1,1", "one stencil"},
      {"99x99 --box 40,40", "too large"},
      {"4x5 --into 6x7 --box 1,1", "cannot be a stencil"},
  };
  for (const auto& [command, message] : mistakes) {
    EXPECT_THAT(refusal_of(command), HasSubstr(message)) << command;
  }
  std::ostringstream out;
  EXPECT_THROW(run_sweep({"--count", "0"}, out), usage_error);
  EXPECT_THROW(run_sweep({"--fast"}, out), usage_error);
}

TEST(LayoutTools, PlansNeedNoMemory) {
  const std::pair<const char*, const char*> forced_families[] = {
      {"tiled", "100001x100003 --permute 1,0"},
      {"reduction", "100001x100003 --sum 1"},
      {"scan", "100001x100003 --cumsum 1"},
      {"windows", "100001x100003 --star 1,1"},
  };
  for (const auto& [family, command] : forced_families) {
    const forcing_scope forced(family);
    EXPECT_EQ(families_in(plan_of(parsed(command))), family);
  }
}

TEST(LayoutTools, PrecompiledKernelsAreOnDisk) {
  const scratch_directory folder;
  const scoped_variable cache("NDCUDA_CACHE_DIR", folder.path / "cache");
  const statement statements[] = {parsed("1000000"), parsed("999x999 --sum 0")};
  EXPECT_GE(precompile(statements, core::h100), 2);
  EXPECT_EQ(precompile(statements, core::h100), 0);
}

TEST(LayoutTools, TuningIsSetByName) {
  const core::tuning before = core::current_tuning;
  override_tuning("brick_bytes=9000");
  override_tuning("pretended=T4");
  override_tuning("forced=bricks");
  EXPECT_EQ(families_in(plan_of(parsed("4096x4096 --permute 1,0"))), "bricks");
  const core::tuning changed = std::exchange(core::current_tuning, before);
  EXPECT_EQ(changed.brick_bytes, 9000);
  EXPECT_EQ(changed.pretended, &core::t4);
  for (const char* mistake : {"speed=11", "brick_bytes", "forced=fastest", "pretended=T5"}) {
    EXPECT_THROW(override_tuning(mistake), usage_error) << mistake;
  }
}

TEST(LayoutTools, SectorCountsMatchVisitingEveryElement) {
  for (int place = 0; place < 120; ++place) {
    statement work = random_statement(7, place, 2048);
    work.inputs.push_back(work.destination);
    for (const operand& array : work.inputs) {
      const int item_size = 1 << place % 5;
      ASSERT_EQ(count_sectors(array.view, item_size), visit_sectors(array.view, item_size))
          << work.command;
    }
  }
}

TEST(LayoutTools, TheSweepKeepsItsPromises) {
  constexpr std::int64_t least_bytes = 128 << 20;
  std::set<std::size_t> ranks;
  std::set<std::size_t> input_counts;
  std::set<int> item_sizes;
  std::string commands;
  for (int place = 0; place < 300; ++place) {
    const statement work = random_statement(1, place, least_bytes);
    SCOPED_TRACE(work.command);
    EXPECT_GE(touched_bytes(work), least_bytes);
    EXPECT_LE(allocated_bytes(work), 64 * least_bytes);
    for (const operand& input : work.inputs) {
      const core::layout seen = core::broadcast_to(input.view, work.shape);
      for (const std::int64_t axis : work.axes) EXPECT_NE(seen.strides[axis], 0);
    }
    ranks.insert(work.shape.size());
    input_counts.insert(work.inputs.size());
    item_sizes.insert(work.type->size());
    commands += work.command;
  }
  EXPECT_EQ(ranks, (std::set<std::size_t>{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(input_counts, (std::set<std::size_t>{1, 2, 3}));
  EXPECT_EQ(item_sizes, (std::set{1, 2, 4, 8, 16}));
  for (const char* option :
       {"--slice", "--permute", "--flip", "--broadcast", "--into", "--sum", "--amax", "--cumsum"}) {
    EXPECT_THAT(commands, HasSubstr(option));
  }
  EXPECT_THAT(commands, HasSubstr(random_statement(1, 5, least_bytes).command));
  EXPECT_THAT(commands, testing::Not(HasSubstr(random_statement(2, 5, least_bytes).command)));
}

TEST(LayoutTools, TheCheckerAcceptsTheCpusResults) {
  std::vector<statement> statements = {
      parsed("300001 --sum 0"), parsed("9 --slice 4 --plus 1"),
      parsed(
          "994137x3 --flip 0,1 --plus 994137x3 --flip 0 --plus 994137x3 --sum 0 --type complex128"),
      parsed("99x7 --plus 7 --type bool --cumsum 0")};
  for (int place = 0; place < 90; ++place) statements.push_back(random_statement(3, place, 16384));
  for (int place = 0; place < 120; ++place) {
    statements.push_back(
        (place % 4 == 0 ? stencil_statement : everyday_statement)(3, place, 1 << 20));
  }
  const workspace memory(core::memory_kind::host, statements);
  for (const statement& work : statements) {
    EXPECT_NO_THROW(run_checked(work, memory)) << work.command;
  }
}

TEST(LayoutTools, TheCheckerRefusesWrongAndMissingResults) {
  const std::pair<const char*, const char*> wanted_and_run[] = {
      {"33x33 --permute 1,0", "33x33"},
      {"33x33 --sum 0 --type float16", "33x33 --sum 1 --type float16"},
      {"999x33 --sum 0", "999x33 --slice 1: --sum 0"},
      {"33x33 --cumsum 1 --type uint8", "33x33 --flip 1 --cumsum 1 --type uint8"},
      {"1000", "999"},
      {"33x33 --box 1,1", "33x33 --star 1,1"},
      {"33x33 --plus-amax 1", "33x33 --plus-amax 0"},
  };
  for (const auto& [wanted, run] : wanted_and_run) {
    const statement work = parsed(wanted);
    const workspace memory(core::memory_kind::host, {&work, 1});
    memory.fill_inputs(work);
    memory.poison_result(work);
    memory.run(parsed(run));
    EXPECT_THROW(check_result(work, memory, expected_samples(work)), std::runtime_error) << wanted;
  }
}

TEST(LayoutTools, TheSummaryListsTheSlowestAndTheFailed) {
  const std::string plan = "  tiled kernel: why\n";
  const sweep_results results = {"a GPU",
                                 1,
                                 3e12,
                                 {{.command = "1", .plan = plan, .share = 0.9},
                                  {.command = "2", .plan = plan, .share = 0.3},
                                  {.command = "3", .plan = plan, .share = 0.8},
                                  {.command = "4", .plan = plan, .failure = "a \"bad\" one"}}};
  std::ostringstream summary;
  print_summary(summary, results, 1);
  EXPECT_THAT(summary.str(), testing::ContainsRegex("0.30 +tiled +./dev layout 2\n\n"));
  EXPECT_THAT(summary.str(), testing::ContainsRegex("all +3 +0.80 +0.30 +1\n"));
  EXPECT_THAT(summary.str(), HasSubstr("FAILED ./dev layout 4"));
  std::ostringstream json;
  print_json(json, results);
  EXPECT_THAT(json.str(), HasSubstr(R"("failure": "a \u0022bad\u0022 one")"));
}

}  // namespace
}  // namespace bench::layouts
