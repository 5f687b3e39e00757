// Gradient descent on the logarithms of the prices. It treats the model as a black box, so that a
// change to the model needs none here.
#include "layouts/price_fit.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "layouts/calibration_set.hpp"

namespace bench::layouts {
namespace {

constexpr int iterations = 400;
constexpr std::size_t price_count = std::tuple_size_v<core::prices>;

// The loss of a statement has three parts, all on the logarithm of time: the error of each
// prediction, the error of the differences between its candidates, and the regret of a choice that
// is softened so as to have a slope. Errors above `outlier` count by their size, not its square.
constexpr double level_weight = 0.2;
constexpr double difference_weight = 1;
constexpr double regret_weight = 4;
constexpr double outlier = 0.05;
constexpr double first_softness = 0.15;
constexpr double last_softness = 0.03;

// What it costs for a family's price to be e times the shared one, and for that to be e times what
// it was.
constexpr double family_stiffness = 0.3;
constexpr double shared_stiffness = 0.1;

struct observation {
  const core::plan* candidate;
  std::size_t family;
  double log_seconds;
  double weight;  ///< Those of a statement add up to 1.
  double regret;
};

std::size_t family_of(const core::plan& candidate) {
  return candidate.kind - core::families().data();
}

std::vector<observation> observations_of(const replayed_statement& timed) {
  std::vector<observation> seen;
  const double best = timed.best_seconds();
  double total_weight = 0;
  for (const auto& [candidate, seconds] : timed.candidates) {
    if (!seconds) continue;
    // Of a slow candidate, the model need only know that it is slow.
    const double weight = std::min(1.0, std::pow(1.3 * best / *seconds, 2));
    // The square stands for the worst percentile.
    const double loss = std::min(1.0, std::log(*seconds / best));
    seen.push_back(
        {&candidate, family_of(candidate), std::log(*seconds), weight, loss + 2 * loss * loss});
    total_weight += weight;
  }
  for (observation& each : seen) each.weight /= total_weight;
  return seen;
}

double robust_slope(double error) { return error / std::hypot(error, outlier); }

/// The slope of a statement's loss along each candidate's predicted log time.
std::vector<double> slopes_of(std::span<const observation> seen, std::span<const double> predicted,
                              double progress) {
  const double softness = first_softness * std::pow(last_softness / first_softness, progress);
  const double least = std::ranges::min(predicted);
  const auto error = [&](std::size_t i) { return predicted[i] - seen[i].log_seconds; };
  const auto odds = [&](std::size_t i) { return std::exp((least - predicted[i]) / softness); };
  double mean_error = 0;
  double total_odds = 0;
  double mean_regret = 0;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    mean_error += seen[i].weight * error(i);
    total_odds += odds(i);
    mean_regret += odds(i) * seen[i].regret;
  }
  mean_regret /= total_odds;
  double mean_slope = 0;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    mean_slope += seen[i].weight * robust_slope(error(i) - mean_error);
  }
  std::vector<double> slopes;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const double difference = robust_slope(error(i) - mean_error) - mean_slope;
    const double regret = odds(i) / total_odds * (mean_regret - seen[i].regret) / softness;
    // Regret has many local minima, so it comes in once the times are roughly right.
    slopes.push_back(seen[i].weight *
                         (level_weight * robust_slope(error(i)) + difference_weight * difference) +
                     regret_weight * std::min(1.0, 2 * progress) * regret);
  }
  return slopes;
}

void add_gradient(price_list& gradient, std::span<const observation> seen, const price_list& list,
                  const core::target& gpu, double progress) {
  constexpr double nudge = 1e-4;
  std::vector<double> seconds;
  std::vector<double> predicted;
  for (const observation& each : seen) {
    seconds.push_back(core::predicted_seconds(*each.candidate, gpu, list[each.family]));
    predicted.push_back(std::log(seconds.back()));
  }
  const std::vector<double> slopes = slopes_of(seen, predicted, progress);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    core::prices nudged = list[seen[i].family];
    for (std::size_t k = 0; k < price_count; ++k) {
      const double price = std::exchange(nudged[k], nudged[k] * (1 + nudge));
      const double change = core::predicted_seconds(*seen[i].candidate, gpu, nudged) / seconds[i];
      gradient[seen[i].family][k] += slopes[i] * (change - 1) / nudge;
      nudged[k] = price;
    }
  }
}

