#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "report.hpp"

namespace {

bool asks_for_data(std::string_view argument) {
  return argument == "--benchmark_format=json" || argument == "--benchmark_format=csv";
}

}  // namespace

int main(int argc, char** argv) {
  std::ostream& tables = std::any_of(argv, argv + argc, asks_for_data) ? std::cerr : std::cout;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return EXIT_FAILURE;

  bench::add_layout_rows();
  bench::add_scaling_rows();
  bench::add_small_statement_rows();
  bench::add_function_rows();
  bench::add_indexed_rows();
  bench::add_program_rows();
#ifdef NDCUDA_BENCH_SORT
  bench::add_sort_rows();
#endif
#ifdef NDCUDA_BENCH_LINALG
  bench::add_linalg_rows();
  bench::add_npbench_rows();
#endif
#ifdef NDCUDA_BENCH_FFT
  bench::add_fft_rows();
#endif
  bench::add_transfer_rows();
  bench::add_first_use_rows();
  bench::add_host_rows();
  bench::add_cpu_statement_rows();
  bench::add_element_loop_rows();
  bench::add_compile_time_rows();

  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return bench::print_tables(tables) ? EXIT_SUCCESS : EXIT_FAILURE;
}
