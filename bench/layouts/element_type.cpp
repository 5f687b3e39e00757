#include "layouts/element_type.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "layouts/words.hpp"
#include "ndcuda/detail/fold.hpp"
#include "ndcuda/dtype.hpp"

namespace bench::layouts {
namespace {

template <class T>
number as_number(T value) {
  if constexpr (core::is_complex<core::kernel_t<T>>) {
    return value;
  } else {
    return static_cast<double>(value);
  }
}

template <class T>
T as_element(number value) {
  if constexpr (core::is_complex<core::kernel_t<T>>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<std::int64_t>(value.real()));
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
element_type describe_type() {
  using K = core::kernel_t<T>;
  using limits = std::numeric_limits<core::real_t<K>>;
  const core::operation& sum = core::fold_loops<core::folds::sum<K>, K>::descriptor;
  element_type type = {
      .code = core::dtype_of<T>,
      .sum_code = core::is_small_float<K> ? core::dtype_of<T> : sum.result,
      .epsilon = static_cast<double>(limits::epsilon()),
      .load =
          [](const void* element) {
            T value{};
            std::memcpy(&value, element, sizeof(T));
            return as_number(value);
          },
      .store =
          [](void* element, number value) {
            const T stored = as_element<T>(value);
            std::memcpy(element, &stored, sizeof(T));
          },
      .rounded = [](number value) { return as_number(as_element<T>(value)); },
      .add = &core::operation_for<core::ops::add, K, K, K>,
      .sum = &sum,
      .amax = nullptr,
      .narrow = nullptr,
  };
  if constexpr (!core::is_complex<K>) {
    type.amax = &core::fold_loops<core::folds::amax<K>, K>::descriptor;
  }
  if constexpr (std::is_floating_point_v<K>) {
    type.argmax = &core::fold_loops<core::folds::argmax<K, core::i32>, K, core::i32>::descriptor;
    type.variance = &core::fold_loops<core::folds::variance<K>, K>::descriptor;
  }
  if constexpr (core::is_small_float<K>) {
    type.narrow = &core::operation_for<core::ops::cast, K, float>;
  }
  return type;
}

template <class... T>
auto describe_types(core::type_list<T...> /*types*/) {
  return std::array{describe_type<T>()...};
}

const auto& every_type() {
  static const auto types = describe_types(core::element_types{});
  return types;
}

}  // namespace

const element_type& type_of(core::dtype code) {
  return *std::ranges::find(every_type(), code, &element_type::code);
}

const element_type& type_named(std::string_view name) {
  word_list names;
  for (const element_type& type : every_type()) {
    if (names.emplace_back(ndcuda::name_of(type.code)) == name) return type;
  }
  throw usage_error("there is no such type; choose from " + joined(names, ", "));
}

}  // namespace bench::layouts
