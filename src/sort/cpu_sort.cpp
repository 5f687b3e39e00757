// Sorting on the CPU. Threads take rows of their own, or share each row if there are few.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "sort/rows.hpp"
#include "sort/threads.hpp"

namespace ndcuda::detail {
namespace {

using std::int64_t;

/// One row's input and outputs.
template <class Bits>
struct cpu_row {
  const Bits* input;
  Bits* values;
  int64_t* indices;

  cpu_row(const sort_job& job, int64_t row)
      : input(static_cast<const Bits*>(job.input) + row * job.length),
        values(job.values == nullptr ? nullptr : static_cast<Bits*>(job.values) + row * job.kept),
        indices(job.indices == nullptr ? nullptr : job.indices + row * job.kept) {}
};

/// For short rows, and for keeping few of many: each part of a row keeps its best in a heap.
template <class Bits>
class comparison_sorter {
 public:
  comparison_sorter(const sort_job& job, int parts, scratch_parts& scratch)
      : job_(job),
        key_of_(job.format),
        parts_(parts),
        best_(scratch.take<entry>(parts * job.kept)),
        ends_(scratch.take<entry*>(parts)) {}

  void sort(const cpu_row<Bits>& row) {
    for_each_part(parts_, job_.length, [&](int part, int64_t first, int64_t end) {
      ends_[part] = select(row.input, first, end, best_ + part * job_.kept);
    });
    entry* end = ends_[0];
    for (int part = 1; part < parts_; ++part) {
      for (const entry* next = best_ + part * job_.kept; next != ends_[part];) *end++ = *next++;
    }
    std::sort(best_, end);
    for (int64_t i = 0; i < job_.kept; ++i) {
      if (row.values != nullptr) row.values[i] = row.input[best_[i].index];
      if (row.indices != nullptr) row.indices[i] = best_[i].index;
    }
  }

 private:
  /// The index breaks ties, which makes any sort stable.
  struct entry {
    key_for<Bits> key;
    int64_t index;

    bool operator<(const entry& other) const {
      return key != other.key ? key < other.key : index < other.index;
    }
  };

  /// Returns the end of the entries that it leaves in `heap`.
  entry* select(const Bits* input, int64_t first, int64_t end, entry* heap) const {
    const int64_t count = std::min(job_.kept, end - first);
    for (int64_t i = 0; i < count; ++i) heap[i] = {key_of_(input[first + i]), first + i};
    if (first + count < end) std::make_heap(heap, heap + count);
    for (int64_t i = first + count; i < end; ++i) {
      const auto key = key_of_(input[i]);
      if (key >= heap->key) continue;
      std::pop_heap(heap, heap + count);
      heap[count - 1] = {key, i};
      std::push_heap(heap, heap + count);
    }
    return heap + count;
  }

  sort_job job_;
  key_map<Bits> key_of_;
  int parts_;
  entry* best_;
  entry** ends_;
};

/// For long rows: a pass for each byte of the keys, from the lowest, unless they all agree in it.
template <class Bits>
class radix_sorter {
 public:
  radix_sorter(const sort_job& job, int parts, scratch_parts& scratch)
      : job_(job), key_of_(job.format), parts_(parts), tallies_(scratch.take<tally>(parts)) {
    for (int side = 0; side < 2; ++side) {
      // Outputs that hold a whole row serve as the buffers of the last pass.
      const bool is_spare = side == 1 || job.kept < job.length;
      if (is_spare || job.values == nullptr) spare_[side].values = scratch.take<Bits>(job.length);
      if (is_spare && job.indices != nullptr)
        spare_[side].indices = scratch.take<int64_t>(job.length);
    }
  }

  void sort(const cpu_row<Bits>& row) {
    buffer last = spare_[0];
    if (last.values == nullptr) last.values = row.values;
    if (last.indices == nullptr) last.indices = row.indices;

    std::array<int, sizeof(Bits)> shifts{};
    int passes = find_shifts(row.input, shifts.data());
    const Bits* values = row.input;
    const int64_t* indices = nullptr;
    for (const int* shift = shifts.data(); passes-- > 0; ++shift) {
      const buffer& to = passes % 2 == 0 ? last : spare_[1];
      distribute(values, indices, to, *shift);
      values = to.values;
      indices = to.indices;
    }
    if (job_.kept == job_.length) return;
    if (row.values != nullptr) std::copy_n(last.values, job_.kept, row.values);
    if (row.indices != nullptr) std::copy_n(last.indices, job_.kept, row.indices);
  }

