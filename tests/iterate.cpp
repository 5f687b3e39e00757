// Loops with a count, each against the plain loop.
#include <deque>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "jit/compiler.hpp"
#include "ndcuda/kernel.hpp"
#include "recording/loop_counter.hpp"
#include "support/delays.hpp"
#include "support/loops.hpp"
#include "support/scratch.hpp"

namespace {

using Iterate = OnGpu;
using words = nd::device_ndarray<std::uint64_t, 1>;  // they wrap, so no count overflows them
using word = nd::device_ndarray<std::uint64_t, 0>;

words some_words(std::uint64_t first = 1) { return nd::arange<std::uint64_t>(5) * 7U + first; }
words stirred(const words& from) { return nd::flip(from) * 3U + from + 1U; }
auto as_word(const nd::loop_index& k) { return nd::cast<std::uint64_t>(k); }

TEST(IterateOnHost, IsAPlainLoop) {
  for (const int count : {-1, 0, 1, 2, 3, 50}) {
    nd::host_ndarray<std::int64_t, 1> a = {0, 100};
    int calls = 0;
    nd::iterate(count, [&](auto k) {
      a += k;
      ++calls;
    });
    const int steps = std::max(count, 0);
    EXPECT_EQ(calls, steps);
    EXPECT_TRUE(holds(a, {steps * (steps - 1) / 2, 100 + steps * (steps - 1) / 2}));
  }
  int calls = 0;
  nd::iterate(20U, [&] { ++calls; });
  EXPECT_EQ(calls, 20);
}

TEST(IterateOnHost, TheCheckPassesBodiesThatStayTheSame) {
  const scoped_variable checking("NDCUDA_ITERATE", "check");
  EXPECT_TRUE(matches_plain_loop(
      [](looper& loop, std::int64_t count) {
        using host_words = nd::host_ndarray<std::uint64_t, 1>;
        host_words a = {1, 2, 3};
        host_words b = {4, 5, 6};
        host_words next;
        nd::random::engine source(1);
        loop(count, [&](const nd::loop_index& k) {
          next = a * 3U + as_word(k) + nd::random::randint<std::uint64_t>({3}, 0, 9, source);
          swap(a, next);
          EXPECT_EQ(nd::sum(a * 0U).item(), 0U);
          loop(3, [&](const nd::loop_index& j) { b = nd::eval(nd::flip(b) + a * as_word(j + k)); });
        });
        return values_of_all(a, b);
      },
      replay::impossible));
}

TEST(IterateOnHost, TheCheckFindsTheFirstStepThatDiffers) {
  const scoped_variable checking("NDCUDA_ITERATE", "check");
  nd::host_ndarray<int, 1> a = {1, 2, 3};
  nd::host_ndarray<int, 1> b = a;
  nd::random::engine source(1);
  const std::function<void(bool)> changes[] = {
      [&](bool is_odd) { a += is_odd ? 2 : 1; },
      [&](bool is_odd) { (is_odd ? a : b) += 1; },
      [&](bool is_odd) { nd::view(a, is_odd ? 1 : 0) += 1; },
      [&](bool is_odd) { is_odd ? a = a - b : a = a + b; },
      [&](bool is_odd) { nd::iterate(is_odd ? 2 : 1, [&] { a += 1; }); },
      [&](bool is_odd) { nd::put(a, nd::arange(1), is_odd ? 1 : 0); },
      [&](bool is_odd) {
        if (is_odd) a = 0;
      },
      [&](bool is_odd) {
        if (is_odd) swap(a, b);
        a += 1;
      },
      [&](bool is_odd) {
        nd::random::engine other(2);
        a = nd::random::randint<int>({3}, 0, 9, is_odd ? other : source);
      },
      // In these, only what is saved differs.
      [&](bool is_odd) {
        const auto total = nd::sum(a * (is_odd ? 2 : 1));
        a = 1;
        b += total;
      },
      [&](bool is_odd) {
        const auto old = nd::view(a, is_odd ? 1 : 0) + 1;
        a = 1;
        b += old;
      },
      [&](bool is_odd) {
        const auto old = (is_odd ? a : b) + 1;
        nd::assign(nd::outputs(a, b), a * 0, b * 0);
        b += old;
      },
  };
  for (const auto& change : changes) {
    int step = 0;
    const auto body = [&] {
      nd::view(b, 0) = 0;
      change(step++ == 37);
    };
    EXPECT_TRUE(throws<nd::capture_error>([&] { nd::iterate(100, body); },
                                          {"iterate", "step 37 differs", "statement"}));
    EXPECT_EQ(step, 38);
  }
}

TEST(IterateOnHost, AnUnknownSettingIsRefused) {
  const scoped_variable checking("NDCUDA_ITERATE", "chekc");
  EXPECT_TRUE(throws<nd::error>([] { nd::iterate(1, [] {}); }, {"NDCUDA_ITERATE", "check"}));
}

TEST(IterateOnHost, TheCountingKernelCompiles) {
  for (const int architecture : {75, 90, 120})
    EXPECT_FALSE(nd::detail::compile(nd::detail::counter_source("count"), architecture).empty());
}

TEST_F(Iterate, ReplaysStatementsReductionsAndTemporaries) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    words a = some_words();
    words large = nd::arange<std::uint64_t>(300'000);
    word total = 0;
    loop(count, [&](auto) {
      const words doubled = a * 2U;
      a = nd::flip(a) + doubled + nd::eval(nd::cumsum(doubled, 0));
      large += nd::amax(a);
      total = total * 3U + nd::sum(large);
    });
    return values_of_all(a, total);
  }));
}

