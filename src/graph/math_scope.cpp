// A fast operation is a twin of the exact one with an id of its own. So the mode travels with each
// node, and every cache that tells operations apart tells the modes apart too.
#include "ndcuda/math_scope.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

#include "base/fork_safe_mutex.hpp"
#include "base/integers.hpp"
#include "base/text.hpp"
#include "ndcuda/detail/core.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda {
namespace {

constinit thread_local math_mode this_thread_mode = math_mode::exact;

}  // namespace

math_scope::math_scope(math_mode mode) : previous_(this_thread_mode) {
  if (mode != math_mode::exact && mode != math_mode::fast) {
    throw error(detail::text("math_scope: mode ", static_cast<int>(mode),
                             " is neither math_mode::exact nor math_mode::fast"));
  }
  this_thread_mode = mode;
}

math_scope::~math_scope() { this_thread_mode = previous_; }

math_mode current_math_mode() noexcept { return this_thread_mode; }

namespace detail {
namespace {

// See kernels/fast_math.cuh and normal_numbers.cuh. Most exact functions of 16-bit floats are as
// quick as these, and the GPU has no approximate ones for double.
constexpr auto fast_in_any_precision =
    std::to_array<std::string_view>({"add", "subtract", "multiply", "square", "divide", "sqrt_of"});
constexpr auto fast_in_float =
    std::to_array<std::string_view>({"exp_of", "exp2_of", "log_of", "log2_of", "log10_of", "sin_of",
                                     "cos_of", "tanh_of", "pow_of", "random_normal"});

bool has_fast_twin(const operation& op) {
  const std::string_view name = op.name;
  const bool is_arithmetic = std::ranges::count(fast_in_any_precision, name) > 0;
  switch (op.result) {
    case dtype::float16:
    case dtype::bfloat16:
      return is_arithmetic || name == "pow_of";
    case dtype::float32:
      return is_arithmetic || std::ranges::count(fast_in_float, name) > 0;
    case dtype::float64:
      return is_arithmetic;
    default:
      return false;
  }
}

[[gnu::noinline]] const operation& fast_twin_of(const operation& op) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): operations are never destroyed
  if (!has_fast_twin(op)) return op;
  // Never destroyed, since a statement may run in a destructor.
  static auto* const twins = new std::unordered_map<const operation*, operation>;
  const std::scoped_lock lock(fork_safe_mutex<math_scope>());
  const auto [place, is_new] = twins->try_emplace(&op, op);
  if (is_new) {
    place->second.id = mix_hash(op.id, static_cast<std::uint64_t>(math_mode::fast));
    place->second.is_fast = true;
  }
  return place->second;
}

}  // namespace

const operation& in_current_mode(const operation& op) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as above
  return this_thread_mode == math_mode::exact ? op : fast_twin_of(op);
}

}  // namespace detail
}  // namespace ndcuda
