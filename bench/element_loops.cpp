// Loops over single elements, against the same loops on xtensor's containers. This file is compiled
// twice: at -O3, and with NDCUDA_BENCH_SCALAR at -O2 without vectorisation.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>

#if __has_include(<xtensor/containers/xarray.hpp>)
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#else
#include <xtensor/xarray.hpp>
#include <xtensor/xtensor.hpp>
#endif

#include "cases/timing.hpp"
#include "ndcuda/ndcuda.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

// Each loop reads `a` and `b`, which are n by n, and leaves its result in `c`.

#define NDCUDA_LOOP(loop)                                                              \
  struct loop {                                                                        \
    static constexpr const char* name = #loop;                                         \
    template <class M>                                                                 \
    static void run(M& a, M& b, M& c, std::size_t n);                                  \
  };                                                                                   \
  template <class M>                                                                   \
  [[gnu::noinline]] void loop::run([[maybe_unused]] M& a, [[maybe_unused]] M& b, M& c, \
                                   [[maybe_unused]] std::size_t n)

NDCUDA_LOOP(triad) {
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) c(i, j) = a(i, j) + 2.5 * b(i, j);
  }
}

NDCUDA_LOOP(stencil) {
  for (std::size_t i = 1; i < n - 1; ++i) {
    for (std::size_t j = 1; j < n - 1; ++j)
      c(i, j) = 0.25 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1));
  }
}

NDCUDA_LOOP(dot) {
  double total = 0;
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) total += a(i, j) * b(i, j);
  }
  c(0, 0) = total;
}

NDCUDA_LOOP(branch) {
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      if (a(i, j) > 10) c(i, j) = b(i, j);
    }
  }
}

NDCUDA_LOOP(range_for) {
  for (double& x : c) x = 1 - x;
}

NDCUDA_LOOP(transform) {
  std::transform(a.begin(), a.end(), b.begin(), c.begin(),
                 [](double x, double y) { return x * y; });
}

NDCUDA_LOOP(sort) {
  std::copy(a.begin(), a.end(), c.begin());
  std::sort(c.begin(), c.end());
}

NDCUDA_LOOP(lazy_sum) {
  const auto e = a + 2.5 * b;
  c(0, 0) = std::accumulate(e.begin(), e.end(), 0.0);
}

#undef NDCUDA_LOOP

template <class Loop>
struct through_accessors {
  static constexpr const char* name = Loop::name;
  template <class M>
  static void run(M& a, M& b, M& c, std::size_t n) {
    if constexpr (nd::operand<M>) {
      auto x = nd::accessor<2>(a), y = nd::accessor<2>(b), z = nd::accessor<2>(c);
      Loop::run(x, y, z, n);
    } else {
      Loop::run(a, b, c, n);
    }
  }
};

template <class M>
struct loop_arrays {
  explicit loop_arrays(std::size_t n) : a(M::from_shape({n, n})), b(a), c(a) {
    std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): the same data in every run
    for (M* each : {&a, &b, &c})
      std::generate(each->begin(), each->end(), [&] { return random() % 1000; });
  }
  M a, b, c;
};

template <class Loop, class Ours, class Theirs>
measurement measure_loop(std::size_t n, std::optional<double> target) {
  loop_arrays<Ours> ours(n);
  loop_arrays<Theirs> theirs(n);
  // A real program has run statements on its arrays, and has expressions that are still to be used.
  ours.c = ours.c + 0 * ours.a;
  const auto pending = nd::eval(ours.a) + 1;

  const auto seconds_of = [n](auto& on) {
    return wall_seconds([&] { Loop::run(on.a, on.b, on.c, n); });
  };
  double seconds = std::numeric_limits<double>::infinity();
  double baseline = seconds;
  int turns = 0;
  for (double spent = 0; turns < 3 || spent < 0.02; ++turns) {
    seconds = std::min(seconds, seconds_of(ours));
    baseline = std::min(baseline, seconds_of(theirs));
    spent += seconds + baseline;
  }
  if (!std::equal(ours.c.cbegin(), ours.c.cend(), theirs.c.cbegin()))
    throw std::runtime_error("the two loops disagree");
  measurement found = compare_times(std::to_string(n) + " x " + std::to_string(n), seconds,
                                    baseline, target.value_or(0), microseconds);
  if (!target) found.met_target.reset();
  return found;
}

/// One size fits the second cache, and one does not.
template <class Loop>
void add_loop(const std::string& group, const std::string& title, std::optional<double> target) {
  constexpr std::size_t any = nd::dynamic_rank;
  using fixed = xt::xtensor<double, 2>;
  using dynamic = xt::xarray<double>;
  const auto add = [&](const char* kind, bool needs_gpu, auto* measure) {
    for (const std::size_t n : {120U, 1500U}) {
      add_row({title + (needs_gpu ? ", managed" : ", host"), needs_gpu},
              group + "/" + Loop::name + "_" + kind + (n < 1000 ? "_small" : ""),
              [=] { return measure(n, target); });
    }
  };
  add("host_2", false, &measure_loop<Loop, nd::host_ndarray<double, 2>, fixed>);
  add("host_any", false, &measure_loop<Loop, nd::host_ndarray<double, any>, dynamic>);
  add("managed_2", true, &measure_loop<Loop, nd::managed_ndarray<double, 2>, fixed>);
  add("managed_any", true, &measure_loop<Loop, nd::managed_ndarray<double, any>, dynamic>);
}

template <class... Loops>
void add_loops(const std::string& group, const std::string& title, std::optional<double> target) {
  (add_loop<Loops>(group, title, target), ...);
}

}  // namespace

#ifdef NDCUDA_BENCH_SCALAR
void add_scalar_element_loop_rows() {
  add_loops<triad, stencil, dot, branch>("elements/scalar", "a(i, j) without vectorisation", 1.2);
  add_loops<range_for, transform, sort, lazy_sum>("elements/iterators",
                                                  "Iterators without vectorisation", {});
}
#else
void add_element_loop_rows() {
  add_scalar_element_loop_rows();
  add_loops<triad, stencil>("elements/O3", "a(i, j) at -O3", {});
  add_loops<through_accessors<triad>, through_accessors<stencil>>("elements/accessor",
                                                                  "nd::accessor at -O3", 1.0);
}
#endif

}  // namespace bench
