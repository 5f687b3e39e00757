// Compiling a user's source, checking signatures and configurations, and the cache behind them.
// Naming an architecture lets all of it run without a GPU.
#include <array>
#include <complex>
#include <span>
#include <string>
#include <vector>

#include "custom/limits.hpp"
#include "custom/program.hpp"
#include "jit/compiler.hpp"
#include "ndcuda/kernel.hpp"
#include "support/effects.hpp"
#include "support/scratch.hpp"

namespace {

struct unsigned_ticket {};

}  // namespace

template <>
struct ndcuda::detail::kernel_handle<unsigned_ticket> {
  static constexpr const char* device_type = "cudaTextureObject_t";
  static unsigned long long bits(const unsigned_ticket& /*ticket*/) { return 0; }
  static std::array<touched_storage, 0> touches(const unsigned_ticket& /*ticket*/) { return {}; }
};

namespace {

using nd::kernel_view;

nd::program for_sm90(const std::string& source, nd::program_options options = {}) {
  options.architecture = 90;
  return nd::program(source, options);
}

template <class Signature>
testing::AssertionResult refuses_signature(const nd::program& code, const std::string& name,
                                           std::initializer_list<std::string_view> words) {
  return throws<nd::compile_error>([&] { nd::kernel<Signature>(code, name); }, words);
}

TEST(Program, AnErrorHasTheUsersOwnFileAndLine) {
  const char* const source = "__global__ void f() {\n\n  missing();\n}";
  EXPECT_TRUE(throws<nd::compile_error>([&] { for_sm90(source, {.name = "mine.cu"}); },
                                        {"mine.cu(3): error", "\"missing\""}));
  EXPECT_TRUE(throws<nd::compile_error>(
      [] { for_sm90("#include \"a.cuh\"", {.headers = {{"a.cuh", "\n#error stop"}}}); },
      {"a.cuh(2)", "stop"}));
  EXPECT_TRUE(
      throws<nd::compile_error>([] { for_sm90("", {.flags = {"--no-such"}}); }, {"no-such"}));
  EXPECT_TRUE(throws<nd::compile_error>([] { for_sm90(std::string("a\0b", 3)); }, {"from_binary"}));
}

TEST(Program, TakesDefinesHeadersFlagsAndTheToolkitsHeaders) {
  const nd::program code = for_sm90(R"(
    #include <cuda_fp16.h>
    #include <ndcuda/kernel_view.hpp>
    #include "sizes.cuh"
    static_assert(WIDTH == 7 && height == 3 && __cplusplus == 201703L && __CUDA_ARCH__ == 800);
    __global__ void f(__half* y) { int idle; })",
                                    {.defines = {"WIDTH=7"},
                                     .headers = {{"sizes.cuh", "constexpr int height = 3;"}},
                                     .flags = {"-std=c++17", "-arch=sm_80"}});
  EXPECT_TRUE(mentions(code.log(), {"program.cu(6): warning", "idle"}));
  EXPECT_NO_THROW(nd::kernel<void(nd::half*)>(code, "f"));
  EXPECT_TRUE(refuses_signature<void(nd::bfloat16*)>(code, "f", {"bfloat16", "__half*"}));
}

TEST(Program, DefinesMayHaveEverydayNames) {
  const nd::program code = for_sm90(
      R"(static_assert(N == 1024 && I == 1 && SUM(A, size) == 5);
      __constant__ type v[rank];
      __global__ void f(T*, cudaTextureObject_t) { int idle; assert(undeclared); }
      template <int> __global__ void g() {})",
      {.defines = {"N=1024", "I", "A=2", "B=", "U=1", "rank=2", "T=float", "size=3", "value=1",
                   "type=int", "answer=42", "detail=0", "SUM(a,b)=a+b", "NDEBUG"},
       .instantiate = {"g<N>"}});
  EXPECT_TRUE(mentions(code.log(), {"program.cu(3): warning", "idle"}));
  EXPECT_NO_THROW(nd::kernel<void(float*, unsigned_ticket)>(code, "f"));
  EXPECT_NO_THROW(nd::kernel<void()>(code, "g<N>"));
  EXPECT_TRUE(throws<nd::compile_error>([&] { code.write_symbol("v", 1.0F); }, {"int [2]"}));
}

