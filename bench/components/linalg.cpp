// matmul, against the cuBLAS call that one would write by hand.
#include "ndcuda/linalg.hpp"

#include <cublas_v2.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "cases/timing.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/timing.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

void check_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

struct square_products {
  int count;
  int side;
  bool transposes_b = false;
};

template <class T>
void multiply_directly(cublasHandle_t handle, const square_products& problem, const T* a,
                       const T* b, T* c) {
  constexpr cudaDataType type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_16F;
  const cublasOperation_t on_b = problem.transposes_b ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int n = problem.side;
  const std::int64_t step = std::int64_t{n} * n;
  const float one = 1;
  const float zero = 0;
  check_cublas(problem.count == 1
                   ? cublasGemmEx(handle, on_b, CUBLAS_OP_N, n, n, n, &one, b, type, n, a, type, n,
                                  &zero, c, type, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT)
                   : cublasGemmStridedBatchedEx(handle, on_b, CUBLAS_OP_N, n, n, n, &one, b, type,
                                                n, step, a, type, n, step, &zero, c, type, n, step,
                                                problem.count, CUBLAS_COMPUTE_32F,
                                                CUBLAS_GEMM_DEFAULT));
}

template <class T>
measurement compare_products(const square_products& problem) {
  const auto [i, y, x] = nd::indices<float>({problem.count, problem.side, problem.side});
  const nd::device_ndarray<T, 3> a = nd::sin(x + 3 * y + i) / 8;
  const nd::device_ndarray<T, 3> b = nd::cos(5 * x - y - i) / 8;
  const auto right = nd::swapaxes(b, 1, problem.transposes_b ? 2 : 1);
  auto c = nd::device_ndarray<T, 3>::from_shape(a.shape());

  cublasHandle_t handle = nullptr;
  check_cublas(cublasCreate(&handle));
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  const auto direct = [&] { multiply_directly(handle, problem, a.data(), b.data(), c.data()); };
  direct();
  if (!nd::allclose(c, nd::linalg::matmul(a, right), 1e-2, 1e-2)) {
    throw std::runtime_error("matmul and cuBLAS differ");
  }

  const auto [theirs, ours] = medians_in_turn(
      [&] { return nd::measure(direct).seconds; },
      [&] { return nd::measure([&] { nd::linalg::matmul_into(c, a, right); }).seconds; });
  const std::string side = std::to_string(problem.side);
  return compare_times("(" + std::to_string(problem.count) + ", " + side + ", " + side + ")", ours,
                       theirs, 1.05, microseconds);
}

template <class T>
void add_products(const std::string& name, const square_products& problem) {
  add_row({"matmul, against a direct cuBLAS call", true}, "matmul/" + name,
          [=] { return compare_products<T>(problem); });
}

}  // namespace

void add_linalg_rows() {
  add_products<float>("float", {1, 4096});
  add_products<nd::half>("half", {1, 8192});
  add_products<float>("float_transposed", {1, 4096, true});
  add_products<float>("float_batch", {256, 256});
  add_products<nd::half>("half_batch_transposed", {64, 1024, true});
  for (const int side : {3, 8, 32}) {
    const std::string size = std::to_string(side) + "x" + std::to_string(side);
    const int count = 20'000'000 / (side * side);
    add_products<float>("float_" + size, {count, side});
    add_products<nd::half>("half_" + size, {count, side});
  }
}

}  // namespace bench
