#include "plan/scan_tree.hpp"

#include "plan/lanes.hpp"

namespace ndcuda::detail {

void add_tree(plan& candidate, const job& work, const scan_tree& tree, team_walk& walk) {
  const i64 radix = i64{1} << tree.shift;
  i64 ring = std::max(static_cast<i64>(std::bit_ceil(static_cast<u64>(tree.tiles))), radix);
  i64 width = tree.kept_blocks;
  const auto lines = [&] { return std::min(width * tree.block_lines, tree.lines); };
  const auto bytes = [&] {
    i64 entries = 0;
    for (i64 count = tree.tiles, room = ring; count > 0; count >>= tree.shift) {
      entries += std::min(count, room);
      room = std::max(room >> tree.shift, radix);
    }
    return 2 * entries * lines() * tree.line_bytes;  // each word has a tag beside it
  };
  // A section should be one piece of memory, as far as it can.
  while (bytes() > allowed_scratch(candidate.nest, work) && (ring > radix || width > 1)) {
    if (tree.goes_across ? ring > radix : width == 1) {
      ring /= 2;
    } else {
      width = divide_up(width, 2);
    }
  }
  walk.ring = ring;
  walk.lines = lines();
  walk.kept_blocks = make_divisor(width, false);
  candidate.scratch_bytes = bytes();
  const i64 clearing_blocks = std::min<i64>(divide_up(bytes(), i64{32} * candidate.threads), 4096);
  for (i64 kept = 0; kept < tree.kept_blocks; kept += width) {
    const i64 end = std::min(kept + width, tree.kept_blocks);
    candidate.launches.push_back(extra_launch(clearing_blocks));
    for (i64 tile = 0; tile < tree.tiles; tile += ring) {
      candidate.launches.push_back(
          {(tree.goes_across ? width : end - kept) * std::min(ring, tree.tiles - tile),
           {0, static_cast<i32>(tile), static_cast<i32>(kept), static_cast<i32>(end)}});
    }
  }
}

}  // namespace ndcuda::detail
