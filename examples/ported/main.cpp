// Runs one source's two builds, against xtensor and against ndcuda, and prints their times.
#include <chrono>
#include <cmath>
#include <cstdio>

#include "../verdict.hpp"
#include "plate.hpp"

namespace {

plate_report timed(const char* name, plate_report (*program)(std::size_t, int)) {
  const auto start = std::chrono::steady_clock::now();
  const plate_report report = program(2048, 100);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  std::printf("%-32s %8.1f ms   mean %.6f, gradient %.6f, hot share %.6f\n", name, taken.count(),
              report.mean_heat, report.steepest_gradient, report.hot_share);
  return report;
}

bool is_close(double a, double b) { return std::abs(a - b) <= 1e-9 * std::abs(b); }

}  // namespace

int main() {
  return example::verdict("ported", [] {
    const plate_report theirs = timed("xtensor", with_xtensor::cool_plate);
    timed("ndcuda, with CUDA's start", with_ndcuda::cool_plate);
    const plate_report ours = timed("ndcuda", with_ndcuda::cool_plate);
    return is_close(ours.mean_heat, theirs.mean_heat) &&
           is_close(ours.steepest_gradient, theirs.steepest_gradient) &&
           is_close(ours.hot_share, theirs.hot_share);
  });
}
