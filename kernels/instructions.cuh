// The inline PTX that the kernels need, with what older GPUs do in its place.
#pragma once

#include "ndcuda/detail/ops/scalars.hpp"

namespace ndcuda::detail {

extern __shared__ __align__(128) char shared_bytes[];

/// Raw bytes that move in one instruction.
template <int Bytes>
struct alignas(Bytes) chunk {
  u32 words[Bytes / 4];
};
template <>
struct chunk<2> {
  u16 word;
};
template <>
struct chunk<1> {
  u8 word;
};

/// Lets this kernel be launched while the one before it drains. Call it before touching memory.
__forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// The assembler would put some loads after the first uses of others, to save registers, and a
/// thread would wait for memory several times. It moves nothing past this idle profiler event.
__forceinline__ void end_batch_of_loads() {
#ifdef __CUDA_ARCH__
  asm volatile("pmevent 7;");
#endif
}

__forceinline__ void hide_from_optimiser(int& value) { asm volatile("" : "+r"(value)); }
__forceinline__ void hide_from_optimiser(char*& address) { asm volatile("" : "+l"(address)); }

/// Stops the optimiser from taking a sum apart, but lets it merge equal ones.
__forceinline__ void keep_as_term(int& value) { asm("" : "+r"(value)); }

/// Written in C++, this would become a full 64-bit multiplication.
__forceinline__ u64 wide_product(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  u64 product;
  asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
  return product;
#else
  return u64{a} * b;
#endif
}

/// `address + stride * count`, which the optimiser would take apart into several instructions.
template <class Index>
__forceinline__ char* advanced(char* address, Index stride, int count) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Index) == 4) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(stride), "r"(count));
    return address;
  }
#endif
  return address + i64{stride} * count;
}

// Global loads and stores are predicated by hand. Given branches, the optimiser repeats the address
// arithmetic inside each of them, and splits vectors to share code between them.
#define NDCUDA_IF(condition, instruction) \
  "{.reg .pred p; setp.ne.b32 p, " condition ", 0; @p " instruction ";}"

template <int Bytes>
__forceinline__ chunk<Bytes> load_chunk(const void* from, bool is_wanted,
                                        chunk<Bytes> otherwise = {}) {
#ifdef __CUDA_ARCH__
  u32 w[4] = {};
  memcpy(w, &otherwise, Bytes);
  const int wanted = is_wanted;
  if constexpr (Bytes == 16) {
    asm volatile(NDCUDA_IF("%5", "ld.global.v4.b32 {%0, %1, %2, %3}, [%4]")
                 : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3])
                 : "l"(from), "r"(wanted));
    return {{w[0], w[1], w[2], w[3]}};
  } else if constexpr (Bytes == 8) {
    asm volatile(NDCUDA_IF("%3", "ld.global.v2.b32 {%0, %1}, [%2]")
                 : "+r"(w[0]), "+r"(w[1])
                 : "l"(from), "r"(wanted));
    return {{w[0], w[1]}};
  } else {
    asm volatile(NDCUDA_IF("%2", "ld.global.b%3 %0, [%1]")
                 : "+r"(w[0])
                 : "l"(from), "r"(wanted), "n"(8 * Bytes));
    chunk<Bytes> raw;
    memcpy(&raw, w, Bytes);
    return raw;
  }
#else
  return is_wanted ? *static_cast<const chunk<Bytes>*>(from) : otherwise;
#endif
}

