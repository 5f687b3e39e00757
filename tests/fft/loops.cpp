// Transforms inside `iterate`, against the plain loop.
#include "support/loops.hpp"

#include "ndcuda/fft.hpp"

namespace {

using FftInLoops = OnGpu;

TEST_F(FftInLoops, TransformsAreReplayedUnlessTheyDiffer) {
  for (const bool alternates : {false, true}) {
    const auto program = [&](looper& loop, std::int64_t count) {
      nd::device_ndarray<std::complex<double>, 2> z = counting<nd::space::device>({6, 64});
      const nd::device_ndarray<std::int64_t, 0> end = count;
      int step = 0;
      const auto body = [&](const nd::loop_index& k) {
        z = alternates && step++ % 2 == 1 ? nd::fft::ifft(z) : nd::fft::fft(z);
        z = z / 8.0 + nd::cast<double>(k);
      };
      loop(count, body);
      loop.until([&](auto k) { return k < end; }, body, 1000);
      return values_of(z);
    };
    EXPECT_TRUE(matches_plain_loop(program, alternates ? replay::impossible : replay::expected));
  }
}

}  // namespace
