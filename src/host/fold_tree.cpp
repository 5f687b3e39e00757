#include "host/fold_tree.hpp"

#include <cstring>

namespace ndcuda::detail {

std::int64_t lift_rows(const operation& fold, std::byte* states, const host_rows& elements,
                       int element_size) {
  const std::int64_t joined = is_dense(elements) ? elements.height : 1;
  for (std::int64_t row = 0; row < elements.height; row += joined) {
    const void* const from = row_of(elements, row, element_size);
    fold.run_on_host(states + row * elements.width * fold.fold->state_size, &from,
                     joined * elements.width);
  }
  return elements.height;
}

std::int64_t lift_rows_by_fours(const operation& fold, std::byte* states, const host_rows& elements,
                                int element_size) {
  const auto [first, pitch, width, height] = elements;
  const std::int64_t fours = height / 4;
  const std::int64_t joined = is_dense(elements) ? fours : 1;
  const auto at = [&](std::int64_t row) { return row_of(elements, row, element_size); };
  for (std::int64_t row = 0; row < fours; row += joined) {
    const void* const from[] = {at(row), at(row + fours), at(row + 2 * fours), at(row + 3 * fours)};
    fold.fold->lift_four(states, from, joined * width);
    states += joined * width * fold.fold->state_size;
  }
  if (height % 4 == 0) return fours;
  return fours + lift_rows(fold, states, {at(4 * fours), pitch, width, height % 4}, element_size);
}

// An odd row out is the first, which makes three fold as they do when they are unrolled.
void combine_rows(const folding& loops, std::byte* total, std::byte* states, std::int64_t width,
                  std::int64_t height) {
  const std::int64_t pitch = width * loops.state_size;
  if (height == 1 && total != states) std::memcpy(total, states, static_cast<std::size_t>(pitch));
  for (; height > 1; height -= height / 2) {
    std::byte* const upper = states + height % 2 * pitch;
    const void* const halves[] = {upper, upper + height / 2 * pitch};
    loops.combine(height == 2 ? total : upper, halves, height / 2 * width);
  }
}

}  // namespace ndcuda::detail
