// The timer, the search for a kernel's best variant, and the file that keeps searches.
#include <map>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "custom/timing.hpp"
#include "custom/tune.hpp"
#include "io/files.hpp"
#include "ndcuda/google_benchmark.hpp"
#include "support/effects.hpp"
#include "support/scratch.hpp"
#include "support/values.hpp"

namespace {

using nd::tuning_outcome;

template <class T>
std::string streamed_text(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

TEST(Timer, SummarisesByMedianAndQuartiles) {
  // numpy.percentile gives 1.75, 3 and 28 for these.
  const nd::timing_result even = nd::detail::summary_of({100, 1, 4, 2});
  EXPECT_DOUBLE_EQ(even.seconds, 3);
  EXPECT_DOUBLE_EQ(even.spread, (28 - 1.75) / 3);
  EXPECT_EQ(even.samples, (std::vector<double>{100, 1, 4, 2}));
  EXPECT_EQ(nd::detail::summary_of({5}).spread, 0);
  EXPECT_EQ(streamed_text(nd::timing_result{1.5e-4, 0.004, {}, 1, 2.93e12, 0.971}),
            "150.0 us, spread 0.4%, 2930 GB/s, 0.97 of copy speed");
  EXPECT_TRUE(throws<nd::error>([] { nd::measure([] {}, {.samples = 0}); }, {"samples is 0"}));
}

TEST(Timer, ReportsToABenchmarkState) {
  struct {
    bool KeepRunning() { return left-- > 0; }                // NOLINT: Google Benchmark's name
    void SetIterationTime(double time) { seconds += time; }  // NOLINT
    int left = 2;
    double seconds = 0;
    std::map<std::string, double> counters;
  } state;
  nd::report(state, {0.25, 0.5, {0.25}, 1, 3e9, 0.75});
  EXPECT_EQ(state.seconds, 0.5);
  EXPECT_EQ(state.counters,
            (std::map<std::string, double>{{"GB/s", 3}, {"share", 0.75}, {"spread", 0.5}}));
}

using TimerOnGpu = OnGpu;

TEST_F(TimerOnGpu, MakesTheCallsThatItReports) {
  nd::device_ndarray<int, 1> count = {0};
  std::string order;
  const auto work = [&] {
    count += 1;
    order += 'w';
  };
  const nd::timing_result single = nd::measure(
      work, {.bytes = 8, .samples = 3, .flush_l2 = true, .before_each = [&] { order += 'b'; }});
  EXPECT_EQ(order, "bwbwbwbw");
  EXPECT_EQ(count.item(), 4);
  EXPECT_EQ(single.calls_per_sample, 1);
  EXPECT_GT(single.seconds, 0);
  EXPECT_DOUBLE_EQ(single.share_of_copy * nd::copy_speed() * single.seconds, 8);

  const nd::stream side;
  const nd::stream_scope scope(side);
  const nd::timing_result batched =
      nd::measure(work, {.samples = 2, .sample_seconds = 1e6, .max_calls = 5});
  EXPECT_EQ(batched.calls_per_sample, 5);
  EXPECT_EQ(batched.samples.size(), 2U);
  EXPECT_GE(count.item(), 4 + 1 + 2 * 5);
  EXPECT_TRUE(throws<nd::capture_error>([&] { return nd::capture([&] { nd::measure(work); }); },
                                        {"measure"}));
}

// A file as version 1 writes it. It must stay readable, so never edit it.
constexpr const char* version_1_sample = R"(ndcuda-tuning 1

search
gpu "Some GPU"
kernel "scale<N>"
problem "a \"quoted\" \\ and
a new line"
fingerprint "0123456789abcdef"
bytes 1000000
trial wrong_result 0 0 "differs" { "N" 1 "block" -32 }
trial timed 2.5e-05 0.125 "" { "N" 2 "block" 64 }
trial timed 1e-05 0.01 "" { "N" 2 "block" 128 }
trial launch_failed 0 0 "too large" { "N" 2 "block" 4096 }
trial compile_failed 0 0 "error" { "N" 3 "block" 64 }
end
)";

nd::tuning_table sample_table() {
  const auto variant = [](int n, int block) {
    return nd::tuning_variant{{{"N", n}, {"block", block}}};
  };
  return {"Some GPU",
          "scale<N>",
          "a \"quoted\" \\ and\na new line",
          "0123456789abcdef",
          1000000,
          {{variant(1, -32), tuning_outcome::wrong_result, 0, 0, "differs"},
           {variant(2, 64), tuning_outcome::timed, 2.5e-5, 0.125},
           {variant(2, 128), tuning_outcome::timed, 1e-5, 0.01},
           {variant(2, 4096), tuning_outcome::launch_failed, 0, 0, "too large"},
           {variant(3, 64), tuning_outcome::compile_failed, 0, 0, "error"}}};
}

TEST(TuningFile, ReadsAndWritesVersionOne) {
  const scratch_directory folder;
  EXPECT_EQ(nd::load_tuning(folder.write("old", version_1_sample)), std::vector{sample_table()});
  nd::save_tuning(folder.path / "new", sample_table());
  EXPECT_EQ(nd::detail::read_whole_file("test", folder.path / "new"), version_1_sample);
}

TEST(TuningFile, KeepsOneSearchForEachGpuKernelAndProblem) {
  const scratch_directory folder;
  const auto file = folder.write("results", version_1_sample);
  std::vector<std::jthread> savers;
  savers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    savers.emplace_back([&, i] { nd::save_tuning(file, {.gpu = std::to_string(i)}); });
  }
  savers.clear();
  nd::tuning_table again = sample_table();
  again.fingerprint = "edited";
  nd::save_tuning(file, again);
  EXPECT_EQ(nd::load_tuning(file).size(), 5U);
  EXPECT_EQ(nd::load_tuning(file).back(), again);

