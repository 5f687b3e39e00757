// A GPU expression's slices are applied late, which must change nothing. These ask for the same on
// host arrays, so that they need no GPU.
#include <random>
#include <vector>

#include "graph/node.hpp"
#include "support/named.hpp"
#include "support/values.hpp"

namespace {

using grid = nd::host_ndarray<std::int64_t, 2>;
using grid_expr = nd::expr<std::int64_t, 2, nd::space::host>;

template <class Map>
grid_expr deferred(const grid_expr& whole, const Map& map) {
  using namespace nd::detail;
  return access::make_expr<grid_expr>(
      deferred_slice(access::node<slicing::deferred>(whole), layout_map(map)));
}

grid_expr deferred_view(const grid_expr& whole, nd::range_slice rows,
                        nd::range_slice columns = nd::all()) {
  const std::array items = {rows.item, columns.item};
  return deferred(whole, [&](const auto& from) { return nd::detail::sliced(from, items); });
}

bool has_deferred_slices(const grid_expr& value) {
  return nd::detail::access::node<nd::detail::slicing::deferred>(value)->has_slices;
}

TEST(DeferredSlices, GiveWhatViewsOfTheValuesGive) {
  std::mt19937 random(1);
  int deferred_count = 0;
  for (int round = 0; round < 60; ++round) {
    const grid a = counting<nd::space::host, std::int64_t>({23, 19});
    grid_expr lazy = a * nd::view(a, 3) % 101 + nd::arange<std::int64_t>(19);
    grid eager = lazy;
    for (int step = 0; step < 14; ++step) {
      const auto kind = random() % 5;
      const auto low = nd::range(0, -1);
      const auto high = nd::range(1, nd::none);
      const auto back = nd::range(nd::none, nd::none, -1);
      if (kind == 0) {
        lazy = deferred(lazy, [](const auto& from) { return nd::detail::transposed(from); });
        eager = grid(nd::transpose(eager));
      } else if (kind == 1) {
        lazy = deferred_view(lazy, back, high) * 2;
        eager = grid(nd::view(eager, back, high) * 2);
      } else if (kind == 2) {
        lazy = lazy - deferred_view(lazy, nd::range(2, 3));
        eager = grid(eager - nd::view(eager, nd::range(2, 3)));
      } else {
        lazy = deferred_view(lazy, high) - 3 * deferred_view(lazy, low);
        eager = grid(nd::view(eager, high) - 3 * nd::view(eager, low));
      }
      deferred_count += has_deferred_slices(lazy) ? 1 : 0;
      if (random() % 4 != 0) continue;
      ASSERT_TRUE(holds(lazy, values_of(eager))) << "round " << round << ", step " << step;
      ASSERT_EQ(nd::sum(lazy).item(), nd::sum(eager).item());
    }
  }
  EXPECT_GT(deferred_count, 300);
}

TEST(DeferredSlices, MindOnlyTheElementsThatTheyKeep) {
  grid a = counting<nd::space::host, std::int64_t>({4, 4});
  const auto corner = [&] {
    return deferred_view(deferred_view(a + 1, nd::range(1, 4)) * 2, nd::all(), nd::range(0, 3));
  };
  const grid_expr used = corner();
  const grid_expr unused = corner();
  ASSERT_TRUE(has_deferred_slices(used));
  const numbers before = values_of(used);
  EXPECT_EQ(launches_of([&] { nd::view(a, 0) = 0; }), 1);
  EXPECT_EQ(launches_of([&] { nd::view(a, nd::all(), 3) = 0; }), 1);
  EXPECT_TRUE(holds(used, before));
  nd::view(a, 3, 2) = 0;
  EXPECT_TRUE(is_stale(used));
  EXPECT_TRUE(holds(unused, before));
}

TEST(DeferredSlices, CountAsUsingTheWhole) {
  for (const bool is_reduced : {false, true}) {
    grid a = counting<nd::space::host, std::int64_t>({4, 4});
    const grid_expr whole = a + 1;
    const grid_expr part = deferred_view(whole, nd::range(1, 4));
    const grid_expr doubled = part * 2;
    ASSERT_TRUE(has_deferred_slices(doubled));
    EXPECT_EQ(is_reduced ? nd::sum(doubled).item() : nd::sum(nd::eval(doubled)).item(), 252);
    EXPECT_EQ(launches_of([&] { a = 0; }), 1);
    EXPECT_TRUE(is_stale(whole));
    EXPECT_TRUE(is_stale(part));
    EXPECT_TRUE(is_stale(doubled));
  }
}

}  // namespace