TEST_F(Iterate, CountsItsStepsOnTheGpu) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    words a = some_words();
    words history = nd::zeros<std::uint64_t>({count});
    loop(count, [&](const nd::loop_index& k) {
      a = a * 3U + as_word(k) + nd::take(a, k % 5);
      nd::put(history, nd::broadcast(k, {1}), nd::sum(a));
    });
    return values_of_all(a, history);
  }));
}

TEST_F(Iterate, SwapsTwoOrThreeArraysOrBoth) {
  for (const int kinds : {1, 2, 3}) {
    EXPECT_TRUE(matches_plain_loop([&](looper& loop, std::int64_t count) {
      std::array<words, 5> u = {some_words(1), some_words(2), some_words(3), some_words(4),
                                some_words(5)};
      const auto first = nd::view(u[0], nd::all());
      loop(count, [&](const nd::loop_index& k) {
        u[1] = nd::flip(u[0]) * 3U + as_word(k);
        u[4] = u[3] * 5U - u[2] + u[1];
        if ((kinds & 1) != 0) std::swap(u[0], u[1]);
        if ((kinds & 2) != 0) std::rotate(u.begin() + 2, u.begin() + 3, u.end());
      });
      return values_of_all(u[0], u[1], u[2], u[3], u[4], first);
    })) << kinds;
  }
}

TEST_F(Iterate, ReplaysFunctionsThatReturnArrays) {
  const std::function<void(words&, words&)> steps[] = {
      [](words& u, words&) { u = stirred(u); },
      [](words& u, words&) { u = stirred(stirred(u)); },
      [](words& u, words& other) {
        other = stirred(u);
        u += other;
      },
      [](words& u, words& next) {
        next = stirred(u);
        swap(u, next);
      },
      [](words& u, words& old) { old = std::exchange(u, stirred(u + old)); },
  };
  for (const auto& step : steps) {
    for (const bool is_viewed : {false, true}) {
      // In the last two the viewed storage changes hands, so only some steps must copy into it.
      const replay wanted = is_viewed && &step - steps >= 3 ? replay::impossible : replay::expected;
      EXPECT_TRUE(matches_plain_loop(
          [&](looper& loop, std::int64_t count) {
            words u = some_words(1);
            words other = some_words(2);
            const words bystander = some_words(3);
            const auto seen = nd::view(is_viewed ? std::as_const(u) : bystander, nd::all());
            loop(count, [&](auto) { step(u, other); });
            return values_of_all(u, other, seen);
          },
          wanted))
          << &step - steps << ' ' << is_viewed;
    }
  }
}

TEST_F(Iterate, AReturnedArrayIsNotCopied) {
  words u = some_words();
  EXPECT_EQ(cost_of([&] { nd::iterate(100, [&] { u = stirred(u); }); }).launches, 100);
}

TEST_F(Iterate, TheFirstStepMayFillAnEmptyArray) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    words u = some_words();
    words next;
    loop(count, [&](auto) {
      next = nd::flip(u) + u;
      swap(u, next);
    });
    return values_of(u);
  }));
}

numbers with_named_expressions(looper& loop, std::int64_t count) {
  words a = some_words();
  words b = some_words(2);
  const auto total = nd::sum(a);
  const auto old = b * 2U;
  loop(count, [&](auto) {
    const auto largest = nd::amax(a);
    const auto before = nd::flip(b) + 1U;
    a = a * 3U + total;
    b += a;
    a += largest + before + old;
  });
  return values_of_all(a, b, total, old);
}

