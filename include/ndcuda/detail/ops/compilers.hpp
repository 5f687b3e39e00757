// What differs between the host compilers, nvcc and NVRTC.
#pragma once

/// `constexpr`, for a variable whose address is never taken. NVRTC otherwise gives each one a place
/// in GPU memory, which loading the kernel must then allocate and fill.
#ifdef __CUDACC_RTC__
#define NDCUDA_CONSTANT constexpr __attribute__((device_builtin))
#else
#define NDCUDA_CONSTANT constexpr
#endif

#ifdef __CUDACC__
#define NDCUDA_HOST_DEVICE __host__ __device__
#else
#define NDCUDA_HOST_DEVICE
#endif

/// For a function that works on both processors, and as the program compiles. NVRTC needs no mark.
#ifdef __CUDACC_RTC__
#define NDCUDA_ANYWHERE
#else
#define NDCUDA_ANYWHERE NDCUDA_HOST_DEVICE constexpr
#endif

/// For a class. nvcc would also warn of the reference that each assignment returns.
#ifdef __CUDACC__
#define NDCUDA_NODISCARD
#else
#define NDCUDA_NODISCARD [[nodiscard]]
#endif

/// For a short loop over an array that must stay in registers.
#if defined(__CUDACC_RTC__)
#define NDCUDA_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define NDCUDA_UNROLLED
#else
#define NDCUDA_UNROLLED _Pragma("GCC unroll 4")
#endif

// nvcc passes g++'s pragmas on, but warns that it does not know them.
#ifdef __NVCC__
#define NDCUDA_HOST_PRAGMA(text)                                                \
  _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1675") _Pragma(#text) \
      _Pragma("nv_diagnostic pop")
#else
#define NDCUDA_HOST_PRAGMA(text) _Pragma(#text)
#endif

// The CPU's loops are compiled in the user's file, with its flags. Between these two, each
// operation rounds once and keeps to IEEE 754, whatever those are. Under g++ they hinder inlining,
// so they are empty where the flags are harmless.
#if defined(__CUDACC_RTC__)
#define NDCUDA_BEGIN_EXACT_MATH
#define NDCUDA_END_EXACT_MATH
#elif defined(__clang__)
#ifdef __FAST_MATH__
// Its code generator then contracts whatever is not thought to trap.
#define NDCUDA_BEGIN_EXACT_MATH                                                 \
  _Pragma("float_control(precise, on, push)") _Pragma("clang fp contract(off)") \
      _Pragma("clang fp exceptions(maytrap)")
#else
#define NDCUDA_BEGIN_EXACT_MATH \
  _Pragma("float_control(precise, on, push)") _Pragma("clang fp contract(off)")
#endif
#define NDCUDA_END_EXACT_MATH _Pragma("float_control(pop)")
#elif __GCC_IEC_559 == 0
#define NDCUDA_BEGIN_EXACT_MATH \
  _Pragma("GCC push_options") NDCUDA_HOST_PRAGMA(GCC optimize("no-fast-math", "fp-contract=off"))
#define NDCUDA_END_EXACT_MATH _Pragma("GCC pop_options")
#elif defined(__FP_FAST_FMA)
#define NDCUDA_BEGIN_EXACT_MATH \
  _Pragma("GCC push_options") NDCUDA_HOST_PRAGMA(GCC optimize("fp-contract=off"))
#define NDCUDA_END_EXACT_MATH _Pragma("GCC pop_options")
#else
#define NDCUDA_BEGIN_EXACT_MATH
#define NDCUDA_END_EXACT_MATH
#endif

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail {

/// A product that no sum may absorb. The pragmas do not stop g++ 12's vectoriser from contracting
/// complex products, or clang under -ffp-contract=fast.
template <class T>
T rounded(T product) {
#if !defined(__CUDA_ARCH__) && (defined(__clang__) || __GNUC__ < 13)
#if defined(__FMA__)
  asm("" : "+x"(product));
#elif defined(__aarch64__)
  asm("" : "+w"(product));
#endif
#endif
  return product;
}

}  // namespace ndcuda::detail
NDCUDA_END_EXACT_MATH
