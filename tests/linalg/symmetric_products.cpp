// A matrix times its own transpose.
#include "jit/compiler.hpp"
#include "linalg/matrices.hpp"
#include "linalg/symmetric_product.hpp"

namespace {

TEST(Transposes, AreRecognisedOnlyForTheSameMathOnTheSameElements) {
  const auto is_transpose = [](const auto& a, const auto& b) {
    using nd::detail::access;
    return nd::detail::algebra::is_transpose_of(access::node(a), access::node(b));
  };
  const auto a = counting<nd::space::host, float>({4, 4});
  const auto other = counting<nd::space::host, float>({4, 4});
  const auto centred = a - nd::mean(a, 0);
  EXPECT_TRUE(is_transpose(nd::transpose(centred), centred));
  EXPECT_TRUE(is_transpose(centred, nd::transpose(centred)));
  EXPECT_TRUE(is_transpose(2 * nd::transpose(a), 2 * a));
  EXPECT_FALSE(is_transpose(centred, centred));
  EXPECT_FALSE(is_transpose(nd::transpose(3 * a), 2 * a));
  EXPECT_FALSE(is_transpose(nd::transpose(2 + a), 2 * a));
  EXPECT_FALSE(is_transpose(nd::transpose(2 * other), 2 * a));
  EXPECT_FALSE(is_transpose(nd::transpose(a - nd::mean(a, 1)), centred));
  EXPECT_FALSE(is_transpose(nd::transpose(a) - nd::mean(a, 0), centred));
  EXPECT_FALSE(is_transpose(nd::transpose(nd::view(centred, nd::range(0, 2))),
                            nd::view(centred, nd::range(1, 3))));
}

TEST(Transposes, TheMirrorCompiles) {
  const std::string source = nd::detail::algebra::mirror_source(nd::detail::dtype::float64);
  EXPECT_TRUE(nd::detail::compile(source, 75).starts_with("\177ELF"));
}

template <class T>
using SymmetricProducts = OnGpuWith<T>;
using SymmetricTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(SymmetricProducts, SymmetricTypes);

TYPED_TEST(SymmetricProducts, EqualTheProductWithACopy) {
  using T = TypeParam;
  constexpr int n = 2051;
  // Sums of these are exact, in any order.
  nd::random::seed(1);
  const auto tall = nd::eval(nd::rint(nd::random::rand<T>({n, 1030}, -9, 9)));
  const auto wide = nd::eval(nd::transpose(tall));
  const auto expected = la::matmul(tall, wide);

  auto framed = nd::eval(nd::full<T>({n + 2, n + 3}, 7));
  const auto inside = nd::view(framed, nd::range(1, -1), nd::range(1, -2));
  const auto expect_product = [&](const auto& a, const auto& b, int temporaries) {
    inside = 0;
    const auto cost = cost_of([&] { la::matmul_into(inside, a, b); });
    EXPECT_EQ(cost.temporaries, temporaries);
    EXPECT_EQ(cost.launches, 2 + temporaries);
    EXPECT_TRUE(
        nd::all(framed == nd::pad(expected, {{1, 1}, {1, 2}}, nd::pad_mode::constant, 7)).item());
  };
  expect_product(tall, nd::transpose(tall), 0);
  expect_product(nd::transpose(wide), wide, 0);
  expect_product(nd::transpose(-wide), -wide, 1);
}

}  // namespace
