// What makes arrays or expressions from nothing, and so depends on the space. port.hpp includes it
// in each of its namespaces. No name may be both here and in `common`.

using namespace common;

template <class T, layout_type L = layout_type::row_major, class Allocator = void>
using xarray = container<T, std::vector<std::size_t>, L, array_space>;
template <class T, std::size_t N, layout_type L = layout_type::row_major, class Allocator = void>
using xtensor = container<T, std::array<std::size_t, N>, L, array_space>;
template <class T, class Shape, layout_type L = layout_type::row_major, bool Sharable = true>
using xtensor_fixed = container<T, Shape, L, array_space>;
template <class T>
using xscalar = xtensor<T, 0>;

template <class T, layout_type L = layout_type::row_major, detail::integer_range R>
auto empty(const R& shape) {
  return container<T, detail::shape_type_for<R>, L, array_space>::from_shape(shape);
}

template <class T, layout_type L = layout_type::row_major, std::size_t K>
auto empty(const detail::braced<K>& shape) {
  return xtensor<T, K, L>::from_shape(shape);
}

// The core's generator, as an expression in this space. Its shape may be in braces.
#define NDCUDA_GENERATOR(function, usual_type)                                 \
  template <class T = usual_type, class... Arguments>                          \
  auto function(const Arguments&... arguments) {                               \
    return detail::in_space<array_space>(ndcuda::function<T>(arguments...));   \
  }                                                                            \
  template <class T = usual_type, std::size_t K, class... Rest>                \
  auto function(const detail::braced<K>& shape, const Rest&... rest) {         \
    return detail::in_space<array_space>(ndcuda::function<T>(shape, rest...)); \
  }

NDCUDA_GENERATOR(zeros, double)
NDCUDA_GENERATOR(ones, double)
NDCUDA_GENERATOR(full, void)
NDCUDA_GENERATOR(eye, bool)
#undef NDCUDA_GENERATOR

using ndcuda::broadcast;

/// Of a scalar, it is a generator too. The further constraint puts it ahead of the core's.
template <detail::scalar S, detail::integer_range R>
  requires true
auto broadcast(S value, const R& shape) {
  return detail::in_space<array_space>(ndcuda::broadcast(value, shape));
}

template <detail::scalar S, std::size_t K>
auto broadcast(const S& value, const detail::braced<K>& shape) {
  return broadcast(value, detail::to_extents(shape));
}

template <class T = void, detail::scalar Start, detail::scalar Stop, detail::scalar Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  return detail::in_space<array_space>(detail::xtensor_range<T>(start, stop, step));
}

template <class T = void, detail::scalar Stop>
auto arange(Stop stop) {
  return arange<T>(Stop{}, stop);
}

/// The elements have the type of the bounds, unless one is given.
template <class T = void, detail::scalar Start, detail::scalar Stop>
auto linspace(Start start, Stop stop, detail::integer count = 50, bool endpoint = true) {
  using type = std::conditional_t<std::is_void_v<T>, std::common_type_t<Start, Stop>, T>;
  return detail::in_space<array_space>(
      ndcuda::linspace<type>(static_cast<double>(static_cast<type>(start)),
                             static_cast<double>(static_cast<type>(stop)), count, endpoint));
}

/// From a path or a stream.
template <class T, layout_type L = layout_type::row_major, class Source>
xarray<T, L> load_npy(Source&& source) {
  return ndcuda::load_npy<T, dynamic_rank, array_space>(source);
}

/// The engine may be one of the standard's, which seeds ours for each call, or ours.
namespace random {
using detail::std_engine::default_engine_type, detail::std_engine::seed_type;
using detail::std_engine::get_default_random_engine, detail::std_engine::seed;
using ndcuda::random::bits, ndcuda::random::engine;

template <class T = double, detail::integer_range R, class Engine = default_engine_type>
auto rand(const R& shape, T lower = 0, T upper = 1, Engine& source = get_default_random_engine()) {
  auto&& own = detail::engine_from(source);
  if (lower == upper) return full(shape, lower);
  return detail::in_space<array_space>(ndcuda::random::rand<T>(shape, lower, upper, own));
}

template <class T = double, std::size_t K, class Engine = default_engine_type>
auto rand(const detail::braced<K>& shape, T lower = 0, T upper = 1,
          Engine& source = get_default_random_engine()) {
  return random::rand<T>(detail::to_extents(shape), lower, upper, source);
}

template <class T = double, detail::integer_range R, class Engine = default_engine_type>
auto randn(const R& shape, T mean = T(0), double std_dev = 1,
           Engine& source = get_default_random_engine()) {
  auto&& own = detail::engine_from(source);
  return detail::in_space<array_space>(ndcuda::random::randn<T>(shape, mean, std_dev, own));
}

template <class T = double, std::size_t K, class Engine = default_engine_type>
auto randn(const detail::braced<K>& shape, T mean = T(0), double std_dev = 1,
           Engine& source = get_default_random_engine()) {
  return random::randn<T>(detail::to_extents(shape), mean, std_dev, source);
}

/// A lone bound is the lower one.
template <class T = int, detail::integer_range R, class Engine = default_engine_type>
auto randint(const R& shape, T lower = 0, T upper = std::numeric_limits<T>::max(),
             Engine& source = get_default_random_engine()) {
  auto&& own = detail::engine_from(source);
  return detail::in_space<array_space>(ndcuda::random::randint<T>(shape, lower, upper, own));
}

template <class T = int, std::size_t K, class Engine = default_engine_type>
auto randint(const detail::braced<K>& shape, T lower = 0, T upper = std::numeric_limits<T>::max(),
             Engine& source = get_default_random_engine()) {
  return random::randint<T>(detail::to_extents(shape), lower, upper, source);
}

}  // namespace random
