#include "profile/call_sites.hpp"

#include <cxxabi.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <string_view>

#include "base/text.hpp"

namespace ndcuda::detail {
namespace {

/// A call instruction, as the file of its program or shared library numbers it.
struct code_place {
  std::string module;
  std::uintptr_t address = 0;
  auto operator<=>(const code_place&) const = default;
};

code_place place_of(const void* return_address) {
  code_place found = {"", reinterpret_cast<std::uintptr_t>(return_address) - 1};
  const auto look = [](dl_phdr_info* loaded, std::size_t /*size*/, void* sought) {
    auto& place = *static_cast<code_place*>(sought);
    for (const auto& segment : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD ||
          place.address - loaded->dlpi_addr - segment.p_vaddr >= segment.p_memsz)
        continue;
      place = {*loaded->dlpi_name != '\0' ? loaded->dlpi_name : text("/proc/", getpid(), "/exe"),
               place.address - loaded->dlpi_addr};
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(look, &found);
  return found;
}

/// What a program prints, or nothing if it cannot be started.
std::string output_of(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output;
  for (std::array<char, 4096> chunk{};;) {
    const ssize_t count = read(ends[0], chunk.data(), chunk.size());
    if (count > 0) output.append(chunk.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) break;
  }
  close(ends[0]);
  if (failure == 0) waitpid(child, nullptr, 0);
  return output;
}

/// `function` is mangled, unless it was inlined and the debug information is brief.
bool is_library_code(std::string_view function, std::string_view file) {
  constexpr std::string_view this_file = __FILE__;
  constexpr std::string_view sources = this_file.substr(0, this_file.rfind("profile/"));
  if (file.find("include/ndcuda/") != file.npos || file.find("include/c++/") != file.npos ||
      (!sources.empty() && file.starts_with(sources)))
    return true;
  if (!function.starts_with("_Z")) return false;
  function.remove_prefix(std::min(function.find_first_not_of("_ZNKRO"), function.size()));
  return function.starts_with("6ndcuda") || function.starts_with("St");
}

/// Without its parameters, template arguments and scopes.
std::string short_name(const std::string& function) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(function.c_str(), nullptr, nullptr, nullptr), &std::free);
  std::string name = demangled && function.starts_with("_Z") ? demangled.get() : function;
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at; (at = name.find(anonymous)) != name.npos;) name.erase(at, anonymous.size());
  name.resize(std::min(name.find_first_of("(<"), name.size()));
  return name.substr(name.find_last_of(": ") + 1);
}

/// `line` is "file:number", with question marks for what is not known.
std::optional<call_site> user_site(const std::string& function, const std::string& line,
                                   std::uintptr_t address) {
  if (is_library_code(function, line)) return {};
  const std::string number = line.substr(line.rfind(':') + 1);
  if (number.find_first_of("123456789") == 0) {
    const std::string file = line.substr(0, line.rfind(':'));
    return call_site{
        text(file.substr(file.rfind('/') + 1), ":", number.substr(0, number.find(' '))), true};
  }
  if (function == "??") return {};
  return call_site{text(short_name(function), " at 0x", std::hex, address)};
}

using site_map = std::map<code_place, std::optional<call_site>>;

/// Looks up some places of one module, starting with `first`, and gives the next place.
site_map::iterator look_up(site_map::iterator first, site_map::iterator end) {
  constexpr std::size_t max_words = 4096;
  const std::string& module = first->first.module;
  std::vector<std::string> command = {"addr2line", "-a", "-f", "-i", "-e", module};
  auto last = first;
  for (; last != end && last->first.module == module && command.size() < max_words; ++last)
    command.push_back(text(std::hex, last->first.address));
  if (module.empty() || module.find("/libc.so") != module.npos) return last;

  // Each address is followed by a function and a line for each level of inlining, innermost first.
  std::istringstream output(output_of(std::move(command)));
  auto current = last;
  std::string line;
  for (std::string function; std::getline(output, function);) {
    if (function.starts_with("0x")) {
      current = first == last ? last : first++;
    } else if (std::getline(output, line) && current != last && !current->second) {
      current->second = user_site(function, line, current->first.address);
    }
  }
  return last;
}

}  // namespace

call_stack current_stack() noexcept {
  call_stack stack{};
  backtrace(stack.data(), static_cast<int>(stack.size()));
  return stack;
}

std::vector<call_site> sites_of(std::span<const call_stack> stacks) {
  site_map known;
  std::map<const void*, const std::optional<call_site>*> by_address;
  for (const call_stack& stack : stacks) {
    for (const void* const address : stack) {
      if (address != nullptr && !by_address.contains(address))
        by_address[address] = &known[place_of(address)];
    }
  }
  for (auto next = known.begin(); next != known.end();) next = look_up(next, known.end());

  std::vector<call_site> sites;
  for (const call_stack& stack : stacks) {
    call_site& site = sites.emplace_back(call_site{"?"});
    for (const void* const address : stack) {
      if (address == nullptr) break;
      if (const std::optional<call_site>& found = *by_address.at(address)) {
        site = *found;
        break;
      }
    }
  }
  return sites;
}

}  // namespace ndcuda::detail
