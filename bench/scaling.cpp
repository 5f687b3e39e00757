// How the time of three statements grows with the size of their inputs.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "cases/cases.hpp"
#include "cases/timing.hpp"
#include "ndcuda/ndcuda.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

constexpr index least_bytes = index{1} << 10;
constexpr index most_bytes = index{16} << 30;

// The inputs are too large to come from the CPU, so they repeat a scrambled run of values in
// [-1, 1], which the GPU computes. A whole run adds up to zero.
constexpr index scaling_period = 10007;

template <class Position>
auto scrambled(const Position& position) {
  constexpr index middle = scaling_period / 2;
  return (position * 7919 % scaling_period - middle) * (1.0 / middle);
}

nd::device_ndarray<float, 1> scrambled_vector(index first, index count) {
  return nd::cast<float>(scrambled(nd::arange<index>(first, first + count)));
}

void expect_near(double found, double expected, double tolerance = 1e-6) {
  if (std::abs(found - expected) <= tolerance) return;
  throw std::runtime_error("found " + std::to_string(found) + " in place of " +
                           std::to_string(expected));
}

/// Each call makes a new result, as a call of PyTorch does.
template <class Statement>
measurement time_new_results(const shape_list& shape, index bytes, const Statement& statement) {
  const auto time =
      nd::measure([&] { static_cast<void>(nd::eval(statement())); }, {bytes, batches});
  return {time,
          bench::to_text(shape),
          {{"us", 1e6 * time.seconds}, {"share", time.share_of_copy, 3}},
          true};
}

measurement scale_add(index count) {
  const auto a = scrambled_vector(0, count);
  const auto b = scrambled_vector(1, count);
  for (const auto y = nd::eval(a + b); const index i : {index{0}, count / 3, count - 1}) {
    expect_near(nd::view(y, i).item(), scrambled(i) + scrambled(i + 1));
  }
  return time_new_results({count}, 3 * count * index{sizeof(float)}, [&] { return a + b; });
}

measurement scale_transpose(index count) {
  const index rows = index{1} << (std::ilogb(static_cast<double>(count)) / 2);
  const index columns = count / rows;
  const auto elements = scrambled_vector(0, count);
  const auto m = nd::reshape_view(elements, {rows, columns});
  for (const auto y = nd::eval(nd::transpose(m));
       const index i : {index{1}, count / 3, count - 2}) {
    expect_near(nd::view(y, i % columns, i / columns).item(), scrambled(i));
  }
  return time_new_results({rows, columns}, 2 * count * index{sizeof(float)},
                          [&] { return nd::transpose(m); });
}

measurement scale_sum(index count) {
  const auto a = scrambled_vector(0, count);
  double expected = 0;
  for (index i = 0; i < count % scaling_period; ++i) expected += scrambled(i);
  expect_near(nd::sum(a).item(), expected, 1e-5 + 1e-6 * std::sqrt(static_cast<double>(count)));
  return time_new_results({count}, count * index{sizeof(float)}, [&] { return nd::sum(a); });
}

void add_sizes(const std::string& name, int arrays, measurement (*measure_at)(index count)) {
  const table heading = {"Time by the bytes of one input", true};
  // Room for one more array is left free.
  const index fitting =
      nd::gpu_available() ? nd::device(0).properties().memory_bytes / (arrays + 1) : most_bytes;
  for (index bytes = least_bytes; bytes <= std::min(fitting, most_bytes); bytes *= 2) {
    add_row(heading, "scaling/" + name + "/" + std::to_string(bytes), [=] {
      const measurement found = measure_at(bytes / index{sizeof(float)});
      nd::trim();
      return found;
    });
  }
}

}  // namespace

void add_scaling_rows() {
  add_sizes("add", 3, scale_add);
  add_sizes("transpose", 2, scale_transpose);
  add_sizes("sum_all", 1, scale_sum);
}

}  // namespace bench
