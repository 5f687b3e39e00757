// What a port cannot have. These are here for their messages.
#pragma once

#include <cstddef>
#include <initializer_list>

namespace ndcuda::detail {

template <class T>
struct optional_values {
  static_assert(sizeof(T) == 0,
                "there are no optional values: keep a bool array beside the values, and use "
                "xt::masked_view or xt::where, or mark gaps with NaN and use xt::nansum");
};

template <class T>
struct chunks {
  static_assert(sizeof(T) == 0,
                "there are no chunked arrays: keep a std::vector of arrays, or take views of one");
};

}  // namespace ndcuda::detail

namespace ndcuda::port::common {

template <class T, auto... Layout>
using xarray_optional = detail::optional_values<T>;
template <class T, std::size_t N, auto... Layout>
using xtensor_optional = detail::optional_values<T>;
template <class Values, class Flags>
using xoptional_assembly = detail::optional_values<Values>;

template <class T, class Extent = std::size_t>
detail::chunks<T> chunked_array(std::initializer_list<Extent>, std::initializer_list<Extent>);
template <class T, class... Shapes>
detail::chunks<T> chunked_array(const Shapes&...);

}  // namespace ndcuda::port::common
