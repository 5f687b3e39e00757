#include "layouts/check.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <random>
#include <stdexcept>

#include "base/text.hpp"

namespace bench::layouts {
namespace {

constexpr int max_samples = 128;
constexpr std::int64_t max_sampled_terms = 1 << 20;
constexpr std::int64_t terms_per_piece = 1 << 16;

/// Adding doubles one by one in doubles would be less accurate than what is being checked.
using wide_number = std::complex<long double>;

/// The indices that go into one element of the result.
struct index_box {
  number_list first;
  number_list extents;
};

index_box box_of(const statement& work, const number_list& result_index) {
  index_box box;
  auto next = result_index.begin();
  for (std::int64_t axis = 0; axis < std::ssize(work.shape); ++axis) {
    const bool is_folded = work.folds(axis);
    const std::int64_t last = is_folded && work.reduces() ? work.shape[axis] - 1 : *next++;
    box.first.push_back(is_folded ? 0 : last);
    box.extents.push_back(is_folded ? last + 1 : 1);
  }
  return box;
}

number_list unravelled(std::int64_t flat, core::int_span extents) {
  number_list index(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0; flat /= extents[axis]) {
    index[axis] = flat % extents[axis];
  }
  return index;
}

std::int64_t position_in(const core::layout& view, const number_list& index) {
  std::int64_t position = view.offset;
  for (int axis = 0; axis < view.rank; ++axis) position += index[axis] * view.strides[axis];
  return position;
}

class reference {
 public:
  reference(const statement& work, std::span<const number> values) : work_(work), values_(values) {
    for (std::size_t i = 0; i < work.inputs.size(); ++i) {
      views_.push_back(core::broadcast_to(work.inputs[i].view, work.shape));
      views_.back().offset += input_start(work, i);
    }
  }

  number over(const index_box& box) const {
    const std::int64_t terms = core::element_count(box.extents);
    std::vector<wide_number> pieces((terms + terms_per_piece - 1) / terms_per_piece);
#pragma omp parallel for if (pieces.size() > 1)
    for (std::int64_t piece = 0; piece < std::ssize(pieces); ++piece) {
      const std::int64_t first = piece * terms_per_piece;
      pieces[piece] = over_part(box, first, std::min(terms_per_piece, terms - first));
    }
    wide_number total = pieces[0];
    for (const wide_number piece : std::span(pieces).subspan(1)) total = combined(total, piece);
    return number(total);
  }

 private:
  wide_number combined(wide_number a, wide_number b) const {
    return work_.folding == fold::amax ? std::max(a.real(), b.real()) : a + b;
  }

  number term_at(const number_list& index) const {
    const auto input = [&](std::size_t i) {
      return values_[position_in(views_[i], index) % period];
    };
    number value = input(0);
    for (std::size_t i = 1; i < views_.size(); ++i) value = work_.type->rounded(value + input(i));
    return value;
  }

  wide_number over_part(const index_box& box, std::int64_t first_term, std::int64_t terms) const {
    number_list index = unravelled(first_term, box.extents);
    for (std::size_t axis = 0; axis < index.size(); ++axis) index[axis] += box.first[axis];
    wide_number total = term_at(index);
    for (std::int64_t term = 1; term < terms; ++term) {
      // Only folded axes are longer than 1, and they start at 0.
      for (auto axis = work_.axes.rbegin(); ++index[*axis] == box.extents[*axis]; ++axis) {
        index[*axis] = 0;
      }
      total = combined(total, term_at(index));
    }
    return total;
  }

  const statement& work_;
  std::span<const number> values_;
  std::vector<core::layout> views_;
};

/// Rounding in a sum of random terms grows as the root of their number. All else is exact.
double tolerance_of(const statement& work, std::int64_t terms, number expected) {
  if (work.folding != fold::sum && work.folding != fold::cumsum) return 0;
  const double stored = work.result_type().epsilon;
  const double summed = std::min<double>(stored, std::numeric_limits<float>::epsilon());
  return stored * std::abs(expected) +
         64 * summed * (std::sqrt(static_cast<double>(terms)) + std::abs(expected));
}

}  // namespace

void check_result(const statement& work, const workspace& memory, std::span<const number> values) {
  const reference naive(work, values);
  const core::layout& result = work.destination.view;
  const std::int64_t size = core::element_count(result.extents());
  std::mt19937_64 engine(size);
  std::int64_t sampled_terms = 0;
  for (int sample = 0; sample < max_samples && sampled_terms < max_sampled_terms; ++sample) {
    const auto anywhere = static_cast<std::int64_t>(engine() % size);
    const std::int64_t flat = sample == 0 ? size - 1 : sample == 1 ? 0 : anywhere;
    const number_list index = unravelled(flat, result.extents());
    const index_box box = box_of(work, index);
    const std::int64_t terms = core::element_count(box.extents);
    sampled_terms += terms;

    const number expected = work.result_type().rounded(naive.over(box));
    const number found = memory.result_at(work, position_in(result, index));
    if (found == expected || std::abs(found - expected) <= tolerance_of(work, terms, expected)) {
      continue;
    }
    throw std::runtime_error(core::text(std::setprecision(17), "element (", joined(index, ", "),
                                        ") is ", found, ", and should be ", expected));
  }
}

void run_checked(const statement& work, const workspace& memory) {
  const std::vector<number> values = random_period(*work.type);
  memory.reset(work, values);
  memory.run(work);
  check_result(work, memory, values);
}

}  // namespace bench::layouts
