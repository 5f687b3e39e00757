// Runs a transform: the copy before it, cuFFT's calls, and the copy after it.
#pragma once

#include "fft/calls.hpp"

namespace ndcuda::detail {

/// cuFFT, or what stands in for it in tests that have no GPU. It serves one transform.
class fft_engine {
 public:
  virtual ~fft_engine() = default;

  /// Does all that can fail, before anything is written.
  virtual void prepare(const fft_geometry& geometry) = 0;

  /// A real inverse transform may overwrite its input.
  virtual void run(const fft_calls& calls, const array_ref& input, const array_ref& output) = 0;
};

/// As `run_fft`, with buffers in `where`.
void run_fft_on(fft_engine& engine, memory_kind where, const fft_problem& problem,
                const array_ref& destination, const node_ptr& value);

}  // namespace ndcuda::detail
