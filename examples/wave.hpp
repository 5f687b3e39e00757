// The wave equation on a periodic grid, by leapfrog steps that are recorded once and replayed.
#pragma once

#include <ndcuda/ndcuda.hpp>

namespace example {

namespace nd = ndcuda;

class wave {
 public:
  using field = nd::device_ndarray<float, 2>;

  /// `speed` is in cells a step, and must stay below 0.7. The wave starts at rest.
  wave(const nd::expr<float, 2>& start, const nd::expr<float, 2>& speed)
      : now_(start), before_(now_), stiffness_(speed * speed) {
    ten_steps_ = nd::capture([this] {
      for (int step = 0; step < 10; ++step) {
        before_ = 2 * now_ - before_ + stiffness_ * laplacian(now_);  // one kernel
        swap(now_, before_);
      }
    });
  }

  // A copy would share the graph, and so advance the original's fields.
  wave(const wave&) = delete;
  wave& operator=(const wave&) = delete;

  void advance(int tens_of_steps) {
    for (int i = 0; i < tens_of_steps; ++i) ten_steps_.launch();
  }

  const field& height() const { return now_; }

  /// What the steps conserve, apart from rounding.
  float energy() const {
    return nd::sum(nd::square(now_ - before_) / stiffness_ - before_ * laplacian(now_)).item();
  }

 private:
  static nd::expr<float, 2> laplacian(const field& u) {
    return nd::roll(u, 1, 0) + nd::roll(u, -1, 0) + nd::roll(u, 1, 1) + nd::roll(u, -1, 1) - 4 * u;
  }

  field now_;
  field before_;
  field stiffness_;
  nd::graph ten_steps_;
};

}  // namespace example