TEST(Program, RefusesFilesThatAreMissingOrNotBinaries) {
  const scratch_directory folder;
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::program::from_file(folder.path / "gone.cu"); },
                                     {"gone.cu", "No such file"}));
  const std::string cubin = nd::detail::compile("__global__ void f() {}", 90);
  for (const std::string& bad : {cubin.substr(0, cubin.size() - 1), cubin.substr(0, 20),
                                 std::string("\x50\xed\x55\xba\1 \20 and too little"),
                                 std::string("__global__ void f() {}"), std::string()}) {
    EXPECT_TRUE(throws<nd::file_error>([&] { nd::program::from_binary(folder.write("k", bad)); },
                                       {"not PTX, or a whole cubin"}));
  }
}

struct two_floats {
  float a, b;
};
enum class small_choice : std::uint8_t { first };

TEST(KernelSignature, AcceptsWhatMeansTheSameAndNamesWhatDoesNot) {
  const nd::program code = for_sm90(R"(
    struct pair { float a, b; };
    enum class choice : unsigned char { first };
    extern "C" __global__ void arrays(float* __restrict__ y, nd::kernel_view<const float, 2> x) {}
    namespace deep { __global__ void values(long long n, const __grid_constant__ pair p, choice) {} }
    __global__ void others(const float2*, void*) {}
    __global__ void sampled(long, cudaTextureObject_t) {})");
  using matrix = kernel_view<const float, 2>;
  EXPECT_NO_THROW(nd::kernel<void(float*, matrix)>(code, "arrays"));
  EXPECT_NO_THROW(nd::kernel<void(float*, kernel_view<float, 2>)>(code, "arrays"));
  EXPECT_NO_THROW(nd::kernel<void(std::int64_t, two_floats, small_choice)>(code, "deep::values"));
  EXPECT_NO_THROW(nd::kernel<void(const std::complex<float>*, int*)>(code, "others"));
  EXPECT_NO_THROW(nd::kernel<void(long, unsigned_ticket)>(code, "sampled"));

  EXPECT_TRUE(refuses_signature<void(float*)>(code, "arrays", {"has 1 parameters", "has 2"}));
  EXPECT_TRUE(refuses_signature<void(const float*, matrix)>(
      code, "arrays", {"parameter 1 is a pointer to const float32", "but a pointer to float32"}));
  EXPECT_TRUE(refuses_signature<void(int*, matrix)>(code, "arrays", {"parameter 1", "int32"}));
  EXPECT_TRUE(refuses_signature<void(float*, const float*)>(code, "arrays", {"parameter 2"}));
  EXPECT_TRUE(refuses_signature<void(float*, kernel_view<const float, 3>)>(
      code, "arrays", {"rank-3", "rank-2", "void (float*, ndcuda::kernel_view<float const, 2"}));
  EXPECT_TRUE(refuses_signature<void(double, two_floats, small_choice)>(
      code, "deep::values", {"float64 in the signature, but int64"}));
  EXPECT_TRUE(refuses_signature<void(unsigned long, two_floats, small_choice)>(code, "deep::values",
                                                                               {"uint64"}));
  EXPECT_TRUE(refuses_signature<void(long, std::array<double, 1>, small_choice)>(
      code, "deep::values", {"parameter 2", "aligned to 8", "aligned to 4"}));
  EXPECT_TRUE(refuses_signature<void(unsigned_ticket, unsigned_ticket)>(
      code, "sampled", {"parameter 1 is cudaTextureObject_t"}));
}

TEST(KernelSignature, FindsInstancesAndOverloadsByName) {
  const nd::program code = for_sm90(R"(
    template <class T, int K> __global__ void scale(T* y) {}
    __global__ void twice(int) {}
    __global__ void twice(float) {}
    __constant__ float weights[2][3];)",
                                    {.instantiate = {"scale<float, 2>"}});
  EXPECT_NO_THROW(nd::kernel<void(float*)>(code, "scale<float, 2>"));
  EXPECT_NO_THROW(nd::kernel<void(float*)>(code, "scale<float,1+1>"));
  EXPECT_NO_THROW(nd::kernel<void(int)>(code, "static_cast<void (*)(int)>(twice)"));
  EXPECT_TRUE(refuses_signature<void(int*)>(code, "scale<int, 2>", {"instantiate"}));
  EXPECT_TRUE(refuses_signature<void(int)>(code, "twice", {"more than one", "overloaded"}));
  EXPECT_TRUE(refuses_signature<void()>(code, "absent", {"kernel absent", "undefined"}));
  EXPECT_TRUE(refuses_signature<void()>(code, "weights", {"a variable", "float [2][3]"}));

  EXPECT_TRUE(throws<nd::compile_error>([&] { code.write_symbol("weights", 1); }, {"not int32"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { code.read_symbol<std::array<float, 5>>("weights"); },
                                      {"has 24 bytes", "has 20"}));
}

