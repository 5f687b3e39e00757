#include "custom/build.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "base/counters.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "cuda/device.hpp"
#include "io/files.hpp"
#include "jit/disk_cache.hpp"
#include "profile/trace.hpp"

namespace ndcuda::detail {
namespace {

namespace fs = std::filesystem;

bool has_flag(const program_options& options, std::initializer_list<std::string_view> spellings) {
  return std::ranges::any_of(options.flags, [&](std::string_view flag) {
    flag.remove_prefix(std::min(flag.find_first_not_of(' '), flag.size()));
    return std::ranges::any_of(spellings, [&](auto start) { return flag.starts_with(start); });
  });
}

/// NVRTC does not report what it includes. So this follows every name that looks included, even in
/// comments and dead branches, to every folder that could hold it.
class include_scanner {
 public:
  explicit include_scanner(const program_options& options) : folders_(options.include_paths) {}

  void scan(std::string_view code, const fs::path& folder) {
    constexpr std::string_view word = "include";
    for (std::size_t at = code.find(word); at != code.npos; at = code.find(word, at + 1)) {
      std::string_view rest = code.substr(at + word.size());
      if (rest.starts_with("_next")) rest.remove_prefix(5);
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t("), rest.size()));
      if (rest.starts_with('"') || rest.starts_with('<')) {
        const std::size_t end = rest.find_first_of(rest[0] == '<' ? ">\n" : "\"\n", 1);
        follow(rest.substr(1, end - 1), folder);
      } else if (const std::string_view before = code.substr(0, at);
                 before.substr(0, before.find_last_not_of(" \t") + 1).ends_with('#') ||
                 (before.ends_with("__has_") && code.substr(at).starts_with("include("))) {
        found.is_complete = false;
      }
    }
  }

  included_files found;

 private:
  void follow(std::string_view name, const fs::path& beside) {
    for (std::size_t i = 0; i <= folders_.size(); ++i) {
      const fs::path path = (i == 0 ? beside : folders_[i - 1]) / name;
      std::error_code failed;
      if (!fs::is_regular_file(path, failed)) continue;
      found.fingerprint += text(name, ' ', i, ' ');
      // The folder is resolved but not the file, whose own includes are sought beside its link.
      const fs::path folder = fs::canonical(fs::absolute(path).parent_path(), failed);
      if (!seen_.insert(folder / path.filename()).second) continue;
      try {
        const std::string contents = read_whole_file("program", path);
        found.fingerprint += text(checksum(contents), '\n');
        scan(contents, folder);
      } catch (const file_error&) {
        found.is_complete = false;  // NVRTC will say so, if the file is really included
      }
    }
  }

  std::vector<fs::path> folders_;
  std::set<fs::path> seen_;
};

/// Where cuda_fp16.h and the like are: beside the NVRTC in use, or else under CUDA_HOME.
std::optional<fs::path> toolkit_headers() {
  std::vector<fs::path> roots;
  std::error_code failed;
  if (Dl_info library{}; dladdr(reinterpret_cast<void*>(&nvrtcVersion), &library) != 0) {
    roots.push_back(fs::canonical(library.dli_fname, failed).parent_path().parent_path());
  }
  roots.push_back(folder_setting("CUDA_HOME"));
  for (const fs::path& root : roots) {
    if (root.is_absolute() && fs::exists(root / "include/cuda_fp16.h", failed)) {
      return root / "include";
    }
  }
  return std::nullopt;
}

constexpr const char* defines_header = "program_options::defines";

/// Whether a define is meant for NVRTC's built-in header, which only -D comes before.
bool configures_compiler(const std::string& define) {
  return define.starts_with("__") || define.substr(0, define.find('=')) == "NDEBUG";
}

/// With -D, a name such as N or size would rewrite NVRTC's header and ours. So these follow both.
std::string directives_for(const std::vector<std::string>& defines) {
  std::string directives = "\n";
  for (std::string define : defines) {
    if (configures_compiler(define)) continue;
    if (define.find('=') == define.npos) define += "=1";
    define[define.find('=')] = ' ';
    directives += text("#define ", define, "\n\n");  // a final backslash joins only the blank line
  }
  return directives;
}

std::vector<std::string> flags_for(const program_options& options) {
  std::vector<std::string> flags = base_options(
      options.architecture != 0 ? options.architecture : architecture_of(current_device()));
  if (has_flag(options, {"-arch", "--gpu-architecture"})) flags.erase(flags.begin());
  if (!has_flag(options, {"-std", "--std"})) flags.emplace_back("-std=c++20");
  flags.emplace_back("--pre-include=kernels/custom.cuh");
  flags.push_back(text("--pre-include=", defines_header));
  for (const std::string& define : options.defines) {
    if (configures_compiler(define)) flags.push_back("-D" + define);
  }
  for (const fs::path& folder : options.include_paths) flags.push_back("-I" + folder.string());
  flags.insert(flags.end(), options.flags.begin(), options.flags.end());
  if (const auto toolkit = toolkit_headers()) {
    flags.push_back("-I" + toolkit->string());
    flags.push_back("-I" + (*toolkit / "cccl").string());
  }
  return flags;
}

std::string cache_key_of(const compile_request& request, const included_files& included) {
  std::string key = "program " + compiler_version();
  const auto add = [&key](char kind, const std::string& part) {
    key.append(text('\n', kind, part.size(), ' ')).append(part);
  };
  add('n', request.name);
  for (const std::string& option : request.options) add('o', option);
  for (const std::string& expression : request.expressions) add('e', expression);
  for (const auto& [name, contents] : request.headers) {
    add('h', name);
    add('t', contents);
  }
  add('i', included.fingerprint);
  add('s', request.source);
  return key;
}

// An entry is the log and each symbol, all ended by a zero, and then the image.
std::string to_cache_entry(const compile_result& result) {
  std::string entry = result.log + '\0';
  for (const std::string& symbol : result.symbols) entry += symbol + '\0';
  return entry + result.image;
}

compile_result from_cache_entry(std::string_view entry, std::size_t symbols) {
  const auto next = [&entry] {
    const std::string_view part = entry.substr(0, entry.find('\0'));
    entry.remove_prefix(std::min(part.size() + 1, entry.size()));
    return std::string(part);
  };
  compile_result result;
  result.log = next();
  while (result.symbols.size() < symbols) result.symbols.push_back(next());
  result.image = entry;
  return result;
}

}  // namespace

included_files scan_includes(const std::string& source, const program_options& options) {
  include_scanner scanner(options);
  scanner.scan(source, fs::path(options.name).parent_path());
  for (const auto& [name, contents] : options.headers) {
    scanner.scan(contents, fs::path(name).parent_path());
  }
  if (has_flag(options, {"-I", "--include-path", "-include", "--pre-include"})) {
    scanner.found.is_complete = false;
  }
  return std::move(scanner.found);
}

source_build::source_build(std::string source, program_options options)
    : source_(std::move(source)), options_(std::move(options)) {
  if (options_.name.empty()) options_.name = "program.cu";
  if (source_.find('\0') != std::string::npos) {
    throw compile_error(text("program: ", options_.name,
                             " holds a zero byte, so it is not source; see program::from_binary"));
  }
  // It is there already, but a source that nvcc also compiles has to include it.
  options_.headers.try_emplace("ndcuda/kernel_view.hpp", "\n");
  options_.headers[defines_header] = directives_for(options_.defines);
  flags_ = flags_for(options_);
  included_ = scan_includes(source_, options_);
}

bool source_build::is_current() const {
  return scan_includes(source_, options_).fingerprint == included_.fingerprint;
}

compile_result source_build::run(const std::vector<std::string>& expressions,
                                 bool needs_image) const {
  const trace_range traced("compile program", trace_range::kind::compilation);
  compile_request request = {source_, options_.name, flags_, options_.headers, expressions};
  if (!needs_image) request.options.emplace_back("--fdevice-syntax-only");
  const disk_cache disk =
      included_.is_complete ? disk_cache::from_environment() : disk_cache({}, 0);
  const std::string key = cache_key_of(request, included_);
  if (const auto entry = disk.read(key)) {
    counters.disk_cache_hits.add();
    return from_cache_entry(*entry, expressions.size());
  }
  compile_result result = run_compiler(request);
  if (!is_current()) {
    throw compile_error(text("program: a file that ", options_.name,
                             " includes has changed since the program was made; make it again"));
  }
  if (!result.failure.empty()) return result;
  counters.compilations.add();
  disk.write(key, to_cache_entry(result));
  return result;
}

}  // namespace ndcuda::detail
