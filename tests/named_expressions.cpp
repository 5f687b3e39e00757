// An expression means the values that its operands had when it was written, or it is refused.
#include <barrier>
#include <thread>
#include <utility>

#include "ndcuda/dlpack.hpp"
#include "ndcuda/span.hpp"
#include "support/named.hpp"
#include "support/values.hpp"

namespace {

template <class Space>
using NamedExpressions = InSpace<Space>;
TYPED_TEST_SUITE(NamedExpressions, BothProcessors);

TYPED_TEST(NamedExpressions, FollowEveryKindOfWrite) {
  using array = nd::ndarray<int, 1, TypeParam>;
  using write = void (*)(array&);
  const std::pair<const char*, write> writes[] = {
      {"fill", [](array& a) { a.fill(1); }},
      {"expression", [](array& a) { a = a + 1; }},
      {"compound", [](array& a) { a += 1; }},
      {"braces", [](array& a) { a = {1, 2, 3}; }},
      {"view", [](array& a) { nd::view(a, 0) = 1; }},
      {"overlap", [](array& a) { a = nd::flip(a); }},
      {"copy", [](array& a) { nd::copy(a, nd::host_ndarray<int, 1>{7, 8, 9}); }},
      {"assign", [](array& a) { nd::assign(nd::outputs(a), 1); }},
      {"put", [](array& a) { nd::put(a, {1}, 9); }},
      {"scatter_add", [](array& a) { nd::scatter_add(a, {1, 1}, 9); }},
      {"mask", [](array& a) { nd::masked_view(a, a > 0) = 9; }},
      {"adapt", [](array& a) { nd::adapt<TypeParam>(a.data() + 1, {2}) = 9; }},
  };
  for (const auto& [name, write_to] : writes) {
    SCOPED_TRACE(name);
    auto a = counting<TypeParam>({3});
    const auto unused = a + 1;
    const auto used = a + 1;
    const auto total = nd::sum(a);
    nd::eval(used * total);
    write_to(a);
    EXPECT_TRUE(holds(unused, {1, 2, 3}));
    EXPECT_EQ(total.item(), 3);
    EXPECT_TRUE(is_stale(used));
  }
}

TYPED_TEST(NamedExpressions, SaveEveryKindOfOperand) {
  auto a = counting<TypeParam>({2, 2});
  auto places = array_of<TypeParam>({1, 0});
  const nd::expr<int, 2, TypeParam> bare = a;
  const auto materialised = nd::flatten(nd::transpose(a + 1));
  const auto taken = nd::take(a, places, 0);
  const auto rolled = nd::roll(a * 2, 1, 1);
  const auto running = nd::cumsum(a, 1);
  const auto backwards = nd::flip(nd::flatten(a)) + 0;
  const auto guarded = nd::where(places > 0, nd::take(nd::flatten(a), places * 3), -1);
  a = 7;
  places = 0;
  EXPECT_TRUE(holds(bare, {0, 1, 2, 3}));
  EXPECT_TRUE(holds(materialised, {1, 3, 2, 4}));
  EXPECT_TRUE(holds(taken, {2, 3, 0, 1}));
  EXPECT_TRUE(holds(rolled, {2, 0, 6, 4}));
  EXPECT_TRUE(holds(running, {0, 1, 2, 5}));
  EXPECT_TRUE(holds(backwards, {3, 2, 1, 0}));
  EXPECT_TRUE(holds(guarded, {3, -1}));
}

TYPED_TEST(NamedExpressions, IgnoreWritesToOtherElements) {
  auto a = counting<TypeParam>({3, 3});
  const auto unused = nd::view(a, 0, nd::range(0, 2)) * 2;
  const auto used = nd::view(a, nd::range(0, 2), 1) * 2;
  nd::eval(used);
  EXPECT_TRUE(is_fused([&] { nd::view(a, 2) = 0; }));
  EXPECT_TRUE(is_fused([&] { nd::view(a, nd::all(), 2) = 0; }));
  nd::copy(nd::view(a, 2), counting<nd::space::host>({3}));
  EXPECT_TRUE(holds(unused, {0, 2}));
  EXPECT_TRUE(holds(used, {2, 8}));
}

TYPED_TEST(NamedExpressions, CostNothingOnceTheyAreUsed) {
  auto u = counting<TypeParam>({4});
  const auto doubled = u * 2;
  const auto du = doubled + 1;
  EXPECT_TRUE(is_fused([&] { u += du; }));
  EXPECT_TRUE(is_stale(du));
  EXPECT_TRUE(is_stale(doubled));
  EXPECT_TRUE(holds(u, {1, 4, 7, 10}));
}

TYPED_TEST(NamedExpressions, AreUsedByTheirSlices) {
  auto a = counting<TypeParam>({2, 2});
  const auto places = array_of<TypeParam>({1, 0});
  const auto whole = a + 1;
  const auto second = nd::view(whole, 1);
  nd::eval(nd::flip(nd::view(whole * 2, 0)));
  EXPECT_TRUE(is_fused([&] { nd::view(a, 0) = 9; }));
  nd::view(a, 1) = 9;
  EXPECT_TRUE(is_stale(whole));
  EXPECT_TRUE(holds(second, {3, 4}));

  const auto taken = nd::take(a + 1, places, 0);
  nd::eval(nd::where(a > 0, taken, 0) / 3);
  EXPECT_TRUE(is_fused([&] { a = 0; }));
}

TEST(NamedExpressionsOnHost, NoTemporaryIsSavedHoweverItIsRewritten) {
  using matrix = nd::expr<double, 2, nd::space::host>;
  using function = matrix (*)(const matrix&);
  const std::pair<const char*, function> functions[] = {
      {"transpose", [](const matrix& e) -> matrix { return nd::transpose(e); }},
      {"reshape",
       [](const matrix& e) -> matrix {
         return nd::reshape_view(nd::flatten(nd::flip(e)), {4, 4});
       }},
      {"roll", [](const matrix& e) -> matrix { return nd::roll(e, 1); }},
      {"take",
       [](const matrix& e) -> matrix { return nd::take(e, nd::cast<int>(nd::view(e, 0)) % 4, 0); }},
      {"pad",
       [](const matrix& e) -> matrix {
         return nd::pad(nd::view(e, nd::range(0, 2), nd::range(0, 2)), 1);
       }},
      {"concatenate",
       [](const matrix& e) -> matrix {
         return nd::concatenate(
             std::tuple(nd::view(e, nd::range(0, 1)), nd::view(e, nd::range(0, 3))), 0);
       }},
      {"convolve",
       [](const matrix& e) -> matrix {
         return nd::convolve(e, nd::ones<double>({3, 3}), nd::convolve_mode::same());
       }},
      {"where",
       [](const matrix& e) -> matrix {
         return nd::where(nd::eye<int>(4), nd::take(e, nd::arange(4), 0), 0);
       }},
      {"softmax", [](const matrix& e) -> matrix { return nd::softmax(nd::cumsum(e, 0), 1); }},
  };
  for (const auto& [name, apply] : functions) {
    auto a = counting<nd::space::host, double>({4, 4});
    const int planned = std::stoi(nd::explain(a, apply(a + 1)));
    EXPECT_EQ(launches_of([&] { a = apply(a + 1); }), planned) << name;
  }
}

TYPED_TEST(NamedExpressions, AreSavedBeforeAWritableExport) {
  auto a = counting<TypeParam>({3});
  const auto unused = a + 1;
  EXPECT_EQ(launches_of([&] { nd::to_dlpack(std::as_const(a)); }), 0);
  EXPECT_EQ(launches_of([&] { nd::to_dlpack(a); }), 1);
  EXPECT_TRUE(is_fused([&] { a = 0; }));
  EXPECT_TRUE(holds(unused, {1, 2, 3}));
}

TYPED_TEST(NamedExpressions, StandardiseAsInNumPy) {
  nd::ndarray<double, 2, TypeParam> a = {{1, 10}, {3, 30}};
  const auto m = nd::mean(a, {0});
  const auto sd = nd::stddev(a, {0});
  a -= m;
  a /= sd;
  EXPECT_TRUE(holds(a, {-1, -1, 1, 1}));
  EXPECT_TRUE(holds(m, {2, 20}));
  EXPECT_TRUE(holds(sd, {1, 10}));
}

TYPED_TEST(NamedExpressions, ANamedReductionKeepsItsResultWhenItIsUsed) {
  auto a = counting<TypeParam>({40, 40});
  auto out = nd::eval(a);
  auto number = nd::eval(nd::sum(a));
  const auto alone = nd::sum(a);
  const auto rows = nd::amax(a, 1);
  const auto spread = nd::variance(nd::view(a, 0), {0}, 1);
  EXPECT_EQ(launches_of([&] { number = alone; }), launches_of([&] { number = nd::sum(a); }));
  EXPECT_EQ(launches_of([&] { out = a - nd::expand_dims(rows, 1); }),
            launches_of([&] { out = a - nd::amax(a, 1, nd::keep_dims); }));
  const auto scaled = nd::expand_dims(rows, 1) + alone;
  for (int use = 0; use < 2; ++use) EXPECT_TRUE(is_fused([&] { out = a * 0 + scaled; }));
  EXPECT_EQ(nd::view(out, 1, 0).item(), 79 + 1599 * 800);
  const double before = spread.item();
  EXPECT_TRUE(is_fused([&] { a = 0; }));
  EXPECT_EQ(alone.item(), 1599 * 800);
  EXPECT_EQ(nd::view(rows, 1).item(), 79);
  EXPECT_EQ(spread.item(), before);
}

TYPED_TEST(NamedExpressions, ALargeReductionWaitsForAWrite) {
  auto a = counting<TypeParam>({2000, 3});
  auto out = nd::eval(nd::amax(a, 1));
  const auto largest = nd::amax(a, 1);
  EXPECT_EQ(cost_of([&] { out = largest; }).bytes_in_use, 0);
  a = 0;
  EXPECT_TRUE(holds(largest, values_of(out)));
}

TYPED_TEST(NamedExpressions, ATemporaryReductionKeepsNothing) {
  auto a = counting<TypeParam, float>({40, 40});
  const auto weights = nd::softmax(a, 1);
  EXPECT_EQ(cost_of([&] { a = weights; }).bytes_in_use, 0);
  EXPECT_TRUE(is_stale(weights));

  const auto centred = a - nd::mean(a, 1, nd::keep_dims);
  const int planned = std::stoi(nd::explain(a, centred));
  const nd::statistics cost = cost_of([&] { a = centred; });
  EXPECT_EQ(cost.launches, planned);
  EXPECT_EQ(cost.bytes_in_use, 0);
  EXPECT_EQ(launches_of([&] { a -= nd::mean(a, 1, nd::keep_dims); }), planned);
}

TYPED_TEST(NamedExpressions, SaveTheSmallerOfResultAndOperandsUntilTheyGo) {
  auto a = counting<TypeParam>({1000});
  const std::int64_t before = nd::stats().bytes_in_use;
  {
    const auto pairs = nd::expand_dims(a, 1) - a;
    const auto shifted = nd::view(a, nd::range(1, 1000)) + nd::view(a, nd::range(0, 999));
    const auto last = nd::amax(a);
    const nd::statistics cost = cost_of([&] { a = 0; });
    EXPECT_LE(cost.bytes_in_use, 2 * 4000 + 4);
    EXPECT_EQ(nd::view(pairs, 900, 1).item(), 899);
    EXPECT_EQ(nd::view(shifted, 998).item(), 1997);
    EXPECT_EQ(last.item(), 999);
  }
  EXPECT_EQ(nd::stats().bytes_in_use, before);
}

TYPED_TEST(NamedExpressions, ShareOneCopyOfAnOperand) {
  auto a = counting<TypeParam>({3});
  std::vector<nd::expr<int, 1, TypeParam>> multiples;
  for (int factor = 1; factor <= 50; ++factor) multiples.push_back(a * factor);
  EXPECT_EQ(launches_of([&] { a = 0; }), 2);
  EXPECT_TRUE(holds(multiples.back(), {0, 50, 100}));
}

TYPED_TEST(NamedExpressions, DoNotPileUpSavesInALoop) {
  auto row = counting<TypeParam>({100});
  const auto matrix = counting<TypeParam>({3, 100});
  nd::expr<int, 2, TypeParam> total = matrix;
  const nd::statistics cost = cost_of([&] {
    for (int step = 0; step < 40; ++step) {
      total = total + row;
      row += 1;
    }
  });
  EXPECT_LE(cost.bytes_in_use, 3 * 1200);
  EXPECT_EQ(nd::view(total, 2, 7).item(), 207 + 40 * 7 + 780);
}

TYPED_TEST(NamedExpressions, DoNotPileUpSavesOfManyOperands) {
  std::vector terms(12, counting<TypeParam>({100}));
  nd::expr<int, 1, TypeParam> total = terms[0] * 0;
  for (const auto& term : terms) total = total + term;
  const nd::statistics cost = cost_of([&] {
    for (auto& term : terms) term = 0;
  });
  EXPECT_LE(cost.bytes_in_use, 3 * 400);
  EXPECT_EQ(nd::view(total, 7).item(), 12 * 7);
}

TEST(NamedExpressionsOnHost, DoNotPileUpKeptResultsInALoop) {
  auto a = counting<nd::space::host>({4});
  nd::expr<std::int64_t, 0, nd::space::host> total = nd::sum(a);
  const nd::statistics cost = cost_of([&] {
    for (int step = 0; step < 1000; ++step) {
      const auto least = nd::amin(a);
      total = total + least;
      a += least * 0 + 1;
    }
  });
  EXPECT_LE(cost.bytes_in_use, 2000);
  EXPECT_EQ(total.item(), 6 + 999 * 500);
}

TEST(NamedExpressionsOnHost, DoNotPileUpTheSourcesOfTakesInALoop) {
  auto a = counting<nd::space::host>({1000});
  const auto places = array_of<nd::space::host>({1, 2});
  nd::expr<int, 1, nd::space::host> total = nd::take(a, places);
  const nd::statistics cost = cost_of([&] {
    for (int step = 0; step < 200; ++step) {
      a += 1;
      total = total + nd::take(a, places);
    }
  });
  EXPECT_LE(cost.bytes_in_use, 64 * 4000);
  EXPECT_TRUE(holds(total, {201 + 20'100, 402 + 20'100}));
}

TYPED_TEST(NamedExpressions, AReductionOfSavedValuesKeepsItsResult) {
  auto a = counting<TypeParam>({40, 40});
  auto out = nd::eval(a);
  const auto doubled = a * 2;
  a = 0;
  const auto largest = nd::amax(doubled);
  out = a + largest;
  EXPECT_TRUE(is_fused([&] { out += largest; }));
  EXPECT_EQ(nd::view(out, 0, 0).item(), 4 * 1599);
}

TYPED_TEST(NamedExpressions, ABadIndexIsReportedByTheUseAndNotByTheSave) {
  auto a = counting<TypeParam>({100});
  const auto outside = nd::take(a, array_of<TypeParam>({100}));
  a = 0;
  EXPECT_EQ(nd::sum(a).item(), 0);
  EXPECT_TRUE(throws<nd::index_error>([&] { nd::to_host(outside); }));
}

TYPED_TEST(NamedExpressions, StalenessIsSeenByEveryKindOfUse) {
  auto a = counting<TypeParam>({2, 2});
  auto out = counting<TypeParam>({2, 2});
  const auto earlier = a + 1;
  const nd::expr<int, 2, TypeParam> bare = a;
  nd::to_host(earlier);
  nd::to_host(bare);
  a = 5;
  const auto later = nd::flatten(nd::transpose(earlier));
  EXPECT_TRUE(is_stale(bare));
  EXPECT_TRUE(is_stale(later));
  EXPECT_TRUE(is_stale((a + 1) * earlier));
  EXPECT_TRUE(is_stale(nd::sum(nd::roll(earlier, 1, 0))));
  EXPECT_TRUE(throws<nd::stale_error>([&] { out += earlier; }, {"int32", "(2, 2)"}));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::assign(nd::outputs(out, a), 0, earlier); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::put(out, {0, 1}, earlier, 0); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::explain(out, earlier); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::to_host(bare); }));
  EXPECT_TRUE(throws<nd::stale_error>([&] { nd::view(bare, 0, 0).item(); }));
  EXPECT_TRUE(holds(out, {0, 1, 2, 3}));
}

