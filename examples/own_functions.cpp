// Draws the Mandelbrot set with one function that runs on the CPU and the GPU.
#include <cstdio>
#include <exception>
#include <iostream>

#include <ndcuda/function.hpp>
#include <ndcuda/ndcuda.hpp>

namespace nd = ndcuda;

namespace {

NDCUDA_FUNCTION(int, escape_time, (float re, float im, int limit), {
  complex<float> z = {0, 0};
  int steps = 0;
  for (; steps < limit && z.re * z.re + z.im * z.im <= 4; ++steps)
    z = z * z + complex<float>{re, im};
  return steps;
});

NDCUDA_FUNCTION(int, either, (int a, int b), { return a | b; });

template <class Space>
bool draw() {
  constexpr int limit = 64;
  const auto [y, x] = nd::indices<float>({17, 48});
  const auto steps = nd::eval<Space>(escape_time(x / 16 - 2, y / 8 - 1, limit));  // one kernel

  const auto picture = nd::to_host(nd::cast<std::int8_t>(nd::where(steps == limit, '#', ' ')));
  for (int row = 0; row < picture.shape(0); ++row) {
    for (const std::int8_t each : nd::view(picture, row)) std::cout << static_cast<char>(each);
    std::cout << '\n';
  }
  const nd::reduction bits_seen(either, 0);
  return picture(8, 32) == '#' && picture(0, 0) == ' ' && bits_seen(steps).item() == 2 * limit - 1;
}

/// CUDA source can use the GPU's own functions, but runs only there.
bool count_bits() {
  const nd::function<int(unsigned, unsigned)> distance("distance", R"(
    __device__ int distance(unsigned a, unsigned b) { return __popc(a ^ b); })");
  return nd::sum(distance(nd::arange(16), 15)).item() == 32;
}

}  // namespace

int main() try {
  if (!nd::gpu_available()) return draw<nd::space::host>() ? 0 : 1;
  return draw<nd::space::device>() && count_bits() ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "own_functions: %s\n", problem.what());
  return 1;
}
