// CUDA arrays, textures and surfaces.
#include "ndcuda/kernel.hpp"
#include "ndcuda/texture.hpp"
#include "ndcuda/xtensor.hpp"
#include "support/delays.hpp"
#include "support/values.hpp"
#include "texture/texels.hpp"

namespace {

using nd::address_mode;
using nd::detail::dtype;
using texel_matrix = nd::device_ndarray<float, 2>;
constexpr auto texel_layers = nd::layering::layered;

/// Reads a texture at the centre of each texel.
template <class Texture>
auto every_texel(const Texture& source, std::int64_t height, std::int64_t width) {
  const auto [y, x] = nd::indices<float>({height, width});
  return nd::sample(source, y + 0.5, x + 0.5);
}

texel_matrix pitched_counting(std::int64_t height, std::int64_t width) {
  auto result = texel_matrix::from_shape({height, width}, nd::order::pitched);
  nd::copy(result, counting<nd::space::device, float>({height, width}));
  return result;
}

struct texel_kernels {
  nd::program source{R"(
    __global__ void stamp(cudaSurfaceObject_t out, cudaTextureObject_t in) {
      const int x = threadIdx.x, y = blockIdx.x;
      surf2Dwrite(100 + tex2D<float>(in, x + 0.5f, y + 0.5f), out, x * sizeof(float), y);
    }
    __global__ void read(float* out, cudaSurfaceObject_t in) {
      const int x = threadIdx.x, y = blockIdx.x;
      out[y * blockDim.x + x] = surf2Dread<float>(in, x * sizeof(float), y);
    })",
                     {.architecture = nd::gpu_available() ? 0 : 90}};
  nd::kernel<void(nd::surface<float, 2>, nd::texture<float, 2>)> stamp{source, "stamp"};
  nd::kernel<void(float*, nd::surface<const float, 2>)> read{source, "read"};
  nd::launch_config config = {.grid = 2, .block = 3};
};

TEST(TexelArguments, AreCheckedAgainstTheKernel) {
  using misplaced = nd::kernel<void(nd::texture<float, 2>, nd::surface<float, 2>)>;
  EXPECT_TRUE(throws<nd::compile_error>([] { misplaced(texel_kernels().source, "read"); },
                                        {"parameter 1 is cudaTextureObject_t"}));
}

class KernelFamiliesTextures : public OnGpu {};

TEST_F(KernelFamiliesTextures, EachTexelEqualsItsElementInAnyLayout) {
  const auto expect_texels = [](const nd::device_view<const float, 2>& elements, bool is_in_place) {
    const nd::texture source(elements);
    EXPECT_EQ(source.is_in_place(), is_in_place);
    EXPECT_TRUE(
        holds(every_texel(source, elements.shape(0), elements.shape(1)), values_of(elements)));
  };
  const texel_matrix pitched = pitched_counting(5, 9);
  expect_texels(counting<nd::space::device, float>({5, 7}), false);
  expect_texels(counting<nd::space::device, float>({5, 9}), false);
  expect_texels(counting<nd::space::device, float>({1, 7}), true);
  expect_texels(counting<nd::space::managed, float>({5, 8}), true);
  expect_texels(pitched, true);
  expect_texels(nd::transpose(pitched), false);
  expect_texels(nd::flip(pitched, 0), false);
  expect_texels(nd::view(pitched, nd::range(1, 5, 2), nd::range(0, 4)), true);
  expect_texels(nd::view(pitched, nd::all(), nd::range(1, 9)), false);
  expect_texels(nd::broadcast(nd::view(pitched, 1), {3, 9}), false);
}

TEST_F(KernelFamiliesTextures, CopiesTakeAnyLayoutSpaceAndType) {
  const auto big = counting<nd::space::device, float>({4, 9, 11});
  auto texels = nd::cuda_array<float, 3>::from_shape({2, 3, 5});
  const auto part = nd::view(big, nd::range(1, 3), nd::range(2, 5), nd::range(1, 6));
  EXPECT_EQ(cost_of([&] { nd::copy(texels, part); }).temporaries, 0);
  auto framed = nd::eval(nd::zeros_like(big));
  const auto window = nd::view(framed, nd::range(2, 4), nd::range(1, 4), nd::range(3, 8));
  EXPECT_EQ(cost_of([&] { nd::copy(window, texels); }).temporaries, 0);
  EXPECT_TRUE(holds(window, values_of(part)));
  EXPECT_EQ(nd::count_nonzero(framed).item(), 30);

  const auto reversed = counting<nd::space::host>({5, 3, 2});
  nd::copy(texels, nd::transpose(reversed));
  auto back = nd::host_ndarray<int, 3>::from_shape({5, 3, 2});
  nd::copy(nd::transpose(back), texels);
  EXPECT_TRUE(holds(back, values_of(reversed)));

  nd::copy(texels, xt::xtensor<float, 1>{1, 2, 3, 4, 5});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(texels, big); }, {"(4, 9, 11)", "(2, 3, 5)"}));
  auto twin = nd::cuda_array<float, 3>::from_shape(texels.shape());
  nd::copy(twin, texels);
  auto last = xt::xtensor<float, 3>::from_shape({2, 3, 5});
  nd::copy(last, twin);
  EXPECT_EQ(last(1, 2, 3), 4);
  EXPECT_EQ(last(0, 1, 0), 1);
}

