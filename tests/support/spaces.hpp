// Fixtures that run one test body in several memory spaces.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

/// Skips when there is no GPU.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!nd::gpu_available()) GTEST_SKIP() << "needs a GPU";
  }
};

/// Skips every space but host when there is no GPU.
template <class Space>
class InSpace
    : public std::conditional_t<std::is_same_v<Space, nd::space::host>, testing::Test, OnGpu> {};

// The linter would read the same lines again for each space.
#ifdef __clang_analyzer__
using BothProcessors = testing::Types<nd::space::device>;
using AllSpaces = testing::Types<nd::space::host>;
#else
using BothProcessors = testing::Types<nd::space::host, nd::space::device>;
using AllSpaces =
    testing::Types<nd::space::host, nd::space::device, nd::space::pinned, nd::space::managed>;
#endif
