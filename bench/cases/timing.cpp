#include "cases/timing.hpp"

#include <algorithm>
#include <chrono>

namespace bench {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double wall_seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::array<double, 2> medians_in_turn(const std::function<double()>& first,
                                      const std::function<double()>& second) {
  std::vector<double> of_first;
  std::vector<double> of_second;
  for (int batch = 0; batch < batches; ++batch) {
    of_first.push_back(first());
    of_second.push_back(second());
  }
  return {median(of_first), median(of_second)};
}

}  // namespace bench