TEST_F(Iterate, NamedExpressionsKeepTheirValues) {
  EXPECT_TRUE(matches_plain_loop(with_named_expressions));
  const scoped_variable checking("NDCUDA_ITERATE", "check");
  EXPECT_TRUE(matches_plain_loop(with_named_expressions, replay::impossible));
}

/// Rows that the steps choose, in statements that share kernels, overlap and force saves.
template <class Space>
numbers with_moving_rows(looper& loop, std::int64_t count) {
  using table = nd::ndarray<std::uint64_t, 2, Space>;
  table a = nd::reshape_view(nd::arange<std::uint64_t>((count + 1) * 5), {count + 1, 5});
  table b = a * 3U;
  nd::ndarray<std::uint64_t, 1, Space> row = nd::arange<std::uint64_t>(5);
  nd::ndarray<std::int64_t, 0, Space> chosen = 0;
  const auto last = nd::sum(nd::view(a, count));
  loop(count, [&](const nd::loop_index& k) {
    const auto weight = nd::sum(nd::view(a, k + 1) * as_word(k));
    const auto picked = nd::view(b, chosen);
    nd::view(a, k + 1) = nd::view(a, k) * 3U + row;
    nd::view(b, k) += nd::view(a, k + 1);
    chosen = (chosen + 7) % (k + 1);
    row = row * 5U + picked + weight + last;
    nd::view(b, chosen) += row;
    nd::view(a, nd::all(), k % 5) += nd::view(b, nd::all(), nd::argmax(row));
  });
  return values_of_all(a % 1'000'003U, b % 1'000'003U, chosen);
}

TEST(IterateOnHost, TheCheckPassesMovingRowsAndTheirSaves) {
  const scoped_variable checking("NDCUDA_ITERATE", "check");
  EXPECT_TRUE(matches_plain_loop(with_moving_rows<nd::space::host>, replay::impossible));
}

TEST_F(Iterate, ReplaysMovingRowsAndTheirSaves) {
  EXPECT_TRUE(matches_plain_loop(with_moving_rows<nd::space::device>));
  looper tested(false);
  looper plain(true);
  EXPECT_TRUE(same_numbers("number", with_moving_rows<nd::space::device>(tested, 100),
                           with_moving_rows<nd::space::host>(plain, 100)));
}

TEST_F(Iterate, ABadRowInAReplayStopsOnlyItsStatement) {
  nd::device_ndarray<int, 2> rows = nd::zeros<int>({30, 2});
  nd::device_ndarray<int, 1> steps = nd::zeros<int>({2});
  const auto run = [&] {
    nd::iterate(32, [&](const auto& k) {
      steps += 1;
      nd::view(rows, k) = steps;
    });
    nd::synchronize();
  };
  EXPECT_TRUE(throws<nd::index_error>(run, {"30"}));
  EXPECT_TRUE(holds(steps, {32, 32}));
  EXPECT_TRUE(holds(nd::view(rows, -1), {30, 30}));
}

TEST_F(Iterate, DrawsThePlainLoopsRandomNumbers) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    nd::random::engine first(1);
    nd::random::engine second(2);
    const auto draw = [](nd::random::engine& source) {
      return nd::random::randint<std::uint64_t>({5}, 0, 1000, source);
    };
    const auto frozen = draw(first);
    words u = some_words();
    words v = some_words();
    loop(count, [&](auto) {
      v = u * 3U + draw(first) + frozen;
      loop(11, [&](auto) { v = v * 5U + draw(first) + draw(second); });
      swap(u, v);
    });
    return values_of_all(u, draw(first), draw(second));
  }));
}

TEST_F(Iterate, Nests) {
  for (const std::int64_t inner : {0, 3, 11, 20, 301}) {
    EXPECT_TRUE(matches_plain_loop([&](looper& loop, std::int64_t count) {
      words a = some_words(1);
      words u = some_words(2);
      words v = some_words(3);
      loop(std::min<std::int64_t>(count, 70), [&](const nd::loop_index& i) {
        a = stirred(a);
        loop(inner, [&](const nd::loop_index& j) {
          v = nd::flip(u) * 3U + a * as_word(i) + as_word(j);
          swap(u, v);
        });
        a += u;
      });
      return values_of_all(a, u, v);
    })) << inner;
  }
}

TEST_F(Iterate, NestsThreeDeepAroundReturnedArrays) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    words u = some_words();
    loop(std::min<std::int64_t>(count, 31), [&](const nd::loop_index& i) {
      loop(10, [&](const nd::loop_index& j) {
        loop(12, [&](const nd::loop_index& k) {
          u = nd::eval(nd::flip(u) * as_word(2 * i + 1) + as_word(j * k));
        });
      });
    });
    return values_of(u);
  }));
}

