// The members that arrays, views and expressions have in common.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <type_traits>

#include "ndcuda/detail/indices.hpp"
#include "ndcuda/detail/iterator.hpp"
#include "ndcuda/detail/layout_type.hpp"
#include "ndcuda/detail/write.hpp"

namespace ndcuda::detail {

template <use What, class View>
NDCUDA_LOOP_FRIENDLY decoy* settle_view(const View& elements, std::size_t index_count) {
  return settle(access::ref(elements), What, index_count);
}

/// Makes the elements of a view ready for the CPU.
template <use What, class View>
[[gnu::always_inline]] inline void prepare_access(const View& elements, std::size_t index_count) {
  // The compiler takes `settle_view` to change nothing. These stores tell it what may have changed
  // all the same: the elements, and whether any storage is settled. It keeps the rest in registers.
  decoy* const written = settle_view<What>(elements, index_count);
  ::new (static_cast<void*>(written->element)) value_of<View>();
  ::new (static_cast<void*>(&written->settled)) settled_epoch();
}

/// Stands for a pointer to the elements of an expression.
template <class Handle>
struct elements_by_position {
  auto operator[](std::int64_t position) const {
    return access::element_at<use::read>(*handle, position);
  }

  const Handle* handle = nullptr;
};

/// The same for an indirect view.
template <class T>
struct placed_elements;
template <class T, use What, class View>
struct placed_access;

// A namespace of its own keeps the rest of `detail` from argument-dependent lookup.
namespace bases {

template <class Handle>
class operand_base;  // NOLINT(bugprone-crtp-constructor-accessibility)

/// The handle gives `shape()`. An array or view also gives `data()` and `strides()`, and an
/// expression `element_at<use>(row-major position)`.
///
/// Elements are for the CPU, which waits for the GPU first. A const array gives const ones, and an
/// expression computes them.
template <template <class, std::size_t, class> class Kind, class T, std::size_t N, class Space>
class operand_base<Kind<T, N, Space>> {
  using handle = Kind<T, N, Space>;
  static constexpr bool is_lazy = is_expr<handle>;
  static constexpr use own_use = std::is_const_v<T> || is_lazy ? use::read : use::write;
  static constexpr use const_use = is_array<handle> ? use::read : own_use;

  template <use What>
  using element_for = std::conditional_t<What == use::read, const T, T>;
  template <use What>
  using result = std::conditional_t<is_lazy, T, element_for<What>&>;
  template <use What>
  using element_source =
      std::conditional_t<stored<handle>, element_for<What>*,
                         std::conditional_t<is_lazy, elements_by_position<handle>,
                                            placed_elements<element_for<What>>>>;
  template <use What, std::size_t K = N>
  using iterator_for = strided_iterator<element_source<What>, K>;

  using own_result = result<own_use>;
  using const_result = result<const_use>;

 public:
  using value_type = std::remove_const_t<T>;
  using space_type = Space;
  using reference = own_result;
  using const_reference = result<use::read>;
  using pointer = element_for<own_use>*;
  using const_pointer = const T*;
  using size_type = std::int64_t;
  using difference_type = std::ptrdiff_t;
  using shape_type = extents<N>;
  using strides_type = extents<N>;
  using iterator = iterator_for<own_use>;
  using const_iterator = iterator_for<use::read>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;
  static constexpr std::size_t rank = N;
  static constexpr handle_kind kind_of_handle = handle_kind_of<handle>;

  handle& derived_cast() & noexcept { return static_cast<handle&>(*this); }
  const handle& derived_cast() const& noexcept { return static_cast<const handle&>(*this); }
  handle derived_cast() && { return static_cast<handle&&>(*this); }

  /// The extent of one axis. A negative axis counts from the end.
  std::int64_t shape(integer axis) const {
    const std::int64_t rank_now = std::ssize(lengths());
    if (axis.value < -rank_now || axis.value >= rank_now) refuse_axis(axis.value, lengths());
    return lengths().begin()[axis.value < 0 ? axis.value + rank_now : axis.value];
  }

  /// The number of axes.
  static constexpr std::size_t dimension() noexcept
    requires(N != dynamic_rank)
  {
    return N;
  }
  std::size_t dimension() const noexcept
    requires(N == dynamic_rank)
  {
    return lengths().size();
  }

  /// The number of elements.
  std::int64_t size() const noexcept {
    if constexpr (!is_lazy) {
      if (!access::owner(derived_cast())) return 0;
    }
    return element_count(lengths());
  }

  /// Whether the elements are packed in that order. Axes of extent 1 do not count.
  bool is_contiguous(order kind = order::row_major) const
    requires stored<handle>
  {
    return detail::is_contiguous(layout_of(derived_cast()), kind);
  }

  /// The same as xtensor asks it. An expression is evaluated in row-major order.
  layout_type layout() const {
    if constexpr (stored<handle>) {
      if (is_contiguous()) return layout_type::row_major;
      if (is_contiguous(order::column_major)) return layout_type::column_major;
    }
    return is_lazy ? layout_type::row_major : layout_type::dynamic;
  }

