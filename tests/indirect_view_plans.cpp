// The kernels that views with an index on the GPU get. None of this needs a GPU.
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "support/imagined.hpp"
#include "support/kernel_cases.hpp"
#include "support/offline_kernels.hpp"

namespace {

using nd::all;
using nd::newaxis;
using nd::range;
using nd::view;

TEST(IndirectViewPlans, KernelsAreThoseOfPlainViews) {
  const auto d = imagined({2800, 2800});
  const auto k = view(imagined<std::int64_t>({1}), 0);
  EXPECT_EQ(nd::explain(d, nd::minimum(d, view(d, all(), k, newaxis()) + view(d, k))),
            nd::explain(d, nd::minimum(d, view(d, all(), 8, newaxis()) + view(d, 8))));
  const auto u = imagined({9, 512, 512});
  EXPECT_EQ(nd::explain(view(u, k + 1), nd::transpose(view(u, k))),
            nd::explain(view(u, 3), nd::transpose(view(u, 2))));
  EXPECT_EQ(compile_offline(view(u, k) + nd::roll(view(u, k % 2), 1, 0) + nd::sum(view(u, k / 3))),
            1);
}

TEST(IndirectViewPlans, NoFamilyKeepsItsArgumentsInLocalMemory) {
  using namespace nd::detail;
  const auto k = view(imagined<std::int64_t>({1}), 0);
  const auto u = view(imagined({3, 65536, 256}), k);
  const auto wide = view(imagined({3, 64, 65536}), k);
  const auto points = view(imagined({3, 65536}), k);
  std::set<std::string> kernels;
  const auto check = [&](const auto& value) {
    for_each_gpu_job(access::node(value), [&](const job& work) {
      if (work.locator == nullptr) return;
      for (const plan& each : candidates_for(work, h100)) {
        const std::string name = each.kernel != nullptr ? each.kernel : each.kind->name;
        if (!kernels.insert(name).second) continue;
        const std::string ptx = compile(kernel_source(work, each), as_ptx(90));
        EXPECT_EQ(ptx.find("__local_depot"), std::string::npos) << name;
      }
    });
  };
  current_tuning.forced = "lookups";  // or else they are offered only where they may win
  check(u + 1);
  check(nd::transpose(u));
  check(nd::sum(nd::sliding_window_view(u, {5, 5}) * view(u, range(0, 5), range(0, 5)), {2, 3}));
  check(nd::take(u, imagined<int>({65536}), 0));
  check(nd::take_along_axis(u, imagined<int>({65536, 256}), 1));
  check(nd::cumsum(u, 1));
  check(nd::softmax(u, {1}));
  check(nd::softmax(wide, {1}));
  check(nd::sum(nd::abs(view(points, all(), newaxis()) - points), {1}));
  current_tuning = {};
  for (const family& each : families()) {
    EXPECT_TRUE(kernels.contains(each.name) || each.name == std::string_view("contiguous"))
        << each.name;
  }
  EXPECT_TRUE(kernels.contains("vectors") && kernels.contains("window_boxes"));
}

}  // namespace
