// Runs one GPU kernel, and exits with 0 if its result is right.
#include "ndcuda/ndcuda.hpp"

int main() try {
  const ndcuda::device_ndarray<int, 1> squares = ndcuda::square(ndcuda::arange(5));
  return ndcuda::view(squares, 4).item() == 16 ? 0 : 1;
} catch (const std::exception&) {
  return 2;
}
