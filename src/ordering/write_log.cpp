#include "ordering/write_log.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace ndcuda::detail {

void write_log::add(std::uint64_t number, byte_range range,
                    std::shared_ptr<const gapped_elements> within) {
  std::erase_if(entries_, [&](const entry& each) {
    return range.contains(each.range) && (!within || within == each.within);
  });
  entries_.push_back({number, range, std::move(within)});
  forget_oldest();
}

void write_log::absorb(write_log& other) {
  std::ranges::move(std::exchange(other.entries_, {}), std::back_inserter(entries_));
  std::ranges::sort(entries_, {}, &entry::number);
  forget_oldest();
}

void write_log::forget_oldest() {
  // Merging them instead would refuse expressions whose elements nothing has written.
  constexpr std::ptrdiff_t max_entries = 256;
  if (std::ssize(entries_) > max_entries)
    entries_.erase(entries_.begin(), entries_.end() - max_entries);
}

bool write_log::has_write_after(std::uint64_t number, const footprint& read) const {
  return element_count(read.shape) != 0 && std::ranges::any_of(entries_, [&](const entry& each) {
           const auto bytes = static_cast<std::int64_t>(each.range.end - each.range.begin);
           const std::int64_t step = 1;
           const gapped_elements* const within = each.within.get();
           return each.number > number &&
                  may_overlap(
                      read,
                      {reinterpret_cast<const void*>(each.range.begin), 1, {&bytes, 1}, &step}) &&
                  (within == nullptr ||
                   may_overlap(read, {within->first, within->item_size, within->elements.extents(),
                                      within->elements.strides}));
         });
}

}  // namespace ndcuda::detail
