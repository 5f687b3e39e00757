// The extension through which the Python tests see the library.
#include <cuda_runtime_api.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "ndcuda/nanobind.hpp"
#include "ndcuda/ndcuda.hpp"
#include "ndcuda/npy.hpp"

namespace nb = nanobind;
namespace nd = ndcuda;

namespace {

using nd::space::device, nd::space::host;

/// Holds a stream back for long enough that any missing order shows.
void delay(cudaStream_t stream) {
  const auto sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
  if (cudaLaunchHostFunc(stream, sleep, nullptr) != cudaSuccess) throw nd::error("cannot delay");
}

void delay_current() { delay(nd::stream::current().native_handle()); }

/// 0, 1, 2 ... as a 3 by 4 matrix.
template <class Space>
nd::ndarray<float, 2, Space> counting() {
  return nd::reshape_view(nd::arange<float>(12), {3, 4});
}

template <class... T>
void resave(const std::string& from, const std::string& to, nd::detail::type_list<T...>) {
  const auto resave_as = [&]<class U>() {
    if constexpr (!std::is_same_v<U, nd::bfloat16>) {
      if (nd::inspect_npy(from).type == nd::dtype_of<U>) {
        nd::dump_npy(to, nd::load_npy<U, 3, host>(from));
      }
    }
  };
  (resave_as.template operator()<T>(), ...);
}

void bind_arguments(nb::module_& module) {
  module.def("describe", [](const nd::any_view& a) {
    nb::dict facts;
    facts["ptr"] = reinterpret_cast<std::uintptr_t>(a.data());
    facts["shape"] = std::vector(a.shape().begin(), a.shape().end());
    facts["strides"] = std::vector(a.strides().begin(), a.strides().end());
    facts["dtype"] = nd::name_of(a.dtype());
    facts["device"] = a.device();
    facts["readonly"] = a.readonly();
    return facts;
  });
  module.def("same", [](const nd::any_view& a) { return a; });
  module.def("increment", [](const nd::any_view& a) {
    a.visit<float>(nd::ranks<0, 1, 2>, [](const auto& typed) { typed += 1; });
  });
  module.def("fill_host", [](const nd::host_view<float, 2>& a, float value) { a = value; });
  module.def("twice_host", [](const nd::host_view<const float, 2>& a) { return a + a; });
  module.def("twice_at_any_rank", [](const nd::host_view<const float>& a) { return a + a; });
  module.def("twice_device", [](const nd::device_view<const float, 2>& a) { return a + a; });

  module.def("overloaded", [](const nd::host_view<float, 1>&, double) { return "float32"; });
  module.def("overloaded", [](const nd::host_view<double, 1>&, double) { return "float64"; });
  module.def(
      "scalar_first", [](double, const nd::host_view<float, 1>&) { return "float32"; }, nb::arg(),
      nb::arg().noconvert());
  module.def(
      "scalar_first", [](double, const nd::host_view<double, 1>&) { return "float64"; }, nb::arg(),
      nb::arg().noconvert());
  module.def("fill_each", [](const std::vector<nd::host_view<float, 1>>& views) {
    for (const auto& each : views) each = 7;
  });
  module.def(
      "size_or_none", [](const std::optional<nd::any_view>& a) { return a ? a->size() : -1; },
      nb::arg().none());
  module.def("cast_size", [](nb::handle a) { return nb::cast<nd::host_view<float, 1>>(a).size(); });
}

void bind_streams(nb::module_& module) {
  module.def("delay", [](std::uintptr_t stream) { delay(reinterpret_cast<cudaStream_t>(stream)); });
  module.def("stream_of_call", [](const nd::any_view&) {
    return reinterpret_cast<std::uintptr_t>(nd::stream::current().native_handle());
  });
  module.def("slow_add",
             [](const nd::device_view<float, 2>& to, const nd::device_view<const float, 2>& from) {
               delay_current();
               to += from;
             });
  module.def("slow_increment_aside", [](const nd::device_view<float, 2>& a) {
    const nd::stream side;
    const nd::stream_scope scope(side);
    delay_current();
    a += 1;
  });
  module.def("slow_full", [](float value) {
    const nd::stream side;
    const nd::stream_scope scope(side);
    auto result = nd::device_ndarray<float, 2>::from_shape({3, 4});
    delay_current();
    result = value;
    return result;
  });
  module.def("full", [](float value) { return nd::full({3, 4}, value); });
}

void bind_threads(nb::module_& module) {
  static nd::any_view kept;
  module.def("keep", [](const nd::any_view& a) { kept = a; });
  module.def("drop_on_worker", [] { std::thread([] { kept = {}; }).join(); });
}

void bind_results(nb::module_& module) {
  module.def("counting_host", &counting<host>);
  module.def("counting_device", &counting<device>);
  module.def("counting_pinned", &counting<nd::space::pinned>);
  module.def("counting_managed", &counting<nd::space::managed>);
  module.def("as_bfloat16",
             [](const nd::device_view<const float, 2>& a) { return nd::cast<nd::bfloat16>(a); });
  module.def("flipped", [](const nd::any_view& a) {
    return a.visit<float>(nd::ranks<2>,
                          [](const auto& typed) { return nd::any_view(nd::flip(typed, 0)); });
  });
  module.def("constant", [](const nd::any_view& a) {
    return a.visit<const float>(nd::ranks<2>,
                                [](const auto& typed) { return nd::any_view(typed); });
  });
  module.def("without_storage", [] { return nd::host_ndarray<float, 2>(); });
}

void bind_files(nb::module_& module) {
  module.def("resave", [](const std::string& from, const std::string& to) {
    resave(from, to, nd::detail::element_types{});
  });
  module.def("load_scalar",
             [](const std::string& path) { return nd::load_npy<double, 0, host>(path); });
  module.def("load_as_complex", [](const std::string& path) {
    return nd::load_npy<std::complex<double>, 3, host>(path, nd::convert);
  });
  module.def("dump", [](const std::string& path, const nd::any_view& a) {
    a.visit<const double>(nd::ranks<0, 1, 2, 16>,
                          [&](const auto& typed) { nd::dump_npy(path, typed); });
  });
}

}  // namespace

NB_MODULE(ndcuda_probe, module) {
  module.def("gpu_available", &nd::gpu_available);
  module.def("synchronize", &nd::synchronize);
  module.def("bytes_in_use", [] { return nd::stats().bytes_in_use; });
  bind_arguments(module);
  bind_streams(module);
  bind_threads(module);
  bind_results(module);
  bind_files(module);
}
