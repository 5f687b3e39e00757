#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "layouts/commands.hpp"
#include "layouts/plans.hpp"

int main(int argc, char** argv) {
  using namespace bench::layouts;
  constexpr int bad_usage = 2;
  const std::string command = argc > 1 ? argv[1] : "";
  if (command != "layout" && command != "sweep") {
    std::cerr << "Usage: ndcuda_layouts layout|sweep [--help] ...\n";
    return bad_usage;
  }
  const bool is_sweep = command == "sweep";
  word_list words(argv + 2, argv + argc);
  if (std::ranges::count(words, "--help") > 0) {
    (is_sweep ? print_sweep_help : print_layout_help)(std::cout);
    return EXIT_SUCCESS;
  }
  try {
    for (const std::string& setting : take_option(words, "--tune")) override_tuning(setting);
    const bool succeeded = is_sweep ? run_sweep(words, std::cout) : run_layout(words, std::cout);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const usage_error& problem) {
    std::cerr << command << ": " << problem.what() << "\n--help lists the options.\n";
    return bad_usage;
  } catch (const std::exception& problem) {
    std::cerr << command << ": " << problem.what() << '\n';
    return EXIT_FAILURE;
  }
}
