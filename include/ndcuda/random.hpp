// Random numbers, as expressions that need no memory.
//
// Each call takes one draw from an engine. Its elements depend only on the seed, the number of that
// draw and their row-major position, so layouts, slices and devices do not change them.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>

#include "ndcuda/detail/ops/random.hpp"
#include "ndcuda/generators.hpp"

namespace ndcuda {
namespace random {
class engine;
}

namespace detail {

class engine_state;

/// Two uint64 values.
struct draw {
  node_ptr key;
  node_ptr number;
};
draw take_draw(random::engine& source);

[[noreturn]] void throw_empty_interval(const char* operation, long double lower, long double upper);
void check_deviation(double deviation);

/// Takes a draw, and applies a functor of ops/random.hpp to it.
template <class Functor, std::size_t N, class... Parameters>
auto drawn(const char* operation, const extents<N>& shape, random::engine& source,
           Parameters... parameters) {
  check_shape(operation, shape);
  using result = decltype(Functor{}(i64{}, u64{}, u64{}, to_kernel(parameters)...));
  auto [key, number] = take_draw(source);
  std::array inputs = {index_node(dense_layout(shape)), std::move(number), std::move(key),
                       access::node(parameters)...};
  return access::make_expr<generated<public_t<result>, N>>(operation_node(
      in_current_mode(operation_for<Functor, result, i64, u64, u64, kernel_t<Parameters>...>),
      inputs));
}

}  // namespace detail

namespace random {

/// A seed, and the number of draws taken so far. A copy goes on by itself. Threads may share one.
class engine {
 public:
  /// Starts at draw 0 of this seed.
  explicit engine(std::uint64_t value = 0);
  engine(const engine& other);
  engine& operator=(const engine& other);
  ~engine() = default;

  /// Starts again from draw 0 of this seed.
  void seed(std::uint64_t value);

  /// Skips draws. With `draws`, this lets a program resume where it stopped.
  void discard(std::uint64_t draws);
  /// The draws taken or skipped since it was seeded.
  std::uint64_t draws() const;

 private:
  friend detail::draw detail::take_draw(engine& source);

