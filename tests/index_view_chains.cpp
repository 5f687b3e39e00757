// Random chains of slices, lists and reshapes, against a plain list of the positions they choose.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "support/values.hpp"

namespace {

using place_list = std::vector<std::int64_t>;

/// The row-major position in the array of each element of a view.
struct chosen_places {
  std::int64_t stride_of(std::size_t axis) const {
    return nd::detail::element_count(nd::detail::int_span(shape).subspan(axis + 1));
  }

  chosen_places along(std::size_t axis, const place_list& indices) const {
    chosen_places result = {shape, {}};
    result.shape[axis] = std::ssize(indices);
    const std::int64_t inner = stride_of(axis);
    for (std::int64_t outer = 0; outer < std::ssize(places); outer += shape[axis] * inner) {
      for (const std::int64_t index : indices) {
        const auto first = places.begin() + outer + (index + shape[axis]) % shape[axis] * inner;
        result.places.insert(result.places.end(), first, first + inner);
      }
    }
    return result;
  }

  chosen_places with_first(std::size_t axis) const {
    chosen_places result = {shape, {}};
    const auto moved = result.shape.begin() + static_cast<std::ptrdiff_t>(axis);
    std::rotate(result.shape.begin(), moved, moved + 1);
    for (std::int64_t index = 0; index < shape[axis]; ++index) {
      for (const std::int64_t place : along(axis, {index}).places) result.places.push_back(place);
    }
    return result;
  }

  place_list shape;
  place_list places;
};

template <class Space>
class view_chain {
 public:
  explicit view_chain(unsigned seed) : random_(seed) {}

  void check() {
    chosen_places whole = {{1 + below(4), 1 + below(24), 1 + below(5)}, {}};
    whole.places.resize(static_cast<std::size_t>(nd::detail::element_count(whole.shape)));
    std::iota(whole.places.begin(), whole.places.end(), 0);
    array_ = decltype(array_)::from_shape(whole.shape, static_cast<nd::order>(below(3)));
    array_ = nd::reshape_view(array_of<Space, std::int64_t>(whole.places), whole.shape);
    extend(nd::dynamic_view(array_, {}), array_ + 0, whole, 1 + below(5));
  }

 private:
  using view_type = nd::indirect_view<std::int64_t, nd::dynamic_rank, Space>;
  using expr_type = nd::expr<std::int64_t, nd::dynamic_rank, Space>;

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }

  void extend(const view_type& view, const expr_type& lazy, chosen_places known,
              std::int64_t steps) {
    if (steps == 0 || known.shape.empty()) return finish(view, lazy, known);
    const auto next = [&](const auto& change, const chosen_places& after) {
      extend(change(view), change(lazy), after, steps - 1);
    };
    const auto axis = static_cast<std::size_t>(below(std::ssize(known.shape)));
    const std::int64_t extent = known.shape[axis];
    const auto slice = [&](const nd::xdynamic_slice<>& part, const place_list& kept) {
      nd::xdynamic_slice_vector slices(axis, nd::all());
      slices.push_back(part);
      next([&](const auto& e) { return nd::dynamic_view(e, slices); }, known.along(axis, kept));
    };
    place_list listed(static_cast<std::size_t>(1 + below(std::min<std::int64_t>(2 * extent, 20))));
    for (std::int64_t& index : listed) index = below(2 * extent) - extent;
    place_list others;
    for (std::int64_t index = 0; index < extent; ++index) {
      if (std::ranges::count(listed, index) + std::ranges::count(listed, index - extent) == 0)
        others.push_back(index);
    }

    switch (below(7)) {
      case 0:
        return slice(nd::keep(listed), listed);
      case 1:
        return others.empty() ? slice(nd::keep(-1), {-1}) : slice(nd::drop(listed), others);
      case 2:
        listed.clear();
        for (std::int64_t index = extent - 1; index >= 0; index -= 2) listed.push_back(index);
        return slice(nd::range(nd::none, nd::none, -2), listed);
      case 3:
        return next([&](const auto& e) { return nd::moveaxis(e, axis, 0); },
                    known.with_first(axis));
      case 4:
        known.shape = {extent, std::ssize(known.places) / extent};
        return next([&](const auto& e) { return nd::reshape_view(e, known.shape); }, known);
      case 5: {
        const auto indices = nd::keep(array_of<Space, std::int64_t>(listed));
        return next([&](const auto& e) { return nd::view(nd::moveaxis(e, axis, 0), indices); },
                    known.with_first(axis).along(0, listed));
      }
      default:
        const nd::ndarray<std::int64_t, 0, Space> index = listed[0];
        known = known.with_first(axis).along(0, {listed[0]});
        known.shape.erase(known.shape.begin());
        return next([&](const auto& e) { return nd::view(nd::moveaxis(e, axis, 0), index); },
                    known);
    }
  }

  void finish(const view_type& view, const expr_type& lazy, const chosen_places& known) {
    ASSERT_EQ(view.shape(), known.shape);
    ASSERT_EQ(lazy.shape(), known.shape);
    ASSERT_TRUE(holds(view, as_numbers(known.places)));
    ASSERT_TRUE(holds(lazy, as_numbers(known.places)));
    if constexpr (std::is_same_v<Space, nd::space::host>) {
      ASSERT_EQ(place_list(view.begin(), view.end()), known.places);
    }

    // Each element gets another's value, unless that would leave a repeated one in doubt.
    const bool repeats =
        std::set(known.places.begin(), known.places.end()).size() != known.places.size();
    const place_list sources =
        repeats ? known.places : place_list(known.places.rbegin(), known.places.rend());
    place_list expected(static_cast<std::size_t>(array_.size()));
    std::iota(expected.begin(), expected.end(), 0);
    for (std::size_t i = 0; i < sources.size(); ++i)
      expected[static_cast<std::size_t>(known.places[i])] = sources[i] + 1000;
    view = (repeats ? view : nd::flip(view)) + 1000;
    ASSERT_TRUE(holds(array_, as_numbers(expected)));
  }

  std::mt19937 random_;
  nd::ndarray<std::int64_t, nd::dynamic_rank, Space> array_;
};

template <class Space>
class IndexViewChains : public InSpace<Space> {};
TYPED_TEST_SUITE(IndexViewChains, BothProcessors);

TYPED_TEST(IndexViewChains, ReadAndWriteThePositionsThatTheyName) {
  // The GPU compiles kernels for each.
  const unsigned count = std::is_same_v<TypeParam, nd::space::host> ? 2000 : 16;
  for (unsigned seed = 0; seed < count; ++seed) {
    ASSERT_NO_FATAL_FAILURE(view_chain<TypeParam>(seed).check()) << "seed " << seed;
  }
}

}  // namespace
