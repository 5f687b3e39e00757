// How the CPU reaches the elements of an indirect view. Both classes here stand for a pointer,
// which the view's strides subscript.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "ndcuda/detail/element_access.hpp"
#include "ndcuda/detail/placement.hpp"
#include "ndcuda/detail/write.hpp"

namespace ndcuda::detail {

/// For an iterator, which may outlive the view.
template <class T>
struct placed_elements {
  T& operator[](std::int64_t place) const { return data[table != nullptr ? table[place] : place]; }
  operator placed_elements<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, table, map};
  }

  T* data = nullptr;
  const std::int64_t* table = nullptr;
  std::shared_ptr<const element_map> map;
};

/// For one access, with `index_count` indices.
template <class T, use What, class View>
struct placed_access {
  T& operator[](std::int64_t place) const {
    const placement& own = access::placement_of(view);
    const std::int64_t* const table =
        own.map ? reinterpret_cast<const map_head&>(*own.map).table.load(std::memory_order_acquire)
                : nullptr;
    if (own.indices.empty() && (!own.map || table != nullptr) &&
        index_count == view.shape().size() && is_settled(*access::owner(view), What)) [[likely]] {
      return access::view(view).data()[table != nullptr ? table[place] : place];
    }
    return find(view, place, index_count);
  }

  operator placed_elements<T>() const {
    if (view.size() == 0) return {};
    const std::shared_ptr<const element_map>& map = access::placement_of(view).map;
    const std::int64_t* const table = map ? offset_table(*map) : nullptr;
    return {ready_data(view), table, map};
  }

  [[gnu::noinline, gnu::cold]] static T& find(const View& whole, std::int64_t place,
                                              std::size_t count) {
    check_index_count(count, whole.shape());
    const std::shared_ptr<const element_map>& map = access::placement_of(whole).map;
    const std::int64_t offset = map ? offset_at(*map, place) : place;
    return ready_data(whole)[offset];
  }

  static T* ready_data(const View& whole) {
    const auto& first = access::view(whole);
    return first.data() + prepare_placed(access::ref(first), access::placement_of(whole), What);
  }

  const View& view;
  std::size_t index_count;
};

}  // namespace ndcuda::detail
