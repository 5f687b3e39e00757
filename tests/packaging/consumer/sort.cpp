// A user of ndcuda::sort.
#include <ndcuda/sort.hpp>

int main() {
  const ndcuda::host_ndarray<float, 1> values = {3, 1, 2};
  return ndcuda::sort(values)(0) == 1 ? 0 : 1;
}
