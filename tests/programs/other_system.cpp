// Stands in for systems that differ from the one at hand, by replacing some of the CUDA runtime's
// functions. It runs the scenario that its argument names, and prints what went wrong.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "ndcuda/kernel.hpp"
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

namespace {

std::string_view scenario;
std::atomic<int> failures = 0;

void expect(bool holds, const char* what) {
  if (!holds && failures++ < 10) std::printf("not so: %s\n", what);
}

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

// With two GPUs, the real one, if there is one, plays GPU 1. GPU 0 must stay untouched.
bool has_two_gpus() { return scenario.starts_with("second_gpu"); }
bool has_real_gpu() { return scenario != "second_gpu_scope"; }
thread_local int pushed_contexts = 0;

void expect_second_gpu(const char* call) { expect(!has_two_gpus() || pushed_contexts > 0, call); }

template <class... Arguments>
int call_driver(const char* name, Arguments... arguments) {
  if (!has_real_gpu()) return 0;
  void* found = nullptr;
  REAL(cudaGetDriverEntryPointByVersion)(name, &found, 12050, cudaEnableDefault, nullptr);
  return reinterpret_cast<int (*)(Arguments...)>(found)(arguments...);
}

int get_device(int* handle, int number) {
  *handle = number;
  return 0;
}

int retain_context(void** context, int handle) {
  expect(handle == 1, "only GPU 1 gets a context");
  return call_driver("cuDevicePrimaryCtxRetain", context, 0);
}

int push_context(void* context) {
  ++pushed_contexts;
  return call_driver("cuCtxPushCurrent", context);
}

int pop_context(void** context) {
  --pushed_contexts;
  return call_driver("cuCtxPopCurrent", context);
}

// Registered memory has two mappings, of which the GPU knows only the second.
constexpr std::size_t mapping_bytes = 4096;
char* for_cpu = nullptr;
char* for_gpu = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cudaError_t cudaDriverGetVersion(int* version) {
  *version = scenario == "old_driver" ? 12040 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = has_two_gpus() ? 2 : 1;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = pushed_contexts > 0 ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*device*/) {
  expect(false, "no call of cudaSetDevice creates a context");
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** found, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  const std::string_view name = symbol;
  *found = name == "cuDeviceGet"                ? reinterpret_cast<void*>(&get_device)
           : name == "cuDevicePrimaryCtxRetain" ? reinterpret_cast<void*>(&retain_context)
           : name == "cuCtxPushCurrent"         ? reinterpret_cast<void*>(&push_context)
           : name == "cuCtxPopCurrent"          ? reinterpret_cast<void*>(&pop_context)
                                                : nullptr;
  if (*found != nullptr) return cudaSuccess;
  return REAL(cudaGetDriverEntryPointByVersion)(symbol, found, version, flags, status);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  const cudaError_t status = REAL(cudaDeviceGetAttribute)(value, which, 0);
  if (scenario == "exclusive_managed" && which == cudaDevAttrConcurrentManagedAccess) *value = 0;
  return status;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* given) {
  cudaMemPoolProps properties = *given;
  properties.location.id = 0;
  return REAL(cudaMemPoolCreate)(pool, &properties);
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  cudaStreamCaptureStatus status{};
  cudaStreamIsCapturing(stream, &status);
  expect(status == cudaStreamCaptureStatusNone, "a stream is not asked for its GPU in a capture");
  *device = 1;
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void* pointer) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(for_cpu);
  const bool is_registered = for_cpu != nullptr && offset < mapping_bytes;
  return REAL(cudaPointerGetAttributes)(found, is_registered ? for_gpu + offset : pointer);
}

