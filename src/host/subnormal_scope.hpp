#pragma once

#include <cfenv>
#include <limits>

namespace ndcuda::detail {

/// Keeps subnormal numbers, which a program that was linked with -ffast-math takes for zero.
class subnormal_scope {
 public:
  subnormal_scope() {
    const volatile float least = std::numeric_limits<float>::denorm_min();
    if (least != 0) return;
    is_changed_ = true;
    std::fegetenv(&previous_);
    std::fesetenv(FE_DFL_ENV);
  }
  subnormal_scope(const subnormal_scope&) = delete;
  subnormal_scope& operator=(const subnormal_scope&) = delete;
  ~subnormal_scope() {
    if (is_changed_) std::fesetenv(&previous_);
  }

 private:
  bool is_changed_ = false;
  std::fenv_t previous_;
};

}  // namespace ndcuda::detail
