// Runs transforms with cached cuFFT plans, ordered like any statement.
#include <memory>
#include <utility>

#include "base/bounded_vector.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "fft/cufft_plan.hpp"
#include "fft/recent_values.hpp"
#include "fft/transform.hpp"
#include "named/writes.hpp"
#include "ndcuda/fft.hpp"
#include "ordering/retirement.hpp"
#include "ordering/submit.hpp"
#include "profile/trace.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda {
namespace detail {
namespace {

constexpr std::size_t default_plan_limit = 32;

struct cached_plan {
  cufft_plan* plan = nullptr;
  storage_ptr token;  ///< Owns the plan, so that work and graphs which use this keep it alive.
};

// Never destroyed, so that destructors of statics can still use it.
auto& plan_cache() {
  static auto* const plans =
      new recent_values<std::pair<int, fft_geometry>, cached_plan>(default_plan_limit);
  return *plans;
}

class cufft_engine final : public fft_engine {
 public:
  cufft_engine(const fft_problem& problem, int device) : problem_(problem), device_(device) {}

  void prepare(const fft_geometry& geometry) override {
    cached_ = plan_cache().find_or_make({device_, geometry}, [&] {
      const trace_range traced("fft plan", trace_range::kind::compilation);
      std::shared_ptr<cufft_plan> plan;
      // For a length with a large prime factor, cuFFT waits for the whole GPU as it plans.
      run_outside_captures(
          device_, [&] { plan = std::make_shared<cufft_plan>(problem_.name, device_, geometry); });
      return cached_plan{plan.get(), make_token(device_, plan)};
    });
    if (const std::int64_t bytes = cached_.plan->work_bytes(); bytes > 0) {
      work_area_ = allocate(memory_kind::device, dense_layout({&bytes, 1}), dtype::uint8);
    }
  }

  void run(const fft_calls& calls, const array_ref& input, const array_ref& output) override {
    common_device(problem_.name, device_).add(input.owner->get());
    bounded_vector<storage_use, 4> uses;
    uses.push_back(use_of(input, problem_.kind == fft_kind::real_inverse ? use::write : use::read));
    uses.push_back(use_of(output, use::write));
    uses.push_back({cached_.token.get(), cached_.token->range(), use::read});
    if (const storage_ptr& area = work_area_.owner) {
      uses.push_back({area.get(), area->range(), use::write});
    }
    timeline& line = current_timeline(device_);
    before_writing(output);
    submit(line, {uses.begin(), uses.end()}, [&] {
      cached_.plan->queue(problem_, calls, input.data, output.data, work_area_.data, line.handle());
    });
    if (checks_each_launch() && !is_capturing()) line.synchronize(problem_.name);
  }

 private:
  const fft_problem& problem_;
  int device_;
  cached_plan cached_;
  allocation work_area_;
};

}  // namespace

void run_fft(const fft_problem& problem, const array_ref& destination, const node_ptr& value) {
  const trace_range traced(problem.name);
  traced.describe(value);
  const described_call call(problem.kind, std::as_bytes(std::span(problem.axes)),
                            std::as_bytes(std::span(problem.lengths)), problem.scale, destination,
                            value);
  common_device shared(problem.name);
  shared.add(destination.owner->get());
  const int device = shared.value();
  const device_guard on(device);
  cufft_engine engine(problem, device);
  run_fft_on(engine, memory_kind::device, problem, destination, value);
  release_some_finished();
}

}  // namespace detail

std::size_t fft::cached_plan_count() { return detail::plan_cache().size(); }

std::size_t fft::set_plan_cache_limit(std::size_t plans) {
  return detail::plan_cache().set_limit(plans);
}

}  // namespace ndcuda
