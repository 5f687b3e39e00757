// Environment variables are understood, or refused by name.
#include "base/settings.hpp"

#include "jit/disk_cache.hpp"
#include "support/effects.hpp"
#include "support/scratch.hpp"

namespace {

constexpr const char* test_setting = "NDCUDA_TEST_SETTING";

TEST(Settings, SizesTakeUnits) {
  const std::pair<const char*, std::uintmax_t> sizes[] = {{"", 7},           {"0", 0},
                                                          {"4096", 4096},    {"1G", 1 << 30},
                                                          {"64m", 64 << 20}, {"1.5GiB", 3 << 29},
                                                          {" 2 KB\r", 2048}, {"1e6", 1'000'000},
                                                          {"100B", 100},     {"1Ti", 1ULL << 40}};
  for (const auto& [text, bytes] : sizes) {
    const scoped_variable set(test_setting, text);
    EXPECT_EQ(nd::detail::size_setting(test_setting, 7), bytes) << text;
  }
  for (const char* text : {"lots", "-1", "G", "1,5G", "1X", "1GBs", "nan", "1e30"}) {
    const scoped_variable set("NDCUDA_CACHE_MAX_BYTES", text);
    EXPECT_TRUE(throws<nd::error>(nd::detail::disk_cache::from_environment,
                                  {"NDCUDA_CACHE_MAX_BYTES", text}));
  }
}

TEST(Settings, SwitchesTakeWords) {
  const auto read = [](const char* text) {
    const scoped_variable set(test_setting, text);
    return nd::detail::switch_setting(test_setting);
  };
  for (const char* text : {"1", "true", "ON", "Yes "}) EXPECT_TRUE(read(text)) << text;
  for (const char* text : {"", "0", "False", "off", "no"}) EXPECT_FALSE(read(text)) << text;
  EXPECT_TRUE(throws<nd::error>([&] { read("maybe"); }, {test_setting, "maybe"}));
}

TEST(Settings, AFolderMayStartAtHome) {
  const scoped_variable home("HOME", "/home/someone");
  const scoped_variable set(test_setting, "~/kernels");
  EXPECT_EQ(nd::detail::folder_setting(test_setting), "/home/someone/kernels");
}

}  // namespace
