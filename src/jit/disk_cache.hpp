// Compiled kernels on disk. The cache is disposable, so any fault in it counts as a miss.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ndcuda::detail {

/// Finds accidental damage. It is no defence against tampering: the folder's permissions are.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

/// Any number of threads and processes may share a folder.
class disk_cache {
 public:
  /// An empty path turns the cache off.
  disk_cache(std::filesystem::path folder, std::uintmax_t max_bytes);

  /// From NDCUDA_CACHE_DIR, XDG_CACHE_HOME or HOME, and NDCUDA_CACHE_MAX_BYTES.
  static disk_cache from_environment();

  const std::filesystem::path& folder() const { return folder_; }

  std::optional<std::string> read(std::string_view key) const;

  /// Also removes the least recently used entries, if the cache has grown past its cap.
  void write(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t max_bytes_;
};

}  // namespace ndcuda::detail
