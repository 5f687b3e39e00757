// Users' own functions and reductions, and `indices`.
#include <numeric>

#include "ndcuda/function.hpp"
#include "support/offline_kernels.hpp"
#include "support/values.hpp"

#define OWN_GAIN 3

namespace {

// clang-format off
NDCUDA_FUNCTION(int, own_digits, (int a, int b, int c, int d, int e, int f, int g, int h), {
  const int digits[] = {a, b, c, d, e, f, g, h};
  int total = 0;
  for (const int digit : digits) total = 10 * total + digit;
  return total;
});

NDCUDA_FUNCTION(int, own_gcd, (int a, int b), {
  while (b != 0) {
    const int rest = a % b;
    a = b;
    b = rest;
  }
  return abs(a);
});

NDCUDA_FUNCTION(float, own_least, (float a, float b), { return min(a, b); });

NDCUDA_FUNCTION(float, own_shaped, (float x, std::uint8_t top), {
  if (std::isnan(x)) return NAN;
  if (x < -HUGE_VAL || x < -HUGE_VALF) return M_PI;
  return x > 100 ? INFINITY : std::clamp(OWN_GAIN * abs(x), 0.0F, static_cast<float>(top));
});

NDCUDA_FUNCTION(complex<float>, own_turned, (complex<float> z, nd::half scale, long long shift), {
  return complex<float>{-z.im, z.re} * static_cast<float>(scale) + static_cast<float>(shift);
});

// Both compilers check these.
#define OWN_GIVES(type, call) \
  static_assert(sizeof(call) == sizeof(type) && decltype(call)(0.5) == static_cast<type>(0.5))

NDCUDA_FUNCTION(double, own_promoted, (float x, int n, half h), {
  OWN_GIVES(double, pow(x, 2));
  OWN_GIVES(double, std::pow(x, n));
  OWN_GIVES(double, fmax(x, 0));
  OWN_GIVES(double, copysign(x, 1.0));
  OWN_GIVES(double, sqrt(n));
  OWN_GIVES(double, fabs(n));
  OWN_GIVES(double, ldexp(n, 1));
  OWN_GIVES(double, fma(x, x, 1));
  OWN_GIVES(float, pow(x, x));
  OWN_GIVES(float, std::sqrt(x));
  OWN_GIVES(float, scalbn(x, 2));
  OWN_GIVES(float, hypot(x, x, x));
  OWN_GIVES(float, fmax(h, h));
  OWN_GIVES(long, std::lround(x));
  OWN_GIVES(int, std::ilogb(n));
  float whole = 0;
  int quotient = 0;
  return pow(x, 2.2) + fmin(x, 1.0) + std::sqrt(n) + std::modf(x, &whole) + std::nextafter(x, 0) +
         std::logb(x) + hypot(x, n, 1) + std::remquo(x, n, &quotient) + std::isnan(n) + sqrt(h) +
         max({x, 1.0F, 2.0F}) + std::min({n, 1}) + static_cast<double>(std::llrint(x)) +
         exp(pow(complex<float>{x, x}, complex<float>{x, 0})).re;
});

namespace own {
NDCUDA_FUNCTION(float, round, (float x), { return std::round(x / 2) * 2; });
}  // namespace own

constexpr int own_host_only_line = __LINE__ + 2;
constexpr int own_host_only_limit = 7;
NDCUDA_FUNCTION(int, own_host_only, (int x), { return x + own_host_only_limit; });
// clang-format on

using own_unary = nd::function<int(int)>;

own_unary own_multiplier(int factor) {
  return own_unary("scaled", "#define FACTOR " + std::to_string(factor) +
                                 "\n__device__ int helper() { return FACTOR; }\n"
                                 "__device__ int scaled(int x) { return helper() * x; }");
}

template <class Space>
class KernelFamiliesFunctions : public InSpace<Space> {};
TYPED_TEST_SUITE(KernelFamiliesFunctions, BothProcessors);

TYPED_TEST(KernelFamiliesFunctions, FuseAndBroadcastEightArguments) {
  const auto a = counting<TypeParam>({2, 3});
  const auto row = array_of<TypeParam>({7, 8, 9});
  const auto value = own_digits(1, a, 2.9, row, 3, a + 1, true, nd::flip(row)) + 1;
  auto result = nd::eval(value);
  EXPECT_TRUE(is_fused([&] { result = value; }));
  EXPECT_TRUE(holds(result, {2, 3}, {10273120, 11283219, 12293318, 13273420, 14283519, 15293618}));
  EXPECT_TRUE(holds(nd::view(nd::transpose(value), nd::range(1, 3), 1), {14283519, 15293618}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { own_gcd(a, nd::transpose(a)); },
                                      {"own_gcd", "(2, 3) and (3, 2)"}));
}

TYPED_TEST(KernelFamiliesFunctions, TheLastArgumentsTellCallsApart) {
  const auto a = array_of<TypeParam>({1});
  const auto b = array_of<TypeParam>({2});
  EXPECT_TRUE(holds(own_digits(a, a, a, a, a, a, a, b), {11111112}));
  EXPECT_TRUE(holds(own_digits(a, a, a, a, a, a, b, a), {11111121}));
  EXPECT_TRUE(holds(own_digits(a, a, a, a, a, a, b, a) - own_digits(a, a, a, a, a, a, a, b), {9}));
}

TYPED_TEST(KernelFamiliesFunctions, OneBodyMeansTheSameOnBothProcessors) {
  const auto x = array_of<TypeParam, float>({-0.5F, 4, 101, NAN});
  EXPECT_TRUE(holds(own_shaped(x, 10), {1.5, 10, infinite, not_a_number}));
  using namespace std::complex_literals;
  const auto z = array_of<TypeParam, std::complex<float>>({1.0F + 2.0if});
  EXPECT_TRUE(holds(own_turned(z, 0.5, 3), {2.0F + 0.5if}));
}

TYPED_TEST(KernelFamiliesFunctions, SplitWithTheStatement) {
  const auto a = counting<TypeParam>({45, 5});
  nd::expr<int, 1, TypeParam> value = nd::zeros<int>({5});
  std::vector<int> expected(5);
  for (int row = 0; row < 42; row += 6) {
    const auto at = [&](int i) {
      return nd::eval(nd::view(a, row + i));
    };  // not views of one array
    value = own_digits(0, at(0), at(1), at(2), at(3), at(4), at(5), value) % 1000003;
    for (int column = 0; column < 5; ++column) {
      int total = 0;
      for (int i = 0; i < 6; ++i) total = 10 * total + 5 * (row + i) + column;
      expected[column] = (10 * total + expected[column]) % 1000003;
    }
  }
  EXPECT_GT(cost_of([&] { EXPECT_TRUE(holds(value, as_numbers(expected))); }).launches, 1);
}

TYPED_TEST(KernelFamiliesFunctions, ReduceAndAccumulate) {
  const nd::reduction common(own_gcd, 0);
  const nd::ndarray<int, 2, TypeParam> a = {{24, 36, 90}, {16, 54, 81}};
  EXPECT_TRUE(holds(common(a), {}, {1}));
  EXPECT_TRUE(holds(common(a, 0), {3}, {8, 18, 9}));
  EXPECT_TRUE(holds(common(a, {-1}, nd::keep_dims), {2, 1}, {6, 1}));
  EXPECT_TRUE(holds(common.accumulate(a, 1), {24, 12, 6, 16, 2, 1}));
  EXPECT_TRUE(holds(a / common(a, 1, nd::keep_dims), {4, 6, 15, 16, 54, 81}));
  auto both = nd::eval(common(a, 1));
  EXPECT_TRUE(is_fused([&] { both = own_gcd(common(a * 2, 1), 8) + nd::amax(a, 1); }));
  EXPECT_TRUE(holds(both, {94, 83}));
  EXPECT_TRUE(throws<nd::index_error>([&] { common(a, 2); }, {"own_gcd", "2"}));
}

TYPED_TEST(KernelFamiliesFunctions, LongReductionsStartFromTheIdentity) {
  const nd::reduction least(own_least, INFINITY);
  std::vector<float> values(300007);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(5 + (i + 1) * 7919 % 1000003);
  const auto a = array_of<TypeParam, float>(values);
  std::partial_sum(values.begin(), values.end(), values.begin(),
                   [](float x, float y) { return std::min(x, y); });
  EXPECT_TRUE(holds(least(a), {values.back()}));
  EXPECT_TRUE(holds(least.accumulate(a, 0), as_numbers(values)));
  EXPECT_TRUE(holds(least(counting<TypeParam>({2, 0}), 1), {infinite, infinite}));
}

TYPED_TEST(KernelFamiliesFunctions, IndicesGiveEachElementItsPosition) {
  const auto [y, x] = nd::indices({2, 3});
  static_assert(nd::operand_of<decltype(y), std::int64_t>);
  EXPECT_TRUE(holds(nd::eval<TypeParam>(10 * y + x), {2, 3}, {0, 1, 2, 10, 11, 12}));
  const auto [only] = nd::indices<float>(std::array{3});
  EXPECT_TRUE(holds(nd::eval<TypeParam>(nd::flip(only) / 2), {1, 0.5, 0}));
  EXPECT_TRUE(throws<nd::shape_error>([] { nd::indices({2, -1}); }, {"indices", "negative"}));
}

TEST(FunctionSource, CompilesInEveryKindOfKernel) {
  const auto a = counting<nd::space::host>({64, 256});
  const nd::reduction common(own_gcd, 0);
  EXPECT_EQ(compile_offline(own_digits(a, 1, 2, 3, 4, 5, 6, 7) + own_shaped(a, a) +
                                own_turned(a, a, a) + own_least(a, 1),
                            75),
            1);
  EXPECT_EQ(compile_offline(common(own_gcd(a, 2), 0), 120), 1);
  EXPECT_EQ(compile_offline(common.accumulate(a, 1)), 1);
  EXPECT_EQ(compile_offline(a / common(a, 1, nd::keep_dims)), 1);
}

TEST(FunctionSource, OneBodyHasTheOverloadsOfCmath) {
  const auto x = nd::arange(4);
  EXPECT_EQ(compile_offline(own_promoted(x, x, x) + own::round(x)), 1);
  const nd::function<float(float)> plain_cuda("f", R"(
    static_assert(sizeof(pow(1.0f, 2)) == 4 && sizeof(std::pow(1.0f, 2)) == 8);
    float f(float x) { using namespace std; return pow(x, x) + fmax(1.0, 2.0) + sqrt(2.0); })");
  EXPECT_EQ(compile_offline(plain_cuda(x)), 1);
}

TEST(FunctionSource, MayBeATemplateAnOverloadOrCudasOwn) {
  const auto x = nd::arange(4);
  const nd::function<float(float)> generic("f", "template <class T> T f(T x) { return x; }");
  const nd::function<double(double)> overloaded(
      "f", "float f(float x) { return NAN; }\ndouble f(double x) { return x ? M_PI : INFINITY; }");
  const nd::function<std::int64_t(std::int64_t)> spelled_otherwise(
      "f", "__device__ long long f(const long long& x) { return x; }");
  const nd::function<nd::bfloat16(bool, nd::half)> small(
      "f", "bfloat16 f(bool b, half x) { return b ? 1.0f : float(x); }");
  const nd::function<float(float)> bessel("j0f");
  const nd::function<std::complex<double>(std::complex<double>, std::complex<double>)> product(
      "f", "complex<double> f(complex<double> a, complex<double> b) { return a * b; }");
  const auto value = generic(x) + overloaded(x) + spelled_otherwise(x) + small(x, x) + bessel(x);
  static_assert(std::is_same_v<decltype(value)::space_type, nd::space::device>);
  EXPECT_EQ(compile_offline(nd::reduction(product, 1.0)(value)), 1);
}

TEST(FunctionSource, KeepsItsNamesAndMacrosToItself) {
  const own_unary careless("f",
                           "#define rank 3\n  # define value +\nint f(int x) { return rank; }");
  const auto x = nd::arange(4);
  EXPECT_EQ(compile_offline(own_multiplier(2)(x) + own_multiplier(3)(x) + careless(x)), 1);
}

TEST(FunctionSource, ErrorsNameTheUsersOwnLines) {
  const auto x = nd::arange(4);
  const own_unary broken("shade", "int shade(int x) {\n  int y = x;\n  return y + missing;\n}");
  try {
    compile_offline(own_multiplier(2)(broken(x)) + 1);
    ADD_FAILURE() << "nothing was thrown";
  } catch (const nd::compile_error& failure) {
    const std::string_view message = failure.what();
    EXPECT_TRUE(mentions(message, {"function shade", "shade(3)", "\"missing\" is undefined"}));
    EXPECT_EQ(message.find("struct statement"), std::string_view::npos) << message;
  }
  const std::string place = "functions.cpp(" + std::to_string(own_host_only_line) + ")";
  EXPECT_TRUE(throws<nd::compile_error>([&] { compile_offline(own_host_only(x)); },
                                        {place, "\"own_host_only_limit\" is undefined"}));
}

TEST(FunctionSource, MustMatchItsNameAndSignature) {
  const auto refuses = [](const char* name, const char* source, std::string_view words) {
    return throws<nd::compile_error>([&] { compile_offline(own_unary(name, source)(1)); }, {words});
  };
  EXPECT_TRUE(refuses("f", "int f(float x) { return 1; }", "must define f as int32(int32)"));
  EXPECT_TRUE(refuses("f", "long f(int x) { return 1; }", "must define f as int32(int32)"));
  EXPECT_TRUE(refuses("f", "int f(int x, int y) { return 1; }", "must define f as int32(int32)"));
  EXPECT_TRUE(refuses("f", "int g(int x) { return 1; }", "\"f\" is undefined"));
  EXPECT_TRUE(refuses("int f(int x) { return x; }", "f", "is not an identifier"));
  EXPECT_TRUE(refuses("", "", "is not an identifier"));
  EXPECT_TRUE(refuses("f", "\n #include <cmath>\n", "line 2 has an #include"));
}

TEST(FunctionSource, DecidesTheKernelsKey) {
  const auto key_of = [](const auto& value) {
    nd::detail::list<std::uint64_t> key;
    for_each_gpu_job(nd::detail::access::node(value), [&](const nd::detail::job& work) {
      append_kernel_key(key, work, make_plan(work, nd::detail::h100));
    });
    return key;
  };
  const auto x = nd::arange(4);
  EXPECT_EQ(key_of(own_multiplier(2)(x)), key_of(own_multiplier(2)(x)));
  EXPECT_NE(key_of(own_multiplier(2)(x)), key_of(own_multiplier(3)(x)));
  EXPECT_NE(key_of(nd::reduction(own_gcd, 0)(x)), key_of(nd::reduction(own_gcd, 1)(x)));
}

class KernelFamiliesFunctionSource : public OnGpu {};

TEST_F(KernelFamiliesFunctionSource, FunctionsOfOneNameAreToldApart) {
  const nd::device_ndarray<int, 1> a = {1, 2, 3};
  auto result = nd::eval(a);
  for (const int factor : {2, 3, 2, 3}) {
    result = own_multiplier(factor)(a);
    EXPECT_TRUE(holds(result, {factor, 2 * factor, 3 * factor}));
  }
  EXPECT_EQ(cost_of([&] { result = own_multiplier(2)(a); }).cache_hits, 1);
  const auto outliving = own_multiplier(2)(a) + own_multiplier(3)(a);
  EXPECT_TRUE(holds(outliving, {5, 10, 15}));
}

TEST_F(KernelFamiliesFunctionSource, ReducesAndIsCaptured) {
  const nd::function<int(int, int)> both("both", "int both(int a, int b) { return a & b; }");
  const nd::reduction shared_bits(both, -1);
  nd::device_ndarray<int, 1> a = {7, 14, 22};
  auto result = nd::eval(shared_bits(a));
  EXPECT_EQ(result.item(), 6);
  const nd::graph recorded = nd::capture([&] { result = shared_bits(own_multiplier(2)(a)); });
  a = a + 1;
  a = a | 64;
  recorded.launch();
  EXPECT_EQ(result.item(), 128);
  EXPECT_EQ(shared_bits(nd::view(a, nd::range(0, 0))).item(), -1);
}

TEST_F(KernelFamiliesFunctionSource, AnErrorLeavesTheDestination) {
  nd::device_ndarray<int, 1> a = {1, 2, 3};
  const own_unary broken("f", "\nint f(int x) { return y; }");
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(throws<nd::compile_error>([&] { a = broken(a); }, {"function f", "f(2)"}));
  EXPECT_TRUE(holds(a, {1, 2, 3}));
}

}  // namespace
