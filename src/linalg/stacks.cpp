#include "linalg/stacks.hpp"

#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "ndcuda/linalg.hpp"

namespace ndcuda::detail::algebra {

factorisation::factorisation(const char* operation, int_span shape)
    : operation_(operation), batch_(dense_layout(batch_of(shape))), traced_(operation) {
  traced_.describe(shape);
  refuse_in_capture(operation);
  check_extents_fit(operation, shape.last(2));
}

void factorisation::fail(std::int64_t matrix, const std::string& fault, std::int64_t pivot) const {
  std::vector<std::int64_t> index;
  index.reserve(batch_.extents().size());
  for (int axis = 0; axis < batch_.rank; ++axis) {
    index.push_back(matrix / batch_.strides[axis] % batch_.shape[axis]);
  }
  const std::string place = index.empty() ? "" : text("at batch index ", int_span(index), ' ');
  throw linalg_error(text(operation_, ": the matrix ", place, fault), matrix, pivot);
}

status_codes::status_codes(std::int64_t count) : codes_(zeros<int>({count})) {}

std::optional<status_codes::failure> status_codes::first_failure(const char* operation) const {
  const host_ndarray<int, 1> codes = to_host(codes_);
  const int* const end = codes.data() + codes.size();
  const int* const found = std::find_if(codes.data(), end, [](int code) { return code != 0; });
  if (found == end) return std::nullopt;
  if (*found < 0) {
    throw cuda_error(text(operation, ": cuSOLVER refused its argument ", -*found),
                     cudaErrorInvalidValue);
  }
  return failure{found - codes.data(), *found};
}

matrix_addresses::matrix_addresses(const void* first, std::int64_t count, std::int64_t bytes_apart)
    : addresses_(positions_along("linalg", extents<1>(count), 0) * bytes_apart +
                 reinterpret_cast<std::intptr_t>(first)) {}

node_ptr stacked_node(const node_ptr& matrices) {
  const int_span shape = shape_of(*matrices);
  const std::int64_t stacked[] = {element_count(batch_of(shape)), shape.last(2)[0], shape.back()};
  return reshaped_node(matrices, stacked);
}

template <class Real>
host_ndarray<Real, 1> checked_magnitudes(const factorisation& call,
                                         const device_view<Real, 2>& components) {
  host_ndarray<Real, 1> largest = to_host(norm_linf(components, 1));
  for (std::int64_t matrix = 0; matrix < largest.size(); ++matrix) {
    if (!std::isfinite(largest(matrix))) call.fail(matrix, "has a NaN or infinite element");
  }
  return largest;
}

template <class Real>
range_scaling<Real>::range_scaling(const factorisation& call,
                                   const device_view<Real, 2>& components) {
  using limits = std::numeric_limits<Real>;
  constexpr int safe_exponent = limits::max_exponent / 8;
  constexpr int widest_exponent = limits::max_exponent - 2;  // its reciprocal is normal too
  host_ndarray<Real, 1> factors = checked_magnitudes(call, components);
  bool is_needed = false;
  for (Real& each : factors) {
    int exponent = 0;
    std::frexp(each, &exponent);
    if (std::abs(exponent) <= safe_exponent) exponent = 0;
    is_needed = is_needed || exponent != 0;
    each = std::ldexp(Real{1}, std::clamp(exponent, -widest_exponent, widest_exponent));
  }
  if (!is_needed) return;
  factors_ = to_device(expand_dims(factors, 1));
  components /= *factors_;
}

template <class Real>
void range_scaling<Real>::undo(const device_view<Real, 2>& values) const {
  if (factors_) values *= *factors_;
}

template host_ndarray<float, 1> checked_magnitudes(const factorisation&,
                                                   const device_view<float, 2>&);
template host_ndarray<double, 1> checked_magnitudes(const factorisation&,
                                                    const device_view<double, 2>&);
template class range_scaling<float>;
template class range_scaling<double>;

}  // namespace ndcuda::detail::algebra
