// Random transforms between random layouts, with cuFFT and with its emulation.
#include <algorithm>
#include <random>
#include <span>

#include "base/text.hpp"
#include "fft/emulated_cufft.hpp"
#include "layout/strides.hpp"
#include "support/spaces.hpp"

namespace {

using namespace nd::detail;

nd::fft::int_list list_of(const integers& v) {
  return v.size() == 1   ? nd::fft::int_list(v[0])
         : v.size() == 2 ? nd::fft::int_list(v[0], v[1])
                         : nd::fft::int_list(v[0], v[1], v[2]);
}

/// The source and the destination are views of one block, so every stray write shows.
class random_transform {
 public:
  explicit random_transform(unsigned seed) : random_(seed) {
    kind_ = static_cast<fft_kind>(pick(0, 3));
    scaling_ = static_cast<nd::fft::norm>(pick(0, 2));
    is_double_ = one_in(3);
    const dtype real = is_double_ ? dtype::float64 : dtype::float32;
    const dtype complex = is_double_ ? dtype::complex128 : dtype::complex64;
    source_type_ = kind_ == fft_kind::real_forward ? real : complex;
    destination_type_ = kind_ == fft_kind::real_inverse ? real : complex;

    choose_axes();
    problem_ = check_fft(kind_, {"fftn", 0, list_of(lengths_), list_of(axes_), scaling_}, shape_);
    source_ = random_layout(shape_, true);
    destination_ = random_layout(problem_.output.extents(), false);
    if (one_in(5) && source_type_ == destination_type_ &&
        std::ranges::equal(shape_, destination_.extents())) {
      source_ = destination_;
    } else if (!one_in(5)) {
      destination_.offset += 2 * end_of(source_);
    }
  }

  void check(bool is_on_gpu) {
    SCOPED_TRACE(text("kind ", static_cast<int>(kind_), ", ", source_type_, " shape ",
                      source_.extents(), ", axes ", int_span(axes_), ", s ", int_span(lengths_),
                      ", strides ", source_.steps(), " + ", source_.offset, " to ",
                      destination_.steps(), " + ", destination_.offset));
    const std::int64_t size = std::max(end_of(source_), end_of(destination_)) + 4;
    auto before = nd::host_ndarray<std::complex<double>, 1>::from_shape({size});
    std::uniform_real_distribution<double> values(-1, 1);
    for (std::int64_t i = 0; i < size * (is_double_ ? 2 : 4); ++i) {
      store(before.data(), is_double_ ? dtype::float64 : dtype::float32, i, values(random_));
    }
    const exact_array expected = expected_fft(
        kind_, {shape_, gather(before.data(), source_type_, source_)}, axes_, lengths_, scaling_);
    ASSERT_TRUE(std::ranges::equal(expected.shape, destination_.extents()));

    auto after = before;
    if (is_on_gpu) {
      auto block = nd::to_device(before);
      run_fft(problem_, part(access::ref(block), destination_type_, destination_),
              array_node(part(access::ref(block), source_type_, source_)));
      nd::copy(after, block);
    } else {
      emulated_cufft engine(kind_);
      run_fft_on(engine, memory_kind::host, problem_,
                 part(access::ref(after), destination_type_, destination_),
                 array_node(part(access::ref(after), source_type_, source_)));
    }
    EXPECT_LT(error_of(gather(after.data(), destination_type_, destination_), expected.values),
              tolerance_for(is_double_));
    for (std::int64_t i = 0; i < std::ssize(expected.values); ++i) {
      const std::int64_t offset = offset_at(destination_, i);
      store(after.data(), destination_type_, offset,
            load(before.data(), destination_type_, offset));
    }
    EXPECT_TRUE(std::ranges::equal(std::as_bytes(std::span(after.data(), size)),
                                   std::as_bytes(std::span(before.data(), size))))
        << "something else was written";
  }

 private:
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % (high - low + 1));
  }
  bool one_in(int count) { return pick(1, count) == 1; }

  void choose_axes() {
    shape_.resize(pick(1, 4));
    for (std::int64_t& extent : shape_) extent = pick(1, shape_.size() > 2 ? 5 : 18);
    axes_.resize(shape_.size());
    std::iota(axes_.begin(), axes_.end(), 0);
    if (one_in(2)) std::ranges::shuffle(axes_, random_);
    axes_.erase(axes_.begin(), axes_.end() - pick(1, std::min<int>(std::ssize(axes_), 3)));
    for (const std::int64_t axis : axes_) lengths_.push_back(shape_[axis]);
    if (kind_ == fft_kind::real_inverse) shape_[axes_.back()] = lengths_.back() / 2 + 1;
    for (std::int64_t& length : lengths_) {
      if (one_in(5)) length = pick(1, 8);
    }
  }

  /// Mostly strides that cuFFT could take, since the others all end in one copy.
  layout random_layout(int_span shape, bool may_repeat) {
    layout elements(shape, shape);
    integers fastest_first(shape.size());
    std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
    if (one_in(3)) std::ranges::shuffle(fastest_first, random_);
    std::int64_t stride = one_in(5) ? pick(2, 3) : 1;
    for (const std::int64_t axis : fastest_first) {
      elements.strides[axis] = one_in(20) ? -stride : stride;
      if (may_repeat && one_in(15)) elements.strides[axis] = pick(0, 2);
      stride = stride * shape[axis] + (one_in(5) ? pick(1, 3) : 0);
    }
    elements.offset = (one_in(5) ? 5 : 4) - reach_of(shape, elements.strides).lowest;
    return elements;
  }

  static std::int64_t end_of(const layout& elements) {
    return elements.offset + reach_of(elements.extents(), elements.strides).highest + 1;
  }

  static array_ref part(const array_ref& block, dtype type, const layout& elements) {
    return {block.owner, static_cast<std::byte*>(block.data) + elements.offset * size_of(type),
            type, elements.extents(), elements.steps()};
  }

  static std::vector<exact> gather(const void* block, dtype type, const layout& elements) {
    std::vector<exact> values(element_count(elements.extents()));
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = load(block, type, offset_at(elements, i));
    }
    return values;
  }

  std::mt19937_64 random_;
  fft_kind kind_;
  nd::fft::norm scaling_;
  bool is_double_;
  dtype source_type_;
  dtype destination_type_;
  integers shape_;
  integers axes_;
  integers lengths_;
  fft_problem problem_;
  layout source_;
  layout destination_;
};

TEST(FftLayouts, MatchTheDefinitionUnderEmulation) {
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) random_transform(seed).check(false);
}

class FftLayoutsOnGpu : public OnGpu, public testing::WithParamInterface<unsigned> {};

TEST_P(FftLayoutsOnGpu, MatchTheDefinition) {
  constexpr unsigned cases = 60;
  for (unsigned i = 0; i < cases; ++i)
    EXPECT_NO_THROW(random_transform(GetParam() * cases + i).check(true));
}

INSTANTIATE_TEST_SUITE_P(Seeds, FftLayoutsOnGpu, testing::Range(0U, 16U));

}  // namespace
