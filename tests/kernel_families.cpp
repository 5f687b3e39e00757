// Every kernel family against a naive loop. `./dev sanitize` runs the KernelFamilies suites.
#include "support/erased_arrays.hpp"

namespace {

using nd::detail::memory_kind;

template <class T>
std::vector<T> random_buffer(const kernel_case& each, const arrangement& how, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<T> values(place(each.shape, how).buffer_size);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % 1000003));
  return values;
}

void expect_matches_naive_loop(const kernel_case& each, memory_kind where) {
  const tuning_scope tuned(each.has_wide_index, each.brick_bytes);
  with_types(each, [&]<class In, class Out>(In, Out) {
    const auto first = random_buffer<In>(each, each.first, 1);
    const auto second = random_buffer<In>(each, each.second, 2);
    auto expected = random_buffer<Out>(each, each.output, 3);
    const erased_array<In> a(each.shape, each.first, first, where);
    const erased_array<In> b(each.shape, each.second, second, where);
    const erased_array<Out> output(each.shape, each.output, expected, where);
    const nd::detail::assignment statement = sum_into(output, a, b);
    nd::detail::execute({&statement, 1}, where);

    const placed_array in_a = place(each.shape, each.first);
    const placed_array in_b = place(each.shape, each.second);
    const placed_array in_output = place(each.shape, each.output);
    for_each_index(each.shape, [&](const int_list& index) {
      expected[position_in(in_output, index)] =
          static_cast<Out>(first[position_in(in_a, index)] + second[position_in(in_b, index)]);
    });
    // The whole buffer, so that a write between or beside the elements shows too.
    const std::vector<Out> actual = output.contents();
    const auto wrong = std::ranges::mismatch(actual, expected).in1 - actual.begin();
    const nd::detail::assignment again = sum_into(output, a, b);
    EXPECT_EQ(wrong, std::ssize(actual)) << each << "\n"
                                         << nd::detail::describe({&again, 1}, where);
  });
}

std::vector<kernel_case> random_cases(unsigned first_seed, unsigned count,
                                      kernel_case (*draw)(unsigned) = random_kernel_case) {
  std::vector<kernel_case> cases;
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) cases.push_back(draw(seed));
  return cases;
}

class KernelFamilies : public OnGpu, public testing::WithParamInterface<kernel_case> {};

TEST_P(KernelFamilies, MatchANaiveLoop) {
  expect_matches_naive_loop(GetParam(), memory_kind::device);
}

INSTANTIATE_TEST_SUITE_P(KernelFamiliesNamed, KernelFamilies,
                         testing::ValuesIn(named_kernel_cases()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(KernelFamiliesRandom, KernelFamilies,
                         testing::ValuesIn(random_cases(0, 100)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(MoreRandom, KernelFamilies, testing::ValuesIn(random_cases(100, 500)),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(KernelFamiliesJoinedRows, KernelFamilies,
                         testing::ValuesIn(random_cases(0, 40, random_joined_rows)),
                         testing::PrintToStringParamName());

INSTANTIATE_TEST_SUITE_P(KernelFamiliesBricks, KernelFamilies,
                         testing::ValuesIn(in_bricks(random_cases(600, 80))),
                         testing::PrintToStringParamName());

TEST(HostBlocks, MatchANaiveLoop) {
  for (const kernel_case& each : named_kernel_cases())
    expect_matches_naive_loop(each, memory_kind::host);
  for (const kernel_case& each : random_cases(0, 300))
    expect_matches_naive_loop(each, memory_kind::host);
}

}  // namespace