TYPED_TEST(NamedExpressions, MayOverwriteTheirOperandOnce) {
  auto a = counting<TypeParam>({3});
  const auto next = a + 1;
  a = next;
  EXPECT_TRUE(throws<nd::stale_error>([&] { a = next; }));
  EXPECT_TRUE(holds(a, {1, 2, 3}));
}

TYPED_TEST(NamedExpressions, FollowTheStorageThroughSwap) {
  auto a = counting<TypeParam>({3});
  auto b = counting<TypeParam>({3});
  const auto earlier = a + 1;
  swap(a, b);
  EXPECT_TRUE(is_fused([&] { a = 9; }));
  EXPECT_TRUE(holds(earlier, {1, 2, 3}));
  b = 9;
  EXPECT_TRUE(is_stale(earlier));
}

TYPED_TEST(NamedExpressions, ARefusedStatementNeitherWritesNorUses) {
  auto a = counting<TypeParam>({3});
  const auto used = a + 1;
  const auto unused = a + 2;
  nd::eval(used);
  auto longer = counting<TypeParam>({4});
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(longer, unused); }));
  EXPECT_TRUE(mentions(nd::explain(a, unused), {"1 kernel"}));
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::copy(a, longer); }));
  EXPECT_TRUE(holds(used, {1, 2, 3}));
  a = 0;
  EXPECT_TRUE(holds(unused, {2, 3, 4}));
}

