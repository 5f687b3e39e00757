#include "cuda/device.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "cuda/driver.hpp"
#include "ndcuda/device.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/runtime.hpp"

namespace ndcuda {
namespace detail {
namespace {

// A driver serves any runtime of its major version, but the library makes calls that are new
// in 12.8.
constexpr int needed_driver = std::max(12080, CUDART_VERSION / 1000 * 1000);

struct census {
  cudaError_t status = cudaSuccess;
  int devices = 0;
  int driver = 0;  // as 1000 * major + 10 * minor, or 0 if there is none
};

const census& take_census() noexcept {
  static const census found = [] {
    census result;
    ignore_cuda_error(cudaDriverGetVersion(&result.driver));
    result.status = result.driver < needed_driver ? cudaErrorInsufficientDriver
                                                  : cudaGetDeviceCount(&result.devices);
    ignore_cuda_error(result.status);
    if (result.status != cudaSuccess) result.devices = 0;
    known_device_count = result.devices;
    if (result.devices > 0) {
      pthread_atfork(nullptr, nullptr, [] {
        is_forked_from_gpu_user = true;
        known_device_count = 0;
      });
    }
    return result;
  }();
  return found;
}

[[noreturn]] void throw_no_gpu() {
  refuse_after_fork();
  constexpr const char* problem =
      "no GPU is available (host arrays need none; see nd::gpu_available)";
  const census& found = take_census();
  if (found.driver >= needed_driver) {
    throw_cuda_error(found.status == cudaSuccess ? cudaErrorNoDevice : found.status, problem);
  }
  const auto name = [](int version) {
    return text("CUDA ", version / 1000, '.', version % 1000 / 10);
  };
  throw cuda_error(text(problem, ": ",
                        found.driver == 0 ? "no NVIDIA driver was found"
                                          : "the NVIDIA driver supports " + name(found.driver),
                        ", and this build needs one for ", name(needed_driver), " or later (",
                        cudaGetErrorName(found.status), ")"),
                   found.status);
}

bool sync_setting() {
  static const bool is_on = switch_setting("NDCUDA_SYNC");
  return is_on;
}

struct primary_context {
  std::atomic<void*> handle = nullptr;  // never released, as the runtime's own is not
};

const char* advice_for(cudaError_t status) {
  if (!is_sticky(status)) return "";
  if (checks_each_launch())
    return ". The error is sticky: the GPU is unusable until the process restarts";
  return ". The error is sticky: it may come from any earlier kernel, and the GPU is unusable "
         "until "
         "the process restarts. Run with NDCUDA_SYNC=1 to find the kernel";
}

}  // namespace

bool is_sticky(cudaError_t status) {
  // By number, since some have no name in CUDA 12.8.
  constexpr std::array codes = {214, 226, 700, 702, 710, 714, 715,
                                716, 717, 718, 719, 721, 810, 911};
  return std::ranges::find(codes, static_cast<int>(status)) != codes.end();
}

bool checks_each_launch() noexcept {
  try {
    return sync_setting();
  } catch (const std::exception&) {
    return false;
  }
}

void refuse_after_fork() {
  if (!has_lost_gpu_to_fork()) return;
  throw cuda_error(
      "this process was forked from one that had started CUDA, so it can use only host arrays: "
      "fork before the first use of the GPU, or start a new program",
      cudaErrorInitializationError);
}

// The driver's codes for these failures are the runtime's.
cudaError_t push_device(int device) noexcept {
  static auto* const find = driver_function<int(int*, int)>("cuDeviceGet");
  static auto* const retain = driver_function<int(void**, int)>("cuDevicePrimaryCtxRetain");
  static auto* const push = driver_function<int(void*)>("cuCtxPushCurrent");
  std::atomic<void*>& context = state_of<primary_context>(device).handle;
  if (context == nullptr) {
    int handle = 0;
    void* retained = nullptr;
    if (const int failure = find(&handle, device)) return static_cast<cudaError_t>(failure);
    if (const int failure = retain(&retained, handle)) return static_cast<cudaError_t>(failure);
    context = retained;
  }
  return static_cast<cudaError_t>(push(context));
}

void pop_device() noexcept {
  static auto* const pop = driver_function<int(void**)>("cuCtxPopCurrent");
  void* popped = nullptr;
  pop(&popped);
}

void throw_cuda_error(cudaError_t status, const char* operation) {
  refuse_after_fork();
  ignore_cuda_error(status);  // or the user's next cudaGetLastError would report it again
  throw cuda_error(text(operation, ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status),
                        ")", advice_for(status)),
                   static_cast<int>(status));
}

int count_devices() noexcept { return take_census().devices; }

int current_device() {
  sync_setting();
  if (device_count() == 0) throw_no_gpu();
  int device = 0;
  if (device_count() > 1) check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

int attribute_of(int device, cudaDeviceAttr which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
  return value;
}

int architecture_of(int device) {
  // Never destroyed, so that destructors of statics can still run statements.
  static const auto* const architectures = [] {
    std::vector<int> found;
    found.reserve(static_cast<std::size_t>(device_count()));
    for (int each = 0; each < device_count(); ++each) {
      found.push_back(10 * attribute_of(each, cudaDevAttrComputeCapabilityMajor) +
                      attribute_of(each, cudaDevAttrComputeCapabilityMinor));
    }
    return new std::vector<int>(std::move(found));
  }();
  return architectures->at(static_cast<std::size_t>(device));
}

}  // namespace detail

bool gpu_available() noexcept { return detail::device_count() > 0; }

device::device(int index) : index_(index) {
  if (index >= 0 && index < count()) return;
  detail::current_device();  // says why there is none at all
  throw cuda_error(detail::text("device: there is no GPU ", index, ", only 0 to ", count() - 1),
                   cudaErrorInvalidDevice);
}

int device::count() noexcept { return detail::device_count(); }

device device::current() { return device(detail::current_device()); }

device_properties device::properties() const {
  cudaDeviceProp found{};
  detail::check_cuda(cudaGetDeviceProperties(&found, index_), "device::properties");
  return {.name = found.name,
          .architecture = 10 * found.major + found.minor,
          .multiprocessors = found.multiProcessorCount,
          .max_threads_per_block = found.maxThreadsPerBlock,
          .shared_bytes_per_block = static_cast<std::int64_t>(found.sharedMemPerBlockOptin),
          .l2_cache_bytes = found.l2CacheSize,
          .memory_bytes = static_cast<std::int64_t>(found.totalGlobalMem)};
}

std::int64_t device::free_bytes() const {
  const detail::device_guard on(index_);
  std::size_t free = 0;
  std::size_t total = 0;
  detail::check_cuda(cudaMemGetInfo(&free, &total), "device::free_bytes");
  return static_cast<std::int64_t>(free);
}

device_scope::device_scope(device gpu) : is_switched_(device::count() > 1) {
  if (is_switched_) detail::check_cuda(detail::push_device(gpu.native_handle()), "device_scope");
}

device_scope::~device_scope() {
  if (is_switched_) detail::pop_device();
}

}  // namespace ndcuda
