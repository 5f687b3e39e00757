// How arrays and options look to CUDA's texture hardware.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ndcuda/detail/texels.hpp"

namespace ndcuda::detail {

/// Layers count as depth. An axis that the format lacks has extent 1.
struct texel_extent {
  std::int64_t depth = 1;
  std::int64_t height = 1;
  std::int64_t width = 1;
};

/// Throws `shape_error` if the shape is empty, or its last axis is not the format's channels.
texel_extent checked_extent(const char* operation, const texel_format& format, int_span shape);

bool is_within(int_span shape, int_span largest);
void check_within(const char* operation, int_span shape, int_span largest);

/// The limits of a GPU's CUDA arrays, or of those that surfaces can show.
layout largest_shape(int device, const texel_format& format, bool for_surfaces);

/// Memory as CUDA's copies and pitched textures describe it.
struct texel_rows {
  std::int64_t pitch;  ///< In bytes. It is the row's own size if there is only one.
  std::int64_t rows_per_slice;
};

/// Nothing unless each row is packed, and rows and slices ascend evenly without overlapping.
std::optional<texel_rows> rows_of(const texel_format& format, int_span shape, int_span strides);

cudaChannelFormatDesc channels_of(const texel_format& format);

/// Throws `cuda_error` for what CUDA would alter or reject. `read` is the type of the results.
cudaTextureDesc checked_description(const texel_format& format, dtype read,
                                    const texture_options& options);

struct texel_object {
  array_ref shown() const { return {&memory, data, type, elements.extents(), elements.steps()}; }

  unsigned long long handle = 0;
  storage_ptr token;  ///< Destroys the handle after its last use.
  storage_ptr memory;
  void* data = nullptr;
  dtype type = dtype::boolean;
  layout elements;
  node_ptr copy;  ///< The array that the hardware reads, if it cannot read those elements.
  const operation* fetch = nullptr;
  int channels = 1;
};

/// The operation behind `sample`. It takes a handle, a channel, and then the place.
const operation& fetch_operation(const texel_format& format, dtype read);

}  // namespace ndcuda::detail
