// Your own kernels, typed and ordered like statements. See docs/kernels.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "ndcuda/detail/kernel_arguments.hpp"
#include "ndcuda/kernel_view.hpp"
#include "ndcuda/launch_config.hpp"
#include "ndcuda/program.hpp"

struct CUkern_st;  // cudaKernel_t points to one

namespace ndcuda {

/// What a kernel needs on the current GPU.
struct kernel_attributes {
  int registers = 0;  ///< For each thread.
  int max_threads_per_block = 0;
  std::int64_t static_shared_bytes = 0;
  std::int64_t max_dynamic_shared_bytes = 0;
  std::int64_t local_bytes = 0;  ///< For each thread: its stack, and registers that spilled.
  std::int64_t constant_bytes = 0;
};

/// How many blocks of one size a multiprocessor runs at once.
struct kernel_occupancy {
  int blocks_per_multiprocessor = 0;
  double fraction = 0;  ///< Of the warps that it could hold.
};

/// The time of a launch that may not have run yet.
class pending_time {
 public:
  /// The time between two events made with `timing::on`.
  pending_time(const event& start, const event& stop) : start_(start), stop_(stop) {}

  /// Whether the launch has finished. It does not wait.
  bool is_done() const { return stop_.is_done(); }

  /// Waits for the launch.
  double seconds() const { return stop_.seconds_since(start_); }

 private:
  event start_;
  event stop_;
};

namespace detail {

struct bound_launch;
template <class Signature>
struct tuner;

/// A `kernel` without its signature.
class untyped_kernel {
 public:
  untyped_kernel(const program& code, const std::string& name,
                 std::span<const declared_parameter> parameters);
  untyped_kernel(int status, CUkern_st* handle);

  // There are no moves, so a kernel is never empty.
  untyped_kernel(const untyped_kernel&) = default;
  untyped_kernel& operator=(const untyped_kernel&) = default;
  ~untyped_kernel() = default;

  /// The registers and memory that it uses.
  kernel_attributes attributes() const;

  /// With blocks of this size, and this much dynamic shared memory for each.
  kernel_occupancy occupancy(const launch_dims& block, std::int64_t shared_bytes = 0) const;

  /// One thread for each element, in blocks of the size with the best occupancy.
  launch_config config_for(const grid_shape& shape, std::int64_t shared_bytes = 0) const;

  /// As many blocks as the GPU runs at once, for a grid-stride loop or a cooperative launch.
  launch_config resident_config(const launch_dims& block, std::int64_t shared_bytes = 0) const;

  /// The program that it is in, for its symbols. Throws `error` if nvcc compiled it.
  program source_program() const;

  /// The `cudaKernel_t`.
  CUkern_st* native_handle() const;

 private:
  friend class untyped_call;
  std::shared_ptr<kernel_state> state_;
};

/// A `prepared_call` without its signature.
class untyped_call {
 public:
  untyped_call(const untyped_kernel& code, const launch_config& config);

  // There are no moves, so a call is never empty.
  untyped_call(const untyped_call&) = default;
  untyped_call& operator=(const untyped_call&) = default;
  ~untyped_call() = default;

  static void run_once(const untyped_kernel& code, const launch_config& config,
                       const kernel_arguments& arguments);

  /// Both pointers may be null.
  void run(const kernel_arguments& arguments, const stream* on = nullptr,
           std::optional<pending_time>* time = nullptr) const;

  const launch_config& config() const noexcept;

 private:
  std::shared_ptr<const bound_launch> bound_;
};

/// Only nvcc defines it, since only the runtime that the user's file links knows its functions.
template <class Function>
struct compiled_by_nvcc;

#ifdef __CUDACC__
template <class Function>
struct compiled_by_nvcc {
  static untyped_kernel find(Function* function) {
    cudaKernel_t handle = nullptr;
    const cudaError_t status = cudaGetKernel(&handle, reinterpret_cast<const void*>(function));
    if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
    return {status, handle};
  }
};
#endif

}  // namespace detail

template <class Signature>
class kernel;
template <class Signature>
class prepared_call;

/// A kernel with its configuration, checked once. Any thread may call it.
template <class... Parameters>
class prepared_call<void(Parameters...)> {
 public:
  /// Throws `cuda_error`, naming the limit, if the GPU cannot run the configuration.
  prepared_call(const kernel<void(Parameters...)>& code, const launch_config& config)
      : call_(code, config) {}

  /// Queues a launch.
  template <class... Arguments>
  void operator()(Arguments&&... arguments) const {
    run(nullptr, nullptr, arguments...);
  }

  /// Queues a launch on `target`, in place of the configuration's stream.
  template <class... Arguments>
  void on(const stream& target, Arguments&&... arguments) const {
    run(&target, nullptr, arguments...);
  }

  /// Queues a launch between two events, and returns at once.
  template <class... Arguments>
  [[nodiscard]] pending_time timed(Arguments&&... arguments) const {
    std::optional<pending_time> time;
    run(nullptr, &time, arguments...);
    return *time;
  }

  /// The configuration that it was prepared with.
  const launch_config& config() const noexcept { return call_.config(); }

 private:
  template <class... Arguments>
  void run(const stream* target, std::optional<pending_time>* time, Arguments&... arguments) const {
    detail::with_arguments<Parameters...>(
        [&](const detail::kernel_arguments& all) { call_.run(all, target, time); }, arguments...);
  }

  detail::untyped_call call_;
};

/// A `__global__` function. Its parameters are numbers, trivially copyable structs, textures and
/// surfaces, and for arrays `kernel_view<T, N>` or `T*`, where `const T` means that it only reads.
template <class... Parameters>
class kernel<void(Parameters...)> : public detail::untyped_kernel {
 public:
  /// Throws `compile_error` unless the program has such a kernel, with these parameters.
  kernel(const program& code, const std::string& name)
      : untyped_kernel(code, name, detail::declared_list<Parameters...>) {}

  /// A `__global__` function, in a file that nvcc compiles.
  explicit kernel(void (*function)(Parameters...))
      : untyped_kernel(detail::compiled_by_nvcc<void(Parameters...)>::find(function)) {}

  /// Binds a configuration, which makes each call cheaper than `launch`.
  [[nodiscard]] prepared_call<void(Parameters...)> prepare(const launch_config& config) const {
    return {*this, config};
  }

 private:
  friend struct detail::tuner<void(Parameters...)>;
  explicit kernel(const untyped_kernel& checked) : untyped_kernel(checked) {}
};

template <class... Parameters>
kernel(void (*)(Parameters...)) -> kernel<void(Parameters...)>;

/// Queues a kernel, which is ordered as the reads and writes in its signature.
template <class... Parameters, class... Arguments>
void launch(const launch_config& config, const kernel<void(Parameters...)>& code,
            Arguments&&... arguments) {
  detail::with_arguments<Parameters...>(
      [&](const detail::kernel_arguments& all) {
        detail::untyped_call::run_once(code, config, all);
      },
      arguments...);
}

/// The same for a `__global__` function, in a file that nvcc compiles.
template <class... Parameters, class... Arguments>
void launch(const launch_config& config, void (*function)(Parameters...),
            Arguments&&... arguments) {
  ndcuda::launch(config, kernel<void(Parameters...)>(function), arguments...);
}

}  // namespace ndcuda