TEST(Symbols, RefuseOtherElementsAndConstVariables) {
  const nd::program code = for_sm90(R"(
    __constant__ float taps[4];
    __constant__ float4 corner;
    __constant__ const int fixed = 3;
    __device__ const int table[1][2] = {{1, 2}};)");
  const auto refuses = [&](const char* name, const auto& value, std::string_view words) {
    return throws<nd::error>([&] { code.write_symbol(name, value); }, {name, words});
  };
  const int integers[2][2] = {};
  const std::vector<float> five(5);
  EXPECT_TRUE(refuses("taps", std::array{1, 2, 3, 4}, "float [4], not int32"));
  EXPECT_TRUE(refuses("taps", integers, "not int32"));
  EXPECT_TRUE(refuses("taps", std::span(integers[0]), "not int32"));
  EXPECT_TRUE(refuses("taps", five, "the value has 20"));
  EXPECT_TRUE(refuses("taps", std::span(five), "the value has 20"));
  EXPECT_TRUE(refuses("taps", std::initializer_list<double>{1, 2}, "not float64"));
  EXPECT_TRUE(refuses("corner", std::array<float, 3>{}, "the value has 12"));
  EXPECT_TRUE(refuses("fixed", 4, "is const"));
  EXPECT_TRUE(refuses("table", std::array{3, 4}, "is const"));
  EXPECT_TRUE(throws<nd::compile_error>([&] { code.read_symbol<std::array<int, 4>>("taps"); },
                                        {"not int32"}));
  EXPECT_TRUE(
      throws<nd::compile_error>([&] { code.read_symbol<float>("fixed"); }, {"not float32"}));
}

template <class T, class A>
T as_argument(A value) {
  return nd::detail::passed<T>(value, 2).bits;
}

TEST(KernelArguments, NumbersConvertUnlessTheyDoNotFit) {
  EXPECT_EQ(as_argument<float>(0.1), 0.1F);
  EXPECT_EQ(as_argument<float>(-HUGE_VAL), -HUGE_VALF);
  EXPECT_EQ(as_argument<int>(std::size_t{2147483647}), 2147483647);
  EXPECT_EQ(as_argument<long>(-1), -1);
  EXPECT_EQ(as_argument<std::complex<float>>(2), std::complex<float>(2, 0));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<int>(2147483648); },
                                {"argument 2 is 2147483648", "int32"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<unsigned>(-1); }, {"-1", "uint32"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<long>(~0UL); }, {"18446744073709551615"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<bool>(2); }, {"bool"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<float>(1e39); }, {"float32"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<nd::half>(70000); }, {"float16"}));
}

TEST(KernelArguments, WhatStandsForANumberIsCheckedAsOne) {
  enum count : long { few = 3, many = 5000000000 };
  EXPECT_EQ(as_argument<int>(few), 3);
  EXPECT_EQ(as_argument<count>(many), many);
  EXPECT_EQ(as_argument<float>(2.5L), 2.5F);
  EXPECT_EQ(as_argument<double>(HUGE_VALL), HUGE_VAL);
  EXPECT_EQ(as_argument<std::complex<float>>(2.5L), 2.5F);
  EXPECT_TRUE(throws<nd::error>([] { as_argument<int>(many); }, {"5000000000", "int32"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<float>(1e300L); }, {"float32"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<double>(1e400L); }, {"float64"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<nd::half>(7e4L); }, {"float16"}));
  EXPECT_TRUE(throws<nd::error>([] { as_argument<unsigned>(std::integral_constant<int, -1>()); },
                                {"is -1", "uint32"}));
}

TEST(KernelArguments, AViewIndexesByItsStrides) {
  int cells[] = {0, 1, 2, 3, 4, 5};
  const std::int64_t shape[] = {3, 2};
  const std::int64_t strides[] = {-1, 3};
  const kernel_view<const int, 2> v = kernel_view<int, 2>(cells + 2, shape, strides);
  EXPECT_EQ(v.size(), 6);
  EXPECT_EQ(v(2, 1U), 3);
  const int row_major[] = {2, 5, 1, 4, 0, 3};
  for (int i = 0; i < 6; ++i) EXPECT_EQ(v.flat(i), row_major[i]);
  EXPECT_TRUE(v.contains(2, 1));
  EXPECT_FALSE(v.contains(3, 0) || v.contains(0, 2) || v.contains(-1, 0));
  const kernel_view<int, 0> one(cells + 4, nullptr, nullptr);
  EXPECT_EQ(one() + one.flat(0) + one.size(), 9);
}

