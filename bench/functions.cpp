// Users' functions and reductions, against the same expressions made of built-in ones.
#include <functional>
#include <stdexcept>
#include <string>

#include "cases/timing.hpp"
#include "ndcuda/function.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/timing.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;
using function_operand = nd::device_view<const float, 2>;
using function_result = nd::expr<float, 2>;
using formula =
    std::function<function_result(const function_operand& a, const function_operand& b)>;

NDCUDA_FUNCTION(float, blend, (float a, float b, float t), { return a + t * (b - a); });

measurement compare_formulas(const formula& own, const formula& built_in) {
  constexpr int side = 8192;
  const auto [y, x] = nd::indices<float>({side, side});
  const nd::device_ndarray<float, 2> a = nd::sin(x + 3 * y);
  const nd::device_ndarray<float, 2> b = nd::cos(5 * x - y);
  if (!nd::allclose(own(a, b), built_in(a, b), 1e-5, 1e-3)) {
    throw std::runtime_error("the function and the expression differ");
  }
  auto result = nd::eval(own(a, b));
  result = built_in(a, b);

  const auto [theirs, ours] =
      medians_in_turn([&] { return nd::measure([&] { result = built_in(a, b); }).seconds; },
                      [&] { return nd::measure([&] { result = own(a, b); }).seconds; });
  return compare_times("(8192, 8192)", ours, theirs, 1.0, microseconds);
}

void add_formulas(const std::string& name, const formula& own, const formula& built_in) {
  add_row({"A user's function, against the same built-in expression", true}, "function/" + name,
          [=] { return compare_formulas(own, built_in); });
}

}  // namespace

void add_function_rows() {
  const nd::function<float(float, float)> wave("wave", R"(
    __device__ float wave(float a, float b) {
      return tanhf(a * b) * expf(-a * a) + sinf(b) * log1pf(a * a);
    })");
  const nd::reduction total(
      nd::function<float(float, float)>("plus", "float plus(float a, float b) { return a + b; }"),
      0);
  add_formulas(
      "blend", [](const auto& a, const auto& b) { return blend(a, b, 0.3); },
      [](const auto& a, const auto& b) { return a + 0.3 * (b - a); });
  add_formulas(
      "blend_transposed",
      [](const auto& a, const auto& b) { return blend(a, nd::transpose(b), 0.3); },
      [](const auto& a, const auto& b) { return a + 0.3 * (nd::transpose(b) - a); });
  add_formulas("wave", wave, [](const auto& a, const auto& b) {
    return nd::tanh(a * b) * nd::exp(-a * a) + nd::sin(b) * nd::log1p(a * a);
  });
  add_formulas(
      "row_sums", [total](const auto& a, const auto& b) { return total(a * b, 1, nd::keep_dims); },
      [](const auto& a, const auto& b) { return nd::sum(a * b, 1, nd::keep_dims); });
}

}  // namespace bench