template <int Bytes>
__forceinline__ void store_chunk(void* to, chunk<Bytes> raw, bool is_wanted) {
#ifdef __CUDA_ARCH__
  u32 w[4] = {};
  memcpy(w, &raw, Bytes);
  const int wanted = is_wanted;
  if constexpr (Bytes == 16) {
    asm volatile(NDCUDA_IF("%1", "st.global.v4.b32 [%0], {%2, %3, %4, %5}")::"l"(to), "r"(wanted),
                 "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
  } else if constexpr (Bytes == 8) {
    asm volatile(NDCUDA_IF("%1", "st.global.v2.b32 [%0], {%2, %3}")::"l"(to), "r"(wanted),
                 "r"(w[0]), "r"(w[1]));
  } else {
    asm volatile(NDCUDA_IF("%1", "st.global.b%3 [%0], %2")::"l"(to), "r"(wanted), "r"(w[0]),
                 "n"(8 * Bytes));
  }
#else
  if (is_wanted) *static_cast<chunk<Bytes>*>(to) = raw;
#endif
}

/// A lane of a chunk that is stored whole elsewhere. The assembler computes 16-bit lanes in pairs
/// only if nothing uses one before they are packed, so this hides where they came from.
template <int Size, int Bytes>
__forceinline__ chunk<Size> lane_in(const chunk<Bytes>& packed, int lane) {
  chunk<Size> own;
#ifdef __CUDA_ARCH__
  if constexpr (Size == 2 && Bytes >= 4) {
    u32 bits;
    asm("prmt.b32 %0, %1, 0, %2;"
        : "=r"(bits)
        : "r"(packed.words[lane / 2]), "r"(lane % 2 == 0 ? 0x4410 : 0x4432));
    return same_bits<chunk<2>>(static_cast<u16>(bits));
  }
#endif
  memcpy(&own, reinterpret_cast<const char*>(&packed) + lane * Size, Size);
  return own;
}

/// Where a byte of `shared_bytes` is in the shared window. Adding offsets to this once saves
/// instructions in every access that follows.
__forceinline__ int shared_address(int byte) {
  return static_cast<int>(__cvta_generic_to_shared(shared_bytes)) + byte;
}

template <class T>
__forceinline__ chunk<sizeof(T)>& shared_at(int address) {
  return *static_cast<chunk<sizeof(T)>*>(__cvta_shared_to_generic(static_cast<u32>(address)));
}

enum class copy_route {
  cached,
  prefetching,  ///< Also brings the rest of the 128-byte line into the L2 cache.
  bypassing,    ///< Skips the L1 cache. That is slower, unless shared memory has left little of it.
};

/// Starts a copy to a shared address. From sm_80 it needs no register, and the thread moves on.
template <int Bytes, copy_route Route = copy_route::cached>
__forceinline__ void start_copy(int to, const char* from, bool is_wanted) {
#if __CUDA_ARCH__ >= 800
#define NDCUDA_COPY(route)                                                               \
  asm volatile(NDCUDA_IF("%3", "cp.async." route " [%0], [%1], %2")::"r"(to), "l"(from), \
               "n"(Bytes), "r"(static_cast<int>(is_wanted)))
  if constexpr (Route == copy_route::bypassing) {
    NDCUDA_COPY("cg.shared.global");
  } else if constexpr (Route == copy_route::prefetching) {
    NDCUDA_COPY("ca.shared.global.L2::128B");
  } else if constexpr (Bytes >= 4) {
    NDCUDA_COPY("ca.shared.global");
  }
#undef NDCUDA_COPY
  if constexpr (Bytes >= 4) return;
#endif
  if (is_wanted) shared_at<chunk<Bytes>>(to) = *reinterpret_cast<const chunk<Bytes>*>(from);
}

/// The same for one element, which is zero unless it `exists`.
template <int Bytes>
__forceinline__ void start_copy_or_clear(int to, const char* from, bool exists) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Bytes >= 4) {
    asm volatile(
        "{.reg .pred p; setp.eq.b32 p, %3, 0; cp.async.ca.shared.global [%0], [%1], %2, p;}" ::"r"(
            to),
        "l"(from), "n"(Bytes), "r"(static_cast<int>(exists)));
    return;
  }
#endif
  shared_at<chunk<Bytes>>(to) = load_chunk<Bytes>(from, exists);
}

#undef NDCUDA_IF

/// Waits for the whole block's copies.
__forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

}  // namespace ndcuda::detail
