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

}  // namespace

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
  NDCUDA_ADD("scatter_add_rows", 3, scatter_add(y, picks, a, 0));
  NDCUDA_ADD("histogram", 1, auto counts = histogram(a, 256, 0, 1));
  NDCUDA_ADD("filter", 1.5, auto kept = filter(a, a < 0.5));
  NDCUDA_ADD("rand", 1, y = nd::random::rand<float>(a.shape()));
  NDCUDA_ADD("randn", 1, y = nd::random::randn<float>(a.shape()));
}

#undef NDCUDA_ADD

}  // namespace bench
