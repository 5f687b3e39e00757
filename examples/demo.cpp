// Finds the edges in a photograph with ndcuda and with xtensor, and compares the two.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <exception>

#include <ndcuda/xtensor.hpp>

#include "photograph.hpp"

namespace nd = ndcuda;

namespace {

// The size of the gradient, transposed. Nothing runs until this is assigned, and then one kernel.
auto edges(const nd::operand auto& photo) {
  const auto u = nd::transpose(photo);
  auto mid = nd::range(1, -1);
  const auto dx = nd::view(u, nd::range(2, nd::none), mid) - nd::view(u, nd::range(0, -2), mid);
  const auto dy = nd::view(u, mid, nd::range(2, nd::none)) - nd::view(u, mid, nd::range(0, -2));
  return nd::sqrt(dx * dx + dy * dy);
}

image edges_by_xtensor(const image& photo) {
  const auto none = xt::placeholders::_;
  const auto u = xt::transpose(photo);
  auto mid = xt::range(1, -1);
  const auto dx = xt::view(u, xt::range(2, none), mid) - xt::view(u, xt::range(0, -2), mid);
  const auto dy = xt::view(u, mid, xt::range(2, none)) - xt::view(u, mid, xt::range(0, -2));
  return xt::sqrt(dx * dx + dy * dy);
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  nd::synchronize();
  const auto taken = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(taken).count();
}

double median_milliseconds(const auto& work) {
  std::array<double, 5> times{};
  for (double& time : times) time = milliseconds(work);
  std::ranges::sort(times);
  return times[2];
}

template <class Space>
bool run(const image& photo) {
  const nd::ndarray<float, 2, Space> u = nd::to<Space>(photo);
  nd::ndarray<float, 2, Space> result;
  const double first_use = milliseconds([&] { result = edges(u); });
  const double statement = median_milliseconds([&] { result = edges(u); });

  image ours;
  image theirs;
  const double round_trip =
      median_milliseconds([&] { ours = nd::to_xtensor(edges(nd::to<Space>(photo))); });
  const double reference = median_milliseconds([&] { theirs = edges_by_xtensor(photo); });

  std::printf("%10.3f ms  xtensor, on one core\n", reference);
  std::printf("%10.3f ms  ndcuda, the statement alone\n", statement);
  std::printf("%10.3f ms  ndcuda, with the copies from xtensor and back\n", round_trip);
  std::printf("%10.3f ms  ndcuda, the first use, when a GPU compiles or loads the kernel\n",
              first_use);

  const bool agree = ours.shape() == theirs.shape() &&
                     xt::all(xt::isclose(ours, theirs, 1e-5, 1e-6, /*equal_nan=*/true));
  std::puts(agree ? "The results agree." : "The results DIFFER.");
  return agree;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) {
    std::fputs("Usage: demo [FILE.npy]\n", stderr);
    return 2;
  }
  const image photo = argc == 2 ? load_photograph(argv[1]) : synthetic_image();
  std::printf("Edges of %s, %zu x %zu, %s.\n", argc == 2 ? argv[1] : "a synthetic image",
              photo.shape(0), photo.shape(1),
              nd::gpu_available() ? "on the GPU" : "on host arrays, because there is no GPU");
  const bool agree =
      nd::gpu_available() ? run<nd::space::device>(photo) : run<nd::space::host>(photo);
  return agree ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "demo: %s\n", problem.what());
  return 1;
}
