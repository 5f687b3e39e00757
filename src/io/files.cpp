#include "io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

namespace ndcuda::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_system_error(const char* what, int code = errno) {
  throw file_error(text(what, ": ", std::generic_category().message(code)));
}

[[noreturn]] void throw_irregular(const struct stat& status) {
  throw file_error(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
}

/// Where a write to `path` would land. Renaming onto a link would replace the link instead.
fs::path through_links(fs::path path) {
  constexpr int max_links = 40;
  for (int followed = 0; followed < max_links; ++followed) {
    std::error_code is_no_link;
    const fs::path next = fs::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    path = path.parent_path() / next;
  }
  throw_system_error("it cannot be written", ELOOP);
}

/// Makes a rename in the folder survive a power cut, where the file system can.
void flush_folder(const fs::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
input_file::input_file(const fs::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw_system_error("it cannot be opened");
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw_irregular(status);
  }
  size_ = status.st_size;
}

input_file::~input_file() { close(descriptor_); }

void input_file::read(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error("it cannot be read");
    if (count == 0) throw file_error("it was truncated while it was being read");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += count;
  }
}

replacement_file::replacement_file(const fs::path& path) : target_(through_links(path)) {
  struct stat old = {};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) throw_irregular(old);
  // A rename needs only the folder's permission, and would overwrite a protected file.
  if (exists && faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) {
    throw_system_error("it cannot be written");
  }

  static std::atomic<unsigned> serial = 0;
  const mode_t permissions = exists ? old.st_mode & 0777 : 0666;
  do {
    temporary_ = target_.parent_path() / text(".ndcuda-", getpid(), "-", serial++, ".tmp");
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) throw_system_error("no file can be created in its folder");
  if (exists) fchmod(descriptor_, permissions);  // the umask is for new files only
}

replacement_file::~replacement_file() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void replacement_file::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error("it cannot be written");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void replacement_file::commit() {
  // Some file systems report a full disk only now, and a crash must not find the name on no data.
  if (fsync(descriptor_) != 0) throw_system_error("it cannot be written");
  if (rename(temporary_.c_str(), target_.c_str()) != 0) throw_system_error("it cannot be replaced");
  temporary_.clear();
  flush_folder(target_.parent_path());
}

std::string read_whole_file(const char* operation, const fs::path& path) {
  return naming_file(operation, path, [&] {
    const input_file file(path);
    std::string contents(static_cast<std::size_t>(file.size()), '\0');
    file.read(0, std::as_writable_bytes(std::span(contents)));
    return contents;
  });
}

}  // namespace ndcuda::detail
