// Searches for the fastest variant of a kernel. See docs/tuning.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iostream>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ndcuda/kernel.hpp"
#include "ndcuda/math.hpp"
#include "ndcuda/operators.hpp"
#include "ndcuda/reductions.hpp"
#include "ndcuda/timing.hpp"
#include "ndcuda/tuning_table.hpp"

namespace ndcuda {

/// A name, and the values to try for it.
struct tuning_parameter {
  std::string name;
  std::vector<std::int64_t> values;
};

/// What `tune` searches, and how. `config` and `reference` are required.
struct tuning_options {
  std::vector<tuning_parameter> defines{};  ///< Macros for the source, and for the kernel's name.
  /// Parameters that only `config` uses, such as a block size. They need no new compilation.
  std::vector<tuning_parameter> parameters{};
  std::function<bool(const tuning_variant&)> restriction{};  ///< Whether to try a variant.
  std::function<launch_config(const tuning_variant&)> config{};
  /// Called with each program after it has compiled, to set its symbols.
  std::function<void(const program&)> set_up{};
  /// Writes the right results into the arrays that the kernel writes. No callback may rebind an
  /// argument, as `out = to_device(x)` does: use `copy(out, x)`.
  std::function<void()> reference{};
  double rtol = 1e-5;  ///< As in `allclose`, but NaN matches NaN, and integers must be equal.
  double atol = 1e-8;
  program_options compilation{};
  timing_options timing{};
  std::ostream* progress = &std::clog;  ///< Gets a line for each variant. It may be null.
  /// If set, a matching search in this file is used, and a new one is saved to it.
  std::filesystem::path file{};
  std::string problem{};  ///< Tells apart saved searches that differ only in scalar arguments.
};

/// The winner of a search, and how the others did.
template <class Signature>
struct tuning_result {
  prepared_call<Signature> best;  ///< With the configuration that it was timed with.
  kernel<Signature> best_kernel;
  tuning_table table;
  bool was_loaded = false;  ///< From `tuning_options::file`, with no search.
};

namespace detail {

/// An array that the tuned kernel writes.
struct tuned_output {
  int position;
  std::function<void()> restore;
  std::function<void()> keep_as_expected;
  std::function<std::int64_t()> count_wrong;
};

/// An argument of `tune`. A view stands for an array, so that no callback can free its storage.
template <class A>
struct held_argument {
  explicit held_argument(A& argument) : value(argument) {}
  bool was_rebound() const { return false; }

  A& value;
};

template <stored A>
struct held_argument<A> {
  explicit held_argument(A& argument) : original(argument), value(argument) {}
  bool was_rebound() const {
    return original.data() != value.data() || original.shape() != value.shape() ||
           original.strides() != value.strides();
  }

  A& original;
  decltype(ndview(std::declval<A&>())) value;
};

struct tuned_arrays {
  std::vector<tuned_output> outputs;
  std::function<int()> find_rebound;  ///< Gives the position of such an argument, or 0.
};

struct tuned_choice {
  tuning_table table;
  launch_config config;
  std::optional<untyped_kernel> code;
  bool was_loaded = false;
};

tuned_choice run_search(const std::string& source, const std::string& name,
                        std::span<const declared_parameter> parameters,
                        const tuning_options& options, const kernel_arguments& arguments,
                        const tuned_arrays& arrays);

template <class T, std::size_t N, class Space>
tuned_output watch_output(const ndview<T, N, Space>& output, int position, double rtol,
                          double atol) {
  using snapshot = device_ndarray<T, N>;
  const auto initial = std::make_shared<snapshot>(to_device(output));
  const auto expected = std::make_shared<snapshot>();
  const auto count_wrong = [=]() -> std::int64_t {
    const snapshot found = to_device(output);
    const snapshot& wanted = *expected;
    if constexpr (std::is_integral_v<T>) {
      return ndcuda::count_nonzero(found != wanted).item();
    } else {
      return ndcuda::count_nonzero(!ndcuda::isclose(found, wanted, rtol, atol, true)).item();
    }
  };
  return {position, [=] { ndcuda::copy(output, *initial); }, [=] { *expected = to_device(output); },
          count_wrong};
}

template <class Signature>
struct tuner;

template <class... Parameters>
struct tuner<void(Parameters...)> {
  using signature = void(Parameters...);

  template <class... Arguments>
  static tuning_result<signature> run(const std::string& source, const std::string& name,
                                      const tuning_options& options,
                                      held_argument<Arguments>... held) {
    const auto find_rebound = [&] {
      int position = 0;
      return ((++position, held.was_rebound()) || ...) ? position : 0;
    };
    tuned_choice choice;
    const auto search = [&](const kernel_arguments& all) {
      std::vector<tuned_output> outputs;
      int position = 0;
      const auto watch = [&]<class P, class A>(std::type_identity<P>, A& argument) {
        ++position;
        if constexpr (stored<A> && !passed<P>::declared.code.is_const) {
          outputs.push_back(watch_output(ndview(argument), position, options.rtol, options.atol));
        }
      };
      (watch(std::type_identity<Parameters>(), held.value), ...);
      choice = run_search(source, name, declared_list<Parameters...>, options, all,
                          {std::move(outputs), find_rebound});
    };
    with_arguments<Parameters...>(search, held.value...);
    const kernel<signature> best(*choice.code);
    return {best.prepare(choice.config), best, std::move(choice.table), choice.was_loaded};
  }
};

}  // namespace detail

/// Compiles, checks and times each variant of the kernel `name` in `source`, with these arguments.
/// Afterwards the arrays hold what they held before. Throws `error` if no variant works.
template <class Signature, class... Arguments>
tuning_result<Signature> tune(const std::string& source, const std::string& name,
                              const tuning_options& options, Arguments&&... arguments) {
  return detail::tuner<Signature>::run(
      source, name, options,
      detail::held_argument<std::remove_reference_t<Arguments>>(arguments)...);
}

}  // namespace ndcuda