// Each of these would create a context on the current GPU.
#define NEEDS_CONTEXT(function, Handle) \
  cudaError_t function(Handle handle) { \
    expect_second_gpu(#function);       \
    return REAL(function)(handle);      \
  }
NEEDS_CONTEXT(cudaEventDestroy, cudaEvent_t)
NEEDS_CONTEXT(cudaEventQuery, cudaEvent_t)
NEEDS_CONTEXT(cudaEventSynchronize, cudaEvent_t)
NEEDS_CONTEXT(cudaFree, void*)
NEEDS_CONTEXT(cudaGraphExecDestroy, cudaGraphExec_t)
NEEDS_CONTEXT(cudaStreamDestroy, cudaStream_t)
NEEDS_CONTEXT(cudaStreamQuery, cudaStream_t)
NEEDS_CONTEXT(cudaStreamSynchronize, cudaStream_t)
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace {

void on_old_driver() {
  expect(!nd::gpu_available(), "no GPU is available");
  std::string message;
  try {
    static_cast<void>(nd::eval(nd::arange(3)));
  } catch (const nd::cuda_error& problem) {
    message = problem.what();
  }
  const std::string needed =
      CUDART_VERSION < 13000 ? "12.8" : std::to_string(CUDART_VERSION / 1000) + ".0";
  expect(message.find("supports CUDA 12.4") != std::string::npos, "the driver found is named");
  expect(message.find("for CUDA " + needed) != std::string::npos, "the driver needed is named");
}

void in_scope_of_second_gpu() {
  {
    const nd::device_scope scope(nd::device(1));
    expect(nd::device::current() == nd::device(1), "the scope makes its GPU current");
  }
  expect(nd::device::current() == nd::device(0), "the scope's end undoes that");
}

void work_on_second_gpu() {
  constexpr std::int64_t size = 1 << 22;  // enough for the threads that stage a copy
  nd::device_ndarray<int, 1> a;
  nd::managed_ndarray<int, 1> shared;
  nd::graph step;
  std::vector<nd::event> done;
  {
    const nd::stream queue = [] {
      const nd::device_scope scope(nd::device(1));
      return nd::stream();
    }();
    const nd::stream_scope scope(queue);
    a = nd::zeros<int>({size});
    shared = nd::ones<int>({3});
    step = nd::capture([&] {
      static_cast<void>(nd::stream::borrow(nd::stream::current().native_handle()));
      a += 1;
    });
    done.emplace_back();
  }
  nd::copy(a, nd::eval<nd::space::host>(nd::ones<int>({size})));
  step.launch();
  done[0].synchronize();
  expect(done[0].is_done() && shared(2) == 1 && nd::sum(a).item() == 2 * size,
         "the results are right");
}

void on_exclusive_managed_memory() {
  const nd::program code(R"(
    __global__ void spin(int* unused) {
      for (const long long start = clock64(); clock64() - start < 200000000;) {}
    })");
  const nd::kernel<void(int*)> spin(code, "spin");
  nd::managed_ndarray<int, 1> shared = {1, 2};
  nd::device_ndarray<int, 1> unrelated = {0};
  const nd::stream other;
  const auto waits_for_unrelated_work = [&](const auto& touch) {
    nd::launch({.grid = 1, .block = 1, .stream = other}, spin, unrelated);
    touch();
    return other.is_done();
  };
  expect(waits_for_unrelated_work([&] { shared(0) = 3; }), "writing an element waits");
  expect(waits_for_unrelated_work([&] { static_cast<void>(*std::as_const(shared).begin()); }),
         "reading one waits");
  std::vector<int, nd::managed_allocator<int>> elements;
  expect(waits_for_unrelated_work([&] { elements.resize(3); }), "a new container waits");
}

void on_registered_memory_mapped_elsewhere() {
  const int file = memfd_create("registered", 0);
  expect(ftruncate(file, mapping_bytes) == 0, "the memory has its size");
  const auto map = [&] {
    return static_cast<char*>(
        mmap(nullptr, mapping_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  };
  for_gpu = map();
  expect(cudaHostRegister(for_gpu, mapping_bytes, cudaHostRegisterMapped) == cudaSuccess,
         "it is registered");
  for_cpu = map();
  const auto elements = nd::adapt<nd::space::pinned>(reinterpret_cast<int*>(for_cpu), {8});
  const auto odd = nd::view(elements, nd::range(1, nd::none, 2));
  elements = nd::arange(8);
  const nd::program code(
      "__global__ void add(nd::kernel_view<int, 1> a, const int* b) { a(threadIdx.x) += *b; }");
  const nd::kernel<void(nd::kernel_view<int, 1>, const int*)> add(code, "add");
  nd::device_ndarray<double, 1> wide = nd::zeros<double>({4});
  // Some GPUs can reach any mapped address, which would hide the use of this one.
  mprotect(for_cpu, mapping_bytes, PROT_NONE);
  nd::copy_async(wide, odd);
  nd::copy_async(odd, wide * 10);
  nd::launch({.grid = 1, .block = 4}, add, odd, nd::view(elements, 2));
  nd::synchronize();
  mprotect(for_cpu, mapping_bytes, PROT_READ | PROT_WRITE);
  expect(elements(1) == 12 && elements(6) == 6 && elements(7) == 72, "kernels reach it");
}

}  // namespace

int main(int /*count*/, char** arguments) {
  scenario = arguments[1];
  if (scenario == "old_driver") {
    on_old_driver();
  } else if (scenario == "second_gpu_scope") {
    in_scope_of_second_gpu();
  } else if (scenario == "second_gpu_work") {
    work_on_second_gpu();
  } else if (scenario == "exclusive_managed") {
    on_exclusive_managed_memory();
  } else if (scenario == "registered_elsewhere") {
    on_registered_memory_mapped_elsewhere();
  } else {
    expect(false, "the scenario is known");
  }
  return failures == 0 ? 0 : 1;
}
