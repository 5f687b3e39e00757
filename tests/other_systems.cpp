// Drivers, GPUs and platforms unlike the one at hand. See programs/other_system.cpp.
#include "support/programs.hpp"
#include "support/spaces.hpp"

namespace {

std::string failures_on(const char* system) { return output_of("", "other_system", system); }

TEST(OtherSystems, AnOldDriverIsNamed) { EXPECT_EQ(failures_on("old_driver"), ""); }

TEST(OtherSystems, AScopeLeavesTheFirstGpuAlone) { EXPECT_EQ(failures_on("second_gpu_scope"), ""); }

using OtherSystemsOnGpu = OnGpu;

TEST_F(OtherSystemsOnGpu, WorkOnTheSecondGpuLeavesTheFirstAlone) {
  EXPECT_EQ(failures_on("second_gpu_work"), "");
}

TEST_F(OtherSystemsOnGpu, TheCpuWaitsForEveryKernelWhereManagedMemoryIsNotShared) {
  EXPECT_EQ(failures_on("exclusive_managed"), "");
}

TEST_F(OtherSystemsOnGpu, KernelsReachRegisteredMemoryAtItsOwnAddress) {
  EXPECT_EQ(failures_on("registered_elsewhere"), "");
}

}  // namespace
