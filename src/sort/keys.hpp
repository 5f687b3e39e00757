// Maps the bits of any real element to an unsigned key that has NumPy's order. Code that sorts is
// then compiled once for each element size, and not for each type.
#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define NDCUDA_ON_BOTH __host__ __device__
#else
#define NDCUDA_ON_BOTH
#endif

namespace ndcuda::detail {

struct key_format {
  int bytes = 0;
  std::uint64_t sign = 0;      ///< The sign bit, if the type has one.
  std::uint64_t infinity = 0;  ///< The bits of +inf, if the type has it.
  std::uint64_t flip = 0;      ///< Every bit of the type, for a descending order.
};

template <class Bits>
using key_for = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;

/// Both zeros have one key, and so do all NaNs. So elements are moved, never made from their keys.
template <class Bits>
class key_map {
 public:
  using key = key_for<Bits>;

  NDCUDA_ON_BOTH explicit key_map(const key_format& format)
      : sign_(static_cast<key>(format.sign)),
        infinity_(static_cast<key>(format.infinity)),
        flip_(static_cast<key>(format.flip)) {}

  NDCUDA_ON_BOTH key operator()(Bits element) const {
    const key bits = element;
    if (infinity_ == 0) return bits ^ sign_ ^ flip_;
    const key size = bits & (sign_ - 1);
    // A mask negates, because the CPU cannot predict a branch on the sign.
    const key negative = key{0} - (bits >> (8 * sizeof(Bits) - 1));
    const key offset = size > infinity_ ? infinity_ + 1 : (size ^ negative) - negative;
    return (sign_ + offset) ^ flip_;
  }

 private:
  key sign_;
  key infinity_;
  key flip_;
};

/// Keys in the same ascending order, from which elements can be restored. So NaNs differ, though
/// all come last, and -0 comes just before +0.
template <class Bits>
class key_code {
 public:
  using key = key_for<Bits>;

  NDCUDA_ON_BOTH explicit key_code(const key_format& format)
      : sign_(static_cast<key>(format.sign)),
        magnitude_(format.infinity == 0 ? 0 : sign_ - 1),
        negative_nans_(magnitude_ - static_cast<key>(format.infinity)),
        negative_zero_(magnitude_ - negative_nans_),
        zero_(format.infinity == 0 ? negative_zero_ : negative_zero_ + 1) {}

  NDCUDA_ON_BOTH key operator()(Bits element) const {
    return static_cast<Bits>((with_negatives_turned(element) ^ sign_) - negative_nans_);
  }

  NDCUDA_ON_BOTH Bits element_of(key code) const {
    return static_cast<Bits>(
        with_negatives_turned(static_cast<Bits>((code + negative_nans_) ^ sign_)));
  }

  /// The key to compare, so that a stable sort keeps zeros in their order.
  NDCUDA_ON_BOTH key with_zeros_tied(key code) const {
    return code == negative_zero_ ? zero_ : code;
  }

 private:
  NDCUDA_ON_BOTH key with_negatives_turned(Bits bits) const {
    return bits ^ (static_cast<key>(static_cast<std::make_signed_t<Bits>>(bits) >>
                                    (8 * sizeof(Bits) - 1)) &
                   magnitude_);
  }

  key sign_;
  key magnitude_;  // a float's other bits
  key negative_nans_;
  key negative_zero_;
  key zero_;
};

/// Calls `visit` with a zero of the unsigned type that has the elements' size.
template <class Visit>
void with_bits(const key_format& format, const Visit& visit) {
  if (format.bytes == 1) return visit(std::uint8_t{});
  if (format.bytes == 2) return visit(std::uint16_t{});
  if (format.bytes == 4) return visit(std::uint32_t{});
  return visit(std::uint64_t{});
}

/// How many elements of a sorted row come before `sought`. Equal ones count if `is_right`.
template <class Bits>
NDCUDA_ON_BOTH std::int64_t count_before(const Bits* row, std::int64_t length, Bits sought,
                                         key_map<Bits> key_of, bool is_right) {
  const auto limit = key_of(sought);
  const auto is_before = [&](std::int64_t i) {
    const auto key = key_of(row[i]);
    return is_right ? key <= limit : key < limit;
  };
  if (length == 0) return 0;
  std::int64_t first = 0;
  while (length > 1) {
    const std::int64_t step = length / 2;
    first += is_before(first + step - 1) ? step : 0;
    length -= step;
  }
  return first + (is_before(first) ? 1 : 0);
}

/// Whether element `i` of a sorted vector is the first with its value.
template <class Bits>
NDCUDA_ON_BOTH bool is_first_of_value(const Bits* sorted, std::int64_t i, key_map<Bits> key_of) {
  return i == 0 || key_of(sorted[i]) != key_of(sorted[i - 1]);
}

}  // namespace ndcuda::detail
