// The singular value decomposition.
#include "linalg/stacks.hpp"

namespace ndcuda::detail::algebra {
namespace {

constexpr std::int64_t max_jacobi_order = 32;

/// Where the decomposition of matrices with at least as many rows as columns goes.
template <class T>
struct tall_svd {
  device_view<T, 3> u;
  device_view<real_of<T>, 2> values;
  device_view<T, 3> vh;

  bool wants_vectors() const { return u.size() != 0; }
};

/// Small matrices, all at once. Returns whether every one converged.
template <class T>
bool svd_together(const solver_lease& solver, const char* operation, matrix_stack<T>& a,
                  const tall_svd<T>& result) {
  const auto query =
      routine_for<T>(cusolverDnSgesvdjBatched_bufferSize, cusolverDnDgesvdjBatched_bufferSize,
                     cusolverDnCgesvdjBatched_bufferSize, cusolverDnZgesvdjBatched_bufferSize);
  const auto decompose = routine_for<T>(cusolverDnSgesvdjBatched, cusolverDnDgesvdjBatched,
                                        cusolverDnCgesvdjBatched, cusolverDnZgesvdjBatched);
  const int m = a.rows();
  const int n = a.columns();
  const auto mode = result.wants_vectors() ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  matrix_stack<T> u(a.count(), m, m);
  matrix_stack<T> v(a.count(), n, n);
  status_codes status(a.count());
  in_groups(a.count(), max_group, [&](std::int64_t first, int size) {
    real_of<T>* const values = result.values.data() + first * n;
    int items = 0;
    solver.check(query(solver.handle, mode, m, n, a.at(first), m, values, u.at(first), m,
                       v.at(first), n, &items, solver.jacobi, size));
    const workspace scratch(static_cast<std::size_t>(items) * sizeof(T));
    enqueue(
        [&](cudaStream_t) {
          solver.check_call(decompose(solver.handle, mode, m, n, a.at(first), m, values,
                                      u.at(first), m, v.at(first), n,
                                      static_cast<blas_t<T>*>(scratch.data()), items,
                                      status.at(first), solver.jacobi, size));
        },
        a.written(), u.written(), v.written(), writes(result.values), status.written(),
        scratch.written());
  });
  if (status.first_failure(operation)) return false;
  if (result.wants_vectors()) {
    ndcuda::copy(result.u, view(u.matrices(), all(), all(), range(0, result.u.shape(2))));
    result.vh = conj(swapaxes(v.matrices(), 1, 2));
  }
  return true;
}

template <class T>
void svd_in_turn(const solver_lease& solver, const factorisation& call, matrix_stack<T>& a,
                 const tall_svd<T>& result) {
  const int m = a.rows();
  const int n = a.columns();
  const cudaDataType type = a.type();
  const cudaDataType real_type = cuda_type(dtype_of<real_of<T>>);
  // LAPACK's letters for all of the vectors, some, and none.
  const signed char job = !result.wants_vectors() ? 'N' : result.u.shape(2) == m ? 'A' : 'S';
  matrix_stack<T> u(a.count(), m, result.u.shape(2));
  matrix_stack<T> vh(a.count(), result.vh.shape(1), n);
  status_codes status(a.count());
  auto buffers = solver_buffers::sized_by(solver, [&](auto... bytes) {
    return cusolverDnXgesvd_bufferSize(solver.handle, solver.params, job, job, m, n, type, a.at(0),
                                       m, real_type, result.values.data(), type, u.at(0), m, type,
                                       vh.at(0), n, type, bytes...);
  });
  enqueue(
      [&](cudaStream_t) {
        for (std::int64_t i = 0; i < a.count(); ++i) {
          solver.check_call(
              cusolverDnXgesvd(solver.handle, solver.params, job, job, m, n, type, a.at(i), m,
                               real_type, result.values.data() + i * n, type, u.at(i), m, type,
                               vh.at(i), n, type, buffers.device.data(), buffers.device.size(),
                               buffers.host.data(), buffers.host.size(), status.at(i)));
        }
      },
      a.written(), u.written(), vh.written(), writes(result.values), status.written(),
      buffers.device.written());
  if (const auto failed = status.first_failure(call.name())) {
    call.fail(failed->matrix, "has singular values that did not converge");
  }
  ndcuda::copy(result.u, u.matrices());
  ndcuda::copy(result.vh, vh.matrices());
}

template <class T>
void decompose_tall(const factorisation& call, const expr<T, 3>& a, const tall_svd<T>& result) {
  check_matrix_size_fits(call.name(), a.shape(1), std::max(a.shape(2), result.u.shape(2)));
  const solver_lease solver(call.name());
  const auto attempt = [&](bool is_batched) {
    matrix_stack<T> work(a);
    const range_scaling scaling(call, work.components());
    if (!is_batched) {
      svd_in_turn(solver, call, work, result);
    } else if (!svd_together(solver, call.name(), work, result)) {
      return false;
    }
    scaling.undo(result.values);
    return true;
  };
  // The batched routine's Jacobi iteration gives up on some matrices that the other can do.
  if (!attempt(call.count() > 1 && a.shape(1) <= max_jacobi_order)) attempt(false);
}

}  // namespace

void find_singular_values(const array_ref& u, const array_ref& values, const array_ref& vh,
                          const node_ptr& a) {
  const factorisation call("svd", shape_of(*a));
  with_type(u.type, [&]<class T>(T) {
    const auto left = result_stack<T>(u);
    const auto found = result_view<real_of<T>>(values, {call.count(), values.shape.back()});
    const auto right = result_stack<T>(vh);
    if (found.size() == 0) {
      for (const auto& basis : {left, right}) basis = eye<T>({basis.shape(1), basis.shape(2)});
    } else if (left.shape(1) >= right.shape(2)) {
      decompose_tall<T>(call, as_stack<T>(a), {left, found, right});
    } else {
      // cuSOLVER takes no wide matrix, but aᵀ = vhᵀ s uᵀ is tall.
      decompose_tall<T>(call, swapaxes(as_stack<T>(a), 1, 2),
                        {swapaxes(right, 1, 2), found, swapaxes(left, 1, 2)});
    }
  });
}

}  // namespace ndcuda::detail::algebra
