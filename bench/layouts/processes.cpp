#include "layouts/processes.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <iostream>
#include <system_error>

namespace bench::layouts {
namespace {

void check_system(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

void send_line(int descriptor, std::string line) {
  std::ranges::replace(line, '\n', ' ');
  line += '\n';
  check_system(write(descriptor, line.data(), line.size()) == std::ssize(line), "write");
}

void receive_lines(int descriptor, const line_sink& receive) {
  std::string line;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    for (const char letter : std::string_view(buffer.data(), count)) {
      if (letter != '\n') {
        line += letter;
        continue;
      }
      receive(line);
      line.clear();
    }
  }
}

}  // namespace

std::shared_ptr<void> map_shared(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check_system(memory != MAP_FAILED, "mmap");
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

pid_t start_child(const std::function<void()>& work) {
  const pid_t child = fork();
  check_system(child >= 0, "fork");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    work();
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    std::_Exit(EXIT_FAILURE);
  }
  std::_Exit(EXIT_SUCCESS);
}

std::string run_in_child(const std::function<void(const line_sink& send)>& work,
                         const line_sink& receive) {
  std::array<int, 2> ends{};
  check_system(pipe(ends.data()) == 0, "pipe");
  const pid_t child =
      start_child([&] { work([&](const std::string& line) { send_line(ends[1], line); }); });
  close(ends[1]);
  receive_lines(ends[0], receive);
  close(ends[0]);
  int status = 0;
  check_system(waitpid(child, &status, 0) == child, "waitpid");
  if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
  return WEXITSTATUS(status) == 0 ? "" : "an error";
}

}  // namespace bench::layouts
