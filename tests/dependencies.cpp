// The edges between a recording's launches, against a byte-by-byte account of what each touches.
#include "recording/dependencies.hpp"

#include <bitset>
#include <deque>
#include <random>

#include "support/values.hpp"

namespace {

using nd::detail::dependency_tracker;
using nd::detail::element_use;
using nd::detail::use;
using edges = std::vector<int>;

template <class View>
element_use touching(const View& elements, use what) {
  const auto array = nd::detail::access::ref(elements);
  return {nd::detail::use_of(array, what), array.data, sizeof(int), {array.shape, array.strides}};
}

struct tracked_program {
  edges add(std::vector<element_use> uses) {
    return tracker.add(kept.emplace_back(std::move(uses)));
  }

  std::deque<std::vector<element_use>> kept;
  dependency_tracker tracker;
};

TEST(Dependencies, FollowElementsAndNotTheirBounds) {
  auto a = counting<nd::space::host>({4, 4});
  const auto alias = nd::adapt<nd::space::host>(a.data(), {16});
  const auto column = [&](int j) { return nd::view(a, nd::all(), j); };
  tracked_program program;
  EXPECT_EQ(program.add({touching(column(0), use::write), touching(column(1), use::read)}),
            edges{});
  EXPECT_EQ(program.add({touching(column(3), use::write), touching(column(1), use::read)}),
            edges{});
  EXPECT_EQ(program.add({touching(nd::view(alias, 4), use::read)}), edges{0});
  EXPECT_EQ(program.tracker.ends(), (edges{1, 2}));
  EXPECT_EQ(program.add({touching(nd::view(a, 1), use::write)}), (edges{1, 2}));
  EXPECT_EQ(program.add({touching(a, use::read)}), edges{3});
}

TEST(Dependencies, OrderEveryConflictWithNoEdgeToSpare) {
  constexpr int launches = 700;
  constexpr int size = 2048;
  for (const unsigned seed : {1U, 2U, 3U, 4U}) {
    std::mt19937 source(seed);
    const auto below = [&](int end) {
      return static_cast<int>(source() % static_cast<unsigned>(end));
    };
    // Wide programs pass the limit on branches, and long ones that on histories.
    const bool is_wide = seed > 2;
    auto a = counting<nd::space::host>({size});
    tracked_program program;
    std::vector<std::bitset<size>> touched(launches);
    std::vector<std::bitset<size>> written(launches);
    std::vector<std::bitset<launches>> ancestors(launches);
    for (std::size_t i = 0; i < launches; ++i) {
      std::vector<element_use> uses;
      for (const use what : {use::read, use::write}) {
        const int first = below(is_wide ? size - 12 : 8);
        const auto part = nd::view(a, nd::range(first, first + 1 + below(12), 1 + below(3)));
        uses.push_back(touching(part, what));
        for (const int place : part) {
          touched[i].set(static_cast<std::size_t>(place));
          if (what == use::write) written[i].set(static_cast<std::size_t>(place));
        }
      }
      const auto conflicts = [&](std::size_t j) {
        return ((touched[i] & written[j]) | (written[i] & touched[j])).any();
      };
      const edges before = program.add(uses);
      for (const int each : before) ancestors[i] |= ancestors[static_cast<std::size_t>(each)];
      for (const int each : before) {
        const auto j = static_cast<std::size_t>(each);
        ASSERT_FALSE(ancestors[i][j]) << seed << ": " << i << " follows " << j << " anyway";
        ASSERT_TRUE(is_wide || i > 100 || conflicts(j))
            << seed << ": " << i << " need not follow " << j;
        ancestors[i].set(j);
      }
      for (std::size_t j = 0; j < i; ++j)
        ASSERT_TRUE(ancestors[i][j] || !conflicts(j)) << seed << ": " << i << " misses " << j;
    }
  }
}

}  // namespace
