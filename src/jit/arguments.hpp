// Lays out a kernel's arguments, as kernels/indexing.cuh declares them.
#pragma once

#include <cstdint>

#include "ordering/use_list.hpp"
#include "plan/plan.hpp"

namespace ndcuda::detail {

constexpr int words_in(dtype scalar) { return size_of(scalar) > 8 ? 2 : 1; }

int scalar_words(const job& work);

/// Something other than a layout that went into a word of the arguments.
struct argument_source {
  enum class kind : std::uint8_t {
    address,  ///< The word lies at a fixed distance from an operand.
    subtracted_address,
    storage_begin,
    storage_end,
    scalar,
    fault_record,
  };

  std::uint32_t word;
  kind what;
  const storage* memory = nullptr;  ///< These two are the operand's.
  byte_range operand{};
  const node* leaf = nullptr;  ///< These two are a scalar's.
  int half = 0;
};

/// It lists every word that would be different for other addresses or scalars in `sources`.
void append_arguments(list<std::uint64_t>& words, const job& work, const plan& chosen,
                      list<argument_source>* sources = nullptr);

}  // namespace ndcuda::detail
