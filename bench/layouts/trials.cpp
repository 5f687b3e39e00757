#include "layouts/trials.hpp"

#include <sstream>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"
#include "layouts/processes.hpp"

namespace bench::layouts {
namespace {

outcome outcome_from(const std::string& line) {
  outcome found;
  std::istringstream in(line);
  in >> found.seconds >> found.ends_process >> std::ws;
  std::getline(in, found.failure);
  return found;
}

}  // namespace

std::size_t run_trials(std::size_t count, const std::function<trial()>& prepare,
                       const std::function<void(std::size_t, const outcome&)>& record,
                       const std::function<bool()>& is_late) {
  std::size_t next = 0;
  const auto run_the_rest = [&](const line_sink& send) {
    const trial run = prepare();
    send("ready");
    for (; next < count && !is_late(); ++next) {
      const outcome found = run(next);
      send(ndcuda::detail::text(found.seconds, ' ', found.ends_process, ' ', found.failure));
      if (found.ends_process) return;
    }
  };
  while (next < count && !is_late()) {
    bool is_ready = false;
    const std::string ending = run_in_child(run_the_rest, [&](const std::string& line) {
      if (std::exchange(is_ready, true)) record(next++, outcome_from(line));
    });
    if (!is_ready) throw std::runtime_error("the timing process could not start: " + ending);
    if (!ending.empty() && next < count) record(next++, {0, "the process ended: " + ending, true});
  }
  return next;
}

}  // namespace bench::layouts
