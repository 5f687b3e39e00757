// Launches a user's kernel as a statement is launched.
#include "ndcuda/kernel.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iomanip>
#include <memory_resource>
#include <mutex>
#include <vector>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "cuda/current.hpp"
#include "cuda/device.hpp"
#include "cuda/launch.hpp"
#include "custom/limits.hpp"
#include "custom/program.hpp"
#include "layout/overlap.hpp"
#include "layout/strides.hpp"
#include "named/writes.hpp"
#include "ordering/retirement.hpp"
#include "profile/trace.hpp"
#include "recording/step_watch.hpp"

namespace ndcuda::detail {

struct stream_access {
  static timeline& line_of(const stream& named) { return *named.timeline_; }
  static stream naming(timeline& line) { return stream(line.shared_from_this()); }
};

/// A kernel as loaded on one GPU.
struct loaded_kernel {
  cudaKernel_t handle = nullptr;
  kernel_attributes attributes;
  launch_limits limits;
};

/// Any thread may use it.
class kernel_state {
 public:
  kernel_state(const program& source, const std::string& kernel_name,
               std::span<const declared_parameter> parameters)
      : name(kernel_name), code(source.state_), symbol_(code->find_kernel(name, parameters)) {}

  explicit kernel_state(cudaKernel_t handle) : name(name_of(handle)), handle_(handle) {}

  program as_program() const {
    if (code) return program(code);
    throw error(text("kernel::source_program: nvcc compiled ", name, ", so it is in no program"));
  }

  /// The GPU must be current.
  const loaded_kernel& on(int device) {
    const std::scoped_lock lock(mutex_);
    loaded_.resize(static_cast<std::size_t>(device_count()));
    std::optional<loaded_kernel>& known = loaded_[static_cast<std::size_t>(device)];
    if (!known) known = load(device);
    return *known;
  }

  const std::string name;
  const std::shared_ptr<program_state> code;  ///< Null for a kernel that nvcc compiled.

 private:
  static std::string name_of(cudaKernel_t handle) {
    const char* symbol = nullptr;
    check_cuda(cudaFuncGetName(&symbol, handle), "cudaFuncGetName");
    return demangled(symbol);
  }

  loaded_kernel load(int device) {
    const std::string loading = "loading kernel " + name;
    if (handle_ == nullptr) {
      check_cuda(cudaLibraryGetKernel(&handle_, code->library(), symbol_.c_str()), loading.c_str());
    }
    cudaFuncAttributes found{};
    check_cuda(cudaFuncGetAttributes(&found, handle_), loading.c_str());
    const auto limit = [device](cudaDeviceAttr which) { return attribute_of(device, which); };
    const launch_limits limits = {
        .grid = {limit(cudaDevAttrMaxGridDimX), limit(cudaDevAttrMaxGridDimY),
                 limit(cudaDevAttrMaxGridDimZ)},
        .block = {limit(cudaDevAttrMaxBlockDimX), limit(cudaDevAttrMaxBlockDimY),
                  limit(cudaDevAttrMaxBlockDimZ)},
        .device_threads = limit(cudaDevAttrMaxThreadsPerBlock),
        .kernel_threads = found.maxThreadsPerBlock,
        .registers = found.numRegs,
        .shared_bytes = limit(cudaDevAttrMaxSharedMemoryPerBlockOptin),
        .static_shared_bytes = static_cast<std::int64_t>(found.sharedSizeBytes),
        .has_clusters = limit(cudaDevAttrClusterLaunch) != 0,
        .required_cluster = {std::max(found.requiredClusterWidth, 1),
                             std::max(found.requiredClusterHeight, 1),
                             std::max(found.requiredClusterDepth, 1)},
        .has_cooperative_launch = limit(cudaDevAttrCooperativeLaunch) != 0};
    const kernel_attributes attributes = {
        .registers = found.numRegs,
        .max_threads_per_block = found.maxThreadsPerBlock,
        .static_shared_bytes = limits.static_shared_bytes,
        .max_dynamic_shared_bytes = limits.shared_bytes - limits.static_shared_bytes,
        .local_bytes = static_cast<std::int64_t>(found.localSizeBytes),
        .constant_bytes = static_cast<std::int64_t>(found.constSizeBytes)};
    return {handle_, attributes, limits};
  }

