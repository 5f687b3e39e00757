// Textures, which filter and wrap in hardware, and surfaces. See docs/textures.md.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ndcuda/cuda_array.hpp"

namespace ndcuda {

/// What a texture gives outside its edges.
enum class address_mode : std::uint8_t {
  clamp,   ///< The nearest edge.
  border,  ///< Zero.
  wrap,    ///< The texture repeated. It needs normalised coordinates.
  mirror,  ///< The texture reflected at each edge. It needs normalised coordinates.
};

/// What a texture gives between texel centres.
enum class filter_mode : std::uint8_t {
  nearest,  ///< The texel that holds the point.
  linear,   ///< Interpolated between texel centres, with 8-bit weights. It needs `float` results.
};

/// One address mode, or up to three in braces.
struct address_modes {
  template <std::same_as<address_mode>... Modes>
    requires(sizeof...(Modes) >= 1 && sizeof...(Modes) <= 3)
  constexpr address_modes(Modes... given) : modes{given...}, count(sizeof...(Modes)) {}

  std::array<address_mode, 3> modes;
  int count;  ///< How many of `modes` are given.
};

namespace detail {

/// The type that a texture gives for texels of type T, without normalised reads.
template <class T>
using fetched_t = wide_t<std::remove_const_t<T>>;

}  // namespace detail

/// How a texture reads. Combinations that CUDA would alter or reject throw `cuda_error`.
struct texture_options {
  /// One mode for all the dimensions, or one for each in braces, in the order of the shape.
  address_modes address = address_mode::clamp;
  filter_mode filter = filter_mode::nearest;
  /// Coordinates run from 0 to 1 along each dimension, and not from 0 to its extent.
  bool normalized_coordinates = false;
  /// Integers of 8 or 16 bits are read as `float`, from 0 (or -1, if signed) to 1.
  bool normalized_reads = false;
};

/// A read-only view of texels that gives values of type T, for `sample` or as a kernel's
/// `cudaTextureObject_t`. It keeps the texels alive, and sees later writes to them.
template <class T, std::size_t N, int Channels = 1, layering Layers = layering::plain>
class texture {
  static_assert(detail::checked_format<T, N, Channels, Layers == layering::layered>().rank() > 0);
  static_assert(!std::is_same_v<T, half>, "half texels are read as float: use texture<float, N>");

  template <class Texel>
  static constexpr detail::dtype checked_type() {
    static_assert(std::is_same_v<T, detail::fetched_t<Texel>> ||
                      (std::is_same_v<T, float> && sizeof(Texel) <= 2),
                  "a texture gives its texels' own type, or float for those of 8 or 16 bits");
    return detail::dtype_of<T>;
  }

 public:
  using value_type = T;

  /// Shows nothing.
  texture() = default;

  /// Over a CUDA array.
  template <class Texel>
  explicit texture(const cuda_array<Texel, N, Channels, Layers>& texels,
                   const texture_options& options = {})
      : object_(detail::make_texture(detail::texel_access::block("texture", texels),
                                     checked_type<Texel>(), options)) {}

  /// Over a matrix on the GPU, with a last axis of channels if there are several. Any layout works.
  template <operand A>
  explicit texture(const A& texels, const texture_options& options = {}) {
    static_assert(detail::stored<A> && detail::gpu_space<detail::space_of<A>>,
                  "a texture needs elements on the GPU: put these in an nd::cuda_array");
    constexpr auto format = detail::checked_format<detail::value_of<A>, N, Channels, false>();
    static_assert(
        N == 2 && Layers == layering::plain && detail::ranks_may_match(A::rank, format.rank()),
        "a texture over an ndarray has two dimensions, and a third axis only for "
        "channels: put others in an nd::cuda_array");
    if constexpr (detail::stored<A>) {
      detail::check_rank("texture", texels.shape(), format.rank());
      object_ = detail::make_texture(detail::access::ref(texels), Channels,
                                     checked_type<detail::value_of<A>>(), options);
    }
  }

  /// False if the hardware cannot address the layout, so that each use first copies the elements.
  /// CUDA arrays and matrices in `order::pitched` are read in place.
  bool is_in_place() const noexcept { return detail::is_in_place(object_.get()); }

  /// The `cudaTextureObject_t`. Work that uses it directly is not ordered with anything, and sees
  /// the elements only if `is_in_place()`.
  unsigned long long native_handle() const noexcept { return detail::handle_of(object_.get()); }

