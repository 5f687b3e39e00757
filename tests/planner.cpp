// The planner and NVRTC, neither of which needs a GPU.
#include <gmock/gmock.h>

#include <memory_resource>
#include <set>

#include "graph/schedule.hpp"
#include "jit/arguments.hpp"
#include "jit/compiler.hpp"
#include "jit/source.hpp"
#include "plan/plan.hpp"
#include "support/fold_cases.hpp"

namespace {

using namespace nd::detail;
using testing::HasSubstr;

constexpr std::intptr_t apart = std::intptr_t{1} << 44;

/// Calls `visit(job, plan)`.
template <class Visit>
void with_plan(const kernel_case& each, Visit visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    const erased_array<In> first(each.shape, each.first, apart);
    const erased_array<In> second(each.shape, each.second, 2 * apart);
    const erased_array<Out> output(each.shape, each.output, 3 * apart);
    const assignment statement = sum_into(output, first, second);
    std::pmr::monotonic_buffer_resource arena;
    const schedule planned = make_schedule({&statement, 1}, memory_kind::device, &arena);
    ASSERT_EQ(planned.jobs.size(), 1U);
    visit(planned.jobs[0], make_plan(planned.jobs[0]));
  });
}

template <class Visit>
void with_plan(const fold_case& each, Visit visit) {
  with_types(each, [&]<class In, class Out>(In, Out) {
    const erased_array<In> input(each.shape, each.input, apart);
    const erased_array<Out> addend(each.result_shape(), each.addend, 2 * apart);
    const erased_array<Out> output(each.result_shape(), each.output, 3 * apart);
    const assignment statement = fold_into(each, output, input, addend);
    std::pmr::monotonic_buffer_resource arena;
    const schedule planned = make_schedule({&statement, 1}, memory_kind::device, &arena);
    for (const job& work : planned.jobs) visit(work, make_plan(work));
  });
}

family family_of(const kernel_case& each) {
  family result{};
  with_plan(each, [&](const job&, const plan& chosen) { result = chosen.kernel_family(); });
  return result;
}

/// Calls `visit(case, job, plan)` for the named cases of both kinds.
template <class Visit>
void with_named_plans(Visit visit) {
  const auto visit_all = [&](const auto& cases) {
    for (const auto& each : cases) {
      const tuning_scope tuned(each.has_wide_index, each.brick_bytes);
      with_plan(each, [&](const job& work, const plan& chosen) { visit(each, work, chosen); });
    }
  };
  visit_all(named_kernel_cases());
  visit_all(named_fold_cases());
}

TEST(Planner, NamedCasesReachEveryFamilyAndEveryWayToLoad) {
  std::set<family> families;
  std::set<reach> reaches;
  with_named_plans([&](const auto& each, const job&, const plan& chosen) {
    EXPECT_THAT(describe(chosen), HasSubstr(each.expected)) << each;
    families.insert(chosen.kernel_family());
    for (const operand_form& operand : chosen.operands) reaches.insert(operand.how);
  });
  EXPECT_EQ(families.size(), 7U);
  EXPECT_EQ(reaches.size(), static_cast<std::size_t>(reach::brick) + 1);
}

TEST(Planner, RandomPlansCoverTheirElementsWithinTheHardwareLimits) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const kernel_case each = random_kernel_case(seed);
    const tuning_scope tuned(each.has_wide_index, each.brick_bytes);
    with_plan(each, [&](const job& work, const plan& chosen) {
      const kernel_form& form = chosen.form;
      const std::int64_t items =
          form.is_tiled ? chosen.rows.items : std::int64_t{form.threads} * form.unroll;
      EXPECT_EQ(chosen.nest.size(), element_count(work.shape)) << each;
      EXPECT_GE(chosen.blocks * items * form.lanes, chosen.nest.size()) << each;
      EXPECT_LE(chosen.shared_bytes, max_shared_bytes) << each;
      EXPECT_EQ(form.is_tiled, !chosen.stages.empty()) << each;
    });
  }
}

TEST(Planner, ReductionsStayWithinTheirScratchAndSharedMemory) {
  std::mt19937 random(1);
  for (unsigned seed = 0; seed < 5000; ++seed) {
    fold_case each = random_fold_case(seed);
    each.shape[random() % each.shape.size()] <<= random() % 14;
    with_plan(each, [&](const job& work, const plan& chosen) {
      EXPECT_LE(chosen.shared_bytes, max_shared_bytes) << each;
      EXPECT_LE(chosen.form.threads, 1024) << each;
      if (work.what != job::kind::reduction) return;
      const std::int64_t read =
          element_count(work.shape) * chosen.nest.operands[chosen.nest.guide].item_size;
      EXPECT_LE(chosen.teams.scratch_bytes, std::max<std::int64_t>(read / 100, 4 << 20)) << each;
    });
  }
}

