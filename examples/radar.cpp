// Hides three moving targets under noise and far stronger ground echoes, and detects them.
#include "radar.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("radar", [] {
    using sample = example::radar::sample;
    constexpr int bins = 128;
    constexpr int samples = 4096;
    constexpr int length = 256;
    struct target {
      int doppler;  // cycles in `bins` pulses
      int range;
    };
    constexpr std::array<target, 3> targets = {{{-40, 700}, {25, 1500}, {50, 3100}}};

    const sample half_turn(0, std::numbers::pi_v<float>);
    const auto chirp =
        nd::exp(half_turn * nd::square(nd::arange<float>(length) - length / 2) / length);
    const auto pulse_number = nd::expand_dims(nd::arange<float>(bins + 1), 1);
    nd::device_ndarray<sample, 3> echoes = nd::random::randn<sample>({16, bins + 1, samples}) +
                                           nd::random::randn<sample>({samples}, 0, 100);
    for (const auto [doppler, range] : targets) {
      nd::view(echoes, nd::ellipsis(), nd::range(range, range + length)) +=
          0.1 * chirp * nd::exp(half_turn * (2.0 * doppler / bins * pulse_number));
    }

    example::radar set(chirp, samples);
    set.look(echoes);

    const auto [rows, columns] = nd::nonzero(nd::to_host(set.is_target));
    std::array<bool, targets.size()> is_found{};
    int false_alarms = 0;
    for (std::int64_t i = 0; i < rows.size(); ++i) {
      const std::int64_t doppler = rows(i) - bins / 2;
      const std::int64_t range = columns(i);
      std::printf("a target at Doppler bin %ld, range bin %ld\n", doppler, range);
      const auto* const near = std::ranges::find_if(targets, [&](const target& each) {
        return std::abs(doppler - each.doppler) <= 1 && std::abs(range - each.range) <= 1;
      });
      if (near == targets.end()) {
        ++false_alarms;
      } else {
        is_found.at(near - targets.begin()) = true;
      }
    }
    return false_alarms == 0 && std::ranges::count(is_found, false) == 0;
  });
}
