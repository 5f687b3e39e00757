// A statement that has been planned and compiled, and only needs launching.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

#include "cuda/launch.hpp"
#include "graph/schedule.hpp"
#include "jit/arguments.hpp"
#include "ordering/submit.hpp"

namespace ndcuda::detail {

/// The launches of one job. It borrows from whoever made it.
struct gpu_pass {
  /// Calls `visit(launch, arguments)` for each, in order.
  template <class Visit>
  void for_each_launch(const Visit& visit) const {
    if (parts.empty()) return visit(kernel, arguments);
    kernel_launch each = kernel;
    for (const auto& [blocks, part] : parts) {
      each.blocks = static_cast<unsigned>(blocks);
      std::memcpy(arguments.data(), &part, sizeof(part));  // the arguments start with it
      visit(each, arguments);
    }
  }

  /// `line` must be the thread's current one.
  void launch(timeline& line) const;

  kernel_launch kernel;
  std::span<const planned_launch> parts;  ///< If there are several launches.
  std::span<std::uint64_t> arguments;
  std::span<const storage_use> uses;
};

/// Under NDCUDA_SYNC, makes a statement that checks indices throw for its own.
void report_indices_if_asked(timeline& line);

/// The GPU that holds the operands.
int device_of(schedule& planned);

/// A call that any thread may make, to compile and load a kernel.
using kernel_loader = std::function<cudaKernel_t()>;

/// One for each kernel's key and grant of shared memory.
using kernel_loaders = std::map<std::vector<std::uint64_t>, kernel_loader>;

struct gpu_statement {
  /// Allocates, plans and compiles a pass for each job, so that launching is all that can fail. Bad
  /// indices go to the record of `line`, which must be on the operands' GPU. With `put_off`, a
  /// pass whose kernel is not loaded gets a loader there in its place.
  gpu_statement(schedule& planned, timeline& line, kernel_loaders* put_off = nullptr);

  /// Queues it on the thread's current stream.
  void launch() const;

  int device;
  bool checks_indices = false;
  list<allocation> temporaries;  ///< With the scratch.
  list<gpu_pass> passes;
  list<list<argument_source>> sources;  ///< For each pass.
  list<const kernel_loader*> loaders;   ///< The same, and null where it has its kernel.
};

}  // namespace ndcuda::detail
