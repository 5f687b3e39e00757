// How a library type that is not an array, such as a texture, becomes a kernel's argument.
#pragma once

#include "ndcuda/detail/core.hpp"

namespace ndcuda::detail {

/// Storage that a kernel reaches through a handle. All of it counts as read or written.
struct touched_storage {
  storage_ptr memory;  ///< Null is refused, as an array without storage is.
  use what = use::read;
};

/// Specialise this to let T stand in a `kernel`'s signature, with these static members:
///
///     constexpr const char* device_type;  // the parameter's type in CUDA source
///     Bits bits(const T&);                // what the kernel receives; trivially copyable
///     std::array<touched_storage, K> touches(const T&);
template <class T>
struct kernel_handle {};

template <class T>
concept is_kernel_handle = requires { kernel_handle<T>::device_type; };

}  // namespace ndcuda::detail
