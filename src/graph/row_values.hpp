// How the values of a resident job relate to its rows.
#pragma once

#include "graph/job.hpp"

namespace ndcuda::detail {

struct row_use {
  bool varies = false;  ///< From one element of a row to the next.
  bool follows_fold = false;
};

/// One for each instruction.
list<row_use> row_uses_of(const job& work);

/// The most bytes of registers that one element of a row needs while a fold runs.
int held_bytes_of(const job& work);

}  // namespace ndcuda::detail
