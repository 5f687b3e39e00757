// .npy files built byte by byte. tests/python/test_npy.py compares with NumPy itself.
#include "ndcuda/npy.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <string>
#include <thread>

#include "support/effects.hpp"
#include "support/scratch.hpp"
#include "support/values.hpp"

namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using nd::space::host;

/// A file's path in a folder of its own, which goes when this does.
struct scratch_file {
  scratch_file() = default;
  explicit scratch_file(const std::string& bytes) { folder.write("a.npy", bytes); }

  std::string bytes() const {
    std::ostringstream all;
    all << std::ifstream(path, std::ios::binary).rdbuf();
    return all.str();
  }
  std::ptrdiff_t files_in_folder() const {
    return std::distance(fs::directory_iterator(path.parent_path()), {});
  }

  scratch_directory folder;
  fs::path path = folder.path / "a.npy";
};

/// Format 1.0, with the 16-byte padding of NumPy's early releases.
std::string npy(std::string header, const std::string& elements = "") {
  while ((header.size() + 11) % 16 != 0) header += ' ';
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size() + 1) + '\0' + header + '\n' +
         elements;
}

std::string npy_of(const std::string& type, const std::string& shape,
                   const std::string& elements = "") {
  return npy("{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }",
             elements);
}

template <class Space>
using NpyIn = InSpace<Space>;
TYPED_TEST_SUITE(NpyIn, AllSpaces);

TYPED_TEST(NpyIn, LoadsAnOldBigEndianFortranFile) {
  const scratch_file file(npy("{u'shape': (2L, 3L), \"fortran_order\":True,'descr': u'>i2'}",
                              "\0\1\0\2\0\3\0\4\1\0\xff\xfe"s));
  const auto a = nd::load_npy<std::int16_t, 2, TypeParam>(file.path);
  EXPECT_TRUE(holds(a, {2, 3}, {1, 3, 256, 2, 4, -2}));
  EXPECT_TRUE(a.is_contiguous(nd::order::column_major));
  EXPECT_TRUE(
      holds(nd::load_npy<int, 2, TypeParam>(file.path, nd::convert), {1, 3, 256, 2, 4, -2}));
}

TYPED_TEST(NpyIn, SavesViewsAndExpressions) {
  const scratch_file file;
  const auto a = counting<TypeParam>({2, 3});
  nd::dump_npy(file.path, nd::flip(a, 1) + 1);
  EXPECT_TRUE(holds(nd::load_npy<int, 2, host>(file.path), {2, 3}, {3, 2, 1, 6, 5, 4}));
  nd::dump_npy(file.path, nd::transpose(a));
  EXPECT_EQ(nd::inspect_npy(file.path).element_order, nd::order::column_major);
  EXPECT_TRUE(holds(nd::load_npy<int, 2, host>(file.path), {3, 2}, {0, 3, 1, 4, 2, 5}));
  nd::dump_npy(file.path, nd::view(a, 1, 2));
  EXPECT_EQ((nd::load_npy<int, 0, TypeParam>(file.path).item()), 5);
  nd::dump_npy(file.path, nd::view(a, nd::range(0, 0)));
  EXPECT_TRUE(holds(nd::load_npy<int, 2, TypeParam>(file.path), {0, 3}, {}));
}

// Each row is a little longer than a chunk.
TYPED_TEST(NpyIn, ARunTimeRankIsTheFiles) {
  const scratch_file file(npy_of("|u1", "(1, 2, 1)", "\1\2"));
  const auto a = nd::load_npy<int, nd::dynamic_rank, TypeParam>(file.path, nd::convert);
  EXPECT_TRUE(holds(a, {1, 2, 1}, {1, 2}));
  nd::dump_npy(file.path, nd::view(a, 0, 1, 0));
  EXPECT_TRUE(holds(nd::load_npy<int, nd::dynamic_rank, host>(file.path), {}, {2}));
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<float>(file.path); }, {"int32"}));
}

TEST(Npy, AStreamHoldsOneArrayAfterAnother) {
  const auto a = counting<host>({2, 3});
  const scratch_file file;
  nd::dump_npy(file.path, a);
  EXPECT_EQ(nd::dump_npy(a), file.bytes());

  std::istringstream bytes(nd::dump_npy(a + 1) + nd::dump_npy(nd::sum(a)) +
                           npy_of("<i4", "(1000000000000,)"));
  EXPECT_TRUE(holds(nd::load_npy<int, 2, host>(bytes), {2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(holds(nd::load_npy<int, 0, host>(bytes, nd::convert), {15}));
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<int, 1, host>(bytes); },
                                     {"load_npy: the stream", "truncated"}));
  std::ifstream missing(file.folder.path / "missing.npy");
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<int>(missing); }, {"not open"}));
}

