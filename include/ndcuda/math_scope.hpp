// Trading the last digits of floating-point math for speed. See docs/math.md for the error bounds.
#pragma once

#include <cstdint>

namespace ndcuda {

/// How the GPU computes floating-point math. The CPU is exact in both modes.
enum class math_mode : std::uint8_t {
  exact,  ///< Each operation rounds by itself, and functions come from the math library.
  fast,   ///< Products may join sums, and division and the commonest functions are approximate.
};

/// Sets the mode of the operations that this thread writes, until the scope ends. An expression
/// keeps the modes in which its parts were written, wherever it is evaluated.
class [[nodiscard]] math_scope {
 public:
  explicit math_scope(math_mode mode);
  math_scope(const math_scope&) = delete;
  math_scope& operator=(const math_scope&) = delete;
  ~math_scope();

 private:
  math_mode previous_;
};

/// That of this thread's innermost `math_scope`, or `exact`.
math_mode current_math_mode() noexcept;

}  // namespace ndcuda
