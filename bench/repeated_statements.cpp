#include "repeated_statements.hpp"

#include "ndcuda/ndcuda.hpp"

namespace bench {
namespace {

namespace nd = ndcuda;
using nd::all;
using nd::none;
using nd::range;
using nd::view;
using loop_body = std::function<void(int)>;

constexpr int side = 128;

template <std::size_t N>
nd::device_ndarray<double, N> filled(const std::int64_t (&shape)[N]) {
  return nd::ones<double>(std::to_array(shape));
}

nd::device_ndarray<int, 1> reversed_indices() { return nd::flip(nd::arange<int>(side)); }

loop_body other_arrays() {
  return [arrays = std::vector(61, filled({1024}))](int step) mutable {
    const auto array = [&](int stride) -> auto& {
      return arrays[static_cast<std::size_t>(step * stride + stride) % arrays.size()];
    };
    array(1) = array(2) + 1e-9 * step * array(3);
  };
}

loop_body other_rows() {
  return [a = filled({side, 1024})](int step) mutable {
    view(a, step % side) -= 1e-9 * step * view(a, step / side % side);
  };
}

/// A step of a tridiagonal solver along the last axis.
loop_body other_planes() {
  const auto field = [] { return filled({32, 32, side}); };
  return [c = field(), d = field(), w = field(), u = field()](int step) mutable {
    const int k = 1 + step % (side - 2);
    const auto at = [k](auto& array, int shift) { return view(array, all(), all(), k + shift); };
    const auto lower = -0.25 * (at(w, 0) + at(w, 1));
    at(d, 0) = (at(u, 0) - lower * (at(u, -1) - at(u, 1)) - at(d, -1) * lower) /
               (3 - lower - at(c, -1) * lower);
  };
}

loop_body overlap() {
  return [d = filled({side, side})](int step) mutable {
    d = nd::minimum(d, view(d, all(), step % side, nd::newaxis()) + view(d, step % side));
  };
}

loop_body stencil() {
  return [u = filled({66, 66}), next = filled({66, 66})](int /*step*/) mutable {
    const auto inner = range(1, -1);
    view(next, inner, inner) =
        0.2 *
        (view(u, inner, inner) + view(u, inner, range(0, -2)) + view(u, inner, range(2, none)) +
         view(u, range(0, -2), inner) + view(u, range(2, none), inner));
    swap(u, next);
  };
}

/// Horizontal diffusion with limited fluxes, which slices expressions of expressions.
loop_body diffusion() {
  return [in = filled({20, 20, 16}), rate = filled({16, 16, 16}),
          out = filled({16, 16, 16})](int /*step*/) mutable {
    const auto inner = range(1, -1);
    const auto core = range(2, -2);
    const auto low = range(0, -1);
    const auto high = range(1, none);
    const auto laplacian = 4.0 * view(in, inner, inner) -
                           (view(in, range(2, none), inner) + view(in, range(0, -2), inner) +
                            view(in, inner, range(2, none)) + view(in, inner, range(0, -2)));
    const auto limited = [](const auto& flux, const auto& slope) {
      return nd::where(flux * slope > 0, 0.0, flux);
    };
    const auto down = limited(view(laplacian, high, inner) - view(laplacian, low, inner),
                              view(in, range(2, -1), core) - view(in, range(1, -2), core));
    const auto across = limited(view(laplacian, inner, high) - view(laplacian, inner, low),
                                view(in, core, range(2, -1)) - view(in, core, range(1, -2)));
    out = view(in, core, core) - rate * (view(down, high) - view(down, low) +
                                         view(across, all(), high) - view(across, all(), low));
  };
}

loop_body reduction() {
  return [a = filled({side, 1024}), totals = filled({side})](int step) mutable {
    view(totals, step % side) = nd::sum(view(a, step % side) * step);
  };
}

loop_body split_reduction() {
  return [a = filled({1 << 18}), total = filled({1})](int step) mutable {
    view(total, 0) = nd::sum(a * step);
  };
}

loop_body scan() {
  return [a = filled({side, 256}), b = filled({256})](int step) mutable {
    b = nd::cumsum(view(a, step % side) + step, 0);
  };
}

loop_body several_outputs() {
  return [x = filled({1024}), v = filled({1024})](int step) mutable {
    const double dt = 1e-9 * step;
    nd::assign(nd::outputs(x, v), x + dt * v, v - dt * x);
  };
}

loop_body indexed_read() {
  return [a = filled({side, side}), b = filled({side}), indices = reversed_indices()](
             int step) mutable { b = nd::take(view(a, step % side), indices, 0) * step; };
}

loop_body indexed_write() {
  return [a = filled({side, side}), b = filled({side}), indices = reversed_indices()](
             int step) mutable { nd::scatter_add(view(a, step % side), indices, b * step); };
}

loop_body several_jobs() {
  return [a = filled({side, side}), b = filled({side, side})](int step) mutable {
    b = (a - nd::mean(a, 0)) / (nd::amax(a, 1, nd::keep_dims) + step);
  };
}

loop_body many_statements() {
  return [a = filled({1024}), b = filled({1024})](int step) mutable {
    const auto part = range(0, 1 + step % 500);
    view(a, part) += 1e-9 * view(b, part);
  };
}

}  // namespace

std::vector<repeated_statement> repeated_statements() {
  return {{"other_arrays", "1024", other_arrays},
          {"other_rows", "1024", other_rows},
          {"other_planes", "32x32", other_planes},
          {"overlap", "128x128", overlap},
          {"stencil", "64x64", stencil},
          {"diffusion", "16x16x16", diffusion},
          {"reduction", "1024", reduction},
          {"split_reduction", "262144", split_reduction},
          {"scan", "256", scan},
          {"several_outputs", "1024", several_outputs},
          {"indexed_read", "128", indexed_read},
          {"indexed_write", "128", indexed_write},
          {"several_jobs", "128x128", several_jobs},
          {"many_statements", "1 to 500", many_statements}};
}

}  // namespace bench
