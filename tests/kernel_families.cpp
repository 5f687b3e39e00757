// Every candidate of elementwise statements against a naive loop. `./dev sanitize` runs the suites
// whose names start with KernelFamilies.
#include "support/window_cases.hpp"

namespace {

using nd::detail::memory_kind;

template <class T>
std::vector<T> random_buffer(const int_list& shape, const arrangement& how, unsigned seed,
                             unsigned limit = 1000003) {
  std::minstd_rand random(seed);
  std::vector<T> values(place(shape, how).buffer_size);
  for (T& value : values) value = static_cast<T>(static_cast<int>(random() % limit));
  return values;
}

void expect_matches_naive_loop(const kernel_case& each, memory_kind where) {
  const tuning_scope tuned(each);
  with_types(each, [&]<class In, class Out>(In, Out) {
    const auto first = random_buffer<In>(each.shape, each.first, 1);
    const auto second = random_buffer<In>(each.shape, each.second, 2);
    const auto before = random_buffer<Out>(each.shape, each.output, 3);
    const erased_array<In> a(each.shape, each.first, first, where);
    const erased_array<In> b(each.shape, each.second, second, where);
    const erased_array<Out> output(each.shape, each.output, before, where);

    const placed_array in_a = place(each.shape, each.first);
    const placed_array in_b = place(each.shape, each.second);
    const placed_array in_output = place(each.shape, each.output);
    auto expected = before;
    for_each_index(each.shape, [&](const int_list& index) {
      const In x = first[position_in(in_a, index)];
      const In y = each.is_unary ? x : second[position_in(in_b, index)];
      expected[position_in(in_output, index)] = static_cast<Out>(x + y);
    });
    run_every_candidate(
        where,
        [&] {
          output.restore(before);
          return statement_parts{sum_into(output, a, each.is_unary ? a : b)};
        },
        [&] { EXPECT_TRUE(are_same_buffers(output.contents(), expected)) << each; });
  });
}

template <class T>
using buffer_list = std::vector<std::vector<T>>;

template <class In, class Out>
buffer_list<Out> naive_weighted_sums(const window_case& each, const buffer_list<In>& fields,
                                     buffer_list<Out> outputs) {
  int part = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (const placed_array& written : each.outputs[i].views) {
      for_each_index(each.shape, [&](const int_list& index) {
        Out& total = outputs[i][position_in(written, index)];
        if (each.in_place != window_case::overlap::accumulates) total = Out{};
        int number = 0;
        for (std::size_t field = 0; field < fields.size(); ++field) {
          for (const placed_array& read : each.fields[field].views) {
            const auto weight = static_cast<In>(window_case::weight(part, number++));
            total += static_cast<Out>(fields[field][position_in(read, index)] * weight);
          }
        }
      });
      ++part;
    }
  }
  return outputs;
}

void expect_matches_naive_loop(const window_case& each, memory_kind where) {
  constexpr unsigned exact_in_float = 2003;
  const tuning_scope tuned(each);
  const bool is_on_field = each.in_place == window_case::overlap::overwrites_field;
  with_types(each, [&]<class In, class Out>(In, Out) {
    buffer_list<In> values;
    std::vector<erased_array<In>> fields;
    for (const auto& [shape, how, views] : each.fields) {
      values.push_back(random_buffer<In>(shape, how, 1 + values.size(), exact_in_float));
      fields.emplace_back(shape, how, values.back(), where);
    }
    buffer_list<Out> before;
    std::vector<erased_array<Out>> outputs;
    if (is_on_field) {
      outputs = field_as_output<In, Out>(fields);
      before = {outputs[0].contents()};
    } else {
      for (const auto& [shape, how, views] : each.outputs) {
        before.push_back(random_buffer<Out>(shape, how, 11 + before.size(), exact_in_float));
        outputs.emplace_back(shape, how, before.back(), where);
      }
    }
    const buffer_list<Out> expected = naive_weighted_sums(each, values, before);
    run_every_candidate(
        where,
        [&] {
          for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].restore(before[i]);
          return weighted_sums(each, fields, outputs);
        },
        [&] {
          for (std::size_t i = 0; i < outputs.size(); ++i) {
            EXPECT_TRUE(are_same_buffers(outputs[i].contents(), expected[i])) << each;
          }
        });
  });
}

class SumFamilies : public CaseOnGpu<kernel_case> {};
class WindowFamilies : public CaseOnGpu<window_case> {};

TEST_P(SumFamilies, MatchANaiveLoop) { expect_matches_naive_loop(GetParam(), memory_kind::device); }

TEST_P(WindowFamilies, MatchANaiveLoop) {
  expect_matches_naive_loop(GetParam(), memory_kind::device);
}

class DisplacedSums : public SumFamilies {};
class DisplacedWindows : public WindowFamilies {};

TEST_P(DisplacedSums, MatchANaiveLoop) {
  const displacing_scope displaced(one_on_gpu());
  expect_matches_naive_loop(GetParam(), memory_kind::device);
}

TEST_P(DisplacedWindows, MatchANaiveLoop) {
  const displacing_scope displaced(one_on_gpu());
  expect_matches_naive_loop(GetParam(), memory_kind::device);
}

NDCUDA_CASES(Named, DisplacedSums, named_kernel_cases());
NDCUDA_CASES(Named, DisplacedWindows, named_window_cases());

using nd::detail::a100;
using nd::detail::t4;

NDCUDA_CASES(KernelFamiliesNamed, SumFamilies, named_kernel_cases());
NDCUDA_CASES(KernelFamiliesRandom, SumFamilies, random_cases(random_kernel_case, 0, 20));
NDCUDA_CASES(KernelFamiliesJoinedRows, SumFamilies, random_cases(random_joined_rows, 0, 10));
NDCUDA_CASES(MoreRandom, SumFamilies, more_random_cases(random_kernel_case));
NDCUDA_CASES(AsOnT4, SumFamilies, as_on(t4, named_kernel_cases()));
NDCUDA_CASES(AsOnA100, SumFamilies, as_on(a100, random_cases(random_kernel_case, 20, 10)));

NDCUDA_CASES(KernelFamiliesNamed, WindowFamilies, named_window_cases());
NDCUDA_CASES(KernelFamiliesRandom, WindowFamilies, random_cases(random_window_case, 0, 20));
NDCUDA_CASES(MoreRandom, WindowFamilies, more_random_cases(random_window_case));
NDCUDA_CASES(AsOnT4, WindowFamilies, as_on(t4, named_window_cases()));
NDCUDA_CASES(AsOnA100, WindowFamilies, as_on(a100, random_cases(random_window_case, 20, 5)));

TEST(HostBlocks, MatchANaiveLoop) {
  for (const kernel_case& each : named_kernel_cases())
    expect_matches_naive_loop(each, memory_kind::host);
  for (const kernel_case& each : random_cases(random_kernel_case, 0, 300))
    expect_matches_naive_loop(each, memory_kind::host);
}

TEST(HostBlocks, WindowsMatchANaiveLoop) {
  for (const window_case& each : named_window_cases())
    expect_matches_naive_loop(each, memory_kind::host);
  for (const window_case& each : random_cases(random_window_case, 0, 150))
    expect_matches_naive_loop(each, memory_kind::host);
}

}  // namespace