TEST_F(Iterate, ReplaysRawKernelsUnlessTheirArgumentsChange) {
  const nd::program code(R"(
    __global__ void stir(unsigned long long* to, const unsigned long long* from, int added) {
      to[threadIdx.x] = 3 * from[4 - threadIdx.x] + added;
    })");
  const nd::kernel<void(std::uint64_t*, const std::uint64_t*, int)> stir(code, "stir");
  for (const int growth : {0, 1}) {
    const auto program = [&](looper& loop, std::int64_t count) {
      words u = some_words();
      words v = some_words();
      int added = 1;
      loop(count, [&](const nd::loop_index& k) {
        nd::launch({.grid = 1, .block = 5}, stir, v, u, added += growth);
        v += as_word(k);
        swap(u, v);
      });
      return values_of(u);
    };
    EXPECT_TRUE(matches_plain_loop(program, growth == 0 ? replay::expected : replay::impossible));
  }
}

TEST_F(Iterate, StaysPlainWhereAReplayWouldBeWrong) {
  struct state {
    words a = some_words();
    std::vector<words> pair = {some_words(2), some_words(3)};
    std::deque<words> kept;
    std::array<words, 9> ring;
    nd::host_ndarray<std::uint64_t, 1> on_host = {1};
    std::uint64_t step = 0;
  };
  const std::function<void(state&)> bodies[] = {
      [](state& s) { s.a += s.step; },
      [](state& s) { nd::view(s.a, s.step % 5) *= 3U; },
      [](state& s) { s.pair[s.step % 2] += s.a; },
      [](state& s) {
        const auto total = nd::sum(s.a * s.step);
        s.a += 1U;
        s.pair[0] += total;
      },
      [](state& s) { s.a += nd::sum(s.a).item() * 0 + 1; },
      [](state& s) { s.a *= 3U, s.on_host += 1U; },
      [](state& s) { s.a *= 3U, s.on_host(0) += 1U; },
      [](state& s) { s.a *= 3U, s.kept.emplace_back(s.a); },
      [](state& s) { s.a *= 3U, nd::synchronize(); },
      [](state& s) {
        s.ring[0] = s.ring[1] * 3U + s.a;
        std::rotate(s.ring.begin(), s.ring.begin() + 1, s.ring.end());
      },
      [](state& s) {
        nd::random::engine seeded(s.step);
        s.a += nd::random::randint<std::uint64_t>({5}, 0, 1000, seeded);
      },
      [](state& s) {
        const auto set = [&](cudaStream_t on) { cudaMemsetAsync(s.a.data(), s.step % 99, 1, on); };
        nd::enqueue(set, nd::writes(s.a));
        s.a *= 3U;
      },
  };
  for (const auto& body : bodies) {
    const auto program = [&](looper& loop, std::int64_t count) {
      state s;
      s.ring.fill(some_words());
      loop(std::min<std::int64_t>(count, 30), [&](auto) { body(s), ++s.step; });
      return values_of_all(s.a, s.pair[0], s.pair[1], s.ring[0], s.on_host,
                           s.kept.empty() ? s.a : s.kept.back());
    };
    EXPECT_TRUE(matches_plain_loop(program, replay::impossible)) << &body - bodies;
  }
}

TEST_F(Iterate, StaysPlainIfAStepsTemporariesWouldNotFitAtOnce) {
  // They add up to all of the free memory, but only one is alive at a time.
  constexpr std::int64_t bytes = 256 << 20;
  const std::int64_t temporaries = nd::device::current().free_bytes() / bytes;
  words a = some_words();
  int calls = 0;
  nd::iterate(12, [&] {
    for (std::int64_t i = 0; i < temporaries; ++i) words::from_shape({bytes / 8});
    a += 1U;
    ++calls;
  });
  EXPECT_EQ(calls, 12);
  EXPECT_TRUE(holds(a - some_words(), {12, 12, 12, 12, 12}));
}

TEST_F(Iterate, ARecordedStepThatChangesStillRunsOnce) {
  const std::function<void(words&)> surprises[] = {
      [](words& a) { a += 100U; },
      [](words& a) { a += nd::sum(a).item(); },
      [](words& a) {
        nd::enqueue([&](cudaStream_t on) { cudaMemsetAsync(a.data(), 7, 1, on); }, nd::writes(a));
      },
  };
  for (const auto& surprise : surprises) {
    for (const int when : {2, 3}) {
      const auto program = [&](looper& loop, std::int64_t count) {
        words u = some_words();
        words v = some_words();
        nd::random::engine source(1);
        int step = 0;
        loop(std::min<std::int64_t>(count, 30) / 2 * 2, [&](const nd::loop_index& k) {
          const auto noise = nd::random::randint<std::uint64_t>({5}, 0, 1000, source);
          v = nd::flip(u) * 3U + as_word(k) + noise;
          if (step++ == when) surprise(v);
          loop(10, [&](auto) { v = v * 3U + as_word(k) + noise; });
          swap(u, v);
        });
        return values_of_all(u, v);
      };
      EXPECT_TRUE(matches_plain_loop(program, replay::impossible)) << &surprise - surprises;
    }
  }
}

