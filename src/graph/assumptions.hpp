// A schedule and its plans serve a later statement whose key is the same (run/statement_key.hpp).
// Whatever else they depend on must be asked for here, so that it can be checked again then.
#pragma once

#include "graph/job.hpp"
#include "ordering/use_list.hpp"

namespace ndcuda::detail {

/// The value of a scalar instruction.
const scalar_bits& known_value(const job& work, const instruction& scalar);

/// The bytes that an operand may touch, whatever its displacement is.
byte_range range_of(const job_operand& array, int_span shape);

/// Whether some bytes at a fixed distance from an operand's are all inside its storage.
bool lies_in_storage(byte_range bytes, const job_operand& array, int_span shape);

/// Collects what its thread asks while it exists.
class assumptions {
 public:
  struct tested_bytes {
    const storage* memory;
    byte_range operand;
    byte_range bytes;
    bool are_inside;
  };

  explicit assumptions(std::pmr::memory_resource* arena);
  assumptions(const assumptions&) = delete;
  assumptions& operator=(const assumptions&) = delete;
  ~assumptions();

  list<const node*> scalars;
  list<tested_bytes> ranges;

 private:
  assumptions* outer_;
};

}  // namespace ndcuda::detail