  /// What xtensor's users add to `data()`, which here is the first element already.
  static constexpr std::size_t data_offset() noexcept
    requires stored<handle>
  {
    return 0;
  }

  /// Sets every element.
  template <scalar S>
    requires(!is_lazy)
  void fill(S value) const {
    write_through(derived_cast(), value);
  }

  /// Waits for the only element, in any space. Throws `shape_error` if the size is not 1.
  value_type item() const { return item_of(derived_cast()); }
  /// Lets a rank-0 `bool` stand in an `if`. It waits, as `item` does.
  explicit operator bool() const
    requires(ranks_may_match(N, 0) && std::same_as<value_type, bool>)
  {
    return truth_of(derived_cast());
  }
  explicit operator bool() const
    requires(!ranks_may_match(N, 0) && is_lazy)
  {
    static_assert(N == 0,
                  "many elements are not one truth: use all(a == b) or any(a != b), and for "
                  "xtensor's == compare the shapes first");
    return false;
  }
  template <std::same_as<bool> Truth>
    requires(is_lazy && std::same_as<value_type, bool>)
  operator Truth() const = delete;  // not one truth: use all(a == b), or .item() of one element

  /// The element at an index. Only the number of indices is checked.
  own_result operator()(whole_number auto... index) { return get<own_use>(index...); }
  const_result operator()(whole_number auto... index) const { return get<const_use>(index...); }
  own_result unchecked(whole_number auto... index) { return get<own_use>(index...); }
  const_result unchecked(whole_number auto... index) const { return get<const_use>(index...); }

  /// The same for an index that is one number, braces or any range of integers.
  own_result operator[](whole_number auto index) { return get<own_use>(index); }
  const_result operator[](whole_number auto index) const { return get<const_use>(index); }
  template <std::size_t K>
  own_result operator[](const braced<K>& index) {
    return (*this)[to_extents(index)];
  }
  template <std::size_t K>
  const_result operator[](const braced<K>& index) const {
    return (*this)[to_extents(index)];
  }
  own_result operator[](const integer_range auto& index) {
    return find<own_use>(counted(to_extents(index), lengths()));
  }
  const_result operator[](const integer_range auto& index) const {
    return find<const_use>(counted(to_extents(index), lengths()));
  }

  /// The element that broadcasting would put at an index of any length.
  template <std::input_iterator It>
  own_result element(It first, It last) {
    return find<own_use>(broadcast_index({first, last}));
  }
  template <std::input_iterator It>
  const_result element(It first, It last) const {
    return find<const_use>(broadcast_index({first, last}));
  }

  /// As `operator()`, but throws `index_error` for an index that is negative or too large.
  own_result at(whole_number auto... index) { return checked<own_use>(exact(index...)); }
  const_result at(whole_number auto... index) const { return checked<const_use>(exact(index...)); }

  /// Whether `at` would accept the index.
  bool in_bounds(whole_number auto... index) const {
    return size() > 0 && is_within(given(index...), lengths());
  }

  /// The element at an index that wraps round each axis, either way.
  own_result periodic(whole_number auto... index) { return checked<own_use>(wrapped(index...)); }
  const_result periodic(whole_number auto... index) const {
    return checked<const_use>(wrapped(index...));
  }

  /// The first and last elements. They throw `index_error` if there is none.
  own_result front() { return checked<own_use>(zero_extents<N>(dimension())); }
  const_result front() const { return checked<const_use>(zero_extents<N>(dimension())); }
  own_result back() { return checked<own_use>(last_index()); }
  const_result back() const { return checked<const_use>(last_index()); }

  /// The element at an unchecked position: in memory for a packed array, and else row-major.
  own_result flat(whole_number auto position) { return nth<own_use>(position); }
  const_result flat(whole_number auto position) const { return nth<const_use>(position); }

  // Iterators visit the elements in row-major order whatever the strides, or else as in
  // `begin<order::column_major>()`. Given a shape, they visit the broadcast to it.

#define NDCUDA_ITERATORS(name, What, qualifier, is_end)                             \
  template <auto Order = order::row_major>                                          \
  iterator_for<What> name() qualifier {                                             \
    return start<What, Order>(lengths(), steps(), (is_end) ? size() : 0);           \
  }                                                                                 \
  template <auto Order = order::row_major>                                          \
  iterator_for<What, dynamic_rank> name(const extents<>& shape) qualifier {         \
    const extents<> strides = steps_under(shape);                                   \
    return start<What, Order>(shape, strides, (is_end) ? element_count(shape) : 0); \
  }
#define NDCUDA_REVERSE_ITERATORS(name, from, qualifier)     \
  template <auto Order = order::row_major>                  \
  auto name(const integer_range auto&... shape) qualifier { \
    return std::reverse_iterator(from<Order>(shape...));    \
  }

