// A user of ndcuda::fft. Linking is most of the test, since the transform needs a GPU.
#include <ndcuda/fft.hpp>
#include <ndcuda/ndcuda.hpp>

int main() {
  if (!ndcuda::gpu_available()) return static_cast<int>(ndcuda::fft::cached_plan_count());
  const auto spectrum = ndcuda::fft::rfft(ndcuda::ones<float>({8}));
  return ndcuda::view(spectrum, 0).item().real() == 8 ? 0 : 1;
}
