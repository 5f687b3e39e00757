// Reading files, and replacing them atomically. The classes throw `file_error` with the cause
// alone, to which `naming_file` adds the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "base/text.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

/// A regular file, whose size is therefore known before anything is read.
class input_file {
 public:
  explicit input_file(const std::filesystem::path& path);
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file();

  std::int64_t size() const { return size_; }

  /// Fills all of `bytes`.
  void read(std::int64_t offset, std::span<std::byte> bytes) const;

 private:
  int descriptor_;
  std::int64_t size_ = 0;
};

/// A file that takes the place of `path` on `commit`, and otherwise leaves no trace.
class replacement_file {
 public:
  explicit replacement_file(const std::filesystem::path& path);
  replacement_file(const replacement_file&) = delete;
  replacement_file& operator=(const replacement_file&) = delete;
  ~replacement_file();

  void append(std::span<const std::byte> bytes);
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// Runs `work`, and puts the operation and the file's name before the cause of a `file_error`.
template <class Work>
auto naming_file(const char* operation, const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const file_error& cause) {
    throw file_error(text(operation, ": ", path, ": ", cause.what()));
  }
}

std::string read_whole_file(const char* operation, const std::filesystem::path& path);

}  // namespace ndcuda::detail
