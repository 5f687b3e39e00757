// Works before and after a fork. It exits with 0 if the child's host arrays give right results, and
// whatever needs the GPU throws there.
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <optional>
#include <string_view>

#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

namespace {

bool sums_on_every_core() {
  constexpr std::int64_t size = 1 << 22;
  const nd::host_ndarray<std::int64_t, 1> values = nd::arange(size);
  return nd::sum(values * 2).item() == size * (size - 1);
}

bool blames_fork(const std::function<void()>& use) {
  try {
    use();
  } catch (const nd::cuda_error& problem) {
    return std::string_view(problem.what()).find("fork") != std::string_view::npos;
  }
  return false;
}

struct gpu_arrays {
  bool are_refused() {
    return !nd::gpu_available() && blames_fork([&] { device += 1; }) &&
           blames_fork([&] { static_cast<void>(nd::to_host(device)); }) &&
           blames_fork([&] { pinned(0) = 1; }) && blames_fork([&] { managed(0) = 1; }) &&
           blames_fork([] { static_cast<void>(nd::eval(nd::arange(3))); }) &&
           blames_fork([&] { queue.synchronize(); });
  }

  nd::device_ndarray<int, 1> device = {1};
  nd::pinned_ndarray<int, 1> pinned = {1};
  nd::managed_ndarray<int, 1> managed = {1};
  nd::stream queue;
};

}  // namespace

int main() {
  std::optional<gpu_arrays> on_gpu;
  if (nd::gpu_available()) on_gpu.emplace().device += 1;
  if (!sums_on_every_core()) return 1;
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    if (!sums_on_every_core()) return 2;
    return !on_gpu || on_gpu->are_refused() ? 0 : 3;
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) return WIFEXITED(status) ? WEXITSTATUS(status) : 4;
  return sums_on_every_core() && (!on_gpu || on_gpu->device.item() == 2) ? 0 : 5;
}
