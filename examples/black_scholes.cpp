// Prices a million options by formula, and checks some of them by Monte Carlo simulation.
#include "black_scholes.hpp"

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("black_scholes", [] {
    constexpr int count = 1 << 20;
    const example::options book = {.spot = nd::random::rand<float>({count}, 80, 120),
                                   .strike = nd::random::rand<float>({count}, 80, 120),
                                   .years = nd::random::rand<float>({count}, 0.25, 2)};
    example::options::prices calls;
    example::options::prices puts;
    book.price(calls, puts);

    const auto simulated = book.simulate_calls(64, 1 << 22);
    const float gap = nd::norm_linf(simulated - nd::view(calls, nd::range(0, 64))).item();
    std::printf("mean call %.3f, mean put %.3f; simulation differs by at most %.4f\n",
                nd::mean(calls).item(), nd::mean(puts).item(), gap);
    // A payoff's standard deviation is under 50, so this is four standard errors.
    return gap < 0.1 && nd::all(puts > -1e-4).item();
  });
}