  std::shared_ptr<detail::engine_state> state_;
};

/// The engine that calls use unless they are given one. Its seed starts as 0.
engine& get_default_random_engine();

/// Seeds the default engine.
inline void seed(std::uint64_t value) { get_default_random_engine().seed(value); }

/// Uniform numbers in [lower, upper), of any real floating type.
template <class T = double, detail::integer_range R>
detail::generated<T, detail::length_of<R>> rand(const R& shape, std::type_identity_t<T> lower = 0,
                                                std::type_identity_t<T> upper = 1,
                                                engine& source = get_default_random_engine()) {
  static_assert(std::is_floating_point_v<detail::wide_t<T>>,
                "nd::random::rand gives real floats: use randint for integers");
  using wide = detail::wide_t<T>;
  const wide width = static_cast<wide>(upper) - static_cast<wide>(lower);
  const auto is_finite = [](wide value) { return detail::math::is_finite(value); };
  if (!is_finite(width) && is_finite(lower) && is_finite(upper)) {
    return random::rand<T>(shape, lower / 2, upper / 2, source) * T{2};
  }
  if (!(width > 0) || !is_finite(width)) {
    detail::throw_empty_interval("rand", static_cast<wide>(lower), static_cast<wide>(upper));
  }
  return detail::drawn<detail::ops::random_uniform>("rand", detail::to_extents(shape), source,
                                                    static_cast<wide>(lower), width,
                                                    detail::just_below(upper));
}

template <class T = double, std::size_t N>
auto rand(const detail::braced<N>& shape, std::type_identity_t<T> lower = 0,
          std::type_identity_t<T> upper = 1, engine& source = get_default_random_engine()) {
  return random::rand<T>(detail::to_extents(shape), lower, upper, source);
}

/// The same in [0, 1).
template <class T = double, detail::integer_range R>
auto rand(const R& shape, engine& source) {
  return random::rand<T>(shape, 0, 1, source);
}

template <class T = double, std::size_t N>
auto rand(const detail::braced<N>& shape, engine& source) {
  return random::rand<T>(detail::to_extents(shape), source);
}

/// Normal numbers, real or complex. The two parts of a complex one share the variance equally.
template <class T = double, detail::integer_range R>
auto randn(const R& shape, std::type_identity_t<T> mean = T(0), double std_dev = 1,
           engine& source = get_default_random_engine()) {
  using wide = detail::wide_t<detail::kernel_t<T>>;
  static_assert(!detail::is_integer<wide>,
                "nd::random::randn gives floats: use randint for integers");
  detail::check_deviation(std_dev);
  return cast<T>(detail::drawn<detail::ops::random_normal>(
      "randn", detail::to_extents(shape), source, static_cast<detail::public_t<wide>>(mean),
      static_cast<detail::real_t<wide>>(std_dev)));
}

template <class T = double, std::size_t N>
auto randn(const detail::braced<N>& shape, std::type_identity_t<T> mean = T(0), double std_dev = 1,
           engine& source = get_default_random_engine()) {
  return random::randn<T>(detail::to_extents(shape), mean, std_dev, source);
}

/// The same with a mean of 0 and a deviation of 1.
template <class T = double, detail::integer_range R>
auto randn(const R& shape, engine& source) {
  return random::randn<T>(shape, T(0), 1, source);
}

template <class T = double, std::size_t N>
auto randn(const detail::braced<N>& shape, engine& source) {
  return random::randn<T>(detail::to_extents(shape), source);
}

/// Uniform integers in [lower, upper). `upper` may be one more than the element type can hold. That
/// is the bounds' own, unless given.
template <class Given = void, detail::integer_range R, detail::whole_number Lower,
          detail::whole_number Upper>
auto randint(const R& shape, Lower lower, Upper upper,
             engine& source = get_default_random_engine()) {
  using own = detail::public_t<detail::joined_t<detail::kernel_t<Lower>, detail::kernel_t<Upper>>>;
  using T = std::conditional_t<std::is_void_v<Given>, own, Given>;
  static_assert(detail::whole_number<T>, "nd::random::randint gives integers: use rand for floats");
  using limits = std::numeric_limits<T>;
  if (!std::cmp_less(+lower, +upper) || std::cmp_less(+lower, +limits::min()) ||
      std::cmp_greater(upper - 1, +limits::max())) {
    detail::throw_empty_interval("randint", lower, upper);
  }
  const auto first = static_cast<std::uint64_t>(lower);
  const std::uint64_t last = static_cast<std::uint64_t>(upper) - first - 1;
  const auto from_words = [&](auto last_as_word) {
    return cast<T>(detail::drawn<detail::ops::random_up_to>("randint", detail::to_extents(shape),
                                                            source, last_as_word) +
                   first);
  };
  // In a wider interval, a short word would need its spare bits too often.
  return last < 1U << 24 ? from_words(static_cast<std::uint32_t>(last)) : from_words(last);
}

/// The same from 0 to below the greatest T.
template <class T, detail::integer_range R>
auto randint(const R& shape, engine& source = get_default_random_engine()) {
  static_assert(!std::is_void_v<T>,
                "with no bounds, give the type: nd::random::randint<int>(shape)");
  return random::randint<T>(shape, 0, std::numeric_limits<T>::max(), source);
}

template <class T, detail::integer_range R, detail::whole_number Bound>
auto randint(const R& shape, Bound, engine& source = get_default_random_engine()) {
  static_assert(!detail::whole_number<Bound>,
                "a lone bound is the upper one in NumPy and the lower one in xtensor: give both");
  return random::randint<T>(shape, source);
}

template <class T = void, std::size_t N, class... Rest>
auto randint(const detail::braced<N>& shape, Rest&&... rest) {
  return random::randint<T>(detail::to_extents(shape), std::forward<Rest>(rest)...);
}

/// Raw bits in an unsigned type: the bytes of the draw's Philox blocks, in order.
template <class T, detail::integer_range R>
auto bits(const R& shape, engine& source = get_default_random_engine()) {
  static_assert(detail::whole_number<T> && std::is_unsigned_v<T>,
                "nd::random::bits gives unsigned integers");
  return cast<T>(
      detail::drawn<detail::ops::random_bits>("bits", detail::to_extents(shape), source, T{}));
}

template <class T, std::size_t N>
auto bits(const detail::braced<N>& shape, engine& source = get_default_random_engine()) {
  return random::bits<T>(detail::to_extents(shape), source);
}

}  // namespace random
}  // namespace ndcuda
