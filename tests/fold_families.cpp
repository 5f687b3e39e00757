// Every candidate of reductions and scans against naive loops, on numbers that add up exactly.
#include <limits>

#include "support/fold_cases.hpp"

namespace {

using nd::detail::memory_kind;

template <class T>
std::vector<T> small_numbers(const int_list& shape, const arrangement& how, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<T> values(place(shape, how).buffer_size);
  // Rare peaks keep the greatest element from always being among the first.
  for (T& value : values)
    value = static_cast<T>(random() % 500 == 0 ? 9 : static_cast<int>(random() % 9) - 4);
  return values;
}

/// The statement's result before `y` is added, in row-major order.
std::vector<double> naive_fold(const fold_case& each, const std::vector<double>& x) {
  struct line {
    double sum = 0;
    double greatest = -std::numeric_limits<double>::infinity();
    double where = 0;
    double count = 0;
  };
  arrangement per_line;
  for (const std::int64_t axis : each.axes) per_line.broadcast |= 1U << axis;
  const placed_array lines_at = place(each.shape, per_line);
  std::vector<line> lines(lines_at.buffer_size);
  std::vector<double> result;
  for_each_index(each.shape, [&, next = x.begin()](const int_list& index) mutable {
    line& own = lines[position_in(lines_at, index)];
    if (*next > own.greatest) own = {own.sum, *next, own.count, own.count};
    ++own.count;
    own.sum += *next++;
    if (each.statement == fold_statement::cumsum) result.push_back(own.sum);
  });
  if (each.statement == fold_statement::centred) {
    for_each_index(each.shape, [&](const int_list& index) {
      const line& own = lines[position_in(lines_at, index)];
      result.push_back(x[result.size()] - (own.sum - own.count * own.greatest));
    });
  } else if (each.reduces()) {
    for (const line& own : lines)
      result.push_back(each.statement == fold_statement::sum ? own.sum : own.where);
  }
  return result;
}

void expect_matches_naive_loop(const fold_case& each, memory_kind where, bool is_tuned_for_large) {
  std::optional<tuning_scope> tuned;
  if (is_tuned_for_large) tuned.emplace(each);
  with_types(each, [&]<class In, class Out>(In, Out) {
    const int_list shape = each.result_shape();
    const arrangement how_other = each.other.value_or(arrangement{.broadcast = ~0U});
    const auto input = small_numbers<In>(each.shape, each.input, 1);
    const auto addend = small_numbers<Out>(shape, each.addend, 2);
    const auto other = small_numbers<In>(each.shape, how_other, 4);
    const fold_arrays<In, Out> arrays = {
        {each.shape, each.input, input, where},
        {each.shape, how_other, other, where},
        {shape, each.addend, addend, where},
        {shape, each.output, small_numbers<Out>(shape, each.output, 3), where}};
    const erased_array<Out>& output = arrays.destination(each);
    const std::vector<Out> before = output.contents();

    const placed_array in_input = place(each.shape, each.input);
    const placed_array in_other = place(each.shape, how_other);
    std::vector<double> elements;
    for_each_index(each.shape, [&](const int_list& index) {
      elements.push_back(static_cast<double>(input[position_in(in_input, index)]));
      if (each.other) elements.back() += static_cast<double>(other[position_in(in_other, index)]);
    });
    const std::vector<double> folded = naive_fold(each, elements);
    const placed_array in_y = place(shape, each.addend);
    const placed_array in_output = each.is_in_place ? in_input : place(shape, each.output);
    std::vector<Out> expected = before;
    for_each_index(shape, [&, next = folded.begin()](const int_list& index) mutable {
      expected[position_in(in_output, index)] =
          static_cast<Out>(*next++) + (each.has_addend ? addend[position_in(in_y, index)] : 0);
    });
    run_every_candidate(
        where,
        [&] {
          output.restore(before);
          return fold_into(each, arrays);
        },
        [&] { EXPECT_TRUE(are_same_buffers(output.contents(), expected)) << each; });
  });
}

/// Runs each candidate of `fold(input)` on a case's layouts. After each, it calls
/// `visit(line, input, output)` for each index, in row-major order, and then `judge`.
template <class Fold, class Visit, class Judge>
void for_each_folded_float(const fold_case& each, memory_kind where,
                           const std::vector<float>& input, const Fold& fold, const Visit& visit,
                           const Judge& judge) {
  const tuning_scope tuned(each);
  const int_list shape = each.result_shape();
  const erased_array<float> x(each.shape, each.input, input, where);
  const placed_array in_output = place(shape, each.output);
  const std::vector<float> before(in_output.buffer_size, -1);
  const erased_array<float> output(shape, each.output, before, where);
  arrangement per_line;
  for (const std::int64_t axis : each.axes) per_line.broadcast |= 1U << axis;
  const placed_array lines = place(each.shape, per_line);
  const auto prepare = [&] {
    output.restore(before);
    return statement_parts{{output.ref(), fold(x.node())}};
  };
  run_every_candidate(where, prepare, [&] {
    const std::vector<float> results = output.contents();
    for_each_index(each.shape, [&, in_x = place(each.shape, each.input)](int_list index) {
      const std::size_t line = position_in(lines, index);
      const float element = input[position_in(in_x, index)];
      for (const std::int64_t axis : each.axes) index[axis] *= each.reduces() ? 0 : 1;
      visit(line, element, results[position_in(in_output, index)]);
    });
    judge();
  });
}

void expect_sum_never_falls(const fold_case& each, memory_kind where) {
  using namespace nd::detail;
  std::minstd_rand random(1);
  std::vector<float> weights(place(each.shape, each.input).buffer_size);
  for (float& weight : weights)
    weight = random() % 2 == 0 ? 0 : float(random() % 1000003) / 1000003;
  std::vector<float> latest(element_count(each.kept_shape()));
  int faults = 0;
  for_each_folded_float(
      each, where, weights,
      [&](const node_ptr& x) {
        return scan_node("test", fold_loops<folds::sum<float>, float>::descriptor, each.axes[0], x);
      },
      [&](std::size_t line, float weight, float total) {
        faults += (weight == 0 ? total == latest[line] : total >= latest[line]) ? 0 : 1;
        latest[line] = total;
      },
      [&] {
        EXPECT_EQ(std::exchange(faults, 0), 0) << each;
        std::ranges::fill(latest, 0);
      });
}

void expect_variance_keeps_its_digits(fold_case each, memory_kind where) {
  using namespace nd::detail;
  each.statement = fold_statement::sum;
  std::vector<float> values = small_numbers<float>(each.shape, each.input, 1);
  for (float& value : values) value += 1e7F;
  struct line {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double found = 0;
  };
  std::vector<line> lines(element_count(each.kept_shape()));
  const auto is_right = [](const line& own) {
    const double exact = (own.squares * own.count - own.sum * own.sum) / own.count / own.count;
    return std::abs(own.found - exact) <= 1e-5 * exact;
  };
  for_each_folded_float(
      each, where, values,
      [&](const node_ptr& x) {
        return reduction_node("test", fold_loops<folds::variance<float>, float>::descriptor,
                              each.axes, true, x);
      },
      [&](std::size_t number, float value, float variance) {
        const double x = value - 1e7;
        line& own = lines[number];
        own = {own.count + 1, own.sum + x, own.squares + x * x, variance};
      },
      [&] {
        EXPECT_TRUE(std::ranges::all_of(lines, is_right)) << each;
        std::ranges::fill(lines, line{});
      });
}

void expect_promised_rounding(const fold_case& each, memory_kind where) {
  if (each.statement == fold_statement::cumsum) return expect_sum_never_falls(each, where);
  expect_variance_keeps_its_digits(each, where);
}

std::vector<fold_case> random_fold_cases(unsigned first_seed, unsigned count) {
  return random_cases(random_fold_case, first_seed, count);
}

class FoldFamilies : public CaseOnGpu<fold_case> {};

TEST_P(FoldFamilies, MatchANaiveLoop) {
  expect_matches_naive_loop(GetParam(), memory_kind::device, true);
}

NDCUDA_CASES(KernelFamiliesNamed, FoldFamilies, named_fold_cases());
NDCUDA_CASES(KernelFamiliesRandom, FoldFamilies, random_fold_cases(0, 20));
NDCUDA_CASES(MoreRandom, FoldFamilies, more_random_cases(random_fold_case));
NDCUDA_CASES(AsOnT4, FoldFamilies, as_on(nd::detail::t4, named_fold_cases()));
NDCUDA_CASES(AsOnA100, FoldFamilies, as_on(nd::detail::a100, random_fold_cases(20, 10)));

class DisplacedFolds : public FoldFamilies {};

TEST_P(DisplacedFolds, MatchANaiveLoop) {
  const displacing_scope displaced(one_on_gpu());
  expect_matches_naive_loop(GetParam(), memory_kind::device, true);
}

NDCUDA_CASES(Named, DisplacedFolds, named_fold_cases());

class FoldRounding : public CaseOnGpu<fold_case> {};

TEST_P(FoldRounding, IsAsPromised) { expect_promised_rounding(GetParam(), memory_kind::device); }

NDCUDA_CASES(Named, FoldRounding, named_fold_cases());
NDCUDA_CASES(Random, FoldRounding, random_fold_cases(0, 100));

using SmallFolds = OnGpu;

TEST_F(SmallFolds, MatchANaiveLoop) {
  for (const fold_case& each : random_fold_cases(1000, 60))
    expect_matches_naive_loop(each, memory_kind::device, false);
}

TEST(HostFolds, MatchANaiveLoop) {
  for (const fold_case& each : named_fold_cases())
    expect_matches_naive_loop(each, memory_kind::host, false);
  for (const fold_case& each : random_fold_cases(0, 400))
    expect_matches_naive_loop(each, memory_kind::host, false);
}

TEST(HostFolds, RoundAsPromised) {
  for (const auto& cases : {named_fold_cases(), random_fold_cases(0, 200)}) {
    for (const fold_case& each : cases) expect_promised_rounding(each, memory_kind::host);
  }
}

template <class Space>
class LongScans : public InSpace<Space> {};
TYPED_TEST_SUITE(LongScans, BothProcessors);

// On the GPU, these reach three levels of tiles, and parked ones.
TYPED_TEST(LongScans, NeverFall) {
  constexpr std::int64_t size = std::is_same_v<TypeParam, nd::space::host> ? 1 << 21 : 1 << 26;
  nd::random::engine source(1);
  for (const std::int64_t columns : {1, 3, 16, 32, 131}) {
    const auto drawn = nd::random::rand<float>({size / columns, columns}, -1, 1, source);
    const auto weights = nd::eval<TypeParam>(nd::maximum(drawn, 0));
    const auto totals = nd::eval(nd::cumsum(weights, 0));
    const auto rises = nd::diff(totals, 1, 0);
    EXPECT_EQ(nd::count_nonzero(rises < 0).item(), 0) << columns;
    EXPECT_EQ(
        nd::count_nonzero(rises != 0 && nd::view(weights, nd::range(1, nd::none)) == 0).item(), 0)
        << columns;
    EXPECT_TRUE(nd::allclose(nd::view(totals, -1), nd::sum(nd::cast<double>(weights), 0)).item())
        << columns;
  }
}

}  // namespace
