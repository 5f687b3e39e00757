#include "fft/cufft_plan.hpp"

#include <cufft.h>
#include <cufftXt.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"

namespace ndcuda::detail {
namespace {

constinit std::atomic<bool> is_exiting = false;

const char* meaning_of(cufftResult status) {
  switch (status) {
    case CUFFT_ALLOC_FAILED:
      return "out of memory";
    case CUFFT_INVALID_SIZE:
    case CUFFT_NOT_SUPPORTED:
      return "unsupported size";
    case CUFFT_EXEC_FAILED:
      return "a kernel could not be launched";
    case CUFFT_SETUP_FAILED:
      return "it could not start";
    default:
      return "internal error";
  }
}

void check_cufft(cufftResult status, const char* operation, const fft_geometry& geometry) {
  if (status == CUFFT_SUCCESS) return;
  // cuFFT's code hides CUDA's, which says more if an earlier kernel has failed.
  const cudaError_t cause = cudaGetLastError();
  if (is_sticky(cause)) throw_cuda_error(cause, operation);
  const std::string message = text(
      operation, ": cuFFT failed on ", geometry.batch, " ", geometry.input_type,
      " signals of shape ", int_span(geometry.lengths, static_cast<std::size_t>(geometry.rank)),
      ": ", meaning_of(status), " (cufftResult ", static_cast<int>(status), ")");
  if (status == CUFFT_ALLOC_FAILED) throw memory_error(message);
  throw cuda_error(message, cause == cudaSuccess ? cudaErrorUnknown : cause);
}

std::shared_ptr<const cufftHandle> owned_handle(cufftHandle handle, int device) {
  const auto destroy = [device](const cufftHandle* held) {
    const std::unique_ptr<const cufftHandle> dropped(held);
    if (is_exiting) return;
    // cufftDestroy may wait for the whole GPU, which would end a capture on any thread.
    if (const auto no_captures = try_hold_off_captures(device)) {
      const device_guard on(device);
      static_cast<void>(cufftDestroy(*held));
    } else {
      release_later(owned_handle(*held, device));
    }
  };
  return {new cufftHandle(handle), destroy};
}

cufftType cufft_type_of(const fft_geometry& geometry) {
  if (geometry.input_type == dtype::float32) return CUFFT_R2C;
  if (geometry.input_type == dtype::float64) return CUFFT_D2Z;
  if (geometry.output_type == dtype::float32) return CUFFT_C2R;
  if (geometry.output_type == dtype::float64) return CUFFT_Z2D;
  return geometry.input_type == dtype::complex64 ? CUFFT_C2C : CUFFT_Z2Z;
}

std::array<long long, max_fft_axes> as_long_longs(const std::int64_t (&values)[max_fft_axes]) {
  return {values[0], values[1], values[2]};
}

}  // namespace

cufft_plan::cufft_plan(const char* operation, int device, const fft_geometry& geometry) {
  const auto check = [&](cufftResult status) { check_cufft(status, operation, geometry); };
  cufftHandle handle = 0;
  check(cufftCreate(&handle));
  handle_ = owned_handle(handle, device);
  check(cufftSetAutoAllocation(handle, 0));

  auto lengths = as_long_longs(geometry.lengths);
  auto input_embed = as_long_longs(geometry.input.embed);
  auto output_embed = as_long_longs(geometry.output.embed);
  std::size_t bytes = 0;
  check(cufftMakePlanMany64(handle, geometry.rank, lengths.data(), input_embed.data(),
                            geometry.input.stride, geometry.input.distance, output_embed.data(),
                            geometry.output.stride, geometry.output.distance,
                            cufft_type_of(geometry), geometry.batch, &bytes));
  work_bytes_ = static_cast<std::int64_t>(bytes);

  // A graph in a static may drop its plans after cuFFT has shut down. Registered after cuFFT's own
  // handlers, this runs before them.
  [[maybe_unused]] static const int registered = std::atexit([] { is_exiting = true; });
}

void cufft_plan::queue(const fft_problem& problem, const fft_calls& calls, void* input,
                       void* output, void* work_area, cudaStream_t on) {
  const fft_geometry& geometry = calls.geometry;
  const auto check = [&](cufftResult status) { check_cufft(status, problem.name, geometry); };
  const bool is_inverse =
      problem.kind == fft_kind::inverse || problem.kind == fft_kind::real_inverse;
  const std::scoped_lock lock(mutex_);
  check(cufftSetStream(*handle_, on));
  if (work_bytes_ > 0) check(cufftSetWorkArea(*handle_, work_area));
  for (std::int64_t call = 0; call < calls.count(); ++call) {
    const std::int64_t from = offset_at(calls.input_starts, call) * size_of(geometry.input_type);
    const std::int64_t to = offset_at(calls.output_starts, call) * size_of(geometry.output_type);
    check(cufftXtExec(*handle_, static_cast<std::byte*>(input) + from,
                      static_cast<std::byte*>(output) + to,
                      is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
  }
}

}  // namespace ndcuda::detail
