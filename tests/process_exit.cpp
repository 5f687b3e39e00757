// A process forks and ends cleanly, whatever it leaves to its destructors.
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

#include "support/effects.hpp"
#include "support/programs.hpp"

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

TEST(ForkedChild, UsesHostArraysAndIsRefusedTheGpu) {
  ASSERT_TRUE(has_gpu_if_required());
  EXPECT_EQ(output_of("OMP_NUM_THREADS=4", "forking"), "");
}

using StickyError = OnGpu;

TEST_F(StickyError, IsExplainedAndTracedToItsKernel) {
  EXPECT_TRUE(mentions(output_of("NDCUDA_SYNC=0", "faulty_kernel"),
                       {"illegal", "sticky", "NDCUDA_SYNC=1"}));
  EXPECT_TRUE(
      mentions(output_of("NDCUDA_SYNC=1", "faulty_kernel"), {"sticky", "nd_strided_sqrt_float32"}));
}

}  // namespace
