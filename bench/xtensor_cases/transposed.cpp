#include <cstdint>

#include "xtensor_cases/statement.hpp"

namespace bench {
namespace {

template <class T>
xtensor_workload transpose(const shape_list& n) {
  return statement<T, 2>([](auto& m) { return xt::transpose(m); }, input<T>(n[0], n[1]));
}

xtensor_workload add_transposed(const shape_list& n) {
  return statement<float, 2>([](auto& a, auto& b) { return a + xt::transpose(b); },
                             input<float>(n[0], n[1]), input<float>(n[1], n[0]));
}

xtensor_workload nchw_nhwc(const shape_list& n) {
  return statement<float, 4>([](auto& a) { return xt::transpose(a, {0, 2, 3, 1}); },
                             input<float>(n[0], n[1], n[2], n[3]));
}

xtensor_workload image_prep(const shape_list& n) {
  // Transposing the image keeps strides, where transposing the whole expression would lose them.
  return statement<float, 4>(
      [](auto& image, auto& mean, auto& scale) {
        return (xt::transpose(image, {0, 3, 1, 2}) - mean) * scale;
      },
      input<std::uint8_t>(n[0], n[1], n[2], n[3]), input<float>(n[3], 1, 1),
      input<float>(n[3], 1, 1));
}

xtensor_workload permute_3d(const shape_list& n) {
  return statement<float, 3>([](auto& a) { return xt::transpose(a, {2, 1, 0}); },
                             input<float>(n[0], n[1], n[2]));
}

xtensor_workload permute_6d(const shape_list& n) {
  return statement<float, 6>([](auto& a) { return xt::transpose(a, {4, 1, 5, 0, 3, 2}); },
                             input<float>(n[0], n[1], n[2], n[3], n[4], n[5]));
}

}  // namespace

xtensor_catalogue xtensor_transposed_cases() {
  return {{"transpose", transpose<float>},
          {"transpose_odd", transpose<float>},
          {"transpose_f64", transpose<double>},
          {"transpose_f16", transpose<ndcuda::half>},
          {"transpose_u8", transpose<std::uint8_t>},
          {"add_transposed", add_transposed},
          {"nchw_nhwc", nchw_nhwc},
          {"aos_soa", transpose<float>},
          {"soa_aos", transpose<float>},
          {"image_prep", image_prep},
          {"permute_3d", permute_3d},
          {"permute_6d", permute_6d}};
}

}  // namespace bench
