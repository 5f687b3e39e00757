// Texture and surface objects, and the expression that samples a texture.
#include <algorithm>
#include <array>
#include <utility>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "graph/node.hpp"
#include "memory/storage.hpp"
#include "ndcuda/error.hpp"
#include "texture/texels.hpp"

namespace ndcuda::detail {
namespace {

std::shared_ptr<texel_object> object_showing(const array_ref& array) {
  auto object = std::make_shared<texel_object>();
  object->memory = *array.owner;
  object->data = array.data;
  object->type = array.type;
  object->elements = {array.shape, array.strides};
  return object;
}

std::shared_ptr<texel_object> object_showing(const texel_block& block) {
  return object_showing({&block.token, block.token->bytes().data(), block.format.type,
                         block.elements.extents(), block.elements.steps()});
}

cudaResourceDesc resource_of(const texel_block& block) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = block.handle;
  return resource;
}

/// Gives the object a token that destroys its handle, and only then lets go of the texels.
void own_handle(texel_object& object, cudaError_t (*destroy)(unsigned long long)) {
  const storage_ptr texels =
      (object.copy ? object.copy->memory : object.memory)->shared_from_this();
  object.token =
      make_token(texels->device(), {nullptr, [destroy, handle = object.handle, texels](void*) {
                                      const device_guard on(texels->device());
                                      ignore_cuda_error(destroy(handle));
                                    }});
}

void create_texture(texel_object& object, const cudaResourceDesc& resource,
                    const cudaTextureDesc& description, const texel_format& format, dtype read) {
  object.fetch = &fetch_operation(format, read);
  object.channels = format.channels;
  const device_guard on(object.memory->device());
  check_cuda(cudaCreateTextureObject(&object.handle, &resource, &description, nullptr), "texture");
  own_handle(object, &cudaDestroyTextureObject);
}

/// An array like `model` that starts on a multiple of `alignment` bytes, with rows `pitch` apart.
node_ptr aligned_array_like(const array_ref& model, std::int64_t alignment, std::int64_t pitch) {
  // A user's allocator need not align as textures require.
  const std::int64_t bytes = model.shape[0] * pitch + alignment;
  const auto [owner, data] = allocate(memory_kind::device, dense_layout({&bytes, 1}), dtype::uint8);
  const auto address = reinterpret_cast<std::intptr_t>(data);
  layout elements = dense_layout(model.shape);
  elements.strides[0] = pitch / size_of(model.type);
  return array_node({&owner,
                     static_cast<std::byte*>(data) + (round_up(address, alignment) - address),
                     model.type, elements.extents(), elements.steps()});
}

const texel_object& checked_object(const char* operation, const texel_object* object) {
  if (object != nullptr) return *object;
  throw memory_error(
      text(operation,
           ": the texture or surface shows nothing; it is default-constructed or moved from"));
}

}  // namespace

texel_object_ptr make_texture(const texel_block& block, dtype read,
                              const texture_options& options) {
  const cudaTextureDesc description = checked_description(block.format, read, options);
  const auto object = object_showing(block);
  create_texture(*object, resource_of(block), description, block.format, read);
  return {object, object->memory.get()};
}

texel_object_ptr make_texture(const array_ref& array, int channels, dtype read,
                              const texture_options& options) {
  check_has_storage("texture", *array.owner);
  const texel_format format = {array.type, 2, channels, false};
  const texel_extent size = checked_extent("texture", format, array.shape);
  const cudaTextureDesc description = checked_description(format, read, options);
  const int device = (*array.owner)->device();
  const auto limit = [device](cudaDeviceAttr which) -> std::int64_t {
    return attribute_of(device, which);
  };
  const std::int64_t max_pitch = limit(cudaDevAttrMaxTexture2DLinearPitch);
  const std::int64_t texel_bytes = std::int64_t{channels} * size_of(array.type);
  const std::array<std::int64_t, 3> largest = {
      limit(cudaDevAttrMaxTexture2DLinearHeight),
      std::min(limit(cudaDevAttrMaxTexture2DLinearWidth), max_pitch / texel_bytes), channels};
  check_within("texture", array.shape, int_span(largest).first(array.shape.size()));

  const auto object = object_showing(array);
  const std::int64_t alignment = limit(cudaDevAttrTextureAlignment);
  const std::int64_t pitch_alignment = limit(cudaDevAttrTexturePitchAlignment);
  const std::int64_t least_pitch = round_up(size.width * texel_bytes, pitch_alignment);
  const std::optional<texel_rows> rows = rows_of(format, array.shape, array.strides);
  std::int64_t pitch = rows && size.height > 1 ? rows->pitch : least_pitch;
  if (!rows || pitch % pitch_alignment != 0 || pitch > max_pitch ||
      reinterpret_cast<std::intptr_t>(array.data) % alignment != 0) {
    const device_guard on(device);
    pitch = least_pitch;
    object->copy = aligned_array_like(array, alignment, pitch);
  }
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {object->copy ? object->copy->data : array.data, channels_of(format),
                          static_cast<std::size_t>(size.width),
                          static_cast<std::size_t>(size.height), static_cast<std::size_t>(pitch)};
  create_texture(*object, resource, description, format, read);
  return {object, object->memory.get()};
}

texel_object_ptr make_surface(const texel_block& block) {
  const int device = block.token->device();
  check_within("surface", block.elements.extents(),
               largest_shape(device, block.format, true).extents());
  const auto object = object_showing(block);
  const cudaResourceDesc resource = resource_of(block);
  const device_guard on(device);
  check_cuda(cudaCreateSurfaceObject(&object->handle, &resource), "surface");
  own_handle(*object, &cudaDestroySurfaceObject);
  return {object, object->memory.get()};
}

unsigned long long handle_of(const texel_object* object) noexcept {
  return object != nullptr ? object->handle : 0;
}

bool is_in_place(const texel_object* object) noexcept { return object != nullptr && !object->copy; }

std::array<touched_storage, 2> prepare_for_kernel(const texel_object* object, use what) {
  const texel_object& given = checked_object("launch", object);
  if (given.copy) {
    const assignment refresh = {ref_of(*given.copy), array_node(given.shown())};
    execute({&refresh, 1}, memory_kind::device);
  }
  return {{{given.token, use::read}, {given.copy ? given.copy->memory : given.memory, what}}};
}

node_ptr sample_node(const texel_object* texture, std::span<node_ptr> place) {
  const texel_object& source = checked_object("sample", texture);
  const auto leaf = new_node(node::kind::scalar, dtype::uint64);
  leaf->value[0] = source.handle;
  leaf->memory = source.token;
  leaf->inputs[0] = array_node(source.shown());
  leaf->inherit(*leaf->inputs[0]);
  leaf->inputs[1] = source.copy;
  const std::int64_t zero = 0;
  std::array<node_ptr, max_arity> inputs = {leaf, scalar_node(dtype::int64, &zero, {})};
  std::ranges::move(place, inputs.begin() + 2);
  node_ptr first_channel = operation_node(*source.fetch, inputs);
  if (source.channels == 1) return first_channel;

  // Adding the axis to all the coordinates at once keeps what they share shared.
  const auto add_axis = [](const layout& from) { return expanded(from, -1); };
  inputs = mapped_node(first_channel, layout_map(add_axis))->inputs;
  layout channels;
  channels.append(source.channels, 1);
  inputs[1] = index_node(channels);
  return operation_node(*source.fetch, inputs);
}

}  // namespace ndcuda::detail