TEST_F(KernelFamiliesTextures, ARunTimeRankIsChecked) {
  nd::device_ndarray<float> image = counting<nd::space::device, float>({2, 3});
  const auto centres = nd::indices<float>(image.shape());
  const nd::texture source(image);
  const nd::cuda_array<float, 2> texels(nd::sample(source, centres[0] + 0.5, centres[1] + 0.5) * 2);
  nd::copy(image, texels);
  EXPECT_TRUE(holds(image, {2, 3}, {0, 2, 4, 6, 8, 10}));
  const auto row = nd::view(image, 0);
  EXPECT_TRUE(throws<nd::shape_error>([&] { return nd::texture(row); }, {"texture", "(3,)"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { return nd::cuda_array<float, 2>(row); },
                                      {"cuda_array", "(3,)"}));
}

TEST_F(KernelFamiliesTextures, EveryGeometryKeepsItsAxesInOrder) {
  const auto values = counting<nd::space::device>({3, 5, 2});
  const auto expect_both = [&](const auto& texels, const auto&... place) {
    auto back = nd::eval(nd::zeros_like(values));
    nd::copy(back, texels);
    EXPECT_TRUE(holds(back, values_of(values)));
    const auto sampled = nd::sample(nd::texture(texels), place...);
    EXPECT_EQ(sampled.shape(), values.shape());
    EXPECT_TRUE(holds(sampled, values_of(values)));
  };
  const auto [z, y, x] = nd::indices(values.shape());
  const auto [row, column] = nd::indices({3, 5});
  expect_both(nd::cuda_array(values), z, y, x);
  expect_both(nd::cuda_array<std::int16_t, 2, 1, texel_layers>(values), z, y, x);
  expect_both(nd::cuda_array<nd::half, 2, 2>(values), row, column);
  expect_both(nd::cuda_array<std::uint8_t, 1, 2, texel_layers>(values), row, column);

  const nd::texture line(nd::cuda_array<std::int8_t, 1, 4>(counting<nd::space::host>({3, 4}) - 6));
  EXPECT_TRUE(holds(nd::sample(line, 1), {4}, {-2, -1, 0, 1}));
  const nd::texture stack{nd::cuda_array<float, 2, 1, texel_layers>(values)};
  EXPECT_TRUE(holds(nd::sample(stack, nd::arange(-1, 5), 0, 1), {1, 1, 11, 21, 21, 21}));
  const auto image = counting<nd::space::device, std::uint8_t>({3, 8, 4});
  const nd::texture<std::uint8_t, 2, 4> pixels(image);
  EXPECT_TRUE(pixels.is_in_place());
  EXPECT_TRUE(holds(every_texel(pixels, 3, 8), values_of(image)));
}

TEST_F(KernelFamiliesTextures, AddressModesFilteringAndNormalisedReads) {
  const nd::cuda_array texels(texel_matrix{{1, 2, 3, 4}, {5, 6, 7, 8}});
  const auto x = (nd::arange<float>(-2, 6) + 0.5) / 4;
  const auto along = [&](address_mode mode, float y) {
    const nd::texture_options options = {.address = {address_mode::border, mode},
                                         .normalized_coordinates = true};
    return nd::sample(nd::texture(texels, options), y, x);
  };
  EXPECT_TRUE(holds(along(address_mode::clamp, 0.25), {1, 1, 1, 2, 3, 4, 4, 4}));
  EXPECT_TRUE(holds(along(address_mode::border, 0.25), {0, 0, 1, 2, 3, 4, 0, 0}));
  EXPECT_TRUE(holds(along(address_mode::wrap, 0.75), {7, 8, 5, 6, 7, 8, 5, 6}));
  EXPECT_TRUE(holds(along(address_mode::mirror, 0.25), {2, 1, 1, 2, 3, 4, 4, 3}));
  EXPECT_TRUE(holds(along(address_mode::wrap, 1.25), {0, 0, 0, 0, 0, 0, 0, 0}));

  const nd::texture smooth(texels, {.filter = nd::filter_mode::linear});
  const auto between = 2 * nd::sample(smooth, 1, nd::arange<float>(0.5, 1.6, 0.25));
  auto result = nd::eval(between);
  EXPECT_TRUE(is_fused([&] { result = between; }));
  EXPECT_TRUE(holds(result, {6, 6.5, 7, 7.5, 8}));
  EXPECT_EQ(nd::sum(every_texel(smooth, 2, 4)).item(), 36);
  EXPECT_TRUE(holds(nd::view(nd::transpose(every_texel(smooth, 2, 4)), 2), {3, 7}));

  const nd::cuda_array bytes(array_of<nd::space::host, std::uint8_t>({0, 51, 255}));
  const nd::texture<float, 1> unit(bytes, {.normalized_reads = true});
  EXPECT_TRUE(holds(nd::sample(unit, nd::arange(3)), {0, 0.2F, 1}));
}

TEST_F(KernelFamiliesTextures, SeeLaterWritesButOlderExpressionsDoNot) {
  for (const nd::order kind : {nd::order::pitched, nd::order::row_major}) {
    auto a = texel_matrix::from_shape({2, 3}, kind);
    nd::copy(a, pitched_counting(2, 3));
    const nd::texture source(a);
    EXPECT_EQ(source.is_in_place(), kind == nd::order::pitched);
    auto result = nd::eval(a);
    for (int round = 1; round < 4; ++round) {
      const auto earlier = every_texel(source, 2, 3);
      result = earlier;
      a += 1;
      EXPECT_TRUE(throws<nd::stale_error>([&] { result = earlier; }, {"(2, 3)"}));
      EXPECT_TRUE(holds(result + 1, values_of(a)));
    }
  }
  nd::cuda_array texels(pitched_counting(2, 3));
  const auto earlier = every_texel(nd::texture(texels), 2, 3);
  const auto unused = every_texel(nd::texture(texels), 2, 3);
  nd::eval(earlier);
  nd::copy(texels, 7);
  EXPECT_TRUE(holds(unused, {0, 1, 2, 3, 4, 5}));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::eval(earlier); }, {"float32", "(2, 3)"}));
}

