#include "custom/timing.hpp"

#include <algorithm>
#include <iomanip>
#include <memory>
#include <mutex>
#include <random>
#include <utility>

#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/stream.hpp"

namespace ndcuda {
namespace detail {
namespace {

struct unpooled_deleter {
  void operator()(std::byte* block) const noexcept { ignore_cuda_error(cudaFree(block)); }
};
using unpooled_block = std::unique_ptr<std::byte, unpooled_deleter>;

/// Not from the pool, which would keep it.
unpooled_block allocate_unpooled(const char* operation, std::size_t bytes) {
  void* block = nullptr;
  if (!found_room(cudaMalloc(&block, bytes), operation)) {
    throw memory_error(text(operation, ": the GPU has no room for ", bytes, " bytes"));
  }
  return unpooled_block(static_cast<std::byte*>(block));
}

std::vector<unique_event> make_timed_events(int count) {
  std::vector<unique_event> events(static_cast<std::size_t>(count));
  for (unique_event& each : events) each = make_event(cudaEventDefault);
  return events;
}

void record_mark(const unique_event& mark) {
  check_cuda(cudaEventRecord(mark.get(), current_timeline(current_device()).handle()), "measure");
}

double seconds_between(const unique_event& start, const unique_event& stop) {
  float milliseconds = 0;
  check_cuda(cudaEventSynchronize(stop.get()), "measure");
  check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "measure");
  return 1e-3 * milliseconds;
}

/// The time of one call in each batch.
std::vector<double> time_in_batches(const std::function<void()>& work, int batches, int calls) {
  const std::vector<unique_event> marks = make_timed_events(batches + 1);
  // The batch before the first mark lets the CPU get ahead of the GPU.
  for (const unique_event& mark : marks) {
    for (int call = 0; call < calls; ++call) work();
    record_mark(mark);
  }
  std::vector<double> seconds;
  for (std::size_t i = 1; i < marks.size(); ++i) {
    seconds.push_back(seconds_between(marks[i - 1], marks[i]) / calls);
  }
  return seconds;
}

std::vector<double> time_one_by_one(const std::function<void()>& work,
                                    const timing_options& options) {
  const int device = current_device();
  const std::size_t flushed_bytes =
      2 * static_cast<std::size_t>(attribute_of(device, cudaDevAttrL2CacheSize));
  const unpooled_block flushed =
      options.flush_l2 ? allocate_unpooled("measure", flushed_bytes) : nullptr;
  const std::vector<unique_event> marks = make_timed_events(2 * options.samples);
  for (std::size_t i = 0; i < marks.size(); i += 2) {
    if (options.before_each) options.before_each();
    if (flushed) {
      check_cuda(
          cudaMemsetAsync(flushed.get(), 0, flushed_bytes, current_timeline(device).handle()),
          "measure");
    }
    record_mark(marks[i]);
    work();
    record_mark(marks[i + 1]);
  }
  std::vector<double> seconds;
  for (std::size_t i = 0; i < marks.size(); i += 2) {
    seconds.push_back(seconds_between(marks[i], marks[i + 1]));
  }
  return seconds;
}

double time_a_large_copy(cudaStream_t on) {
  constexpr std::size_t bytes = std::size_t{256} << 20;
  constexpr std::size_t seed_bytes = std::size_t{1} << 20;
  const unpooled_block source = allocate_unpooled("copy_speed", bytes);
  const unpooled_block destination = allocate_unpooled("copy_speed", bytes);
  const auto copy = [on](void* to, const void* from, std::size_t size) {
    check_cuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, on), "copy_speed");
  };
  // Zeros would move faster than real data does.
  std::vector<std::uint64_t> noise(seed_bytes / sizeof(std::uint64_t));
  std::ranges::generate(noise, std::mt19937_64());  // NOLINT(bugprone-random-generator-seed)
  copy(source.get(), noise.data(), seed_bytes);
  for (std::size_t filled = seed_bytes; filled < bytes; filled *= 2) {
    copy(source.get() + filled, source.get(), filled);
  }
  // Every share depends on this figure, so it must not come from a GPU that is still waking up.
  const timing_result copying =
      measure([&] { copy(destination.get(), source.get(), bytes); }, {.warm_up_calls = 400});
  return 2.0 * bytes / copying.seconds;
}

struct known_copy_speed {
  std::mutex mutex;
  double bytes_per_second = 0;
};

}  // namespace

void check_timing_options(const char* operation, const timing_options& options) {
  const auto check = [operation](const char* name, double value, int least) {
    if (value >= least) return;
    throw error(text(operation, ": ", name, " is ", value, ", but must be at least ", least));
  };
  check("bytes", static_cast<double>(options.bytes), 0);
  check("samples", options.samples, 1);
  check("warm_up_calls", options.warm_up_calls, 0);
  check("sample_seconds", options.sample_seconds, 0);
  check("max_calls", options.max_calls, 1);
}

timing_result summary_of(std::vector<double> samples) {
  std::vector<double> sorted = samples;
  std::ranges::sort(sorted);
  const auto quantile = [&sorted](double fraction) {
    const double place = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const double above = sorted[std::min(below + 1, sorted.size() - 1)];
    return sorted[below] + (above - sorted[below]) * (place - static_cast<double>(below));
  };
  const double median = quantile(0.5);
  return {median, median > 0 ? (quantile(0.75) - quantile(0.25)) / median : 0, std::move(samples)};
}

}  // namespace detail

timing_result measure(const std::function<void()>& work, const timing_options& options) {
  using namespace detail;
  check_timing_options("measure", options);
  if (!work) throw error("measure: the work is an empty function");
  refuse_in_capture("measure");
  current_device();  // says so if there is no GPU, before any work is done
  const double reference_speed = options.bytes > 0 ? copy_speed() : 0;
  for (int call = 0; call < options.warm_up_calls; ++call) {
    if (options.before_each) options.before_each();
    work();
  }

  const bool is_batched = !options.flush_l2 && !options.before_each;
  int calls = 1;
  if (is_batched && options.max_calls > 1) {
    const double estimate = std::max(time_in_batches(work, 1, 1).front(), 1e-9);
    calls = static_cast<int>(
        std::clamp<double>(options.sample_seconds / estimate, 1, options.max_calls));
  }
  timing_result result = summary_of(is_batched ? time_in_batches(work, options.samples, calls)
                                               : time_one_by_one(work, options));
  result.calls_per_sample = calls;
  if (options.bytes > 0) {
    result.bytes_per_second = static_cast<double>(options.bytes) / result.seconds;
    result.share_of_copy = result.bytes_per_second / reference_speed;
  }
  return result;
}

double copy_speed() {
  using namespace detail;
  refuse_in_capture("copy_speed");
  const int device = current_device();
  auto& [mutex, known] = state_of<known_copy_speed>(device);
  const std::scoped_lock lock(mutex);
  if (known == 0) known = time_a_large_copy(current_timeline(device).handle());
  return known;
}

std::ostream& operator<<(std::ostream& out, const timing_result& result) {
  using detail::text;
  using std::setprecision;
  const bool is_long = result.seconds >= 1e-2;
  std::string line = text(std::fixed, setprecision(1), result.seconds * (is_long ? 1e3 : 1e6),
                          is_long ? " ms" : " us", ", spread ", 100 * result.spread, '%');
  if (result.bytes_per_second > 0) {
    line += text(std::fixed, setprecision(0), ", ", result.bytes_per_second / 1e9, " GB/s, ",
                 setprecision(2), result.share_of_copy, " of copy speed");
  }
  return out << line;
}

}  // namespace ndcuda
