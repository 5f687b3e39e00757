// Random strided windows on flat buffers, with the address arithmetic spelled out.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <ostream>
#include <random>
#include <utility>
#include <vector>

#include "support/spaces.hpp"

inline constexpr std::size_t random_rank = 4;
using multi_index = std::array<std::int64_t, random_rank>;

/// Every index of a shape, in row-major order.
inline std::vector<multi_index> indices_of(const multi_index& shape) {
  std::vector<multi_index> indices(shape[0] * shape[1] * shape[2] * shape[3]);
  for (std::size_t position = 0; position < indices.size(); ++position) {
    auto rest = static_cast<std::int64_t>(position);
    for (std::size_t axis = random_rank; axis-- > 0;) {
      indices[position][axis] = rest % shape[axis];
      rest /= shape[axis];
    }
  }
  return indices;
}

struct window {
  multi_index shape{};
  multi_index strides{};
  std::int64_t offset = 0;
  std::int64_t buffer_size = 0;

  std::int64_t position(const multi_index& index) const {
    return std::inner_product(index.begin(), index.end(), strides.begin(), offset);
  }

  template <class Buffer>
  auto on(Buffer& buffer) const {
    return nd::adapt<typename Buffer::space_type>(buffer.data() + offset, shape, strides);
  }

  friend std::ostream& operator<<(std::ostream& out, const window& w) {
    return out << "shape " << testing::PrintToString(w.shape) << ", strides "
               << testing::PrintToString(w.strides) << ", offset " << w.offset;
  }
};

/// Draws the same values from a seed with every standard library.
class random_source {
 public:
  explicit random_source(unsigned seed) : engine_(seed) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }

  double real_between(double low, double high) {
    return low + (high - low) * (static_cast<double>(engine_()) * 0x1p-64);
  }

  bool one_in(int odds) { return between(1, odds) == 1; }

  multi_index permutation() {
    multi_index axes = {0, 1, 2, 3};
    for (int i = 1; i < int{random_rank}; ++i) std::swap(axes[i], axes[between(0, i)]);
    return axes;
  }

  /// Mostly short axes, with up to two long enough to cross a vector, a warp and a tile.
  multi_index shape() {
    multi_index extents{};
    for (auto& extent : extents) extent = between(1, 4);
    for (std::int64_t left = between(0, 2); left > 0; --left) {
      const std::int64_t extent = one_in(3) ? 16 * between(1, 4) : between(5, 70);
      extents[between(0, random_rank - 1)] = extent;
    }
    return extents;
  }

  /// Any order of axes, with reversals and gaps. No two indices share an element.
  window writable(const multi_index& shape) {
    window result{.shape = shape, .offset = one_in(2) ? 0 : between(1, 7)};
    const bool is_dense = one_in(3);
    std::int64_t span = 1;
    const std::int64_t margin = result.offset;
    for (const std::int64_t axis : one_in(3) ? multi_index{3, 2, 1, 0} : permutation()) {
      const std::int64_t stride = is_dense || one_in(2) ? span : span + between(1, 3);
      const bool is_reversed = !is_dense && one_in(3);
      result.strides[axis] = is_reversed ? -stride : stride;
      if (is_reversed) result.offset += stride * (shape[axis] - 1);
      span = stride * shape[axis];
    }
    result.buffer_size = span + 2 * margin;
    return result;
  }

  /// As `writable`, but axes may also repeat an element or slide over each other.
  window readable(const multi_index& shape) {
    window result = writable(shape);
    for (auto& stride : result.strides) {
      if (one_in(10)) stride = one_in(2) ? 0 : stride / 2;
    }
    return result;
  }

  template <class T>
  std::vector<T> values(std::int64_t count) {
    std::vector<T> drawn(count);
    for (T& value : drawn) value = static_cast<T>(between(0, 250));
    return drawn;
  }

 private:
  std::mt19937_64 engine_;
};
