// Eigenvalues and eigenvectors of symmetric and Hermitian matrices.
#include "base/text.hpp"
#include "graph/node.hpp"
#include "linalg/stacks.hpp"

namespace ndcuda::detail::algebra {
namespace {

/// The Hermitian matrices that one triangle stands for. Some of cuSOLVER's paths read both.
template <class T>
expr<T, 3> mirrored(const expr<T, 3>& a, bool uses_lower) {
  const auto diagonal = diagonal_numbers(a.shape(1), a.shape(2));
  const auto is_given = uses_lower ? diagonal < 0 : diagonal > 0;
  if constexpr (is_complex<kernel_t<T>>) {
    return where(diagonal == 0, cast<T>(real(a)), where(is_given, a, conj(swapaxes(a, 1, 2))));
  } else {
    return where(is_given, a, swapaxes(a, 1, 2));
  }
}

/// Leaves the eigenvectors in `a`, if they are wanted.
template <class T>
void diagonalise(const solver_lease& solver, matrix_stack<T>& a,
                 const device_view<real_of<T>, 2>& values, cusolverEigMode_t mode,
                 status_codes& status) {
  constexpr cublasFillMode_t triangle = CUBLAS_FILL_MODE_UPPER;
  const int n = a.rows();
  const cudaDataType type = a.type();
  const cudaDataType real_type = cuda_type(dtype_of<real_of<T>>);
  const bool is_batched = suits_batched_routine(a.count(), n);
  // The batched routine's workspace is several times its matrices, so groups stay small.
  const std::int64_t most =
      is_batched ? std::min<std::int64_t>((1 << 24) / n / n, max_group / 8) : 1;
  std::optional<solver_buffers> buffers;
  int sized_for = 0;
  in_groups(a.count(), most, [&](std::int64_t first, int size) {
    real_of<T>* const found = values.data() + first * n;
    if (std::exchange(sized_for, size) != size) {
      auto sized = solver_buffers::sized_by(solver, [&](auto... bytes) {
        return is_batched ? cusolverDnXsyevBatched_bufferSize(
                                solver.handle, solver.params, mode, triangle, n, type, a.at(first),
                                n, real_type, found, type, bytes..., size)
                          : cusolverDnXsyevd_bufferSize(solver.handle, solver.params, mode,
                                                        triangle, n, type, a.at(first), n,
                                                        real_type, found, type, bytes...);
      });
      buffers = std::move(sized);
    }
    const auto run = [&](auto routine, auto... batch_size) {
      return routine(solver.handle, solver.params, mode, triangle, n, type, a.at(first), n,
                     real_type, found, type, buffers->device.data(), buffers->device.size(),
                     buffers->host.data(), buffers->host.size(), status.at(first), batch_size...);
    };
    enqueue(
        [&](cudaStream_t) {
          solver.check_call(is_batched ? run(cusolverDnXsyevBatched, size) : run(cusolverDnXsyevd));
        },
        a.written(), writes(values), status.written(), buffers->device.written());
  });
}

}  // namespace

void find_eigenvalues(const array_ref& values, const array_ref* vectors, const node_ptr& a,
                      char triangle) {
  const factorisation call(vectors != nullptr ? "eigh" : "eigvalsh", shape_of(*a));
  if (triangle != 'L' && triangle != 'U') {
    throw error(text(call.name(), ": the triangle must be 'L' or 'U', not '", triangle, "'"));
  }
  if (element_count(values.shape) == 0) return;
  with_type(a->type, [&]<class T>(T) {
    matrix_stack<T> work(mirrored(as_stack<T>(a), triangle == 'L'));
    const range_scaling scaling(call, work.components());
    const auto found = result_view<real_of<T>>(values, {work.count(), work.rows()});
    status_codes status(work.count());
    const solver_lease solver(call.name());
    diagonalise(solver, work, found,
                vectors != nullptr ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR, status);
    if (const auto failed = status.first_failure(call.name())) {
      call.fail(failed->matrix, "has eigenvalues that did not converge");
    }
    scaling.undo(found);
    if (vectors != nullptr) result_stack<T>(*vectors) = work.matrices();
  });
}

}  // namespace ndcuda::detail::algebra
