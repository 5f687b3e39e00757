// Reads and fills DLPack's two owning structs, whoever declared them.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "ndcuda/detail/exchange.hpp"

namespace ndcuda::detail {

template <class Managed>
concept versioned_tensor = requires(Managed tensor) { tensor.version; };

struct tensor_deleter {
  template <class Managed>
  void operator()(Managed* tensor) const noexcept {
    if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

/// Takes ownership, also when it throws.
template <class Managed, class Deleter = tensor_deleter>
any_array import_managed(Managed* managed, const import_options& options, Deleter release = {}) {
  check_tensor_present(managed);
  std::shared_ptr<const void> owner(managed, release);
  std::uint64_t flags = 0;
  if constexpr (versioned_tensor<Managed>) {
    check_tensor_version(managed->version.major, managed->version.minor);
    flags = managed->flags;
  }
  const auto& tensor = managed->dl_tensor;
  return import_tensor({.data = tensor.data,
                        .place = {tensor.device.device_type, tensor.device.device_id},
                        .rank = tensor.ndim,
                        .code = tensor.dtype.code,
                        .bits = tensor.dtype.bits,
                        .lanes = tensor.dtype.lanes,
                        .shape = tensor.shape,
                        .strides = tensor.strides,
                        .byte_offset = tensor.byte_offset,
                        .flags = flags},
                       std::move(owner), options);
}

template <class Managed>
std::unique_ptr<Managed, tensor_deleter> export_managed(any_array array,
                                                        const export_options& options) {
  if constexpr (!versioned_tensor<Managed>) check_legacy_exportable(array);
  struct block {
    exported_array source;
    Managed managed;
  };
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set below
  auto* const whole = new block{{std::move(array), options}, {}};
  Managed& managed = whole->managed;
  managed.manager_ctx = whole;
  managed.deleter = [](Managed* self) { delete static_cast<block*>(self->manager_ctx); };

  const tensor_fields fields = whole->source.fields();
  if constexpr (versioned_tensor<Managed>) {
    managed.version = {1, 0};  // nothing later is used, and every 1.x consumer knows this one
    managed.flags = fields.flags;
  }
  auto& tensor = managed.dl_tensor;
  tensor.data = fields.data;
  tensor.device = {static_cast<decltype(tensor.device.device_type)>(fields.place.device_type),
                   fields.place.device_id};
  tensor.ndim = fields.rank;
  tensor.dtype = {static_cast<std::uint8_t>(fields.code), static_cast<std::uint8_t>(fields.bits),
                  static_cast<std::uint16_t>(fields.lanes)};
  tensor.shape = fields.shape;
  tensor.strides = fields.strides;
  return std::unique_ptr<Managed, tensor_deleter>(&managed);
}

}  // namespace ndcuda::detail
