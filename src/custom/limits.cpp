#include "custom/limits.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/integers.hpp"
#include "base/text.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda {
namespace detail {
namespace {

std::array<std::int64_t, 3> xyz_of(const launch_dims& sizes) { return {sizes.x, sizes.y, sizes.z}; }

std::string xyz_text(const launch_dims& sizes) { return text(int_span(xyz_of(sizes))); }

void check_each_axis(const std::string& kernel_name, const char* what, const launch_dims& sizes,
                     std::int64_t least, const launch_dims& most) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t size = xyz_of(sizes)[axis];
    const std::int64_t limit = xyz_of(most)[axis];
    if (size >= least && size <= limit) continue;
    refuse_launch(kernel_name, text(what, ".", "xyz"[axis], " is ", size, ", but must be from ",
                                    least, " to ", limit));
  }
}

void check_cluster(const std::string& kernel_name, const launch_config& config,
                   const launch_limits& limits) {
  const launch_dims single;
  const launch_dims& cluster = config.cluster == single ? limits.required_cluster : config.cluster;
  if (cluster == single) return;
  if (!limits.has_clusters) refuse_launch(kernel_name, "clusters need sm_90 or later");
  if (limits.required_cluster != single && cluster != limits.required_cluster) {
    refuse_launch(kernel_name,
                  text("the cluster is ", xyz_text(cluster), ", but the kernel's __cluster_dims__ are ",
                       xyz_text(limits.required_cluster)));
  }
  check_each_axis(kernel_name, "cluster", cluster, 1, limits.grid);
  const launch_dims& grid = config.grid;
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    refuse_launch(kernel_name, text("the grid ", xyz_text(grid),
                                    " is not a multiple of the cluster ", xyz_text(cluster)));
  }
}

}  // namespace

void refuse_launch(const std::string& kernel_name, const std::string& why) {
  throw cuda_error(text("launch of ", kernel_name, ": ", why), cudaErrorInvalidConfiguration);
}

void check_limits(const std::string& kernel_name, const launch_config& config,
                  const launch_limits& limits) {
  check_each_axis(kernel_name, "grid", config.grid, 0, limits.grid);
  check_each_axis(kernel_name, "block", config.block, 1, limits.block);
  const std::int64_t threads = volume_of(config.block);
  if (threads > limits.device_threads) {
    refuse_launch(kernel_name, text("a block has ", threads, " threads, but the GPU's limit is ",
                                    limits.device_threads));
  }
  if (threads > limits.kernel_threads) {
    refuse_launch(kernel_name, text("a block has ", threads, " threads, but the kernel's limit is ",
                                    limits.kernel_threads, ", from its __launch_bounds__ or its ",
                                    limits.registers, " registers a thread"));
  }
  const std::int64_t room = limits.shared_bytes - limits.static_shared_bytes;
  if (config.shared_bytes < 0 || config.shared_bytes > room) {
    refuse_launch(kernel_name,
                  text("shared_bytes is ", config.shared_bytes, ", but must be from 0 to ", room,
                       ": the GPU's limit of ", limits.shared_bytes, " less the kernel's own ",
                       limits.static_shared_bytes));
  }
  check_cluster(kernel_name, config, limits);
  if (config.cooperative && !limits.has_cooperative_launch) {
    refuse_launch(kernel_name, "this GPU has no cooperative launch");
  }
}

launch_dims block_for(const launch_dims& shape, int threads) {
  constexpr std::int64_t max_depth = 64;
  std::int64_t left = threads;
  const auto take = [&left](std::int64_t extent, std::int64_t most) {
    const auto wanted = static_cast<std::uint64_t>(std::clamp<std::int64_t>(extent, 1, most));
    const auto size = static_cast<std::int64_t>(std::bit_ceil(wanted));
    left /= size;
    return size;
  };
  launch_dims block;
  block.x = take(shape.x, left);
  block.y = take(shape.y, left);
  block.z = take(shape.z, std::min(left, max_depth));
  return block;
}

}  // namespace detail

launch_config launch_config::covering(const detail::grid_shape& shape, const launch_dims& block) {
  return covering(shape, block, block);
}

launch_config launch_config::covering(const detail::grid_shape& shape, const launch_dims& block,
                                      const launch_dims& tile) {
  using namespace detail;
  if (std::ranges::min(xyz_of(shape)) < 0 || std::ranges::min(xyz_of(tile)) < 1) {
    throw shape_error(text("launch_config::covering: blocks that take ", xyz_text(tile),
                           " elements in x, y and z cannot cover ", xyz_text(shape)));
  }
  return {.grid = {divide_up(shape.x, tile.x), divide_up(shape.y, tile.y),
                   divide_up(shape.z, tile.z)},
          .block = block};
}

}  // namespace ndcuda
