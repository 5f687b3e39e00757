// Fourier transforms, against cuFFT called directly on a ready plan and preallocated arrays.
#include <cufft.h>
#include <cufftXt.h>

#include <complex>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "cases/timing.hpp"
#include "ndcuda/fft.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/timing.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;
namespace fft = ndcuda::fft;
using complex_matrix = nd::device_ndarray<std::complex<float>, 2>;
using real_matrix = nd::device_ndarray<float, 2>;

/// It runs on the legacy stream, which is ndcuda's default too.
class direct_plan {
 public:
  /// A `stride` above 1 interleaves the signals.
  direct_plan(cufftType type, std::vector<int> lengths, int batch, int stride = 1) {
    int* const embed = stride == 1 ? nullptr : lengths.data();
    check(cufftPlanMany(&handle_, static_cast<int>(lengths.size()), lengths.data(), embed, stride,
                        1, embed, stride, 1, type, batch));
  }
  direct_plan(const direct_plan&) = delete;
  direct_plan& operator=(const direct_plan&) = delete;
  ~direct_plan() { cufftDestroy(handle_); }

  void run(void* input, void* output, int direction = CUFFT_FORWARD) const {
    check(cufftXtExec(handle_, input, output, direction));
  }

 private:
  static void check(cufftResult status) {
    if (status != CUFFT_SUCCESS) throw std::runtime_error(nd::detail::text("cuFFT error ", status));
  }

  cufftHandle handle_ = 0;
};

real_matrix real_signals(int rows, int columns) {
  const auto [y, x] = nd::indices<float>({rows, columns});
  return nd::sin(x * x + 3 * y);
}

complex_matrix complex_signals(int rows, int columns) {
  const real_matrix x = real_signals(rows, columns);
  return x + std::complex<float>(0, 1) * nd::flip(x);
}

/// `ours` makes a new array on each call. `theirs` writes to one, and leaves out `missing_scale`.
template <class Array>
measurement compare_transforms(const std::string& label, const std::function<Array()>& ours,
                               const std::function<void(Array&)>& theirs,
                               double missing_scale = 1) {
  Array result = ours();
  auto direct = Array::from_shape(result.shape());
  theirs(direct);
  if (!(nd::norm_l2(result - missing_scale * direct) < 1e-5 * nd::norm_l2(result))) {
    throw std::runtime_error("the transform differs from cuFFT's");
  }
  const auto [their_seconds, our_seconds] =
      medians_in_turn([&] { return nd::measure([&] { theirs(direct); }).seconds; },
                      [&] { return nd::measure([&] { result = ours(); }).seconds; });
  return compare_times(label, our_seconds, their_seconds, 1.05, microseconds);
}

measurement compare_complex(int rows, int columns, int axis) {
  complex_matrix x = complex_signals(rows, columns);
  const direct_plan plan = axis == 0 ? direct_plan(CUFFT_C2C, {rows}, columns, columns)
                                     : direct_plan(CUFFT_C2C, {columns}, rows);
  return compare_transforms<complex_matrix>(
      nd::detail::text("(", rows, ", ", columns, ")"), [&] { return fft::fft(x, {.axis = axis}); },
      [&](auto& y) { plan.run(x.data(), y.data()); });
}

measurement compare_middle_axis() {
  constexpr int planes = 16;
  constexpr int rows = 256;
  constexpr int columns = 8192;
  using cube = nd::device_ndarray<std::complex<float>, 3>;
  cube x = nd::reshape_view(complex_signals(planes * rows, columns), {planes, rows, columns});
  const direct_plan plan(CUFFT_C2C, {rows}, columns, columns);
  return compare_transforms<cube>(
      "(16, 256, 8192), against a call for each plane", [&] { return fft::fft(x, {.axis = 1}); },
      [&](cube& y) {
        for (int i = 0; i < planes; ++i) plan.run(nd::view(x, i).data(), nd::view(y, i).data());
      });
}

constexpr int signal_count = 8192;
constexpr int signal_length = 4096;
constexpr int image_side = 8192;

measurement compare_inverse(bool is_scaled) {
  complex_matrix x = complex_signals(signal_count, signal_length);
  const direct_plan plan(CUFFT_C2C, {signal_length}, signal_count);
  return compare_transforms<complex_matrix>(
      is_scaled ? "(8192, 4096), against cuFFT and a pass for 1/n" : "(8192, 4096), neither scaled",
      [&] { return fft::ifft(x, {.norm = is_scaled ? fft::norm::backward : fft::norm::forward}); },
      [&](auto& y) {
        plan.run(x.data(), y.data(), CUFFT_INVERSE);
        if (is_scaled) y *= 1.0 / signal_length;
      });
}

measurement compare_inverse_of_product() {
  const complex_matrix x = complex_signals(signal_count, signal_length);
  const complex_matrix filter = complex_signals(1, signal_length);
  const direct_plan plan(CUFFT_C2C, {signal_length}, signal_count);
  return compare_transforms<complex_matrix>(
      "(8192, 4096), against the product and cuFFT, unscaled",
      [&] { return fft::ifft(x * filter); },
      [&](auto& y) {
        y = x * filter;
        plan.run(y.data(), y.data(), CUFFT_INVERSE);
      },
      1.0 / signal_length);
}

measurement compare_real_image() {
  real_matrix x = real_signals(image_side, image_side);
  const direct_plan plan(CUFFT_R2C, {image_side, image_side}, 1);
  return compare_transforms<complex_matrix>(
      "(8192, 8192)", [&] { return fft::rfft2(x); },
      [&](auto& y) { plan.run(x.data(), y.data()); });
}

measurement compare_real_inverse() {
  const complex_matrix spectrum = fft::rfft2(real_signals(image_side, image_side));
  complex_matrix overwritten = spectrum;
  const direct_plan plan(CUFFT_C2R, {image_side, image_side}, 1);
  return compare_transforms<real_matrix>(
      "(8192, 8192), against a copy and cuFFT, unscaled", [&] { return fft::irfft2(spectrum); },
      [&](auto& y) {
        overwritten = spectrum;
        plan.run(overwritten.data(), y.data(), CUFFT_INVERSE);
      },
      1.0 / image_side / image_side);
}

}  // namespace

void add_fft_rows() {
  const table heading = {"Fourier transforms in single precision, against cuFFT", true};
  add_row(heading, "fft/rows", [] { return compare_complex(signal_count, signal_length, 1); });
  add_row(heading, "fft/one_long_row", [] { return compare_complex(1, 1 << 25, 1); });
  add_row(heading, "fft/columns", [] { return compare_complex(1024, 32768, 0); });
  add_row(heading, "fft/middle_axis", compare_middle_axis);
  add_row(heading, "fft/ifft_unscaled", [] { return compare_inverse(false); });
  add_row(heading, "fft/ifft", [] { return compare_inverse(true); });
  add_row(heading, "fft/ifft_of_product", compare_inverse_of_product);
  add_row(heading, "fft/rfft2", compare_real_image);
  add_row(heading, "fft/irfft2", compare_real_inverse);
}

}  // namespace bench
