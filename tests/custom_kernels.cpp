// Launching a user's own kernels.
#include <array>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "jit/compiler.hpp"
#include "ndcuda/kernel.hpp"
#include "support/delays.hpp"
#include "support/scratch.hpp"
#include "support/values.hpp"

namespace {

using nd::kernel_view;
using device_ints = nd::device_ndarray<int, 1>;
using add_signature = void(int*, const int*, int);

constexpr const char* sample_kernels = R"(
  extern "C" __global__ void add(int* y, const int* x, int k) {
    y[threadIdx.x] = (x == nullptr ? 0 : x[threadIdx.x]) + k;
  }

  __global__ void copy_2d(nd::kernel_view<int, 2> y, nd::kernel_view<const int, 2> x) {
    const int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
    if (y.contains(i, j)) y(i, j) = x.flat(i * x.shape(1) + j);
  }

  struct line { char tag; double slope; };
  __global__ void mixed(bool b, line l, nd::half h, float f, float2 z, nd::kernel_view<double, 0> y) {
    y() = b + l.tag + l.slope + float(h) + f + z.y;
  }

  namespace filter { __constant__ int taps[3]; }
  __device__ int calls;
  __global__ void read_taps(int* y) {
    y[threadIdx.x] = filter::taps[threadIdx.x];
    atomicAdd(&calls, 1);
  }

  __global__ void __launch_bounds__(128) reverse(int* y, int n) {
    extern __shared__ int room[];
    __shared__ int last;
    if (threadIdx.x == 0) last = n - 1;
    for (int i = threadIdx.x; i < n; i += blockDim.x) room[i] = y[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = room[last - i];
  })";

nd::program sample_program() { return nd::program(sample_kernels); }

nd::prepared_call<add_signature> prepared_add(const nd::program& code = sample_program()) {
  return nd::kernel<add_signature>(code, "add").prepare({.block = 4});
}

using KernelFamiliesCustom = OnGpu;

TEST_F(KernelFamiliesCustom, ViewsKeepTheirStrides) {
  const nd::kernel<void(kernel_view<int, 2>, kernel_view<const int, 2>)> copy(sample_program(),
                                                                              "copy_2d");
  const auto x = counting<nd::space::device>({2, 3});
  nd::device_ndarray<int, 2> y = nd::zeros<int>({3, 4});
  const auto odd = nd::view(y, nd::all(), nd::range(1, nd::none, 2));
  nd::launch(copy.config_for(odd.shape()), copy, odd, nd::flip(nd::transpose(x), 0));
  EXPECT_TRUE(holds(y, {0, 2, 0, 5, 0, 1, 0, 4, 0, 0, 0, 3}));

  const auto none = nd::view(y, nd::range(0, 0));
  const nd::statistics cost =
      cost_of([&] { nd::launch(copy.config_for(none.shape()), copy, none, none); });
  EXPECT_EQ(cost.launches, 0);

  const auto repeated = nd::adapt<nd::space::device>(y.data(), {2, 3}, {0, 1});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::launch({}, copy, repeated, x); },
                                      {"argument 1", "overlaps itself"}));
}

TEST_F(KernelFamiliesCustom, ARunTimeRankIsCheckedAgainstTheKernels) {
  const nd::kernel<void(kernel_view<int, 2>, kernel_view<const int, 2>)> copy(sample_program(),
                                                                              "copy_2d");
  const nd::device_ndarray<int> x = counting<nd::space::device>({2, 3});
  nd::device_ndarray<int> y = nd::zeros<int>({3, 2});
  const nd::launch_config config = copy.config_for(y.shape());
  nd::launch(config, copy, y, nd::transpose(x));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::launch(config, copy, y, nd::view(x, 0)); },
                                      {"argument 2", "(3,)", "rank 2"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { copy.config_for(std::vector{1, 2, 3, 4}); },
                                      {"three axes", "(1, 2, 3, 4)"}));
  EXPECT_TRUE(holds(y, {0, 3, 1, 4, 2, 5}));
}

