// The same program in each of the three namespaces.
#include <random>
#include <sstream>
#include <vector>

#include "holds.hpp"

namespace on_host {
using namespace nd::port::host;
using PortOnHost = InSpace<nd::space::host>;
#define SUITE PortOnHost
#include "spaces.inc"
#undef SUITE
}  // namespace on_host

namespace on_managed {
using namespace nd::port::managed;
using PortOnManaged = InSpace<nd::space::managed>;
#define SUITE PortOnManaged
#include "spaces.inc"  // NOLINT(readability-duplicate-include)
#undef SUITE

TEST_F(PortOnManaged, DataWaitsForTheGpu) {
  xtensor<int, 1> a = zeros<int>({1 << 22});
  for (int step = 0; step < 50; ++step) a += 1;
  EXPECT_EQ(a.data()[a.size() - 1], 50);
}

static_assert(std::is_same_v<decltype(fft::fft(xarray<float>(), 0)),
                             decltype(fft::fft(xarray<float>(), {.axis = 0}))>);

TEST_F(PortOnManaged, StandardEnginesAreRefusedInACapture) {
  xtensor<double, 1> a = zeros<double>({4});
  EXPECT_THROW(capture([&] { a = random::rand<double>({4}); }), capture_error);
}
}  // namespace on_managed

namespace on_device {
using namespace nd::port::device;
using PortOnDevice = InSpace<nd::space::device>;
#define SUITE PortOnDevice
#include "spaces.inc"  // NOLINT(readability-duplicate-include)
#undef SUITE
}  // namespace on_device
