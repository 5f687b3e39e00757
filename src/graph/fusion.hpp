// When a reduction or scan can run in the same job as the math that uses its result.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "graph/job.hpp"

namespace ndcuda::detail {

/// How the axes of a statement, the outer ones, lie among those of the job that computes it.
struct frame {
  /// A job over the statement's own axes.
  static frame elementwise(int_span shape);

  /// A job that computes a reduction or scan node, whose own shape is the outer one.
  static frame around(const node& fold);

  bool operator==(const frame& other) const;

  /// Whether both run along the same axes of one shape, so that one job can serve them.
  bool folds_like(const frame& other) const;

  /// Whether each outer axis is the job's axis of the same number.
  bool is_direct() const;

  /// Turns strides over the outer axes into strides over the job's.
  void to_job_axes(std::int64_t* strides) const;

  job::kind what = job::kind::elementwise;
  int_span shape;
  std::uint32_t folded_axes = 0;
  int_span outer_shape;
  std::array<std::int8_t, max_rank> job_axis{};  ///< For each outer axis whose extent is not 1.
};

/// The frame in which a staged leaf's reduction or scan needs no temporary. There is one if the
/// statement reads each result once, or broadcasts a reduction back along the reduced axes.
std::optional<frame> frame_through(const node& leaf, int_span outer_shape);

/// The frame through the last reduction or scan under `roots` that has one.
std::optional<frame> find_frame(std::span<const node* const> roots, int_span outer_shape,
                                bool allows_resident);

/// Whether a row of this reduction can stay in the registers of a block, or of a cluster.
bool fits_on_chip(const node& reduction);

/// Whether a resident job's rows leave room for its math, when it loads every input at once.
bool inputs_fit_on_chip(const job& work);

/// False where the layouts make a fused job slower than separate ones.
bool is_worth_fusing(const job& work);

/// The product of the extents along which an operand moves in memory. An index has none.
std::int64_t distinct_elements(const job& work, const job_operand& array);

bool is_full_size(const job& work, const job_operand& array);

/// The operand whose layout a job's loops should follow.
const job_operand& guide_of(const job& work);

/// The axis with the smallest non-zero stride, or -1 if there is none.
int fastest_axis(const job& work, const job_operand& array, std::uint32_t among = ~0U);

}  // namespace ndcuda::detail