TEST_F(KernelFamiliesCustom, PointersTakePackedArraysInEachSpace) {
  const auto add = prepared_add();
  const nd::pinned_ndarray<int, 1> x = {1, 2, 3, 4};
  nd::managed_ndarray<int, 1> y = nd::zeros<int>({6});
  EXPECT_EQ(cost_of([&] { add(nd::view(y, nd::range(1, 5)), x, 10L); }).launches, 1);
  EXPECT_TRUE(holds(y, {0, 11, 12, 13, 14, 0}));
  add(y, nullptr, 7);

  const auto square = counting<nd::space::device>({2, 2});
  EXPECT_TRUE(throws<nd::shape_error>([&] { add(y, nd::transpose(square), 0); },
                                      {"add: argument 2", "(1, 2)", "kernel_view"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { add(y, nd::flip(x, 0), 0); }, {"(-1,)"}));
  EXPECT_TRUE(throws<nd::memory_error>([&] { add(y, device_ints(), 0); }, {"argument 2"}));
  EXPECT_TRUE(throws<nd::error>([&] { add(y, x, 1L << 40); }, {"argument 3"}));
  EXPECT_TRUE(holds(y, {7, 7, 7, 7, 14, 0}));
}

TEST_F(KernelFamiliesCustom, ScalarsAndStructsArrive) {
  struct line {
    char tag;
    double slope;
  };
  const nd::kernel<void(bool, line, nd::half, float, std::complex<float>, kernel_view<double, 0>)>
      mixed(sample_program(), "mixed");
  nd::device_ndarray<double, 0> y = 0.0;
  nd::launch({}, mixed, true, line{2, 4}, 8, 0.5, std::complex<double>(64, 16), y);
  EXPECT_EQ(y.item(), 31.5);
}

TEST_F(KernelFamiliesCustom, SymbolsBelongToTheProgram) {
  const nd::program code = sample_program();
  const nd::kernel<void(int*)> read_taps(code, "read_taps");
  device_ints y = nd::zeros<int>({3});
  code.write_symbol("filter::taps", std::array{4, 5, 6});
  read_taps.source_program().write_symbol("calls", 10);
  nd::launch({.block = 3}, read_taps, y);
  EXPECT_TRUE(holds(y, {4, 5, 6}));
  code.write_symbol("filter::taps", nd::view(y, nd::range(2, 0, -1)) * 2);
  nd::launch({.block = 3}, read_taps, y);
  EXPECT_TRUE(holds(y, {12, 10, 6}));
  EXPECT_EQ(code.read_symbol<int>("calls"), 16);
  EXPECT_EQ(sample_program().read_symbol<int>("calls"), 0);
  EXPECT_TRUE(throws<nd::shape_error>([&] { code.write_symbol("filter::taps", filled(1)); },
                                      {"has 12 bytes", "has 16"}));
}

TEST_F(KernelFamiliesCustom, ARangeGivesASymbolItsElements) {
  const nd::program code = sample_program();
  const std::vector<int> values = {4, 5, 6};
  code.write_symbol("filter::taps", values);
  code.write_symbol("filter::taps", std::span(values).last(2));
  code.write_symbol("filter::taps", std::span<const int>());
  using three = std::array<int, 3>;
  EXPECT_EQ(code.read_symbol<three>("filter::taps"), (three{5, 6, 6}));
}

TEST_F(KernelFamiliesCustom, OptsInToAllTheSharedMemory) {
  const nd::kernel<void(int*, int)> reverse(sample_program(), "reverse");
  const nd::kernel_attributes needs = reverse.attributes();
  const std::int64_t most = needs.max_dynamic_shared_bytes;
  EXPECT_GT(needs.registers, 0);
  EXPECT_EQ(needs.max_threads_per_block, 128);
  EXPECT_GE(needs.static_shared_bytes, 4);
  EXPECT_EQ(needs.static_shared_bytes + most,
            nd::device::current().properties().shared_bytes_per_block);
  EXPECT_EQ(reverse.occupancy(128, most).blocks_per_multiprocessor, 1);
  EXPECT_GT(reverse.occupancy(128).fraction, reverse.occupancy(128, most).fraction);
  EXPECT_LE(reverse.config_for(1000).block.x, 128);

  const int count = static_cast<int>(most / 4);
  const auto large = reverse.prepare({.block = 128, .shared_bytes = most});
  device_ints y = nd::arange<int>(count);
  nd::launch({.block = 128, .shared_bytes = 49152}, reverse, y, 1);
  large(y, count);
  EXPECT_TRUE(nd::all(y + nd::arange<int>(count) == count - 1).item());
  EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::launch({.shared_bytes = most + 1}, reverse, y, 1); },
                                     {"reverse", std::to_string(most)}));
  EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::launch({.block = 129}, reverse, y, 1); }, {"128"}));
}

