// Sends a ripple through a lens, checks its energy, and writes the picture to wave.pgm.
#include "wave.hpp"

#include <cmath>
#include <cstdint>
#include <fstream>
#include <type_traits>

#include "verdict.hpp"

namespace nd = ndcuda;

static_assert(!std::is_copy_constructible_v<example::wave>);

int main(int argc, char** argv) {
  return example::verdict("wave", [&] {
    constexpr int side = 768;
    const auto [y, x] = nd::indices<float>({side, side});
    const auto from_source = nd::hypot(y - 384, x - 300);
    const auto in_lens = nd::hypot(y - 384, x - 470) < 90;
    example::wave water(nd::cos(from_source / 3) * nd::exp(-nd::square(from_source / 25)),
                        nd::where(in_lens, 0.35F, 0.5F));

    const float first = water.energy();
    water.advance(60);
    const float last = water.energy();
    const float left_behind = nd::amax(nd::abs(water.height()) * (from_source < 25)).item();
    std::printf("energy %g, and %g after 600 steps\n", first, last);

    const auto scaled = water.height() / nd::norm_linf(water.height());
    const auto picture = nd::to_host(nd::cast<std::uint8_t>(128 + 127 * scaled));
    std::ofstream file(argc > 1 ? argv[1] : "wave.pgm", std::ios::binary);
    file << "P5 " << side << ' ' << side << " 255\n";
    file.write(reinterpret_cast<const char*>(picture.data()), picture.size()).flush();
    return file.good() && std::abs(last / first - 1) < 1e-3 && left_behind < 0.1;
  });
}
