// Takes a loop's steps on the CPU, and works out whether the rest can be replayed.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "recording/step_watch.hpp"

namespace ndcuda::detail {

/// Whether NDCUDA_ITERATE asks for every step to be compared. Throws if it cannot be understood.
bool checks_loops();

inline constexpr const char* saving_obstacle =
    "a step must save the values of an expression that outlives it; use nd::eval";

class stepper {
 public:
  struct options {
    const char* call;
    std::int64_t count = 0;  ///< 0 unless the loop is sure to take so many steps.
    bool checks = false;
    bool copies_moves = false;
  };

  explicit stepper(const options& chosen);
  stepper(const stepper&) = delete;
  stepper& operator=(const stepper&) = delete;
  ~stepper();

  /// Whether the next step is to go through `watch`.
  bool watches() const { return options_.checks || why_plain_.empty(); }

  /// Calls `take`, and compares what it does with the step before. In a recording, it hands a step
  /// the storage that the last has dropped.
  void watch(const std::function<void()>& take, likeness wanted = likeness::whole);

  /// The number of a step, as a watched one and as any other sees it.
  scalar_bits bits_of(std::int64_t step) const;
  node_ptr watched_number(std::int64_t step) const;
  static node_ptr plain_number(std::int64_t step);

  /// Whether the steps so far show what all will do.
  bool is_settled() const;
  const step_summary& last() const { return *last_; }

  /// `why` completes "because ...". The first reason stands.
  void stay_plain(std::string_view why);
  const std::string& why_plain() const { return why_plain_; }

  /// Goes past steps that the GPU replays. A negative count is one that only the GPU knows.
  void skip(std::int64_t steps);

  /// The number of the next step.
  std::int64_t next = 0;

  /// Set once the steps are those that are to be replayed.
  bool is_recording = false;

 private:
  void judge(const step_summary& seen, likeness wanted);

  options options_;
  std::optional<step_summary> last_;
  std::int64_t watched_ = 0;
  bool has_repeated_ = false;  // whether a step was wholly like the one before
  std::int64_t replayed_ = 0;
  std::string why_plain_;
};

}  // namespace ndcuda::detail