TYPED_TEST(NpyIn, LargeArraysGoThroughInChunks) {
  constexpr std::int64_t width = (1 << 21) + 5;
  const scratch_file file;
  nd::dump_npy(file.path, nd::flip(counting<TypeParam>({2, width}), 0));
  std::vector<int> expected(2 * width);
  std::iota(expected.begin(), expected.begin() + width, width);
  std::iota(expected.begin() + width, expected.end(), 0);
  EXPECT_TRUE(file.bytes().substr(128) ==
              std::string_view(reinterpret_cast<char*>(expected.data()), 4 * expected.size()));

  const auto same = nd::to_host(nd::load_npy<int, 2, TypeParam>(file.path));
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), same.data()));
  const auto wider = nd::to_host(nd::load_npy<std::int64_t, 2, TypeParam>(file.path, nd::convert));
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), wider.data()));
}

class NpyOnGpu : public OnGpu {
 protected:
  /// The most memory that the process has held since the last call.
  static std::int64_t peak_kibibytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") continue;
    std::int64_t peak = -1;
    status >> peak;
    std::ofstream("/proc/self/clear_refs") << 5;
    return peak;
  }
};

TEST_F(NpyOnGpu, ALargeFileNeedsLittleHostMemory) {
  const scratch_file file;
  const auto round_trip = [&](std::int64_t size) {
    nd::dump_npy(file.path, nd::eval(nd::arange<int>(size)));
    EXPECT_EQ(nd::view(nd::load_npy<int, 1>(file.path), -1).item(), size - 1);
  };
  round_trip(1 << 23);  // loads the kernel and fills the pools
  peak_kibibytes();
  const std::int64_t before = peak_kibibytes();
  if (before < 0) GTEST_SKIP() << "needs the kernel's count of peak memory";
  round_trip(1 << 26);
  EXPECT_LT(peak_kibibytes() - before, 64 * 1024);
}

TEST(Npy, WritesFormatOneWithItsElementsOnA64ByteBoundary) {
  const scratch_file file;
  nd::dump_npy(file.path, nd::arange<std::int16_t>(3));
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (3,), }";
  header.resize(117, ' ');
  EXPECT_EQ(file.bytes(), "\x93NUMPY\x01\x00\x76\x00"s + header + "\n\0\0\1\0\2\0"s);
}

TEST(Npy, AnyNonZeroByteIsTrueAndTrailingBytesAreIgnored) {
  const scratch_file file(npy_of("|b1", "(3,)", "\0\2\xffmore"s));
  const auto a = nd::load_npy<bool, 1, host>(file.path);
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(a.data()), 3), "\0\1\1"s);
}

TEST(Npy, AnotherTypeOrRankNeedsConvert) {
  const scratch_file file(npy_of("|u1", "(1, 2, 1)", "\5\6"));
  EXPECT_TRUE(throws<nd::file_error>(
      [&] { nd::load_npy<int, 3, host>(file.path); },
      {"load_npy", "a.npy", "expected int32 of rank 3", "holds uint8 of rank 3", "nd::convert"}));
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<std::uint8_t, 2, host>(file.path); },
                                     {"of rank 2", "rank 3 and shape (1, 2, 1)"}));
  EXPECT_TRUE(holds(nd::load_npy<int, 2, host>(file.path, nd::convert), {2, 1}, {5, 6}));
  EXPECT_TRUE(holds(nd::load_npy<int, 4, host>(file.path, nd::convert), {1, 1, 2, 1}, {5, 6}));
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<int, 0, host>(file.path, nd::convert); },
                                     {"rank 0", "only axes of extent 1"}));
  const scratch_file complex(npy_of("<c8", "()", std::string(8, '\0')));
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<int, 0, host>(complex.path, nd::convert); },
                                     {"complex64", "do not convert"}));
}

// The space is device, so without a GPU an allocation would throw another error.
testing::AssertionResult is_refused(const fs::path& path, std::string_view cause) {
  return throws<nd::file_error>([&] { nd::load_npy<float, 1>(path); },
                                {"load_npy", path.native(), cause});
}

