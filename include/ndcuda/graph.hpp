// Recording statements once, and replaying them with one launch.
#pragma once

#include <memory>

struct CUgraphExec_st;  // cudaGraphExec_t points to one

namespace ndcuda {

class graph;

namespace detail {

struct recorded_graph;
graph capture_call(void (*call)(void*), void* callable);

}  // namespace detail

/// Recorded GPU work. It keeps the storage that it uses alive, and copies name the same graph.
class graph {
 public:
  /// Holds nothing, until a graph is assigned.
  graph() = default;

  /// Replays on the current stream, with the recorded storage and scalars. It counts as the reads
  /// and writes of its statements. Throws `capture_error` if an assignment has since given one of
  /// its arrays other storage.
  void launch() const;

  /// Null if this holds nothing. Launching the handle directly is not ordered with other work.
  CUgraphExec_st* native_handle() const noexcept;

 private:
  friend graph detail::capture_call(void (*call)(void*), void* callable);

  std::shared_ptr<const detail::recorded_graph> recorded_;
};

/// Calls `statements` once, and records the GPU work that it asks for instead of running it.
///
/// Throws `capture_error` if it waits for the GPU, changes stream, or leaves an earlier array, view
/// or texture that it used bound to other elements. When this throws, all are bound as they were.
template <class Callable>
[[nodiscard]] graph capture(Callable&& statements) {
  auto call = [&] { statements(); };
  return detail::capture_call([](void* erased) { (*static_cast<decltype(call)*>(erased))(); },
                              &call);
}

}  // namespace ndcuda
