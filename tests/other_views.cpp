// any_view, and the views of the standard library and of CCCL.
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ndcuda/any_view.hpp"
#include "ndcuda/mdspan.hpp"
#include "ndcuda/span.hpp"
#include "support/delays.hpp"
#include "support/effects.hpp"
#include "support/values.hpp"

namespace {

using nd::space::device, nd::space::host;
using int_list = std::vector<std::int64_t>;

template <class Space>
using AnyViewIn = InSpace<Space>;
TYPED_TEST_SUITE(AnyViewIn, AllSpaces);

TYPED_TEST(AnyViewIn, DescribesAndKeepsWhatItViews) {
  constexpr bool is_on_gpu = nd::detail::gpu_space<TypeParam>;
  auto a = counting<TypeParam>({2, 3});
  const int* const first = a.data() + 2;
  const nd::any_view erased = nd::flip(a, 1);
  a = nd::ndarray<int, 2, TypeParam>();

  EXPECT_EQ(erased.data(), first);
  EXPECT_EQ(int_list(erased.shape().begin(), erased.shape().end()), (int_list{2, 3}));
  EXPECT_EQ(int_list(erased.strides().begin(), erased.strides().end()), (int_list{3, -1}));
  EXPECT_EQ((int_list{erased.shape(-1), erased.size(), erased.item_size()}), (int_list{3, 6, 4}));
  EXPECT_EQ(erased.dtype(), nd::dtype::int32);
  EXPECT_EQ(erased.device(), is_on_gpu ? 0 : -1);
  EXPECT_EQ(erased.is_device_accessible(), is_on_gpu);
  EXPECT_EQ((erased.is<int, 2, device>()), is_on_gpu);
  EXPECT_EQ((erased.is<const int, 2, host>()), !is_on_gpu);
  EXPECT_FALSE(erased.readonly() || erased.is_contiguous());
  EXPECT_TRUE(holds(erased.as<int, 2, TypeParam>(), {2, 1, 0, 5, 4, 3}));
}

TYPED_TEST(AnyViewIn, VisitRunsOnTheRightProcessorAndWritesThrough) {
  auto a = counting<TypeParam>({3});
  const bool ran_on_gpu = nd::any_view(a).visit<int>(nd::ranks<1>, []<class View>(View typed) {
    typed += 1;
    return std::is_same_v<typename View::space_type, device>;
  });
  EXPECT_EQ(ran_on_gpu, nd::detail::gpu_space<TypeParam>);
  EXPECT_TRUE(holds(a, {1, 2, 3}));
}

TEST(AnyView, VisitPicksTheTypeAndRank) {
  const auto label = []<class View>(const View&) {
    return nd::name_of(nd::dtype_of<typename View::value_type>) + "/" + std::to_string(View::rank);
  };
  nd::any_view erased = counting<host, double>({2, 2});
  EXPECT_EQ((erased.visit<float, double, int>(nd::ranks<1, 2, 3>, label)), "float64/2");
  EXPECT_TRUE(throws<nd::interop_error>(
      [&] { erased.visit<float, int>(nd::ranks<2>, label); },
      {"visit: expected float32 or int32 of rank 2", "got float64 of rank 2"}));
  EXPECT_TRUE(throws<nd::interop_error>([&] { erased.visit<double>(nd::ranks<0, 1, 3>, label); },
                                        {"rank 0, 1 or 3", "shape (2, 2)"}));
  erased = counting<host, nd::bfloat16>({2});
  EXPECT_EQ(erased.visit(nd::ranks<1>, label), "bfloat16/1");
}

TEST(AnyView, VisitPicksTheConstTypeForReadOnlyElements) {
  const auto is_const = [](const auto& typed) { return nd::any_view(typed).readonly(); };
  auto a = counting<host>({2});
  const nd::any_view constant = std::as_const(a);
  EXPECT_FALSE((nd::any_view(a).visit<int, const int>(nd::ranks<1>, is_const)));
  EXPECT_TRUE((constant.visit<int, float, const int>(nd::ranks<1>, is_const)));
  EXPECT_TRUE(throws<nd::interop_error>(
      [&] { constant.visit<int, const float>(nd::ranks<1>, is_const); }, {"writable int32"}));
}

TEST(AnyView, GivesViewsOfRunTimeRank) {
  nd::host_ndarray<int> a = counting<host>({2, 1, 2});
  const nd::any_view erased = a;
  erased.visit<float, int>([](auto typed) { typed *= 2; });
  EXPECT_TRUE(holds(erased.as<int, nd::dynamic_rank, host>(), {2, 1, 2}, {0, 2, 4, 6}));
  EXPECT_FALSE(erased.is<int>());
  EXPECT_TRUE(throws<nd::interop_error>([&] { erased.visit<float>([](const auto&) {}); },
                                        {"expected float32, but got int32"}));
}

TEST(AnyView, ConversionsAreChecked) {
  const auto a = counting<host>({2, 3});
  const nd::any_view erased = a;
  using nd::interop_error;
  EXPECT_TRUE(erased.readonly());
  EXPECT_TRUE(throws<interop_error>([&] { erased.as<int, 2, host>(); }, {"writable", "read-only"}));
  EXPECT_TRUE(throws<interop_error>([&] { erased.writable_data(); }, {"writable", "read-only"}));
  EXPECT_TRUE(
      throws<interop_error>([&] { erased.as<const float, 2, host>(); }, {"float32", "int32"}));
  EXPECT_TRUE(
      throws<interop_error>([&] { erased.as<const int, 1, host>(); }, {"rank 1", "rank 2"}));
  EXPECT_TRUE(throws<interop_error>([&] { erased.as<const int, 2, nd::space::pinned>(); },
                                    {"pinned memory", "host memory"}));
  EXPECT_TRUE(throws<nd::index_error>([&] { erased.shape(2); }));
  EXPECT_EQ(nd::any_view().size(), 0);
  EXPECT_TRUE(throws<nd::memory_error>([] { nd::any_view().as<bool, 0, host>(); }, {"no storage"}));
}

TEST(Span, VectorsAndSpansAreViewedInPlace) {
  std::vector values = {1, 2, 3, 4};
  nd::from_span(std::span(values).subspan(1, 2)) = 0;
  EXPECT_EQ(values, (std::vector{1, 0, 0, 4}));
  static_assert(std::is_same_v<decltype(nd::from_vector(std::as_const(values))),
                               nd::host_view<const int, 1>>);
  const int* const first = values.data();
  EXPECT_EQ(nd::from_vector(values).data(), first);
  const auto owning = nd::from_vector(std::move(values));
  values = {9, 9, 9, 9};
  EXPECT_EQ(owning.data(), first);
  EXPECT_TRUE(holds(owning, {1, 0, 0, 4}));
  EXPECT_EQ(nd::from_vector(std::vector<int>()).size(), 0);
}

using VectorAllocators = OnGpu;

TEST_F(VectorAllocators, EveryViewOfPinnedElementsWaits) {
  rehearsed([] {
    std::vector<int, nd::pinned_allocator<int>> values(4);
    static_assert(std::is_same_v<decltype(nd::from_vector(values)), nd::pinned_view<int, 1>>);
    const auto download = [&](int value) {
      const auto source = filled(value);
      delay();
      nd::copy_async(nd::from_vector(values), source);
    };
    download(1);
    EXPECT_EQ(nd::from_vector(values)(0), 1);
    download(2);
    EXPECT_EQ(nd::from_span(std::span(values))(0), 2);
    download(3);
    EXPECT_EQ(nd::from_vector(std::move(values))(0), 3);
  });
}

TEST_F(VectorAllocators, EveryViewOfManagedElementsWaits) {
  rehearsed([] {
    std::vector<int, nd::managed_allocator<int>> values(4);
    static_assert(std::is_same_v<decltype(nd::from_vector(values)), nd::managed_view<int, 1>>);
    const auto fill = [&](int value) {
      delay();
      nd::from_span<device>(std::span(values)) = value;
    };
    fill(1);
    EXPECT_EQ(nd::from_vector(values)(0), 1);
    fill(2);
    EXPECT_EQ(nd::from_span(std::span(values))(0), 2);
  });
}

TEST(Span, OnlyPackedElementsMakeASpan) {
  auto a = counting<host>({2, 3});
  nd::as_span(nd::view(a, 1))[2] = 7;
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 7}));
  EXPECT_EQ(nd::as_span(a).size(), 6U);
  EXPECT_TRUE(throws<nd::interop_error>([&] { nd::as_span(nd::transpose(a)); },
                                        {"as_span", "packed", "strides (1, 3)"}));
}