TEST(Planner, BricksCoverTheirElementsWithinSharedMemory) {
  int plans = 0;
  const auto check = [&](const job& work, const plan& chosen) {
    if (!chosen.form.is_bricks) return;
    ++plans;
    EXPECT_LE(chosen.shared_bytes, max_shared_bytes);
    for (int axis = 0; axis < chosen.nest.rank; ++axis) {
      const std::int64_t halo = axis == chosen.form.halo_axis ? chosen.bricks.walk.halo : 0;
      const std::int64_t advance = chosen.bricks.axes[axis].size.value - halo;
      const std::int64_t covered = chosen.bricks.axes[axis].brick.count.value * advance + halo;
      EXPECT_GE(covered, chosen.nest.extents[axis]) << describe(chosen);
      EXPECT_LT(covered - advance, chosen.nest.extents[axis]) << describe(chosen);
    }
    if (work.what != job::kind::reduction) return;
    EXPECT_LE(chosen.teams.scratch_bytes, 4 << 20);
  };
  for (unsigned seed = 0; seed < 2000; ++seed) {
    const tuning_scope tuned(false, 3000 + static_cast<int>(seed) * 20);
    with_plan(random_kernel_case(seed), check);
    with_plan(random_fold_case(seed), check);
  }
  EXPECT_GT(plans, 2000);
}

TEST(Planner, TilesJoinRowsThatEndInsideCacheLines) {
  const auto expect_axes = [](int size, std::int64_t row, int x_rank, bool jumps) {
    with_plan(kernel_case{"", size, size, {301, 303, row}, {}, {.axes = {2, 1, 0}}, {}},
              [&](const job&, const plan& chosen) {
                EXPECT_EQ(chosen.form.x_rank, x_rank) << describe(chosen);
                EXPECT_EQ(chosen.form.jumps, jumps) << describe(chosen);
              });
  };
  expect_axes(4, 401, 2, true);
  expect_axes(4, 384, 1, false);
  expect_axes(4, 40001, 1, false);
  expect_axes(1, 401, 1, false);

  int jumping = 0;
  const tuning_scope tuned(false);
  for (unsigned seed = 0; seed < 40; ++seed) {
    with_plan(random_joined_rows(seed),
              [&](const job&, const plan& chosen) { jumping += chosen.form.jumps ? 1 : 0; });
  }
  EXPECT_GE(jumping, 20);
}

TEST(Planner, BricksOverlapOnlyToAvoidCuttingSectors) {
  const tuning_scope tuned(false, 45000);
  for (const std::int64_t row : {4099, 4096}) {
    with_plan(kernel_case{"", 2, 2, {4096, row}, {}, {.axes = {1, 0}}, {}},
              [&](const job&, const plan& chosen) {
                EXPECT_EQ(chosen.form.halo_axis >= 0, row % 2 == 1) << describe(chosen);
              });
  }
}

TEST(Planner, BricksReadALongBroadcastRowOnce) {
  const auto family_for = [](std::int64_t rows, std::int64_t length) {
    return family_of({"", 4, 4, {rows, length}, {}, {}, {.broadcast = 1}});
  };
  EXPECT_EQ(family_for(3, 8'000'000), family::bricks);
  EXPECT_EQ(family_for(24, 1'000'000), family::strided);
}

TEST(Planner, BricksReplaceTilesThatWouldWriteSectorsInPart) {
  const auto family_for = [](std::int64_t row) {
    const arrangement turned = {.axes = {4, 2, 0, 1, 3}};
    return family_of({"", 4, 4, {37, 9, 131, 5, row}, {}, turned, turned});
  };
  EXPECT_EQ(family_for(21), family::bricks);
  EXPECT_EQ(family_for(24), family::tiled);
  EXPECT_EQ(family_for(41), family::tiled);
}

TEST(Planner, BricksServeInputsThatRunAlongDifferentAxes) {
  const auto family_for = [](const arrangement& second) {
    return family_of({"", 4, 4, {256, 256, 256}, {}, {.axes = {0, 2, 1}}, second});
  };
  EXPECT_EQ(family_for({.axes = {2, 1, 0}}), family::bricks);
  EXPECT_EQ(family_for({.axes = {2, 0, 1}}), family::tiled);
}

