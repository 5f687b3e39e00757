// Runs the pipeline on 256 MiB, and checks its result.
#include "pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("pipeline", [&] {
    constexpr int chunks = 64;
    constexpr int chunk_size = 1 << 20;
    const nd::pinned_ndarray<float, 2> in = nd::full({chunks, chunk_size}, 9.0F);
    nd::pinned_ndarray<float, 2> out = nd::zeros_like(in);

    example::pipeline stages(chunk_size);
    stages.run(out, in);  // compiles the kernel
    out = 0;

    const auto start = std::chrono::steady_clock::now();
    stages.run(out, in);
    const float last = out(chunks - 1, chunk_size - 1);  // waits for the downloads
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - start;

    std::cout << "256 MiB up, through a kernel and down in " << taken.count() << " ms\n";
    return last == 4 && std::count(out.data(), out.data() + out.size(), 4) == out.size();
  });
}