 private:
  friend struct detail::texel_access;

  detail::texel_object_ptr object_;
};

template <class Texel, std::size_t N, int Channels, layering Layers>
texture(const cuda_array<Texel, N, Channels, Layers>&, const texture_options& = {})
    -> texture<detail::fetched_t<Texel>, N, Channels, Layers>;

template <operand A>
texture(const A&, const texture_options& = {})
    -> texture<detail::fetched_t<typename A::value_type>, 2>;

/// A CUDA array's texels as a kernel's `cudaSurfaceObject_t`. The kernel counts as writing them,
/// unless T is const. It keeps them alive.
template <class T, std::size_t N, int Channels = 1, layering Layers = layering::plain>
class surface {
  using array = cuda_array<std::remove_const_t<T>, N, Channels, Layers>;

 public:
  using value_type = std::remove_const_t<T>;

  /// Shows nothing.
  surface() = default;

  /// Throws `shape_error` if the array is past the GPU's limits for surfaces.
  explicit surface(std::conditional_t<std::is_const_v<T>, const array, array>& texels)
      : object_(detail::make_surface(detail::texel_access::block("surface", texels))) {}

  /// The same texels, read-only.
  template <std::same_as<value_type> Writable>
    requires std::is_const_v<T>
  surface(const surface<Writable, N, Channels, Layers>& other) : object_(other.object_) {}

  /// The `cudaSurfaceObject_t`. Work that uses it directly is not ordered with anything.
  unsigned long long native_handle() const noexcept { return detail::handle_of(object_.get()); }

 private:
  friend struct detail::texel_access;
  friend class surface<const T, N, Channels, Layers>;

  detail::texel_object_ptr object_;
};

template <class T, std::size_t N, int Channels, layering Layers>
surface(cuda_array<T, N, Channels, Layers>&) -> surface<T, N, Channels, Layers>;

template <class T, std::size_t N, int Channels, layering Layers>
surface(const cuda_array<T, N, Channels, Layers>&) -> surface<const T, N, Channels, Layers>;

/// The expression that reads a texture at some coordinates, given in the order of its shape:
/// `sample(t, y, x)`, or `sample(t, layer, y, x)`. Texel `i` has its centre at `i + 0.5`.
///
/// The coordinates broadcast together. Several channels add a last axis to the result.
template <class T, std::size_t N, int Channels, layering Layers, detail::argument... Coordinates>
auto sample(const texture<T, N, Channels, Layers>& source, const Coordinates&... coordinates) {
  using namespace detail;
  constexpr std::size_t layers = Layers == layering::layered ? 1 : 0;
  static_assert(sizeof...(Coordinates) == N + layers,
                "sample takes one coordinate for each dimension, after the layer if there is one");
  check_same_processor<space::device, space_of<Coordinates>...>();
  auto place = [&]<std::size_t... I>(std::index_sequence<I...>) {
    static_assert(((I >= layers || std::is_integral_v<value_of<Coordinates>>) && ...),
                  "the layer must be an integer, since nothing is interpolated between layers");
    return std::array<node_ptr, sizeof...(I)>{
        node_as<choose_t<(I < layers), std::int32_t, float>>(coordinates)...};
  }(std::index_sequence_for<Coordinates...>{});
  constexpr std::size_t rank = greatest(std::size_t{0}, rank_of<Coordinates>...);
  return access::make_expr<expr<T, rank_plus(rank, Channels > 1 ? 1 : 0)>>(
      sample_node(texel_access::object(source), place));
}

namespace detail {

template <class Handle, use What>
struct texel_argument {
  static unsigned long long bits(const Handle& handle) { return handle.native_handle(); }
  static std::array<touched_storage, 2> touches(const Handle& handle) {
    return prepare_for_kernel(texel_access::object(handle), What);
  }
};

template <class T, std::size_t N, int Channels, layering Layers>
struct kernel_handle<texture<T, N, Channels, Layers>>
    : texel_argument<texture<T, N, Channels, Layers>, use::read> {
  static constexpr const char* device_type = "cudaTextureObject_t";
};

template <class T, std::size_t N, int Channels, layering Layers>
struct kernel_handle<surface<T, N, Channels, Layers>>
    : texel_argument<surface<T, N, Channels, Layers>, std::is_const_v<T> ? use::read : use::write> {
  static constexpr const char* device_type = "cudaSurfaceObject_t";
};

}  // namespace detail
}  // namespace ndcuda
