// Scatters a million points around 16 centres, and finds those again.
#include "kmeans.hpp"

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("kmeans", [] {
    constexpr int count = 1 << 20;
    const auto truth = nd::eval(nd::random::rand<float>({16, 8}, -10, 10));
    const auto cluster = nd::random::randint<int>({count}, 0, 16);
    const auto points =
        nd::eval(nd::take(truth, cluster, 0) + nd::random::randn<float>({count, 8}));

    auto centres = nd::eval(truth + nd::random::randn<float>({16, 8}, 0, 2));
    const float before = nd::norm_linf(centres - truth).item();
    for (int round = 0; round < 10; ++round) example::move_centres(centres, points);
    const float after = nd::norm_linf(centres - truth).item();
    std::printf("the centres were up to %.3f off, and are now %.3f\n", before, after);
    return after < 0.02;
  });
}
