// The kernel caches, in memory and on disk.
#include "jit/kernel_cache.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

#include "jit/disk_cache.hpp"
#include "jit/kernel_name.hpp"
#include "support/offline_kernels.hpp"
#include "support/scratch.hpp"
#include "support/values.hpp"

namespace {

namespace fs = std::filesystem;
using nd::detail::disk_cache;

template <class Base>
class WithFolder : public Base {
 protected:
  WithFolder() {
    std::string name = testing::TempDir() + "ndcuda-cache-XXXXXX";
    root = mkdtemp(name.data());
    folder = root / "nested" / "cache";
  }
  ~WithFolder() override { fs::remove_all(root); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }

  /// Truncated, emptied, zeroed, one bit flipped, and someone else's file.
  static std::vector<std::function<void(const fs::path&)>> damages() {
    const auto overwrite = [](const fs::path& path, const std::string& text) {
      std::ofstream(path) << text;
    };
    return {[](const fs::path& path) { fs::resize_file(path, fs::file_size(path) - 1); },
            [](const fs::path& path) { fs::resize_file(path, 0); },
            [=](const fs::path& path) { overwrite(path, std::string(fs::file_size(path), '\0')); },
            [](const fs::path& path) {
              std::fstream file(path);
              const int last = file.seekg(-1, std::ios::end).get();
              file.seekp(-1, std::ios::end).put(static_cast<char>(last ^ 1));
            },
            [=](const fs::path& path) { overwrite(path, "a file that something else wrote"); }};
  }

