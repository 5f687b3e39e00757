// Other libraries take any byte but 0 for true.
#include <cuda_runtime_api.h>

#include <cstring>
#include <sstream>

#include "io/files.hpp"
#include "ndcuda/dlpack.hpp"
#include "ndcuda/npy.hpp"
#include "ndcuda/span.hpp"
#include "support/effects.hpp"
#include "support/scratch.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
class ForeignBools : public InSpace<Space> {
 protected:
  nd::ndview<bool, 1, Space> mask() {
    bytes_ = array_of<Space, std::uint8_t>({2, 0, 255, 1});
    return nd::adapt<Space>(reinterpret_cast<bool*>(bytes_.data()), {4});
  }

 private:
  nd::ndarray<std::uint8_t, 1, Space> bytes_;
};
TYPED_TEST_SUITE(ForeignBools, AllSpaces);

template <nd::operand E>
std::vector<int> bytes_of_bools(const E& values) {
  const auto copy = nd::to_host(values);
  const auto* const first = reinterpret_cast<const std::uint8_t*>(copy.data());
  return {first, first + copy.size()};
}

TYPED_TEST(ForeignBools, CountOnceInEveryOperation) {
  const auto mask = this->mask();
  const auto values = array_of<TypeParam>({5, 6, 7, 8});
  EXPECT_TRUE(holds(nd::flatnonzero(mask), {0, 2, 3}));
  EXPECT_TRUE(holds(nd::filter(values, mask), {5, 7, 8}));
  EXPECT_TRUE(holds(nd::sum(mask), {3}));
  EXPECT_TRUE(holds(nd::cumsum(mask), {1, 1, 2, 3}));
  EXPECT_TRUE(holds(nd::argmax(mask), {0}));
  EXPECT_TRUE(holds(!mask, {0, 1, 0, 0}));
  EXPECT_TRUE(holds(mask == nd::flip(mask), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(nd::take(mask, {2, 0}) * 3, {3, 3}));
  EXPECT_TRUE(holds(nd::bincount(mask), {1, 3}));
  nd::scatter_add(mask, {0, 1}, false);
  EXPECT_TRUE(holds(mask * values, {5, 0, 7, 8}));
}

TYPED_TEST(ForeignBools, AreOneInEveryCopy) {
  const auto mask = this->mask();
  const std::vector<int> valid = {1, 0, 1, 1};
  EXPECT_EQ(bytes_of_bools(mask), valid);
  EXPECT_EQ(bytes_of_bools(nd::to<TypeParam>(mask)), valid);
  if (nd::gpu_available()) {
    EXPECT_EQ(bytes_of_bools(nd::to_device(mask)), valid);
  }
  EXPECT_EQ(int{nd::view(mask, 2).item()}, 1);
  EXPECT_EQ((std::ostringstream() << mask).str(), "[ True False  True  True]");
  const scratch_directory folder;
  nd::dump_npy(folder.path / "mask.npy", mask);
  const std::string saved = nd::detail::read_whole_file("test", folder.path / "mask.npy");
  EXPECT_TRUE(saved.ends_with(std::string_view("\1\0\1\1", 4)));
}

TEST(ForeignBoolsInOurArrays, MayComeThroughAnExport) {
  nd::host_ndarray<bool, 1> mask = {false, false, false};
  std::memset(nd::to_dlpack(mask)->dl_tensor.data, 0xfe, 2);
  EXPECT_TRUE(holds(nd::sum(mask), {2}));
}

TEST(ForeignBoolsInOurArrays, MayComeThroughAnAdapt) {
  nd::host_ndarray<bool, 1> mask = {false, false, false};
  nd::adapt<nd::space::host>(reinterpret_cast<std::uint8_t*>(mask.data()), {2}) = 0xfe;
  EXPECT_TRUE(holds(nd::sum(mask), {2}));
}

using ForeignBoolsOnGpu = OnGpu;

TEST_F(ForeignBoolsOnGpu, MayComeThroughEnqueuedWork) {
  nd::device_ndarray<bool, 1> mask = {false, false, false};
  nd::enqueue([&](cudaStream_t on) { cudaMemsetAsync(mask.data(), 0xfe, 2, on); },
              nd::writes(mask));
  EXPECT_TRUE(holds(nd::sum(mask), {2}));
}

}  // namespace
