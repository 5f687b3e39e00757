// Loops with a condition, each against the plain loop.
#include <limits>
#include <stdexcept>
#include <utility>

#include "support/effects.hpp"
#include "support/loops.hpp"
#include "support/scratch.hpp"

namespace {

using IterateWhile = OnGpu;
using hashes = nd::device_ndarray<std::uint64_t, 1>;
using tally = nd::device_ndarray<std::int64_t, 0>;

constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();

hashes first_hashes() { return nd::arange<std::uint64_t>(5); }
auto hashed(const hashes& from, const nd::loop_index& k) {
  return nd::flip(from) * 3U + nd::cast<std::uint64_t>(k);
}

TEST(IterateWhileOnHost, IsAPlainLoop) {
  for (const char* const mode : {"replay", "check"}) {
    const scoped_variable setting("NDCUDA_ITERATE", mode);
    for (const int most : {-1, 0, 1, 2, 3, 10, 11, 1000}) {
      nd::host_ndarray<double, 1> a = {1024, 1};
      const auto taken = nd::iterate_while([&] { return nd::amax(a) > 1; }, [&] { a /= 2; }, most);
      EXPECT_EQ(taken, std::clamp(most, 0, 10));
      EXPECT_EQ(a(0), 1024 >> taken);
    }
  }
  int calls = 0;
  EXPECT_EQ(nd::iterate_while([&] { return calls < 20; }, [&] { ++calls; }), 20);
  EXPECT_EQ(nd::iterate_while([](auto k) { return k < 20; }, [&] { ++calls; }), 20);
}

TEST(IterateWhileOnHost, TheCheckLetsInnerLoopsTakeAnyNumberOfSteps) {
  const scoped_variable checking("NDCUDA_ITERATE", "check");
  nd::host_ndarray<std::int64_t, 0> left = 0;
  nd::host_ndarray<std::int64_t, 0> total = 0;
  nd::iterate(12, [&](auto k) {
    left = k % 4;
    nd::iterate_while([&] { return left > 0; }, [&] { left -= 1, total += 1; });
  });
  EXPECT_EQ(total.item(), 18);
  int step = 0;
  const auto changes = [&] { total += step++ == 5 ? 2 : 1; };
  EXPECT_TRUE(
      throws<nd::capture_error>([&] { nd::iterate_while([&] { return total < 99; }, changes); },
                                {"iterate_while", "step 5"}));
}

TEST_F(IterateWhile, EndsByItsConditionOrItsLimitWithArraysInTheirPlaces) {
  const std::function<void(hashes&, hashes&, hashes&, const nd::loop_index&)> bodies[] = {
      [](hashes& u, hashes&, hashes&, const auto& k) { u = hashed(u, k); },
      [](hashes& u, hashes&, hashes&, const auto& k) { u = nd::eval(hashed(u, k)); },
      [](hashes& u, hashes& v, hashes&, const auto& k) { v = hashed(u, k), swap(u, v); },
      [](hashes& u, hashes& v, hashes& w, const auto& k) {
        w = hashed(u, k) + v, swap(v, u), swap(u, w);
      },
  };
  for (const auto& body : bodies) {
    for (const std::int64_t margin : {-1, 0, 1, 2}) {
      EXPECT_TRUE(matches_plain_loop([&](looper& loop, std::int64_t count) {
        hashes u = first_hashes();
        hashes v = u + 1U;
        hashes w = u + 2U;
        tally tests = 0;
        nd::random::engine source(1);
        const auto draw = [&] { return nd::random::randint<std::uint64_t>({5}, 0, 99, source); };
        std::int64_t taken = -1;
        loop.until([&](auto k) { return (tests += 1) + k <= 2 * count; },
                   [&](auto k) { body(u, v, w, k), u += draw(); },
                   margin == 2 ? no_limit : count + margin, &taken);
        numbers all = values_of_all(u, v, w, tests, draw());
        all.emplace_back(taken);
        return all;
      })) << &body - bodies
          << ' ' << margin;
    }
  }
}

TEST_F(IterateWhile, SolvesToATolerance) {
  nd::device_ndarray<double, 1> error = nd::ones<double>({100'000});
  int calls = 0;
  const auto taken = nd::iterate_while([&] { return nd::norm_l2(error) > 1e-30; },
                                       [&] { error *= 0.5, ++calls; }, 1000);
  EXPECT_EQ(taken, 108);
  EXPECT_EQ(calls, 3);
}

TEST_F(IterateWhile, HoldsCountedLoops) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    hashes u = first_hashes();
    hashes v = u;
    const tally end = std::min<std::int64_t>(count, 40);
    loop.until([&](auto i) { return i < end; },
               [&](auto i) { loop(91, [&](auto j) { v = hashed(u, i * j), swap(u, v); }); },
               no_limit);
    return values_of_all(u, v);
  }));
}