TYPED_TEST(NamedExpressions, AreNeverViewsOrLikeForms) {
  auto a = counting<TypeParam>({3});
  const auto reversed = nd::flip(a);
  const auto ones = nd::ones_like(a);
  EXPECT_TRUE(is_fused([&] { a += 1; }));
  EXPECT_TRUE(holds(reversed, {3, 2, 1}));
  EXPECT_TRUE(holds(ones, {1, 1, 1}));
}

TEST(NamedExpressionsOnHost, MayBeVeryDeep) {
  auto a = counting<nd::space::host>({2});
  const auto ones = nd::eval(nd::ones_like(a));
  nd::expr<int, 1, nd::space::host> total = a;
  for (int step = 0; step < 20'000; ++step) total = nd::maximum(total, total) + ones;
  a = 9;
  EXPECT_TRUE(holds(total, {20'000, 20'001}));
}

template <class Space>
using NamedElements = InSpace<Space>;
using ReachableSpaces = testing::Types<nd::space::host, nd::space::pinned, nd::space::managed>;
TYPED_TEST_SUITE(NamedElements, ReachableSpaces);

TYPED_TEST(NamedElements, AccessSavesWhatOutlivesAWrite) {
  using array = nd::ndarray<int, 1, TypeParam>;
  using write = void (*)(array&);
  const std::pair<const char*, write> writes[] = {
      {"call", [](array& a) { a(1) = 9; }},
      {"at", [](array& a) { nd::flip(a).at(1) = 9; }},
      {"iterator", [](array& a) { std::fill(a.begin(), a.end(), 9); }},
      {"span", [](array& a) { nd::as_span(a)[1] = 9; }},
      {"adapt", [](array& a) { nd::adapt<TypeParam>(a.data(), {3})(1) = 9; }},
  };
  for (const auto& [name, write_to] : writes) {
    SCOPED_TRACE(name);
    auto a = counting<TypeParam>({3});
    const auto used = a + 1;
    nd::eval(used);
    EXPECT_EQ(launches_of([&] { EXPECT_EQ(a(1), 1); }), 0);
    const auto unused = used * 2;
    const auto total = nd::sum(a);
    EXPECT_EQ(total.item(), 3);
    write_to(a);
    EXPECT_TRUE(holds(unused, {2, 4, 6}));
    EXPECT_EQ(total.item(), 3);
    EXPECT_EQ(nd::view(used, 1).item(), 10);
  }
}

TYPED_TEST(NamedElements, ReadOnlyAccessSavesNothing) {
  auto a = counting<TypeParam>({3});
  const auto unused = a + 1;
  const auto& read_only = a;
  const auto read = [&] {
    EXPECT_EQ(read_only(1) + read_only.at(1) + *read_only.begin() + *nd::flip(a).cbegin(), 4);
    EXPECT_EQ(nd::as_span(read_only)[2], 2);
  };
  EXPECT_EQ(launches_of(read), 0);
  EXPECT_TRUE(holds(unused, {1, 2, 3}));
}

TEST(NamedExpressionsOnHost, CannotSeeARawPointerSoOnlyAKeptResultStays) {
  auto a = counting<nd::space::host>({3});
  const auto next = a + 1;
  const auto total = nd::sum(a);
  EXPECT_TRUE(holds(next * total, {3, 6, 9}));
  std::fill_n(a.data(), 3, 7);
  EXPECT_TRUE(holds(next, {8, 8, 8}));
  EXPECT_EQ(total.item(), 3);
}

TEST(NamedExpressionsOnHost, ASaveReadsNoBorrowedMemoryThatIsNotWritten) {
  auto a = counting<nd::space::host>({100});
  std::vector<int> borrowed(100, 1);
  const auto total = nd::sum(a * nd::adapt<nd::space::host>(borrowed.data(), {100}));
  a = 0;
  std::ranges::fill(borrowed, 2);  // it could as well have been freed
  EXPECT_EQ(total.item(), 9900);
}

TEST(NamedExpressionsOnHost, ThreadsMayWriteTheirOwnRowsAtOnce) {
  constexpr int threads = 4;
  constexpr int rounds = 300;
  auto a = counting<nd::space::host>({threads, 50});
  auto b = nd::eval(a);
  nd::expr<int, 2, nd::space::host> both = a + b;
  nd::expr<std::int64_t, 0, nd::space::host> total = nd::sum(a);
  numbers expected = values_of(a + b);
  std::int64_t expected_total = nd::sum(a).item();
  std::barrier turn(threads, [&]() noexcept {
    EXPECT_TRUE(holds(both, expected));
    EXPECT_EQ(total.item(), expected_total);
    both = a + b;
    total = nd::sum(a);
    expected = values_of(a + b);
    expected_total = nd::sum(a).item();
  });
  std::vector<std::jthread> writers;
  writers.reserve(threads);
  for (int row = 0; row < threads; ++row) {
    writers.emplace_back([&, row] {
      auto& own = row % 2 == 0 ? a : b;
      for (int round = 0; round < rounds; ++round) {
        if ((round + row) % 3 == 0) {
          own(row, 7) += 1;
        } else {
          nd::view(own, row) += 1;
        }
        turn.arrive_and_wait();
      }
    });
  }
}

}  // namespace
