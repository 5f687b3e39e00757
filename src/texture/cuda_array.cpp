// Allocating CUDA arrays, and copying to and from them.
#include <algorithm>
#include <array>

#include "base/counters.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "memory/device_pool.hpp"
#include "memory/temporary.hpp"
#include "named/writes.hpp"
#include "ndcuda/error.hpp"
#include "ordering/retirement.hpp"
#include "ordering/submit.hpp"
#include "profile/trace.hpp"
#include "recording/recording.hpp"
#include "texture/texels.hpp"

namespace ndcuda::detail {
namespace {

cudaExtent cuda_extent(std::int64_t depth, std::int64_t height, std::int64_t width) {
  return {static_cast<std::size_t>(width), static_cast<std::size_t>(height),
          static_cast<std::size_t>(depth)};
}

/// Zero says that the array lacks an axis.
cudaExtent allocation_extent(const texel_format& format, const texel_extent& size) {
  return cuda_extent(format.is_layered || format.dimensions == 3 ? size.depth : 0,
                     format.dimensions > 1 ? size.height : 0, size.width);
}

cudaError_t allocate_array(cudaArray_t& handle, const texel_block& block,
                           const texel_extent& size) {
  const cudaChannelFormatDesc channels = channels_of(block.format);
  const unsigned flags = (block.format.is_layered ? unsigned{cudaArrayLayered} : 0U) |
                         (block.allows_surfaces ? unsigned{cudaArraySurfaceLoadStore} : 0U);
  const cudaError_t status =
      cudaMalloc3DArray(&handle, &channels, allocation_extent(block.format, size), flags);
  ignore_cuda_error(status);
  return status;
}

}  // namespace

layout largest_shape(int device, const texel_format& format, bool for_surfaces) {
  layout largest;
  const auto add = [&](cudaDeviceAttr texture, cudaDeviceAttr surface) {
    largest.append(attribute_of(device, for_surfaces ? surface : texture), 0);
  };
  if (format.is_layered && format.dimensions == 1) {
    add(cudaDevAttrMaxTexture1DLayeredLayers, cudaDevAttrMaxSurface1DLayeredLayers);
    add(cudaDevAttrMaxTexture1DLayeredWidth, cudaDevAttrMaxSurface1DLayeredWidth);
  } else if (format.is_layered) {
    add(cudaDevAttrMaxTexture2DLayeredLayers, cudaDevAttrMaxSurface2DLayeredLayers);
    add(cudaDevAttrMaxTexture2DLayeredHeight, cudaDevAttrMaxSurface2DLayeredHeight);
    add(cudaDevAttrMaxTexture2DLayeredWidth, cudaDevAttrMaxSurface2DLayeredWidth);
  } else if (format.dimensions == 1) {
    add(cudaDevAttrMaxTexture1DWidth, cudaDevAttrMaxSurface1DWidth);
  } else if (format.dimensions == 2) {
    add(cudaDevAttrMaxTexture2DHeight, cudaDevAttrMaxSurface2DHeight);
    add(cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxSurface2DWidth);
  } else {
    add(cudaDevAttrMaxTexture3DDepth, cudaDevAttrMaxSurface3DDepth);
    add(cudaDevAttrMaxTexture3DHeight, cudaDevAttrMaxSurface3DHeight);
    add(cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxSurface3DWidth);
  }
  if (format.channels > 1) largest.append(format.channels, 0);
  return largest;
}

texel_block_ptr allocate_texels(const texel_format& format, int_span shape) {
  const texel_extent size = checked_extent("cuda_array", format, shape);
  const int device = current_device();
  check_within("cuda_array", shape, largest_shape(device, format, false).extents());
  auto block = std::make_shared<texel_block>();
  block->format = format;
  for (const std::int64_t extent : shape) block->elements.append(extent, 0);
  block->allows_surfaces = is_within(shape, largest_shape(device, format, true).extents());

  release_some_finished();
  cudaError_t status = allocate_array(block->handle, *block, size);
  if (status == cudaErrorMemoryAllocation && !is_capturing()) {
    trim_device_pool(device);
    status = allocate_array(block->handle, *block, size);
  }
  const std::int64_t bytes = element_count(shape) * size_of(format.type);
  if (status == cudaErrorMemoryAllocation) {
    throw memory_error(text("cuda_array: out of device memory for ", format.type, " shape ", shape,
                            ", which takes ", bytes, " bytes"));
  }
  check_cuda(status, "cuda_array");
  counters.bytes_in_use.add(bytes);
  const auto free_array = [device, bytes](cudaArray_t handle) {
    const device_guard on(device);
    ignore_cuda_error(cudaFreeArray(handle));
    counters.bytes_in_use.add(-bytes);
  };
  block->token = storage::new_handle(make_token(device, {block->handle, free_array}));
  if (recording* const capture = this_thread_target.capture) capture->memory.add_new(*block->token);
  return {block, block->token.get()};
}

const texel_block& checked_block(const char* operation, const texel_block* block) {
  if (block != nullptr) return *block;
  throw memory_error(text(
      operation, ": the CUDA array holds no storage; it is default-constructed or moved from"));
}

allocation allocate_like(const texel_block& block) {
  const device_guard on(block.token->device());
  return allocate_temporary(memory_kind::device, dense_layout(block.elements.extents()),
                            block.format.type);
}

bool try_copy_texels(const texel_block& block, use what, const array_ref& array) {
  const int device = block.token->device();
  if (array.type != block.format.type ||
      !std::ranges::equal(array.shape, block.elements.extents()) ||
      (*array.owner)->device() != device) {
    return false;
  }
  const std::optional<texel_rows> rows = rows_of(block.format, array.shape, array.strides);
  if (!rows || rows->pitch > attribute_of(device, cudaDevAttrMaxPitch)) return false;

  const trace_range traced("copy texels");
  const texel_extent size = checked_extent("copy", block.format, array.shape);
  const bool fills_texels = what == use::write;
  cudaMemcpy3DParms copy{};
  (fills_texels ? copy.dstArray : copy.srcArray) = block.handle;
  (fills_texels ? copy.srcPtr : copy.dstPtr) = cudaPitchedPtr{
      array.data, static_cast<std::size_t>(rows->pitch), static_cast<std::size_t>(size.width),
      static_cast<std::size_t>(rows->rows_per_slice)};
  copy.extent = cuda_extent(size.depth, size.height, size.width);
  copy.kind = cudaMemcpyDefault;
  const device_guard on(device);
  timeline& line = current_timeline(device);
  const std::array uses = {storage_use{block.token.get(), block.token->range(), what},
                           use_of(array, fills_texels ? use::read : use::write)};
  fills_texels ? before_writing_all(*block.token) : before_writing(array);
  submit(line, uses, [&] { check_cuda(cudaMemcpy3DAsync(&copy, line.handle()), "copy"); });
  release_some_finished();
  return true;
}

}  // namespace ndcuda::detail
