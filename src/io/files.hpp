// Reading files, and replacing them atomically. The classes throw `file_error` with the cause
// alone, to which `naming_file` adds the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>

#include "base/text.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

/// A regular file or a pipe, read from its start, or a stream, read from where it stands.
class input_file {
 public:
  explicit input_file(const std::filesystem::path& path);
  explicit input_file(std::istream& stream);
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file();

  /// The bytes that have not been read, which a pipe cannot tell.
  std::optional<std::int64_t> bytes_left() const { return bytes_left_; }

  /// Returns how many bytes it filled, which is all of them unless the file ended.
  std::size_t read(std::span<std::byte> bytes);

  /// Appends up to `count` bytes, and returns whether there were as many.
  bool read_onto(std::string& contents, std::size_t count);

 private:
  std::size_t read_some(std::span<std::byte> bytes);

  int descriptor_ = -1;
  std::istream* stream_ = nullptr;
  std::optional<std::int64_t> bytes_left_;
};

/// A file that takes the place of `path` on `commit`, and otherwise leaves no trace. A pipe
/// cannot be replaced, and gets the bytes as they come.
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
template <class Name, class Work>
auto naming_file(const char* operation, const Name& name, const Work& work) {
  try {
    return work();
  } catch (const file_error& cause) {
    throw file_error(text(operation, ": ", name, ": ", cause.what()));
  }
}

std::string read_whole_file(const char* operation, const std::filesystem::path& path);

/// The same for UTF-8, less the byte-order mark that some editors add.
std::string read_text_file(const char* operation, const std::filesystem::path& path);

}  // namespace ndcuda::detail
