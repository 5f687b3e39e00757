// Sorting, against direct calls of CUB with its memory ready.
#include "report.hpp"

#ifdef NDCUDA_BENCH_CUB_ARCHITECTURE

#include <cstdint>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "base/text.hpp"
#include "cases/timing.hpp"
#include "cub_row_sorts.hpp"
#include "cuda/device.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/sort.hpp"
#include "ndcuda/timing.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

constexpr int sorted_elements = 1 << 26;

/// Hashed positions, of both signs.
template <class T>
nd::device_ndarray<T, 2> scrambled(std::int64_t rows, std::int64_t columns) {
  auto bits = nd::cast<std::uint64_t>(nd::arange<std::int64_t>(1, rows * columns + 1));
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15UL;
  return nd::reshape_view(nd::cast<std::int64_t>(bits) >> (sizeof(T) == 8 ? 0 : 32),
                          {rows, columns});
}

double seconds_of(const std::function<void()>& work) {
  return nd::measure(work, {.samples = 3}).seconds;
}

/// Makes a call of CUB ready to repeat: `call(scratch, bytes, stream)`.
template <class Call>
std::function<void()> with_scratch(const Call& call) {
  const auto run = [call](void* scratch, std::size_t& bytes) {
    nd::detail::check_cuda(call(scratch, bytes, nd::stream::current().native_handle()), "CUB");
  };
  std::size_t bytes = 0;
  run(nullptr, bytes);
  return [=, scratch = nd::device_ndarray<std::uint8_t, 1>::from_shape({bytes})]() mutable {
    run(scratch.data(), bytes);
  };
}

measurement compare_sorts(const std::string& label, const std::function<void()>& own,
                          const std::function<void()>& cub, double target) {
  const auto [theirs, ours] =
      medians_in_turn([&] { return seconds_of(cub); }, [&] { return seconds_of(own); });
  return compare_times(label, ours, theirs, target, microseconds);
}

/// Leaves out the routines that cannot take the rows, or would take seconds.
bool suits(cub_routine routine, int rows, int length) {
  switch (routine) {
    case cub_routine::segmented_sort:
      return rows >= 64;
    case cub_routine::segmented_radix_sort:
      return rows >= 64 && length >= 1000;
    case cub_routine::radix_sort_of_each_row:
      return rows <= 1024;
    case cub_routine::merge_sort_on_chip:
      return length <= longest_on_chip;
    case cub_routine::radix_sort_on_chip:
      return length >= 128 && length <= longest_on_chip;
  }
  return false;
}

measurement compare_with_best_routine(int length, bool wants_order) {
  const int rows = sorted_elements / length;
  const auto input = scrambled<float>(rows, length);
  const nd::device_ndarray<int, 1> offsets = nd::arange<int>(rows + 1) * length;
  const nd::device_ndarray<int, 2> positions =
      nd::broadcast(nd::arange<int>(length), {rows, length});
  auto output = nd::device_ndarray<float, 2>::from_shape(input.shape());
  auto order = nd::device_ndarray<int, 2>::from_shape(input.shape());
  const cub_rows job = {.rows = rows,
                        .length = length,
                        .offsets = offsets.data(),
                        .input = input.data(),
                        .output = output.data(),
                        .positions = positions.data(),
                        .order = wants_order ? order.data() : nullptr};

  std::function<void()> best;
  const char* best_name = "";
  double best_seconds = std::numeric_limits<double>::infinity();
  for (const auto& [routine, name] : cub_routines) {
    if (!suits(routine, rows, length)) continue;
    const auto call = with_scratch([&, which = routine](void* scratch, auto& bytes, auto on) {
      return cub_sort_rows(which, job, scratch, bytes, on);
    });
    const double seconds = seconds_of(call);
    // DeviceSegmentedSort is not stable, so only the elements that the indices pick must agree.
    const bool agrees = wants_order ? nd::all(nd::take_along_axis(input, order, 1) ==
                                              nd::take_along_axis(input, nd::argsort(input), 1))
                                          .item()
                                    : nd::all(nd::sort(input) == output).item();
    if (!agrees) throw std::runtime_error(nd::detail::text("the sort differs from ", name, "'s"));
    if (seconds >= best_seconds) continue;
    best = call;
    best_name = name;
    best_seconds = seconds;
  }
  const auto own = [&] { wants_order ? void(nd::argsort(input)) : void(nd::sort(input)); };
  return compare_sorts(best_name, own, best, 1.1);
}

template <class T>
using sort_call = std::function<void(const nd::device_ndarray<T, 2>&)>;

template <class T>
measurement compare_with_one_row(int rows, const sort_call<T>& own, double target) {
  const auto input = scrambled<T>(rows, sorted_elements / rows);
  auto output = nd::device_ndarray<T, 1>::from_shape({input.size()});
  const auto cub = with_scratch([&](void* scratch, auto& bytes, auto on) {
    return cub_sort_vector(input.data(), output.data(), sorted_elements, scratch, bytes, on);
  });
  cub();
  if (!nd::all(nd::sort(input, nd::none) == output)) throw std::runtime_error("the sorts differ");
  return compare_sorts(
      nd::detail::text(nd::detail::int_span(input.shape())), [&] { own(input); }, cub, target);
}

template <class T = float>
void add_sort_row(const std::string& name, int rows, double target,
                  const std::type_identity_t<sort_call<T>>& own) {
  add_row({"Sorting, against CUB's sort of as many keys in one row", true}, "sort/" + name,
          [=] { return compare_with_one_row<T>(rows, own, target); });
}

}  // namespace

void add_sort_rows() {
  if (nd::gpu_available() &&
      nd::detail::architecture_of(nd::detail::current_device()) < NDCUDA_BENCH_CUB_ARCHITECTURE) {
    return;
  }
  for (const bool wants_order : {false, true}) {
    for (const int length : {2,       3,       16,        17,      33,
                             100,     128,     600,       1024,    2100,
                             4096,    6000,    16'384,    17'000,  1 << 16,
                             100'003, 1 << 20, 3'000'001, 1 << 23, sorted_elements}) {
      add_row({"Sorting rows, against the best of CUB's routines for their length", true},
              nd::detail::text("sort/", wants_order ? "argsort_" : "", "rows_of_", length),
              [=] { return compare_with_best_routine(length, wants_order); });
    }
  }

  const auto sort = [](const auto& a) { return nd::sort(a); };
  add_sort_row<std::int32_t>("int32", 1, 1.1, sort);
  add_sort_row<double>("float64", 1, 1.1, sort);
  add_sort_row("columns", 8192, 1.1, [](const auto& a) { return nd::sort(a, 0); });
  add_sort_row("top_100", 1, 1, [](const auto& a) { return nd::topk(a, 100); });
  add_sort_row("top_50_rows_of_32768", sorted_elements >> 15, 1,
               [](const auto& a) { return nd::topk(a, 50); });
  add_sort_row("top_4_rows_of_512", sorted_elements >> 9, 1,
               [](const auto& a) { return nd::topk(a, 4); });
  add_sort_row("unique", 1, 2.5, [](const auto& a) { return nd::unique(a); });
}

}  // namespace bench

#else

void bench::add_sort_rows() {}

#endif
