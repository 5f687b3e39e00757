// Which short reductions are unrolled, and merged into their readers. Planning needs no GPU.
#include <complex>
#include <cstdint>
#include <string>

#include "indexed/formulas.hpp"
#include "indexed/index_map.hpp"
#include "support/imagined.hpp"
#include "support/offline_kernels.hpp"
#include "support/short_folds.hpp"
#include "support/values.hpp"

namespace {

/// A letter for each job on the GPU: elementwise, fold (a reduction), scan or row (resident).
template <nd::operand E>
std::string gpu_jobs(const E& value) {
  std::string letters;
  for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
    letters += "efsr"[static_cast<int>(work.what)];
  });
  return letters;
}

TEST(ShortAxisJobs, AShortReductionIsElementwise) {
  EXPECT_EQ(gpu_jobs(nd::amax(imagined({8, 300, 2, 301, 2}), {2, 4})), "e");
  EXPECT_EQ(gpu_jobs(nd::mean(imagined({8, 300, 3, 301, 3}), {2, 4})), "e");
  const auto image = imagined<std::uint8_t>({500, 700, 3});
  EXPECT_EQ(gpu_jobs(nd::sum(nd::cast<float>(image) * imagined({3}), {2})), "e");
  for (int count = 2; count <= 7; ++count)
    EXPECT_EQ(gpu_jobs(nd::sum(imagined({100000, count}), {1})), "e") << count;
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({17, 100000}), {0})), "f");
}

TEST(ShortAxisJobs, LoadsThatWouldScatterStayInAReduction) {
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({100000, 16}), 1)), "e");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined<double>({100000, 16}), 1)), "f");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({10000, 3, 32}), 1)), "e");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({10000, 3, 5}), 1)), "f");
  const auto turned = nd::transpose(nd::sum(imagined({500, 700, 12}), 2));
  EXPECT_EQ(gpu_jobs(turned), "f");
  EXPECT_EQ(gpu_jobs(nd::view(turned, nd::range(1, nd::none))), "ee");
}

TEST(ShortAxisJobs, SlidingWindowsMayBeLonger) {
  const auto v = imagined({100000});
  EXPECT_EQ(gpu_jobs(nd::mean(nd::sliding_window_view(v, 128), 1)), "e");
  EXPECT_EQ(gpu_jobs(nd::mean(nd::sliding_window_view(v, 129), 1)), "f");
  const auto windows = nd::sliding_window_view(imagined<std::uint8_t>({50, 60, 70}), {5, 5, 5});
  EXPECT_EQ(gpu_jobs(nd::sum(nd::cast<float>(windows) * imagined({5, 5, 5}), {3, 4, 5})), "e");
  EXPECT_EQ(gpu_jobs(nd::sum(imagined({100000, 128}) * imagined({128}), 1)), "f");
}

// With 32 results for each thread, this kernel takes over a minute to compile.
TEST(ShortAxisJobs, ALargeStateOverALargeWindowGetsSmallPatches) {
  using namespace nd::detail;
  const auto windows = nd::sliding_window_view(imagined({4096, 4096}), {11, 11});
  int most = 0;
  for_each_gpu_job(access::node(nd::variance(windows, {2, 3})), [&](const job& work) {
    for (const plan& each : candidates_for(work, h200))
      most = std::max(most, each.lanes * each.unroll);
  });
  EXPECT_EQ(most, 4);
}

// Only the last channel of the last pixel is in the chunk that the borrowed memory's end cuts.
TEST(ShortAxisJobs, TheChannelThatLoadsAPixelMindsTheEndsOfAll) {
  using namespace nd::detail;
  int guarded = 0;
  for_each_gpu_job(access::node(nd::sum(imagined({100003, 3}), 1)), [&](const job& work) {
    for (const operand_form& each : make_plan(work, h200).operands)
      guarded += each.how == reach::record && each.span == 3 && each.guard >= 0 ? 1 : 0;
  });
  EXPECT_EQ(guarded, 1);
}

