// Searches the tile and block sizes of a transpose. A file name as the argument keeps the results.
#include <iostream>

#include <ndcuda/ndcuda.hpp>
#include <ndcuda/tune.hpp>

#include "verdict.hpp"

namespace nd = ndcuda;

namespace {

constexpr const char* source = R"(
__global__ void transpose(nd::kernel_view<float, 2> out, nd::kernel_view<const float, 2> in) {
  __shared__ float tile[TILE][TILE + PAD];
  const int x = threadIdx.x, top = blockIdx.y * TILE, left = blockIdx.x * TILE;
#pragma unroll
  for (int step = 0; step < TILE; step += ROWS) {
    const int y = step + threadIdx.y;
    if (in.contains(top + y, left + x)) tile[y][x] = in(top + y, left + x);
  }
  __syncthreads();
#pragma unroll
  for (int step = 0; step < TILE; step += ROWS) {
    const int y = step + threadIdx.y;
    if (out.contains(left + y, top + x)) out(left + y, top + x) = tile[x][y];
  }
})";

using signature = void(nd::kernel_view<float, 2>, nd::kernel_view<const float, 2>);

}  // namespace

int main(int argc, char** argv) {
  return example::verdict("tune_transpose", [&] {
    constexpr int side = 8192;
    const nd::device_ndarray<float, 2> in =
        nd::reshape_view(nd::sin(nd::arange<float>(side * side)), {side, side});
    nd::device_ndarray<float, 2> out = nd::zeros_like(in);

    nd::tuning_options options;
    options.defines = {{"TILE", {16, 32, 64}}, {"ROWS", {4, 8, 32}}, {"PAD", {0, 1}}};
    options.restriction = [](const nd::tuning_variant& v) { return v["ROWS"] <= v["TILE"]; };
    options.config = [&](const nd::tuning_variant& v) {
      return nd::launch_config::covering(in.shape(), {v["TILE"], v["ROWS"]},
                                         {v["TILE"], v["TILE"]});
    };
    options.reference = [&] { out = nd::transpose(in); };
    options.timing.bytes = 2 * in.size() * 4;
    if (argc > 1) options.file = argv[1];

    const auto tuned = nd::tune<signature>(source, "transpose", options, out, in);
    std::cout << tuned.table << '\n';
    std::cout << tuned.table.best().variant << ": "
              << nd::measure([&] { tuned.best(out, in); }, options.timing) << '\n';
    const bool is_right = nd::all(out == nd::transpose(in)).item();
    std::cout << "nd::transpose: " << nd::measure(options.reference, options.timing) << '\n';
    return is_right;
  });
}
