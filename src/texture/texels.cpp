#include "texture/texels.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "jit/custom_code.hpp"
#include "ndcuda/error.hpp"
#include "ndcuda/texture.hpp"

namespace ndcuda::detail {
namespace {

/// The entries for depth, height and width, with `absent` for the axes that the format lacks.
std::array<std::int64_t, 3> by_texel_axis(const texel_format& format, int_span entries,
                                          std::int64_t absent) {
  std::array<std::int64_t, 3> result = {absent, absent, absent};
  if (format.is_layered) result[0] = entries[0];
  std::copy_n(entries.begin() + (format.is_layered ? 1 : 0), format.dimensions,
              result.end() - format.dimensions);
  return result;
}

bool is_floating_texel(dtype type) { return type >= dtype::float16; }

template <class... Parts>
[[noreturn]] void refuse_options(const Parts&... parts) {
  throw cuda_error(text("texture: ", parts...), cudaErrorInvalidValue);
}

void check_reads(dtype texel, dtype read, const texture_options& options) {
  if (options.normalized_reads) {
    if (is_floating_texel(texel) || size_of(texel) > 2) {
      refuse_options("normalized_reads applies only to integers of 8 or 16 bits, not to ", texel);
    }
    if (read != dtype::float32) {
      refuse_options("normalized_reads gives float, not ", read, "; declare texture<float, N>");
    }
  } else if (!is_floating_texel(texel) && read != texel) {
    refuse_options(texel, " texels are read as float only with normalized_reads");
  }
  if (options.filter == filter_mode::linear && read != dtype::float32) {
    refuse_options("linear filtering needs float results, not ", read,
                   "; store floats, or read 8 or 16 bits with normalized_reads");
  }
}

}  // namespace

texel_extent checked_extent(const char* operation, const texel_format& format, int_span shape) {
  check_shape(operation, shape);
  if (format.channels > 1 && shape.back() != format.channels) {
    throw shape_error(text(operation, ": the last axis of shape ", shape, " must be the ",
                           format.channels, " channels"));
  }
  if (element_count(shape) == 0) {
    throw shape_error(text(operation, ": shape ", shape, " has no elements"));
  }
  const auto [depth, height, width] = by_texel_axis(format, shape, 1);
  return {depth, height, width};
}

bool is_within(int_span shape, int_span largest) {
  return std::ranges::equal(shape, largest, std::less_equal());
}

void check_within(const char* operation, int_span shape, int_span largest) {
  if (is_within(shape, largest)) return;
  throw shape_error(text(operation, ": shape ", shape, " is past this GPU's limit of ", largest));
}

std::optional<texel_rows> rows_of(const texel_format& format, int_span shape, int_span strides) {
  const auto [depth, height, width] = by_texel_axis(format, shape, 1);
  const auto [slice_stride, row_stride, texel_stride] = by_texel_axis(format, strides, 0);
  if (format.channels > 1 && strides.back() != 1) return std::nullopt;
  if (width > 1 && texel_stride != format.channels) return std::nullopt;
  const std::int64_t row = width * format.channels;
  const std::int64_t pitch = height > 1 ? row_stride : depth > 1 ? slice_stride : row;
  if (pitch < row) return std::nullopt;
  if (depth > 1 && (slice_stride % pitch != 0 || slice_stride / pitch < height))
    return std::nullopt;
  return texel_rows{pitch * size_of(format.type), depth > 1 ? slice_stride / pitch : height};
}

cudaChannelFormatDesc channels_of(const texel_format& format) {
  const auto bits = [&](int channel) {
    return channel < format.channels ? 8 * size_of(format.type) : 0;
  };
  const bool is_signed =
      format.type == dtype::int8 || format.type == dtype::int16 || format.type == dtype::int32;
  return {bits(0), bits(1), bits(2), bits(3),
          is_floating_texel(format.type) ? cudaChannelFormatKindFloat
          : is_signed                    ? cudaChannelFormatKindSigned
                                         : cudaChannelFormatKindUnsigned};
}

cudaTextureDesc checked_description(const texel_format& format, dtype read,
                                    const texture_options& options) {
  check_reads(format.type, read, options);
  const auto& [modes, count] = options.address;
  if (count != 1 && count != format.dimensions) {
    refuse_options(count, " address modes do not fit ", format.dimensions,
                   " dimensions; give one, or one for each");
  }
  cudaTextureDesc result{};
  std::ranges::fill(result.addressMode, cudaAddressModeClamp);
  for (int axis = 0; axis < format.dimensions; ++axis) {
    const address_mode mode = item(modes, count == 1 ? 0 : axis);
    if (mode >= address_mode::wrap && !options.normalized_coordinates) {
      refuse_options(mode == address_mode::wrap ? "wrap" : "mirror",
                     " needs normalized_coordinates; without them CUDA would clamp");
    }
    static constexpr std::array known = {cudaAddressModeClamp, cudaAddressModeBorder,
                                         cudaAddressModeWrap, cudaAddressModeMirror};
    result.addressMode[format.dimensions - 1 - axis] = known.at(static_cast<std::size_t>(mode));
  }
  result.filterMode =
      options.filter == filter_mode::linear ? cudaFilterModeLinear : cudaFilterModePoint;
  result.readMode =
      options.normalized_reads ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  result.normalizedCoords = options.normalized_coordinates ? 1 : 0;
  return result;
}

const operation& fetch_operation(const texel_format& format, dtype read) {
  operation model{};
  model.result = read;
  model.arity = 2 + format.dimensions + (format.is_layered ? 1 : 0);
  return intern_operation("sample", model,
                          {.symbol = text("sampler<", type_name(read), ", ", format.channels, ">"),
                           .source = "#include \"kernels/textures.cuh\"\n"});
}

}  // namespace ndcuda::detail
