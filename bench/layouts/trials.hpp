// Runs many trials in a child process, so that one which crashes or hangs costs only itself.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace bench::layouts {

struct outcome {
  double seconds = 0;
  std::string failure{};      ///< If not empty, there is no time.
  bool ends_process = false;  ///< It has crashed, or has left CUDA unusable.
};

using trial = std::function<outcome(std::size_t number)>;

/// Each child calls `prepare` once, and then what that gives for one number after another. `record`
/// runs in this process, in order. No trial starts once `is_late` says so. Returns how many ran.
/// This process must not have started CUDA.
std::size_t run_trials(std::size_t count, const std::function<trial()>& prepare,
                       const std::function<void(std::size_t, const outcome&)>& record,
                       const std::function<bool()>& is_late);

}  // namespace bench::layouts
