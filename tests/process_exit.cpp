// A process ends cleanly whatever it leaves to its destructors.
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>

#include "support/effects.hpp"

namespace {

TEST(ProcessExit, IsCleanWithArraysInStaticsAndThreadLocals) {
  ASSERT_TRUE(has_gpu_if_required());
  std::string program = NDCUDA_TEST_PROGRAMS_DIR "/static_lifetimes";
  const std::array<char*, 2> arguments = {program.data(), nullptr};
  // Starting CUDA takes about a second, so the fifty runs go five at a time.
  for (int batch = 0; batch < 10; ++batch) {
    std::array<pid_t, 5> children{};
    for (pid_t& child : children) {
      ASSERT_EQ(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ),
                0);
    }
    for (const pid_t child : children) {
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }
  }
}

/// What the program with an illegal access prints.
std::string report_of_fault(const std::string& setting) {
  const std::string command = setting + " '" NDCUDA_TEST_PROGRAMS_DIR "/faulty_kernel'";
  FILE* const output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string report(1000, '\0');
  report.resize(std::fread(report.data(), 1, report.size(), output));
  EXPECT_EQ(pclose(output), 0);
  return report;
}

using StickyError = OnGpu;

TEST_F(StickyError, IsExplainedAndTracedToItsKernel) {
  EXPECT_TRUE(mentions(report_of_fault("NDCUDA_SYNC=0"), {"illegal", "sticky", "NDCUDA_SYNC=1"}));
  EXPECT_TRUE(mentions(report_of_fault("NDCUDA_SYNC=1"), {"sticky", "nd_strided_sqrt_float32"}));
}

}  // namespace
