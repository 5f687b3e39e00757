#include "recording/replay_prices.hpp"

#include <algorithm>

#include "recording/loop_counter.hpp"

namespace ndcuda::detail {
namespace {

// In microseconds, measured on Hopper with small kernels. Only their ratios matter.
constexpr double price_of_graph = 25;        // making one, and launching it for the first time
constexpr double price_of_node = 4;          // the same for each of its nodes
constexpr double price_of_conditional = 30;  // the same for a conditional node
constexpr double price_of_launch = 3.5;      // what a launch takes beyond a node's time
constexpr double price_of_relaunch = 2;      // between two launches of a graph
constexpr double price_of_turn = 4.5;        // each test of a conditional node

/// About what a block takes in a graph.
double nodes_in(const recorded_block& block) {
  double nodes = 0;
  for (const recorded_item& each : block) {
    if (const auto* const run = std::get_if<statement_run>(&each)) {
      nodes += static_cast<double>(run->launches.size());
    } else if (const auto* const call = std::get_if<recorded_call>(&each)) {
      nodes += static_cast<double>(call->kernels + 1);
    } else {
      nodes += price_of_conditional / price_of_node +
               8 * nodes_in(std::get<recorded_loop>(each).parts.front());
    }
  }
  return nodes;
}

/// How many rounds to lay end to end, so that `price(copies)` is least.
template <class Price>
std::int64_t cheapest_copies(const recorded_loop& loop, const Price& price) {
  std::int64_t best = 1;
  const std::int64_t most = std::min(loop.rounds(), most_steps_ahead / loop.steps_in_part);
  for (std::int64_t copies = 2; copies <= most; ++copies) {
    if (price(copies) < price(best)) best = copies;
  }
  return best;
}

}  // namespace

std::int64_t rounds_per_turn(const recorded_loop& loop, double runs) {
  const std::int64_t rounds = loop.rounds();
  const double nodes = nodes_in(loop.parts.front());
  return cheapest_copies(loop, [&](std::int64_t copies) {
    const std::int64_t turns = rounds / copies;
    const double making = static_cast<double>(copies + rounds % copies) * nodes * price_of_node;
    if (copies == rounds) return making;
    return making + price_of_conditional + runs * static_cast<double>(turns + 1) * price_of_turn;
  });
}

std::int64_t rounds_per_graph(const recorded_loop& loop) {
  const std::int64_t rounds = loop.rounds();
  const recorded_block& round = loop.parts.front();
  const double nodes = nodes_in(round);
  // Anything but statements would be made into a graph again at each round.
  const auto is_run = [](const recorded_item& each) {
    return std::holds_alternative<statement_run>(each);
  };
  const double price_of_round = std::ranges::all_of(round, is_run)
                                    ? nodes * price_of_launch
                                    : price_of_graph + nodes * price_of_node;
  const auto price = [&](std::int64_t copies) {
    const std::int64_t launches = rounds / copies;
    return price_of_graph + static_cast<double>(copies) * nodes * price_of_node +
           static_cast<double>(launches) * price_of_relaunch +
           static_cast<double>(rounds % copies) * price_of_round;
  };
  const std::int64_t copies = cheapest_copies(loop, price);
  const bool pays = price(copies) < static_cast<double>(rounds) * price_of_round ||
                    rounds * loop.steps_in_part > most_steps_ahead;
  return pays ? copies : 0;
}

}  // namespace ndcuda::detail
