// Makes a load from a known solution, and solves for that again.
#include "conjugate_gradient.hpp"

#include "verdict.hpp"

namespace nd = ndcuda;

int main() {
  return example::verdict("conjugate_gradient", [] {
    using example::poisson_solver;
    const poisson_solver::grid truth = nd::random::rand<double>({300, 400});
    poisson_solver solver(poisson_solver::apply(truth));

    int iterations = 0;
    for (; iterations < 5000 && solver.residual() > 1e-9; iterations += 50) {
      for (int i = 0; i < 50; ++i)
        solver.iterate();  // looking only now and then keeps the GPU busy
    }
    const double gap = nd::norm_linf(solver.solution() - truth).item();
    std::printf("after %d iterations, the solution is within %.1e\n", iterations, gap);
    return gap < 1e-7;
  });
}
