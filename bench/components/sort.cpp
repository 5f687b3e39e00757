// Sorting, against one direct call of CUB's radix sort on as many elements, with its memory ready.
#include "ndcuda/sort.hpp"

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#include "base/text.hpp"
#include "cases/timing.hpp"
#include "cuda/device.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/timing.hpp"
#include "report.hpp"
#include "sort/cub_sorts.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;
using nd::detail::cub_key;

constexpr std::int64_t sorted_elements = std::int64_t{1} << 26;

/// Hashed positions, of both signs.
template <class T>
nd::device_ndarray<T, 2> scrambled(std::int64_t rows, std::int64_t columns) {
  auto bits = nd::cast<std::uint64_t>(nd::arange<std::int64_t>(1, rows * columns + 1));
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15UL;
  return nd::reshape_view(nd::cast<std::int64_t>(bits) >> (sizeof(T) == 8 ? 0 : 32),
                          {rows, columns});
}

template <class T>
using sort_call = std::function<void(const nd::device_ndarray<T, 2>&)>;

template <class T>
measurement compare_with_cub(cub_key type, std::int64_t rows, const sort_call<T>& own,
                             double target) {
  const auto input = scrambled<T>(rows, sorted_elements / rows);
  auto output = nd::device_ndarray<T, 1>::from_shape({input.size()});
  std::size_t bytes = 0;
  const auto call_cub = [&](void* scratch) {
    nd::detail::check_cuda(
        nd::detail::cub_sort_keys(scratch, bytes, type, input.data(), output.data(), input.size(),
                                  nd::stream::current().native_handle()),
        "CUB");
  };
  call_cub(nullptr);
  auto scratch = nd::device_ndarray<std::uint8_t, 1>::from_shape({bytes});
  call_cub(scratch.data());
  if (!nd::all(nd::sort(input, nd::none) == output)) throw std::runtime_error("the sorts differ");

  const auto [theirs, ours] = medians_in_turn(
      [&] { return nd::measure([&] { call_cub(scratch.data()); }, {.samples = 3}).seconds; },
      [&] { return nd::measure([&] { own(input); }, {.samples = 3}).seconds; });
  return compare_times(nd::detail::text(nd::detail::int_span(input.shape())), ours, theirs, target,
                       microseconds);
}

template <class T>
void add_sort_row(const std::string& name, cub_key type, std::int64_t rows, double target,
                  const sort_call<T>& own) {
  add_row({"Sorting, against CUB's sort of as many keys in one row", true}, "sort/" + name,
          [=] { return compare_with_cub<T>(type, rows, own, target); });
}

}  // namespace

void add_sort_rows() {
  if (!nd::detail::can_sort_on_gpu()) return;
  const auto sort = [](const auto& a) { return nd::sort(a); };
  const auto argsort = [](const auto& a) { return nd::argsort(a); };
  add_sort_row<float>("float32", cub_key::float32, 1, 1.25, sort);
  add_sort_row<std::int32_t>("int32", cub_key::int32, 1, 1.25, sort);
  add_sort_row<double>("float64", cub_key::float64, 1, 1.25, sort);

  // These move indices too, or take more passes than the baseline.
  const auto add_floats = [](const std::string& name, std::int64_t rows, double target,
                             const sort_call<float>& own) {
    add_sort_row<float>(name, cub_key::float32, rows, target, own);
  };
  add_floats("argsort", 1, 2.5, argsort);
  for (const int bits : {1, 4, 7, 10, 12, 16, 20, 21, 22, 23}) {
    add_floats("rows_of_" + std::to_string(1 << bits), sorted_elements >> bits, 2.5, sort);
  }
  add_floats("argsort_rows_of_1024", sorted_elements >> 10, 2.5, argsort);
  add_floats("argsort_rows_of_65536", sorted_elements >> 16, 2.5, argsort);
  add_floats("columns", 8192, 2.5, [](const auto& a) { return nd::sort(a, 0); });
  add_floats("top_100", 1, 1, [](const auto& a) { return nd::topk(a, 100); });
  add_floats("top_50_rows_of_32768", sorted_elements >> 15, 1,
             [](const auto& a) { return nd::topk(a, 50); });
  add_floats("top_4_rows_of_512", sorted_elements >> 9, 1,
             [](const auto& a) { return nd::topk(a, 4); });
  add_floats("unique", 1, 2.5, [](const auto& a) { return nd::unique(a); });
}

}  // namespace bench
