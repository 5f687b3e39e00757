// Conjugate gradients for Poisson's equation on a grid whose border is held at zero.
#pragma once

#include <ndcuda/ndcuda.hpp>

namespace example {

namespace nd = ndcuda;

class poisson_solver {
 public:
  using grid = nd::device_ndarray<double, 2>;

  /// The matrix of the problem, times `u`.
  static nd::expr<double, 2> apply(const nd::expr<double, 2>& u) {
    const auto wide = nd::pad(u, 1);
    const auto inner = nd::range(1, -1);
    const auto less = nd::range(0, -2);
    const auto more = nd::range(2, nd::none);
    return 4 * u - nd::view(wide, less, inner) - nd::view(wide, more, inner) -
           nd::view(wide, inner, less) - nd::view(wide, inner, more);
  }

  explicit poisson_solver(const grid& load)
      : x_(nd::zeros_like(load)), r_(load), p_(load), misfit_(nd::sum(load * load)) {}

  /// The numbers that steer it are arrays on the GPU, so it never waits.
  void iterate() {
    pushed_ = apply(p_);
    const auto step = nd::eval(misfit_ / nd::sum(p_ * pushed_));
    nd::assign(nd::outputs(x_, r_), x_ + step * p_, r_ - step * pushed_);
    const auto misfit = nd::sum(r_ * r_);
    nd::assign(nd::outputs(turn_, misfit_), misfit / misfit_, misfit);
    p_ = r_ + turn_ * p_;
  }

  const grid& solution() const { return x_; }
  double residual() const { return nd::sqrt(misfit_).item(); }

 private:
  grid x_;
  grid r_;
  grid p_;
  grid pushed_;
  nd::device_ndarray<double, 0> misfit_;
  nd::device_ndarray<double, 0> turn_;
};

}  // namespace example
