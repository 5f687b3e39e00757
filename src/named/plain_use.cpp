#include "named/plain_use.hpp"

#include <algorithm>
#include <mutex>

#include "memory/storage.hpp"
#include "named/first_use.hpp"
#include "named/saving.hpp"
#include "named/shelves.hpp"
#include "named/writes.hpp"

namespace ndcuda::detail {

bool plain_use::add_fold(const node& fold) { return !result_of(fold); }

void plain_use::before_writing(const array_ref& destination, bool is_read) const {
  const std::span held(held_, static_cast<std::size_t>(count_));
  const std::uint64_t walk = new_walk();
  for (const node* each : held) mark_first_use(*each, walk);
  if (destination.owner == nullptr) return;

  const std::uint64_t saves_before = saves_made.load();
  const byte_range written = (*destination.owner)->range();
  const auto may_be_read = [&](shelf& place) {
    if (!place.may_read(written)) return false;
    const std::scoped_lock lock(place);
    for (const node* each = place.first(); each != nullptr; each = each->named.next) {
      if (each->reads.overlaps(written) && (is_read || std::ranges::find(held, each) == held.end()))
        return true;
    }
    return &place != &all_shelves[own_shelf()];  // the full search also tightens it
  };
  if (std::ranges::any_of(shelves_in_use(), may_be_read) || saves_made.load() != saves_before)
    detail::before_writing(destination);
}

}  // namespace ndcuda::detail
