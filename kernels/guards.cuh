// Moves an operand's aligned chunks. Where borrowed memory starts or ends inside one, that chunk is
// read byte by byte.
#pragma once

#include "kernels/indexing.cuh"

namespace ndcuda::detail {

/// Only the low words are compared, so this also holds for a harmless chunk in every 4 GiB.
template <int Bytes>
__forceinline__ bool may_be_cut(const byte_bounds& bounds, const char* from) {
  const auto start_of = [](u64 address) { return static_cast<u32>(address) & ~u32{Bytes - 1}; };
  const auto own = static_cast<u32>(reinterpret_cast<u64>(from));
  return (own == start_of(bounds.begin)) | (own == start_of(bounds.end));
}

template <int Bytes>
__forceinline__ chunk<Bytes> bytes_inside(const byte_bounds& bounds, const char* from) {
  u32 words[5] = {};
#pragma unroll 1
  for (int place = Bytes - 1; place >= 0; --place) {
    hide_from_optimiser(place);  // or the loop holds several addresses, at every kernel's cost
    const u64 address = reinterpret_cast<u64>(from) + static_cast<u32>(place);
    const bool is_inside = address >= bounds.begin && address < bounds.end;
    words[0] = u32{load_chunk<1>(reinterpret_cast<const char*>(address), is_inside).word} << 24;
#pragma unroll
    for (int i = (Bytes + 3) / 4; i > 0; --i)
      words[i] = __funnelshift_r(words[i - 1], words[i], 24);
  }
  chunk<Bytes> raw;
  memcpy(&raw, words + 1, Bytes);
  return raw;
}

/// Zeros unless `is_wanted`.
template <class Op, int Bytes, class K>
__forceinline__ chunk<Bytes> load_inside(const arguments<K>& args, const char* from, bool is_wanted,
                                         bool may_pass_ends = true) {
  chunk<Bytes> cut = {};
  if constexpr (Op::guard >= 0) {
    if (may_pass_ends && is_wanted && may_be_cut<Bytes>(args.bounds[Op::guard], from)) {
      cut = bytes_inside<Bytes>(args.bounds[Op::guard], from);
      is_wanted = false;
    }
  }
  return load_chunk<Bytes>(from, is_wanted, cut);
}

template <class Op, copy_route Route, class K>
__forceinline__ void start_copy_inside(const arguments<K>& args, int to, const char* from,
                                       bool is_wanted) {
  if constexpr (Op::guard >= 0) {
    if (is_wanted && may_be_cut<16>(args.bounds[Op::guard], from)) {
      shared_at<chunk<16>>(to) = bytes_inside<16>(args.bounds[Op::guard], from);
      is_wanted = false;
    }
  }
  start_copy<16, Route>(to, from, is_wanted);
}

}  // namespace ndcuda::detail
