// A process ends cleanly whatever it leaves to its destructors.
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

namespace {

TEST(ProcessExit, IsCleanWithArraysInStaticsAndThreadLocals) {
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

}  // namespace
