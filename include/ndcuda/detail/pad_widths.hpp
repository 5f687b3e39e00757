// The ways to write the widths for `pad`.
#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>
#include <tuple>
#include <type_traits>

#include "ndcuda/detail/indexed.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail {

template <class P>
concept integer_pair = std::tuple_size<P>::value == 2 && whole_number<std::tuple_element_t<0, P>> &&
                       whole_number<std::tuple_element_t<1, P>>;

/// A width for every side, `{before, after}` for every axis, or such a pair for each axis.
class pad_widths {
 public:
  template <whole_number I>
  pad_widths(I width) : pad_widths(width, width) {}

  template <whole_number I, whole_number J>
  pad_widths(I before, J after) {
    add({before, after});
  }

  template <integer_pair P>
  pad_widths(const P& pair) : pad_widths(std::get<0>(pair), std::get<1>(pair)) {}

  pad_widths(std::initializer_list<margins> each) {
    for (const margins& pair : each) add(pair);
  }

  template <class Pairs>
    requires integer_pair<std::remove_cvref_t<decltype(*std::begin(std::declval<const Pairs&>()))>>
  pad_widths(const Pairs& each) {
    for (const auto& [before, after] : each) add({before, after});
  }

  template <std::size_t K>
  pad_widths(const braced<K>&, const braced<K>&) {
    static_assert(K == 2, "each axis needs a pair of widths: write {{1, 1}, {2, 2}}");
  }

  std::span<const margins> pairs() const { return {pairs_.data(), count_}; }

 private:
  void add(const margins& pair) {
    if (count_ == pairs_.size()) throw shape_error("pad: there are more than 16 pairs of widths");
    pairs_[count_++] = pair;
  }

  std::array<margins, max_rank> pairs_;
  std::size_t count_ = 0;
};

}  // namespace ndcuda::detail
