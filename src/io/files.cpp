#include "io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <istream>
#include <string_view>
#include <system_error>

namespace ndcuda::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_system_error(const char* what, int code = errno) {
  throw file_error(text(what, ": ", std::generic_category().message(code)));
}

[[noreturn]] void throw_irregular(const struct stat& status) {
  throw file_error(S_ISDIR(status.st_mode) ? "it is a folder"
                                           : "it is not a regular file or a pipe");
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

input_file::input_file(const fs::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw_system_error("it cannot be opened");
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode))) {
    close(descriptor_);
    throw_irregular(status);
  }
  if (S_ISREG(status.st_mode)) bytes_left_ = status.st_size;
}

input_file::input_file(std::istream& stream) : stream_(&stream) {
  if (!stream) throw file_error("it is not open, or has failed");
  std::streambuf& buffer = *stream.rdbuf();
  const std::streamoff here = buffer.pubseekoff(0, std::ios::cur, std::ios::in);
  if (here < 0) return;
  const std::streamoff end = buffer.pubseekoff(0, std::ios::end, std::ios::in);
  if (end < 0) return;
  buffer.pubseekpos(here, std::ios::in);
  bytes_left_ = end - here;
}

input_file::~input_file() {
  if (stream_ == nullptr) close(descriptor_);
}

std::size_t input_file::read_some(std::span<std::byte> bytes) {
  if (stream_ != nullptr) {
    stream_->read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    if (stream_->bad()) throw file_error("it cannot be read");
    return static_cast<std::size_t>(stream_->gcount());
  }
  while (true) {
    const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) throw_system_error("it cannot be read");
  }
}

std::size_t input_file::read(std::span<std::byte> bytes) {
  std::size_t filled = 0;
  while (filled < bytes.size()) {
    const std::size_t count = read_some(bytes.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  if (bytes_left_) *bytes_left_ -= static_cast<std::int64_t>(filled);
  return filled;
}

bool input_file::read_onto(std::string& contents, std::size_t count) {
  const std::size_t known = contents.size();
  contents.resize(known + count);
  const std::size_t added = read(std::as_writable_bytes(std::span(contents)).subspan(known));
  contents.resize(known + added);
  return added == count;
}

replacement_file::replacement_file(const fs::path& path) {
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && S_ISFIFO(old.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) throw_system_error("it cannot be written");
    return;
  }
  target_ = through_links(path);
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
  if (temporary_.empty()) return;
  // Some file systems report a full disk only now, and a crash must not find the name on no data.
  if (fsync(descriptor_) != 0) throw_system_error("it cannot be written");
  if (rename(temporary_.c_str(), target_.c_str()) != 0) throw_system_error("it cannot be replaced");
  temporary_.clear();
  flush_folder(target_.parent_path());
}

std::string read_whole_file(const char* operation, const fs::path& path) {
  return naming_file(operation, path, [&] {
    input_file file(path);
    std::string contents;
    while (file.read_onto(contents, std::size_t{1} << 16)) {
    }
    return contents;
  });
}

std::string read_text_file(const char* operation, const fs::path& path) {
  std::string contents = read_whole_file(operation, path);
  if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff")) {
    throw file_error(text(operation, ": ", path, ": it is UTF-16 text; save it as UTF-8"));
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (contents.starts_with(mark)) contents.erase(0, mark.size());
  return contents;
}

}  // namespace ndcuda::detail