  std::string symbol_;
  cudaKernel_t handle_ = nullptr;
  std::mutex mutex_;
  std::vector<std::optional<loaded_kernel>> loaded_;
};

/// A configuration that has been checked, for one GPU.
struct bound_launch {
  std::shared_ptr<kernel_state> kernel;
  launch_config config;
  int device = 0;
  cudaKernel_t handle = nullptr;
};

namespace {

constexpr std::int64_t shared_bytes_without_opt_in = 48 << 10;
constexpr std::int64_t portable_cluster_blocks = 8;

dim3 as_dim3(const launch_dims& sizes) {
  return {static_cast<unsigned>(sizes.x), static_cast<unsigned>(sizes.y),
          static_cast<unsigned>(sizes.z)};
}

/// CUDA's form of a configuration. It points into itself.
struct native_launch_config : cudaLaunchConfig_t {
  native_launch_config(const launch_config& config, cudaStream_t on)
      : cudaLaunchConfig_t{as_dim3(config.grid),
                           as_dim3(config.block),
                           static_cast<std::size_t>(config.shared_bytes),
                           on,
                           extras,
                           0} {
    if (config.cluster != launch_dims()) {
      const dim3 cluster = as_dim3(config.cluster);
      extras[numAttrs].id = cudaLaunchAttributeClusterDimension;
      extras[numAttrs++].val.clusterDim = {cluster.x, cluster.y, cluster.z};
    }
    if (config.cooperative) {
      extras[numAttrs].id = cudaLaunchAttributeCooperative;
      extras[numAttrs++].val.cooperative = 1;
    }
  }
  native_launch_config(const native_launch_config&) = delete;
  native_launch_config& operator=(const native_launch_config&) = delete;
  ~native_launch_config() = default;

  cudaLaunchAttribute extras[2] = {};
};

int blocks_at_once(cudaKernel_t handle, std::int64_t threads, std::int64_t shared_bytes) {
  int blocks = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, handle, static_cast<int>(threads),
                                                    static_cast<std::size_t>(shared_bytes)),
      "finding a kernel's occupancy");
  return blocks;
}

