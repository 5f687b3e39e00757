// The Cholesky factorisation.
#include "base/text.hpp"
#include "linalg/stacks.hpp"

namespace ndcuda::detail::algebra {
namespace {

template <class T>
void cholesky_in_turn(const solver_lease& solver, matrix_stack<T>& a, status_codes& status) {
  const int n = a.rows();
  const cudaDataType type = a.type();
  auto buffers = solver_buffers::sized_by(solver, [&](auto... bytes) {
    return cusolverDnXpotrf_bufferSize(solver.handle, solver.params, CUBLAS_FILL_MODE_LOWER, n,
                                       type, a.at(0), n, type, bytes...);
  });
  enqueue(
      [&](cudaStream_t) {
        for (std::int64_t i = 0; i < a.count(); ++i) {
          solver.check_call(cusolverDnXpotrf(solver.handle, solver.params, CUBLAS_FILL_MODE_LOWER,
                                             n, type, a.at(i), n, type, buffers.device.data(),
                                             buffers.device.size(), buffers.host.data(),
                                             buffers.host.size(), status.at(i)));
        }
      },
      a.written(), status.written(), buffers.device.written());
}

template <class T>
void cholesky_together(const solver_lease& solver, matrix_stack<T>& a, status_codes& status) {
  const auto factor = routine_for<T>(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched,
                                     cusolverDnCpotrfBatched, cusolverDnZpotrfBatched);
  matrix_addresses each(a);
  enqueue(
      [&](cudaStream_t) {
        in_groups(a.count(), max_group, [&](std::int64_t first, int size) {
          solver.check_call(factor(solver.handle, CUBLAS_FILL_MODE_LOWER, a.rows(),
                                   each.from<T>(first), a.rows(), status.at(first), size));
        });
      },
      a.written(), status.written(), each.read());
}

}  // namespace

void factor_cholesky(const array_ref& lower, const node_ptr& a) {
  const factorisation call("cholesky", lower.shape);
  if (element_count(lower.shape) == 0) return;
  const std::int64_t n = lower.shape.back();
  const auto is_above = diagonal_numbers(n, n) > 0;
  with_type(lower.type, [&]<class T>(T zero) {
    matrix_stack<T> work(where(is_above, zero, as_stack<T>(a)));
    static_cast<void>(checked_magnitudes(call, work.components()));  // cuSOLVER misses some NaNs
    status_codes status(work.count());
    const solver_lease solver(call.name());
    if (suits_batched_routine(work.count(), n)) {
      cholesky_together(solver, work, status);
    } else {
      cholesky_in_turn(solver, work, status);
    }
    if (const auto failed = status.first_failure(call.name())) {
      const int pivot = failed->code - 1;
      call.fail(failed->matrix,
                text("is not positive definite: pivot ", pivot, " is zero or negative"), pivot);
    }
    // The batched routine uses the other triangle as scratch.
    result_stack<T>(lower) = where(is_above, zero, work.matrices());
  });
}

}  // namespace ndcuda::detail::algebra
