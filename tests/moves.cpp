// Moving into an array keeps the storage that something else shares.
#include <utility>

#include "ndcuda/any_view.hpp"
#include "ndcuda/dlpack.hpp"
#include "ndcuda/texture.hpp"
#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
class Moves : public InSpace<Space> {
 protected:
  using vector = nd::ndarray<int, 1, Space>;
  static vector made(int first) { return {first, first + 1}; }
};
TYPED_TEST_SUITE(Moves, AllSpaces);

TYPED_TEST(Moves, KeepWhatAViewOrExportShares) {
  auto x = this->made(1);
  const int* const storage = x.data();
  {
    const auto w = nd::view(x, nd::all());
    x = nd::filter(x * 2, x > 0);
    EXPECT_TRUE(holds(w, {2, 4}));
    auto named = this->made(5);
    x = std::move(named);
    EXPECT_TRUE(holds(w, {5, 6}));
    EXPECT_EQ(named.size(), 0);
  }
  {
    const nd::any_view erased = x;
    x = this->made(7);
    EXPECT_EQ(x.data(), storage);
  }
  const nd::dlpack_ptr exported = nd::to_dlpack(x);
  x = this->made(9);
  EXPECT_EQ(x.data(), storage);
  EXPECT_TRUE(holds(x, {9, 10}));
}

TYPED_TEST(Moves, OtherwiseTakeTheStorage) {
  auto x = this->made(1);
  const auto takes_storage = [&](auto source) {
    const int* const storage = source.data();
    return cost_of([&] { x = std::move(source); }).launches == 0 && x.data() == storage;
  };
  x += 0;
  const auto old = x * 10;
  nd::to_dlpack(x).reset();
  EXPECT_TRUE(takes_storage(this->made(3)));
  EXPECT_TRUE(holds(old, {10, 20}));

  const auto w = nd::view(x, nd::all());
  auto shared = this->made(5);
  const auto of_source = nd::view(shared, nd::all());
  EXPECT_TRUE(takes_storage(std::move(shared)));
  EXPECT_TRUE(takes_storage(array_of<TypeParam>({7, 8, 9})));
  EXPECT_TRUE(holds(w, {3, 4}));
  EXPECT_TRUE(holds(of_source, {5, 6}));
}

TYPED_TEST(Moves, ConstructionAndSwapsNeverCopy) {
  using vector = typename TestFixture::vector;
  static_assert(std::is_nothrow_move_constructible_v<vector> &&
                std::is_nothrow_swappable_v<vector>);
  auto a = this->made(1);
  auto b = this->made(3);
  const auto w = nd::view(a, nd::all());
  std::swap(a, b);
  EXPECT_EQ(b.data(), w.data());
  vector& same = b;
  b = std::move(same);
  const vector c = std::move(b);
  EXPECT_EQ(c.data(), w.data());
  EXPECT_TRUE(holds(c, {1, 2}));
}

using MovesOnGpu = Moves<nd::space::device>;

TEST_F(MovesOnGpu, KeepWhatAGraphShares) {
  vector a = made(1);
  vector result;
  const nd::graph step = nd::capture([&] {
    a += 1;
    result = nd::eval(a * 2);
  });
  a = made(10);
  result = made(0);
  step.launch();
  EXPECT_TRUE(holds(a, {11, 12}));
  EXPECT_TRUE(holds(result, {22, 24}));
}

TEST_F(MovesOnGpu, AGraphRefusesAnArrayThatTookOtherStorage) {
  vector shared = made(0);
  const auto of_shared = nd::view(shared, nd::all());
  const std::function<void(vector&)> changes[] = {
      [](vector& a) { a = {1, 2, 3}; },
      [](vector& a) { a = nd::eval(nd::arange(3)); },
      [](vector& a) { nd::assign(nd::outputs(a), nd::arange(3)); },
      [&](vector& a) { a = std::move(shared); },
  };
  for (const auto& change : changes) {
    vector a = made(1);
    const auto before = nd::view(a, nd::all());
    const nd::graph step = nd::capture([&] { a += 1; });
    change(a);
    EXPECT_TRUE(throws<nd::capture_error>([&] { step.launch(); }, {"other storage"}));
    nd::capture([&] { before += 10; }).launch();
    EXPECT_TRUE(holds(before, {11, 12}));
  }
}

TEST_F(MovesOnGpu, AFailedCaptureLeavesOtherGraphsUsable) {
  vector a = made(1);
  const nd::graph step = nd::capture([&] { a += 1; });
  EXPECT_THROW(static_cast<void>(nd::capture([&] { a = nd::view(a, nd::range(0, 1)); })),
               nd::capture_error);
  step.launch();
  EXPECT_TRUE(holds(a, {2, 3}));
}

TEST_F(MovesOnGpu, AResultThatIsMovedInsideACaptureIsReplayed) {
  vector u = made(1);
  const nd::graph step = nd::capture([&] {
    vector next = u * 2;
    vector moved = std::move(next);
    u = std::move(moved);
    u = nd::eval(u + 1);
  });
  step.launch();
  step.launch();
  EXPECT_TRUE(holds(u, {7, 11}));
}

TEST_F(MovesOnGpu, KeepWhatATextureShows) {
  using image = nd::device_ndarray<float, 2>;
  image matrix = {{1, 2}};
  nd::cuda_array texels(matrix);
  const nd::texture of_matrix(matrix);
  const nd::texture of_texels(texels);
  matrix = image{{3, 4}};
  texels = nd::cuda_array(matrix * 2);
  EXPECT_TRUE(holds(nd::sample(of_matrix, 0.5, 1.5), {4}));
  EXPECT_TRUE(holds(nd::sample(of_texels, 0.5, 1.5), {8}));
}

}  // namespace