/// Checks a configuration on the current GPU, and opts in to what it needs.
cudaKernel_t admit_launch(kernel_state& kernel, const launch_config& config, int device) {
  const loaded_kernel& loaded = kernel.on(device);
  const launch_limits& limits = loaded.limits;
  check_limits(kernel.name, config, limits);
  const auto opt_in = [&](cudaFuncAttribute what, std::int64_t value) {
    check_cuda(
        cudaKernelSetAttributeForDevice(loaded.handle, what, static_cast<int>(value), device),
        "setting a kernel's attribute");
  };
  // Always to the most, so that no configuration takes away what another needs.
  if (config.shared_bytes + limits.static_shared_bytes > shared_bytes_without_opt_in) {
    opt_in(cudaFuncAttributeMaxDynamicSharedMemorySize, loaded.attributes.max_dynamic_shared_bytes);
  }
  const std::int64_t cluster =
      std::max(volume_of(config.cluster), volume_of(limits.required_cluster));
  if (cluster > portable_cluster_blocks) opt_in(cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  if (volume_of(config.cluster) > 1 && volume_of(config.grid) > 0) {
    const native_launch_config unclustered(
        {.grid = config.grid, .block = config.block, .shared_bytes = config.shared_bytes}, nullptr);
    int most = 0;
    check_cuda(cudaOccupancyMaxPotentialClusterSize(&most, loaded.handle, &unclustered),
               "finding a kernel's largest cluster");
    if (cluster > most) {
      refuse_launch(kernel.name,
                    text("a cluster has ", cluster, " blocks, but the limit for these is ", most));
    }
  }
  if (config.cooperative) {
    const int most = attribute_of(device, cudaDevAttrMultiProcessorCount) *
                     blocks_at_once(loaded.handle, volume_of(config.block), config.shared_bytes);
    if (volume_of(config.grid) > most) {
      refuse_launch(kernel.name, text("a cooperative grid has ", volume_of(config.grid),
                                      " blocks, but the GPU runs only ", most,
                                      " of these at once; see kernel::resident_config"));
    }
  }
  return loaded.handle;
}

storage_use checked_use(const kernel_state& kernel, const kernel_operand& operand) {
  const array_ref& array = operand.array;
  const auto place = [&] {
    return text("launch of ", kernel.name, ": argument ", operand.position);
  };
  const auto refuse = [&](const char* why) {
    throw shape_error(
        text(place(), ", of shape ", array.shape, " and strides ", array.strides, why));
  };
  if (!*array.owner) check_has_storage(place().c_str(), *array.owner);
  storage* const memory = array.owner->get();
  if (operand.how == passing::value) return {memory, memory->range(), operand.what};

  const std::int64_t count = element_count(array.shape);
  if (count == 0 || is_packed(array.shape, array.strides, order::row_major)) {
    const auto first = reinterpret_cast<std::uintptr_t>(array.data);
    const auto bytes = static_cast<std::uintptr_t>(count * size_of(array.type));
    return {memory, count == 0 ? byte_range{} : byte_range{first, first + bytes}, operand.what};
  }
  if (operand.how == passing::pointer) {
    refuse(
        ", is not packed in row-major order, as a pointer needs; declare an nd::kernel_view, "
        "or pass nd::eval of it");
  }
  if (operand.what == use::write &&
      may_overlap_itself({array.data, size_of(array.type), array.shape, array.strides.data()})) {
    refuse(", overlaps itself, and the kernel may write it");
  }
  return use_of(array, operand.what);
}

/// Gives an argument the address at which the GPU sees its elements.
void move_to_gpu_address(const kernel_operand& operand, void** values) {
  const std::ptrdiff_t offset = (*operand.array.owner)->gpu_offset();
  if (offset == 0) return;
  // A `kernel_view` starts with its pointer.
  const void* const address = static_cast<std::byte*>(operand.array.data) + offset;
  std::memcpy(values[operand.position - 1], static_cast<const void*>(&address), sizeof address);
}

/// The GPU of the stream and of the device and managed operands, or else the current one.
int device_for_launch(std::span<const storage_use> uses, const stream* on) {
  if (device_count() <= 1) return current_device();
  common_device shared(
      "launch", on != nullptr ? std::optional(stream_access::line_of(*on).device()) : std::nullopt);
  for (const storage_use& each : uses) shared.add(each.memory);
  return shared.value();
}

/// All that tells one launch from another.
struct launch_description {
  std::vector<std::byte> values;
  std::vector<array_ref> arrays;
};

launch_description description_of(const launch_config& config, const kernel_arguments& arguments) {
  launch_description made;
  const auto add = [&](const void* first, std::size_t bytes) {
    std::copy_n(static_cast<const std::byte*>(first), bytes, std::back_inserter(made.values));
  };
  for (const launch_dims& each : {config.grid, config.block, config.cluster})
    add(&each, sizeof each);
  add(&config.shared_bytes, sizeof config.shared_bytes);
  add(&config.cooperative, sizeof config.cooperative);
  for (std::size_t i = 0; i < arguments.parameters.size(); ++i) {
    const bool is_array = std::ranges::any_of(arguments.operands, [&](const kernel_operand& each) {
      return std::cmp_equal(each.position, i + 1) && each.how != passing::value;
    });
    if (!is_array) add(arguments.values[i], arguments.parameters[i].bytes);
  }
  for (const kernel_operand& each : arguments.operands) made.arrays.push_back(each.array);
  return made;
}

/// `bound` is null for a configuration that has not been checked.
void run_custom(kernel_state& kernel, const launch_config& config, const bound_launch* bound,
                const kernel_arguments& arguments, const stream* on,
                std::optional<pending_time>* time) {
  const trace_range traced("launch");
  traced.describe(kernel.name);
  alignas(storage_use) std::array<std::byte, 16 * sizeof(storage_use)> room;
  std::pmr::monotonic_buffer_resource arena(room.data(), room.size());
  std::pmr::vector<storage_use> uses(&arena);
  uses.reserve(arguments.operands.size() + 1);
  for (const kernel_operand& each : arguments.operands) {
    uses.push_back(checked_use(kernel, each));
    move_to_gpu_address(each, arguments.values);
  }

  if (on == nullptr && config.stream) on = &*config.stream;
  if (on != nullptr) refuse_in_capture("launch on a given stream", "would not be recorded");
  if (time != nullptr) refuse_in_capture("prepared_call::timed", "times work that does not run");
  const int device = device_for_launch(uses, on);
  const device_guard on_gpu(device);
  cudaKernel_t handle = bound != nullptr && bound->device == device
                            ? bound->handle
                            : admit_launch(kernel, config, device);
  if (kernel.code) uses.push_back(kernel.code->as_storage(use::read));

  const launch_description described = this_thread_target.watch != nullptr
                                           ? description_of(config, arguments)
                                           : launch_description();
  const described_call call(static_cast<const void*>(handle), std::span(described.values),
                            std::span(described.arrays));
  for (const kernel_operand& each : arguments.operands) {
    if (each.what != use::write) continue;
    each.how == passing::value ? before_writing_all(**each.array.owner)
                               : before_writing(each.array);
  }

  // A scope costs an event, which only a borrowed stream needs: it may be gone after this call.
  std::optional<stream_scope> scope;
  timeline* const given = on != nullptr ? &stream_access::line_of(*on) : nullptr;
  if (given != nullptr && given->is_borrowed()) scope.emplace(*on);
  timeline& line = given != nullptr && !scope ? *given : current_timeline(device);

  const native_launch_config native(config, line.handle());
  const auto queue = [&] {
    if (volume_of(config.grid) == 0) return;
    launch_kernel(native, handle, arguments.values);
  };
  submit(line, uses, [&] {
    if (time == nullptr) return queue();
    const stream timed = stream_access::naming(line);
    const event start(timed, timing::on);
    queue();
    time->emplace(start, event(timed, timing::on));
  });
  release_some_finished();
}

}  // namespace