class ProgramCache : public testing::Test {
 protected:
  /// Whether `f` takes an int, with the type that the headers now give `number`.
  bool takes_int(const std::string& source, nd::program_options options = {}) const {
    options.instantiate = {"f"};
    const nd::program code = for_sm90(source + "\n__global__ void f(number) {}", options);
    try {
      static_cast<void>(nd::kernel<void(int)>(code, "f"));
      return true;
    } catch (const nd::compile_error& refusal) {
      EXPECT_TRUE(mentions(refusal.what(), {"parameter 1"}));
      return false;
    }
  }

  scratch_directory folder;
  scoped_variable cache{"NDCUDA_CACHE_DIR", folder.path / "cache"};
};

TEST_F(ProgramCache, CompilesOnceAndKeepsTheLog) {
  const auto build = [] {
    const nd::program code = for_sm90("__global__ void f(int) { int idle; }");
    EXPECT_NO_THROW(nd::kernel<void(int)>(code, "f"));
    EXPECT_TRUE(mentions(code.log(), {"idle"}));
  };
  EXPECT_EQ(cost_of(build).compilations, 2);  // the program, and the question about `f`
  const nd::statistics again = cost_of(build);
  EXPECT_EQ(again.compilations, 0);
  EXPECT_EQ(again.disk_cache_hits, 2);
}

TEST_F(ProgramCache, FindsPrivateNamesInCodeFromAnotherCompilation) {
  const std::string source = R"(
    namespace { struct tag {}; __constant__ int v; }
    namespace v1 { static __device__ int w; namespace { __global__ void g(int* y) { *y = w; } } }
    namespace { __global__ void f(int* y) { *y = v; } }
    template <class T> __global__ void h(int*) {})";
  const std::vector<std::string> names = {"h<tag>", "f", "v1::g", "&v", "&v1::w"};
  for (const char* const target : {"-arch=sm_90", "-arch=compute_90"}) {
    // The tag in these names changes with the file's name, as it does with the process.
    const auto cached = nd::detail::run_compiler({source, "a.cu", {target}, {}, names});
    const auto later = nd::detail::run_compiler({source, "another.cu", {target}, {}, names});
    EXPECT_NE(later.symbols, cached.symbols);
    for (std::size_t i = 0; i < names.size(); ++i) {
      EXPECT_EQ(nd::detail::symbol_in(cached.image, later.symbols.at(i)), cached.symbols.at(i));
    }
  }
  const nd::program code = for_sm90(source, {.instantiate = {"h<tag>"}});
  EXPECT_NO_THROW(nd::kernel<void(int*)>(code, "v1::g"));
  EXPECT_TRUE(refuses_signature<void(int*)>(code, "h<tag*>", {"instantiate"}));
}

TEST_F(ProgramCache, TellsDefinesApart) {
  EXPECT_TRUE(takes_int("", {.defines = {"number=int"}}));
  EXPECT_FALSE(takes_int("", {.defines = {"number=long"}}));
}

TEST_F(ProgramCache, SeesAnEditToAnyHeaderAndANewOneThatHidesIt) {
  const nd::program_options paths = {.include_paths = {folder.path / "first", folder.path / "lib"}};
  const char* const source = "#  include <sub/outer.cuh>";
  folder.write("lib/sub/outer.cuh", "#pragma once\n#include \"outer.cuh\"\n#include \"inner.cuh\"");
  folder.write("lib/sub/inner.cuh", "using number = int;");
  EXPECT_TRUE(takes_int(source, paths));
  EXPECT_EQ(cost_of([&] { takes_int(source, paths); }).compilations, 0);
  folder.write("lib/sub/inner.cuh", "using number = long;");
  EXPECT_FALSE(takes_int(source, paths));
  folder.write("first/sub/outer.cuh", "using number = int;");
  EXPECT_TRUE(takes_int(source, paths));

  EXPECT_TRUE(takes_int("#include <n>", {.headers = {{"n", "using number = int;"}}}));
  EXPECT_FALSE(takes_int("#include <n>", {.headers = {{"n", "using number = long;"}}}));
}

TEST_F(ProgramCache, SeesAnEditToAHeaderThatAMacroOrFlagNames) {
  for (const std::string type : {"int", "long"}) {
    folder.write("n.cuh", "using number = " + type + ";");
    EXPECT_EQ(
        takes_int("#include NAME", {.defines = {"NAME=<n.cuh>"}, .include_paths = {folder.path}}),
        type == "int");
    EXPECT_EQ(takes_int("#include <n.cuh>", {.flags = {"-I" + folder.path.string()}}),
              type == "int");
  }
}

