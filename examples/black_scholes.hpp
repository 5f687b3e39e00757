// The prices of European options, by Black and Scholes's formula and by simulation.
#pragma once

#include <cstdint>
#include <numbers>

#include <ndcuda/ndcuda.hpp>

namespace example {

namespace nd = ndcuda;

struct options {
  using prices = nd::device_ndarray<float, 1>;
  static constexpr float rate = 0.02F;
  static constexpr float volatility = 0.3F;

  /// One kernel reads the three inputs and writes both results.
  void price(prices& calls, prices& puts) const {
    const auto normal_below = [](const auto& x) {
      return nd::erfc(x * -(std::numbers::sqrt2 / 2)) / 2;
    };
    const auto spread = volatility * nd::sqrt(years);
    const auto d1 = (nd::log(spot / strike) + rate * years) / spread + spread / 2;
    const auto strike_today = strike * nd::exp(-rate * years);
    const auto call = spot * normal_below(d1) - strike_today * normal_below(d1 - spread);
    nd::assign(nd::outputs(calls, puts), call, call - spot + strike_today);
  }

  /// The first `count` calls, each from `paths` random outcomes, which are never stored.
  prices simulate_calls(std::int64_t count, std::int64_t paths) const {
    const auto column = [count](const prices& all) {
      return nd::view(all, nd::range(0, count), nd::newaxis());
    };
    const auto spread = nd::eval(volatility * nd::sqrt(column(years)));
    const auto strike_today = nd::eval(column(strike) * nd::exp(-rate * column(years)));
    const auto shock = nd::random::randn<float>({count, paths});
    const auto outcome = column(spot) * nd::exp(spread * (shock - spread / 2));
    return nd::mean(nd::maximum(outcome - strike_today, 0), 1);
  }

  prices spot;
  prices strike;
  prices years;
};

}  // namespace example
