// The ways to write the widths for `pad`.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <tuple>

#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

template <class P>
concept integer_pair = std::tuple_size<P>::value == 2 && whole_number<std::tuple_element_t<0, P>> &&
                       whole_number<std::tuple_element_t<1, P>>;

/// The widths before and after.
template <class P>
concept width_pair = integer_pair<P> || (integer_range<P> && ranks_may_match(length_of<P>, 2));

/// A width for every side, `{before, after}` for every axis, or such a pair for each axis.
class pad_widths {
 public:
  template <whole_number I>
  pad_widths(I width) : pad_widths(width, width) {}

  template <whole_number I, whole_number J>
  pad_widths(I before, J after) {
    add({before, after});
  }

  template <width_pair P>
  pad_widths(const P& pair) {
    add(margins_of(pair));
  }

  pad_widths(std::initializer_list<margins> each) {
    for (const margins& pair : each) add(pair);
  }

  template <plain_range Pairs>
    requires width_pair<item_t<Pairs>>
  pad_widths(const Pairs& each) {
    for (const auto& pair : each) add(margins_of(pair));
  }

  template <std::size_t K>
  pad_widths(const braced<K>&, const braced<K>&) {
    static_assert(K == 2, "each axis needs a pair of widths: write {{1, 1}, {2, 2}}");
  }

  std::span<const margins> pairs() const { return {pairs_.data(), count_}; }

 private:
  template <class P>
  static margins margins_of(const P& pair) {
    if constexpr (integer_pair<P>) {
      const auto& [before, after] = pair;
      return {before, after};
    } else {
      if (length(pair) != 2) {
        throw shape_error("pad: widths come in pairs, but a list has " +
                          std::to_string(length(pair)));
      }
      const extents<2> both(pair);
      return {both[0], both[1]};
    }
  }

  void add(const margins& pair) {
    if (count_ == pairs_.size()) throw shape_error("pad: there are more than 16 pairs of widths");
    pairs_[count_++] = pair;
  }

  std::array<margins, max_rank> pairs_;
  std::size_t count_ = 0;
};

}  // namespace ndcuda::detail
