// Elements as NumPy writes them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ndcuda/element.hpp"

namespace ndcuda::detail {

/// The text of each element, all in one notation and of one width, so that columns line up.
std::vector<std::string> aligned_texts(const void* elements, std::size_t count, dtype type);

/// The text of an element that stands alone, with every digit that tells it from its neighbours.
std::string scalar_text(const void* element, dtype type);

}  // namespace ndcuda::detail
