// A Python extension whose functions take PyTorch, CuPy, JAX and NumPy arrays with no copy.
//
//     x = torch.rand(1080, 1920, device="cuda")
//     image_ops.brighten(x[:540], 1.5)
//     y = torch.from_dlpack(image_ops.edges(x))
#include <ndcuda/nanobind.hpp>
#include <ndcuda/ndcuda.hpp>

namespace nb = nanobind;
namespace nd = ndcuda;

namespace {

template <class Space>
auto edges(const nd::ndview<const float, 2, Space>& u) {
  const auto mid = nd::range(1, -1);
  const auto dx = nd::view(u, mid, nd::range(2, nd::none)) - nd::view(u, mid, nd::range(0, -2));
  const auto dy = nd::view(u, nd::range(2, nd::none), mid) - nd::view(u, nd::range(0, -2), mid);
  return nd::sqrt(dx * dx + dy * dy);
}

void brighten(const nd::any_view& image, float gain) {
  image.visit<float, double>(nd::ranks<2, 3>, [gain](const auto& pixels) { pixels *= gain; });
}

}  // namespace

NB_MODULE(image_ops, module) {
  module.def("edges", &edges<nd::space::device>, nb::arg("image"), "The size of the gradient.");
  module.def("edges", &edges<nd::space::host>, nb::arg("image"));
  module.def("brighten", &brighten, nb::arg("image"), nb::arg("gain"), "Scales it in place.");
}
