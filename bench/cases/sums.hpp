// Naive sums in `double`, for the cases' reference loops.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "cases/cases.hpp"

namespace bench {

/// Rounding in a sum of random terms grows as the root of their number.
inline double sum_tolerance(index terms) {
  return 1e-5 + 1e-6 * std::sqrt(static_cast<double>(terms));
}

template <class Term>
double sum_of(index terms, Term term) {
  constexpr index worth_sharing = 1 << 22;
  double total = 0;
  if (terms < worth_sharing) {
    for (index k = 0; k < terms; ++k) total += term(k);
    return total;
  }
#pragma omp parallel for reduction(+ : total)
  for (index k = 0; k < terms; ++k) total += term(k);
  return total;
}

/// `value(i)` for each `i` below `count`, worked out once for a reference that asks many times.
template <class Value>
auto tabulated(index count, Value value) {
  const auto values = std::make_shared<std::vector<decltype(value(0))>>(count);
#pragma omp parallel for
  for (index i = 0; i < count; ++i) (*values)[i] = value(i);
  return [values](index i) { return (*values)[i]; };
}

/// What normalising some terms subtracts and divides by.
struct moments {
  template <class Term>
  static moments of(index terms, Term term) {
    const auto count = static_cast<double>(terms);
    const double mean = sum_of(terms, term) / count;
    const auto square = [&](index k) { return (term(k) - mean) * (term(k) - mean); };
    return {mean, sum_of(terms, square) / count};
  }

  double normalised(double value, double epsilon) const {
    return (value - mean) / std::sqrt(variance + epsilon);
  }

  double mean = 0;
  double variance = 0;
};

/// The running sums of `term(line, k)` along each line. A table of them all would take longer to
/// fill than the rest of a check, so it keeps the total before each group of terms.
template <class Term>
class running_totals {
 public:
  running_totals(index lines, index terms, Term term)
      : term_(term),
        groups_((terms + group_size - 1) / group_size),
        before_(std::make_shared<std::vector<double>>(lines * groups_)) {
    double* const totals = before_->data();
#pragma omp parallel for
    for (index i = 0; i < lines * groups_; ++i) {
      totals[i] = within_group(i / groups_, std::min((i % groups_ + 1) * group_size, terms) - 1);
    }
    for (index line = 0; line < lines; ++line) {
      double total = 0;
      for (double& each : std::span(totals + line * groups_, groups_)) {
        each = std::exchange(total, total + each);
      }
    }
  }

  double operator()(index line, index last) const {
    return (*before_)[line * groups_ + last / group_size] + within_group(line, last);
  }

 private:
  static constexpr index group_size = 16;

  double within_group(index line, index last) const {
    double total = 0;
    for (index k = last - last % group_size; k <= last; ++k) total += term_(line, k);
    return total;
  }

  Term term_;
  index groups_;
  std::shared_ptr<std::vector<double>> before_;
};

}  // namespace bench
