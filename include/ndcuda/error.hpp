// The exceptions that ndcuda throws. Each message names the operation and the offending values.
#pragma once

#include <stdexcept>
#include <string>

namespace ndcuda {

/// The base of every exception that ndcuda throws.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Shapes or strides that do not fit together, or an output that overlaps itself.
class shape_error : public error {
 public:
  using error::error;
};

/// An index, axis or slice that is out of range.
class index_error : public error {
 public:
  using error::error;
};

/// An expression was evaluated after one of its operands had been written.
class stale_error : public error {
 public:
  using error::error;
};

/// A CUDA call failed, or there is no GPU.
class cuda_error : public error {
 public:
  cuda_error(const std::string& message, int code) : error(message), code_(code) {}

  /// The `cudaError_t` value.
  int code() const noexcept { return code_; }

 private:
  int code_;
};

/// Something that a graph cannot replay happened inside `capture`.
class capture_error : public error {
 public:
  using error::error;
};

/// An allocation failed, or an array holds no storage.
class memory_error : public error {
 public:
  using error::error;
};

/// A kernel did not compile. The message holds the compiler's log.
class compile_error : public error {
 public:
  using error::error;
};

/// Memory from another library cannot be used as asked.
class interop_error : public error {
 public:
  using error::error;
};

/// A file could not be read or written.
class file_error : public error {
 public:
  using error::error;
};

}  // namespace ndcuda