  fs::path root;
  fs::path folder;
};

using DiskCache = WithFolder<testing::Test>;
constexpr std::uintmax_t roomy = 1 << 20;

TEST_F(DiskCache, ReturnsWhatWasWrittenAndKeepsItPrivate) {
  const disk_cache cache(folder, roomy);
  const std::string value("a\0b", 3);
  EXPECT_EQ(cache.read("key"), std::nullopt);
  cache.write("key", value);
  EXPECT_EQ(cache.read("key"), value);
  EXPECT_EQ(cache.read("other"), std::nullopt);
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(files().at(0)).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(DiskCache, ADamagedEntryIsAMissAndCanBeReplaced) {
  const disk_cache cache(folder, roomy);
  for (const auto& damage : damages()) {
    cache.write("key", "value");
    ASSERT_EQ(cache.read("key"), "value");
    damage(files().at(0));
    EXPECT_EQ(cache.read("key"), std::nullopt);
  }
}

TEST_F(DiskCache, IgnoresAnEntryForAnotherKeyOrOneThatOthersCouldWrite) {
  const disk_cache cache(folder, roomy);
  cache.write("first", "one");
  const fs::path first = files().at(0);
  fs::permissions(first, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.read("first"), std::nullopt);

  fs::remove(first);
  cache.write("second", "two");
  fs::rename(files().at(0), first);
  EXPECT_EQ(cache.read("first"), std::nullopt);
}

TEST_F(DiskCache, AFolderThatCannotBeMadeIsBypassed) {
  std::ofstream(root / "file") << "in the way";
  const disk_cache cache(root / "file" / "cache", roomy);
  cache.write("key", "value");
  EXPECT_EQ(cache.read("key"), std::nullopt);
}

TEST_F(DiskCache, StaysUnderItsCapByDroppingTheLeastRecentlyUsed) {
  constexpr std::uintmax_t cap = 20000;
  const disk_cache cache(folder, cap);
  const std::string value(1000, 'x');
  cache.write("favourite", value);
  std::ofstream(folder / "notes.txt") << "not ours";
  for (int i = 0; i < 60; ++i) {
    for (const fs::path& path : files())
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    ASSERT_EQ(cache.read("favourite"), value);
    cache.write(std::to_string(i), value);
  }
  std::uintmax_t total = 0;
  for (const fs::path& path : files()) total += fs::file_size(path);
  EXPECT_LE(total, cap);
  EXPECT_EQ(cache.read("0"), std::nullopt);
  EXPECT_EQ(cache.read("59"), value);
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(DiskCache, RacingWritersNeverShowAPartialEntry) {
  const std::string value(200000, 'v');
  std::atomic<int> misses = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const disk_cache cache(folder, 64 * roomy);
      for (int round = 0; round < 10; ++round) {
        cache.write("key", value);
        if (cache.read("key") != value) ++misses;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(misses, 0);
  EXPECT_EQ(files().size(), 1U);
}

TEST_F(DiskCache, TakesItsFolderFromTheEnvironment) {
  const scoped_variable own("NDCUDA_CACHE_DIR", "");
  const scoped_variable home("HOME", "/somewhere");
  const scoped_variable relative("XDG_CACHE_HOME", "relative");
  EXPECT_EQ(disk_cache::from_environment().folder(), "/somewhere/.cache/ndcuda");
  const scoped_variable xdg("XDG_CACHE_HOME", "/xdg");
  EXPECT_EQ(disk_cache::from_environment().folder(), "/xdg/ndcuda");
  const scoped_variable chosen("NDCUDA_CACHE_DIR", "/chosen");
  EXPECT_EQ(disk_cache::from_environment().folder(), "/chosen");
  const scoped_variable off("NDCUDA_CACHE_MAX_BYTES", "0");
  EXPECT_EQ(disk_cache::from_environment().folder(), "");
}

// The driver allocates and fills a cubin's variables each time that it loads it.
TEST(CompiledKernels, HaveNoVariablesInGpuMemory) {
  using namespace nd::detail;
  const auto m = counting<nd::space::host, float>({300, 400});
  const auto check = [](const auto& value) {
    for_each_gpu_job(access::node(value), [](const job& work) {
      const std::string source = kernel_source(work, make_plan(work, h100));
      EXPECT_EQ(compile(source, 90).find(".nv.global"), std::string::npos) << entry_name_in(source);
    });
  };
  check(nd::sqrt(m) * 2 + nd::cast<std::uint8_t>(m));
  check(nd::transpose(m));
  check(nd::argmax(m, 0));
  check(nd::cumsum(m, 1));
  check(nd::softmax(m, 1));
}

class KernelCache : public WithFolder<OnGpu> {
 protected:
  KernelCache() { nd::detail::forget_loaded_kernels(); }

  /// Runs one kernel, and returns how many compilations that took.
  static std::int64_t run_statement() {
    const std::int64_t before = nd::stats().compilations;
    const nd::device_ndarray<int, 1> squares = nd::square(nd::arange(5));
    EXPECT_EQ(nd::view(squares, 4).item(), 16);
    return nd::stats().compilations - before;
  }

  scoped_variable variable{"NDCUDA_CACHE_DIR", folder};
};

TEST_F(KernelCache, CompilesOnceThenHitsInMemoryThenOnDisk) {
  const nd::statistics before = nd::stats();
  EXPECT_EQ(run_statement(), 1);
  EXPECT_EQ(run_statement(), 0);
  nd::detail::forget_loaded_kernels();
  EXPECT_EQ(run_statement(), 0);
  EXPECT_EQ(nd::stats().cache_hits - before.cache_hits, 1);
  EXPECT_EQ(nd::stats().disk_cache_hits - before.disk_cache_hits, 1);
}

TEST_F(KernelCache, RebuildsADamagedEntry) {
  run_statement();
  for (const auto& damage : damages()) {
    damage(files().at(0));
    nd::detail::forget_loaded_kernels();
    EXPECT_EQ(run_statement(), 1);
  }
}

TEST_F(KernelCache, WorksWithoutAUsableFolder) {
  std::ofstream(root / "nested") << "in the way";
  EXPECT_EQ(run_statement(), 1);
  EXPECT_EQ(run_statement(), 0);
}

TEST_F(KernelCache, ThreadsShareOneCompilation) {
  const std::int64_t before = nd::stats().compilations;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) thread = std::jthread(run_statement);
  threads.clear();
  EXPECT_EQ(nd::stats().compilations - before, 1);
}

TEST_F(KernelCache, SixteenProcessesShareAColdCache) {
  std::vector<std::FILE*> children(16);
  for (std::FILE*& child : children) {
    // NOLINTNEXTLINE(bugprone-command-processor): the path is fixed at build time
    child = popen("'" NDCUDA_TEST_PROGRAMS_DIR "/one_kernel'", "r");
  }
  for (std::FILE* child : children) EXPECT_EQ(pclose(child), 0);
  EXPECT_EQ(files().size(), 1U);
  EXPECT_EQ(run_statement(), 0);
}

}  // namespace
