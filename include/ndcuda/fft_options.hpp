// The options of the transforms in <ndcuda/fft.hpp>.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "ndcuda/detail/integer_list.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::fft {

/// The direction that is divided by the number of points. `ortho` divides both by its square root.
enum class norm : std::uint8_t { backward, ortho, forward };

/// Up to three integers, from braces or any range. Assigning another list changes its length.
class int_list {
 public:
  static constexpr std::size_t capacity = 3;

  template <detail::whole_number... I>
  int_list(I... numbers) : int_list(extents<sizeof...(I)>{detail::integer(numbers).value...}) {}

  /// Throws `shape_error` if there are more.
  template <detail::integer_range R>
  int_list(const R& numbers) : size_(detail::length(numbers)) {
    static_assert(detail::rank_may_fit(detail::length_of<R>, capacity),
                  "a transform has at most three axes: call it twice for more");
    if (size_ > capacity) {
      throw shape_error("fft: a transform has at most three axes, but a list has " +
                        std::to_string(size_) + "; call it twice for more");
    }
    detail::copy_integers(numbers, values_.data(), size_);
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }

  /// Unchecked.
  std::int64_t& operator[](std::size_t i) noexcept { return values_[i]; }
  std::int64_t operator[](std::size_t i) const noexcept { return values_[i]; }

  std::int64_t* begin() noexcept { return values_.data(); }
  std::int64_t* end() noexcept { return begin() + size_; }
  const std::int64_t* begin() const noexcept { return values_.data(); }
  const std::int64_t* end() const noexcept { return begin() + size_; }

  bool operator==(const int_list&) const = default;

 private:
  std::array<std::int64_t, capacity> values_{};
  std::size_t size_ = 0;
};

/// For a transform along one axis.
struct options {
  /// The number of points. The operand is cropped, or padded with zeros, at its end.
  std::optional<std::int64_t> n{};
  /// The axis to transform.
  std::int64_t axis = -1;
  /// Which direction is scaled.
  fft::norm norm = fft::norm::backward;
};

/// For a transform over one to three axes. The lists are braces or any range.
struct nd_options {
  /// The number of points along each of `axes`; -1 for the operand's extent.
  int_list s{};
  /// By default the last two for `fft2` and its kin. For `fftn` and its kin, the last of the
  /// operand's axes, one for each entry of `s`, or else all of them.
  int_list axes{};
  /// Which direction is scaled.
  fft::norm norm = fft::norm::backward;
};

}  // namespace ndcuda::fft
