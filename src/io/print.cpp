// Sets elements out in NumPy's brackets.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/element_text.hpp"
#include "io/shown_elements.hpp"
#include "ndcuda/detail/brace_notation.hpp"
#include "ndcuda/detail/conventions.hpp"
#include "ndcuda/io.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t most_shown_in_full = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

class bracket_writer {
 public:
  bracket_writer(const shown_axes& axes, const std::vector<std::string>& words)
      : axes_(axes), next_word_(words.begin()) {
    write_axis(0);
  }

  const std::string& text() const { return text_; }

 private:
  void write_axis(std::size_t axis) {
    text_ += '[';
    for (std::int64_t i = 0; i < axes_[axis].count(); ++i) {
      if (axes_[axis].has_gap_before(i)) write_item(axis, "...", false);
      if (axis + 1 == axes_.size()) {
        write_item(axis, *next_word_++, i == 0);
      } else {
        write_item(axis, "", i == 0);
        write_axis(axis + 1);
      }
    }
    text_ += ']';
  }

  /// Writes `word` after whatever separates the items of `axis`.
  void write_item(std::size_t axis, const std::string& word, bool is_first) {
    const std::size_t inner_axes = axes_.size() - axis - 1;
    if (!is_first) {
      if (inner_axes == 0 && fits_on_line(word)) {
        text_ += ' ';
      } else {
        text_.erase(text_.find_last_not_of(' ') + 1);
        text_.append(std::max<std::size_t>(inner_axes, 1), '\n');
        line_start_ = text_.size();
        text_.append(axis + 1, ' ');
      }
    }
    text_ += word;
  }

  /// Every line keeps room for all the closing brackets.
  bool fits_on_line(const std::string& word) const {
    return text_.size() - line_start_ + 1 + word.size() + axes_.size() <= line_width;
  }

  const shown_axes& axes_;
  std::vector<std::string>::const_iterator next_word_;
  std::string text_;
  std::size_t line_start_ = 0;
};

std::string in_brackets(const node_ptr& value, dtype type, memory_kind where) {
  if (!value) return "[]";
  const auto [axes, count, values] =
      fetch_shown(value, type, where, most_shown_in_full, edge_items);
  if (axes.empty()) return scalar_text(values.data, type);
  return bracket_writer(axes, aligned_texts(values.data, count, type)).text();
}

}  // namespace

std::ostream& print(std::ostream& out, const node_ptr& value, dtype type, memory_kind where) {
  return out << (follows_xtensor ? in_braces(out, value, type, where)
                                 : in_brackets(value, type, where));
}

}  // namespace ndcuda::detail