TEST(Npy, DamagedFilesAreRefusedByName) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "empty"},
      {"plain text", "not a .npy file"},
      {"PK\3\4....", ".npz"},
      {"\x80\4\x95....", "pickle"},
      {"\x93NUMPY\4\0\0\0"s, "version is 4.0"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "4294967295 bytes long"},
      {npy_of("<f4", "(1000000000000,)", "1234"), "4000000000000 bytes, but 4 follow"},
      {npy_of("<f4", "(4611686018427387904,)"), "more than any file holds"},
      {npy_of("<f4", "(0, 4294967296, 4294967296)"), "more than any file holds"},
      {npy_of("<f4", "(99999999999999999999,)"), "expected an extent"},
      {npy_of("<f4", "(-1,)"), "expected an extent"},
      {npy_of("<f4", "(2.5,)"), "expected ')' at \".5"},
      {npy_of("<f16", "(0,)"), "type '<f16'"},
      {npy_of("|O", "(0,)"), "Python objects"},
      {npy("{'descr': '<f4', 'shape': (0,)}"), "lacks the key 'fortran_order'"},
      {npy("{'shape': (0,), 'shape': (1,)}"), "repeated key 'shape'"},
      {npy("{'fortran_order': 0}"), "True or False"},
      {npy("{'descr"), "the end of a string"},
      {npy("{} {}"), "nothing more"},
  };
  for (const auto& [bytes, cause] : cases) EXPECT_TRUE(is_refused(scratch_file(bytes).path, cause));
}

TEST(Npy, AFileCutAtAnyByteIsRefusedAsTruncated) {
  const std::string whole = npy_of("<f4", "(2,)", "12345678");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(is_refused(scratch_file(whole.substr(0, size)).path, "truncated")) << size;
  }
}

TEST(Npy, OnlyFilesAndPipesAreReadOrWritten) {
  const scratch_file file;
  const auto save_to = [](const fs::path& path) {
    return [path] { nd::dump_npy(path, nd::arange<int>(3)); };
  };
  EXPECT_TRUE(is_refused(file.path, "No such file"));
  EXPECT_TRUE(is_refused(file.path.parent_path(), "folder"));
  EXPECT_TRUE(throws<nd::file_error>(save_to(file.path / "b.npy"), {"dump_npy", "No such file"}));
  EXPECT_TRUE(throws<nd::file_error>(save_to(file.path.parent_path()), {"folder"}));
  EXPECT_TRUE(is_refused("/dev/zero", "not a regular file"));
  EXPECT_TRUE(throws<nd::file_error>(save_to("/dev/zero"), {"not a regular file"}));
}

TYPED_TEST(NpyIn, PassesThroughAPipe) {
  const scratch_file pipe;
  ASSERT_EQ(mkfifo(pipe.path.c_str(), 0600), 0);
  const auto sent = counting<host>({300, 1001});  // more than the pipe holds
  {
    const std::jthread writer([&] { nd::dump_npy(pipe.path, nd::transpose(sent)); });
    EXPECT_TRUE(holds(nd::load_npy<int, 2, TypeParam>(pipe.path), values_of(nd::transpose(sent))));
  }
  const std::jthread writer([&] { std::ofstream(pipe.path) << npy_of("<i4", "(3,)", "12345"); });
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_npy<int, 1, TypeParam>(pipe.path); },
                                     {"truncated", "12 bytes, but 5 follow"}));
}

TEST(Npy, AFailedSaveKeepsTheOldFileAndLeavesNoOther) {
  const scratch_file file("old");
  auto a = counting<host>({1000});
  const auto stale = a + 1;
  a = stale;
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::dump_npy(file.path, stale); }));
  EXPECT_TRUE(throws<nd::memory_error>([&] { nd::dump_npy(file.path, decltype(a)()); }));

  // A limit on this process's file size makes the write fail part way, as a full disk would.
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small = {1000, usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const auto result = throws<nd::file_error>([&] { nd::dump_npy(file.path, a); }, {"too large"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usual_handler);

  EXPECT_TRUE(result);
  EXPECT_EQ(file.bytes(), "old");
  EXPECT_EQ(file.files_in_folder(), 1);
}

TEST(Npy, SavingFollowsALinkAndKeepsThePermissions) {
  const scratch_file file("old");
  const fs::path link = file.path.parent_path() / "link.npy";
  fs::create_symlink("a.npy", link);
  fs::permissions(file.path, fs::perms{0660});
  nd::dump_npy(link, nd::arange<int>(3));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_TRUE(holds(nd::load_npy<int, 1, host>(file.path), {0, 1, 2}));
  EXPECT_EQ(fs::status(file.path).permissions(), fs::perms{0660});
  EXPECT_EQ(file.files_in_folder(), 2);
}

}  // namespace
