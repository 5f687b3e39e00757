// The latest writes to memory that several storages reach.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "layout/overlap.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// Borrowed elements that do not fill the bytes that they span.
struct gapped_elements {
  const void* first;
  int item_size;
  layout elements;
};

/// It takes no lock.
class write_log {
 public:
  /// Numbers must rise. `within` is null if any byte of the range may have been written.
  void add(std::uint64_t number, byte_range range, std::shared_ptr<const gapped_elements> within);

  /// Takes the writes of other memory.
  void absorb(write_log& other);

  bool has_write_after(std::uint64_t number, const footprint& read) const;

 private:
  struct entry {
    std::uint64_t number;
    byte_range range;
    std::shared_ptr<const gapped_elements> within;
  };

  void forget_oldest();

  std::vector<entry> entries_;  // oldest first
};

}  // namespace ndcuda::detail
