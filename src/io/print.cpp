// Chooses the elements to show, fetches them, and sets them out in brackets.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/element_text.hpp"
#include "ndcuda/io.hpp"

namespace ndcuda::detail {
namespace {

constexpr std::int64_t most_shown_in_full = 1000;
constexpr std::int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

/// What is shown of an axis: all of it, or both edges.
struct shown_axis {
  std::int64_t extent = 0;
  bool has_gap = false;

  std::int64_t count() const { return has_gap ? 2 * edge_items : extent; }
  std::int64_t position(std::int64_t i) const { return i < edge_items ? i : extent - count() + i; }
};

using shown_axes = std::vector<shown_axis>;

shown_axes choose_shown(int_span shape) {
  const bool summarised = element_count(shape) > most_shown_in_full;
  shown_axes axes;
  for (const std::int64_t extent : shape) {
    axes.push_back({extent, summarised && extent > 2 * edge_items});
  }
  return axes;
}

/// Strides select both edges of an axis by splitting it into (2, 3). Where that would pass the rank
/// limit, this many leading axes are stepped through instead, with a fetch for each step.
std::size_t stepped_axis_count(const shown_axes& axes) {
  std::size_t stepped = axes.size();
  for (int rank = 0; stepped > 0; --stepped) {
    rank += axes[stepped - 1].has_gap ? 2 : 1;
    if (rank > max_rank) break;
  }
  return stepped;
}

/// The shown elements of one step.
layout shown_part(const layout& from, const shown_axes& axes, std::size_t stepped,
                  std::int64_t step) {
  layout part;
  part.offset = from.offset;
  for (std::size_t axis = stepped; axis-- > 0; step /= axes[axis].count()) {
    part.offset += axes[axis].position(step % axes[axis].count()) * from.strides[axis];
  }
  for (std::size_t axis = stepped; axis < axes.size(); ++axis) {
    const auto [extent, has_gap] = axes[axis];
    if (has_gap) part.append(2, (extent - edge_items) * from.strides[axis]);
    part.append(has_gap ? edge_items : extent, from.strides[axis]);
  }
  return part;
}

/// The `count` shown elements, in row-major order, in host memory.
allocation fetch_shown(const node_ptr& value, dtype type, memory_kind where, const shown_axes& axes,
                       std::int64_t count) {
  allocation shown = allocate(memory_kind::host, dense_layout({&count, 1}), type);
  const std::size_t stepped = stepped_axis_count(axes);
  for (std::int64_t step = 0, fetched = 0; fetched < count; ++step) {
    const auto select = [&](const layout& from) { return shown_part(from, axes, stepped, step); };
    const node_ptr part = mapped_node(value, layout_map(select));
    const layout dense = dense_layout(shape_of(*part));
    void* const first = static_cast<std::byte*>(shown.data) + fetched * size_of(type);
    const assignment copy = {{&shown.owner, first, type, dense.extents(), dense.steps()}, part};
    transfer(copy, memory_kind::host, where);
    fetched += element_count(dense.extents());
  }
  return shown;
}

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
      if (axes_[axis].has_gap && i == edge_items) write_item(axis, "...", false);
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

}  // namespace

std::string printed(const node_ptr& value, dtype type, memory_kind where) {
  const shown_axes axes = choose_shown(shape_of(*value));
  std::int64_t count = 1;
  for (const shown_axis& axis : axes) count *= axis.count();

  const allocation shown = fetch_shown(value, type, where, axes, count);
  if (axes.empty()) return scalar_text(shown.data, type);
  return bracket_writer(axes, aligned_texts(shown.data, static_cast<std::size_t>(count), type))
      .text();
}

}  // namespace ndcuda::detail
