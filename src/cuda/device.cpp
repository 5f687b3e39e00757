#include "cuda/device.hpp"

#include <vector>

#include "base/text.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/runtime.hpp"

namespace ndcuda {
namespace detail {
namespace {

struct census {
  cudaError_t status = cudaSuccess;
  int devices = 0;
};

const census& take_census() noexcept {
  static const census found = [] {
    census result;
    result.status = cudaGetDeviceCount(&result.devices);
    ignore_cuda_error(result.status);
    if (result.status != cudaSuccess) result.devices = 0;
    return result;
  }();
  return found;
}

}  // namespace

void throw_cuda_error(cudaError_t status, const char* operation) {
  ignore_cuda_error(status);  // or the user's next cudaGetLastError would report it again
  throw cuda_error(
      text(operation, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")"),
      static_cast<int>(status));
}

int device_count() noexcept { return take_census().devices; }

int current_device() {
  if (device_count() == 0) {
    const cudaError_t cause = take_census().status;
    throw_cuda_error(cause == cudaSuccess ? cudaErrorNoDevice : cause,
                     "no GPU is available (host arrays need none; see nd::gpu_available)");
  }
  int device = 0;
  if (device_count() > 1) check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

int architecture_of(int device) {
  // Never destroyed, so that destructors of statics can still run statements.
  static const auto* const architectures = [] {
    std::vector<int> found;
    for (int each = 0; each < device_count(); ++each) {
      const auto attribute = [each](cudaDeviceAttr which) {
        int value = 0;
        check_cuda(cudaDeviceGetAttribute(&value, which, each), "cudaDeviceGetAttribute");
        return value;
      };
      found.push_back(10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                      attribute(cudaDevAttrComputeCapabilityMinor));
    }
    return new std::vector<int>(std::move(found));
  }();
  return architectures->at(static_cast<std::size_t>(device));
}

}  // namespace detail

bool gpu_available() noexcept { return detail::device_count() > 0; }

void synchronize() {
  if (gpu_available()) detail::check_cuda(cudaDeviceSynchronize(), "synchronize");
}

}  // namespace ndcuda
