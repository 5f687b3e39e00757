// nd::linalg for GPU arrays, and naive stand-ins for host arrays, which it does not take.
#pragma once

#include <concepts>

#include "ndcuda/linalg.hpp"
#include "npbench/session.hpp"

namespace bench::npbench {

template <class A, class B>
concept are_on_host = std::same_as<typename A::space_type, nd::space::host> ||
                      std::same_as<typename B::space_type, nd::space::host>;

template <class A, class B>
auto matmul(const A& a, const B& b) {
  if constexpr (!are_on_host<A, B>) {
    return nd::linalg::matmul(a, b);
  } else if constexpr (B::rank == 1) {
    return nd::eval(nd::sum(a * b, -1));
  } else {
    return nd::eval(nd::sum(nd::expand_dims(a, -1) * b, -2));
  }
}

template <class A, class B>
auto solve(const A& a, const B& b) {
  if constexpr (!are_on_host<A, B>) {
    return nd::linalg::solve(a, b);
  } else {
    // Gauss-Jordan elimination, without pivoting.
    const std::int64_t n = a.shape(0);
    auto both = nd::eval(nd::concatenate(nd::xtuple(a, b), 1));
    for (std::int64_t k = 0; k < n; ++k) {
      const auto row = nd::eval(view(both, k) / view(both, k, k));
      both -= view(both, all(), k, newaxis()) * row;
      view(both, k) = row;
    }
    return nd::eval(view(both, all(), range(n, none)));
  }
}

}  // namespace bench::npbench
