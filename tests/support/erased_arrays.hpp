// Arrays of run-time rank, made through the library's core.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <complex>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <vector>

#include "indexed/late_indices.hpp"
#include "support/kernel_cases.hpp"
#include "support/spaces.hpp"

/// While one exists, arrays are reached as indirect views are: from another address, by a step that
/// only the kernel adds. Their steps keep more or less of that address's alignment.
class displacing_scope {
 public:
  explicit displacing_scope(nd::detail::node_ptr one) : one_(std::move(one)) { current = this; }
  displacing_scope(const displacing_scope&) = delete;
  displacing_scope& operator=(const displacing_scope&) = delete;
  ~displacing_scope() { current = nullptr; }

  /// In elements.
  static std::int64_t next_step() {
    constexpr std::array<std::int64_t, 5> steps = {32, 1, 32, -3, 2};
    return current == nullptr ? 0 : steps.at(current->arrays_++ % steps.size());
  }

  static nd::detail::array_ref displaced(nd::detail::array_ref array, std::int64_t step) {
    using namespace nd::detail;
    if (step == 0) return array;
    const late_index index = {{current->one_, memory_kind::device}, 2, step * size_of(array.type)};
    array.data = static_cast<std::byte*>(array.data) - index.step;
    array.displacement = displacement_node({&index, 1});
    return array;
  }

 private:
  static inline displacing_scope* current = nullptr;

  nd::detail::node_ptr one_;
  std::size_t arrays_ = 0;
};

inline nd::detail::node_ptr one_on_gpu() {
  return nd::detail::access::node(nd::device_ndarray<std::int64_t, 0>(1));
}

template <class T>
class erased_array {
 public:
  /// Holds no memory, but has an aligned address: enough to plan with.
  erased_array(int_list shape, const arrangement& how, std::intptr_t address)
      : shape_(std::move(shape)), placed_(place(shape_, how)) {
    buffer_ = reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
    if (how.is_borrowed) {
      borrow(how.offset, placed_.buffer_size, nullptr);
    } else {
      borrow(0, (placed_.buffer_size + 15) / 16 * 16, nullptr);
    }
  }

  /// A copy of `contents`, the whole buffer, in device or host memory. A borrowed array ends with
  /// its allocation, so that a sanitizer sees any access beyond it.
  erased_array(int_list shape, const arrangement& how, const std::vector<T>& contents,
               nd::detail::memory_kind kind)
      : shape_(std::move(shape)), placed_(place(shape_, how)), kind_(kind) {
    if (how.is_borrowed) {
      std::shared_ptr<void> block = exact_block();
      buffer_ = static_cast<T*>(block.get());
      borrow(how.offset, placed_.buffer_size, std::move(block));
    } else {
      const auto block = nd::detail::allocate(
          kind, nd::detail::dense_layout({&placed_.buffer_size, 1}), nd::detail::dtype_of<T>);
      owner_ = block.owner;
      buffer_ = static_cast<T*>(block.data);
    }
    restore(contents);
  }

  /// Other elements of the buffer. It borrows from both arguments.
  nd::detail::array_ref view(const int_list& shape, const placed_array& at) const {
    return displacing_scope::displaced(
        {&owner_, buffer_ + at.first, nd::detail::dtype_of<T>, shape, at.strides}, step_);
  }
  nd::detail::array_ref ref() const { return view(shape_, placed_); }
  nd::detail::node_ptr node() const { return nd::detail::array_node(ref()); }

  void restore(const std::vector<T>& contents) const { copy(buffer_, contents.data()); }

  std::vector<T> contents() const {
    std::vector<T> values(placed_.buffer_size);
    copy(values.data(), buffer_);
    return values;
  }

 private:
  static void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
  }
  bool is_on_gpu() const { return kind_ == nd::detail::memory_kind::device; }
  std::size_t bytes() const { return placed_.buffer_size * sizeof(T); }

  std::shared_ptr<void> exact_block() const {
    if (!is_on_gpu()) return std::shared_ptr<T[]>(new T[placed_.buffer_size]);
    void* block = nullptr;
    check(cudaMalloc(&block, bytes()));
    return {block, cudaFree};
  }

  void borrow(std::int64_t begin, std::int64_t end, std::shared_ptr<void> block) {
    owner_ =
        nd::detail::borrow(kind_, buffer_ + begin, nd::detail::dense_layout(int_list{end - begin}),
                           nd::detail::dtype_of<T>, std::move(block));
  }

  void copy(T* to, const T* from) const {
    if (is_on_gpu()) {
      check(cudaMemcpy(to, from, bytes(), cudaMemcpyDefault));
    } else {
      std::copy_n(from, placed_.buffer_size, to);
    }
  }

  int_list shape_;
  placed_array placed_;
  nd::detail::memory_kind kind_ = nd::detail::memory_kind::host;
  nd::detail::storage_ptr owner_;
  T* buffer_ = nullptr;
  std::int64_t step_ = displacing_scope::next_step();
};

/// Calls `visit(In{}, Out{})` with types of the case's item sizes.
template <class Case, class Visit>
void with_types(const Case& each, Visit visit) {
  switch (100 * each.input_size + each.output_size) {
    case 101:
      return visit(std::uint8_t{}, std::uint8_t{});
    case 104:
      return visit(std::uint8_t{}, float{});
    case 202:
      return visit(std::uint16_t{}, std::uint16_t{});
    case 404:
      return visit(float{}, float{});
    case 802:
      return visit(std::uint64_t{}, std::uint16_t{});
    case 808:
      return visit(double{}, double{});
    default:
      return visit(std::complex<double>{}, std::complex<double>{});
  }
}

template <class In, class Out>
nd::detail::assignment sum_into(const erased_array<Out>& output, const erased_array<In>& first,
                                const erased_array<In>& second) {
  using namespace nd::detail;
  using in = kernel_t<In>;
  return {output.ref(), operation_node(operation_for<ops::add, kernel_t<Out>, in, in>, first.node(),
                                       second.node())};
}
