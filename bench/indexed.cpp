// Indexing, joining and random numbers, as a share of copy speed. The tests check their results.
#include <cstdint>
#include <functional>
#include <string>

#include "cases/timing.hpp"
#include "ndcuda/ndcuda.hpp"
#include "report.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;

struct indexed_operands {
  static constexpr std::int64_t side = 8192;

  nd::device_ndarray<float, 2> a = nd::random::rand<float>({side, side});
  nd::device_ndarray<int, 1> picks = nd::random::randint<int>({side}, 0, side);
  nd::device_ndarray<float, 2> window = nd::random::rand<float>({5, 5});
  nd::device_ndarray<float, 2> result = a;
};

/// `passes` counts how often the statement must move an array's worth of bytes.
void add_indexed(const std::string& name, const char* statement, double passes,
                 const std::function<void(indexed_operands&)>& run) {
  const table heading = {"Indexed statements on (8192, 8192) floats, as a share of copy speed",
                         true};
  add_row(heading, "indexed/" + name, [=] {
    indexed_operands operands;
    const auto bytes =
        static_cast<std::int64_t>(passes * 4 * static_cast<double>(operands.a.size()));
    const auto time = nd::measure([&] { run(operands); }, {.bytes = bytes, .samples = batches});
    return measurement{
        time, statement, {{"us", 1e6 * time.seconds, 0}, {"share", time.share_of_copy}}, {}};
  });
}

/// About 240 MB of items in rows of a given length, which is odd in most cases.
template <class T>
struct ragged_operands {
  explicit ragged_operands(std::int64_t width)
      : a(nd::cast<T>(nd::random::randint<int>(
            {240'000'000 / std::int64_t{sizeof(T)} / width | 1, width}, 0, 99))),
        rows(shuffled(a.shape()[0])),
        columns(shuffled(width)) {}

  static nd::device_ndarray<int, 1> shuffled(std::int64_t count) {
    return nd::cast<int>(nd::arange(count) * 1000003 % count);
  }

  nd::device_ndarray<T, 2> a;
  nd::device_ndarray<int, 1> rows;
  nd::device_ndarray<int, 1> columns;
  nd::device_ndarray<T, 2> result;
};

/// Each element of `a` counts as read once.
template <class T, class Run>
measurement measure_ragged(const char* statement, std::int64_t width, const Run& run) {
  ragged_operands<T> operands(width);
  run(operands);
  const std::int64_t bytes = (operands.a.size() + operands.result.size()) * std::int64_t{sizeof(T)};
  const auto time = nd::measure([&] { run(operands); }, {.bytes = bytes, .samples = batches});
  return {time, statement, {{"us", 1e6 * time.seconds, 0}, {"share", time.share_of_copy}}, {}};
}

template <class Run>
void add_ragged(const std::string& name, const char* statement, std::int64_t width, Run run) {
  const table heading = {"Indexed statements on 240 MB in ragged rows, as a share of copy speed",
                         true};
  const std::string prefix = "indexed/" + name + "_of_" + std::to_string(width);
  add_row(heading, prefix + "_u8",
          [=] { return measure_ragged<std::uint8_t>(statement, width, run); });
  add_row(heading, prefix + "_f16",
          [=] { return measure_ragged<nd::half>(statement, width, run); });
  add_row(heading, prefix + "_f32", [=] { return measure_ragged<float>(statement, width, run); });
}

}  // namespace

#define NDCUDA_ADD_RAGGED(name, width, ...)                  \
  add_ragged(name, #__VA_ARGS__, width, [](auto& operands) { \
    using namespace nd;                                      \
    auto& [a, rows, columns, y] = operands;                  \
    __VA_ARGS__;                                             \
  })

#define NDCUDA_ADD(name, passes, ...)                                      \
  add_indexed(name, #__VA_ARGS__, passes, [](indexed_operands& operands) { \
    using namespace nd;                                                    \
    auto& [a, picks, w, y] = operands;                                     \
    __VA_ARGS__;                                                           \
  })

void add_indexed_rows() {
  NDCUDA_ADD("take_rows", 2, y = take(a, picks, 0));
  NDCUDA_ADD("take_columns", 2, y = take(a, picks, 1));
  NDCUDA_ADD("roll", 2, y = roll(roll(a, 5, 0), 3, 1));
  NDCUDA_ADD("roll_transposed", 2, y = roll(transpose(a), 3, 1));
  NDCUDA_ADD("pad", 2, y = pad(a, 1));
  NDCUDA_ADD("pad_reflect", 2, y = pad(a, 3, pad_mode::reflect));
  NDCUDA_ADD("concatenate", 4, y = concatenate(xtuple(a, -a), 1));
  NDCUDA_ADD("repeat", 3, y = repeat(a, 2, 1));
  NDCUDA_ADD("convolve3", 2, y = convolve(a, eval(view(w, range(0, 3), range(0, 3)))));
  NDCUDA_ADD("convolve5", 2, y = convolve(a, w));
  NDCUDA_ADD("convolve5_same", 2, y = convolve(a, w, convolve_mode::same()));
  NDCUDA_ADD("periodic_stencil", 2,
             y = roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a);
  NDCUDA_ADD("scatter_add_rows", 3, scatter_add(y, picks, a, 0));
  NDCUDA_ADD("scatter_add_few_rows", 1, scatter_add(view(y, range(0, 4)), picks % 4, a, 0));
  NDCUDA_ADD("histogram", 1, auto counts = histogram(a, 256, 0, 1));
  NDCUDA_ADD("histogram_many_bins", 1, auto counts = histogram(a, 50000, 0, 1));
  NDCUDA_ADD("histogram_edges", 1, auto counts = histogram(a, square(nd::linspace(0., 1., 257))));
  NDCUDA_ADD("filter", 1.5, auto kept = filter(a, a < 0.5));
  NDCUDA_ADD("filter_sparse", 1.01, auto kept = filter(a, a < 0.01));
  NDCUDA_ADD("flatnonzero", 2, auto kept = flatnonzero(a < 0.5));
  NDCUDA_ADD("rand", 1, y = nd::random::rand<float>(a.shape()));
  NDCUDA_ADD("randn", 1, y = nd::random::randn<float>(a.shape()));

  for (const std::int64_t width : {8191, 101}) {
    NDCUDA_ADD_RAGGED("take_rows", width, y = take(a, rows, 0));
    NDCUDA_ADD_RAGGED("roll_rows", width, y = roll(a, 5, 0));
    NDCUDA_ADD_RAGGED("repeat_rows", width, y = repeat(a, 2, 0));
    NDCUDA_ADD_RAGGED("pad_round_rows", width, y = pad(a, 1));
  }
  for (const std::int64_t width : {8191, 101, 3}) {
    NDCUDA_ADD_RAGGED("take_in_rows", width, y = take(a, columns, 1));
    NDCUDA_ADD_RAGGED("roll_in_rows", width, y = roll(a, 1, 1));
    NDCUDA_ADD_RAGGED("repeat_in_rows", width, y = repeat(a, 3, 1));
    NDCUDA_ADD_RAGGED("tile_rows", width, y = tile(a, {1, 2}));
  }
  NDCUDA_ADD_RAGGED("pad_channels", 3, y = pad(a, {{0, 0}, {0, 1}}));
  NDCUDA_ADD_RAGGED("roll_transposed_rows", 8191, y = roll(transpose(a), 3, 1));
}

#undef NDCUDA_ADD
#undef NDCUDA_ADD_RAGGED

}  // namespace bench
