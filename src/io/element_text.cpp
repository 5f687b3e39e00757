#include "io/element_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/with_type.hpp"

namespace ndcuda::detail {
namespace {

using texts = std::vector<std::string>;

constexpr int most_decimals = 8;
constexpr double least_positional = 1e-4;
constexpr double widest_positional_ratio = 1e3;

/// A finite number's text: `whole`.`fraction`e`exponent`.
struct decimal {
  std::string whole;  ///< With the sign.
  std::string fraction;
  int exponent = 0;
};

enum class sign : bool { if_negative, always };

template <class... Format>
std::string characters(Format... value_and_format) {
  char text[64];
  return {text, std::to_chars(text, std::end(text), value_and_format...).ptr};
}

decimal parsed(std::string_view text) {
  const std::size_t mark = std::min(text.find('e'), text.size());
  const std::size_t point = std::min(text.find('.'), mark);
  return {std::string(text.substr(0, point)),
          std::string(point == mark ? "" : text.substr(point + 1, mark - point - 1)),
          mark == text.size() ? 0 : std::stoi(std::string(text.substr(mark + 1)))};
}

decimal rounded(double value, std::chars_format notation, std::size_t decimals) {
  return parsed(characters(value, notation, static_cast<int>(decimals)));
}

/// The fewest digits that read back as `value`, in scientific notation.
template <class T>
decimal shortest(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return parsed(characters(value, std::chars_format::scientific));
  } else {
    // A power of two has more room above than below, so its fewest digits may not be the nearest.
    const double exact = value;
    const double just_above = exact * (1 + std::numeric_limits<T>::epsilon() / 4.0);
    for (int decimals = 0;; ++decimals) {
      for (const double near : {exact, just_above}) {
        const std::string text = characters(near, std::chars_format::scientific, decimals);
        double read_back = 0;
        std::from_chars(text.data(), text.data() + text.size(), read_back);
        if (T(read_back).bits() == value.bits()) return parsed(text);
      }
    }
  }
}

decimal without_exponent(const decimal& number) {
  std::string digits = number.whole.back() + number.fraction;
  const auto shift = static_cast<std::size_t>(std::abs(number.exponent));
  const std::size_t point = number.exponent < 0 ? 1 : shift + 1;
  if (number.exponent < 0) digits.insert(0, shift, '0');
  if (digits.size() < point) digits.resize(point, '0');
  std::string whole = number.whole.substr(0, number.whole.size() - 1);
  return {whole.append(digits, 0, point), digits.substr(point)};
}

/// The shortest digits, cut to `most_decimals`.
template <class T>
decimal abridged(T value, std::chars_format notation) {
  decimal number = shortest(value);
  if (notation == std::chars_format::fixed) number = without_exponent(number);
  if (number.fraction.size() > most_decimals) number = rounded(value, notation, most_decimals);
  number.fraction.erase(number.fraction.find_last_not_of('0') + 1);
  return number;
}

std::string padded_left(const std::string& text, std::size_t width, char fill = ' ') {
  return std::string(width - std::min(width, text.size()), fill) + text;
}

std::string with_sign(const std::string& text, sign shown) {
  return shown == sign::always && text.front() != '-' ? '+' + text : text;
}

std::string exponent_text(int exponent, std::size_t digits) {
  return (exponent < 0 ? "e-" : "e+") + padded_left(characters(std::abs(exponent)), digits, '0');
}

std::string non_finite_text(double value) {
  return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

texts right_aligned(texts column, std::size_t width = 0) {
  for (const std::string& text : column) width = std::max(width, text.size());
  for (std::string& text : column) text = padded_left(text, width);
  return column;
}

/// From here on, positional notation would show digits that the type does not hold.
template <class T>
double positional_limit(int most_digits) {
  const int digits = std::numeric_limits<T>::digits10;
  return std::pow(10.0, std::is_same_v<T, double> ? most_digits : digits);
}

template <class T>
std::chars_format notation_for(std::span<const T> values) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  const auto as_element = [](double value) -> double { return static_cast<T>(value); };
  const bool fits = most < positional_limit<T>(most_decimals) &&
                    least >= as_element(least_positional) &&
                    as_element(most / least) <= widest_positional_ratio;
  return fits ? std::chars_format::fixed : std::chars_format::scientific;
}

template <class T>
texts aligned_reals(std::span<const T> values, sign shown) {
  const std::chars_format notation = notation_for(values);
  std::vector<decimal> numbers(values.size());
  std::size_t decimals = 0;
  std::size_t exponent_digits = 2;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(double{values[i]})) continue;
    numbers[i] = abridged(values[i], notation);
    decimals = std::max(decimals, numbers[i].fraction.size());
    exponent_digits = std::max(exponent_digits, characters(std::abs(numbers[i].exponent)).size());
  }

  texts column;
  for (std::size_t i = 0; i < values.size(); ++i) {
    decimal& number = numbers[i];
    std::string text;
    if (!std::isfinite(double{values[i]})) {
      text = non_finite_text(values[i]);
    } else if (notation == std::chars_format::fixed) {
      number.fraction.resize(decimals, ' ');
      text = number.whole + '.' + number.fraction;
    } else {
      if (number.fraction.size() < decimals) number = rounded(values[i], notation, decimals);
      text = number.whole + '.' + number.fraction + exponent_text(number.exponent, exponent_digits);
    }
    column.push_back(with_sign(text, shown));
  }
  return right_aligned(std::move(column));
}

