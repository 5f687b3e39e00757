#include "layouts/calibration_set.hpp"

#include <array>
#include <random>
#include <set>
#include <string_view>
#include <utility>

#include "layouts/everyday_statement.hpp"
#include "layouts/random_statement.hpp"

namespace bench::layouts {
namespace {

// Far from those that people give the sweep, whose statements should be new to the model.
constexpr std::int64_t first_seed = 1001;
constexpr std::int64_t seed_count = 8;

statement drawn_statement(std::int64_t seed, std::int64_t place) {
  constexpr std::array<std::int64_t, 10> least_mebibytes = {16,  32,  64,  64,  128,
                                                            128, 128, 128, 128, 128};
  constexpr std::string_view kinds = "rerresrerrerrer";  // random, everyday or stencil
  std::seed_seq seeds = {place, seed};
  std::mt19937_64 engine(seeds);
  const std::int64_t least = least_mebibytes[engine() % least_mebibytes.size()] << 20;
  switch (kinds[place % kinds.size()]) {
    case 'r':
      // Its place sets its rank.
      return random_statement(seed, 6 * place + static_cast<std::int64_t>(engine() % 6), least);
    case 'e':
      return everyday_statement(seed, place, 2 * least);
    default:
      return stencil_statement(seed, place, 2 * least);
  }
}

}  // namespace

std::vector<seeded_statement> calibration_set(std::int64_t count) {
  std::vector<seeded_statement> statements;
  std::set<std::string> commands;
  const auto add = [&](std::int64_t seed, statement work) {
    if (std::ssize(statements) < count && commands.insert(work.command).second)
      statements.push_back({seed, std::move(work)});
  };
  for (std::int64_t i = 0; std::ssize(statements) < count; ++i) {
    const std::int64_t seed = first_seed + i % seed_count;
    add(seed, drawn_statement(seed, i / seed_count));
    if (i / seed_count % 15 == 14) add(seed, large_state_statement(seed, -i, 256 << 20));
    if (i / seed_count % 5 == 4) add(seed, plain_statement(seed, ~i, (384 + i % 3 * 64) << 20));
  }
  return statements;
}

}  // namespace bench::layouts
