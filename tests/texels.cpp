// What needs no GPU: the options and shapes of textures, and the scheduling of their reads.
#include "texture/texels.hpp"

#include "memory/storage.hpp"
#include "named/resolved_statement.hpp"
#include "ndcuda/texture.hpp"
#include "support/effects.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

namespace {

using nd::address_mode;
using nd::detail::dtype;
using nd::detail::texel_format;

TEST(TexelOptions, RefuseWhatCudaWouldAlter) {
  const auto refuses = [](dtype texel, dtype read, const nd::texture_options& options,
                          std::string_view words) {
    return throws<nd::cuda_error>([&] { checked_description({texel, 2, 1, false}, read, options); },
                                  {"texture", words});
  };
  constexpr dtype real = dtype::float32;
  EXPECT_TRUE(refuses(real, real, {.address = address_mode::wrap}, "wrap needs normalized_coord"));
  EXPECT_TRUE(refuses(real, real, {.address = {address_mode::clamp, address_mode::mirror}},
                      "mirror needs normalized_coordinates"));
  EXPECT_TRUE(refuses(real, real,
                      {.address = {address_mode::clamp, address_mode::clamp, address_mode::clamp}},
                      "3 address modes do not fit 2"));
  EXPECT_TRUE(refuses(dtype::uint8, dtype::uint8, {.filter = nd::filter_mode::linear},
                      "needs float results, not uint8"));
  EXPECT_TRUE(refuses(dtype::int32, dtype::int32, {.normalized_reads = true}, "not to int32"));
  EXPECT_TRUE(refuses(dtype::float16, real, {.normalized_reads = true}, "not to float16"));
  EXPECT_TRUE(refuses(dtype::uint8, dtype::uint8, {.normalized_reads = true}, "gives float"));
  EXPECT_TRUE(refuses(dtype::int16, real, {}, "only with normalized_reads"));
}

TEST(TexelShapes, RefuseNoElementsAndWrongChannels) {
  using rgba = nd::cuda_array<std::uint8_t, 2, 4>;
  EXPECT_TRUE(throws<nd::shape_error>([] { rgba::from_shape({2, 2, 3}); },
                                      {"cuda_array", "(2, 2, 3)", "4 channels"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { rgba::from_shape({0, 2, 4}); }, {"no elements"}));
  EXPECT_TRUE(throws<nd::shape_error>([] { rgba::from_shape({-1, 2, 4}); }, {"negative"}));
  nd::cuda_array<float, 2> none;
  EXPECT_TRUE(equals(none.shape(), {0, 0}));
  EXPECT_TRUE(throws<nd::memory_error>([&] { nd::copy(none, 1); }, {"copy", "no storage"}));
  EXPECT_TRUE(throws<nd::memory_error>([&] { return nd::texture(none); }, {"texture"}));
  EXPECT_TRUE(throws<nd::memory_error>([&] { return nd::surface(none); }, {"surface"}));
  EXPECT_TRUE(throws<nd::memory_error>([] { nd::sample(nd::texture<float, 1>(), 0); }, {"sample"}));
}

TEST(TexelShapes, OnlyPackedAscendingRowsCopyDirectly) {
  using list = std::vector<std::int64_t>;
  const auto rows = [](const texel_format& format, const list& shape, const list& strides) {
    const auto found = rows_of(format, shape, strides);
    return found ? list{found->pitch, found->rows_per_slice} : list{};
  };
  const texel_format volume = {dtype::int16, 3, 2, false};
  EXPECT_EQ(rows(volume, {2, 3, 4, 2}, {50, 10, 2, 1}), (list{20, 5}));
  EXPECT_EQ(rows(volume, {2, 1, 4, 2}, {9, 0, 2, 1}), (list{18, 1}));
  for (const list& strides :
       {list{45, 10, 2, 1}, list{20, 10, 2, 1}, list{-50, 10, 2, 1}, list{50, -10, 2, 1},
        list{50, 5, 2, 1}, list{50, 10, 1, 4}, list{100, 20, 4, 1}, list{0, 10, 2, 1}}) {
    EXPECT_EQ(rows(volume, {2, 3, 4, 2}, strides), list{});
  }
  EXPECT_EQ(rows({dtype::float32, 1, 1, true}, {3, 4}, {6, 1}), (list{24, 1}));
}

/// A texture with no handle, over a host array: enough to schedule and compile.
struct offline_texture {
  explicit offline_texture(const texel_format& given) : format(given) {
    object.token = nd::detail::make_token(0, nullptr);
    object.memory = nd::detail::access::owner(texels);
    object.data = texels.data();
    object.type = dtype::float32;
    object.elements = nd::detail::layout_of(texels);
    object.fetch = &fetch_operation(format, format.type);
    object.channels = format.channels;
  }

  nd::detail::node_ptr sampled() const {
    std::vector place(format.dimensions, nd::detail::access::node(nd::arange<float>(4)));
    if (format.is_layered) place.insert(place.begin(), nd::detail::access::node(1));
    return sample_node(&object, place);
  }

  std::string explain_assigning_to(nd::host_ndarray<float, 1>& destination) const {
    const nd::detail::assignment statement = {nd::detail::access::ref(destination), sampled()};
    return describe({&statement, 1}, nd::detail::memory_kind::device);
  }

  texel_format format;
  nd::host_ndarray<float, 1> texels = {1, 2, 3, 4};
  nd::detail::texel_object object;
};

TEST(TexelSampling, CompilesForEveryGeometry) {
  EXPECT_EQ(compile_offline(offline_texture({dtype::float32, 1, 1, false}).sampled(), 75), 1);
  EXPECT_EQ(compile_offline(offline_texture({dtype::uint8, 2, 4, false}).sampled(), 90), 1);
  EXPECT_EQ(compile_offline(offline_texture({dtype::int16, 3, 2, false}).sampled(), 120), 1);
  EXPECT_EQ(compile_offline(offline_texture({dtype::uint32, 1, 2, true}).sampled(), 90), 1);
  EXPECT_EQ(compile_offline(offline_texture({dtype::float32, 2, 1, true}).sampled(), 90), 1);
}

TEST(TexelSampling, IsScheduledAsAReadOfAllTheTexels) {
  offline_texture source({dtype::float32, 1, 1, false});
  auto other = nd::eval(source.texels);
  EXPECT_TRUE(mentions(source.explain_assigning_to(other), {"1 kernel, 0 temporaries"}));
  EXPECT_TRUE(mentions(source.explain_assigning_to(source.texels), {"overlaps an input"}));
  source.object.copy = nd::detail::access::node(other);
  EXPECT_TRUE(mentions(source.explain_assigning_to(source.texels), {"2 kernels, 0 temporaries"}));
  using sampled = nd::expr<float, 1>;
  const auto earlier = nd::detail::access::make_expr<sampled>(source.sampled());
  nd::detail::note_use(*nd::detail::access::node(earlier));
  other.fill(0);
  EXPECT_NO_THROW(nd::detail::refuse_if_stale(*nd::detail::access::node(earlier)));
  source.texels.fill(0);
  EXPECT_TRUE(throws<nd::stale_error>(
      [&] { nd::detail::refuse_if_stale(*nd::detail::access::node(earlier)); }, {"(4,)"}));
}

}  // namespace
