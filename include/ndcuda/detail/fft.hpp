// The boundary between <ndcuda/fft.hpp> and its compiled library.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ndcuda/fft_options.hpp"
#include "ndcuda/ndarray.hpp"

namespace ndcuda::detail {

inline constexpr int max_fft_axes = fft::int_list::capacity;

enum class fft_kind : std::uint8_t { forward, inverse, real_forward, real_inverse };

/// A call as the user wrote it. An empty list takes its default.
struct fft_request {
  const char* name;
  std::size_t default_axes;  ///< How many of the last axes; 0 for all.
  fft::int_list lengths;
  fft::int_list axes;
  fft::norm scaling;
};

/// A request that has been checked against its operand.
struct fft_problem {
  const char* name = nullptr;
  fft_kind kind = fft_kind::forward;
  int rank = 0;
  int axes[max_fft_axes] = {};  ///< A real transform halves the last of these.
  std::int64_t lengths[max_fft_axes] = {};
  double scale = 1;
  layout input;  ///< Row-major, once padded or cropped.
  layout output;
};

fft_problem check_fft(fft_kind kind, const fft_request& request, int_span shape);

/// `value` has the transform's input type, and `destination` its output type.
void run_fft(const fft_problem& problem, const array_ref& destination, const node_ptr& value);

/// Throws unless `count` samples at that spacing have frequencies. Returns the step between those.
double frequency_step(const char* operation, std::int64_t count, double spacing);

template <fft_kind Kind, class T>
struct fft_types {
  using part = real_t<kernel_t<T>>;
  using real = std::conditional_t<is_integer<part> || is_same<part, double>, double, float>;
  using input = std::conditional_t<Kind == fft_kind::real_forward, real, std::complex<real>>;
  using output = std::conditional_t<Kind == fft_kind::real_inverse, real, std::complex<real>>;
};

template <fft_kind Kind, class E>
constexpr bool check_fft_operand() {
  constexpr bool is_on_gpu = !cpu_space<space_of<E>>;
  constexpr bool has_its_type =
      Kind != fft_kind::real_forward || !is_complex<kernel_t<value_of<E>>>;
  static_assert(is_on_gpu,
                "Fourier transforms run only on the GPU: move the operand with nd::to_device");
  static_assert(has_its_type, "rfft takes real values: use fft, or nd::real first");
  static_assert(E::rank > 0, "a Fourier transform needs an operand with at least one axis");
  return is_on_gpu && has_its_type;
}

template <fft_kind Kind, class A, class E>
void write_fft(A& destination, const E& source, const fft_request& request) {
  using types = fft_types<Kind, value_of<E>>;
  static_assert(gpu_space<space_of<A>>,
                "Fourier transforms run only on the GPU: write to a device or managed array");
  static_assert(is_writable<A>,
                "the destination is read-only: it is a const array, a view of one, or a broadcast");
  static_assert(operand_of<A, typename types::output> && ranks_may_match(rank_of<A>, E::rank),
                "the destination needs the element type and rank of the transform's result: "
                "nd::cast the operand to the destination's precision, or assign the result");
  if constexpr (check_fft_operand<Kind, E>()) {
    run_fft(check_fft(Kind, request, source.shape()), access::ref(destination),
            node_as<typename types::input>(source));
  }
}

template <fft_kind Kind, class E>
auto new_fft(const E& source, const fft_request& request) {
  using types = fft_types<Kind, value_of<E>>;
  using result = ndarray<typename types::output, E::rank, home_space<space_of<E>>>;
  if constexpr (check_fft_operand<Kind, E>()) {
    const fft_problem problem = check_fft(Kind, request, source.shape());
    auto transformed = result::from_shape(problem.output.extents());
    run_fft(problem, access::ref(transformed), node_as<typename types::input>(source));
    return transformed;
  } else {
    return result();  // only quietens further errors
  }
}

}  // namespace ndcuda::detail
