// A statement's launches, kept so that one with the same key can skip scheduling and planning.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/assumptions.hpp"
#include "run/gpu_statement.hpp"
#include "run/statement_key.hpp"

namespace ndcuda::detail {

/// It holds no address and no storage, only distances from the key's views and the temporaries.
class remembered_statement {
 public:
  /// Null if some address cannot be traced to one of those.
  static std::shared_ptr<const remembered_statement> make(const statement_key& key,
                                                          const gpu_statement& planned,
                                                          const assumptions& assumed);

  /// Whether planning that statement afresh would give these launches.
  bool serves(const statement_key& key) const;

  /// False if one is less aligned than the plans assume, as a user's allocator may leave it.
  bool add_temporaries_to(gpu_statement& statement) const;

  /// The statement must have its temporaries.
  void add_passes_to(gpu_statement& statement, const statement_key& key) const;

  std::size_t bytes() const;

 private:
  class builder;

  // An anchor is one of the key's views, or after those a temporary. A distance counts from its
  // lowest byte, and wraps round if it is negative.

  struct patch {
    std::uint32_t word;
    int source;  ///< An anchor, or twice a scalar's number plus its half.
    argument_source::kind what;
  };
  struct anchored_use {
    int anchor;
    use what;
    byte_range distances;
  };
  struct pass {
    kernel_launch kernel;
    std::vector<planned_launch> parts;
    std::vector<std::uint64_t> arguments;  ///< Each patch adds to one.
    std::vector<patch> patches;
    std::vector<anchored_use> uses;
  };
  struct tested_range {
    int view;
    bool is_inside;
    byte_range distances;
  };

  std::vector<std::uint64_t> key_;
  std::vector<std::pair<int, scalar_bits>> known_scalars_;
  std::vector<tested_range> tested_ranges_;
  std::vector<std::int64_t> temporary_bytes_;
  std::vector<pass> passes_;
  bool checks_indices_ = false;
};

}  // namespace ndcuda::detail