TEST_F(IterateWhile, IsReplayedInsideEitherLoop) {
  for (const std::int64_t most : {std::int64_t{6}, no_limit}) {
    for (const bool is_counted : {true, false}) {
      EXPECT_TRUE(matches_plain_loop([&](looper& loop, std::int64_t count) {
        hashes u = first_hashes();
        tally left = 0;
        const tally end = std::min<std::int64_t>(count, 40);
        const auto body = [&](const nd::loop_index& i) {
          left = (i * 3 + 5) % 13;
          loop.until([&](auto) { return left > 0; },
                     [&](auto j) {
                       const auto largest = nd::amax(u);
                       u = nd::eval(hashed(u, i + j) + largest);
                       u += largest, left -= 1;
                     },
                     most);
          u += nd::cast<std::uint64_t>(left);
        };
        if (is_counted) {
          loop(std::min<std::int64_t>(count, 40), body);
        } else {
          loop.until([&](auto i) { return i < end; }, body, no_limit);
        }
        return values_of(u);
      })) << most
          << ' ' << is_counted;
    }
  }
}

TEST_F(IterateWhile, MakesAnOuterLoopPlainIfTheCpuMustKnowItsSteps) {
  for (const int need : {0, 1, 2, 3}) {
    const auto program = [&](looper& loop, std::int64_t count) {
      hashes u = first_hashes();
      hashes v = u;
      tally left = 0;
      nd::random::engine source(1);
      std::int64_t taken = 0;
      loop(std::min<std::int64_t>(count, 12), [&](const nd::loop_index& i) {
        left = i % 5 + 8;
        const auto before = need == 3 ? u * 2U : first_hashes() * 2U;
        const auto step = [&](const nd::loop_index& j) {
          v = hashed(u, j), u += v, left -= 1;
          if (need == 0) swap(u, v);
          if (need == 1) u += nd::random::randint<std::uint64_t>({5}, 0, 99, source);
        };
        loop.until([&](auto) { return left > 0; }, step, no_limit, need == 2 ? &taken : nullptr);
        u += before;
      });
      return values_of_all(u, v, nd::full({1}, taken));
    };
    EXPECT_TRUE(matches_plain_loop(program, replay::impossible)) << need;
  }
}

TEST_F(IterateWhile, ARecordedStepMayChangeWaitOrThrow) {
  for (const int surprise : {0, 1, 2}) {
    for (const int when : {2, 3}) {
      const auto program = [&](looper& loop, std::int64_t count) {
        hashes u = first_hashes();
        hashes v = u;
        const tally end = std::min<std::int64_t>(count, 12);
        int step = 0;
        const auto body = [&](const nd::loop_index& k) {
          v = hashed(u, k), swap(u, v);
          if (step++ != when) return;
          if (surprise == 2) throw std::logic_error("the body's own");
          u += surprise == 0 ? 1U : nd::sum(u).item();
        };
        try {
          loop.until([&](auto k) { return k < end; }, body, no_limit);
        } catch (const std::logic_error&) {
          u += 1000U;
        }
        return values_of_all(u, v);
      };
      EXPECT_TRUE(matches_plain_loop(program, replay::impossible)) << surprise << ' ' << when;
    }
  }
}

TEST_F(IterateWhile, ACaptureTestsItAfreshAtEachLaunch) {
  for (const int most : {1, 2, 5, 1000}) {
    tally left = 0;
    tally total = 0;
    const nd::graph count_down = nd::capture([&] {
      total = 0;
      nd::iterate_while([&] { return left > 0; }, [&](auto k) { left -= 1, total += k + 1; }, most);
    });
    for (const int start : {3, 0, 1, 2, 5, 100}) {
      left = start;
      count_down.launch();
      const int steps = std::min(start, most);
      EXPECT_EQ(left.item(), start - steps);
      EXPECT_EQ(total.item(), steps * (steps + 1) / 2);
    }
  }
}

TEST_F(IterateWhile, ACaptureRefusesWhatNeedsTheCpu) {
  hashes u = first_hashes();
  hashes v = u + 1U;
  std::uint64_t step = 0;
  const auto goes_on = [&] { return nd::sum(u) < 100U; };
  const std::pair<const char*, std::function<void()>> mistakes[] = {
      {"swaps", [&] { nd::iterate_while(goes_on, [&] { v = u + 1U, swap(u, v); }); }},
      {"differs", [&] { nd::iterate_while(goes_on, [&] { u += ++step; }); }},
      {"item", [&] { nd::iterate_while(goes_on, [&] { u += nd::sum(u).item(); }); }},
      {"random",
       [&] {
         nd::iterate_while(goes_on, [&] { u += nd::random::randint<std::uint64_t>({5}, 1, 9); });
       }},
      {"nd::eval",
       [&] {
         const auto before = u * 2U;
         nd::iterate_while(goes_on, [&] { u += 1U; });
         v = before;
       }},
      {"how many steps", [&] { u += nd::iterate_while(goes_on, [&] { u += 1U; }) > 0; }},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(throws<nd::capture_error>([&] { static_cast<void>(nd::capture(mistake.second)); },
                                          {mistake.first}));
    EXPECT_TRUE(holds(u, {0, 1, 2, 3, 4}));
  }
}

}  // namespace
