// The `main` of a program that needs a GPU and checks its own answer.
#pragma once

#include <cstdio>
#include <exception>

#include <ndcuda/runtime.hpp>

namespace example {

/// The exit status: 0 if `program` returns true, 1 if not, and 77, a skip, without a GPU.
template <class Program>
int verdict(const char* name, const Program& program) try {
  if (!ndcuda::gpu_available()) {
    std::printf("%s: needs a GPU\n", name);
    return 77;
  }
  if (program()) return 0;
  std::fprintf(stderr, "%s: the answer is wrong\n", name);
  return 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s: %s\n", name, problem.what());
  return 1;
}

}  // namespace example
