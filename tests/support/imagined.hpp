// Device arrays with no memory behind them. Plans need no GPU, and `explain` reads no element.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/spaces.hpp"

inline std::intptr_t last_imagined_address = 0;

template <class T = float, std::size_t N>
nd::device_view<T, N> imagined(const std::int64_t (&shape)[N]) {
  using namespace nd::detail;
  const layout elements = dense_layout(shape);
  last_imagined_address += std::intptr_t{1} << 40;
  auto* const data =
      reinterpret_cast<T*>(last_imagined_address);  // NOLINT(performance-no-int-to-ptr)
  return access::make_view<nd::device_view<T, N>>(
      borrow(memory_kind::host, data, elements, dtype_of<T>, nullptr), data, elements);
}