using CustomKernels = OnGpu;

TEST_F(CustomKernels, ACooperativeGridSynchronises) {
  const nd::program code(R"(
    #include <cooperative_groups.h>
    __global__ void count(int* y) {
      atomicAdd(y, 1);
      cooperative_groups::this_grid().sync();
      atomicMin(y + 1, atomicAdd(y, 0));
    })",
                         {.instantiate = {"count"}});
  const nd::kernel<void(int*)> count(code, "count");
  nd::launch_config config = count.resident_config(64);
  config.cooperative = true;
  device_ints y = {0, 1 << 30};
  nd::launch(config, count, y);
  EXPECT_TRUE(holds(y, {64 * config.grid.x, 64 * config.grid.x}));
  ++config.grid.x;
  EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::launch(config, count, y); }, {"resident_config"}));
}

TEST_F(CustomKernels, BlocksFormClusters) {
  if (nd::device::current().properties().architecture < 90) GTEST_SKIP() << "needs sm_90";
  const nd::program code(R"(
    __device__ void rank(int* y) { asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(y[blockIdx.x])); }
    __global__ void any_size(int* y) { rank(y); }
    __global__ void __cluster_dims__(2) pairs(int* y) { rank(y); })");
  const nd::kernel<void(int*)> any_size(code, "any_size");
  const nd::kernel<void(int*)> pairs(code, "pairs");
  device_ints y = nd::zeros<int>({6});
  nd::launch({.grid = 6, .cluster = 3}, any_size, y);
  EXPECT_TRUE(holds(y, {0, 1, 2, 0, 1, 2}));
  nd::launch({.grid = 6}, pairs, y);
  EXPECT_TRUE(holds(y, {0, 1, 0, 1, 0, 1}));
  EXPECT_NO_THROW(nd::launch({.grid = 6, .cluster = 2}, pairs, y));
  EXPECT_GT(pairs.occupancy(32).blocks_per_multiprocessor, 0);
  EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::launch({.grid = 5}, pairs, y); }, {"multiple"}));
  EXPECT_TRUE(throws<nd::cuda_error>([&] { nd::launch({.grid = 64, .cluster = 64}, any_size, y); },
                                     {"a cluster has 64 blocks"}));
}

TEST_F(CustomKernels, LoadsCubinAndPtxAndChecksParameterSizes) {
  const scratch_directory folder;
  const int architecture = nd::device::current().properties().architecture;
  for (const std::string target : {"-arch=sm_", "-arch=compute_"}) {
    const std::string image =
        nd::detail::run_compiler({"__constant__ int base;\n"
                                  "__global__ void add(int* y, const int* x, int k) {\n"
                                  "  y[threadIdx.x] = x[threadIdx.x] + k + base; }",
                                  "add.cu",
                                  {target + std::to_string(architecture)}})
            .image;
    const nd::program code = nd::program::from_binary(folder.write("add.bin", image));
    code.write_symbol("base", 100);
    device_ints y = filled(0);
    prepared_add(code)(y, filled(1), 2);
    EXPECT_TRUE(holds(y, {103, 103, 103, 103}));
    EXPECT_TRUE(throws<nd::compile_error>([&] { nd::kernel<void(int*, int*, long)>(code, "add"); },
                                          {"parameter 3 has 8 bytes", "but 4"}));
    EXPECT_TRUE(throws<nd::compile_error>([&] { nd::kernel<void(int*)>(code, "add"); }, {"has 3"}));
    EXPECT_TRUE(throws<nd::compile_error>([&] { nd::kernel<void()>(code, "sub"); }, {"_Z3add"}));
    EXPECT_TRUE(throws<nd::shape_error>([&] { code.write_symbol("base", 1L); }, {"4 bytes"}));
  }
}

TEST_F(CustomKernels, TheNewCodeRunsAfterAHeaderIsEdited) {
  const scratch_directory folder;
  const scoped_variable cache("NDCUDA_CACHE_DIR", folder.path / "cache");
  const auto file =
      folder.write("k.cu", "#include \"n.cuh\"\n__global__ void f(int* y) { *y = n; }");
  device_ints y = {0};
  for (const int n : {1, 2, 1}) {
    folder.write("n.cuh", "constexpr int n = " + std::to_string(n) + ";");
    nd::launch({}, nd::kernel<void(int*)>(nd::program::from_file(file), "f"), y);
    EXPECT_EQ(y.item(), n);
  }
}

