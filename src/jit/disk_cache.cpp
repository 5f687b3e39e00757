#include "jit/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <iomanip>
#include <utility>
#include <vector>

#include "base/integers.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"

namespace ndcuda::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t default_max_bytes = std::uintmax_t{128} << 20;
constexpr std::string_view file_prefix =
    "ndcuda-kernel-";  // only files with this name are ever removed

// An entry is the checksum of the rest, the key's length, the key, and the value.
constexpr std::size_t word_bytes = sizeof(std::uint64_t);

// Marking an entry as used is a write to the disk, so it is not repeated sooner than this.
constexpr std::time_t recent_seconds = 600;

/// Not a stream, which would double the system calls of a read.
class open_file {
 public:
  explicit open_file(int opened) : descriptor_(opened) {}
  open_file(const open_file&) = delete;
  open_file& operator=(const open_file&) = delete;
  ~open_file() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  /// Calls `read` or `write` until all the bytes have moved. False if they cannot.
  template <class Call, class Byte>
  bool move_all(Call call, Byte* bytes, std::size_t count) const {
    for (std::size_t done = 0; done < count;) {
      const ssize_t moved = call(descriptor_, bytes + done, count - done);
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) return false;
      done += static_cast<std::size_t>(moved);
    }
    return true;
  }

 private:
  int descriptor_;
};

std::string as_bytes(std::uint64_t word) {
  return {reinterpret_cast<const char*>(&word), word_bytes};
}

// What another user could have written must never run on the GPU.
bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool make_private_folder(const fs::path& folder) {
  const fs::path named = folder.has_filename() ? folder : folder.parent_path();
  struct stat status{};
  if (stat(named.c_str(), &status) != 0) {
    std::error_code ignored;
    fs::create_directories(named.parent_path(), ignored);
    mkdir(named.c_str(), S_IRWXU);
    if (stat(named.c_str(), &status) != 0) return false;
  }
  return S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

}  // namespace

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  std::uint64_t hash = mix_hash(seed, bytes.size());
  for (std::size_t first = 0; first < bytes.size(); first += word_bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + first, std::min(word_bytes, bytes.size() - first));
    hash = mix_hash(hash, word);
  }
  return hash;
}

disk_cache::disk_cache(fs::path folder, std::uintmax_t max_bytes)
    : folder_(max_bytes == 0 ? fs::path() : std::move(folder)), max_bytes_(max_bytes) {}

disk_cache disk_cache::from_environment() {
  const std::uintmax_t max_bytes = size_setting("NDCUDA_CACHE_MAX_BYTES", default_max_bytes);
  fs::path folder = folder_setting("NDCUDA_CACHE_DIR");
  const fs::path xdg = folder_setting("XDG_CACHE_HOME");
  const fs::path home = folder_setting("HOME");
  if (folder.empty() && xdg.is_absolute()) folder = xdg / "ndcuda";
  if (folder.empty() && home.is_absolute()) folder = home / ".cache" / "ndcuda";
  return {folder, max_bytes};
}

fs::path disk_cache::path_of(std::string_view key) const {
  return folder_ / text(file_prefix, std::hex, std::setw(16), std::setfill('0'), checksum(key));
}

std::optional<std::string> disk_cache::read(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const open_file file(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (file.descriptor() < 0 || fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
      !is_private(status) || std::cmp_greater(status.st_size, max_bytes_)) {
    return std::nullopt;
  }
  std::string entry(static_cast<std::size_t>(status.st_size), '\0');
  if (!file.move_all(::read, entry.data(), entry.size()) || entry.size() < word_bytes) {
    return std::nullopt;
  }
  const std::string_view body = std::string_view(entry).substr(word_bytes);
  const std::string heading = as_bytes(key.size()).append(key);
  if (!entry.starts_with(as_bytes(checksum(body))) || !body.starts_with(heading))
    return std::nullopt;
  if (std::time(nullptr) - status.st_mtime > recent_seconds) futimens(file.descriptor(), nullptr);
  return std::string(body.substr(heading.size()));
}

void disk_cache::write(std::string_view key, std::string_view value) const {
  if (folder_.empty() || !make_private_folder(folder_)) return;
  const std::string body = as_bytes(key.size()).append(key).append(value);
  const std::string entry = as_bytes(checksum(body)) + body;

  // Renaming a finished file means that no reader sees half of one.
  const fs::path path = path_of(key);
  std::string draft = path.string() + ".XXXXXX";
  const open_file file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.descriptor() < 0) return;
  const bool is_written = file.move_all(::write, entry.data(), entry.size());
  if (!is_written || std::rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());

  // Listing a large folder is slow, so do it about once for each 1/64 of the cap that is written.
  if (checksum(key, 1) % (max_bytes_ / 64 + 1) <= entry.size()) trim();
}

void disk_cache::trim() const {
  struct entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<entry> entries;
  std::uintmax_t total = 0;
  std::error_code failed;
  for (fs::directory_iterator next(folder_, failed); !failed && next != fs::directory_iterator();
       next.increment(failed)) {
    if (!next->path().filename().string().starts_with(file_prefix)) continue;
    std::error_code gone;
    const fs::file_time_type used = next->last_write_time(gone);
    const std::uintmax_t bytes = next->file_size(gone);
    if (gone) continue;
    entries.push_back({used, bytes, next->path()});
    total += bytes;
  }
  std::ranges::sort(entries, {}, &entry::used);
  // Leave room for what will be written before the next listing.
  for (const entry& oldest : entries) {
    if (total <= max_bytes_ - max_bytes_ / 8) break;
    fs::remove(oldest.path, failed);
    total -= oldest.bytes;
  }
}

}  // namespace ndcuda::detail
