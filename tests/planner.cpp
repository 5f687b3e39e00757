// The planner and NVRTC, neither of which needs a GPU.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include "base/text.hpp"
#include "jit/arguments.hpp"
#include "support/fold_cases.hpp"
#include "support/imagined.hpp"
#include "support/offline_kernels.hpp"
#include "support/window_cases.hpp"

namespace {

using namespace nd::detail;
using testing::HasSubstr;

constexpr std::intptr_t apart = std::intptr_t{1} << 52;

using job_visitor = std::function<void(const job&)>;

// These call `visit` with each job of a case, whose arrays have addresses but no memory.

void with_jobs(const kernel_case& each, const job_visitor& visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    const erased_array<In> first(each.shape, each.first, apart);
    const erased_array<In> second(each.shape, each.second, 2 * apart);
    const erased_array<Out> output(each.shape, each.output, 3 * apart);
    for_each_job({sum_into(output, first, each.is_unary ? first : second)}, visit);
  });
}

void with_jobs(const fold_case& each, const job_visitor& visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    const fold_arrays<In, Out> arrays = {{each.shape, each.input, apart},
                                         {each.shape, each.other.value_or(each.input), 2 * apart},
                                         {each.result_shape(), each.addend, 3 * apart},
                                         {each.result_shape(), each.output, 4 * apart}};
    for_each_job(fold_into(each, arrays), visit);
  });
}

void with_jobs(const window_case& each, const job_visitor& visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    std::intptr_t address = 0;
    std::vector<erased_array<In>> fields;
    std::vector<erased_array<Out>> outputs;
    fields.reserve(each.fields.size());
    outputs.reserve(each.outputs.size());
    for (const auto& [shape, how, views] : each.fields)
      fields.emplace_back(shape, how, address += apart);
    for (const auto& [shape, how, views] : each.outputs)
      outputs.emplace_back(shape, how, address += apart);
    if (each.in_place == window_case::overlap::overwrites_field)
      outputs = field_as_output<In, Out>(fields);
    for_each_job(weighted_sums(each, fields, outputs), visit);
  });
}

using plan_visitor = std::function<void(const job&, const plan&)>;

template <class Case>
void with_candidates(const Case& each, const target& gpu, const plan_visitor& visit) {
  const tuning_scope tuned(each);
  with_jobs(each, [&](const job& work) {
    for (const plan& candidate : candidates_for(work, gpu)) visit(work, candidate);
  });
}

template <class Visit>
void for_each_named_case(const Visit& visit) {
  for (const auto& each : named_kernel_cases()) visit(each);
  for (const auto& each : named_window_cases()) visit(each);
  for (const auto& each : named_fold_cases()) visit(each);
}

/// Every other seed has up to 2^14 times the elements that a naive loop could check.
template <class Visit>
void for_each_random_case(unsigned seeds, const Visit& visit) {
  std::mt19937 random(1);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const int doublings = seed % 2 == 0 ? 0 : static_cast<int>(random() % 15);
    const auto enlarged = [&](auto each) {
      for (int i = 0; i < doublings; ++i) {
        std::int64_t& extent = each.shape[random() % each.shape.size()];
        extent += extent - extent % 2;
      }
      return each;
    };
    visit(enlarged(random_kernel_case(seed)));
    visit(enlarged(random_fold_case(seed)));
    visit(window_drawer(seed).draw(std::int64_t{1} << doublings));
  }
}

/// The greatest value that a family's candidates compile in under a name.
template <class Case>
int greatest_field(const Case& each, std::string_view family, std::string_view name) {
  int greatest = std::numeric_limits<int>::min();
  with_candidates(each, h100, [&](const job&, const plan& candidate) {
    for (const form_field& field : candidate.own_form) {
      if (candidate.kind->name == family && field.name == name)
        greatest = std::max(greatest, field.value);
    }
  });
  return greatest;
}

