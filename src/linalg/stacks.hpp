// What the factorisations share. Each sees its batch axes as one, and works on a copy.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "base/with_type.hpp"
#include "linalg/handles.hpp"
#include "linalg/shapes.hpp"
#include "ndcuda/copy.hpp"
#include "ndcuda/generators.hpp"
#include "ndcuda/reductions.hpp"
#include "ndcuda/slicing.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail::algebra {

template <class T>
using real_of = real_t<kernel_t<T>>;

/// The type with T's layout in cuBLAS's and cuSOLVER's signatures.
template <class T>
using blas_t = std::conditional_t<
    std::is_same_v<T, std::complex<float>>, cuComplex,
    std::conditional_t<std::is_same_v<T, std::complex<double>>, cuDoubleComplex, T>>;

/// Picks among a routine's S, D, C and Z forms.
template <class T, class... Forms>
auto routine_for(Forms... forms) {
  return std::get<position_of<kernel_t<T>, f32, f64, c64, c128>()>(std::tuple(forms...));
}

/// Calls `work(T{})` for one of those four types.
template <class Work>
void with_type(dtype type, const Work& work) {
  with_type_among<float, double, std::complex<float>, std::complex<double>>(type, work);
}

/// One call of a public function: its name and batch axes, and what it found in each matrix.
class factorisation {
 public:
  /// Throws inside a capture, and if an extent is too large.
  factorisation(const char* operation, int_span shape);

  const char* name() const { return operation_; }
  std::int64_t count() const { return element_count(batch_.extents()); }

  /// `fault` completes the sentence "the matrix ...".
  [[noreturn]] void fail(std::int64_t matrix, const std::string& fault,
                         std::int64_t pivot = -1) const;

 private:
  const char* operation_;
  layout batch_;
  trace_range traced_;
};

/// LAPACK's `info` for each matrix of a batch, on the GPU.
class status_codes {
 public:
  struct failure {
    std::int64_t matrix;
    int code;
  };

  explicit status_codes(std::int64_t count);

  int* at(std::int64_t matrix) { return codes_.data() + matrix; }
  array_use written() { return writes(codes_); }

  /// Waits. The code is positive: a refused argument throws.
  std::optional<failure> first_failure(const char* operation) const;

 private:
  device_ndarray<int, 1> codes_;
};

/// The two buffers that cuSOLVER's generic routines ask for.
struct solver_buffers {
  /// `query(&device_bytes, &host_bytes)` calls the routine's `bufferSize` function.
  template <class Query>
  static solver_buffers sized_by(const solver_lease& solver, const Query& query) {
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    solver.check(query(&device_bytes, &host_bytes));
    return {workspace(device_bytes), std::vector<std::byte>(host_bytes)};
  }

  workspace device;
  std::vector<std::byte> host;
};

/// New column-major matrices, end to end, with shape (count, rows, columns).
template <class T>
class matrix_stack {
 public:
  static cudaDataType type() { return cuda_type(dtype_of<T>); }

  matrix_stack(std::int64_t count, std::int64_t rows, std::int64_t columns)
      : columns_(device_ndarray<T, 3>::from_shape({count, columns, rows})) {}

  explicit matrix_stack(const expr<T, 3>& values)
      : matrix_stack(values.shape(0), values.shape(1), values.shape(2)) {
    matrices() = values;
  }

  std::int64_t count() const { return columns_.shape(0); }
  int rows() const { return static_cast<int>(columns_.shape(2)); }
  int columns() const { return static_cast<int>(columns_.shape(1)); }

  device_view<T, 3> matrices() { return swapaxes(columns_, 1, 2); }
  array_use written() { return writes(columns_); }

  blas_t<T>* at(std::int64_t matrix) {
    return reinterpret_cast<blas_t<T>*>(columns_.data() + matrix * columns_.strides()[0]);
  }

  /// One row of real numbers for each matrix.
  device_view<real_of<T>, 2> components() {
    const std::int64_t shape[] = {count(),
                                  columns_.strides()[0] * (is_complex<kernel_t<T>> ? 2 : 1)};
    return access::make_view<device_view<real_of<T>, 2>>(
        access::owner(columns_), reinterpret_cast<real_of<T>*>(columns_.data()),
        dense_layout(shape));
  }

 private:
  device_ndarray<T, 3> columns_;
};

/// The address of each matrix of a stack, on the GPU, for the batched routines.
class matrix_addresses {
 public:
  template <class T>
  explicit matrix_addresses(matrix_stack<T>& stack)
      : matrix_addresses(stack.at(0), stack.count(),
                         std::int64_t{stack.rows()} * stack.columns() * size_of(dtype_of<T>)) {}

  template <class T>
  blas_t<T>** from(std::int64_t matrix) {
    return reinterpret_cast<blas_t<T>**>(addresses_.data() + matrix);
  }
  array_use read() const { return reads(addresses_); }

 private:
  matrix_addresses(const void* first, std::int64_t count, std::int64_t bytes_apart);

  device_ndarray<std::int64_t, 1> addresses_;
};

/// A batched routine gives each matrix a small share of the GPU, so it needs many or small ones.
inline bool suits_batched_routine(std::int64_t count, std::int64_t order) {
  return count > 1 && order <= std::min<std::int64_t>(32 * count, 512);
}

/// Some batched routines refuse 32,768 matrices.
inline constexpr std::int64_t max_group = 16384;

/// Calls `work(first, size)` for each group of at most `most` matrices.
template <class Work>
void in_groups(std::int64_t count, std::int64_t most, const Work& work) {
  for (std::int64_t first = 0; first < count; first += most) {
    work(first, static_cast<int>(std::min(most, count - first)));
  }
}

/// A value with at least two axes, with its batch axes as one.
node_ptr stacked_node(const node_ptr& matrices);

template <class T>
expr<T, 3> as_stack(const node_ptr& matrices) {
  return access::make_expr<expr<T, 3>>(stacked_node(matrices));
}

/// A row-major result under another shape.
template <class T, std::size_t N>
device_view<T, N> result_view(const array_ref& result, const std::int64_t (&shape)[N]) {
  return access::make_view<device_view<T, N>>(*result.owner, static_cast<T*>(result.data),
                                              dense_layout(shape));
}

/// The same, with shape (count, rows, columns).
template <class T>
device_view<T, 3> result_stack(const array_ref& result) {
  const int_span matrix = result.shape.last(2);
  return result_view<T>(result, {element_count(batch_of(result.shape)), matrix[0], matrix[1]});
}

/// Column minus row: positive above the diagonal, and negative below it.
inline auto diagonal_numbers(std::int64_t rows, std::int64_t columns) {
  return detail::diagonal_numbers("linalg", extents<2>(rows, columns));
}

/// The largest magnitude in each row, on the CPU. Fails for a row that is not finite.
template <class Real>
host_ndarray<Real, 1> checked_magnitudes(const factorisation& call,
                                         const device_view<Real, 2>& components);

/// Brings matrices whose squares would overflow or underflow into range, by exact powers of two.
template <class Real>
class range_scaling {
 public:
  /// Fails for a matrix that is not finite.
  range_scaling(const factorisation& call, const device_view<Real, 2>& components);

  /// Scales each matrix's eigenvalues or singular values back.
  void undo(const device_view<Real, 2>& values) const;

 private:
  std::optional<device_ndarray<Real, 2>> factors_;
};

}  // namespace ndcuda::detail::algebra
