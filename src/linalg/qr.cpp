// The QR factorisation, by Householder reflections.
#include "linalg/stacks.hpp"

namespace ndcuda::detail::algebra {
namespace {

/// Leaves R in the first `columns` columns, with the reflections below it and in `scales`.
template <class T>
void find_reflections(const solver_lease& solver, matrix_stack<T>& a, int columns,
                      matrix_stack<T>& scales, status_codes& status) {
  const int m = a.rows();
  const cudaDataType type = a.type();
  auto buffers = solver_buffers::sized_by(solver, [&](auto... bytes) {
    return cusolverDnXgeqrf_bufferSize(solver.handle, solver.params, m, columns, type, a.at(0), m,
                                       type, scales.at(0), type, bytes...);
  });
  enqueue(
      [&](cudaStream_t) {
        for (std::int64_t i = 0; i < a.count(); ++i) {
          solver.check_call(
              cusolverDnXgeqrf(solver.handle, solver.params, m, columns, type, a.at(i), m, type,
                               scales.at(i), type, buffers.device.data(), buffers.device.size(),
                               buffers.host.data(), buffers.host.size(), status.at(i)));
        }
      },
      a.written(), scales.written(), status.written(), buffers.device.written());
}

/// Replaces the reflections by the first `columns` columns of Q.
template <class T>
void expand_reflections(const solver_lease& solver, matrix_stack<T>& a, int columns,
                        matrix_stack<T>& scales, status_codes& status) {
  const auto query = routine_for<T>(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize,
                                    cusolverDnCungqr_bufferSize, cusolverDnZungqr_bufferSize);
  const auto expand =
      routine_for<T>(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr);
  const int m = a.rows();
  int items = 0;
  solver.check(query(solver.handle, m, columns, scales.rows(), a.at(0), m, scales.at(0), &items));
  const workspace scratch(static_cast<std::size_t>(items) * sizeof(T));
  enqueue(
      [&](cudaStream_t) {
        for (std::int64_t i = 0; i < a.count(); ++i) {
          solver.check_call(expand(solver.handle, m, columns, scales.rows(), a.at(i), m,
                                   scales.at(i), static_cast<blas_t<T>*>(scratch.data()), items,
                                   status.at(i)));
        }
      },
      a.written(), scales.written(), status.written(), scratch.written());
}

template <class T>
void factor_qr_stack(const factorisation& call, const device_view<T, 3>& q,
                     const device_view<T, 3>& r, const node_ptr& a) {
  const std::int64_t m = q.shape(1);
  const std::int64_t n = r.shape(2);
  if (r.size() == 0) {
    q = eye<T>({m, q.shape(2)});
    return;
  }
  const std::int64_t widest = std::max(n, q.shape(2));
  check_matrix_size_fits(call.name(), m, widest);
  matrix_stack<T> work(call.count(), m, widest);
  if (widest > n) work.matrices() = T{};
  view(work.matrices(), all(), all(), range(0, n)) = as_stack<T>(a);
  matrix_stack<T> scales(call.count(), std::min(m, n), 1);
  status_codes status(call.count());
  const solver_lease solver(call.name());
  find_reflections(solver, work, static_cast<int>(n), scales, status);
  r = where(diagonal_numbers(r.shape(1), n) < 0, T{},
            view(work.matrices(), all(), range(0, r.shape(1)), range(0, n)));
  if (q.size() != 0) {
    expand_reflections(solver, work, static_cast<int>(q.shape(2)), scales, status);
    ndcuda::copy(q, view(work.matrices(), all(), all(), range(0, q.shape(2))));
  }
  status.first_failure(call.name());  // only a refused argument can fail
}

}  // namespace

void factor_qr(const array_ref& q, const array_ref& r, const node_ptr& a) {
  const factorisation call("qr", shape_of(*a));
  with_type(r.type,
            [&]<class T>(T) { factor_qr_stack(call, result_stack<T>(q), result_stack<T>(r), a); });
}

}  // namespace ndcuda::detail::algebra
