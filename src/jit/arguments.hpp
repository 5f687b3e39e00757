// Lays out a kernel's arguments, as kernels/indexing.cuh declares them.
#pragma once

#include <cstdint>

#include "plan/plan.hpp"

namespace ndcuda::detail {

constexpr int words_in(dtype scalar) { return size_of(scalar) > 8 ? 2 : 1; }

int scalar_words(const job& work);

void append_arguments(list<std::uint64_t>& words, const job& work, const plan& chosen);

}  // namespace ndcuda::detail
