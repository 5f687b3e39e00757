// Each of the GPU's ways to sort, whichever would be chosen for the job.
#include "samples.hpp"
#include "sort/rows.hpp"

namespace {

namespace detail = nd::detail;
using std::int64_t;

struct method {
  const char* name;
  void (*queue)(const detail::sort_job&, detail::scratch_parts&, cudaStream_t);
  int64_t (*longest)(const detail::sort_job&);
};

constexpr method methods[] = {
    {"network", detail::queue_network_sort, detail::longest_for_network},
    {"block radix", detail::queue_block_radix_sort, detail::longest_for_block_radix},
    {"radix", detail::queue_radix_sort, detail::longest_for_radix},
    {"merge", detail::queue_merge_sort, detail::longest_for_radix}};

void run(const method& way, const detail::sort_job& job) {
  detail::scratch_parts measured;
  way.queue(job, measured, nullptr);
  nd::device_ndarray<std::uint8_t, 1> block = nd::full({measured.bytes()}, 255);
  detail::scratch_parts scratch = detail::scratch_parts::within(block.data());
  nd::synchronize();
  way.queue(job, scratch, nullptr);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

template <class T>
void expect_each_method_stable(int64_t rows, int64_t length) {
  const auto input = nd::to_device(samples<T>(rows, length));
  const numbers given = values_of(input);
  const int64_t few = length / 3 + 1;
  const auto rising = stable_order(given, length, length);
  const auto largest = stable_order(given, length, few, true);
  const auto check = [&](const method& way, int64_t kept, bool wants_values, bool wants_indices) {
    SCOPED_TRACE(testing::Message() << way.name << ' ' << rows << " x " << length << ", " << kept);
    auto values = nd::device_ndarray<T, 2>::from_shape({rows, kept});
    auto indices = nd::device_ndarray<int64_t, 2>::from_shape({rows, kept});
    const bool is_descending = wants_values && wants_indices;
    const detail::sort_job job = {.format = detail::format_of(nd::dtype_of<T>, is_descending),
                                  .rows = rows,
                                  .length = length,
                                  .kept = kept,
                                  .input = input.data(),
                                  .values = wants_values ? values.data() : nullptr,
                                  .indices = wants_indices ? indices.data() : nullptr};
    if (length > way.longest(job)) return;
    run(way, job);
    const auto& order = is_descending ? largest : rising;
    EXPECT_TRUE(!wants_indices || holds(indices, as_numbers(order)));
    EXPECT_TRUE(!wants_values || are_taken(values_of(values), given, length, kept, order));
  };
  for (const method& way : methods) {
    check(way, length, true, false);
    check(way, length, false, true);
    check(way, few, true, true);
  }
}

template <class T>
using SortMethods = SortingIn<nd::space::device>;
using OneOfEachKind =
    testing::Types<std::int8_t, std::uint16_t, nd::half, int, float, std::uint64_t, double>;
TYPED_TEST_SUITE(SortMethods, OneOfEachKind);

TYPED_TEST(SortMethods, ShortRows) {
  for (const int64_t length : {1, 3, 12, 13, 24, 25, 32, 33, 100})
    expect_each_method_stable<TypeParam>(41, length);
}

TYPED_TEST(SortMethods, RowsThatFitABlock) {
  for (const int64_t length : {512, 1025, 4096, 4097, 16'384})
    expect_each_method_stable<TypeParam>(length < 4000 ? 5 : 2, length);
}

TYPED_TEST(SortMethods, RowsOfManyTiles) {
  expect_each_method_stable<TypeParam>(2, 32'768);
  expect_each_method_stable<TypeParam>(1, 50'001);
}

using SortedZeros = SortingIn<nd::space::device>;

TEST_F(SortedZeros, KeepTheirOrderWhenThereIsNothingElse) {
  for (const int64_t length : {7, 32, 4096, 8000}) {
    const auto i = nd::reshape_view(nd::arange<int64_t>(600 * length), {int64_t{600}, length});
    const nd::device_ndarray<float, 2> zeros = nd::where(i * i % 7 < 2, -0.0F, 0.0F);
    EXPECT_TRUE(nd::all(1 / nd::sort(zeros) == 1 / zeros).item()) << length;
  }
}

}  // namespace