/// Everything that the GPU is given.
list<std::uint64_t> launch_of(const job& work, const plan& chosen) {
  list<std::uint64_t> words;
  append_kernel_key(words, work, chosen);
  append_arguments(words, work, chosen);
  for (const std::int64_t number :
       {chosen.blocks, std::int64_t{chosen.threads}, std::int64_t{chosen.shared_bytes}}) {
    words.push_back(number);
  }
  for (const planned_launch& each : chosen.launches) words.push_back(each.blocks);
  return words;
}

// So `./dev sanitize`, which runs every candidate of these cases, sees all of that.
TEST(Planner, NamedCasesReachEveryFamilyAndEveryWayToLoad) {
  std::set<std::string> on_owned;
  std::set<std::string> on_borrowed;
  std::set<reach> reaches;
  for_each_named_case([&](const auto& each) {
    std::string descriptions;
    with_candidates(each, h100, [&](const job&, const plan& candidate) {
      descriptions += describe(candidate) + "\n";
      const bool is_owned =
          std::ranges::all_of(candidate.operands, &operand_form::has_readable_ends);
      (is_owned ? on_owned : on_borrowed).insert(candidate.kind->name);
      for (const operand_form& operand : candidate.operands) reaches.insert(operand.how);
    });
    if constexpr (requires { each.expected; }) {
      EXPECT_THAT(descriptions, HasSubstr(each.expected)) << each;
    }
  });
  for (const family& kind : families()) {
    // Indexed reads have their own cases, in LookupFamilies.
    if (kind.name == std::string_view("lookups") || kind.name == std::string_view("gathers"))
      continue;
    EXPECT_THAT(on_owned, testing::Contains(kind.name));
    EXPECT_THAT(on_borrowed, testing::Contains(kind.name));
  }
  EXPECT_EQ(reaches.size(), static_cast<std::size_t>(reach::brick) + 1);
}

void expect_within_limits(const job& work, const plan& candidate, const target& gpu) {
  constexpr int max_block_threads = 1024;
  constexpr std::int64_t max_grid_blocks = std::numeric_limits<std::int32_t>::max();
  constexpr std::size_t max_argument_bytes = 4096;
  const auto between = [](std::int64_t least, std::int64_t most) {
    return testing::AllOf(testing::Ge(least), testing::Le(most));
  };
  EXPECT_THAT(candidate.threads, between(1, candidate.most_threads));
  EXPECT_LE(candidate.most_threads, max_block_threads);
  EXPECT_LE(candidate.most_threads * std::max(candidate.least_blocks, 1),
            gpu.threads_per_multiprocessor);
  EXPECT_THAT(candidate.shared_bytes, between(0, gpu.shared_bytes_per_block));
  EXPECT_THAT(candidate.shared_percent, between(0, 100));
  EXPECT_THAT(candidate.blocks, between(1, max_grid_blocks));
  EXPECT_THAT(candidate.cluster_blocks, between(1, gpu.architecture >= 90 ? 8 : 1));
  EXPECT_EQ(candidate.blocks % candidate.cluster_blocks, 0);
  for (const planned_launch& each : candidate.launches)
    EXPECT_THAT(each.blocks, between(1, max_grid_blocks));
  list<std::uint64_t> arguments;
  append_arguments(arguments, work, candidate);
  EXPECT_LE(sizeof(std::uint64_t) * arguments.size(), max_argument_bytes);

  EXPECT_TRUE(std::isfinite(candidate.seconds) && candidate.seconds > 0) << candidate.seconds;
  for (const double demand : candidate.demand) EXPECT_GE(demand, 0);
  std::int64_t read = 0;
  for (const job_operand& input : work.inputs)
    read += element_count(work.shape) * size_of(input.type);
  EXPECT_LE(candidate.scratch_bytes, std::max<std::int64_t>(read / 100, 4 << 20));
}

class EveryGpu : public testing::TestWithParam<const target*> {};