TEST(Planner, BricksKeepLongRunsAtTheirPlaceInACacheLine) {
  const fold_case each = {"", fold_statement::sum, 4, {1001, 5, 1421}, {0, 2}};
  with_plan(each, [](const job&, const plan& chosen) {
    ASSERT_EQ(chosen.bricks.stages.size(), 1);
    const staged_brick& copy = chosen.bricks.stages[0];
    const nest_operand& input = chosen.nest.operands[chosen.nest.guide];
    EXPECT_EQ(copy.stage.phase_mask, 127);
    EXPECT_EQ(copy.stage.base % 128, 0);
    for (int axis = 0; axis < chosen.nest.rank; ++axis) {
      if (chosen.bricks.axes[axis].size.value == 1) continue;
      EXPECT_EQ((copy.strides[axis] - 4 * input.strides[axis]) % 128, 0);
    }
  });
}

TEST(Planner, RememberedBricksAreThoseThatASearchFinds) {
  const auto launch_for = [](const auto& each) {
    list<std::uint64_t> words;
    with_plan(each, [&](const job& work, const plan& chosen) {
      append_kernel_key(words, work, chosen);
      append_arguments(words, work, chosen);
    });
    return words;
  };
  const auto check = [&](const auto& before, const auto& each) {
    const tuning_scope tuned(false, 9000);
    launch_for(before);
    const auto remembered = launch_for(each);
    ++current_tuning.min_brick_elements;  // any change makes the planner forget
    EXPECT_EQ(remembered, launch_for(each)) << each;
  };
  for (unsigned seed = 0; seed < 300; ++seed) {
    const kernel_case before = random_kernel_case(seed);
    kernel_case moved = before;
    moved.first.offset += 1;
    moved.output.offset += seed % 2;
    check(before, moved);

    const fold_case folded = random_fold_case(seed);
    fold_case other = folded;
    other.input.offset += 3;
    if (folded.statement == fold_statement::argmax) other.statement = fold_statement::sum;
    check(folded, other);
  }
}

TEST(Planner, ASplitOfFewWavesTakesWholeOnes) {
  for (const std::int64_t length : {20'000'000, 25'000'000, 40'000'000}) {
    with_plan(fold_case{"", fold_statement::sum, 4, {length}, {0}},
              [&](const job&, const plan& chosen) {
                const std::int64_t wave = current_tuning.wave_threads / chosen.form.threads;
                EXPECT_GT((chosen.blocks - 1) % wave, wave / 2) << length;
              });
  }
}

TEST(Planner, EqualKeysMeanEqualSources) {
  std::map<std::vector<std::uint64_t>, std::string> sources;
  std::size_t count = 0;
  const auto check = [&](const job& work, const plan& chosen) {
    list<std::uint64_t> key;
    append_kernel_key(key, work, chosen);
    const std::string source = kernel_source(work, chosen);
    EXPECT_EQ(sources.try_emplace({key.begin(), key.end()}, source).first->second, source);
    ++count;
  };
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const tuning_scope tuned(seed % 8 == 0, seed % 3 == 0 ? 9000 : 0);
    with_plan(random_kernel_case(seed), check);
    with_plan(random_fold_case(seed), check);
  }
  EXPECT_LT(sources.size(), count);
}

TEST(Planner, IndicesWidenWhenTheCountOrAnOffsetNeedsIt) {
  const auto is_wide = [](int_list shape, const arrangement& input) {
    bool result = false;
    with_plan(kernel_case{"", 1, 1, std::move(shape), {}, input, {}},
              [&](const job&, const plan& chosen) { result = chosen.form.has_wide_index; });
    return result;
  };
  EXPECT_FALSE(is_wide({1 << 30}, {}));
  EXPECT_TRUE(is_wide({std::int64_t{1} << 31}, {}));
  EXPECT_TRUE(is_wide({70000, 70000}, {.axes = {1, 0}}));
  EXPECT_TRUE(is_wide({4, 100}, {.padding = 1 << 30}));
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
  with_named_plans([](const auto& each, const job& work, const plan& chosen) {
    EXPECT_THAT(compile(kernel_source(work, chosen), GetParam()), testing::StartsWith("\177ELF"))
        << each;
  });
}

/// Compiles the kernels that the GPU would run for a statement on host arrays.
template <class E>
void expect_compiles(const E& value, int architecture) {
  auto output = nd::host_ndarray<typename E::value_type, E::rank>::from_shape(value.shape());
  const assignment statement = assignment_into(output, value);
  std::pmr::monotonic_buffer_resource arena;
  for (const job& work : make_schedule({&statement, 1}, memory_kind::device, &arena).jobs) {
    EXPECT_THAT(compile(kernel_source(work, make_plan(work)), architecture),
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