template <class T>
texts aligned_complexes(std::span<const std::complex<T>> values) {
  std::vector<T> reals;
  std::vector<T> imaginaries;
  for (const std::complex<T>& value : values) {
    reals.push_back(value.real());
    imaginaries.push_back(value.imag());
  }
  texts column = aligned_reals<T>(reals, sign::if_negative);
  texts endings = aligned_reals<T>(imaginaries, sign::always);
  for (std::size_t i = 0; i < values.size(); ++i) {
    column[i] += endings[i].insert(endings[i].find_last_not_of(' ') + 1, 1, 'j');
  }
  return column;
}

/// `if_whole` follows a positional number that has no fraction.
template <class T>
std::string real_text(T value, const char* if_whole) {
  constexpr int most_whole_digits = 16;
  const double size = std::abs(double{value});
  if (!std::isfinite(size)) return non_finite_text(value);
  const bool positional =
      size == 0 || (size >= least_positional && size < positional_limit<T>(most_whole_digits));
  const decimal number = positional ? without_exponent(shortest(value)) : shortest(value);
  const std::string text = number.whole + (number.fraction.empty() ? "" : "." + number.fraction);
  if (!positional) return text + exponent_text(number.exponent, 2);
  return number.fraction.empty() ? text + if_whole : text;
}

template <class T>
std::string text_of(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::is_integral_v<T>) {
    return characters(value);
  } else if constexpr (is_complex<kernel_t<T>>) {
    std::string imaginary = real_text(value.imag(), "") + 'j';
    if (value.real() == 0 && !std::signbit(value.real())) return imaginary;
    return '(' + real_text(value.real(), "") + with_sign(imaginary, sign::always) + ')';
  } else {
    return real_text(value, ".0");
  }
}

template <class T>
texts aligned(std::span<const T> values) {
  if constexpr (std::is_integral_v<T>) {
    texts column(values.size());
    std::ranges::transform(values, column.begin(), text_of<T>);
    return right_aligned(std::move(column), std::is_same_v<T, bool> ? text_of(false).size() : 0);
  } else if constexpr (is_complex<kernel_t<T>>) {
    return aligned_complexes(values);
  } else {
    return aligned_reals(values, sign::if_negative);
  }
}

/// Calls `use` with `elements` as a pointer to their own type.
template <class Use>
auto with_type(const void* elements, dtype type, const Use& use) {
  return with_kernel_type(
      type, [&]<class K>(K) { return use(static_cast<const public_t<K>*>(elements)); });
}

}  // namespace

std::vector<std::string> aligned_texts(const void* elements, std::size_t count, dtype type) {
  return with_type(elements, type,
                   [count](const auto* first) { return aligned(std::span(first, count)); });
}

std::string scalar_text(const void* element, dtype type) {
  return with_type(element, type, [](const auto* value) { return text_of(*value); });
}

}  // namespace ndcuda::detail
