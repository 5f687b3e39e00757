#include "layouts/check.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "base/text.hpp"

namespace bench::layouts {
namespace {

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
    const std::int64_t own = is_folded && work.reduces() ? 0 : *next++;
    const std::int64_t last =
        is_folded && work.folding != fold::cumsum ? work.shape[axis] - 1 : own;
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
  explicit reference(const statement& work) : work_(work), values_(random_period(*work.type)) {
    for (std::size_t i = 0; i < work.inputs.size(); ++i) {
      for (const std::int64_t shift : work.inputs[i].shifts) {
        views_.push_back(core::broadcast_to(work.inputs[i].view, work.shape));
        views_.back().offset += input_start(work, i) + shift;
      }
    }
  }

  number at(const number_list& result_index) const {
    if (work_.has_large_state()) return term_by_term(box_of(work_, result_index));
    const wide_number folded = over(box_of(work_, result_index));
    if (work_.folding != fold::plus_amax) return number(folded);
    return number(folded + along(result_index, 0, 1));
  }

 private:
  wide_number combined(wide_number a, wide_number b) const {
    return work_.sums() ? a + b : std::max(a.real(), b.real());
  }

  /// The fold of `count` terms along an axis.
  wide_number along(const number_list& first, std::size_t axis, std::int64_t count) const {
    if (count > period) {
      // The terms repeat, as the inputs do.
      const std::int64_t repeats = (count - 1) / period;
      const auto weight = static_cast<long double>(work_.sums() ? repeats : 1);
      return combined(weight * along(first, axis, period),
                      along(first, axis, count - repeats * period));
    }
    std::vector<number> terms(count);
    for (const core::layout& view : views_) {
      const std::int64_t step = count > 1 ? (view.strides[axis] % period + period) % period : 0;
      const bool is_first = &view == views_.data();
      std::int64_t place = position_in(view, first) % period;
      for (number& term : terms) {
        term = is_first ? values_[place] : work_.type->rounded(term + values_[place]);
        place += step - (place + step < period ? 0 : period);
      }
    }
    wide_number total = terms[0];
    for (const number term : std::span(terms).subspan(1)) total = combined(total, term);
    return total;
  }

  number term_by_term(const index_box& box) const {
    std::vector<long double> terms;
    for (std::int64_t term = 0; term < core::element_count(box.extents); ++term) {
      number_list index = unravelled(term, box.extents);
      for (std::size_t axis = 0; axis < index.size(); ++axis) index[axis] += box.first[axis];
      terms.push_back(along(index, 0, 1).real());
    }
    if (work_.folding == fold::argmax)
      return static_cast<double>(std::ranges::max_element(terms) - terms.begin());
    const auto count = static_cast<long double>(terms.size());
    const long double mean = std::reduce(terms.begin(), terms.end()) / count;
    long double squares = 0;
    for (const long double term : terms) squares += (term - mean) * (term - mean);
    return static_cast<double>(squares / count);
  }

  wide_number over(index_box box) const {
    if (box.extents.empty()) return along({}, 0, 1);
    const std::size_t longest = std::ranges::max_element(box.extents) - box.extents.begin();
    const std::int64_t count = std::exchange(box.extents[longest], 1);
    wide_number total = along(box.first, longest, count);
    for (std::int64_t line = 1; line < core::element_count(box.extents); ++line) {
      number_list first = unravelled(line, box.extents);
      for (std::size_t axis = 0; axis < first.size(); ++axis) first[axis] += box.first[axis];
      total = combined(total, along(first, longest, count));
    }
    return total;
  }

  const statement& work_;
  std::span<const number> values_;
  std::vector<core::layout> views_;
};

/// Rounding in a sum of random terms grows as the root of their number. All else is exact.
double tolerance_of(const statement& work, std::int64_t terms, number expected) {
  if (!work.sums() && work.folding != fold::variance) return 0;
  const double stored = work.result_type().epsilon;
  const double summed = std::min<double>(stored, std::numeric_limits<float>::epsilon());
  return stored * std::abs(expected) +
         64 * summed * (std::sqrt(static_cast<double>(terms)) + std::abs(expected));
}

}  // namespace

std::vector<sample> expected_samples(const statement& work, const sample_budget& budget) {
  const reference naive(work);
  const core::layout& result = work.destination.view;
  const std::int64_t size = core::element_count(result.extents());
  std::mt19937_64 engine(size);
  std::vector<sample> samples;
  for (std::int64_t spent = 0; std::ssize(samples) < budget.elements && spent < budget.terms;) {
    const auto anywhere = static_cast<std::int64_t>(engine() % size);
    const std::int64_t flat = samples.empty() ? size - 1 : samples.size() == 1 ? 0 : anywhere;
    const number_list index = unravelled(flat, result.extents());
    const std::int64_t terms = core::element_count(box_of(work, index).extents);
    spent += terms;
    const number expected = work.result_type().rounded(naive.at(index));
    samples.push_back({index, expected, tolerance_of(work, terms, expected)});
  }
  return samples;
}

void check_result(const statement& work, const workspace& memory, std::span<const sample> samples) {
  for (const auto& [index, expected, tolerance] : samples) {
    const number found = memory.result_at(work, position_in(work.destination.view, index));
    if (found == expected || std::abs(found - expected) <= tolerance) continue;
    throw std::runtime_error(core::text(std::setprecision(17), "element (", joined(index, ", "),
                                        ") is ", found, ", and should be ", expected));
  }
}

void run_checked(const statement& work, const workspace& memory, std::span<const sample> samples) {
  memory.poison_result(work);
  memory.run(work);
  check_result(work, memory, samples);
}

void run_checked(const statement& work, const workspace& memory) {
  memory.fill_inputs(work);
  run_checked(work, memory, expected_samples(work));
}

}  // namespace bench::layouts