 private:
  using key = key_for<Bits>;
  static constexpr std::size_t digits = 256;

  struct buffer {
    Bits* values = nullptr;
    int64_t* indices = nullptr;
  };

  /// What one part of the row holds.
  struct tally {
    std::array<int64_t, digits> counts;
    key differences;
  };

  /// Lists the bytes in which keys differ, or else the lowest, since one pass must copy the row.
  int find_shifts(const Bits* input, int* shifts) {
    for_each_part(parts_, job_.length, [&](int part, int64_t first, int64_t end) {
      const key model = key_of_(input[0]);
      key differences = 0;
      for (int64_t i = first; i < end; ++i) differences |= key_of_(input[i]) ^ model;
      tallies_[part].differences = differences;
    });
    key differences = 0;
    for (int part = 0; part < parts_; ++part) differences |= tallies_[part].differences;
    int count = 0;
    for (int shift = 0; shift < 8 * int{sizeof(Bits)}; shift += 8) {
      if ((differences >> shift) % digits != 0) shifts[count++] = shift;
    }
    return std::max(count, 1);
  }

  /// Null `indices` stand for 0, 1, 2 and so on.
  void distribute(const Bits* values, const int64_t* indices, buffer to, int shift) {
    // Copies, here and below, which the compiler need not reload after each store.
    const auto digit_of = [key_of = key_of_, shift](Bits bits) {
      return (key_of(bits) >> shift) % digits;
    };
    for_each_part(parts_, job_.length, [=, this](int part, int64_t first, int64_t end) {
      std::array<int64_t, digits> counts{};
      for (int64_t i = first; i < end; ++i) ++counts[digit_of(values[i])];
      tallies_[part].counts = counts;
    });
    int64_t before = 0;
    for (std::size_t digit = 0; digit < digits; ++digit) {
      for (int part = 0; part < parts_; ++part) {
        before += std::exchange(tallies_[part].counts[digit], before);
      }
    }
    for_each_part(parts_, job_.length, [=, this](int part, int64_t first, int64_t end) {
      std::array<int64_t, digits> next = tallies_[part].counts;
      for (int64_t i = first; i < end; ++i) {
        const int64_t slot = next[digit_of(values[i])]++;
        to.values[slot] = values[i];
        if (to.indices != nullptr) to.indices[slot] = indices == nullptr ? i : indices[i];
      }
    });
  }

  sort_job job_;
  key_map<Bits> key_of_;
  int parts_;
  tally* tallies_;
  buffer spare_[2];
};

template <template <class> class Sorter, class Bits>
void sort_rows_with(const sort_job& job) {
  const int threads = threads_for(job.rows * job.length);
  const int per_row = threads_for(job.length);
  // Whole rows need no barriers, but leave threads idle unless there are several for each.
  const bool shares_rows = per_row == threads && job.rows < int64_t{4} * threads;
  const int workers = shares_rows ? 1 : static_cast<int>(std::min<int64_t>(threads, job.rows));
  const auto make_sorters = [&](scratch_parts& scratch) {
    std::vector<Sorter<Bits>> sorters;
    sorters.reserve(static_cast<std::size_t>(workers));
    for (int i = 0; i < workers; ++i)
      sorters.emplace_back(job, workers == 1 ? per_row : 1, scratch);
    return sorters;
  };
  scratch_parts measured;
  make_sorters(measured);
  const any_array block =
      temporary_array(memory_kind::host, std::array{measured.bytes()}, dtype::uint8);
  scratch_parts scratch = scratch_parts::within(block.data);
  auto sorters = make_sorters(scratch);
  for_each_part(workers, job.rows, [&](int worker, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; ++row) sorters.begin()[worker].sort({job, row});
  });
}

}  // namespace

void run_cpu_job(const sort_job& job) {
  // Each radix pass has a fixed cost, and a heap is rarely disturbed if it keeps few.
  const bool compares = job.length < int64_t{24} * job.format.bytes || job.kept <= job.length / 64;
  with_bits(job.format, [&]<class Bits>(Bits) {
    if (compares) return sort_rows_with<comparison_sorter, Bits>(job);
    sort_rows_with<radix_sorter, Bits>(job);
  });
}

}  // namespace ndcuda::detail
