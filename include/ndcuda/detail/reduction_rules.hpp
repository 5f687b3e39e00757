// How each built-in reduction is made from folds.
#pragma once

#include <cmath>

#include "ndcuda/detail/reduction_call.hpp"
#include "ndcuda/math.hpp"

namespace ndcuda::detail::rules {

struct promoting : reduction_rule {
  template <class T, class Own>
  using type_for = promote_t<T, Own>;
};

template <class Merge>
struct accumulating : promoting {
  template <class Result>
  using merge_for = Merge;
};

template <template <class...> class Fold, class Base = reduction_rule>
struct folded : Base {
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    return narrowed<E>(along.template fold<Fold>(e));
  }
};

using sum = folded<folds::sum, accumulating<ops::add>>;
using prod = folded<folds::prod, accumulating<ops::multiply>>;
using nanmean = folded<folds::nanmean, promoting>;
using norm_l2 = folded<folds::norm_l2>;
using logsumexp = folded<folds::logsumexp>;

struct mean : promoting {
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    return narrowed<E>(along.template count_and_fold<folds::mean, folds::masked_mean>(e));
  }
};

struct nansum : sum {
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    return sum::of(ndcuda::where(ndcuda::isnan(e), value_of<E>{}, e), along);
  }
};

/// Integers have no NaN to skip, so they may take another fold and functor than floats do.
template <template <class...> class Fold, class Merge, template <class...> class FloatFold = Fold,
          class FloatMerge = Merge>
struct extreme : reduction_rule {
  template <class T, class Own>
  using type_for = common_t<T, Own>;
  template <class Result>
  using merge_for = choose_t<is_integer<Result>, Merge, FloatMerge>;

  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    along.require_elements(e);
    if constexpr (is_integer<kernel_t<value_of<E>>>) {
      return along.template fold<Fold>(e);
    } else {
      return narrowed<E>(along.template fold<FloatFold>(e));
    }
  }
};

using amin = extreme<folds::amin, ops::minimum>;
using amax = extreme<folds::amax, ops::maximum>;
using nanmin = extreme<folds::amin, ops::minimum, folds::nanmin, ops::fmin_of>;
using nanmax = extreme<folds::amax, ops::maximum, folds::nanmax, ops::fmax_of>;

template <template <class...> class Fold, template <class...> class Extreme>
struct located : reduction_rule {
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    return locate<Fold, Extreme>(e, along);
  }
};

using argmin = located<folds::argmin, folds::amin>;
using argmax = located<folds::argmax, folds::amax>;

template <template <class...> class Fold>
struct of_truths : reduction_rule {
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    return along.template fold<Fold>(ndcuda::cast<bool>(e));
  }
};

using all = of_truths<folds::amin>;
using any = of_truths<folds::amax>;
using count_nonzero = of_truths<folds::sum>;

template <template <class...> class Fold>
struct of_magnitudes : reduction_rule {
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    // That of the lowest integer must not wrap.
    using wide = choose_t<is_signed_integer<kernel_t<value_of<E>>>, i64, value_of<E>>;
    return narrowed<E>(along.template fold<Fold>(ndcuda::abs(ndcuda::cast<wide>(e))));
  }
};

using norm_l1 = of_magnitudes<folds::sum>;
using norm_linf = of_magnitudes<folds::norm_linf>;

struct softmax : reduction_rule {
  static constexpr bool is_reduction = false;

  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    const auto kept = along.keeping_dims();
    const auto x = neutralised<folds::amax>(
        cast<public_t<folds::fraction_t<kernel_t<typename E::value_type>>>>(e));
    const auto weights = exp([&] {
      // If `x` is a product, contracting it would leave the greatest element above zero.
      const math_scope exact(math_mode::exact);
      return x - kept.template fold<folds::amax>(x);
    }());
    const auto total = kept.template fold<folds::sum>(weights);
    // Dividing would set the pace for 16-bit floats, whose rounding hides a second one.
    if constexpr (is_small_float<kernel_t<typename E::value_type>>) {
      return masked_like(narrowed<E>(weights * (1 / total)), e);
    } else {
      return masked_like(narrowed<E>(weights / total), e);
    }
  }
};

template <template <class...> class Fold, template <class...> class MaskedFold, bool IsRoot>
struct spread : reduction_rule {
  static constexpr bool takes_ddof = true;
  template <class T, class Own>
  using type_for = choose_t<IsRoot, floating_t<promote_t<T, Own>>, promote_t<T, Own>>;

  /// Divides the squared deviations by `count - ddof`, where the fold divided them by `count`.
  template <class E, class Axes>
  static auto of(const E& e, const Axes& along) {
    auto result = along.template count_and_fold<Fold, MaskedFold>(e);
    if (along.ddof == 0) return narrowed<E>(result);
    const auto ddof = static_cast<double>(along.ddof);
    if constexpr (is_masked<E>) {
      const auto count = cast<double>(sum::of(e.mask(), along));
      const auto scale = count / ndcuda::fmax(count - ddof, 0.0);
      result = result * cast<value_of<decltype(result)>>(IsRoot ? ndcuda::sqrt(scale) : scale);
    } else {
      const auto count = static_cast<double>(along.count(e.shape()));
      const double scale = count / std::fmax(count - ddof, 0.0);
      result = result * (IsRoot ? std::sqrt(scale) : scale);
    }
    return narrowed<E>(result);
  }
};

using variance = spread<folds::variance, folds::masked_variance, false>;
using stddev = spread<folds::stddev, folds::masked_stddev, true>;

}  // namespace ndcuda::detail::rules
