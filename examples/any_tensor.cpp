// One function that takes a CPU or a GPU tensor from any DLPack producer, and picks the routine.
#include <cstdio>
#include <exception>
#include <iostream>

#include <ndcuda/dlpack.hpp>
#include <ndcuda/ndcuda.hpp>

namespace nd = ndcuda;

namespace {

void rectify_on_cpu(const nd::host_view<float, 2>& x) {
  for (float& value : x) value = value < 0 ? 0 : value;
}

void rectify_on_gpu(const nd::device_view<float, 2>& x) { x = nd::maximum(x, 0); }

/// Takes ownership of the tensor. `as` throws if it is not a writable float32 matrix.
void rectify(DLManagedTensorVersioned* tensor) {
  const nd::any_view x = nd::from_dlpack(tensor);
  if (x.is_device_accessible()) {
    rectify_on_gpu(x.as<float, 2, nd::space::device>());
  } else {
    rectify_on_cpu(x.as<float, 2, nd::space::host>());
  }
}

/// Where one body suits every case, `visit` does the choosing.
void print(const nd::any_view& x) {
  std::cout << nd::name_of(x.dtype()) << " on the " << (x.is_device_accessible() ? "GPU" : "CPU");
  x.visit<const float, const double>(nd::ranks<1, 2>, [](const auto& typed) {
    std::cout << ":\n" << typed << '\n';
  });
}

template <class Space>
bool run() {
  nd::ndarray<float, 2, Space> a = {{1, -2, 3}, {-4, 5, -6}};
  rectify(nd::to_dlpack(nd::view(a, nd::all(), nd::range(0, 2))).release());
  print(a);
  const nd::host_ndarray<float, 2> result = nd::to_host(a);
  return result(0, 1) == 0 && result(1, 0) == 0 && result(1, 2) == -6;
}

}  // namespace

int main() try {
  return run<nd::space::host>() && (!nd::gpu_available() || run<nd::space::device>()) ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "any_tensor: %s\n", problem.what());
  return 1;
}
