// The program of plate.cpp, as it is built against each library.
#pragma once

#include <cstddef>

struct plate_report {
  double mean_heat;
  double steepest_gradient;
  double hot_share;
};

namespace with_xtensor {
plate_report cool_plate(std::size_t side, int steps);
}
namespace with_ndcuda {
plate_report cool_plate(std::size_t side, int steps);
}
