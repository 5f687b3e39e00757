// Linear algebra inside `iterate`, against the plain loop.
#include "support/loops.hpp"

#include "ndcuda/linalg.hpp"

namespace {

using LinalgInLoops = OnGpu;
using loop_matrix = nd::device_ndarray<double, 2>;

/// Small whole numbers, whose products are exact in any order.
loop_matrix digits(std::int64_t rows, std::int64_t columns) {
  return counting<nd::space::device>({rows, columns}) * 7 % 11;
}

TEST_F(LinalgInLoops, ProductsAreReplayed) {
  // These go to the kernel for small matrices, to a matrix-vector product and to cuBLAS.
  for (const auto& [size, columns] : {std::pair(4, 4), std::pair(200, 1), std::pair(96, 80)}) {
    EXPECT_TRUE(matches_plain_loop([size = size, columns = columns](looper& loop,
                                                                    std::int64_t count) {
      const loop_matrix a = digits(size, size);
      loop_matrix x = digits(size, columns);
      const auto step = [&](const nd::loop_index& k) {
        x = nd::linalg::matmul(a, x);
        x = nd::fmod(x + k, 101.0);
      };
      const nd::device_ndarray<std::int64_t, 0> end = count;
      loop(count, step);
      looper inner = loop;
      inner.until([&](auto k) { return k < end / 8; }, [&](auto) { inner(11, step); }, 50);
      return values_of(x);
    })) << size;
  }
}

TEST_F(LinalgInLoops, ProductsThatDifferAndFactorisationsAreNot) {
  for (const bool solves : {false, true}) {
    const auto program = [&](looper& loop, std::int64_t count) {
      const loop_matrix a = digits(40, 40) + 500 * nd::eye<double>(40);
      loop_matrix x = digits(40, 40);
      int step = 0;
      loop(std::min<std::int64_t>(count, 12), [&](auto) {
        if (solves) {
          x = nd::linalg::solve(a, x);
        } else {
          x = step++ % 2 == 0 ? nd::linalg::matmul(a, x) : nd::linalg::matmul(nd::transpose(a), x);
        }
      });
      return values_of(x);
    };
    EXPECT_TRUE(matches_plain_loop(program, replay::impossible)) << solves;
  }
}

}  // namespace
