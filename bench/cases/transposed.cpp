// Cases where an input's fastest axis is not the result's.
#include <cstdint>

#include "cases/catalogue.hpp"

namespace bench {
namespace {

template <class T>
auto transpose_matrix(index rows, index columns) {
  return problem(
      result<T>(columns, rows), inputs(input<T>(rows, columns)),
      [](auto& m) { return nd::transpose(m); }, [](auto& m, index i, index j) { return m(j, i); });
}

}  // namespace

void add_transposed_cases(catalogue& cases) {
  cases.add("transpose", 0.95, {side, side}, transpose_matrix<float>);
  cases.add("transpose_odd", 0.90, {side - 1, side + 1}, transpose_matrix<float>);
  cases.add("transpose_f64", 0.95, {side / 2, side}, transpose_matrix<double>);
  cases.add("transpose_f16", 0.90, {2 * side, side}, transpose_matrix<nd::half>);
  cases.add("transpose_u8", 0.90, {2 * side, 2 * side}, transpose_matrix<std::uint8_t>);

  cases.add("add_transposed", 1.00, {side, side}, [](index rows, index columns) {
    return problem(
        result<float>(rows, columns),
        inputs(input<float>(rows, columns), input<float>(columns, rows)),
        [](auto& a, auto& b) { return a + nd::transpose(b); },
        [](auto& a, auto& b, index i, index j) { return a(i, j) + b(j, i); });
  });

  cases.add("nchw_nhwc", 1.00, {64, 64, 128, 128}, [](index n, index c, index h, index w) {
    return problem(
        result<float>(n, h, w, c), inputs(input<float>(n, c, h, w)),
        [](auto& a) { return nd::transpose(a, {0, 2, 3, 1}); },
        [](auto& a, index i, index y, index x, index k) { return a(i, k, y, x); });
  });

  cases.add("aos_soa", 1.00, {length / narrow, narrow}, transpose_matrix<float>);
  cases.add("soa_aos", 0.90, {narrow, length / narrow}, transpose_matrix<float>);

  cases.add("image_prep", 0.90, {16, 1080, 1920, narrow}, [](index n, index h, index w, index c) {
    return problem(
        result<float>(n, c, h, w),
        inputs(input<std::uint8_t>(n, h, w, c), input<float>(c), input<float>(c)),
        [](auto& image, auto& mean, auto& scale) {
          return nd::transpose((image - mean) * scale, {0, 3, 1, 2});
        },
        [](auto& image, auto& mean, auto& scale, index i, index k, index y, index x) {
          return (image(i, y, x, k) - mean(k)) * scale(k);
        });
  });

  cases.add("permute_3d", 0.90, {400, 400, 400}, [](index x, index y, index z) {
    return problem(
        result<float>(z, y, x), inputs(input<float>(x, y, z)),
        [](auto& a) { return nd::transpose(a, {2, 1, 0}); },
        [](auto& a, index k, index j, index i) { return a(i, j, k); });
  });

  cases.add("permute_6d", 0.80, {20, 20, 20, 20, 20, 20},
            [](index n0, index n1, index n2, index n3, index n4, index n5) {
              return problem(
                  result<float>(n4, n1, n5, n0, n3, n2),
                  inputs(input<float>(n0, n1, n2, n3, n4, n5)),
                  [](auto& a) { return nd::transpose(a, {4, 1, 5, 0, 3, 2}); },
                  [](auto& a, index i4, index i1, index i5, index i0, index i3, index i2) {
                    return a(i0, i1, i2, i3, i4, i5);
                  });
            });
}

}  // namespace bench
