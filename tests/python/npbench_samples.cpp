// Prints the results of every whole program at its small size, as JSON, for test_programs.py.
#include <cstdio>
#include <string_view>

#include "ndcuda/runtime.hpp"
#include "npbench/catalogue.hpp"

namespace npbench = bench::npbench;

template <class Items, class Print>
void print_list(const Items& items, const Print& print) {
  std::printf("[");
  for (const char* separator = ""; const auto& item : items) {
    std::printf("%s", separator);
    print(item);
    separator = ",";
  }
  std::printf("]");
}

int main(int argc, char** argv) {
  if (argc != 3) return std::fputs("usage: npbench_samples cpu|gpu plain|iterate\n", stderr), 2;
  const bool on_gpu = std::string_view(argv[1]) == "gpu";
  const bool iterates = std::string_view(argv[2]) == "iterate";
  if (on_gpu && !ndcuda::gpu_available()) return std::puts("[]"), 0;

  print_list(npbench::all_programs(), [&](const npbench::program& chosen) {
    const npbench::outcome found = (on_gpu ? chosen.on_gpu : chosen.on_cpu)(
        iterates ? npbench::loops::iterate : npbench::loops::plain, chosen.small);
    std::printf(R"({"name": "%s", "checksum": %.17g, "sizes": )", chosen.name.c_str(),
                found.checksum());
    print_list(chosen.small, [](long long size) { std::printf("%lld", size); });
    std::printf(R"(, "samples": )");
    print_list(found.samples, [](const auto& sample) {
      print_list(sample, [](auto z) { std::printf("[%.17g,%.17g]", z.real(), z.imag()); });
    });
    std::printf("}\n");
  });
}
