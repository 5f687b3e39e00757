// The compiled side of DLPack and the CUDA array interface. It needs neither's header.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ndcuda/detail/any_array.hpp"
#include "ndcuda/detail/foreign_layouts.hpp"
#include "ndcuda/stream.hpp"

namespace ndcuda::detail {

/// A `cudaStream_t`, where one is known.
using maybe_stream = std::optional<CUstream_st*>;

/// DLPack's numbers.
namespace dl {
inline constexpr int cpu = 1;
inline constexpr int cuda = 2;
inline constexpr int cuda_host = 3;
inline constexpr int cuda_managed = 13;
inline constexpr std::uint64_t read_only = 1;
inline constexpr std::uint64_t is_copied = 2;
}  // namespace dl

struct tensor_place {
  int device_type = 0;
  int device_id = 0;

  bool operator==(const tensor_place&) const = default;
};

/// What a DLPack tensor says, unchecked.
struct tensor_fields {
  void* data = nullptr;
  tensor_place place;
  int rank = 0;
  int code = 0;
  int bits = 0;
  int lanes = 0;
  std::int64_t* shape = nullptr;
  std::int64_t* strides = nullptr;
  std::uint64_t byte_offset = 0;
  std::uint64_t flags = 0;
};

struct import_options {
  const view_request* wanted = nullptr;  ///< Null takes anything.
  maybe_stream ready_on = std::nullopt;  ///< By default the current stream.
};

/// These throw `interop_error` for what they cannot take.
void check_tensor_present(const void* tensor);
void check_tensor_version(std::uint32_t major, std::uint32_t minor);
memory_kind space_at(tensor_place place);
any_array import_tensor(const tensor_fields& tensor, std::shared_ptr<const void> owner,
                        const import_options& options);

/// What a `__cuda_array_interface__` says, unchecked.
struct interface_fields {
  void* data = nullptr;
  bool is_read_only = false;
  std::string type_code;
  std::vector<std::int64_t> shape;
  std::optional<std::vector<std::int64_t>> byte_strides;
  maybe_stream producer;
};

any_array import_interface(const interface_fields& fields, std::shared_ptr<const void> owner);

/// NumPy's type string, such as "<f4". Empty for bfloat16.
std::string interface_code(dtype type);

tensor_place place_of(const any_array& array);

struct export_options {
  /// By default the CPU if it can reach the memory, and otherwise the current stream.
  std::optional<stream> consumer = std::nullopt;
  bool is_unordered = false;  ///< The consumer has asked for no waiting.
  bool is_copy = false;
  bool follows_current_stream = false;  ///< Which may hold raw kernels that write the array.
};

/// Keeps an array for a consumer. Afterwards the consumer's queued work counts as a use of it.
class exported_array {
 public:
  /// Orders the consumer after the work on `array`.
  exported_array(any_array array, const export_options& options);
  exported_array(const exported_array&) = delete;
  exported_array& operator=(const exported_array&) = delete;
  ~exported_array();

  /// Its pointers point into this object.
  tensor_fields fields();

 private:
  any_array array_;
  bool is_copy_;
  std::shared_ptr<timeline> lasting_consumer_;
};

/// Throws for read-only memory, which a legacy tensor cannot mark as such.
void check_legacy_exportable(const any_array& array);

/// The most that someone who is given the array may do with it.
inline use allowed_use(const any_array& array) {
  return array.is_read_only ? use::read : use::write;
}

/// Counts what the current stream holds as work on the array, which a raw kernel may well be.
void include_current_stream(const any_array& array, use what);

/// Makes a stream wait for the work on the array that conflicts with the use it intends.
void order_before(const any_array& array, CUstream_st* consumer, use intended);

/// A call from another language, with its array arguments. It runs on the stream of the first that
/// is on a GPU, and when it ends each producer's stream waits for the work on its own array. The
/// CPU waits instead for pinned memory, and for managed memory whose producer has no stream.
class foreign_call {
 public:
  foreign_call() = default;
  foreign_call(const foreign_call&) = delete;
  foreign_call& operator=(const foreign_call&) = delete;
  ~foreign_call();

  /// Returns the stream on which an array from `gpu` is needed. A negative GPU is the current one.
  CUstream_st* enter(int gpu, maybe_stream producer);

  void admit(const any_array& array, maybe_stream producer);

 private:
  struct argument {
    any_array array;
    maybe_stream producer;
  };

  std::vector<argument> arguments_;
  std::optional<device_scope> on_gpu_;
  std::optional<stream_scope> on_stream_;
};

}  // namespace ndcuda::detail
