#include "base/threads.hpp"

#include <pthread.h>

#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ndcuda::detail {
namespace {

// OpenMP would wait for ever for the threads that it had before a fork. The program itself may have
// started those, so this cannot wait for our first use of them.
constinit bool is_forked = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });

}  // namespace

int available_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

void run_side_by_side(int count, const std::function<void(int)>& visit) {
  if (is_forked) {
    std::vector<std::jthread> others;
    for (int number = 1; number < count; ++number) others.emplace_back(std::cref(visit), number);
    return visit(0);
  }
#pragma omp parallel for num_threads(count) schedule(static, 1)
  for (int number = 0; number < count; ++number) visit(number);
}

}  // namespace ndcuda::detail