template <class Space>
using ToVector = InSpace<Space>;
TYPED_TEST_SUITE(ToVector, BothProcessors);

TYPED_TEST(ToVector, TakesARunTimeRank) {
  const nd::ndarray<int, nd::dynamic_rank, TypeParam> a = counting<TypeParam>({2, 2});
  EXPECT_EQ(nd::to_vector(nd::transpose(a)), (std::vector{0, 2, 1, 3}));
}

TYPED_TEST(ToVector, GivesRowMajorValues) {
  const auto a = counting<TypeParam>({2, 2});
  EXPECT_EQ(nd::to_vector(nd::transpose(a) + 1), (std::vector{1, 3, 2, 4}));
  EXPECT_EQ(nd::to_vector(a > 2), (std::vector{false, false, false, true}));
  EXPECT_EQ(nd::to_vector(nd::view(a, 1, 1)), std::vector{3});
  EXPECT_TRUE(nd::to_vector(nd::view(a, nd::range(0, 0))).empty());
}

TEST(Mdspan, IndexesTheSameElements) {
  auto a = counting<host>({3, 4});
  const auto strided = nd::to_mdspan(nd::view(nd::transpose(a), nd::range(1, 4, 2)));
  EXPECT_EQ((int_list{strided.extent(0), strided.extent(1), strided(1, 2)}), (int_list{2, 3, 11}));
  EXPECT_EQ(nd::to_mdspan<cuda::std::layout_right>(std::as_const(a))(1, 2), 6);
  EXPECT_EQ(nd::to_mdspan<cuda::std::layout_left>(nd::transpose(a))(1, 2), 9);
  EXPECT_EQ(nd::to_mdspan(nd::view(a, 2, 1))(), 9);
  EXPECT_EQ(nd::to_mdspan(nd::view(a, nd::newaxis(), 2))(0, 3), 11);
  EXPECT_TRUE(nd::to_mdspan(nd::view(a, nd::range(0, 0))).empty());
  EXPECT_TRUE(holds(nd::from_mdspan<host>(strided), {2, 3}, {1, 5, 9, 3, 7, 11}));
}