void add_stiffness(price_list& gradient, const price_list& list, const core::prices& first) {
  for (std::size_t k = 0; k < price_count; ++k) {
    gradient.back()[k] += 2 * shared_stiffness * std::log(list.back()[k] / first[k]);
    for (std::size_t family = 0; family + 1 < list.size(); ++family) {
      const double pull = 2 * family_stiffness * std::log(list[family][k] / list.back()[k]);
      gradient[family][k] += pull;
      gradient.back()[k] -= pull;
    }
  }
}

/// Adam, of Kingma and Ba.
class descent {
 public:
  explicit descent(std::size_t rows) : mean_(rows), mean_square_(rows) {}

  void step(price_list& list, const price_list& gradient, double rate) {
    constexpr double memory = 0.9;
    constexpr double square_memory = 0.99;
    ++steps_;
    const double unbiased_rate =
        rate * std::sqrt(1 - std::pow(square_memory, steps_)) / (1 - std::pow(memory, steps_));
    for (std::size_t row = 0; row < list.size(); ++row) {
      for (std::size_t k = 0; k < price_count; ++k) {
        const double slope = gradient[row][k];
        double& mean = mean_[row][k];
        double& mean_square = mean_square_[row][k];
        mean = std::lerp(slope, mean, memory);
        mean_square = std::lerp(slope * slope, mean_square, square_memory);
        list[row][k] *= std::exp(-unbiased_rate * mean / (std::sqrt(mean_square) + 1e-9));
      }
    }
  }

 private:
  price_list mean_;
  price_list mean_square_;
  int steps_ = 0;
};

std::string three_digits(double price) { return core::text(std::setprecision(3), price); }

}  // namespace

price_list fit_prices(std::span<const replayed_statement> statements, const core::target& gpu) {
  constexpr double first_rate = 0.08;
  std::vector<std::vector<observation>> training;
  for (const replayed_statement& each : statements) {
    if (is_held_out(each.row->seed) || !std::isfinite(each.best_seconds())) continue;
    training.push_back(observations_of(each));
  }
  if (training.empty()) throw std::runtime_error("the table has no times of today's candidates");

  const core::prices first = core::prices_of("shared");
  price_list list(core::families().size() + 1, first);
  descent adam(list.size());
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const double progress = static_cast<double>(iteration) / iterations;
    price_list gradient(list.size());
    for (const auto& seen : training) add_gradient(gradient, seen, list, gpu, progress);
    add_stiffness(gradient, list, first);
    adam.step(list, gradient, first_rate * (1 + std::cos(std::numbers::pi * progress)) / 2);
  }
  for (core::prices& row : list) {
    for (double& price : row) price = std::stod(three_digits(price));
  }
  return list;
}

void reprice(std::span<replayed_statement> statements, const core::target& gpu,
             const price_list& list) {
  for (replayed_statement& each : statements) {
    for (auto& [candidate, seconds] : each.candidates) {
      candidate.seconds = core::predicted_seconds(candidate, gpu, list[family_of(candidate)]);
    }
    const auto predicted = [](const replayed_candidate& one) { return one.planned.seconds; };
    each.chosen =
        std::ranges::min_element(each.candidates, {}, predicted) - each.candidates.begin();
  }
}

std::string prices_source(const price_list& list) {
  const auto line = [](const char* name, const core::prices& row) {
    word_list numbers;
    for (const double price : row) numbers.push_back(three_digits(price));
    return core::text("{\"", name, "\", {", joined(numbers, ", "), "}},\n");
  };
  std::string source = "// Written by ./dev fit. The columns follow `work_kind`.\n";
  source += line("shared", list.back());
  for (std::size_t i = 0; i + 1 < list.size(); ++i)
    source += line(core::families()[i].name, list[i]);
  return source;
}

}  // namespace bench::layouts
