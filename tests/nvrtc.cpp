// Every family, operation and fold compiles, which needs no GPU.
#include <gmock/gmock.h>

#include <set>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "support/planned_cases.hpp"

namespace {

using namespace nd::detail;
using namespace planned_cases;
using testing::HasSubstr;

class Nvrtc : public testing::TestWithParam<int> {};

TEST_P(Nvrtc, CompilesEveryKernelFamily) {
  // A candidate is compiled if it is the first of its family to show a variant, a way of reaching
  // an operand, or a field that is set or is clear.
  std::set<std::string> shown;
  for_each_named_case([&](const auto& each) {
    with_candidates(each, gpu_of_architecture(GetParam()), [&](const job& work, const plan& one) {
      const std::size_t before = shown.size();
      shown.insert(name_of(one));
      for (const operand_form& form : one.operands) {
        shown.insert(text(one.kind->name, static_cast<int>(form.how), " ", form.guard >= 0));
      }
      std::vector<form_field> form;
      one.for_each_field([&](const form_field& field) { form.push_back(field); });
      for (const form_field& field : form) {
        shown.insert(text(one.kind->name, field.name, field.value > 0));
      }
      if (shown.size() == before) return;
      EXPECT_THAT(compile(kernel_source(work, one), GetParam()), testing::StartsWith("\177ELF"))
          << each;
    });
  });
}

/// Compiles the kernels that the GPU would run for a statement on host arrays.
template <class E>
void expect_compiles(const E& value, int architecture) {
  auto output = nd::host_ndarray<typename E::value_type, E::rank>::from_shape(value.shape());
  const assignment statement = assignment_into(output, value);
  std::pmr::monotonic_buffer_resource arena;
  for (const job& work : make_schedule({&statement, 1}, memory_kind::device, &arena).jobs) {
    EXPECT_THAT(compile(kernel_source(work, make_plan(work, gpu_of_architecture(architecture))),
                        architecture),
                testing::StartsWith("\177ELF"));
  }
}

template <class T>
void expect_operations_compile(int architecture) {
  const auto x = nd::host_ndarray<T, 1>::from_shape({3});
  nd::expr<bool, 1, nd::space::host> all = nd::arange(3) == nd::cast<bool>(x);
  const auto add = [&](const auto&... values) { ((all = all && nd::cast<bool>(values)), ...); };
  add(+x, -x, x + x, x - 1, x * x, x / x, !x, x || x, x != x, nd::where(x, x, 1), nd::abs(x),
      nd::cube(x), nd::norm(x), nd::conj(x), nd::arg(x), nd::isfinite(x), nd::isnan(x),
      nd::nan_to_num(x), nd::pow(x, x));
#define ADD_FUNCTION(function, accepted)                                         \
  if constexpr (domain::accepted == domain::numbers || !is_complex<kernel_t<T>>) \
    add(nd::function(x));
  NDCUDA_UNARY_MATH(ADD_FUNCTION)
#undef ADD_FUNCTION
  if constexpr (!is_complex<kernel_t<T>>) {
    add(x < 1U, nd::clip(x, 0, 1), nd::minimum(x, x), nd::sign(x), nd::floor_divide(x, x),
        nd::floor_mod(x, x), nd::fma(x, x, x), nd::lgamma(x), nd::atan2(x, x), nd::hypot(x, x),
        nd::remainder(x, x), nd::fdim(x, x), nd::fmax(x, x), nd::deg2rad(x),
        nd::cast<std::int8_t>(x), nd::cast<nd::half>(x), nd::cast<nd::bfloat16>(x));
  }
  if constexpr (std::is_integral_v<T>) add(x % x, ~x, x & x, x | x, x ^ x, x << x, x >> x);
  expect_compiles(all, architecture);
}

TEST_P(Nvrtc, CompilesEveryOperation) {
  expect_operations_compile<std::int64_t>(GetParam());
  expect_operations_compile<nd::bfloat16>(GetParam());
  expect_operations_compile<std::complex<float>>(GetParam());
}

TEST_P(Nvrtc, CompilesRaggedTransposesOfSmallItems) {
  const auto bytes = nd::host_ndarray<std::uint8_t, 2>::from_shape({1003, 1201});
  const auto halves = nd::host_ndarray<nd::half, 2>::from_shape({1003, 1201});
  expect_compiles(nd::expr(nd::transpose(bytes)), GetParam());
  expect_compiles(nd::expr(nd::transpose(halves)), GetParam());
}

TEST_P(Nvrtc, CompilesEveryFold) {
  const auto x = nd::host_ndarray<nd::half, 2>::from_shape({3, 4});
  const auto z = nd::host_ndarray<std::complex<double>, 2>::from_shape({3, 4});
  expect_compiles(nd::prod(x) + nd::mean(x) + nd::amin(x) + nd::argmin(x) + nd::all(x) +
                      nd::nanmin(x) + nd::nanmax(x) + nd::norm_linf(x) + nd::logsumexp(x) +
                      nd::stddev(x),
                  GetParam());
  expect_compiles(nd::prod(z, 0) + nd::nanmean(z, 0) + nd::norm_l2(z, 0) + nd::variance(z, {0}),
                  GetParam());
  expect_compiles(nd::cumprod(z, 0) + nd::cumsum(x, 0), GetParam());
}

INSTANTIATE_TEST_SUITE_P(Architectures, Nvrtc, testing::Values(75, 90, 120),
                         testing::PrintToStringParamName());

TEST(Compiler, GivesPtxForAGpuNewerThanItKnows) {
  EXPECT_THAT(compile("extern \"C\" __global__ void f() {}", 990), HasSubstr(".entry f"));
}

TEST(Compiler, ReportsTheLogAndAGpuThatIsTooOld) {
  EXPECT_THAT([] { compile("int x = missing;", 90); },
              testing::ThrowsMessage<nd::compile_error>(HasSubstr("\"missing\" is undefined")));
  EXPECT_THAT([] { compile("", 35); },
              testing::ThrowsMessage<nd::compile_error>(HasSubstr("sm_35")));
}

}  // namespace
