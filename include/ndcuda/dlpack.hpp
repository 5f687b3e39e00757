// Exchanging arrays through DLPack, with no copy. The program supplies <dlpack/dlpack.h>; with a
// release before 1.0 there is only the legacy struct.
#pragma once

#include <dlpack/dlpack.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "ndcuda/any_view.hpp"
#include "ndcuda/detail/managed_tensor.hpp"
#include "ndcuda/stream.hpp"

namespace ndcuda {

/// Owns a tensor, and calls its deleter unless `release()` has handed it on.
using legacy_dlpack_ptr = std::unique_ptr<DLManagedTensor, detail::tensor_deleter>;
#ifdef DLPACK_MAJOR_VERSION
/// The same for the versioned struct.
using dlpack_ptr = std::unique_ptr<DLManagedTensorVersioned, detail::tensor_deleter>;
#endif

/// Exports a writable row-major copy in plain device or host memory, which every consumer takes.
inline constexpr struct dense_copy_t {
} dense_copy;

namespace detail {

template <class Managed>
concept managed_tensor = std::same_as<Managed, DLManagedTensor>
#ifdef DLPACK_MAJOR_VERSION
                         || std::same_as<Managed, DLManagedTensorVersioned>
#endif
    ;

inline maybe_stream handle_of(const std::optional<stream>& given) {
  return given ? maybe_stream(given->native_handle()) : std::nullopt;
}

template <class Managed>
auto export_view(const any_view& view, const std::optional<stream>& consumer, bool is_copy) {
  const any_array& array = any_view_access::contents(view);
  check_has_storage("to_dlpack", array.owner);
  // The CPU makes this copy, and so is not behind the current stream by itself.
  if (is_copy && !runs_on_gpu(array.space)) include_current_stream(array, use::write);
  return export_managed<Managed>(
      is_copy ? packed_copy(array, plain_space(array)) : array,
      {.consumer = consumer, .is_copy = is_copy, .follows_current_stream = true});
}

}  // namespace detail

#ifdef DLPACK_MAJOR_VERSION
/// A tensor that shares the elements of an array or view, and keeps them alive. Const elements set
/// the read-only flag.
///
/// `consumer` is made to wait for the work on them, though not for readers of const elements.
/// Without one, device memory is ready on the current stream, and other memory is ready now.
inline dlpack_ptr to_dlpack(const any_view& array, const std::optional<stream>& consumer = {}) {
  return detail::export_view<DLManagedTensorVersioned>(array, consumer, false);
}

/// The same for a copy of the elements.
inline dlpack_ptr to_dlpack(const any_view& array, dense_copy_t,
                            const std::optional<stream>& consumer = {}) {
  return detail::export_view<DLManagedTensorVersioned>(array, consumer, true);
}
#endif

/// As `to_dlpack`. This struct has no read-only flag, so const elements need `dense_copy`.
inline legacy_dlpack_ptr to_dlpack_legacy(const any_view& array,
                                          const std::optional<stream>& consumer = {}) {
  return detail::export_view<DLManagedTensor>(array, consumer, false);
}

inline legacy_dlpack_ptr to_dlpack_legacy(const any_view& array, dense_copy_t,
                                          const std::optional<stream>& consumer = {}) {
  return detail::export_view<DLManagedTensor>(array, consumer, true);
}

/// A view of a tensor's elements. It takes ownership: the deleter runs once, after the last view
/// and its queued work, or before a refusal throws `interop_error`.
///
/// The elements must be ready on `ready_on`, by default the current stream. Work on every other
/// stream then waits for them too.
template <class T, std::size_t N = dynamic_rank, class Space = space::device,
          detail::managed_tensor Managed>
ndview<T, N, Space> from_dlpack(Managed* tensor, const std::optional<stream>& ready_on = {}) {
  return detail::any_view_access::make(
             detail::import_managed(
                 tensor, {&detail::request_for<T, N, Space>, detail::handle_of(ready_on)}))
      .template as<T, N, Space>();
}

/// The same, for a tensor of any type, rank and place.
template <detail::managed_tensor Managed>
any_view from_dlpack(Managed* tensor, const std::optional<stream>& ready_on = {}) {
  return detail::any_view_access::make(
      detail::import_managed(tensor, {.ready_on = detail::handle_of(ready_on)}));
}

/// Both forms also take what `to_dlpack` and `to_dlpack_legacy` return.
template <class T, std::size_t N = dynamic_rank, class Space = space::device,
          detail::managed_tensor Managed>
ndview<T, N, Space> from_dlpack(std::unique_ptr<Managed, detail::tensor_deleter> tensor,
                                const std::optional<stream>& ready_on = {}) {
  return from_dlpack<T, N, Space>(tensor.release(), ready_on);
}

template <detail::managed_tensor Managed>
any_view from_dlpack(std::unique_ptr<Managed, detail::tensor_deleter> tensor,
                     const std::optional<stream>& ready_on = {}) {
  return from_dlpack(tensor.release(), ready_on);
}

}  // namespace ndcuda
