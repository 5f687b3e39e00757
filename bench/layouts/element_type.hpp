// What the tools need of an element type that is chosen at run time.
#pragma once

#include <complex>
#include <string_view>

#include "ndcuda/detail/core.hpp"

namespace bench::layouts {

namespace core = ndcuda::detail;

/// Holds every value that the tools make or expect.
using number = std::complex<double>;

struct element_type {
  core::dtype code;
  core::dtype sum_code;  ///< Of sums and running sums.
  double epsilon;        ///< Zero for integers.

  number (*load)(const void* element);
  void (*store)(void* element, number value);
  /// Rounds or wraps as storing does.
  number (*rounded)(number value);

  const core::operation* add;
  const core::operation* sum;
  const core::operation* amax;  ///< Null for complex types.
  /// Takes the `float` in which a 16-bit type was folded back to that type. Null for the others.
  const core::operation* narrow;
  // Only float32 and float64 have these.
  const core::operation* argmax = nullptr;
  const core::operation* variance = nullptr;

  int size() const { return core::size_of(code); }
};

const element_type& type_of(core::dtype code);

/// By NumPy's name. Throws `usage_error` if there is none.
const element_type& type_named(std::string_view name);

}  // namespace bench::layouts
