// Shapes, strides and indices, of a rank that is fixed or known only at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "ndcuda/detail/integers.hpp"
#include "ndcuda/detail/layout.hpp"
#include "ndcuda/rank.hpp"

namespace ndcuda {
namespace detail {

/// Throws `shape_error` for a list that should have `wanted` entries, or for `dynamic_rank` fit.
[[noreturn]] void refuse_length(std::size_t length, std::size_t wanted);

/// `to` has room for exactly `count` numbers.
template <class R, class Number>
constexpr void copy_integers(const R& from, Number* to, std::size_t count) {
  if (length(from) != count) refuse_length(length(from), count);
  for (const auto number : from) *to++ = static_cast<Number>(integer(number).value);
}

template <class R>
concept growing_integer_range = integer_range<R> && requires(R& list) { list.push_back(0); };

template <growing_integer_range R>
R grown_from(int_span numbers) {
  R list;
  for (const std::int64_t number : numbers)
    list.push_back(static_cast<typename R::value_type>(number));
  return list;
}

}  // namespace detail

/// One integer for each axis, as `shape()` and `strides()` give them. It is a `std::array` that
/// also converts from, converts to and compares with lists of any integers, signed or not.
template <std::size_t N = dynamic_rank>
struct extents : std::array<std::int64_t, N> {
  constexpr extents() : std::array<std::int64_t, N>{} {}

  template <detail::whole_number... I>
    requires(sizeof...(I) == N)
  constexpr extents(I... numbers)
      : std::array<std::int64_t, N>{detail::integer(numbers).value...} {}

  /// Throws `shape_error` if the length is not N.
  template <detail::integer_range R>
    requires(detail::ranks_may_match(detail::length_of<R>, N))
  constexpr extents(const R& numbers) : extents() {
    detail::copy_integers(numbers, this->data(), N);
  }

  template <detail::whole_number I>
  constexpr operator std::array<I, N>() const {
    std::array<I, N> result{};
    detail::copy_integers(*this, result.data(), N);
    return result;
  }

  template <detail::growing_integer_range R>
    requires(!std::is_same_v<R, extents<dynamic_rank>>)
  operator R() const {
    return detail::grown_from<R>(*this);
  }
};

/// The same at run-time rank. It has the members of a `std::vector`, but never allocates, and
/// throws `shape_error` past 16 entries.
template <>
struct extents<dynamic_rank> {
  using value_type = std::int64_t;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = value_type&;
  using const_reference = const value_type&;
  using iterator = value_type*;
  using const_iterator = const value_type*;

  extents() {}  // NOLINT(modernize-use-equals-default): `extents{}` would clear the unused room
  extents(std::initializer_list<detail::integer> numbers) {
    for (const detail::integer number : numbers) push_back(number);
  }
  explicit extents(std::size_t count, detail::integer value = 0) { resize(count, value); }
  template <std::input_iterator It>
  extents(It first, It last) {
    for (; first != last; ++first) push_back(*first);
  }
  template <detail::integer_range R>
  extents(const R& numbers) {
    set_size(detail::length(numbers));
    detail::copy_integers(numbers, values_, size_);
  }

  extents(const extents& other) noexcept { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  extents& operator=(const extents& other) noexcept {
    size_ = other.size_;
    for (std::size_t axis = 0; axis != size_; ++axis) values_[axis] = other.values_[axis];
    return *this;
  }
  ~extents() = default;

  template <detail::whole_number I, std::size_t N>
  operator std::array<I, N>() const {
    std::array<I, N> result{};
    detail::copy_integers(*this, result.data(), N);
    return result;
  }
  template <detail::growing_integer_range R>
  operator R() const {
    return detail::grown_from<R>(*this);
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  value_type* data() noexcept { return values_; }
  const value_type* data() const noexcept { return values_; }
  reference operator[](std::size_t axis) noexcept { return values_[axis]; }
  const_reference operator[](std::size_t axis) const noexcept { return values_[axis]; }
  reference front() noexcept { return values_[0]; }
  const_reference front() const noexcept { return values_[0]; }
  reference back() noexcept { return values_[size_ - 1]; }
  const_reference back() const noexcept { return values_[size_ - 1]; }

  iterator begin() noexcept { return values_; }
  iterator end() noexcept { return values_ + size_; }
  const_iterator begin() const noexcept { return values_; }
  const_iterator end() const noexcept { return values_ + size_; }
  const_iterator cbegin() const noexcept { return begin(); }
  const_iterator cend() const noexcept { return end(); }
  auto rbegin() const noexcept { return std::reverse_iterator(end()); }
  auto rend() const noexcept { return std::reverse_iterator(begin()); }

  void resize(std::size_t count, detail::integer value = 0) {
    const std::size_t before = size_;
    set_size(count);
    for (std::size_t axis = before; axis < count; ++axis) values_[axis] = value.value;
  }
  void clear() noexcept { size_ = 0; }
  void push_back(detail::integer value) { resize(size_ + 1, value); }
  void pop_back() noexcept { --size_; }

  template <std::input_iterator It>
  iterator insert(const_iterator before, It first, It last) {
    const difference_type place = before - begin();
    extents result(cbegin(), before);
    for (; first != last; ++first) result.push_back(*first);
    for (; before != end(); ++before) result.push_back(*before);
    *this = result;
    return begin() + place;
  }
  iterator insert(const_iterator before, detail::integer value) {
    return insert(before, &value, &value + 1);
  }
  iterator erase(const_iterator first, const_iterator last) noexcept {
    const auto place = begin() + (first - begin());
    iterator to = place;
    while (last != end()) *to++ = *last++;
    size_ = static_cast<std::size_t>(to - begin());
    return place;
  }
  iterator erase(const_iterator at) noexcept { return erase(at, at + 1); }

 private:
  friend struct detail::access;

  void set_size(std::size_t count) {
    if (count > detail::max_rank) detail::refuse_length(count, dynamic_rank);
    size_ = count;
  }

  std::size_t size_ = 0;
  value_type values_[detail::max_rank];
};

/// Whether the two have the same length and numbers.
template <std::size_t N, detail::integer_range R>
constexpr bool operator==(const extents<N>& a, const R& b) {
  if (a.size() != detail::length(b)) return false;
  const std::int64_t* next = a.data();
  for (const auto number : b) {
    if (*next++ != detail::integer(number).value) return false;
  }
  return true;
}

// Without it, the one above would tie with its own reverse.
template <std::size_t N, std::size_t M>
constexpr bool operator==(const extents<N>& a, const extents<M>& b) {
  return a == detail::int_span(b);
}

}  // namespace ndcuda

// NOLINTBEGIN(bugprone-std-namespace-modification): structured bindings need them
template <std::size_t N>
  requires(N != ndcuda::dynamic_rank)
struct std::tuple_size<ndcuda::extents<N>> : std::integral_constant<std::size_t, N> {};

template <std::size_t Axis, std::size_t N>
  requires(N != ndcuda::dynamic_rank)
struct std::tuple_element<Axis, ndcuda::extents<N>> {
  using type = std::int64_t;
};
// NOLINTEND(bugprone-std-namespace-modification)
