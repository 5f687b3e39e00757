// The layers of neural networks that are not matrix products.
#include <cmath>
#include <cstdint>

#include "cases/catalogue.hpp"
#include "cases/softmax.hpp"
#include "cases/sums.hpp"

namespace bench {
namespace {

constexpr float epsilon = 1e-5F;
constexpr double root_two_over_pi = 0.7978845608028654;

// Each of several operations rounds to 8 or to 11 bits.
constexpr double bfloat16_tolerance = 2e-2;
constexpr double half_tolerance = 2e-3;

auto gelu_bf16(index n) {
  const auto gelu = [](const auto& x) {
    using std::tanh;
    return 0.5 * x * (1 + tanh(root_two_over_pi * (x + 0.044715 * x * x * x)));
  };
  return problem(result<nd::bfloat16>(n).within(bfloat16_tolerance), inputs(input<nd::bfloat16>(n)),
                 gelu, [=](auto& x, index i) { return gelu(static_cast<double>(x(i))); });
}

auto swiglu_f16(index n) {
  return problem(
      result<nd::half>(n).within(half_tolerance), inputs(input<nd::half>(n), input<nd::half>(n)),
      [](auto& gate, auto& x) { return gate / (1 + nd::exp(-gate)) * x; },
      [](auto& gate, auto& x, index i) {
        const double own = gate(i);
        return own / (1 + std::exp(-own)) * static_cast<double>(x(i));
      });
}

auto layer_norm_bf16(index rows) {
  constexpr index width = 5120;
  using nd::bfloat16;
  const auto a = input<bfloat16>(rows, width);
  const auto of_row = tabulated(rows, [&](index i) {
    return moments::of(width, [&](index k) { return static_cast<double>(a(i, k)); });
  });
  return problem(
      result<bfloat16>(rows, width).within(bfloat16_tolerance),
      inputs(a, input<bfloat16>(width), input<bfloat16>(width)),
      [](auto& m, auto& gain, auto& bias) {
        const auto x = nd::cast<float>(m);
        const auto centred = x - nd::mean(x, 1, nd::keep_dims);
        const auto scale = 1 / nd::sqrt(nd::mean(centred * centred, 1, nd::keep_dims) + epsilon);
        return nd::cast<bfloat16>(centred * scale * nd::cast<float>(gain) + nd::cast<float>(bias));
      },
      [=](auto& m, auto& gain, auto& bias, index i, index j) {
        return of_row(i).normalised(m(i, j), epsilon) * static_cast<double>(gain(j)) +
               static_cast<double>(bias(j));
      });
}

auto batch_norm(index n, index c, index h, index w) {
  const auto a = input<float>(n, c, h, w);
  const auto of_channel = tabulated(c, [&](index j) {
    const auto term = [&](index k) { return a(k / (h * w), j, k / w % h, k % w); };
    return moments::of(n * h * w, term);
  });
  return problem(
      result<float>(n, c, h, w), inputs(a),
      [](auto& x) {
        return (x - nd::mean(x, {0, 2, 3}, nd::keep_dims)) /
               nd::sqrt(nd::variance(x, {0, 2, 3}, nd::keep_dims) + epsilon);
      },
      [=](auto& x, index i, index j, index y, index z) {
        return of_channel(j).normalised(x(i, j, y, z), epsilon);
      });
}

/// The loss of each row of logits.
auto cross_entropy(index rows) {
  constexpr index classes = 1000;
  return problem(
      result<float>(rows, index{1}),
      inputs(input<float>(rows, classes), input<std::uint8_t>(rows, index{1})),
      [](auto& logits, auto& labels) {
        const auto greatest = nd::amax(logits, 1, nd::keep_dims);
        return nd::log(nd::sum(nd::exp(logits - greatest), 1, nd::keep_dims)) + greatest -
               nd::take_along_axis(logits, labels, 1);
      },
      [=](auto& logits, auto& labels, index i, index /*only*/) {
        const double total = sum_of(classes, [&](index k) { return std::exp(logits(i, k)); });
        return std::log(total) - logits(i, labels(i, 0));
      });
}

}  // namespace

void add_learning_cases(catalogue& cases) {
  cases.add("gelu_bf16", 0.85, {2 * length}, gelu_bf16);
  cases.add("swiglu_f16", untargeted, {length}, swiglu_f16);
  cases.add("layer_norm_bf16", 0.80, {24576}, layer_norm_bf16);
  cases.add("softmax_vocab", 0.70, {1280, 50176}, softmax_rows);
  for (const index row : {5001, 8192, 20000, 32000, 100003, 128256, 200003})
    cases.add_point("softmax_lengths", untargeted, {length / row, row}, softmax_rows);
  cases.add("batch_norm", untargeted, {64, 64, 128, 128}, batch_norm);
  cases.add("cross_entropy", untargeted, {65536}, cross_entropy);
}

}  // namespace bench
