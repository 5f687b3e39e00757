// Sets elements out as xtensor does.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <span>
#include <sstream>
#include <type_traits>
#include <vector>

#include "base/with_type.hpp"
#include "io/shown_elements.hpp"
#include "ndcuda/detail/brace_notation.hpp"

namespace ndcuda::detail {
namespace {

/// The elements' texts, and the width that lines are filled by.
struct padded_words {
  std::vector<std::string> words;
  std::size_t width = 0;
};

std::string padded_to(std::size_t width, std::string word) {
  return word.insert(0, width - std::min(width, word.size()), ' ');
}

template <class T>
padded_words integer_words(std::span<const T> values) {
  padded_words result;
  std::size_t digits = 0;
  bool has_sign = false;
  for (const T value : values) {
    if constexpr (std::is_same_v<T, bool>) {
      result.words.emplace_back(value ? " true" : "false");
    } else {
      result.words.push_back(std::to_string(value));
    }
    const bool is_negative = result.words.back().front() == '-';
    has_sign = has_sign || is_negative;
    digits = std::max(digits, result.words.back().size() - (is_negative ? 1 : 0));
  }
  result.width = digits + (has_sign ? 1 : 0);
  for (std::string& word : result.words) word = padded_to(result.width, word);
  return result;
}

/// What a set of real numbers needs, to be written alike.
struct real_notation {
  real_notation(std::span<const double> values, int precision) {
    double largest = 1;
    for (const double value : values) {
      if (value == 0 || !std::isfinite(value)) continue;
      const int place = 1 + static_cast<int>(std::log10(std::abs(value)));
      if (place <= -5 || place > 7) exponent_digits = std::max(exponent_digits, 2);
      if (std::abs(place) >= 100) exponent_digits = 3;
      largest = std::max(largest, std::abs(value));
      while (decimals < precision && !is_whole(value * std::pow(10, decimals))) ++decimals;
    }
    if (exponent_digits > 0) decimals = precision;
    // One digit, "e" and its sign, or else the digits before the point.
    const int other_digits = exponent_digits > 0
                                 ? 3 + exponent_digits
                                 : 1 + static_cast<int>(std::log10(std::floor(largest)));
    width = 1 + static_cast<std::size_t>(other_digits);
    if (decimals > 0) width += 1 + static_cast<std::size_t>(decimals);
  }

  static bool is_whole(double value) { return std::floor(value) == value; }

  std::string word_for(double value) const {
    std::ostringstream text;
    text << (exponent_digits > 0 ? std::scientific : std::fixed) << std::setprecision(decimals)
         << value;
    std::string word = text.str();
    if (!std::isfinite(value)) return padded_to(width, word);
    if (exponent_digits > 0) {
      if (exponent_digits == 3 && word.rfind('e') + 4 == word.size())
        word.insert(word.size() - 2, "0");
      return padded_to(width, word);
    }
    if (decimals == 0) return padded_to(width, word) + '.';
    const std::size_t zeros = word.size() - 1 - word.find_last_not_of('0');
    return padded_to(width, word.replace(word.size() - zeros, zeros, zeros, ' '));
  }

  int exponent_digits = 0;  ///< 0 for positional notation.
  int decimals = 0;
  std::size_t width = 0;  ///< With room for a sign, but not for a point that ends the number.
};

template <class T, class Part>
padded_words real_words(std::span<const T> values, int precision, const Part& part) {
  std::vector<double> parts(values.size());
  std::ranges::transform(values, parts.begin(), part);
  const real_notation notation(parts, precision);
  padded_words result = {{}, notation.width};
  for (const double each : parts) result.words.push_back(notation.word_for(each));
  return result;
}

template <class T>
padded_words complex_words(std::span<const T> values, int precision) {
  padded_words result = real_words(values, precision, [](T z) { return z.real(); });
  padded_words imaginary = real_words(values, precision, [](T z) { return std::abs(z.imag()); });
  for (std::size_t i = 0; i != values.size(); ++i) {
    std::string& word = imaginary.words[i];
    if (word.front() == ' ') word.erase(0, 1);
    word.insert(word.find_last_not_of(' ') + 1, 1, 'i');
    result.words[i] += std::signbit(values[i].imag()) ? '-' : '+';
    result.words[i] += word;
  }
  result.width += imaginary.width + 2;
  return result;
}

padded_words words_for(const shown_elements& shown, dtype type, int precision) {
  return with_kernel_type(type, [&]<class K>(K) {
    const std::span values(static_cast<const public_t<K>*>(shown.values.data), shown.count);
    if constexpr (is_integer<K>) {
      return integer_words(values);
    } else if constexpr (is_complex<K>) {
      return complex_words(values, precision);
    } else {
      return real_words(values, precision, [](K value) { return static_cast<wide_t<K>>(value); });
    }
  });
}

padded_words formatted_words(const shown_elements& shown, dtype type,
                             const element_formatter& format) {
  constexpr std::size_t widest_aligned = 20;
  padded_words result;
  const auto* next = static_cast<const std::byte*>(shown.values.data);
  for (std::size_t i = 0; i != shown.count; ++i, next += size_of(type)) {
    result.words.push_back(format(next));
    result.width = std::max(result.width, result.words.back().size());
  }
  if (result.width > widest_aligned) result.width = 0;
  for (std::string& word : result.words) word = padded_to(result.width, word);
  return result;
}

class brace_writer {
 public:
  /// A line that is too narrow for one word never wraps.
  brace_writer(const shown_axes& axes, const padded_words& elements, std::size_t line_width)
      : axes_(axes),
        next_word_(elements.words.begin()),
        words_in_line_(static_cast<std::int64_t>(line_width / (elements.width + 2))) {
    write_axis(0);
  }

  const std::string& text() const { return text_; }

 private:
  void write_axis(std::size_t axis) {
    if (axis == axes_.size()) {
      text_ += *next_word_++;
      return;
    }
    const bool is_last = axis + 1 == axes_.size();
    const std::string new_line = '\n' + std::string(axis + 1, ' ');
    text_ += '{';
    for (std::int64_t i = 0; i < axes_[axis].count(); ++i) {
      if (i > 0) {
        const bool wraps = !is_last || (words_in_line_ > 0 && i % words_in_line_ == 0);
        text_ += ',';
        if (axes_[axis].has_gap_before(i)) text_ += (is_last ? " " : new_line) + "...,";
        text_ += wraps ? new_line : " ";
      }
      write_axis(axis + 1);
    }
    text_ += '}';
  }

  const shown_axes& axes_;
  std::vector<std::string>::const_iterator next_word_;
  std::int64_t words_in_line_;
  std::string text_;
};

}  // namespace

std::string in_braces(std::ostream& out, const node_ptr& value, dtype type, memory_kind where,
                      const element_formatter& format) {
  const int line_width = line_width_option::take_from(out);
  const int threshold = threshold_option::take_from(out);
  const int edge_items = edge_items_option::take_from(out);
  const int precision = precision_option::take_from(out);
  if (!value) return "{}";
  const shown_elements shown = fetch_shown(
      value, type, where, threshold < 0 ? std::numeric_limits<std::int64_t>::max() : threshold,
      std::max(edge_items, 0));
  const padded_words elements =
      format
          ? formatted_words(shown, type, format)
          : words_for(shown, type, precision < 0 ? static_cast<int>(out.precision()) : precision);
  return brace_writer(shown.axes, elements, static_cast<std::size_t>(std::max(line_width, 0)))
      .text();
}

}  // namespace ndcuda::detail