TEST_F(KernelFamiliesTextures, MayBeAssignedToTheArrayThatTheyShow) {
  for (const std::int64_t width : {512, 511}) {
    auto a = counting<nd::space::device, float>({1024, width});
    const numbers expected = values_of(nd::flip(a, 0));
    a = nd::flip(every_texel(nd::texture(a), 1024, width), 0);
    EXPECT_TRUE(holds(a, expected));
  }
}

TEST_F(KernelFamiliesTextures, EachPartOfASplitStatementReadsTheOldTexels) {
  auto a = pitched_counting(2, 3);
  const nd::texture source(a);
  nd::expr<float, 2> total = nd::zeros<float>({2, 3});
  for (int i = 0; i < 450; ++i) total = total + nd::sample(source, 1, i % 3);
  auto other = nd::eval(a);
  const auto statement = [&] { nd::assign(nd::outputs(a, other), nd::zeros_like(a) - 1, total); };
  EXPECT_GT(cost_of(statement).launches, 2);
  EXPECT_TRUE(holds(other, {1800, 1800, 1800, 1800, 1800, 1800}));
  EXPECT_TRUE(holds(a, {-1, -1, -1, -1, -1, -1}));
}

TEST_F(KernelFamiliesTextures, RepeatedStatementsTellTexturesApart) {
  auto result = nd::device_ndarray<float, 1>::from_shape({2});
  const nd::device_ndarray<float, 1> x = {0, 1};
  const nd::texture kept(nd::cuda_array(nd::full<float>({2}, -1)));
  for (int value = 0; value < 6; ++value) {
    result = nd::sample(nd::texture(nd::cuda_array(nd::full<float>({2}, value))), x);
    EXPECT_TRUE(holds(result, {value, value}));
    result = nd::sample(kept, x);
    EXPECT_TRUE(holds(result, {-1, -1}));
  }
}

TEST_F(KernelFamiliesTextures, AGraphKeepsThemAndReplaysTheirCopies) {
  auto a = counting<nd::space::device, float>({2, 3});
  auto result = nd::eval(a);
  const nd::graph recorded = nd::capture([&] {
    const nd::cuda_array texels(a);
    result = every_texel(nd::texture(texels), 2, 3) + every_texel(nd::texture(a), 2, 3);
  });
  for (int round = 0; round < 2; ++round) {
    a += 10;
    nd::synchronize();
    recorded.launch();
    EXPECT_TRUE(holds(result, values_of(a + a)));
  }
}

