// Complex arithmetic and functions, with the branch cuts of std::complex.
#pragma once

#include "ndcuda/detail/ops/real_math.hpp"

NDCUDA_BEGIN_EXACT_MATH
namespace ndcuda::detail::math {

template <class T>
bool operator==(complex<T> a, complex<T> b) {
  return a.re == b.re && a.im == b.im;
}
template <class T>
bool operator!=(complex<T> a, complex<T> b) {
  return a.re != b.re || a.im != b.im;
}
template <class T>
complex<T> operator-(complex<T> a) {
  return {-a.re, -a.im};
}
template <class T>
complex<T> operator+(complex<T> a, complex<T> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class T>
complex<T> operator+(complex<T> a, T b) {
  return {a.re + b, a.im};
}
template <class T>
complex<T> operator+(T a, complex<T> b) {
  return b + a;
}
template <class T>
complex<T> operator-(complex<T> a, complex<T> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class T>
complex<T> operator-(complex<T> a, T b) {
  return {a.re - b, a.im};
}
template <class T>
complex<T> operator-(T a, complex<T> b) {
  return {a - b.re, -b.im};
}
template <class T>
complex<T> operator*(complex<T> a, complex<T> b) {
  return {rounded(a.re * b.re) - rounded(a.im * b.im), rounded(a.re * b.im) + rounded(a.im * b.re)};
}
template <class T>
complex<T> operator*(complex<T> a, T b) {
  return {a.re * b, a.im * b};
}
template <class T>
complex<T> operator*(T a, complex<T> b) {
  return b * a;
}
template <class T>
complex<T> operator/(complex<T> a, T b) {
  return {a.re / b, a.im / b};
}

// A power of two that keeps sums of the parts from overflowing, and their products from vanishing.
template <class T>
T headroom(complex<T> z) {
  const T size = fabs(z.re) > fabs(z.im) ? fabs(z.re) : fabs(z.im);
  if (size < static_cast<T>(sizeof(T) == 4 ? 0x1p-100 : 0x1p-960)) return T{0x1p60};
  return size > largest<T> / 2 ? T{0.5} : T{1};
}

// Smith's method: dividing through by the larger part avoids squaring it.
template <class T>
complex<T> moderate_quotient(complex<T> a, complex<T> b) {
  if (fabs(b.re) >= fabs(b.im)) {
    const T ratio = b.im / b.re;
    return complex<T>{a.re + rounded(a.im * ratio), a.im - rounded(a.re * ratio)} /
           (b.re + rounded(b.im * ratio));
  }
  const T ratio = b.re / b.im;
  return complex<T>{rounded(a.re * ratio) + a.im, rounded(a.im * ratio) - a.re} /
         (rounded(b.re * ratio) + b.im);
}

template <class T>
complex<T> operator/(complex<T> a, complex<T> b) {
  if (b.im == 0) return a / b.re;
  const T above = headroom(a);
  const T below = headroom(b);
  const complex<T> quotient = moderate_quotient(a * above, b * below);
  return above == below ? quotient : quotient * (below / above);
}

template <class T>
complex<T> times_i(complex<T> z) {
  return {-z.im, z.re};
}
template <class T>
complex<T> over_i(complex<T> z) {
  return {z.im, -z.re};
}

// A product in which an exact zero survives an infinite scale.
template <class T>
T scaled(T value, T scale) {
  return value == 0 ? value * copysign(T{1}, scale) : value * scale;
}

// For a factor that overflows, where the product's parts need not.
template <class T>
complex<T> times_square(complex<T> z, T root) {
  return {scaled(scaled(z.re, root), root), scaled(scaled(z.im, root), root)};
}

// Beyond this size, squares overflow and 1 is negligible.
template <class T>
bool is_huge(complex<T> z) {
  return fmax(fabs(z.re), fabs(z.im)) > static_cast<T>(sizeof(T) == 4 ? 0x1p60 : 0x1p500);
}

template <class T>
complex<T> sqrt(complex<T> z) {
  if (is_infinite(z.im)) return {infinity<T>(), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const T shrink = is_huge(z) ? T{0.25} : fmax(headroom(z), T{4});
  const T x = fabs(z.re) * shrink;
  const T larger = sqrt((x + hypot(x, z.im * shrink)) / 2) / sqrt(shrink);
  const T smaller = fabs(z.im) / (2 * larger);
  if (z.re >= 0) return {larger, copysign(smaller, z.im)};
  return {smaller, copysign(larger, z.im)};
}

template <class T>
complex<T> exp(complex<T> z) {
  const T size = exp(z.re);
  if (size == 0 && !is_finite(z.im)) return {0, 0};
  if (is_infinite(size)) return times_square<T>({cos(z.im), sin(z.im)}, exp(z.re / 2));
  return {size * cos(z.im), scaled(sin(z.im), size)};
}

template <class T>
complex<T> exp2(complex<T> z) {
  const complex<T> turn = exp(complex<T>{0, z.im * log(T{2})});
  const T size = exp2(z.re);
  return is_infinite(size) ? times_square(turn, exp2(z.re / 2)) : turn * size;
}

template <class T>
complex<T> expm1(complex<T> z) {
  const T size = exp(z.re);
  if (is_infinite(size)) return exp(z);
  const T half_sine = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half_sine * half_sine, scaled(sin(z.im), size)};
}

template <class T>
complex<T> log(complex<T> z) {
  const T angle = atan2(z.im, z.re);
  if (is_huge(z)) return {log(hypot(z.re / 2, z.im / 2)) + log(T{2}), angle};
  if (const T gain = headroom(z); gain > 1)
    return {log(hypot(z.re * gain, z.im * gain)) - log(gain), angle};
  const T larger = fmax(fabs(z.re), fabs(z.im));
  const T smaller = fmin(fabs(z.re), fabs(z.im));
  const T size = hypot(z.re, z.im);
  if (size > T{0.75} && size < T{1.5}) {
    return {log1p(fma(smaller, smaller, (larger - 1) * (larger + 1))) / 2, angle};
  }
  return {log(size), angle};
}

template <class T>
complex<T> log2(complex<T> z) {
  return log(z) / log(T{2});
}

template <class T>
complex<T> log10(complex<T> z) {
  return log(z) / log(T{10});
}

template <class T>
complex<T> log1p(complex<T> z) {
  if (!(hypot(z.re, z.im) < T{0.5})) return log(z + T{1});
  return {log1p(fma(z.im, z.im, z.re * (z.re + 2))) / 2, atan2(z.im, z.re + 1)};
}

template <class T>
complex<T> pow(complex<T> base, complex<T> exponent) {
  // Small whole powers are products, which keeps i² exactly -1.
  if (exponent.im == 0 && fabs(exponent.re) <= 64 && exponent.re == trunc(exponent.re)) {
    complex<T> power{1, 0};
    complex<T> factor = base;
    for (auto bits = static_cast<u32>(fabs(exponent.re)); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) power = power * factor;
      factor = factor * factor;
    }
    const bool fits = is_finite(power.re) && is_finite(power.im);
    if (exponent.re >= 0 && (fits || !is_finite(base.re) || !is_finite(base.im))) return power;
    if (fits) return complex<T>{1, 0} / power;
  }
  if (base.re == 0 && base.im == 0 && exponent.re > 0) return {0, 0};
  return exp(exponent * log(base));
}

template <class T>
complex<T> sinh(complex<T> z) {
  const T size = cosh(z.re);
  if (is_infinite(size)) {
    return times_square<T>({copysign(T{0.5}, z.re) * cos(z.im), sin(z.im) / 2},
                           exp(fabs(z.re) / 2));
  }
  return {sinh(z.re) * cos(z.im), scaled(sin(z.im), size)};
}

template <class T>
complex<T> cosh(complex<T> z) {
  const T size = cosh(z.re);
  if (is_infinite(size)) return sinh(z) * copysign(T{1}, z.re);
  return {size * cos(z.im), scaled(sin(z.im), sinh(z.re))};
}

template <class T>
complex<T> tanh(complex<T> z) {
  if (fabs(z.re) > 20) {
    return {copysign(T{1}, z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * fabs(z.re))};
  }
  const T sinh_re = sinh(z.re);
  const T cos_im = cos(z.im);
  return complex<T>{sinh_re * cosh(z.re), sin(z.im) * cos_im} /
         (sinh_re * sinh_re + cos_im * cos_im);
}

template <class T>
complex<T> sin(complex<T> z) {
  return over_i(sinh(times_i(z)));
}

template <class T>
complex<T> cos(complex<T> z) {
  return cosh(times_i(z));
}

template <class T>
complex<T> tan(complex<T> z) {
  return over_i(tanh(times_i(z)));
}

// The inverse functions follow Kahan, "Branch Cuts for Complex Elementary Functions" (1987).
template <class T>
complex<T> asin(complex<T> z) {
  if (is_huge(z)) return {atan2(z.re, fabs(z.im)), copysign(log(z).re + log(T{2}), z.im)};
  const complex<T> below = sqrt(T{1} - z);
  const complex<T> above = sqrt(T{1} + z);
  return {atan2(z.re, below.re * above.re - below.im * above.im),
          asinh(below.re * above.im - below.im * above.re)};
}

template <class T>
complex<T> acos(complex<T> z) {
  if (is_huge(z)) return {atan2(fabs(z.im), z.re), -copysign(log(z).re + log(T{2}), z.im)};
  const complex<T> below = sqrt(T{1} - z);
  const complex<T> above = sqrt(T{1} + z);
  return {2 * atan2(below.re, above.re), asinh(above.re * below.im - above.im * below.re)};
}

template <class T>
complex<T> asinh(complex<T> z) {
  return over_i(asin(times_i(z)));
}

template <class T>
complex<T> acosh(complex<T> z) {
  const complex<T> angle = acos(z);
  return {fabs(angle.im), copysign(angle.re, z.im)};
}

template <class T>
complex<T> atanh(complex<T> z) {
  if (is_huge(z)) {
    const T size = hypot(z.re, z.im);
    return {is_infinite(size) ? copysign(T{0}, z.re) : z.re / size / size,
            copysign(pi<T> / 2, z.im)};
  }
  const T x = fabs(z.re);
  const T distance = hypot(1 - x, z.im);
  const T size = distance < T{0.5} ? (log(hypot(1 + x, z.im)) - log(distance)) / 2
                                   : log1p(4 * x / (distance * distance)) / 4;
  return {copysign(size, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

template <class T>
complex<T> atan(complex<T> z) {
  return over_i(atanh(times_i(z)));
}

}  // namespace ndcuda::detail::math
NDCUDA_END_EXACT_MATH
