// A statement's launches, kept so that one with the same key can skip scheduling and planning.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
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

  /// False, with nothing launched, if a temporary is less aligned than the plans assume, as a
  /// user's allocator may leave it.
  bool launch(const statement_key& key) const;

  std::span<const std::int64_t> temporary_bytes() const { return temporary_bytes_; }
  bool checks_indices() const { return checks_indices_; }

  /// A pass lasts only for its visit.
  void for_each_pass(const statement_key& key, std::span<const allocation> temporaries,
                     const std::function<void(const gpu_pass&)>& visit) const;

  std::size_t bytes() const;

 private:
  class builder;
  class patched_pass;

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
