// The table of NDCUDA_PROFILE. See programs/profiled.cpp.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <string>

#include "profile/formulas.hpp"
#include "profile/report.hpp"
#include "support/programs.hpp"
#include "support/spaces.hpp"

namespace {

using testing::HasSubstr;

std::string profile_of(const std::string& scenario, const std::string& setting = "1") {
  return output_of("NDCUDA_PROFILE=" + setting, "profiled", scenario + " 2>&1");
}

struct printed_row {
  std::string gpu_ms, calls, each, of_copy, cpu_ms, compile_ms, temporaries, waits, rest;
};

/// The row that names the line which the program printed after `label`.
printed_row row_at(const std::string& output, const std::string& label) {
  std::string place;
  std::istringstream(output.substr(output.find(label + " at ") + label.size() + 4)) >> place;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    printed_row row;
    std::string where;
    cells >> row.gpu_ms >> row.calls >> row.each >> row.of_copy >> row.cpu_ms >> row.compile_ms >>
        row.temporaries >> row.waits >> where >> std::ws;
    if (where == place && std::getline(cells, row.rest)) return row;
  }
  ADD_FAILURE() << "no row for " << label << " in:\n" << output;
  return {};
}

TEST(Profile, NamesEachStatementsLine) {
  const std::string output = profile_of("host");
  const printed_row math = row_at(output, "math");
  EXPECT_EQ(math.calls, "3");
  EXPECT_EQ(math.gpu_ms, "-");
  EXPECT_EQ(math.temporaries, "-");
  EXPECT_THAT(math.rest, testing::StartsWith("(64, 64)"));
  EXPECT_THAT(math.rest, testing::EndsWith("host: float32 a = sqrt(b) * s + (b - a) * a"));
  EXPECT_EQ(row_at(output, "rows").calls, "4");
  EXPECT_THAT(row_at(output, "rows").rest, testing::StartsWith("up to (4, 64)"));
  EXPECT_EQ(row_at(output, "overlap").temporaries, "1");
}

TEST(Profile, DoesWithoutAddr2line) {
  const std::string output = output_of("PATH=/nowhere NDCUDA_PROFILE=1", "profiled", "host 2>&1");
  EXPECT_THAT(output, HasSubstr("host: float32 a = sqrt(b)"));
  EXPECT_THAT(output, HasSubstr("addr2line in PATH"));
}

TEST(Profile, IsOffUnlessAskedFor) {
  EXPECT_THAT(profile_of("host", "0"), testing::Not(HasSubstr("calls")));
  EXPECT_THAT(profile_of("host", "maybe"), HasSubstr("NDCUDA_PROFILE is \"maybe\""));
}

TEST(Profile, HasBoundedRowsButCountsEveryCall) {
  const std::string output = profile_of("many");
  EXPECT_THAT(output, HasSubstr("had no room"));
  EXPECT_THAT(output, HasSubstr("quicker rows"));
  EXPECT_THAT(output, testing::ContainsRegex(" 16385 [^\n]* all\n"));
  EXPECT_LT(std::ranges::count(output, '\n'), 110);
}

TEST(Profile, PutsTheSlowestFirstAndExplainsLoops) {
  std::array<nd::detail::profile_row, 4> rows;
  const auto set = [&](std::size_t number, const char* subject, double gpu_seconds) {
    rows.at(number).subject = subject;
    rows.at(number).totals.calls = 2;
    rows.at(number).totals.gpu_seconds = gpu_seconds;
    rows.at(number).totals.bytes = 1e9;
  };
  set(0, "quick", 0.003);
  set(1, "slow", 0.002);
  set(2, "slow", 0.002);
  set(3, "iterate stayed a plain loop because it waits", 0);
  rows[3].is_loop = true;
  rows[3].totals.plain_steps = 40;
  EXPECT_THAT(nd::detail::profile_report(rows, 2e12),
              testing::ContainsRegex("4.000 +4 +1000.0 +25% [^\n]*slow\n +3.000 +2 +1500.0 +17% "
                                     "[^\n]*quick\n.*because it waits; calls: 2, plain steps: 40"));
}

TEST(Profile, CountsEachElementOnce) {
  auto a = nd::host_ndarray<float, 2>::from_shape({100, 10});
  auto b = a;
  const auto bytes_of = [](auto&& destination, const auto& value) {
    return nd::detail::bytes_moved_by(std::array{nd::detail::assignment_into(destination, value)});
  };
  EXPECT_EQ(bytes_of(b, a * a + b), 3 * 4000);
  EXPECT_EQ(bytes_of(b, nd::view(a, 0)), 4000 + 40);
  EXPECT_EQ(bytes_of(nd::view(b, nd::all(), 0), nd::sum(a, 1)), 400 + 4000);
  const auto low = nd::range(0, -1);
  EXPECT_EQ(bytes_of(nd::view(b, low), nd::view(a, low) + nd::view(a, nd::range(1, nd::none))),
            3960 + 4000);
  EXPECT_EQ(bytes_of(nd::view(b, 0), nd::take(a, nd::arange<int>(10))), 40 + 40);
}

using ProfileOnGpu = OnGpu;

TEST_F(ProfileOnGpu, CoversEveryKindOfCall) {
  const std::string output = profile_of("gpu");
  const printed_row math = row_at(output, "math");
  EXPECT_NE(math.gpu_ms, "-");
  EXPECT_THAT(math.of_copy, testing::EndsWith("%"));
  EXPECT_NE(math.compile_ms, "-");
  EXPECT_EQ(math.waits, "-");
  EXPECT_EQ(row_at(output, "overlap").temporaries, "1");
  EXPECT_EQ(row_at(output, "item").waits, "1");
  EXPECT_THAT(row_at(output, "item").rest, HasSubstr("item: float32 sum(a)"));
  EXPECT_EQ(row_at(output, "copy").waits, "1");
  EXPECT_EQ(row_at(output, "synchronize").waits, "1");
  EXPECT_THAT(output, HasSubstr("launch: clear"));
  EXPECT_THAT(row_at(output, "recorded").rest, HasSubstr("recorded: int32 a = a * s"));
  EXPECT_THAT(output, testing::ContainsRegex("[0-9] +500 [^\n]*graph::launch"));
}

}  // namespace
