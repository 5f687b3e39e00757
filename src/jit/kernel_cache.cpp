#include "jit/kernel_cache.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "base/counters.hpp"
#include "base/integers.hpp"
#include "cuda/device.hpp"
#include "jit/compiler.hpp"
#include "jit/disk_cache.hpp"
#include "jit/kernel_name.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {
namespace {

struct entry {
  std::vector<std::uint64_t> key;
  int architecture = 0;
  std::mutex loading;
  std::atomic<cudaKernel_t> kernel = nullptr;
};

class entry_table {
 public:
  entry& find_or_add(std::span<const std::uint64_t> key, int architecture) {
    const std::uint64_t hash = std::accumulate(key.begin(), key.end(), std::uint64_t{0}, mix_hash);
    const auto find = [&]() -> entry* {
      for (auto [next, end] = by_hash_.equal_range(hash); next != end; ++next) {
        entry& known = *next->second;
        if (known.architecture == architecture && std::ranges::equal(known.key, key)) return &known;
      }
      return nullptr;
    };
    {
      const std::shared_lock reading(mutex_);
      if (entry* known = find()) return *known;
    }
    const std::scoped_lock writing(mutex_);
    if (entry* known = find()) return *known;
    entry& added = entries_.emplace_back();
    added.key.assign(key.begin(), key.end());
    added.architecture = architecture;
    by_hash_.emplace(hash, &added);
    return added;
  }

  void forget() {
    const std::scoped_lock writing(mutex_);
    by_hash_.clear();
  }

 private:
  std::shared_mutex mutex_;
  std::deque<entry> entries_;
  std::unordered_multimap<std::uint64_t, entry*> by_hash_;
};

constinit std::atomic<int> generation = 0;

// Never destroyed, and kernels are never unloaded, so destructors of statics can run statements.
entry_table& table() {
  static auto* const instance = new entry_table;
  return *instance;
}

cudaError_t load(const std::string& image, const std::string& name, cudaKernel_t& kernel) {
  cudaLibrary_t library = nullptr;
  cudaError_t status =
      cudaLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (status == cudaSuccess) status = cudaLibraryGetKernel(&kernel, library, name.c_str());
  // Loading is lazy. Forcing it here makes a statement fail before its first launch, not midway.
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) status = cudaFuncGetAttributes(&attributes, kernel);
  return status;
}

cudaKernel_t build(const std::string& source, int architecture) {
  // A thread that compiles for another has no call, and the other counts the time.
  const trace_range traced("load kernel", this_thread_call != nullptr
                                              ? trace_range::kind::compilation
                                              : trace_range::kind::no_row);
  const std::string name = entry_name_in(source);
  const disk_cache disk = disk_cache::from_environment();
  const std::string key = compiler_identity(architecture) + source;
  cudaKernel_t kernel = nullptr;
  if (const auto image = disk.read(key)) {
    const cudaError_t status = load(*image, name, kernel);
    ignore_cuda_error(status);
    if (status == cudaSuccess) {
      counters.disk_cache_hits.add();
      return kernel;
    }
  }
  const std::string image = compile(source, architecture);
  counters.compilations.add();
  check_cuda(load(image, name, kernel), "loading a kernel");
  disk.write(key, image);
  return kernel;
}

}  // namespace

cudaKernel_t find_kernel(std::span<const std::uint64_t> key, int architecture,
                         const std::function<std::string()>& make_source) {
  entry& found = table().find_or_add(key, architecture);
  if (found.kernel.load(std::memory_order_acquire) == nullptr) {
    const std::scoped_lock loading(found.loading);
    if (found.kernel.load() == nullptr) return found.kernel = build(make_source(), architecture);
  }
  counters.cache_hits.add();
  return found.kernel.load(std::memory_order_acquire);
}

bool is_kernel_loaded(std::span<const std::uint64_t> key, int architecture) {
  return table().find_or_add(key, architecture).kernel.load() != nullptr;
}

void forget_loaded_kernels() {
  table().forget();
  ++generation;
}

int loaded_kernels_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace ndcuda::detail