TEST_F(ProgramCache, AProgramNeverMixesTwoVersionsOfAHeader) {
  folder.write("n.cuh", "using number = int;");
  const auto file =
      folder.write("k.cu", "#include \"n.cuh\"\nextern \"C\" __global__ void f(number) {}");
  const nd::program old = nd::program::from_file(file, {.architecture = 90});
  folder.write("n.cuh", "using number = long;");
  EXPECT_TRUE(refuses_signature<void(long)>(old, "f", {"k.cu", "has changed"}));
  EXPECT_NO_THROW(nd::kernel<void(long)>(nd::program::from_file(file, {.architecture = 90}), "f"));
}

TEST(LaunchConfig, CoversAShapeWithItsLastAxisAlongX) {
  using nd::launch_config;
  using nd::launch_dims;
  EXPECT_EQ(launch_config::covering(257, 256).grid, launch_dims(2));
  EXPECT_EQ(launch_config::covering({9, 65U}, {32, 8}).grid, launch_dims(3, 2));
  EXPECT_EQ(launch_config::covering(std::array{5, 0, 7}, {4, 4, 2}).grid, launch_dims(2, 0, 3));
  const auto tiled = launch_config::covering({64, 65}, {32, 8}, {32, 32});
  EXPECT_EQ(tiled.grid, launch_dims(3, 2));
  EXPECT_EQ(tiled.block, launch_dims(32, 8));
  EXPECT_TRUE(throws<nd::shape_error>([] { launch_config::covering(4, 0); }, {"(0, 1, 1)"}));
  EXPECT_EQ(nd::detail::block_for({1000, 1000}, 256), launch_dims(256));
  EXPECT_EQ(nd::detail::block_for({3, 1000}, 256), launch_dims(4, 64));
  EXPECT_EQ(nd::detail::block_for({1, 1, 1000}, 256), launch_dims(1, 1, 64));
  EXPECT_EQ(nd::detail::block_for({1000, 65535, 65536}, 256), launch_dims(128, 1, 2));
  EXPECT_EQ(nd::detail::block_for({1000, 1 << 22}, 256), launch_dims(2, 128));
}

TEST(LaunchConfig, ARefusalNamesTheLimit) {
  nd::detail::launch_limits limits = {.grid = {2147483647, 65535, 65535},
                                      .block = {1024, 1024, 64},
                                      .device_threads = 1024,
                                      .kernel_threads = 512,
                                      .registers = 128,
                                      .shared_bytes = 1000,
                                      .static_shared_bytes = 100,
                                      .required_cluster = 1};
  const auto refuses = [&](const nd::launch_config& config, std::string_view words) {
    return throws<nd::cuda_error>([&] { nd::detail::check_limits("f", config, limits); }, {words});
  };
  EXPECT_FALSE(
      refuses({.grid = {2147483647, 65535, 0}, .block = {8, 1, 64}, .shared_bytes = 900}, ""));
  EXPECT_TRUE(refuses({.grid = 4294967297}, "grid.x is 4294967297"));
  EXPECT_TRUE(refuses({.grid = {1, 65536}}, "grid.y is 65536, but must be from 0 to 65535"));
  EXPECT_TRUE(refuses({.grid = -1}, "grid.x is -1"));
  EXPECT_TRUE(refuses({.block = 0}, "block.x is 0"));
  EXPECT_TRUE(refuses({.block = {1, 1, 65}}, "block.z is 65, but must be from 1 to 64"));
  EXPECT_TRUE(refuses({.block = {64, 32}}, "2048 threads, but the GPU's limit is 1024"));
  EXPECT_TRUE(refuses({.block = 513}, "kernel's limit is 512"));
  EXPECT_TRUE(refuses({.shared_bytes = 901}, "from 0 to 900"));
  EXPECT_TRUE(refuses({.cooperative = true}, "no cooperative launch"));
  EXPECT_TRUE(refuses({.grid = 2, .cluster = 2}, "sm_90"));
  limits.has_clusters = true;
  EXPECT_TRUE(refuses({.grid = 3, .cluster = 2}, "not a multiple of the cluster (2, 1, 1)"));
  EXPECT_TRUE(refuses({.cluster = 0}, "cluster.x is 0"));
  limits.required_cluster = 4;
  EXPECT_TRUE(refuses({.grid = 4, .cluster = 2}, "__cluster_dims__ are (4, 1, 1)"));
  EXPECT_TRUE(refuses({.grid = 6}, "not a multiple of the cluster (4, 1, 1)"));
}

}  // namespace