TEST_F(Iterate, AnExceptionLeavesWhatCameBeforeIt) {
  for (const int when : {0, 1, 2, 3}) {
    const auto program = [&](looper& loop, std::int64_t) {
      words u = some_words();
      words v = some_words();
      int step = 0;
      const auto body = [&](const nd::loop_index& k) {
        v = nd::flip(u) * 3U + as_word(k);
        swap(u, v);
        if (step++ == when) throw std::logic_error("the body's own");
        u += 1U;
      };
      EXPECT_TRUE(throws<std::logic_error>([&] { loop(100, body); }, {"the body's own"}));
      return values_of_all(u, v);
    };
    EXPECT_TRUE(matches_plain_loop(program, replay::impossible)) << when;
  }
}

TEST_F(Iterate, ABadIndexInAReplayIsReported) {
  words a = some_words();
  const words table = nd::zeros<std::uint64_t>({50});
  nd::iterate(51, [&](auto k) { a += nd::take(table, k); });
  EXPECT_TRUE(throws<nd::index_error>([&] { values_of(a); }, {"50"}));
}

TEST_F(Iterate, WorksInsideCapture) {
  for (const bool hands_out_stream : {false, true}) {
    for (const std::int64_t count : {0, 2, 10, 30, 614}) {
      const auto run = [&](bool is_captured) {
        looper loop(!is_captured);
        words u = some_words(1);
        words v = some_words(2);
        words w = some_words(3);
        nd::random::engine source(1);
        const auto statements = [&] {
          if (hands_out_stream) delay(1);
          loop(count, [&](const nd::loop_index& k) {
            v = nd::flip(u) + as_word(k) + nd::random::randint<std::uint64_t>({5}, 0, 9, source);
            swap(u, v);
            w = stirred(w + u);
          });
        };
        const nd::graph recorded = is_captured ? nd::capture(statements) : nd::graph();
        for (int launch = 0; launch < 3; ++launch) is_captured ? recorded.launch() : statements();
        EXPECT_TRUE(!is_captured || hands_out_stream || loop.calls <= 6);
        return values_of_all(u, v, w, nd::random::randint<int>({2}, 0, 1000, source));
      };
      EXPECT_TRUE(same_numbers("number", run(true), run(false))) << count;
    }
  }
}

TEST_F(Iterate, DoesNotWaitAndIsOrderedWithOtherStreams) {
  const nd::stream held;
  rehearsed([&] {
    words a = nd::zeros<std::uint64_t>({5});
    words b = a;
    word sum = 0;
    gate closed(held);
    on(held, [&] {
      nd::iterate(1000, [&] {
        a += 1U;
        sum += nd::sum(b);
        b = a + sum * 0U;
      });
    });
    const words later = a + b;
    EXPECT_TRUE(closed.is_holding());
    closed.open();
    EXPECT_TRUE(holds(later, {2000, 2000, 2000, 2000, 2000}));
  });
}

TEST_F(Iterate, ThreadsLoopAtOnceAndLeaveNoMemory) {
  const std::int64_t before = nd::stats().bytes_in_use;
  const auto count_up = [] {
    on(nd::stream(), [] {
      word total = 0;
      for (int i = 0; i < 10; ++i) {
        nd::iterate(100, [&](auto k) { total = nd::eval(total + as_word(k)); });
        nd::synchronize();
      }
      EXPECT_EQ(total.item(), 49'500U);
    });
  };
  {
    const std::jthread threads[] = {std::jthread(count_up), std::jthread(count_up),
                                    std::jthread(count_up)};
  }
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TEST_F(Iterate, TheCheckRunsEveryStep) {
  const scoped_variable checking("NDCUDA_ITERATE", "check");
  words a = some_words();
  int step = 0;
  nd::iterate(30, [&] { a = stirred(a), ++step; });
  EXPECT_EQ(step, 30);
  const auto prints_at_times = [&] {
    a += 1U;
    if (++step == 50) nd::sum(a).item();
  };
  EXPECT_TRUE(throws<nd::capture_error>([&] { nd::iterate(30, prints_at_times); }, {"step 19"}));
}

}  // namespace
