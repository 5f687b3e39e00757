// Runs the programs of tests/programs, for what one process cannot show.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <string>

/// What the program prints. It must succeed. `setting` may set variables for it.
inline std::string output_of(const std::string& setting, const std::string& program,
                             const std::string& argument = "") {
  const std::string command =
      setting + " '" NDCUDA_TEST_PROGRAMS_DIR "/" + program + "' " + argument;
  FILE* const output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string report;
  for (int next; (next = std::fgetc(output)) != EOF;) report += static_cast<char>(next);
  EXPECT_EQ(pclose(output), 0) << command;
  return report;
}