TEST(ShortAxisJobs, NothingIsStoredForALongerFold) {
  for (const int coordinates : {2, 3, 16}) {
    const auto d = differences(imagined({5000, coordinates}), imagined({70, coordinates}));
    EXPECT_EQ(gpu_jobs(nd::argmin(nd::sum(nd::square(d), {2}), {1})), "f") << coordinates;
    EXPECT_EQ(gpu_jobs(nd::amin(nd::norm_l2(d, {2}), {0})), "f") << coordinates;
    EXPECT_EQ(gpu_jobs(nd::cumsum(nd::variance(d, {2}), 1)), "s") << coordinates;
    EXPECT_EQ(gpu_jobs(nd::softmax(nd::logsumexp(d, {2}), 1)), coordinates <= 4 ? "r" : "er")
        << coordinates;
  }
  EXPECT_EQ(gpu_jobs(nd::cumsum(nd::sum(imagined({500, 700, 3}), 2))), "s");
  EXPECT_TRUE(mentions(nd::explain(imagined({10}), nd::sum(nd::amax(imagined({10, 20, 3}), 2), 1)),
                       {"1 kernel, 0 temporaries"}));
}

TEST(ShortAxisJobs, ForcesComputeEachDistanceOnce) {
  int jobs = 0;
  const auto forces = forces_on(imagined({12000, 3}));
  for_each_gpu_job(nd::detail::access::node(forces), [&](const nd::detail::job& work) {
    ++jobs;
    EXPECT_EQ(work.outputs.size(), 3);
    EXPECT_EQ(work.inputs.size(), 6);
    // Three differences, squares, quotients and folds; three additions; a root and its product.
    EXPECT_EQ(work.operation_count, 17);
  });
  EXPECT_EQ(jobs, 1);
}

TEST(ShortAxisJobs, WorkIsNotMultiplied) {
  const auto x = imagined({100000, 16});
  EXPECT_EQ(gpu_jobs(nd::softmax(x, 1)), "r");
  const auto sums = nd::sum(imagined({100000, 4}), 1, nd::keep_dims);
  EXPECT_EQ(gpu_jobs(imagined({100000, 500}) * sums), "ee");

  nd::expr<float, 2, nd::space::device> e = imagined({100000, 3});
  for (int step = 0; step < 100; ++step) e = e - nd::mean(nd::flip(e, 0), 1, nd::keep_dims);
  int operations = 0;
  for_each_gpu_job(nd::detail::access::node(e),
                   [&](const nd::detail::job& work) { operations += work.operation_count; });
  EXPECT_LT(operations, 100 * 100);
}

TEST(ShortAxisJobs, ASmallTemporaryIsNotTradedForALargeOne) {
  auto x = imagined({100000, 3});
  const auto lowered = x - nd::sum(nd::view(x, nd::all(), nd::range(0, 2)), 1, nd::keep_dims);
  EXPECT_EQ(nd::explain(x, lowered).find("overlaps"), std::string::npos);
}

TEST(ShortAxisJobs, AScatterDoesNotReadItsOwnTarget) {
  using namespace nd::detail;
  const auto jobs_to_scatter = [](const auto& target, const auto& values) {
    const node_ptr elements = access::node(target);
    const auto [offsets, span] = index_map(elements->shape()).offsets_and_span(elements->elements);
    const node_ptr effect = applied<ops::store_at, u64, i64, i64, float>(
        {address_node(node::kind::target, elements), offsets, span, access::node(values)});
    std::pmr::monotonic_buffer_resource arena;
    return make_schedule(effect, memory_kind::device, &arena).jobs.size();
  };
  const auto pairs = imagined({3000, 2});
  EXPECT_EQ(jobs_to_scatter(imagined({3000}), nd::flip(nd::sum(pairs, 1))), 1);
  EXPECT_EQ(jobs_to_scatter(nd::view(pairs, nd::all(), 0), nd::flip(nd::sum(pairs, 1))), 2);
}

TEST(ShortAxisJobs, EveryKindOfStateCompiles) {
  const auto compiles = [](const auto& value) {
    return gpu_jobs(value) == "e" && compile_offline(value) == 1;
  };
  const auto a = imagined<double>({11, 50000});
  const auto h = imagined<nd::half>({11, 50000});
  const auto z = imagined<std::complex<float>>({11, 50000});
  const nd::reduction farthest(farther_from_zero, 0);
  EXPECT_TRUE(
      compiles(nd::variance(a, {0}) + nd::argmax(a, 0) + nd::nanmean(a, 0) + nd::any(a, 0)));
  EXPECT_TRUE(compiles(nd::norm_l2(h, 0) + nd::sum(h, 0) + nd::logsumexp(h, 0) + farthest(h, 0)));
  EXPECT_TRUE(compiles(nd::prod(z, 0) + nd::mean(z, 0) + nd::stddev(z, {0})));
  EXPECT_TRUE(compiles(nd::variance(imagined<std::int64_t>({3, 50000}), {0})));
}

}  // namespace