  NDCUDA_ITERATORS(begin, own_use, , false)
  NDCUDA_ITERATORS(end, own_use, , true)
  NDCUDA_ITERATORS(begin, const_use, const, false)
  NDCUDA_ITERATORS(end, const_use, const, true)
  NDCUDA_ITERATORS(cbegin, use::read, const, false)
  NDCUDA_ITERATORS(cend, use::read, const, true)
  NDCUDA_REVERSE_ITERATORS(rbegin, end, )
  NDCUDA_REVERSE_ITERATORS(rend, begin, )
  NDCUDA_REVERSE_ITERATORS(rbegin, end, const)
  NDCUDA_REVERSE_ITERATORS(rend, begin, const)
  NDCUDA_REVERSE_ITERATORS(crbegin, cend, const)
  NDCUDA_REVERSE_ITERATORS(crend, cbegin, const)

#undef NDCUDA_ITERATORS
#undef NDCUDA_REVERSE_ITERATORS

 private:
  const extents<N>& lengths() const noexcept { return derived_cast().shape(); }

  /// What `first` is subscripted by.
  decltype(auto) steps() const {
    if constexpr (!is_lazy) {
      return access::view(derived_cast()).strides();
    } else {
      return position_strides(lengths());
    }
  }

  extents<> steps_under(const extents<>& shape) const {
    return broadcast_to(detail::layout(lengths(), steps()), shape).steps();
  }

  /// It checks `index_count` on the way, so that a loop has one rare call and not two. Only a
  /// handle that may be empty can be without storage.
  template <use What, bool MayBeEmpty = true>
  auto first(std::size_t index_count) const {
    check_cpu_reachable<Space>();
    if constexpr (stored<handle>) {
      const auto& view = access::view(derived_cast());
      // Only what is loaded before the test moves out of a loop that tests several times.
      const element_source<What> data = view.data();
      storage* const memory = access::owner(view).get();
      if (MayBeEmpty && memory == nullptr) return element_source<What>();
      if (index_count != view.strides().size() || !is_settled(*memory, What)) [[unlikely]]
        prepare_access<What>(view, index_count);
      return data;
    } else if constexpr (is_lazy) {
      return element_source<What>{&derived_cast()};
    } else {
      return placed_access<element_for<What>, What, handle>{derived_cast(), index_count};
    }
  }

  template <use What, class... I>
  result<What> get(I... index) const {
    constexpr std::size_t count = sizeof...(I);
    if constexpr (!is_lazy && count > 0 && N > 0) {
      check_index_length<count, N>();
      std::int64_t back = count;
      // In unsigned numbers, g++ turns the products into steps for any type of index.
      std::uint64_t offset = 0;
      ((offset += static_cast<std::uint64_t>(index) * stride_from_end(steps(), back--)), ...);
      return first<What, false>(N == dynamic_rank ? count : N)[static_cast<std::int64_t>(offset)];
    } else {
      return find<What>(given(index...));
    }
  }

  template <use What, std::size_t K>
  result<What> find(const extents<K>& index) const {
    if constexpr (!is_lazy) {
      const storage_ptr& memory = access::owner(derived_cast());
      if (!memory) check_has_storage("element access", memory);
    }
    return first<What>(dimension())[offset_of(index, steps())];
  }

  template <use What, std::size_t K>
  result<What> checked(const extents<K>& index) const {
    if (!is_within(index, lengths())) refuse_index(index, lengths());
    return find<What>(index);
  }

  template <use What>
  result<What> nth(whole_number auto place) const {
    auto position = static_cast<std::int64_t>(place);
    if constexpr (is_array<handle>) {
      if (access::order_of(derived_cast()) == order::pitched)
        position = offset_at(position, lengths(), steps());
    } else if constexpr (!is_lazy) {
      position = offset_at(position, lengths(), steps());
    }
    return first<What>(dimension())[position];
  }

  template <use What, auto Order, std::size_t K>
  iterator_for<What, K> start(const extents<K>& shape, const extents<K>& strides,
                              std::int64_t position) const {
    if constexpr (Order == decltype(Order)::column_major) {
      return {first<What>(dimension()), reversed(shape), reversed(strides), position};
    } else {
      return {first<What>(dimension()), shape, strides, position};
    }
  }

  auto given(whole_number auto... index) const {
    return counted(extents<sizeof...(index)>(index...), lengths());
  }

  /// Even xtensor's `at` refuses extra indices.
  auto exact(whole_number auto... index) const {
    if (sizeof...(index) > dimension()) refuse_index_count(sizeof...(index), lengths());
    return given(index...);
  }

  auto wrapped(whole_number auto... index) const {
    // `i - 1` wraps to -1 for an unsigned 0, too.
    return with_each_changed(given(static_cast<std::make_signed_t<decltype(+index)>>(index)...),
                             lengths(), [](std::int64_t number, std::int64_t extent) {
                               if (extent > 0 && (number < 0 || number >= extent)) number %= extent;
                               return number < 0 ? number + extent : number;
                             });
  }

  extents<> broadcast_index(const extents<>& index) const {
    return with_each_changed(index, lengths(), [](std::int64_t number, std::int64_t extent) {
      return extent == 1 ? 0 : number;
    });
  }

  extents<N> last_index() const {
    extents<N> index = lengths();
    for (std::int64_t& each : index) --each;
    return index;
  }
};

}  // namespace bases
}  // namespace ndcuda::detail
