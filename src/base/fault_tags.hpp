// What is noted beside an index that is out of range, and the message that comes of the two.
#pragma once

#include <cstdint>
#include <string>

#include "ndcuda/detail/core.hpp"
#include "ndcuda/detail/indexer.hpp"

namespace ndcuda::detail {

const char* name_of(indexer call);

/// Never zero.
std::uint64_t fault_tag(indexer call, std::int64_t extent, bool is_unsigned);

/// For a number whose sign would change, which stands in the index's place.
std::uint64_t fault_tag(sign_checker call, bool is_unsigned);

std::string fault_message(std::uint64_t index, std::uint64_t tag);

}  // namespace ndcuda::detail
