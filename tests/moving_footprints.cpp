// Overlap of operands whose indices are unknown, against trying every index.
#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <random>
#include <set>
#include <vector>

#include "layout/overlap.hpp"

namespace {

/// A row of one-byte elements, with up to two moves by either of two unknowns.
struct moving_row {
  explicit moving_row(std::mt19937& random) {
    const auto draw = [&](int low, int high) {
      return std::uniform_int_distribution<std::int64_t>(low, high)(random);
    };
    first = 1000 + draw(0, 12);
    length = draw(1, 3);
    stride = draw(1, 2);
    for (auto count = draw(0, 2); count > 0; --count) {
      const auto unknown = static_cast<std::size_t>(draw(0, 1));
      const std::array<std::int64_t, 4> steps = {1, 6, 6, -6};
      moves.push_back({unknown, bounds.at(unknown), draw(-3, 3), draw(3, 4),
                       steps.at(static_cast<std::size_t>(draw(0, 3)))});
    }
  }

  nd::detail::footprint footprint() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never read
    return {reinterpret_cast<const void*>(first), 1, {&length, 1}, &stride, moves};
  }

  /// None if an index is out of range.
  std::set<std::int64_t> bytes_at(const std::array<std::int64_t, 2>& unknowns) const {
    std::int64_t start = first;
    for (const nd::detail::moving_index& move : moves) {
      const std::int64_t index = unknowns.at(move.unknown) + move.shift;
      if (index < -move.extent || index >= move.extent) return {};
      start += (index + move.extent) % move.extent * move.step;
    }
    std::set<std::int64_t> bytes;
    for (std::int64_t i = 0; i < length; ++i) bytes.insert(start + i * stride);
    return bytes;
  }

  static constexpr std::array<nd::detail::offset_range, 2> bounds = {{{-8, 8}, {0, 2}}};

  std::int64_t first;
  std::int64_t length;
  std::int64_t stride;
  std::vector<nd::detail::moving_index> moves;
};

TEST(MovingFootprints, OverlapWheneverSomeIndicesMakeThem) {
  std::mt19937 random(1);
  int apart = 0;
  int shown_apart = 0;
  for (int turn = 0; turn < 3000; ++turn) {
    const moving_row a(random);
    const moving_row b(random);
    bool meet = false;
    for (std::int64_t x = -8; x <= 8; ++x) {
      for (std::int64_t y = 0; y <= 2; ++y) {
        const std::set<std::int64_t> in_b = b.bytes_at({x, y});
        for (const std::int64_t byte : a.bytes_at({x, y})) meet = meet || in_b.contains(byte);
      }
    }
    const bool may_meet = may_overlap(a.footprint(), b.footprint());
    ASSERT_TRUE(may_meet || !meet) << "turn " << turn;
    apart += meet ? 0 : 1;
    shown_apart += may_meet ? 0 : 1;
  }
  EXPECT_GT(shown_apart, apart * 3 / 4);
}

}  // namespace
