// Sorts long rows with CUB, one after another.
#include "sort/cub_sorts.hpp"
#include "sort/jobs.hpp"
#include "sort/launch.cuh"

namespace ndcuda::detail {
namespace {

using std::int64_t;

constexpr const char* calling_cub = "sorting with CUB";

/// Half and bfloat16 have the same order as bits. Narrow integers are sorted as unsigned.
cub_key cub_key_for(const key_format& format) {
  const bool is_floating = format.infinity != 0;
  const bool is_signed = format.sign != 0;
  if (format.bytes == 1) return cub_key::uint8;
  if (format.bytes == 2) return is_floating ? cub_key::float16 : cub_key::uint16;
  if (format.bytes == 4) {
    return is_floating ? cub_key::float32 : is_signed ? cub_key::int32 : cub_key::uint32;
  }
  return is_floating ? cub_key::float64 : is_signed ? cub_key::int64 : cub_key::uint64;
}

/// CUB puts NaNs with the sign bit first, and non-negative narrow integers before negative ones.
/// Moving those to the end afterwards, if there are any, costs less than mapping keys both ways.
template <class Bits>
__global__ void count_misplaced(const Bits* row, int64_t length, key_format format,
                                int64_t* count) {
  const auto is_misplaced = [&](Bits bits) {
    return format.infinity != 0 ? bits > (format.sign | format.infinity) : bits < format.sign;
  };
  for_each_item(1, [&](int64_t) {
    int64_t low = 0;
    for (int64_t high = is_misplaced(row[0]) ? length : 0; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (is_misplaced(row[middle])) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    *count = low == length ? 0 : low;
  });
}

/// Reversing the misplaced elements and the rest, and then the whole row, rotates it in place.
template <class Bits>
__global__ void reverse_parts(Bits* row, int64_t length, const int64_t* misplaced, bool is_whole) {
  if (*misplaced == 0) return;
  const int64_t split = is_whole ? 0 : *misplaced;
  const auto reverse = [](Bits* part, int64_t count) {
    for_each_item(count / 2, [&](int64_t i) {
      const Bits held = part[i];
      part[i] = part[count - 1 - i];
      part[count - 1 - i] = held;
    });
  };
  reverse(row, split);
  reverse(row + split, length - split);
}

template <class Bits>
void sort_values(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  const cub_key type = cub_key_for(job.format);
  std::size_t bytes = 0;
  check_cuda(cub_sort_keys(nullptr, bytes, type, nullptr, nullptr, job.length, on), calling_cub);
  void* const for_cub = scratch.take(static_cast<int64_t>(bytes));
  int64_t* const misplaced = scratch.take<int64_t>(1);
  if (scratch.is_measuring()) return;

  const bool may_misplace = job.format.infinity != 0 || (job.format.sign != 0 && sizeof(Bits) < 4);
  for (int64_t first = 0; first < job.rows * job.length; first += job.length) {
    const Bits* const input = static_cast<const Bits*>(job.input) + first;
    Bits* const row = static_cast<Bits*>(job.values) + first;
    check_cuda(cub_sort_keys(for_cub, bytes, type, input, row, job.length, on), calling_cub);
    if (!may_misplace) continue;
    launch_over(count_misplaced<Bits>, 1, on, row, job.length, job.format, misplaced);
    for (const bool is_whole : {false, true}) {
      launch_over(reverse_parts<Bits>, job.length, on, row, job.length, misplaced, is_whole);
    }
  }
}

template <class Bits>
__global__ void make_pairs(const Bits* __restrict__ row, int64_t length, key_format format,
                           key_for<Bits>* __restrict__ keys,
                           std::uint32_t* __restrict__ positions) {
  const key_map<Bits> key_of(format);
  for_each_item(length, [&](int64_t i) {
    keys[i] = key_of(row[i]);
    positions[i] = static_cast<std::uint32_t>(i);
  });
}

template <class Bits>
__global__ void unpack_pairs(const Bits* __restrict__ row,
                             const std::uint32_t* __restrict__ positions, int64_t kept,
                             Bits* __restrict__ values, int64_t* __restrict__ indices) {
  for_each_item(kept, [&](int64_t i) {
    indices[i] = positions[i];
    if (values != nullptr) values[i] = row[positions[i]];
  });
}

template <class Bits>
void sort_pairs(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  using key = key_for<Bits>;
  cub_pairs pairs = {
      {scratch.take<key>(job.length), scratch.take<key>(job.length)},
      {scratch.take<std::uint32_t>(job.length), scratch.take<std::uint32_t>(job.length)},
      8 * job.format.bytes};
  std::size_t bytes = 0;
  check_cuda(cub_sort_pairs(nullptr, bytes, pairs, job.length, on), calling_cub);
  void* const for_cub = scratch.take(static_cast<int64_t>(bytes));
  if (scratch.is_measuring()) return;

  for (int64_t index = 0; index < job.rows; ++index) {
    const Bits* const row = static_cast<const Bits*>(job.input) + index * job.length;
    launch_over(make_pairs<Bits>, job.length, on, row, job.length, job.format,
                static_cast<key*>(pairs.keys[pairs.current]), pairs.positions[pairs.current]);
    check_cuda(cub_sort_pairs(for_cub, bytes, pairs, job.length, on), calling_cub);
    const int64_t output = index * job.kept;
    launch_over(unpack_pairs<Bits>, job.kept, on, row, pairs.positions[pairs.current], job.kept,
                job.values == nullptr ? nullptr : static_cast<Bits*>(job.values) + output,
                job.indices + output);
  }
}

}  // namespace

void queue_radix_sort(const sort_job& job, scratch_parts& scratch, cudaStream_t on) {
  with_bits(job.format, [&]<class Bits>(Bits) {
    (job.indices == nullptr ? sort_values<Bits> : sort_pairs<Bits>)(job, scratch, on);
  });
}

}  // namespace ndcuda::detail
