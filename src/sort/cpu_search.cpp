// Searching rows and picking elements from them, on the CPU.
#include <algorithm>

#include "sort/jobs.hpp"
#include "sort/threads.hpp"

namespace ndcuda::detail {

void run_cpu_job(const search_job& job) {
  const std::int64_t total = job.rows * job.count;
  with_bits(job.format, [&]<class Bits>(Bits) {
    const auto* const sorted = static_cast<const Bits*>(job.sorted);
    const auto* const values = static_cast<const Bits*>(job.values);
    const key_map<Bits> key_of(job.format);
    for_each_part(threads_for(total), total, [&](int, std::int64_t first, std::int64_t end) {
      for (std::int64_t i = first; i < end; ++i) {
        job.positions[i] = count_before(sorted + i / job.count * job.length, job.length, values[i],
                                        key_of, job.is_right);
      }
    });
  });
}

void run_cpu_job(const distinct_job& job) {
  with_bits(job.format, [&]<class Bits>(Bits) {
    const auto* const sorted = static_cast<const Bits*>(job.sorted);
    auto* const output = static_cast<Bits*>(job.output);
    const key_map<Bits> key_of(job.format);
    const auto visit_chunk = [&](std::int64_t chunk) {
      std::int64_t found = output != nullptr && chunk > 0 ? job.counts[chunk - 1] : 0;
      const std::int64_t end = std::min((chunk + 1) * distinct_job::chunk, job.length);
      for (std::int64_t i = chunk * distinct_job::chunk; i < end; ++i) {
        if (!is_first_of_value(sorted, i, key_of)) continue;
        if (output != nullptr) output[found] = sorted[i];
        ++found;
      }
      if (output == nullptr) job.counts[chunk] = found;
    };
    for_each_part(threads_for(job.length), divide_up(job.length, distinct_job::chunk),
                  [&](int, std::int64_t first, std::int64_t end) {
                    for (std::int64_t chunk = first; chunk < end; ++chunk) visit_chunk(chunk);
                  });
  });
}

void run_cpu_job(const gather_job& job) {
  const std::int64_t total = job.rows * job.count;
  with_bits(job.format, [&]<class Bits>(Bits) {
    const auto* const input = static_cast<const Bits*>(job.input);
    auto* const output = static_cast<Bits*>(job.output);
    for_each_part(threads_for(total), total, [&](int, std::int64_t first, std::int64_t end) {
      for (std::int64_t i = first; i < end; ++i) {
        output[i] = input[i / job.count * job.length + job.indices[i % job.count]];
      }
    });
  });
}

}  // namespace ndcuda::detail
