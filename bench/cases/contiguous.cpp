// Cases whose operands are all dense vectors, aligned or not.
#include <cmath>
#include <cstdint>

#include "cases/catalogue.hpp"

namespace bench {
namespace {

template <class T>
auto add_vectors(index n) {
  return problem(
      result<T>(n), inputs(input<T>(n), input<T>(n)), [](auto& a, auto& b) { return a + b; },
      [](auto& a, auto& b, index i) { return a(i) + b(i); });
}

template <class T>
auto add_offset_vectors(index n) {
  return problem(
      result<T>(n - 1), inputs(input<T>(n).needing(n - 1), input<T>(n).needing(n - 1)),
      [](auto& a, auto& b) {
        return nd::view(a, nd::range(1, nd::none)) + nd::view(b, nd::range(0, -1));
      },
      [](auto& a, auto& b, index i) { return a(i + 1) + b(i); });
}

}  // namespace

void add_contiguous_cases(catalogue& cases) {
  cases.add("triad", 1.00, {length}, [](index n) {
    return problem(
        result<float>(n), inputs(input<float>(n), input<float>(n)),
        [](auto& a, auto& b) { return a + 2.5 * b; },
        [](auto& a, auto& b, index i) { return a(i) + 2.5F * b(i); });
  });

  cases.add("chain", 1.00, {length}, [](index n) {
    return problem(
        result<float>(n), inputs(input<float>(n), input<float>(n), input<float>(n)),
        [](auto& a, auto& b, auto& c) { return nd::sqrt(a * a + b * b) * nd::exp(-c); },
        [](auto& a, auto& b, auto& c, index i) {
          return std::sqrt(a(i) * a(i) + b(i) * b(i)) * std::exp(-c(i));
        });
  });

  cases.add("add_f16", 1.00, {2 * length}, add_vectors<nd::half>);
  cases.add("add_u8", 1.00, {4 * length}, add_vectors<std::uint8_t>);

  cases.add("cast_u8_f32", 0.90, {length}, [](index n) {
    return problem(
        result<float>(n), inputs(input<std::uint8_t>(n)),
        [](auto& a) { return nd::cast<float>(a); }, [](auto& a, index i) { return a(i); });
  });

  cases.add("offset", 1.00, {length}, add_offset_vectors<float>);
  cases.add("offset_u8", 0.90, {4 * length}, add_offset_vectors<std::uint8_t>);
}

}  // namespace bench
