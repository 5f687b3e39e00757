// How the blocks of a cluster send each other words, from sm_90. A cluster's own barrier would
// fence all memory each time, so receivers count bytes on a barrier in shared memory instead.
#pragma once

#include "kernels/instructions.cuh"

namespace ndcuda::detail {

/// One of this block's barriers, at a shared address. Each round, it waits for some bytes.
struct inbox {
  __forceinline__ void open() const {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(address)
        : "memory");
  }

  /// One thread calls this in each round, before or after the bytes come.
  __forceinline__ void expect(int bytes) const {
    asm volatile(
        "mbarrier.arrive.expect_tx.relaxed.cluster.shared::cta.b64 _, [%0], %1;" ::"r"(address),
        "r"(bytes)
        : "memory");
  }

  /// Stores a word in another block's shared memory, and counts it on that block's barrier.
  __forceinline__ void send(int block, int to, u32 word) const {
    asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(
                     in_block(block, to)),
                 "r"(word), "r"(in_block(block, address))
                 : "memory");
  }

  __forceinline__ void wait(int round) const {
    asm volatile(
        "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra "
        "again;}" ::"r"(address),
        "r"(round % 2)
        : "memory");
    __syncwarp();
  }

  __forceinline__ static int in_block(int block, int shared) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(shared) : "r"(block));
    return shared;
  }

  int address;
};

/// Every thread calls this once its block's inboxes are open, and the next before it sends.
__forceinline__ void announce_inboxes() {
  __syncwarp();
  asm volatile("barrier.cluster.arrive.relaxed.aligned;");
}
__forceinline__ void wait_for_inboxes() {
  __syncwarp();
  asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
}

/// Another block's copy of something in shared memory.
template <class T>
__forceinline__ T* in_block(int block, T* shared) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(block));
  return shared;
}

/// The fence costs little in a kernel that has not yet written to global memory.
__forceinline__ void synchronize_cluster() {
  __syncwarp();
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

}  // namespace ndcuda::detail
