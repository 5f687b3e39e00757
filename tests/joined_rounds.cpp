// Rounds of a loop that share a kernel, against the same rounds one by one.
#include "recording/joined_rounds.hpp"

#include <cstdint>
#include <random>
#include <vector>

#include "graph/replacements.hpp"
#include "indexed/formulas.hpp"
#include "recording/loop_counter.hpp"
#include "recording/step_watch.hpp"
#include "support/effects.hpp"
#include "support/loops.hpp"

namespace {

/// A recorded loop of one statement on host arrays, whose steps the CPU takes.
class host_round {
 public:
  static constexpr std::int64_t first = 2;

  explicit host_round(std::int64_t end)
      : loop_{.first = first,
              .end = end,
              .counter = nd::detail::access::owner(counter_)->shared_from_this()},
        step_(varying_node({first, static_cast<std::uint64_t>(end)},
                           stored_node(step_in(loop_.counter)), nullptr)) {}

  auto k() const { return nd::detail::access::make_expr<nd::loop_index>(step_); }

  template <class Destination, class Value>
  void record(Destination&& destination, const Value& value) {
    nd::detail::statement_run run;
    run.statements.emplace_back().assignments.emplace_back(
        nd::detail::assignment_into(destination, value));
    loop_.parts.emplace_back().emplace_back(std::move(run));
  }

  void run_one_by_one() const { run(loop_, first, step_); }

  /// Gives the rounds that share a pass.
  std::int64_t run_joined() const {
    const auto joined = join_rounds(loop_);
    if (joined) run(joined->loop, 0, joined->step);
    run(loop_, first + (joined ? joined->loop.end : 0), step_);
    return joined ? joined->loop.steps_in_part : 1;
  }

 private:
  static void run(const nd::detail::recorded_loop& loop, std::int64_t from,
                  const nd::detail::node_ptr& step) {
    const auto& round = std::get<nd::detail::statement_run>(loop.parts.front().front());
    for (std::int64_t number = from; number < loop.end; number += loop.steps_in_part) {
      nd::detail::replacement_table known;
      std::vector<nd::detail::assignment> parts = round.statements.front().borrowed();
      const auto settle = [&](nd::detail::node_ptr& root) {
        if (!root) return;
        find_node(*root, [&](const nd::detail::node& each) {
          if (each.inputs[0] == step->inputs[0]) known[&each] = nd::detail::constant(number);
          return false;
        });
        root = with_replacements(root, known);
      };
      for (auto& part : parts) settle(part.value), settle(part.destination.displacement);
      execute(parts, nd::detail::memory_kind::host);
    }
  }

  nd::host_ndarray<std::int64_t, 1> counter_ = {0, 0};
  nd::detail::recorded_loop loop_;
  nd::detail::node_ptr step_;
};

TEST(JoinedRounds, RandomRecurrencesEndAsTheyWouldHave) {
  constexpr int rows = 240;
  int joined_loops = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };
    nd::host_ndarray<unsigned, 3> arrays = nd::zeros<unsigned>({2, rows, 3});
    const auto reset = [&] { nd::flatten(arrays) = nd::arange<unsigned>(2 * rows * 3); };
    host_round loop(102 + below(9));
    const nd::loop_index k = loop.k();
    const auto any_row = [&] {
      const int shift = below(4);
      const nd::loop_index indices[] = {k + shift,     k + shift, k + shift,     k - 2 * shift,
                                        2 * k + shift, k % 7,     k * 0 + shift, rows - 1 - k};
      const nd::loop_index plane = below(8) == 0 ? k % 2 : k * 0 + below(2);
      return nd::view(arrays, plane, indices[below(8)], nd::all());
    };
    const auto to = any_row();
    const auto x = any_row();
    const auto y = any_row();
    if (below(4) == 0) {
      loop.record(to, nd::flip(x) + y);
    } else {
      loop.record(to, x * 3U + y + nd::cast<unsigned>(k));
    }
    reset();
    loop.run_one_by_one();
    const numbers expected = values_of(arrays);
    reset();
    joined_loops += loop.run_joined() > 1 ? 1 : 0;
    ASSERT_TRUE(same_numbers("element", values_of(arrays), expected)) << "seed " << seed;
  }
  EXPECT_GT(joined_loops, 40);
}

using GpuJoinedRounds = OnGpu;
using word_rows = nd::device_ndarray<std::uint64_t, 2>;

word_rows counted_words(std::int64_t rows, std::int64_t columns) {
  return nd::reshape_view(nd::arange<std::uint64_t>(rows * columns), {rows, columns}) * 7U + 1U;
}

TEST_F(GpuJoinedRounds, TakeFewerLaunches) {
  word_rows a = counted_words(803, 4);
  const auto step = [&](auto k) { nd::view(a, k + 2) = nd::view(a, k + 1) + nd::view(a, k); };
  EXPECT_LT(cost_of([&] { nd::iterate(800, step); }).launches, 130);
}

TEST_F(GpuJoinedRounds, RunUpAndDownRowsAndColumns) {
  for (const std::int64_t width : {5, 40'000}) {
    EXPECT_TRUE(matches_plain_loop([width](looper& loop, std::int64_t count) {
      word_rows a = counted_words(count + 2, width);
      word_rows b = counted_words(width, count + 2);
      loop(count, [&](const nd::loop_index& k) {
        nd::view(a, k + 2) = nd::view(a, k + 1) * 3U + nd::view(a, k) + nd::view(b, nd::all(), k);
      });
      loop(count, [&](const nd::loop_index& step) {
        const auto k = count - step;
        nd::view(b, nd::all(), k) += nd::view(b, nd::all(), k + 1) * 5U + nd::view(a, k);
      });
      return values_of_all(nd::sum(a, 1), nd::sum(b, 0));
    })) << width;
  }
}

TEST_F(GpuJoinedRounds, KeepSwapsTemporariesSumsAndRandomNumbers) {
  EXPECT_TRUE(matches_plain_loop([](looper& loop, std::int64_t count) {
    word_rows a = counted_words(2, 3);
    word_rows next = a;
    loop(count, [&](const nd::loop_index& k) {
      const word_rows scaled = a * 3U;
      next = scaled + nd::cast<std::uint64_t>(k);
      swap(a, next);
    });
    nd::random::engine source(1);
    loop(count, [&](auto) { a = a * 3U + nd::random::randint<std::uint64_t>({3}, 0, 99, source); });
    const nd::device_ndarray<float, 2> rows = nd::random::rand<float>({count, 777}, 0, 1, source);
    nd::device_ndarray<float, 1> sums = nd::zeros<float>({count});
    loop(count, [&](const nd::loop_index& k) { nd::view(sums, k) = nd::sum(nd::view(rows, k)); });
    return values_of_all(a, next, sums);
  }));
}

TEST_F(GpuJoinedRounds, SeeAnOuterLoopsIndexAndWorkInsideCapture) {
  const auto program = [](bool is_plain, bool is_captured) {
    looper loop(is_plain);
    word_rows a = counted_words(12, 120);
    const auto nested = [&] {
      loop(12, [&](const nd::loop_index& i) {
        loop(117, [&](const nd::loop_index& k) {
          nd::view(a, i, k + 1) += nd::view(a, i, k) * 3U + nd::cast<std::uint64_t>(i);
        });
      });
    };
    is_captured ? nd::capture(nested).launch() : nested();
    return values_of(a);
  };
  const numbers expected = program(true, false);
  EXPECT_TRUE(same_numbers("element", program(false, false), expected));
  EXPECT_TRUE(same_numbers("element", program(false, true), expected));
}

}  // namespace
