// Each thread remembers how its last few small elementwise statements were launched. A loop that
// repeats one, with any scalars, then skips scheduling and planning, which take a quarter as long
// as a launch.
#pragma once

#include <cstdint>
#include <span>

#include "base/bounded_vector.hpp"
#include "cuda/launch.hpp"
#include "graph/job.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {

/// Everything on which a statement's checks, plan and arguments depend. The scalars' values are
/// kept apart, since only the arguments depend on them.
class statement_key {
 public:
  static constexpr int max_words = 96;
  static constexpr int max_scalars = 24;

  explicit statement_key(std::span<const assignment> statement);

  struct recalled {
    const kernel_launch* launch = nullptr;  ///< Null if the statement is not remembered.
    std::span<const std::uint64_t> arguments;
  };

  /// The launch, with this statement's scalars. It is valid until the thread's next statement.
  recalled recall() const;

  /// Launches the statement and returns true, if it is remembered.
  bool launch_again() const;

  /// For a statement that turned out to be one launch with no temporary.
  void remember(const job& work, const kernel_launch& launch,
                std::span<const std::uint64_t> arguments) const;

 private:
  // These return false for what is too large or is not elementwise on one GPU.
  bool add_value(const node& value);
  bool add_scalar(const node& leaf);
  bool add_texture(const node& leaf);
  bool add_array(storage* memory, const std::byte* first, dtype type, int_span shape,
                 const std::int64_t* strides, use what);
  bool has_room(std::size_t rank) const;

  template <class Word>
  void add(Word word);

  bounded_vector<std::uint64_t, max_words> words_;
  bounded_vector<const node*, max_scalars> scalars_;  // each once, and no textures
  bounded_vector<storage_use, max_words / 2> uses_;
  std::uint64_t hash_ = 0;
  int device_ = 0;
  bool is_complete_ = false;
};

}  // namespace ndcuda::detail