  again.trials[1].seconds = not_a_number;
  EXPECT_TRUE(throws<nd::file_error>([&] { nd::save_tuning(file, again); }, {"a time"}));
  EXPECT_EQ(nd::load_tuning(file).size(), 5U);
}

TEST(TuningFile, MayBeEmptyOrSavedByAnEditor) {
  const scratch_directory folder;
  const std::string mark = "\xef\xbb\xbf";
  for (const std::string& contents : {std::string(), std::string("\r\n"), mark}) {
    const auto file = folder.write("results", contents);
    EXPECT_TRUE(nd::load_tuning(file).empty());
    nd::save_tuning(file, sample_table());
    EXPECT_EQ(nd::load_tuning(file), std::vector{sample_table()});
  }
  EXPECT_EQ(nd::load_tuning(folder.write("marked", mark + version_1_sample)),
            nd::load_tuning(folder.write("plain", version_1_sample)));
}

TEST(TuningFile, RefusesNewerAndDamagedFilesAndLeavesThemAlone) {
  const scratch_directory folder;
  const std::string sample = version_1_sample;
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(sample).replace(sample.find(from), from.size(), to);
  };
  const std::pair<std::string, const char*> cases[] = {
      {edited("tuning 1", "tuning 2"), "version 2 of the format"},
      {edited("2.5e-05", "fast"), "line 11 should have a time"},
      {edited("launch_failed", "lost"), "line 13 should have an outcome"},
      {"\xff\xfen", "UTF-16"},
      {"my notes", "not a file of tuning results"}};
  for (const auto& [contents, cause] : cases) {
    const auto file = folder.write("results", contents);
    EXPECT_TRUE(throws<nd::file_error>([&] { nd::load_tuning(file); }, {"results", cause}));
    EXPECT_TRUE(throws<nd::file_error>([&] { nd::save_tuning(file, sample_table()); }, {cause}));
    EXPECT_EQ(nd::detail::read_whole_file("test", file), contents);
  }
  for (std::size_t size = sample.find("search") + 1; size < sample.size() - 1; ++size) {
    EXPECT_THROW(nd::load_tuning(folder.write("cut", sample.substr(0, size))), nd::file_error)
        << size;
  }
}

