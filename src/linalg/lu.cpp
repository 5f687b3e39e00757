// solve and inv, by LU factorisation with row pivoting.
#include <numeric>

#include "base/text.hpp"
#include "linalg/stacks.hpp"
#include "ndcuda/indexing.hpp"

namespace ndcuda::detail::algebra {
namespace {

constexpr int max_batched_right_sides = 65535;

// getrs swaps rows one after another, which from here on takes longer than one more wait.
constexpr int min_order_to_permute = 128;

/// Factorises one matrix after another, and calls `then(matrix, pivots)` with each one's factors.
/// Gives the last pivots.
template <class T, class Then, class... Uses>
device_ndarray<std::int64_t, 1> factor_in_turn(const solver_lease& solver, matrix_stack<T>& a,
                                               status_codes& status, const Then& then,
                                               const Uses&... others) {
  const int n = a.rows();
  const cudaDataType type = a.type();
  auto buffers = solver_buffers::sized_by(solver, [&](auto... bytes) {
    return cusolverDnXgetrf_bufferSize(solver.handle, solver.params, n, n, type, a.at(0), n, type,
                                       bytes...);
  });
  auto pivots = device_ndarray<std::int64_t, 1>::from_shape({n});
  enqueue(
      [&](cudaStream_t) {
        for (std::int64_t i = 0; i < a.count(); ++i) {
          solver.check_call(cusolverDnXgetrf(solver.handle, solver.params, n, n, type, a.at(i), n,
                                             pivots.data(), type, buffers.device.data(),
                                             buffers.device.size(), buffers.host.data(),
                                             buffers.host.size(), status.at(i)));
          then(i, pivots.data());
        }
      },
      a.written(), status.written(), buffers.device.written(), writes(pivots), others...);
  return pivots;
}

/// `x` holds the right-hand sides. If there is one `a`, they all share its factors.
template <class T>
void solve_in_turn(const char* operation, matrix_stack<T>& a, matrix_stack<T>& x,
                   status_codes& status) {
  const solver_lease solver(operation);
  const int n = a.rows();
  auto unused_status = device_ndarray<int, 0>::from_shape({});
  const std::int64_t right_sides = x.count() / a.count() * x.columns();
  const auto substitute = [&](std::int64_t i, const std::int64_t* pivots) {
    in_groups(right_sides, max_blas_extent / n, [&](std::int64_t first, int size) {
      solver.check_call(cusolverDnXgetrs(solver.handle, solver.params, CUBLAS_OP_N, n, size,
                                         a.type(), a.at(i), n, pivots, a.type(),
                                         x.at(i) + first * n, n, unused_status.data()));
    });
  };
  std::ignore = factor_in_turn(solver, a, status, substitute, x.written(), writes(unused_status));
}

template <class T>
void solve_together(const char* operation, matrix_stack<T>& a, matrix_stack<T>& x,
                    status_codes& status) {
  const auto factor = routine_for<T>(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched,
                                     cublasZgetrfBatched);
  const auto substitute = routine_for<T>(cublasSgetrsBatched, cublasDgetrsBatched,
                                         cublasCgetrsBatched, cublasZgetrsBatched);
  const int n = a.rows();
  matrix_addresses each_a(a);
  matrix_addresses each_x(x);
  auto pivots = device_ndarray<int, 2>::from_shape({std::min(a.count(), max_group), n});
  const blas_lease blas(operation);
  enqueue(
      [&](cudaStream_t stream) {
        cublasHandle_t handle = blas.on(stream);
        in_groups(a.count(), max_group, [&](std::int64_t first, int size) {
          check_queued(
              factor(handle, n, each_a.from<T>(first), n, pivots.data(), status.at(first), size),
              operation);
          int unused_status = 0;
          check_queued(substitute(handle, CUBLAS_OP_N, n, x.columns(), each_a.from<T>(first), n,
                                  pivots.data(), each_x.from<T>(first), n, &unused_status, size),
                       operation);
        });
      },
      a.written(), x.written(), status.written(), each_a.read(), each_x.read(), writes(pivots),
      blas.written());
}

void refuse_if_singular(const factorisation& call, const status_codes& status) {
  if (const auto failed = status.first_failure(call.name())) {
    const int pivot = failed->code - 1;
    call.fail(failed->matrix, text("is singular: pivot ", pivot, " is zero"), pivot);
  }
}

/// Where each row comes from, after LAPACK's swaps, which count from 1.
host_ndarray<std::int64_t, 1> row_order(const host_ndarray<std::int64_t, 1>& pivots) {
  auto rows = host_ndarray<std::int64_t, 1>::from_shape(pivots.shape());
  std::iota(rows.data(), rows.data() + rows.size(), 0);
  for (std::int64_t i = 0; i < rows.size(); ++i) std::swap(rows(i), rows(pivots(i) - 1));
  return rows;
}

/// For one matrix. The copy of the right-hand sides also puts their rows in order.
template <class T>
matrix_stack<T> solved_by_triangles(const factorisation& call, matrix_stack<T>& a,
                                    const expr<T, 3>& right_sides, status_codes& status) {
  const auto pivots = factor_in_turn(solver_lease(call.name()), a, status, [](auto...) {});
  refuse_if_singular(call, status);
  matrix_stack<T> x(take(right_sides, to_device(row_order(to_host(pivots))), 1));

  const auto trsm = routine_for<T>(cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm);
  const int n = a.rows();
  alignas(16) const T one = 1;
  const blas_lease blas(call.name());
  enqueue(
      [&](cudaStream_t stream) {
        cublasHandle_t handle = blas.on(stream);
        in_groups(x.count() * x.columns(), max_blas_extent / n, [&](std::int64_t first, int size) {
          const auto substitute = [&](cublasFillMode_t triangle, cublasDiagType_t diagonal) {
            check_queued(
                trsm(handle, CUBLAS_SIDE_LEFT, triangle, CUBLAS_OP_N, diagonal, n, size,
                     reinterpret_cast<const blas_t<T>*>(&one), a.at(0), n, x.at(0) + first * n, n),
                call.name());
          };
          substitute(CUBLAS_FILL_MODE_LOWER, CUBLAS_DIAG_UNIT);
          substitute(CUBLAS_FILL_MODE_UPPER, CUBLAS_DIAG_NON_UNIT);
        });
      },
      a.written(), x.written(), blas.written());
  return x;
}

template <class T>
matrix_stack<T> solved(const factorisation& call, const node_ptr& matrices,
                       const expr<T, 3>& right_sides) {
  matrix_stack<T> a(as_stack<T>(matrices));
  status_codes status(a.count());
  if (a.count() == 1 && a.rows() >= min_order_to_permute)
    return solved_by_triangles(call, a, right_sides, status);
  matrix_stack<T> x(right_sides);
  if (suits_batched_routine(a.count(), a.rows()) && x.columns() <= max_batched_right_sides) {
    solve_together(call.name(), a, x, status);
  } else {
    solve_in_turn(call.name(), a, x, status);
  }
  refuse_if_singular(call, status);
  return x;
}

node_ptr broadcast_node(const node_ptr& value, int_span shape) {
  const auto widen = [&](const layout& from) { return broadcast_to(from, shape); };
  return mapped_node(value, layout_map(widen));
}

}  // namespace

void solve(const array_ref& x, const node_ptr& a, const node_ptr& b) {
  const bool is_vector = shape_of(*b).size() == 1;
  layout solutions(x.shape, x.strides);
  if (is_vector) solutions.append(1, 1);
  const auto as_column = [](const layout& from) { return expanded(from, 1); };
  const node_ptr right_sides =
      broadcast_node(is_vector ? mapped_node(b, layout_map(as_column)) : b, solutions.extents());
  check_extents_fit("solve", solutions.extents().last(2));

  layout repeated = solutions;
  repeated.shape[repeated.rank - 1] = shape_of(*a).back();
  const bool is_shared = element_count(batch_of(shape_of(*a))) == 1;
  const node_ptr matrices = is_shared ? a : broadcast_node(a, repeated.extents());
  const factorisation call("solve", shape_of(*matrices));
  if (element_count(x.shape) == 0) return;
  with_type(x.type, [&]<class T>(T) {
    matrix_stack<T> work = solved(call, matrices, as_stack<T>(right_sides));
    result_view<T>(x, {work.count(), work.rows(), work.columns()}) = work.matrices();
  });
}

void invert(const array_ref& inverse, const node_ptr& a) {
  const factorisation call("inv", inverse.shape);
  if (element_count(inverse.shape) == 0) return;
  with_type(inverse.type, [&]<class T>(T) {
    const std::int64_t n = inverse.shape.back();
    matrix_stack<T> work = solved<T>(call, a, broadcast(eye<T>(n), {call.count(), n, n}));
    result_stack<T>(inverse) = work.matrices();
  });
}

}  // namespace ndcuda::detail::algebra
