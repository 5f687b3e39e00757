// Fixtures that run one test body in several memory spaces.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>

#include "host/small_statement.hpp"
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

/// A test that does less without a GPU asserts this, so that NDCUDA_REQUIRE_GPU can forbid it.
inline testing::AssertionResult has_gpu_if_required() {
  const char* const setting = std::getenv("NDCUDA_REQUIRE_GPU");
  const std::string_view value = setting == nullptr ? "" : setting;
  if (value.empty() || value == "0" || nd::gpu_available()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "NDCUDA_REQUIRE_GPU is set, but there is no usable GPU";
}

/// Skips when there is no GPU, or fails if one is required.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(has_gpu_if_required());
    if (!nd::gpu_available()) GTEST_SKIP() << "needs a GPU";
  }
};

/// As `OnGpu` for every space but host. Small statements are scheduled too, as the GPU's are.
template <class Space>
class InSpace
    : public std::conditional_t<std::is_same_v<Space, nd::space::host>, testing::Test, OnGpu> {
  nd::detail::scheduled_scope scheduled_;
};

// The linter would read the same lines again for each space.
#ifdef __clang_analyzer__
using BothProcessors = testing::Types<nd::space::device>;
using AllSpaces = testing::Types<nd::space::host>;
using SpacesWithElements = testing::Types<nd::space::managed>;
#else
using BothProcessors = testing::Types<nd::space::host, nd::space::device>;
using AllSpaces =
    testing::Types<nd::space::host, nd::space::device, nd::space::pinned, nd::space::managed>;
using SpacesWithElements = testing::Types<nd::space::host, nd::space::managed>;
#endif
