// A program whose shapes vary must compile few kernels. Planning needs no GPU and no memory.
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "support/offline_kernels.hpp"

namespace {

using pretended_matrix = nd::ndview<float, 2, nd::space::host>;

/// Its memory ends on a whole vector, as the library's own does.
pretended_matrix matrix_at(std::intptr_t place, std::int64_t rows, std::int64_t columns) {
  using namespace nd::detail;
  const std::int64_t padded = (rows * columns + 3) / 4 * 4;
  const std::int64_t shape[] = {rows, columns};
  auto* const data = reinterpret_cast<float*>(place << 44);
  return access::make_view<pretended_matrix>(
      borrow(memory_kind::host, data, dense_layout({&padded, 1}), dtype::float32, nullptr), data,
      dense_layout(shape));
}

/// Over 2,000 shapes with log-uniform extents. A fold that is unrolled has its extent compiled in,
/// and is left aside.
template <class Statement>
std::size_t kernels_for(bool folds, const Statement& statement) {
  using namespace nd::detail;
  constexpr std::int64_t most_elements = 1 << 28;
  std::mt19937_64 random(1);
  const auto draw = [&] {
    return 2 + std::llround(std::exp2(24 * 0x1p-64 * static_cast<double>(random())));
  };
  std::set<std::vector<std::uint64_t>> keys;
  for (int shapes = 0; shapes < 2000;) {
    const std::int64_t rows = draw();
    const std::int64_t columns = draw();
    if (rows * columns > most_elements) continue;
    ++shapes;
    bool has_fold = false;
    std::set<std::vector<std::uint64_t>> own_keys;
    for_each_gpu_job(node_as<float>(statement(matrix_at(1, rows, columns))), [&](const job& work) {
      list<std::uint64_t> key;
      append_kernel_key(key, work, make_plan(work, h100));
      own_keys.emplace(key.begin(), key.end());
      has_fold = has_fold || work.fold_count > 0;
    });
    if (has_fold == folds) keys.merge(own_keys);
  }
  EXPECT_FALSE(keys.empty());
  return keys.size();
}

constexpr std::size_t kernel_limit = 16;
constexpr std::size_t softmax_kernel_limit = 24;

TEST(KernelCounts, OfASoftmax) {
  const auto softmax = [](const pretended_matrix& a) {
    const auto e = nd::exp(a - nd::amax(a, 1, nd::keep_dims));
    return e / nd::sum(e, 1, nd::keep_dims);
  };
  EXPECT_LE(kernels_for(true, softmax), softmax_kernel_limit);
}

TEST(KernelCounts, OfSumsAndRunningSums) {
  for (const int axis : {0, 1}) {
    SCOPED_TRACE(axis);
    EXPECT_LE(kernels_for(true, [&](const auto& a) { return nd::sum(a, axis); }), kernel_limit);
    EXPECT_LE(kernels_for(true, [&](const auto& a) { return nd::cumsum(a, axis); }), kernel_limit);
  }
}

TEST(KernelCounts, OfATranspose) {
  EXPECT_LE(kernels_for(false, [](const auto& a) { return nd::transpose(a); }), kernel_limit);
}

TEST(KernelCounts, OfBroadcasts) {
  const auto plus_row = [](const auto& a) { return a + matrix_at(2, 1, a.shape()[1]); };
  const auto plus_column = [](const auto& a) { return a + matrix_at(2, a.shape()[0], 1); };
  EXPECT_LE(kernels_for(false, plus_row), kernel_limit);
  EXPECT_LE(kernels_for(false, plus_column), kernel_limit);
}

TEST(KernelCounts, OfACropAndAStencil) {
  const auto low = nd::range(0, -2);
  const auto mid = nd::range(1, -1);
  const auto high = nd::range(2, nd::none);
  const auto stencil = [&](const auto& u) {
    return 0.25 * (nd::view(u, low, mid) + nd::view(u, high, mid) + nd::view(u, mid, low) +
                   nd::view(u, mid, high));
  };
  EXPECT_LE(kernels_for(false, [&](const auto& a) { return nd::view(a, mid, mid); }), kernel_limit);
  EXPECT_LE(kernels_for(false, stencil), kernel_limit);
}

}  // namespace
