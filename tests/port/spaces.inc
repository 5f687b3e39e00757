// The cases of spaces.cpp. Calls are unqualified, so none may find the core's function as well.

template <class E>
constexpr bool is_in_own_space = std::is_same_v<typename E::space_type, array_space>;

TEST_F(SUITE, GeneratorsAndFilesAreInItsSpace) {
  const xarray<int> a = arange(6);
  static_assert(is_in_own_space<decltype(zeros<int>(a.shape()))>);
  static_assert(is_in_own_space<decltype(eye(2))>);
  static_assert(is_in_own_space<decltype(empty<int>({2}))>);
  static_assert(is_in_own_space<decltype(random::randn<float>({2}))>);
  static_assert(std::is_same_v<decltype(eval(linspace(0., 1.))), xtensor<double, 1>>);
  static_assert(is_in_own_space<decltype(broadcast(1.5, {2}))>);
  static_assert(is_in_own_space<decltype(broadcast(1.5, a.shape()))>);
  EXPECT_TRUE(holds(broadcast(broadcast(1.5, {1}), {2}), {1.5, 1.5}));
  EXPECT_TRUE(holds(a + ones<int>(a.shape()), {1, 2, 3, 4, 5, 6}));

  std::istringstream file(dump_npy(a));
  const auto loaded = load_npy<int>(file);
  static_assert(std::is_same_v<decltype(loaded), const xarray<int>>);
  EXPECT_TRUE(holds(loaded, {0, 1, 2, 3, 4, 5}));
}

TEST_F(SUITE, ReductionsGiveWhatXtensorGives) {
  const xarray<int> a = {{1, 5, 2}, {7, 3, 4}};
  const bool truths[] = {all(a > 0), !any(a > 7), allclose(a, a + 1e-9)};
  EXPECT_TRUE(truths[0] && truths[1] && truths[2]);
  EXPECT_TRUE(holds(sum(a, {0}, keep_dims | evaluation_strategy::immediate), {{8, 8, 6}}));
  EXPECT_TRUE(holds(argmax(a, 1), {1, 0}));
  EXPECT_TRUE(holds(variance(view(a, all(), 0), 1), 18));
  EXPECT_DOUBLE_EQ(stddev(xarray<int>{1, 3, 5}, 1).item(), 2);
}

TEST_F(SUITE, WhatXtensorComputesAtOnceIsAnArray) {
  xarray<int> a = {1, 2, 3};
  const auto running = cumsum(a);
  const auto rolled = roll(a, 1);
  auto blank = zeros_like(a);
  a += 10;
  view(blank, 0) = 7;
  EXPECT_TRUE(holds(running, {1, 3, 6}));
  EXPECT_TRUE(holds(rolled, {3, 1, 2}));
  EXPECT_TRUE(holds(blank, {7, 0, 0}));
}

TEST_F(SUITE, FilterIsAView) {
  xarray<int> a = {{1, 5, 2}, {7, 3, 4}};
  auto large = filter(a, a > 3);
  large -= 4;
  large *= 10;
  EXPECT_TRUE(holds(a, {{1, 10, 2}, {30, 3, 0}}));
  EXPECT_EQ(nonzero(a > 9), (std::vector<std::vector<std::size_t>>{{0, 1}, {1, 0}}));
}

TEST_F(SUITE, SeedsRepeatTheNumbers) {
  random::seed(4);
  const xarray<double> first = random::rand<double>({8});
  const xarray<double> second = random::rand<double>({8});
  std::mt19937 same(4);
  EXPECT_TRUE(all(equal(first, random::rand<double>({8}, 0, 1, same))));
  EXPECT_FALSE(any(equal(first, second)));
}
