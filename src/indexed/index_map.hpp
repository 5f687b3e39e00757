// Which element of a source each element of a result stands for.
#pragma once

#include <array>
#include <cstdint>

#include "graph/node.hpp"

namespace ndcuda::detail {

/// The index along one of the source's axes.
struct coordinate {
  int follows = -1;        ///< It is the result's index along this axis,
  std::int64_t shift = 0;  ///< plus this,
  node_ptr computed;       ///< or else this value.
};

struct index_map {
  /// Each of the source's axes follows the result's of the same number.
  explicit index_map(int_span result_shape);

  int_span shape() const { return extents.extents(); }
  coordinate& operator[](int axis) { return coordinates.at(static_cast<std::size_t>(axis)); }
  const coordinate& operator[](int axis) const {
    return coordinates.at(static_cast<std::size_t>(axis));
  }

  /// Sets every coordinate from row-major positions in the source's shape.
  void unravel(const node_ptr& positions, int_span source_shape);

  /// Whether an operand's offsets depend on a computed coordinate.
  bool needs_loads(const layout& elements) const;

  /// The part of an operand's offsets that strides can express.
  layout strided_part(const layout& elements) const;

  node_ptr offsets(const layout& elements) const;

  /// The offsets from an operand's lowest element, and the span in which they are used. The span is
  /// empty where the element is not wanted.
  std::array<node_ptr, 2> offsets_and_span(const layout& elements) const;

  layout extents;
  std::array<coordinate, max_rank> coordinates;
  node_ptr wanted;  ///< Where this is false, the coordinates may be out of range. Null is true.
  node_ptr checks;  ///< An int64 value that must be computed even if no offset needs it.
};

/// From a layout's lowest element to its highest, counting both.
node_ptr span_of(const layout& elements);

/// Reads a leaf in memory, under a layout, at what `offsets_and_span` gives.
node_ptr loaded(const node& leaf, const layout& elements, const std::array<node_ptr, 2>& place);

/// The source's elements that the map names. The source must have some, unless the result has none.
///
/// The source's own math is done on the chosen elements if that is cheap, and otherwise once
/// beforehand.
node_ptr gathered(const node_ptr& source, const index_map& map);

/// The source as a vector if strides can express that, and otherwise itself.
node_ptr flat_if_free(const node_ptr& source);

}  // namespace ndcuda::detail