TEST(TuningTable, RanksAndPrintsItsTrials) {
  nd::tuning_table table = sample_table();
  table.problem = "small";
  EXPECT_EQ(table.best().variant["block"], 128);
  EXPECT_TRUE(throws<nd::index_error>([&] { table.best().variant["M"]; }, {"M", "N=2 block=128"}));
  EXPECT_EQ(streamed_text(table),
            "scale<N> on Some GPU: small\n"
            "N  block    us  spread  GB/s\n"
            "2    128  10.0    1.0%   100\n"
            "2     64  25.0   12.5%    40\n"
            "1    -32     -       -     -  wrong_result: differs\n"
            "2   4096     -       -     -  launch_failed: too large\n"
            "3     64     -       -     -  compile_failed: error\n");
  table.trials.resize(1);
  EXPECT_TRUE(throws<nd::error>([&] { table.best(); }, {"no variant"}));
}

TEST(TuningOptions, ListTheAllowedVariantsOrSayWhatIsWrong) {
  nd::tuning_options options = {.defines = {{"A", {1, 2}}}, .parameters = {{"b", {1, 2, 3}}}};
  const auto refuses = [&](std::string_view words) {
    return throws<nd::error>([&] { nd::detail::variants_to_try(options); }, {words});
  };
  EXPECT_TRUE(refuses("config is not set"));
  options.config = [](const nd::tuning_variant&) { return nd::launch_config(); };
  EXPECT_TRUE(refuses("reference is not set"));
  options.reference = [] {};
  options.restriction = [](const nd::tuning_variant& v) { return v["A"] != v["b"]; };
  const std::vector<nd::tuning_variant> variants = nd::detail::variants_to_try(options);
  std::string listed;
  for (const nd::tuning_variant& each : variants) listed += streamed_text(each) + ";";
  EXPECT_EQ(listed, "A=1 b=2;A=1 b=3;A=2 b=1;A=2 b=3;");

  const scratch_directory folder;
  options.compilation.include_paths = {folder.path};
  const auto fingerprint = [&](const char* header) {
    folder.write("k.cuh", header);
    return nd::detail::fingerprint_of_search("#include <k.cuh>", options, variants);
  };
  EXPECT_EQ(fingerprint("one"), fingerprint("one"));
  EXPECT_NE(fingerprint("one"), fingerprint("two"));

  options.restriction = [](const nd::tuning_variant&) { return false; };
  EXPECT_TRUE(refuses("none of the 6"));
  options.parameters = {{"A", {1}}};
  EXPECT_TRUE(refuses("two parameters are named A"));
  options.parameters = {{"b", {}}};
  EXPECT_TRUE(refuses("b has no values"));
  options.parameters = {{"b=1", {1}}};
  EXPECT_TRUE(refuses("not an identifier"));
}

TEST(TuningArguments, KeepTheirStorageAndNoticeRebinding) {
  nd::host_ndarray<int, 1> a = {1, 2};
  const nd::detail::held_argument<decltype(a)> held(a);
  a = a + 1;
  EXPECT_FALSE(held.was_rebound());
  a = nd::arange(3);
  EXPECT_TRUE(held.was_rebound());
  EXPECT_TRUE(holds(held.value, {2, 3}));
}

/// Tunes `y += k * x`, which is right only if y is restored between trials.
class Tune : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (!nd::gpu_available()) return;
    x = {1, 2, 3, static_cast<float>(not_a_number)};
    y = {10, 20, 30, 40};
    options.defines = {{"MODE", {0, 1, 2, 3}}};
    options.parameters = {{"threads", {4, 2, 4096, 32}}};
    options.config = [](const nd::tuning_variant& v) {
      return nd::launch_config{.block = v["threads"]};
    };
    options.set_up = [](const nd::program& code) { code.write_symbol("k", 2.0F); };
    options.reference = [this] { y += 2 * x; };
    options.progress = &progress;
  }

  auto search() {
    return nd::tune<void(float*, const float*, int)>(R"(
      __constant__ float k;
      template <int Mode> __global__ void add(float* y, const float* x, int n) {
        static_assert(Mode != 1, "unwanted mode");
        if (threadIdx.x < n && Mode != 2) y[threadIdx.x] += k * x[threadIdx.x];
      })",
                                                     "add<MODE>", options, y, x, 4);
  }

  nd::device_ndarray<float, 1> x;
  nd::device_ndarray<float, 1> y;
  nd::tuning_options options;
  std::ostringstream progress;
};

