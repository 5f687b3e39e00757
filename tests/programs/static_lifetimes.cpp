// Leaves arrays, expressions, streams, graphs and queued work for static and thread-local
// destructors, some of which run after CUDA has shut down.
#include <cstdlib>
#include <optional>
#include <thread>
#include <type_traits>

#include "ndcuda/ndcuda.hpp"

namespace nd = ndcuda;

namespace {

template <class Space>
struct leftovers {
  bool fill() {
    array = nd::arange(1000);
    view.rebind(nd::flip(nd::eval(array + 1)));
    const bool is_right = nd::view(view, 0).item() == 1000;
    array += view;
    if constexpr (!std::is_same_v<Space, nd::space::host>) leave_gpu_work();
    expression = array + view;
    return is_right;
  }

  void leave_gpu_work() {
    const nd::stream_scope scope(stream.emplace());
    auto staged = nd::device_ndarray<int, 1>::from_shape(array.shape());
    graph = nd::capture([&] {
      if constexpr (std::is_same_v<Space, nd::space::pinned>) {
        nd::copy_async(staged, array);
      } else {
        staged = array;
      }
    });
    graph.launch();
    event.emplace();
  }

  std::optional<nd::stream> stream;
  std::optional<nd::event> event;
  nd::graph graph;
  nd::ndarray<int, 1, Space> array;
  nd::ndview<int, 1, Space> view;
  std::optional<nd::expr<int, 1, Space>> expression;
};

// Constructed before the library's own state, and so destroyed after it.
template <class Space>
leftovers<Space> global;

template <class Space>
bool leave_everywhere() {
  static leftovers<Space> local;
  const auto fill_thread_local = [] {
    thread_local leftovers<Space> own;
    return own.fill();
  };
  bool on_other_thread = false;
  std::thread([&] { on_other_thread = fill_thread_local(); }).join();
  return on_other_thread && fill_thread_local() && local.fill() && global<Space>.fill();
}

}  // namespace

int main() {
  bool is_right = leave_everywhere<nd::space::host>();
  if (nd::gpu_available()) {
    is_right = is_right && leave_everywhere<nd::space::pinned>() &&
               leave_everywhere<nd::space::managed>() && leave_everywhere<nd::space::device>();
  }
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
