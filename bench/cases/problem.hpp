// A statement beside the naive loop that says what it must give.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "cases/memory.hpp"
#include "cases/random_array.hpp"
#include "ndcuda/ndcuda.hpp"

namespace bench {

namespace nd = ndcuda;

template <class T, std::size_t N>
struct result_array {
  std::array<index, N> shape;
  double tolerance = 1e-5;  ///< Of a floating element's error, over one plus its magnitude.

  result_array within(double error) const { return {shape, error}; }

  bool accepts(T found, T expected) const {
    if constexpr (std::is_integral_v<T>) {
      return found == expected;
    } else {
      const double wanted = expected;
      return std::abs(found - wanted) <= tolerance * (1 + std::abs(wanted));
    }
  }
};

template <class T, class... I>
result_array<T, sizeof...(I)> result(I... extents) {
  return {{extents...}};
}

[[noreturn]] void throw_wrong_element(const shape_list& position, double found, double expected);

template <class Value>
inline constexpr bool is_new_array = false;
template <class T, std::size_t N, class Space>
inline constexpr bool is_new_array<nd::ndarray<T, N, Space>> = true;

/// `statement(views...)` gives the expression, and `reference(inputs..., indices...)` one element.
/// A pair of expressions is assigned at once to the two halves of the result's first axis. A call
/// that makes a new array is timed alone, and only the check copies that.
template <class T, std::size_t N, class Inputs, class Statement, class Reference>
class problem {
 public:
  problem(result_array<T, N> result, Inputs inputs, Statement statement, Reference reference)
      : result_(result), inputs_(inputs), statement_(statement), reference_(std::move(reference)) {}

  template <class Space>
  workload set_up() const {
    return std::apply(
        [this](const auto&... input) {
          return bind(allocated<T, Space>(result_.shape),
                      allocated<decltype(input.element(0)), Space>(input.shape)...);
        },
        inputs_);
  }

 private:
  using position = std::array<index, N>;

  // xtensor adds one element at a time, so its long float sums are less accurate than ours.
  static constexpr double rival_allowance = 100;

  template <class Space, class U, std::size_t K>
  static buffer buffer_of(const nd::ndview<U, K, Space>& array) {
    return {array.data(), array.size() * index{sizeof(U)},
            std::is_same_v<Space, nd::space::device>};
  }

  template <class U, class Space, std::size_t K>
  static nd::ndview<U, K, Space> allocated(const std::array<index, K>& shape) {
    return nd::ndarray<U, K, Space>::from_shape(shape);
  }

  template <class U, std::size_t K>
  static void fill(const buffer& array, const random_array<U, K>& input) {
    array.write([&](void* elements) {
      fill_randomly(static_cast<U*>(elements), count_of(input.shape), input.seed);
    });
  }

  template <class Output, class Value>
  static void assign(const Output& output, const Value& value) {
    nd::copy(output, value);
  }

  template <class Output, class First, class Second>
  static void assign(const Output& output, const std::pair<First, Second>& values) {
    nd::assign(nd::outputs(nd::view(output, 0), nd::view(output, 1)), values.first, values.second);
  }

  template <class Output, class Value>
  static void show(const Output& output, const Value& value, const statement_visitor& visit) {
    visit(std::array{nd::detail::assignment_into(output, value)});
  }

  template <class Output, class First, class Second>
  static void show(const Output& output, const std::pair<First, Second>& values,
                   const statement_visitor& visit) {
    const auto first = nd::view(output, 0);
    const auto second = nd::view(output, 1);
    visit(std::array{nd::detail::assignment_into(first, values.first),
                     nd::detail::assignment_into(second, values.second)});
  }

  template <class Space, class... View>
  workload bind(const nd::ndview<T, N, Space>& output, const View&... views) const {
    workload work;
    using value = decltype(statement_(views...));
    work.run = [output, views..., statement = statement_] {
      if constexpr (is_new_array<value>) {
        const value unused = statement(views...);
      } else {
        assign(output, statement(views...));
      }
    };
    work.check = [output, views..., self = *this, elements = buffer_of(output),
                  arrays = std::array{buffer_of(views)...}] {
      std::apply([&](const auto&... input) { (fill(arrays[input.seed], input), ...); },
                 self.inputs_);
      elements.poison();
      assign(output, self.statement_(views...));
      self.check(static_cast<const T*>(elements.read()));
    };
    if constexpr (std::is_same_v<Space, nd::space::device>) {
      work.inspect = [output, views..., statement = statement_](const statement_visitor& visit) {
        if constexpr (!is_new_array<value>) show(output, statement(views...), visit);
      };
      work.borrowed = [output, views..., self = *this] {
        return self.bind(nd::adapt<Space>(output.data(), output.shape()),
                         nd::adapt<Space>(views.data(), views.shape())...);
      };
    }
    problem lenient = *this;
    lenient.result_.tolerance *= rival_allowance;
    work.check_rival = [lenient](const void* found) {
      lenient.check(static_cast<const T*>(found));
    };
    work.useful_bytes = buffer_of(output).bytes + needed_bytes();
    return work;
  }

  index needed_bytes() const {
    const auto bytes = []<class U, std::size_t K>(const random_array<U, K>& input) {
      return input.needed * index{sizeof(U)};
    };
    return std::apply([&](const auto&... input) { return (bytes(input) + ...); }, inputs_);
  }

  position position_of(index flat) const {
    position at{};
    for (std::size_t axis = N; axis-- > 0; flat /= result_.shape[axis]) {
      at[axis] = flat % result_.shape[axis];
    }
    return at;
  }

  void advance(position& at) const {
    for (std::size_t axis = N; axis-- > 0; at[axis] = 0) {
      if (++at[axis] < result_.shape[axis]) return;
    }
  }

  T expected_at(const position& at) const {
    const auto given_inputs = [&](const auto&... input) {
      return std::apply([&](auto... i) { return reference_(input..., i...); }, at);
    };
    return static_cast<T>(std::apply(given_inputs, inputs_));
  }

  void check(const T* found) const {
    constexpr index pieces = 1024;
    const index count = count_of(result_.shape);
    index first_wrong = count;
    // A few elements are long folds, which share the cores out themselves.
#pragma omp parallel for schedule(dynamic) reduction(min : first_wrong) if (count > 8)
    for (index piece = 0; piece < pieces; ++piece) {
      const index end = count * (piece + 1) / pieces;
      index i = count * piece / pieces;
      for (position at = position_of(i); i < end && result_.accepts(found[i], expected_at(at));
           ++i) {
        advance(at);
      }
      if (i < end) first_wrong = std::min(first_wrong, i);
    }
    if (first_wrong == count) return;
    const position at = position_of(first_wrong);
    throw_wrong_element({at.begin(), at.end()}, found[first_wrong], expected_at(at));
  }

  result_array<T, N> result_;
  Inputs inputs_;
  Statement statement_;
  Reference reference_;
};

}  // namespace bench