TEST_F(CustomKernels, CountAsWritesOfWhatIsNotConst) {
  device_ints x = filled(1);
  device_ints y = filled(0);
  const auto of_x = x + 1;
  const auto of_y = y + 1;
  const auto unused = y + 1;
  nd::eval(of_x + of_y);
  prepared_add()(y, x, 5);
  EXPECT_TRUE(holds(of_x, {2, 2, 2, 2}));
  EXPECT_TRUE(holds(unused, {1, 1, 1, 1}));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::eval(of_y); }));
}

TEST_F(CustomKernels, AreOrderedAcrossStreams) {
  const nd::program code = sample_program();
  const nd::stream first;
  const nd::stream second;
  const auto add = prepared_add(code);
  const auto add_on_first =
      nd::kernel<add_signature>(code, "add").prepare({.block = 4, .stream = first});
  const nd::kernel<void(int*)> read_taps(code, "read_taps");
  rehearsed([&] {
    device_ints x = filled(0);
    device_ints y = filled(0);
    on(first, [] { delay(); });
    add_on_first(x, nullptr, 1);
    add.on(second, y, x, 10);                                          // after the write of x
    add.on(nd::stream::borrow(cudaStreamPerThread), x, nullptr, 100);  // and after that read
    EXPECT_TRUE(holds(y, {11, 11, 11, 11}));
    EXPECT_TRUE(holds(x, {100, 100, 100, 100}));

    code.write_symbol("filter::taps", std::array{1, 2, 3});
    on(first, [] { delay(); });
    nd::launch({.block = 3, .stream = first}, read_taps, y);
    on(second, [&] { code.write_symbol("filter::taps", filled(9, 3)); });
    EXPECT_TRUE(holds(y, {1, 2, 3, 11}));
  });
}

TEST_F(CustomKernels, QueuedWorkOutlivesItsProgramAndArguments) {
  const nd::stream held;
  device_ints y = filled(0);
  std::optional add = prepared_add();
  (*add)(y, nullptr, 0);
  nd::synchronize();
  gate closed(held);
  const nd::pending_time time = [&] {
    const nd::stream_scope scope(held);
    return add->timed(y, filled(3), 4);
  }();
  add.reset();
  const device_ints reuse = filled(-1);
  EXPECT_TRUE(closed.is_holding());
  EXPECT_FALSE(time.is_done());
  closed.open();
  EXPECT_GT(time.seconds(), 0);
  EXPECT_TRUE(holds(y, {7, 7, 7, 7}));
}

TEST_F(CustomKernels, AGraphReplaysThemAndKeepsTheirProgram) {
  device_ints y = filled(0);
  const nd::graph step = nd::capture([&] {
    prepared_add()(y, y, 1);
    y *= 2;
  });
  nd::synchronize();
  EXPECT_TRUE(holds(y, {0, 0, 0, 0}));
  step.launch();
  step.launch();
  EXPECT_TRUE(holds(y, {6, 6, 6, 6}));

  const nd::program code = sample_program();
  nd::capture([&] { code.write_symbol("calls", nd::view(y, 0) + 1); }).launch();
  EXPECT_EQ(code.read_symbol<int>("calls"), 7);

  const auto add = prepared_add(code);
  const nd::stream side;
  EXPECT_TRUE(throws<nd::capture_error>([&] { return nd::capture([&] { add.on(side, y, y, 1); }); },
                                        {"given stream"}));
  EXPECT_TRUE(throws<nd::capture_error>(
      [&] { return nd::capture([&] { return add.timed(y, y, 1); }); }, {"timed"}));
}

// Made before CUDA starts, and so destroyed after it has shut down.
std::optional<nd::prepared_call<add_signature>> leftover_call;

TEST_F(CustomKernels, MayBeLeftToStaticDestructors) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, since CUDA does not fork
  const auto leave_behind = [] {
    const auto& early = leftover_call.emplace(prepared_add());
    static const auto late = prepared_add();
    thread_local const auto own = prepared_add();
    for (const auto* add : {&early, &late, &own}) (*add)(filled(0), nullptr, 1);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(leave_behind(), testing::ExitedWithCode(0), "");
}

}  // namespace
