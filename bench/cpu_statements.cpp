// What a statement on a few elements, or a few thousand, costs the CPU, against xtensor.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#if __has_include(<xtensor/containers/xtensor.hpp>)
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#else
#include <xtensor/xmath.hpp>
#include <xtensor/xtensor.hpp>
#endif

#include "cases/timing.hpp"
#include "ndcuda/ndcuda.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

constexpr std::int64_t few_elements = 3;
constexpr double few_elements_seconds = 0.2e-6;

template <class E>
double total_of(const E& values) {
  if constexpr (nd::operand<E>) {
    return nd::sum(values)();
  } else {
    return xt::sum(values)();
  }
}

// Each statement leaves its result in `c`, or here.
double last_total = 0;
bool is_last_call = false;

#define NDCUDA_STATEMENT(statement, ...)                                       \
  struct statement {                                                           \
    static constexpr const char* name = #statement;                            \
    template <class V>                                                         \
    [[gnu::noinline]] static void run([[maybe_unused]] const V& a, const V& b, \
                                      [[maybe_unused]] V& c) {                 \
      __VA_ARGS__;                                                             \
    }                                                                          \
  };

NDCUDA_STATEMENT(add, c = a + b)
NDCUDA_STATEMENT(update, c += 2 * b)
NDCUDA_STATEMENT(new_array, const V made = a + b; if (is_last_call) c = made)
NDCUDA_STATEMENT(total, last_total = total_of(b))
NDCUDA_STATEMENT(normalise, c = b / std::sqrt(total_of(b * b)))

#undef NDCUDA_STATEMENT

template <class Statement, class V>
class repeated_on_cpu {
 public:
  explicit repeated_on_cpu(std::int64_t size) : calls_(4'000'000 / (size + 200)) {
    const std::array shape = {static_cast<std::size_t>(size)};
    for (V* each : {&a_, &b_, &c_}) {
      *each = V::from_shape(shape);
      double next = each == &a_ ? 1 : 2;
      for (double& element : *each) element = next++;
    }
  }

  double seconds_per_call() {
    const double seconds = wall_seconds([&] {
      for (std::int64_t i = 0; i < calls_; ++i) {
        is_last_call = i + 1 == calls_;
        Statement::run(a_, b_, c_);
      }
      result_ = c_(0) + std::exchange(last_total, 0);
    });
    return seconds / static_cast<double>(calls_);
  }

  double result() const { return result_; }

 private:
  std::int64_t calls_;
  V a_, b_, c_;
  double result_ = 0;
};

template <class Statement, class Space>
measurement measure_on_cpu(std::int64_t size) {
  repeated_on_cpu<Statement, nd::ndarray<double, 1, Space>> ours(size);
  repeated_on_cpu<Statement, xt::xtensor<double, 1>> theirs(size);
  const auto [seconds, baseline] = medians_in_turn([&] { return ours.seconds_per_call(); },
                                                   [&] { return theirs.seconds_per_call(); });
  if (!(std::abs(ours.result() - theirs.result()) <= 1e-9 * std::abs(theirs.result())))
    throw std::runtime_error("the result differs from xtensor's");
  const bool has_target = size == few_elements && std::is_same_v<Space, nd::space::host> &&
                          !std::is_same_v<Statement, normalise>;  // which is two statements
  return {{seconds},
          std::to_string(size) + " doubles",
          {{"us", seconds / microseconds.seconds, 3},
           {"xtensor_us", baseline / microseconds.seconds, 3},
           {"ratio", seconds / baseline}},
          has_target ? std::optional(seconds <= few_elements_seconds * (1 + noise)) : std::nullopt};
}

template <class... Statement>
void add_cpu_statements() {
  for (const std::int64_t size : {few_elements, 100L, 1000L, 10'000L, 100'000L}) {
    const auto add_rows = [size]<class Each>(Each) {
      const std::string name = std::string(Each::name) + "/" + std::to_string(size);
      add_row({"Statements on small host arrays: at most 0.2 us on a few elements"},
              "host_statement/" + name,
              [size] { return measure_on_cpu<Each, nd::space::host>(size); });
      add_row({"The same on managed arrays", true}, "managed_statement/" + name,
              [size] { return measure_on_cpu<Each, nd::space::managed>(size); });
    };
    (add_rows(Statement{}), ...);
  }
}

}  // namespace

void add_cpu_statement_rows() { add_cpu_statements<add, update, new_array, total, normalise>(); }

}  // namespace bench
