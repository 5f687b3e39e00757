// The wait for an expression's first result, with and without its kernel on disk.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "bare_kernel.hpp"
#include "cases/timing.hpp"
#include "jit/kernel_cache.hpp"
#include "ndcuda/ndcuda.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;
using vector = nd::device_ndarray<float, 1>;
using expression = nd::expr<float, 1>;

constexpr int first_use_elements = 1 << 20;
constexpr const char* cache_variable = "NDCUDA_CACHE_DIR";

/// The f in `sqrt(a * a + b * b) * f(-c)`. Each sample has its own, so no cache can serve it.
struct last_factor {
  const char* cuda_name;
  expression (*apply)(const expression&);
};

constexpr last_factor factors[batches] = {
    {"expf", [](const expression& x) { return nd::exp(x); }},
    {"exp2f", [](const expression& x) { return nd::exp2(x); }},
    {"expm1f", [](const expression& x) { return nd::expm1(x); }},
    {"tanhf", [](const expression& x) { return nd::tanh(x); }},
    {"atanf", [](const expression& x) { return nd::atan(x); }},
};

std::string hand_written_source(const std::string& function) {
  return R"(
extern "C" __global__ void chain(float* y, const float* a, const float* b, const float* c, long n) {
  const long i = static_cast<long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) y[i] = sqrtf(a[i] * a[i] + b[i] * b[i]) * )" +
         function + "(-c[i]);\n}";
}

/// Gives the library an empty disk cache for as long as it lives.
class scratch_cache {
 public:
  scratch_cache() : folder_(std::filesystem::temp_directory_path() / "ndcuda-bench-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
    if (const char* value = std::getenv(cache_variable)) previous_ = value;
    setenv(cache_variable, folder_.c_str(), 1);
  }
  scratch_cache(const scratch_cache&) = delete;
  scratch_cache& operator=(const scratch_cache&) = delete;

  ~scratch_cache() {
    previous_ ? setenv(cache_variable, previous_->c_str(), 1) : unsetenv(cache_variable);
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

 private:
  std::string folder_;
  std::optional<std::string> previous_;
};

struct first_use_times {
  double bare = 0;
  double cold = 0;
  double warm = 0;
};

first_use_times measure_first_use() {
  const scratch_cache cache;
  const vector a = nd::linspace<float>(-1, 1, first_use_elements);
  const vector b = a + 1;
  const vector c = a + 2;
  vector y = a;
  compile_bare(hand_written_source("fabsf"));  // NVRTC loads its built-ins on its first call.

  // `source` is the counter that shows that the kernel came from where it was meant to.
  const auto time_first_use = [&](const last_factor& factor,
                                  std::int64_t nd::statistics::* source) {
    nd::synchronize();
    nd::detail::forget_loaded_kernels();
    const std::int64_t before = nd::stats().*source;
    const double seconds = wall_seconds([&] {
      y = nd::sqrt(a * a + b * b) * factor.apply(-c);
      nd::synchronize();
    });
    if (nd::stats().*source != before + 1) {
      throw std::runtime_error("the kernel came from the wrong cache");
    }
    return seconds;
  };

  std::vector<double> bare;
  std::vector<double> cold;
  std::vector<double> warm;
  for (const last_factor& factor : factors) {
    bare.push_back(wall_seconds([&] { compile_bare(hand_written_source(factor.cuda_name)); }));
    cold.push_back(time_first_use(factor, &nd::statistics::compilations));
    warm.push_back(time_first_use(factor, &nd::statistics::disk_cache_hits));
  }
  return {median(bare), median(cold), median(warm)};
}

const first_use_times& measured_once() {
  static const first_use_times times = measure_first_use();
  return times;
}

}  // namespace

void add_first_use_rows() {
  const table heading = {"From writing a new expression to having its result", true};
  add_row(heading, "first_use/cold_cache", [] {
    const first_use_times& times = measured_once();
    return compare_times("against bare NVRTC", times.cold, times.bare, 1.5, milliseconds);
  });
  add_row(heading, "first_use/warm_disk_cache", [] {
    return compare_times("against 2 ms", measured_once().warm, 2e-3, 1.0, milliseconds);
  });
}

}  // namespace bench
