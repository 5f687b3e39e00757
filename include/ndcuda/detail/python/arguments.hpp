// The array arguments of one call from Python.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "ndcuda/detail/python/producers.hpp"

namespace ndcuda::detail::python {

/// It lives in nanobind's cleanup list, and so ends after the result has been converted. It is
/// hidden because the nanobind types that it holds are.
class [[gnu::visibility("hidden")]] call_state {
 public:
  static call_state& in(nb::detail::cleanup_list& cleanup) {
    constexpr const char* name = "ndcuda.call";
    for (std::size_t i = 1; i < cleanup.size(); ++i) {  // entry 0 is `self`
      if (PyCapsule_IsValid(cleanup[i], name) != 0) {
        return *static_cast<call_state*>(PyCapsule_GetPointer(cleanup[i], name));
      }
    }
    auto state = std::make_unique<call_state>();
    nb::object capsule = checked(PyCapsule_New(state.get(), name, [](PyObject* self) {
      const nb::error_scope keep_pending_error;  // a producer's deleter may run Python code
      delete static_cast<call_state*>(PyCapsule_GetPointer(self, name));
      python_owners::release_waiting();
    }));
    cleanup.append(capsule.release().ptr());
    return *state.release();
  }

  /// Each object is taken once, however many overloads look at it.
  any_array take(nb::handle source) {
    for (const taken& each : taken_) {
      if (each.source.is(source)) return each.array;
    }
    return taken_.emplace_back(taken{nb::borrow(source), take_array(source, call_)}).array;
  }

  /// nanobind first tries without conversions only where it has alternatives.
  void note_attempt(bool may_convert) { has_alternatives_ = has_alternatives_ || !may_convert; }
  bool has_alternatives() const { return has_alternatives_; }

 private:
  struct taken {
    nb::object source;
    any_array array;
  };

  std::vector<taken> taken_;
  foreign_call call_;
  bool has_alternatives_ = false;
};

/// One array parameter.
///
/// A caster that declines can give no reason. So where no other overload could take the array, an
/// unsuitable one is accepted here, and `array()` throws the reason just before the call.
class array_argument {
 public:
  bool load(nb::handle source, std::uint32_t flags, nb::detail::cleanup_list* cleanup,
            const view_request* wanted) noexcept {
    refusal_.clear();
    call_state outside_any_call;
    call_state* state = &outside_any_call;
    try {
      if (!is_array(source)) return false;
      if (cleanup != nullptr) state = &call_state::in(*cleanup);
      state->note_attempt((flags & static_cast<std::uint32_t>(nb::detail::cast_flags::convert)) !=
                          0);
      array_ = state->take(source);
      if (wanted == nullptr || satisfies(array_, *wanted)) return true;
      refusal_ = describe_mismatch(array_, *wanted);
    } catch (const nb::python_error& problem) {
      refusal_ = nb::repr(problem.value()).c_str();
    } catch (const nb::cast_error&) {
      refusal_ = "its description holds something else where an integer belongs";
    } catch (const std::exception& problem) {
      refusal_ = problem.what();
    }
    refusal_ = "cannot use this " + std::string(nb::inst_name(source).c_str()) + ": " + refusal_;
    return !state->has_alternatives();
  }

  bool is_suitable() const noexcept { return refusal_.empty(); }

  const any_array& array() const {
    if (!is_suitable()) throw nb::type_error(refusal_.c_str());
    return array_;
  }

 private:
  any_array array_;
  std::string refusal_;
};

}  // namespace ndcuda::detail::python
