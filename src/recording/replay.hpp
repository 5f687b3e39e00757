// Puts scheduled work on a stream or into a graph.
#pragma once

#include <cstdint>

#include "recording/recorded_work.hpp"

namespace ndcuda::detail {

/// Queues it on the thread's stream, ordered as its reads and writes. Loops become graphs where
/// that pays. `stats()` counts no launch in the steps of a loop that has a flag.
void run_program(const recorded_program& program, int device);

/// Adds it after a capture's last nodes. Gives the kernels that are sure to run inside nodes that
/// hold graphs.
std::int64_t add_nodes(const recorded_block& work, stream_capture& graph, int device);

/// Those that are sure to run, and not counting those that count steps.
std::int64_t kernels_in(const recorded_block& work);

}  // namespace ndcuda::detail
