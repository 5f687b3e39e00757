// Random statements over random layouts, against loops over plain vectors.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/effects.hpp"
#include "support/random_layouts.hpp"
#include "support/values.hpp"

namespace {

// Unsigned arithmetic wraps in the reference too, and is exact on both processors.
using word = std::uint32_t;

/// An expression, and the row-major values that it should have.
template <class Space>
struct sample {
  nd::expr<word, random_rank, Space> lazy;
  multi_index shape;
  std::vector<word> values;

  /// Broadcasts axes of extent 1.
  word at(const multi_index& index) const {
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < random_rank; ++axis) {
      position = position * shape[axis] + (shape[axis] == 1 ? 0 : index[axis]);
    }
    return values[position];
  }
};

template <class Space>
class expression_source {
 public:
  explicit expression_source(random_source& random) : random_(random) {}

  sample<Space> draw(const multi_index& shape, int depth) {
    if (depth == 0) return leaf(shape);
    switch (random_.between(0, 7)) {
      case 0:
        return transposed(shape, depth - 1);
      case 1:
        return sliced(shape, depth - 1);
      case 2:
        return reshaped(shape, depth - 1);
      default:
        return combined(shape, depth - 1);
    }
  }

 private:
  using lazy_type = nd::expr<word, random_rank, Space>;

  template <class Formula>
  static sample<Space> tabulate(const lazy_type& lazy, const multi_index& shape, Formula formula) {
    std::vector<word> values;
    for (const multi_index& index : indices_of(shape)) values.push_back(formula(index));
    return {lazy, shape, values};
  }

  sample<Space> leaf(const multi_index& shape) {
    switch (random_.between(0, 6)) {
      case 0:
        return stored<std::uint8_t>(shape);
      case 1:
        return stored<nd::half>(shape);
      case 2:
        return stored<double>(shape);
      case 3:
        return counted(shape);
      default:
        return stored<word>(shape);
    }
  }

  template <class T>
  sample<Space> stored(const multi_index& shape) {
    const window place = random_.readable(shape);
    const auto values = random_.values<T>(place.buffer_size);
    const auto buffer = std::make_shared<nd::ndarray<T, 1, Space>>(array_of<Space>(values));
    const auto view = nd::adapt<Space>(buffer->data() + place.offset, shape, place.strides, buffer);
    return tabulate(nd::cast<word>(view), shape,
                    [&](const multi_index& index) { return word(values[place.position(index)]); });
  }

  static sample<Space> counted(const multi_index& shape) {
    const auto line = nd::arange<word>(indices_of(shape).size());
    return tabulate(nd::reshape_view(line, shape), shape,
                    [next = word{0}](const multi_index&) mutable { return next++; });
  }

  sample<Space> transposed(const multi_index& shape, int depth) {
    const multi_index axes = random_.permutation();
    const auto in_source = [&](const multi_index& index) {
      multi_index moved{};
      for (std::size_t axis = 0; axis < random_rank; ++axis) moved[axes[axis]] = index[axis];
      return moved;
    };
    const auto source = draw(in_source(shape), depth);
    return tabulate(nd::transpose(source.lazy, axes), shape,
                    [&](const multi_index& index) { return source.at(in_source(index)); });
  }

  sample<Space> sliced(const multi_index& shape, int depth) {
    const std::int64_t axis = random_.between(0, random_rank - 1);
    const std::int64_t step = std::array{1, 2, -1, -2}[random_.between(0, 3)];
    const std::int64_t skipped = random_.between(0, 2);
    multi_index whole = shape;
    whole[axis] = skipped + (shape[axis] - 1) * std::abs(step) + 1;
    const std::int64_t start = step > 0 ? skipped : whole[axis] - 1 - skipped;
    std::array slices = {nd::all(), nd::all(), nd::all(), nd::all()};
    slices[axis] = nd::range(start, nd::none, step);

    const auto source = draw(whole, depth);
    return tabulate(nd::view(source.lazy, slices[0], slices[1], slices[2], slices[3]), shape,
                    [&](multi_index index) {
                      index[axis] = start + index[axis] * step;
                      return source.at(index);
                    });
  }

  sample<Space> reshaped(const multi_index& shape, int depth) {
    multi_index other = {1, 1, 1, 1};
    for (const std::int64_t extent : shape) other[random_.between(0, random_rank - 1)] *= extent;
    const auto source = draw(other, depth);
    return {nd::reshape_view(source.lazy, shape), shape, source.values};
  }

  sample<Space> combined(const multi_index& shape, int depth) {
    multi_index narrow = shape;
    for (auto& extent : narrow) extent = random_.one_in(4) ? 1 : extent;
    auto first = draw(shape, depth);
    auto second = draw(narrow, static_cast<int>(random_.between(0, depth)));
    if (random_.one_in(2)) std::swap(first, second);
    const lazy_type a = first.lazy;
    const lazy_type b = second.lazy;
    const auto scalar = static_cast<word>(random_.between(0, 99));
    const auto apply = [&](const lazy_type& lazy, word (*formula)(word, word, word)) {
      return tabulate(lazy, shape, [&](const multi_index& index) {
        return formula(first.at(index), second.at(index), scalar);
      });
    };
    switch (random_.between(0, 3)) {
      case 0:
        return apply(a - b, [](word x, word y, word) { return x - y; });
      case 1:
        return apply(a * scalar + b, [](word x, word y, word s) { return x * s + y; });
      case 2:
        return apply((a * b) ^ a, [](word x, word y, word) { return (x * y) ^ x; });
      default:
        return apply(nd::where(a < b, scalar - b, a),
                     [](word x, word y, word s) { return x < y ? s - y : x; });
    }
  }

