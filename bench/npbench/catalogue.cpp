#include "npbench/catalogue.hpp"

#include <cmath>

namespace bench::npbench {

double outcome::checksum() const {
  double total = 0;
  for (const auto& sample : samples) {
    double projection = 0;
    double square = 0;
    for (std::int64_t i = 0; const std::complex<double> element : sample) {
      const double value = element.real() + element.imag() / 2;
      projection += value * (noise(i++, 0) - 0.5);
      square += value * value;
    }
    total += projection / std::sqrt(square) + std::log(square) / 2;
  }
  return total;
}

std::vector<program> all_programs() {
  std::vector<program> all;
  for (const auto& field : {grid_programs(), particle_programs(), algebra_programs(),
                            recurrence_programs(), signal_programs()}) {
    all.insert(all.end(), field.begin(), field.end());
  }
  return all;
}

}  // namespace bench::npbench