void check_argument_rank(int position, int_span shape, std::size_t rank) {
  if (shape.size() == rank) return;
  throw shape_error(text("launch: argument ", position, " has shape ", shape,
                         ", but the kernel takes rank ", rank));
}

launch_dims grid_dims(int_span shape) {
  if (shape.size() > 3) {
    throw shape_error(text("launch: a grid has three axes at most, but the shape is ", shape,
                           "; cover size(), and use kernel_view::flat"));
  }
  const auto from_end = [&](std::size_t n) { return n <= shape.size() ? shape.last(n)[0] : 1; };
  return {from_end(1), from_end(2), from_end(3)};
}

void throw_does_not_fit(int position, long double value, dtype type) {
  throw error(text("launch: argument ", position, " is ", std::setprecision(20), value,
                   ", which does not fit the kernel's ", type));
}

untyped_kernel::untyped_kernel(const program& code, const std::string& name,
                               std::span<const declared_parameter> parameters)
    : state_(std::make_shared<kernel_state>(code, name, parameters)) {}

untyped_kernel::untyped_kernel(int status, cudaKernel_t handle) {
  current_device();  // says so if there is no GPU
  check_cuda(static_cast<cudaError_t>(status), "kernel: finding a __global__ function");
  state_ = std::make_shared<kernel_state>(handle);
}

kernel_attributes untyped_kernel::attributes() const {
  return state_->on(current_device()).attributes;
}

program untyped_kernel::source_program() const { return state_->as_program(); }

cudaKernel_t untyped_kernel::native_handle() const { return state_->on(current_device()).handle; }

kernel_occupancy untyped_kernel::occupancy(const launch_dims& block,
                                           std::int64_t shared_bytes) const {
  const int device = current_device();
  cudaKernel_t handle =
      admit_launch(*state_, {.grid = 0, .block = block, .shared_bytes = shared_bytes}, device);
  const int blocks = blocks_at_once(handle, volume_of(block), shared_bytes);
  const std::int64_t threads =
      round_up(volume_of(block), attribute_of(device, cudaDevAttrWarpSize));
  return {blocks, static_cast<double>(blocks * threads) /
                      attribute_of(device, cudaDevAttrMaxThreadsPerMultiProcessor)};
}

launch_config untyped_kernel::config_for(const grid_shape& shape, std::int64_t shared_bytes) const {
  const auto most =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(attributes().max_threads_per_block)));
  int best = 0;
  double best_fraction = -1;
  // The first wins a tie. Middling blocks leave the least idle at the end of a grid.
  for (const int wanted : {256, 512, 128, 1024, 64, 32}) {
    const int threads = std::min(wanted, most);
    const double fraction = occupancy(threads, shared_bytes).fraction;
    if (fraction <= best_fraction) continue;
    best = threads;
    best_fraction = fraction;
  }
  launch_config config = launch_config::covering(shape, block_for(shape, best));
  config.shared_bytes = shared_bytes;
  return config;
}

launch_config untyped_kernel::resident_config(const launch_dims& block,
                                              std::int64_t shared_bytes) const {
  const int blocks = occupancy(block, shared_bytes).blocks_per_multiprocessor;
  if (blocks == 0) refuse_launch(state_->name, "not even one such block fits a multiprocessor");
  return {.grid = blocks * attribute_of(current_device(), cudaDevAttrMultiProcessorCount),
          .block = block,
          .shared_bytes = shared_bytes};
}

untyped_call::untyped_call(const untyped_kernel& code, const launch_config& config) {
  const int device = device_for_launch({}, config.stream ? &*config.stream : nullptr);
  const device_guard on(device);
  bound_ = std::make_shared<bound_launch>(
      bound_launch{code.state_, config, device, admit_launch(*code.state_, config, device)});
}

void untyped_call::run_once(const untyped_kernel& code, const launch_config& config,
                            const kernel_arguments& arguments) {
  run_custom(*code.state_, config, nullptr, arguments, nullptr, nullptr);
}

void untyped_call::run(const kernel_arguments& arguments, const stream* on,
                       std::optional<pending_time>* time) const {
  run_custom(*bound_->kernel, bound_->config, bound_.get(), arguments, on, time);
}

const launch_config& untyped_call::config() const noexcept { return bound_->config; }

}  // namespace ndcuda::detail