TEST_F(KernelFamiliesTextures, KernelsReadTexturesAndWriteSurfaces) {
  const texel_kernels code;
  auto a = counting<nd::space::device, float>({3, 2});
  const nd::texture source(nd::transpose(a));
  auto texels = nd::cuda_array<float, 2>::from_shape({2, 3});
  const nd::surface target(texels);
  auto result = texel_matrix::from_shape({2, 3});
  const auto before = every_texel(nd::texture(texels), 2, 3);
  result = before;
  nd::launch(code.config, code.stamp, target, source);
  EXPECT_TRUE(throws<nd::stale_error>([&] { result = before; }));

  const auto after = every_texel(nd::texture(texels), 2, 3);
  nd::launch(code.config, code.read, result, target);
  EXPECT_TRUE(holds(result, {100, 102, 104, 101, 103, 105}));
  EXPECT_TRUE(holds(after, values_of(result)));

  const nd::graph recorded = nd::capture([&] {
    nd::launch(code.config, code.stamp, nd::surface(texels), nd::texture(nd::transpose(a)));
    result = every_texel(nd::texture(texels), 2, 3);
  });
  a += 10;
  recorded.launch();
  EXPECT_TRUE(holds(result, {110, 112, 114, 111, 113, 115}));
  EXPECT_TRUE(throws<nd::memory_error>(
      [&] { nd::launch(code.config, code.stamp, target, nd::texture<float, 2>()); },
      {"launch", "shows nothing"}));
}

TEST_F(KernelFamiliesTextures, LimitsAreNamed) {
  EXPECT_TRUE(throws<nd::shape_error>([] { nd::cuda_array<float, 2>::from_shape({1 << 20, 1}); },
                                      {"cuda_array", "(1048576, 1)", "limit of ("}));
  const auto tall = texel_matrix::from_shape({1 << 20, 1});
  EXPECT_TRUE(
      throws<nd::shape_error>([&] { return nd::texture(tall); }, {"texture", "limit of ("}));
  const auto widest = [](bool for_surfaces) {
    return nd::detail::largest_shape(0, {dtype::float32, 1, 1, false}, for_surfaces).shape[0];
  };
  nd::cuda_array wide(nd::arange<float>(widest(false)));
  EXPECT_EQ(nd::sample(nd::texture(wide), widest(false) - 1).item(), widest(false) - 1);
  if (widest(true) < widest(false)) {
    EXPECT_TRUE(throws<nd::shape_error>([&] { return nd::surface(wide); }, {"surface", "limit"}));
  }
}

class TextureOrdering : public OnGpu {};

TEST_F(TextureOrdering, WritesReadsAndRewritesKeepTheirOrderAcrossStreams) {
  const nd::stream first;
  const nd::stream second;
  rehearsed([&] {
    const texel_matrix values = pitched_counting(2, 3);
    nd::cuda_array texels(nd::zeros_like(values));
    texel_matrix pitched = pitched_counting(2, 3);
    const nd::texture of_array(texels);
    const nd::texture of_matrix(pitched);
    auto result = nd::eval(values);
    on(first, [&] {
      delay();
      nd::copy(texels, values);
    });
    on(second, [&] { result = every_texel(of_array, 2, 3); });
    on(second, [&] {
      delay();
      result += every_texel(of_array, 2, 3) + every_texel(of_matrix, 2, 3);
    });
    on(first, [&] { nd::copy(texels, -1); });
    on(nd::stream(), [&] { pitched.fill(-1); });
    EXPECT_TRUE(holds(result, {0, 3, 6, 9, 12, 15}));
  });
}

TEST_F(TextureOrdering, AKernelsSurfaceIsOrderedAsAWrite) {
  const texel_kernels code;
  const nd::stream late;
  rehearsed([&] {
    const nd::texture source(pitched_counting(2, 3));
    nd::cuda_array texels(nd::zeros<float>({2, 3}));
    const nd::surface target(texels);
    const nd::texture written(texels);
    on(late, [&] {
      delay();
      nd::launch(code.config, code.stamp, target, source);
    });
    EXPECT_TRUE(holds(every_texel(written, 2, 3), {100, 101, 102, 103, 104, 105}));
  });
}

TEST_F(TextureOrdering, DroppedTexelsOutliveTheirQueuedWork) {
  const nd::stream late;
  rehearsed([&] {
    auto result = pitched_counting(2, 3);
    nd::trim();
    const std::int64_t before = nd::stats().bytes_in_use;
    {
      nd::texture source(nd::cuda_array{result});
      const gate held(late);
      on(late, [&] { result = every_texel(source, 2, 3) + 1; });
      source = {};
      EXPECT_TRUE(held.is_holding());
    }
    EXPECT_TRUE(holds(result, {1, 2, 3, 4, 5, 6}));
    nd::trim();
    EXPECT_EQ(nd::stats().bytes_in_use, before);
  });
}

}  // namespace
