// The expressions that label and reorder a spectrum.
#include <vector>

#include "ndcuda/fft.hpp"
#include "support/effects.hpp"

namespace {

template <class E>
std::vector<typename E::value_type> listed(const E& values) {
  const auto on_host = nd::eval<nd::space::host>(values);
  return {on_host.data(), on_host.data() + on_host.size()};
}

TEST(FftFrequencies, AreNumpys) {
  EXPECT_EQ(listed(nd::fft::fftfreq(4)), (std::vector<double>{0, 0.25, -0.5, -0.25}));
  EXPECT_EQ(listed(nd::fft::fftfreq(5, 0.2)), (std::vector<double>{0, 1, 2, -2, -1}));
  EXPECT_EQ(listed(nd::fft::rfftfreq(5, 0.2)), (std::vector<double>{0, 1, 2}));
  EXPECT_EQ(listed(nd::fft::rfftfreq(4)), (std::vector<double>{0, 0.25, 0.5}));
  EXPECT_EQ(listed(nd::fft::fftshift(nd::fft::fftfreq(5, 0.2))),
            (std::vector<double>{-2, -1, 0, 1, 2}));
  EXPECT_TRUE(throws<nd::shape_error>([] { nd::fft::fftfreq(0); }, {"fftfreq", "n is 0"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { nd::fft::rfftfreq(4, 0); }, {"rfftfreq", "d is 0"}));
}

template <class Space>
class FftShifts : public InSpace<Space> {};
TYPED_TEST_SUITE(FftShifts, BothProcessors);

TYPED_TEST(FftShifts, AreNumpysAndFuse) {
  using matrix = nd::ndarray<int, 2, TypeParam>;
  const matrix a = {{0, 1, 2}, {3, 4, 5}};
  const auto equals = [](const matrix& found, const matrix& expected) {
    return nd::all(found == expected).item();
  };
  EXPECT_TRUE(equals(nd::fft::fftshift(a), {{5, 3, 4}, {2, 0, 1}}));
  EXPECT_TRUE(equals(nd::fft::ifftshift(a), {{4, 5, 3}, {1, 2, 0}}));
  EXPECT_TRUE(equals(nd::fft::fftshift(a, -1), {{2, 0, 1}, {5, 3, 4}}));
  EXPECT_TRUE(equals(nd::fft::ifftshift(a, {0}), {{3, 4, 5}, {0, 1, 2}}));
  matrix b = a;
  EXPECT_TRUE(is_fused([&] { b = nd::fft::fftshift(2 * a) + 1; }));
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::fft::fftshift(a, 2); }, {"fftshift", "axis 2"}));
}

}  // namespace