TEST_F(Tune, SkipsWhatFailsRestoresOutputsAndReturnsTheBest) {
  const auto tuned = search();
  std::string outcomes;
  for (const auto& trial : tuned.table.trials) outcomes += "twlc"[static_cast<int>(trial.outcome)];
  EXPECT_EQ(outcomes, "twltccccwwlwtwlt");
  EXPECT_TRUE(mentions(progress.str(), {"[2/16] MODE=0 threads=2: argument 1 differs", "2 elements",
                                        "block.x is 4096", "unwanted mode"}));
  EXPECT_TRUE(holds(y, {10, 20, 30, 40}));
  EXPECT_EQ(tuned.best.config().block.x, tuned.table.best().variant["threads"]);
  tuned.best(y, x, 4);
  nd::launch({}, tuned.best_kernel, y, x, 4);
  EXPECT_TRUE(holds(y, {14, 24, 36, not_a_number}));
}

TEST_F(Tune, UsesASavedSearchOnlyWhileItApplies) {
  const scratch_directory folder;
  options.defines = {{"MODE", {0}}};
  options.file = folder.path / "results";
  const auto first = search();
  const auto second = search();
  EXPECT_FALSE(first.was_loaded);
  EXPECT_TRUE(second.was_loaded);
  EXPECT_EQ(second.table, first.table);
  EXPECT_EQ(first.table.gpu, nd::device::current().properties().name);
  EXPECT_TRUE(holds(y, {10, 20, 30, 40}));

  nd::tuning_table misleading = first.table;
  misleading.trials[1].outcome = tuning_outcome::timed;  // two threads, in no time
  nd::save_tuning(options.file, misleading);
  EXPECT_FALSE(search().was_loaded);
  options.parameters = {{"threads", {8}}};
  EXPECT_FALSE(search().was_loaded);
  options.problem = "another";
  EXPECT_FALSE(search().was_loaded);
  EXPECT_EQ(nd::load_tuning(options.file).size(), 2U);

  progress.str("");
  options.file = folder.path / "missing" / "results";
  EXPECT_TRUE(throws<nd::file_error>([&] { search(); }, {"missing"}));
  EXPECT_EQ(progress.str(), "");
}

TEST_F(Tune, SaysWhyNothingCouldWinAndLosesNothing) {
  options.defines = {{"MODE", {1, 2}}};
  EXPECT_TRUE(
      throws<nd::error>([&] { search(); }, {"no variant", "wrong_result", "unwanted mode"}));
  options.reference = [] {};
  EXPECT_TRUE(throws<nd::error>([&] { search(); }, {"changes nothing"}));
  options.reference = [this] {
    y.fill(0);
    throw nd::error("interrupted");
  };
  EXPECT_TRUE(throws<nd::error>([&] { search(); }, {"interrupted"}));
  EXPECT_TRUE(holds(y, {10, 20, 30, 40}));
}

TEST_F(Tune, RefusesACallbackThatRebindsAnArgument) {
  options.defines = {{"MODE", {0}}};
  options.timing.before_each = [this] {
    auto other = x;
    swap(x, other);
  };
  EXPECT_TRUE(throws<nd::error>([&] { search(); }, {"argument 2", "nd::copy"}));
  EXPECT_TRUE(holds(y, {10, 20, 30, 40}));
}

TEST_F(Tune, TakesACallbackThatAssignsAResult) {
  options.defines = {{"MODE", {0}}};
  options.timing.before_each = [this] { x = nd::to_device(x); };
  options.reference = [this] { y = nd::eval(y + 2 * x); };
  EXPECT_EQ(search().table.best().outcome, nd::tuning_outcome::timed);
  EXPECT_TRUE(holds(y, {10, 20, 30, 40}));
}

}  // namespace
