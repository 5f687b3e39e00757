// Sorting inside `iterate`, against the plain loop.
#include "support/loops.hpp"

#include "ndcuda/sort.hpp"

namespace {

using SortInLoops = OnGpu;

TEST_F(SortInLoops, SortsAndSearchesAreReplayedUnlessTheyDiffer) {
  if (!nd::detail::can_sort_on_gpu()) GTEST_SKIP() << "built without nvcc";
  for (const bool alternates : {false, true}) {
    const auto program = [&](looper& loop, std::int64_t count) {
      nd::device_ndarray<std::int64_t, 2> a = counting<nd::space::device>({40, 40});
      int step = 0;
      loop(count, [&](const nd::loop_index& k) {
        a = nd::sort((a * 31 + k) % 1009, alternates ? step++ % 2 : 1);
        a += nd::searchsorted(nd::view(a, 0), a);
      });
      return values_of(a);
    };
    EXPECT_TRUE(matches_plain_loop(program, alternates ? replay::impossible : replay::expected));
  }
}

}  // namespace
