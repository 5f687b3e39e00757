#include "jit/fast_calls.hpp"

#include <algorithm>
#include <string_view>

namespace ndcuda::detail {
namespace {

/// Looks at the arguments of one operation.
class call_matcher {
 public:
  call_matcher(const job& work, int value) : work_(work), own_(step(value)) {}

  std::optional<fast_call> match() const {
    if (own_.op->custom != nullptr) return std::nullopt;
    const std::string_view name = own_.op->name;
    // A short sum is unrolled into these, and has no mode of its own.
    if (name.starts_with("combined<folds::sum<")) return contracted("multiply_add", "multiply_add");
    if (!own_.op->is_fast || name == "multiply" || name == "square") return std::nullopt;
    if (name == "add") return contracted("multiply_add", "multiply_add");
    if (name == "subtract") return contracted("multiply_subtract", "subtract_product");
    if (const auto by_root = name == "divide" ? divided_by_root() : std::nullopt) return by_root;
    return fast_call{own_.op->name, {own_.used().begin(), own_.used().end()}};
  }

 private:
  const instruction& step(int value) const { return item(work_.program, value); }

  bool is_fast(int value, std::string_view name) const {
    const operation* const op = step(value).op;
    return op != nullptr && op->is_fast && op->result == own_.type && op->name == name;
  }

  /// A product with other uses stays rounded, so that they all see one value.
  bool is_lone_product(int value) const {
    const operation* const op = step(value).op;
    if (op == nullptr || !is_fast_product(*op) || op->result != own_.type) return false;
    auto uses = std::ranges::count(work_.results, value);
    for (const instruction& each : work_.program) uses += std::ranges::count(each.used(), value);
    return uses == 1;
  }

  std::optional<fast_call> contracted(const char* product_first, const char* product_second) const {
    for (const int side : {1, 0}) {
      const int product = item(own_.arguments, side);
      if (!is_lone_product(product)) continue;
      const auto factors = step(product).used();
      return fast_call{side == 0 ? product_first : product_second,
                       {factors.front(), factors.back(), item(own_.arguments, 1 - side)}};
    }
    return std::nullopt;
  }

  /// Matches `a / sqrt(b)` and `a / (b * sqrt(b))`.
  std::optional<fast_call> divided_by_root() const {
    const int dividend = own_.arguments[0];
    const int divisor = own_.arguments[1];
    const auto radicand = [&](int root) {
      const int inner = step(root).arguments[0];
      return is_fast(root, "sqrt_of") && step(inner).type == own_.type ? inner : -1;
    };
    if (radicand(divisor) >= 0) return fast_call{"divide_by_root", {dividend, radicand(divisor)}};
    if (!is_fast(divisor, "multiply")) return std::nullopt;
    for (const int side : {0, 1}) {
      const int factor = item(step(divisor).arguments, side);
      if (radicand(item(step(divisor).arguments, 1 - side)) == factor)
        return fast_call{"divide_by_cubed_root", {dividend, factor}};
    }
    return std::nullopt;
  }

  const job& work_;
  const instruction& own_;
};

}  // namespace

std::optional<fast_call> fast_call_for(const job& work, int value) {
  return call_matcher(work, value).match();
}

bool is_fast_product(const operation& op) {
  return op.is_fast &&
         (op.name == std::string_view("multiply") || op.name == std::string_view("square"));
}

bool has_fast_math(const job& work) {
  return std::ranges::any_of(
      work.program, [](const instruction& step) { return step.op != nullptr && step.op->is_fast; });
}

}  // namespace ndcuda::detail