TEST_P(EveryGpu, HasCandidatesWithinItsLimits) {
  const target& gpu = *GetParam();
  for_each_random_case(1000, [&](const auto& each) {
    if (HasFailure()) return;
    const tuning_scope tuned(each);
    current_tuning.pretended = &gpu;
    with_jobs(each, [&](const job& work) {
      std::set<std::string> names;
      for (const plan& candidate : candidates_for(work, gpu)) {
        SCOPED_TRACE(text(each, ", shape ", work.shape, ", ", name_of(candidate)));
        EXPECT_TRUE(names.insert(name_of(candidate)).second);
        expect_within_limits(work, candidate, gpu);
      }
      EXPECT_FALSE(names.empty()) << each;
    });
  });
}

TEST_P(EveryGpu, KeepsTheScratchOfLargeScansWithinTheCap) {
  constexpr std::int64_t elements = std::int64_t{1} << 30;
  const auto expect_capped = [&](const auto& value) {
    for_each_gpu_job(access::node(nd::cumsum(value, 0)), [&](const job& work) {
      SCOPED_TRACE(text(type_name(work.inputs[0].type), ", shape ", work.shape));
      for (const plan& candidate : candidates_for(work, *GetParam()))
        expect_within_limits(work, candidate, *GetParam());
    });
  };
  for (const std::int64_t columns : {1, 3, 33, 1001, 32771, 4000001}) {
    expect_capped(imagined<std::uint8_t>({elements / columns, columns}));
    expect_capped(imagined<float>({elements / columns, columns}));
    expect_capped(imagined<std::complex<double>>({elements / columns, columns}));
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, EveryGpu, testing::Values(&t4, &a100, &rtx4090, &h100, &b200),
                         [](const auto& info) {
                           std::string name = info.param->name;
                           std::erase(name, ' ');
                           return name;
                         });

TEST(Planner, TakesTheQuickestCandidateOrTheForcedOne) {
  for_each_random_case(200, [](const auto& each) {
    const tuning_scope tuned(each);
    with_jobs(each, [&](const job& work) {
      const std::vector<plan> candidates = candidates_for(work, h100);
      const plan chosen = make_plan(work, h100);
      // The search may stop near what the bytes take, and a later family must gain 2%.
      const double enough = least_seconds(chosen, h100) / 0.92 + 1e-6;
      const double quickest = std::ranges::min(candidates, {}, &plan::seconds).seconds;
      EXPECT_LE(chosen.seconds, std::max(1.05 * enough, quickest / 0.98)) << each;
      for (const plan& candidate : candidates) {
        const std::string name = name_of(candidate);
        current_tuning.forced = name;
        EXPECT_EQ(launch_of(work, make_plan(work, h100)), launch_of(work, candidate)) << each;
        current_tuning.forced = {};
      }
    });
  });
}

TEST(Planner, RememberedPlansAreThoseThatASearchFinds) {
  const auto check = [](const auto& each) {
    const tuning_scope tuned(each);
    with_jobs(each, [&](const job& work) {
      const plan remembered = make_plan(work, h100);
      const std::vector<plan> candidates = candidates_for(work, h100);
      const auto fresh = std::ranges::find(candidates, name_of(remembered), name_of);
      ASSERT_NE(fresh, candidates.end()) << each;
      EXPECT_EQ(launch_of(work, remembered), launch_of(work, *fresh)) << each;
    });
  };
  // Each statement follows one that differs from it in one respect.
  const auto check_moves = [&](auto& each, arrangement& input, arrangement& output) {
    check(each);
    for (const std::int64_t step : {1, 128}) {
      input.offset += step;
      check(each);
      output.offset += step;
      check(each);
    }
    input.is_borrowed = !input.is_borrowed;
    check(each);
  };
  for (unsigned seed = 0; seed < 300; ++seed) {
    kernel_case added = random_kernel_case(seed);
    check_moves(added, added.first, added.output);
    fold_case folded = random_fold_case(seed);
    check_moves(folded, folded.input, folded.output);
    if (folded.statement == fold_statement::argmax) folded.statement = fold_statement::sum;
    check(folded);
    window_case viewed = random_window_case(seed);
    check(viewed);
    std::ranges::reverse(viewed.fields[0].views);
    check(viewed);
  }
}

TEST(Planner, TilesJoinRowsThatEndInsideCacheLines) {
  const auto jumps = [](int size, std::int64_t row) {
    const kernel_case each = {"", size, size, {301, 303, row}, {}, {.axes = {2, 1, 0}}, {}};
    return greatest_field(each, "tiled", "jumps");
  };
  EXPECT_EQ(jumps(4, 401), 1);
  EXPECT_EQ(jumps(4, 384), 0);
  EXPECT_EQ(jumps(4, 40001), 0);

  int jumping = 0;
  for (const kernel_case& each : random_cases(random_joined_rows, 0, 10)) {
    jumping += greatest_field(each, "tiled", "jumps");
  }
  EXPECT_GE(jumping, 5);
}

TEST(Planner, BricksOverlapOnlyToAvoidCuttingSectors) {
  for (const std::int64_t row : {4099, 4096}) {
    const kernel_case each = {"", 2, 2, {4096, row}, {}, {.axes = {1, 0}}, {}};
    EXPECT_EQ(greatest_field(each, "bricks", "halo_axis") >= 0, row % 2 == 1) << row;
  }
}

TEST(Planner, EqualKeysMeanEqualSources) {
  std::map<std::vector<std::uint64_t>, std::string> sources;
  std::size_t count = 0;
  for_each_random_case(1500, [&](const auto& each) {
    with_candidates(each, count % 2 == 0 ? h100 : t4, [&](const job& work, const plan& candidate) {
      list<std::uint64_t> key;
      append_kernel_key(key, work, candidate);
      const std::string source = kernel_source(work, candidate);
      EXPECT_EQ(sources.try_emplace({key.begin(), key.end()}, source).first->second, source);
      ++count;
    });
  });
  EXPECT_LT(sources.size(), count);
}

TEST(Planner, IndicesWidenWhenTheCountOrAnOffsetNeedsIt) {
  const auto wide_indices = [](int_list shape, const arrangement& input) {
    std::set<bool> found;
    with_candidates(kernel_case{"", 1, 1, std::move(shape), {}, input, {}}, h100,
                    [&](const job&, const plan& each) { found.insert(each.has_wide_index); });
    return found;
  };
  EXPECT_EQ(wide_indices({1 << 30}, {}), std::set{false});
  EXPECT_EQ(wide_indices({std::int64_t{1} << 31}, {}), std::set{true});
  EXPECT_EQ(wide_indices({70000, 70000}, {.axes = {1, 0}}), std::set{true});
  EXPECT_EQ(wide_indices({4, 100}, {.padding = 1 << 30}), std::set{true});
}

TEST(Planner, DivisorsDivideExactly) {
  std::mt19937_64 random(1);
  __extension__ using u128 = unsigned __int128;
  for (int round = 0; round < 100000; ++round) {
    const bool is_wide = round % 2 == 0;
    const int bits = is_wide ? 63 : 31;
    const u64 most = (u64{1} << bits) - 1;
    const u64 by = std::max<u64>((random() & most) >> random() % bits, 1);
    const u64 dividend = round % 5 == 0 ? most : random() & most;
    const divisor made = make_divisor(static_cast<i64>(by), is_wide);
    const u64 scaled = is_wide ? static_cast<u64>(u128{dividend} * made.magic >> 64) + dividend
                               : dividend * static_cast<u32>(made.magic);
    ASSERT_EQ(scaled >> made.shift, dividend / by) << dividend << " / " << by;
  }
}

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
