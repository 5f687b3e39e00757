// Makes one call of each kind for NDCUDA_PROFILE, and prints the lines that the table should name.
#include <cstdio>
#include <string_view>

#include "ndcuda/kernel.hpp"
#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

#define AT(label, ...)                                       \
  do {                                                       \
    __VA_ARGS__;                                             \
    std::printf("%s at profiled.cpp:%d\n", label, __LINE__); \
  } while (false)

namespace {

template <class Space>
void run_statements(int side) {
  nd::ndarray<float, 2, Space> a = nd::ones<float>({side, side});
  auto b = a;
  for (int i = 0; i < 3; ++i) AT("math", b = nd::sqrt(a) * 2 + (a - b) * b);
  for (int i = 1; i <= 4; ++i) AT("rows", nd::view(b, nd::range(0, i)) += 1);
  AT("overlap", b = nd::transpose(b));
  AT("item", static_cast<void>(nd::sum(a).item()));
}

void run_on_gpu() {
  run_statements<nd::space::device>(4096);
  nd::device_ndarray<int, 1> a = nd::arange<int>(1000);
  const nd::kernel<void(int*)> clear(nd::program("__global__ void clear(int* a) { *a = 0; }"),
                                     "clear");
  AT("kernel", nd::launch(nd::launch_config::covering(1, 1), clear, a));
  AT("copy", static_cast<void>(nd::to_host(a)));
  const nd::graph step = nd::capture([&] { AT("recorded", a *= 2); });
  for (int i = 0; i < 500; ++i) step.launch();
  AT("synchronize", nd::synchronize());
}

/// Each formula is different.
void run_many_statements() {
  nd::host_ndarray<int, 1> a = {1};
  for (int bits = 0; bits < 1 << 14; ++bits) {
    nd::expr<int, 1, nd::space::host> value = a;
    for (int bit = 0; bit < 14; ++bit) value = (bits >> bit & 1) != 0 ? value + 1 : value - 1;
    a = value;
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view scenario = count > 1 ? arguments[1] : "";
  try {
    if (scenario == "host") run_statements<nd::space::host>(64);
    if (scenario == "gpu") run_on_gpu();
    if (scenario == "many") run_many_statements();
  } catch (const nd::error& failure) {
    std::puts(failure.what());
  }
}
