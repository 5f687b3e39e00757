// What a statement or a custom launch costs when its kernel costs nothing, against a bare launch.
#include <functional>
#include <stdexcept>
#include <tuple>

#include "bare_kernel.hpp"
#include "cases/timing.hpp"
#include "ndcuda/kernel.hpp"
#include "ndcuda/ndcuda.hpp"
#include "repeated_statements.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;
using vector = nd::device_ndarray<float, 1>;
using add_kernel = nd::kernel<void(float*, const float*, const float*, int)>;

constexpr int elements = 1024;
constexpr int threads = 256;
constexpr int calls = 4000;

constexpr const char* bare_source = R"(
extern "C" __global__ void add(float* y, const float* a, const float* b, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a[i] + b[i];
})";

/// Work that makes `calls` calls, one by one or by replaying a graph of them.
template <class Call>
std::function<void()> repeated(const Call& call, bool is_replayed) {
  const auto loop = [call] {
    for (int i = 0; i < calls; ++i) call();
  };
  if (!is_replayed) return loop;
  const auto kernel_by_kernel = [&] {
    std::ignore = nd::stream::current();  // or else the statements would merge into one
    loop();
  };
  return [recorded = nd::capture(kernel_by_kernel)] { recorded.launch(); };
}

double seconds_per_call(const std::function<void()>& work) {
  const double total = wall_seconds([&] {
    work();
    nd::synchronize();
  });
  return total / calls;
}

void check_and_clear(vector& y) {
  const auto found = nd::to_host(y);
  for (int i = 0; i < elements; ++i) {
    if (found(i) != static_cast<float>(3 * i + 1)) throw std::runtime_error("a + b is wrong");
  }
  y.fill(0);
}

void launch_add(const bare_kernel& kernel, const vector& y, const vector& a, const vector& b,
                cudaStream_t on) {
  const float* operands[] = {y.data(), a.data(), b.data()};
  int count = elements;
  void* arguments[] = {static_cast<void*>(&operands[0]), static_cast<void*>(&operands[1]),
                       static_cast<void*>(&operands[2]), &count};
  kernel.launch(elements / threads, threads, arguments, on);
}

template <class Add>
measurement measure(const Add& add, double target, bool is_replayed = false) {
  const vector a = nd::arange<float>(elements);
  const vector b = 2 * a + 1;
  vector y = nd::zeros_like(a);

  const bare_kernel kernel(bare_source, "add");
  const auto launch_bare = [&](cudaStream_t on) { launch_add(kernel, y, a, b, on); };
  const auto bare_calls = is_replayed
                              ? repeated([&] { nd::enqueue(launch_bare, nd::writes(y)); }, true)
                              : repeated([&] { launch_bare(cudaStreamLegacy); }, false);
  const auto our_calls = repeated([&] { add(y, a, b); }, is_replayed);
  bare_calls();
  check_and_clear(y);
  our_calls();
  check_and_clear(y);

  const auto [bare, ours] = medians_in_turn([&] { return seconds_per_call(bare_calls); },
                                            [&] { return seconds_per_call(our_calls); });
  return compare_times(std::to_string(elements), ours, bare, target, microseconds);
}

measurement measure_each_kernel(const repeated_statement& statement) {
  const vector y = nd::zeros<float>({elements});
  const bare_kernel kernel(bare_source, "add");
  const auto bare_calls = repeated([&] { launch_add(kernel, y, y, y, cudaStreamLegacy); }, false);
  const auto our_calls = [step = statement.prepare()] {
    for (int i = 0; i < calls; ++i) step(i);
  };
  const std::int64_t before = nd::stats().launches;
  our_calls();
  const double kernels = static_cast<double>(nd::stats().launches - before) / calls;
  const auto [bare, ours] = medians_in_turn([&] { return seconds_per_call(bare_calls); },
                                            [&] { return seconds_per_call(our_calls) / kernels; });
  return compare_times(statement.size, ours, bare, 2, microseconds);
}

}  // namespace

void add_small_statement_rows() {
  const table heading = {"y = a + b back to back, against a bare launch", true};
  add_row(heading, "small_statement/same_result", [] {
    return measure([](vector& y, const vector& a, const vector& b) { y = a + b; }, 1.1);
  });
  add_row(heading, "small_statement/new_result", [] {
    return measure([](vector& y, const vector& a, const vector& b) { y = nd::eval(a + b); }, 1.3);
  });
  add_row(heading, "small_statement/new_scalar", [] {
    return measure(
        [](vector& y, const vector& a, const vector& b) {
          static int step = 0;
          y = a + b + 1e-30F * static_cast<float>(++step);  // too small to change the sum
        },
        1.1);
  });
  add_row(heading, "small_statement/in_graph", [] {
    return measure([](vector& y, const vector& a, const vector& b) { y = a + b; }, 1.2, true);
  });

  const table remembered = {"Each kernel of a repeated statement, against a bare launch", true};
  for (const repeated_statement& each : repeated_statements()) {
    add_row(remembered, std::string("repeated_statement/") + each.name,
            [each] { return measure_each_kernel(each); });
  }

  const table custom = {"The same kernel through nd::kernel, against a bare launch", true};
  const nd::launch_config config = nd::launch_config::covering(elements, threads);
  add_row(custom, "custom_kernel/prepared", [config] {
    const auto call = add_kernel(nd::program(bare_source), "add").prepare(config);
    return measure([&](vector& y, const vector& a, const vector& b) { call(y, a, b, elements); },
                   1.1);
  });
  add_row(custom, "custom_kernel/launch", [config] {
    const add_kernel add(nd::program(bare_source), "add");
    const auto launch = [&](vector& y, const vector& a, const vector& b) {
      nd::launch(config, add, y, a, b, elements);
    };
    return measure(launch, 1.2);
  });
}

}  // namespace bench