  random_source& random_;
};

template <class Space>
class Properties : public InSpace<Space> {
 protected:
  /// Nearly every case compiles a kernel on the GPU, so it runs fewer.
  static constexpr unsigned cases = std::is_same_v<Space, nd::space::host> ? 1000 : 120;
};
TYPED_TEST_SUITE(Properties, BothProcessors);

TYPED_TEST(Properties, ExpressionsMatchTheReferenceAndWriteNothingElse) {
  for (unsigned seed = 0; seed < this->cases; ++seed) {
    random_source random(seed);
    const window place = random.writable(random.shape());
    const auto value = expression_source<TypeParam>(random).draw(place.shape, seed % 5);
    auto expected = random.values<word>(place.buffer_size);
    auto buffer = array_of<TypeParam>(expected);

    place.on(buffer) = value.lazy;
    for (const auto& index : indices_of(place.shape)) {
      expected[place.position(index)] = value.at(index);
    }
    ASSERT_TRUE(holds(buffer, as_numbers(expected))) << "seed " << seed << ", " << place;
  }
}

/// Moves a window to a random place in a buffer that is at least as large as its own.
window placed_within(window place, std::int64_t buffer_size, random_source& random) {
  place.offset += random.between(0, buffer_size - place.buffer_size);
  return place;
}

TYPED_TEST(Properties, OverlappingStatementsReadBeforeTheyWrite) {
  for (unsigned seed = 0; seed < this->cases; ++seed) {
    random_source random(seed);
    window to = random.writable(random.shape());
    // Equal strides at a small distance are where the overlap test has to think.
    window from = random.one_in(2) ? to : random.readable(to.shape);
    const std::int64_t size = std::max(to.buffer_size, from.buffer_size) + random.between(0, 8);
    to = placed_within(to, size, random);
    from = placed_within(from, size, random);
    const auto before = random.values<word>(size);
    auto buffer = array_of<TypeParam>(before);

    to.on(buffer) += from.on(buffer) * 1000U;
    auto expected = before;
    for (const auto& index : indices_of(to.shape)) {
      expected[to.position(index)] += before[from.position(index)] * 1000U;
    }
    ASSERT_TRUE(holds(buffer, as_numbers(expected)))
        << "seed " << seed << ", to " << to << ", from " << from;
  }
}

TYPED_TEST(Properties, TwoOutputsCanExchangeTheirElements) {
  for (unsigned seed = 0; seed < this->cases; ++seed) {
    random_source random(seed);
    const window left = random.writable(random.shape());
    const window right = random.writable(left.shape);
    auto expected_bytes = random.values<std::uint8_t>(left.buffer_size);
    auto expected_floats = random.values<float>(right.buffer_size);
    auto bytes = array_of<TypeParam>(expected_bytes);
    auto floats = array_of<TypeParam>(expected_floats);

    ASSERT_TRUE(is_fused([&] {
      nd::assign(nd::outputs(left.on(bytes), right.on(floats)), right.on(floats), left.on(bytes));
    })) << "seed "
        << seed;
    for (const auto& index : indices_of(left.shape)) {
      auto& byte = expected_bytes[left.position(index)];
      byte = static_cast<std::uint8_t>(std::exchange(expected_floats[right.position(index)], byte));
    }
    ASSERT_TRUE(holds(bytes, as_numbers(expected_bytes))) << "seed " << seed << ", " << left;
    ASSERT_TRUE(holds(floats, as_numbers(expected_floats))) << "seed " << seed << ", " << right;
  }
}

TEST(ViewProperties, AReshapeHasStridesWheneverAnyFit) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    random_source random(seed);
    const window from = random.readable(
        {random.between(1, 4), random.between(1, 4), random.between(1, 4), random.between(1, 4)});
    window to{.shape = {1, 1, 1, 1}, .offset = from.offset};
    for (const std::int64_t extent : from.shape) {
      const std::int64_t factor = extent == 4 ? 2 : 1;
      to.shape[random.between(0, random_rank - 1)] *= factor;
      to.shape[random.between(0, random_rank - 1)] *= extent / factor;
    }

    // If any strides fit, they are the distances to the first element's neighbours.
    numbers positions;
    for (const auto& index : indices_of(from.shape)) positions.emplace_back(from.position(index));
    std::int64_t neighbour = 1;
    for (std::size_t axis = random_rank; axis-- > 0; neighbour *= to.shape[axis]) {
      if (to.shape[axis] > 1) to.strides[axis] = std::llround(positions[neighbour].re) - to.offset;
    }
    numbers reached;
    for (const auto& index : indices_of(to.shape)) reached.emplace_back(to.position(index));

    const auto buffer = counting<nd::space::host>({from.buffer_size});
    const auto reshaped = nd::reshape_view(from.on(buffer), to.shape);
    ASSERT_TRUE(holds(reshaped, positions)) << from << " as " << to;
    ASSERT_EQ(reshaped.has_strides(), reached == positions) << from << " as " << to;
  }
}

}  // namespace
