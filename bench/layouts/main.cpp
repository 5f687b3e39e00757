#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <string_view>

#include "layouts/commands.hpp"
#include "layouts/plans.hpp"

namespace {

using namespace bench::layouts;

struct command {
  std::string_view name;
  std::function<bool(word_list, std::ostream&)> run;
  void (*print_help)(std::ostream&);
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int bad_usage = 2;
  const std::array<command, 4> commands = {{{"layout", run_layout, print_layout_help},
                                            {"sweep", run_sweep, print_sweep_help},
                                            {"calibrate", run_calibrate, print_calibrate_help},
                                            {"fit", run_fit, print_fit_help}}};
  const std::string_view name = argc > 1 ? argv[1] : "";
  const auto chosen = std::ranges::find(commands, name, &command::name);
  if (chosen == commands.end()) {
    std::cerr << "Usage: ndcuda_layouts layout|sweep|calibrate|fit [--help] ...\n";
    return bad_usage;
  }
  word_list words(argv + 2, argv + argc);
  if (std::ranges::count(words, "--help") > 0) {
    chosen->print_help(std::cout);
    return EXIT_SUCCESS;
  }
  try {
    for (const std::string& setting : take_option(words, "--tune")) override_tuning(setting);
    return chosen->run(words, std::cout) ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const usage_error& problem) {
    std::cerr << name << ": " << problem.what() << "\n--help lists the options.\n";
    return bad_usage;
  } catch (const std::exception& problem) {
    std::cerr << name << ": " << problem.what() << '\n';
    return EXIT_FAILURE;
  }
}