TEST(Mdspan, ARunTimeRankIsGivenAndChecked) {
  nd::host_ndarray<int> a = counting<host>({2, 3});
  EXPECT_EQ(nd::to_mdspan<2>(a)(1, 2), 5);
  EXPECT_TRUE(throws<nd::shape_error>([&] { nd::to_mdspan<1>(a); }, {"to_mdspan", "(2, 3)"}));
}

TEST(Mdspan, StaticExtentsAndRankZeroAreViewed) {
  int values[] = {0, 1, 2, 3, 4, 5};
  using columns = cuda::std::mdspan<int, cuda::std::extents<int, 2, 3>, cuda::std::layout_left>;
  EXPECT_TRUE(holds(nd::from_mdspan<host>(columns(values)), {2, 3}, {0, 2, 4, 1, 3, 5}));
  using one = cuda::std::mdspan<const int, cuda::std::extents<int>>;
  EXPECT_EQ(nd::from_mdspan<host>(one(values + 4)).item(), 4);
}

TEST(Mdspan, StridesThatTheLayoutCannotHoldAreRefused) {
  auto a = counting<host>({3, 4});
  using nd::interop_error;
  EXPECT_TRUE(
      throws<interop_error>([&] { nd::to_mdspan(nd::flip(a, 1)); }, {"positive", "(4, -1)"}));
  EXPECT_TRUE(
      throws<interop_error>([&] { nd::to_mdspan(nd::broadcast(a, {2, 3, 4})); }, {"(0, 4, 1)"}));
  EXPECT_TRUE(
      throws<interop_error>([&] { nd::to_mdspan<cuda::std::layout_left>(a); }, {"column-major"}));
}

}  // namespace
