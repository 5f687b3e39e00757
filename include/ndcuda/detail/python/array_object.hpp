// The Python object that a returned array becomes.
//
// It is a plain Python type of each extension's own. nanobind would share a bound class between
// extensions, and each of those has its own copy of ndcuda.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "ndcuda/detail/python/protocol.hpp"
#include "ndcuda/dtype.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail::python {

struct array_state {
  any_array array;
  /// Made when the raw pointer is first given out, since any stream may then be using it.
  std::unique_ptr<exported_array> loan = nullptr;
};

struct array_object {
  PyObject header;
  array_state* state;
};

inline array_state& state_of(PyObject* self) {
  return *reinterpret_cast<array_object*>(self)->state;
}

inline PyTypeObject* array_type();

inline nb::object make_array_object(any_array array) {
  array.elements = with_canonical_strides(array.elements);
  auto state = std::make_unique<array_state>(array_state{std::move(array)});
  nb::object result = checked(PyType_GenericAlloc(array_type(), 0));
  reinterpret_cast<array_object*>(result.ptr())->state = state.release();
  return result;
}

/// Runs `body` for Python's C API, which takes errors by a null result.
template <class Body>
PyObject* translating_errors(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (nb::python_error& problem) {
    problem.restore();
  } catch (const interop_error& problem) {
    PyErr_SetString(PyExc_BufferError, problem.what());
  } catch (const nb::cast_error&) {
    PyErr_SetString(PyExc_TypeError, "expected an integer, or a pair of integers");
  } catch (const std::exception& problem) {
    PyErr_SetString(PyExc_RuntimeError, problem.what());
  }
  return nullptr;
}

inline nb::object tuple_of(int_span numbers, std::int64_t factor = 1) {
  nb::list items;
  for (const std::int64_t number : numbers) items.append(number * factor);
  return checked(PyList_AsTuple(items.ptr()));
}

template <class Managed>
nb::object capsule_of(any_array array, const export_options& options) {
  auto tensor = export_managed<Managed>(std::move(array), options);
  nb::object capsule = checked(PyCapsule_New(tensor.get(), Managed::capsule_name, [](PyObject* c) {
    // A consumer that took the tensor has renamed the capsule.
    if (PyCapsule_IsValid(c, Managed::capsule_name) == 0) return;
    const nb::error_scope keep_pending_error;
    tensor_deleter()(static_cast<Managed*>(PyCapsule_GetPointer(c, Managed::capsule_name)));
  }));
  [[maybe_unused]] const Managed* const owned_by_capsule = tensor.release();
  return capsule;
}

inline export_options options_for_stream(const any_array& array, nb::handle given) {
  if (given.is_none() && array.space != memory_kind::device) return {};
  const auto number = given.is_none() ? stream_number(nullptr) : nb::cast<std::intptr_t>(given);
  if (number == 0 || number < -1) {
    throw interop_error(
        "__dlpack__: expected None, -1, 1, 2 or a stream's handle, but got stream " +
        std::to_string(number));
  }
  if (number == -1 || array.space == memory_kind::host) return {.is_unordered = number == -1};
  // The numbers 1 and 2 mean streams of the array's GPU.
  const device_scope on_gpu(runs_on_gpu(array.space) ? device(gpu_of(array)) : device::current());
  return {.consumer = stream::borrow(numbered_stream(number))};
}

/// Whether the memory already is what a consumer that asks for `space` needs.
inline bool passes_for(const any_array& array, memory_kind space) {
  return space == array.space || space == plain_space(array) ||
         (space == memory_kind::host && array.space == memory_kind::managed);
}

/// PyTorch aborts the process on a negative stride. The protocol does not name the consumer, but
/// its `from_dlpack` is Python code.
inline void check_consumer_takes_strides(const any_array& array) {
  const int_span strides = array.elements.steps();
  if (std::ranges::none_of(strides, [](std::int64_t stride) { return stride < 0; })) return;
  PyObject* const caller = PyEval_GetGlobals();
  const nb::handle name = caller == nullptr ? nullptr : PyDict_GetItemString(caller, "__name__");
  if (name.is_valid() && std::string_view(nb::str(name).c_str()).starts_with("torch.")) {
    throw interop_error(
        "__dlpack__: PyTorch cannot take negative strides; give it the array's copy()");
  }
}

inline nb::object to_capsule(any_array array, nb::handle stream, nb::handle max_version,
                             nb::handle wanted_place, nb::handle copy) {
  const bool must_copy = !copy.is_none() && static_cast<bool>(nb::bool_(copy));
  memory_kind space = must_copy ? plain_space(array) : array.space;
  if (!wanted_place.is_none()) space = space_at(place_in(wanted_place));

  const bool is_copy = must_copy || !passes_for(array, space);
  if (is_copy && !must_copy && !copy.is_none()) {
    throw interop_error("__dlpack__: dl_device needs a copy, but copy is False");
  }
  if (is_copy) array = packed_copy(array, space);
  check_consumer_takes_strides(array);
  array.space = space;
  if (!wanted_place.is_none() && place_in(wanted_place) != place_of(array)) {
    throw interop_error("__dlpack__: dl_device names another GPU than the array's");
  }

  export_options options = options_for_stream(array, stream);
  options.is_copy = is_copy;
  const bool is_versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  return is_versioned ? capsule_of<abi_versioned>(std::move(array), options)
                      : capsule_of<abi_legacy>(std::move(array), options);
}

inline PyObject* dlpack_method(PyObject* self, PyObject* positional, PyObject* named) noexcept {
  static const char* names[] = {"stream", "max_version", "dl_device", "copy", nullptr};
  PyObject* stream = Py_None;
  PyObject* max_version = Py_None;
  PyObject* place = Py_None;
  PyObject* copy = Py_None;
  if (PyArg_ParseTupleAndKeywords(positional, named, "|$OOOO:__dlpack__", const_cast<char**>(names),
                                  &stream, &max_version, &place, &copy) == 0) {
    return nullptr;
  }
  return translating_errors(
      [&] { return to_capsule(state_of(self).array, stream, max_version, place, copy); });
}

/// The first element's address. Device work is then ordered on the legacy stream.
inline std::uintptr_t lend_pointer(array_state& state) {
  const any_array& array = state.array;
  if (!state.loan) {
    state.loan = std::make_unique<exported_array>(array, export_options{.is_unordered = true});
  }
  if (runs_on_gpu(array.space)) {
    order_before(array, nullptr, allowed_use(array));
  } else {
    wait_for_cpu(array.ref(), allowed_use(array));
  }
  return element_count(array.elements.extents()) == 0
             ? 0
             : reinterpret_cast<std::uintptr_t>(array.data);
}

/// The two array interfaces differ only in the stream. Consumers probe for them with `hasattr`.
inline nb::object array_interface(array_state& state, bool is_for_cuda) {
  const any_array& array = state.array;
  const std::string code = interface_code(array.type);
  const bool is_reachable =
      is_for_cuda ? runs_on_gpu(array.space) : array.space != memory_kind::device;
  if (code.empty() || !is_reachable) {
    PyErr_SetString(PyExc_AttributeError, code.empty()
                                              ? "array interfaces have no bfloat16: use __dlpack__"
                                              : "this interface cannot reach the array's memory");
    throw nb::python_error();
  }
  if (!is_for_cuda) wait_for_cpu(array.ref(), allowed_use(array));
  nb::dict fields;
  fields["version"] = 3;
  fields["typestr"] = code.c_str();
  fields["shape"] = tuple_of(array.elements.extents());
  fields["strides"] = is_contiguous(array.elements, order::row_major)
                          ? nb::object(nb::none())
                          : tuple_of(array.elements.steps(), size_of(array.type));
  fields["data"] = nb::make_tuple(lend_pointer(state), array.is_read_only);
  if (is_for_cuda) fields["stream"] = stream_number(nullptr);
  return fields;
}

/// NumPy calls this where there is no array interface, and would otherwise wrap the object itself.
inline PyObject* numpy_method(PyObject* self, PyObject* positional, PyObject* named) noexcept {
  if (!nb::hasattr(self, "__array_interface__")) {
    PyErr_SetString(PyExc_TypeError,
                    state_of(self).array.type == dtype::bfloat16
                        ? "NumPy has no bfloat16: cast the array first"
                        : "NumPy cannot reach device memory: numpy.from_dlpack(a, device='cpu') "
                          "copies it");
    return nullptr;
  }
  return translating_errors([&] {
    const nb::object convert = nb::module_::import_("numpy").attr("asarray");
    const nb::object arguments =
        checked(PySequence_Concat(nb::make_tuple(nb::handle(self)).ptr(), positional));
    return checked(PyObject_Call(convert.ptr(), arguments.ptr(), named));
  });
}

inline const char* space_name(memory_kind space) {
  return std::array{"device", "host", "pinned", "managed"}[static_cast<std::size_t>(space)];
}

inline nb::object representation(array_state& state) {
  const any_array& array = state.array;
  return nb::str("ndcuda.Array(shape={}, dtype={}, space={})")
      .format(tuple_of(array.elements.extents()), name_of(array.type).c_str(),
              space_name(array.space));
}

/// A function of the state alone, as a property, a method without arguments or a slot.
template <class Read, class... Unused>
auto reading(Read) {
  return +[](PyObject* self, Unused...) noexcept {
    return translating_errors([self]() -> nb::object { return Read()(state_of(self)); });
  };
}

template <class Read>
PyGetSetDef property(const char* name, const char* doc, Read read) {
  return {name, reading<Read, void*>(read), nullptr, doc, nullptr};
}

template <class Read>
PyMethodDef method(const char* name, const char* doc, Read read) {
  return {name, reading<Read, PyObject*>(read), METH_NOARGS, doc};
}

inline PyMethodDef method_with_keywords(const char* name, PyCFunctionWithKeywords call) {
  // Python wants every method as this one type; the flags say what it really is.
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
          METH_VARARGS | METH_KEYWORDS, nullptr};
}

inline PyGetSetDef* array_properties() {
  static PyGetSetDef table[] = {
      property("shape", "The extents.",
               [](array_state& s) { return tuple_of(s.array.elements.extents()); }),
      property(
          "strides", "The strides, in bytes.",
          [](array_state& s) { return tuple_of(s.array.elements.steps(), size_of(s.array.type)); }),
      property("ndim", "The rank.", [](array_state& s) { return nb::int_(s.array.elements.rank); }),
      property("dtype", "NumPy's name for the element type.",
               [](array_state& s) { return nb::str(name_of(s.array.type).c_str()); }),
      property("space", "'device', 'host', 'pinned' or 'managed'.",
               [](array_state& s) { return nb::str(space_name(s.array.space)); }),
      property("readonly", "Whether the elements are const.",
               [](array_state& s) { return nb::bool_(s.array.is_read_only); }),
      property("ptr", "The first element's address, ready on the legacy stream.",
               [](array_state& s) { return nb::int_(lend_pointer(s)); }),
      property("__cuda_array_interface__", nullptr,
               [](array_state& s) { return array_interface(s, true); }),
      property("__array_interface__", nullptr,
               [](array_state& s) { return array_interface(s, false); }),
      {}};
  return table;
}

inline PyMethodDef* array_methods() {
  static PyMethodDef table[] = {
      method_with_keywords("__dlpack__", &dlpack_method),
      method_with_keywords("__array__", &numpy_method),
      method("__dlpack_device__", nullptr,
             [](array_state& s) {
               const tensor_place place = place_of(s.array);
               return nb::make_tuple(place.device_type, place.device_id);
             }),
      method("copy", "A writable row-major copy in device or host memory.",
             [](array_state& s) {
               return make_array_object(packed_copy(s.array, plain_space(s.array)));
             }),
      {}};
  return table;
}

inline void free_array_object(PyObject* self) noexcept {
  PyTypeObject* const type = Py_TYPE(self);
  {
    const nb::error_scope keep_pending_error;  // a producer's deleter may run Python code
    delete &state_of(self);
  }
  PyObject_Free(self);
  Py_DECREF(type);
}

inline PyTypeObject* array_type() {
  // Not a guarded static: making the type can release the GIL, and a second thread would deadlock.
  static std::atomic<PyObject*> type = nullptr;
  if (type.load() == nullptr) {
    PyType_Slot slots[] = {
        {Py_tp_dealloc, reinterpret_cast<void*>(&free_array_object)},
        {Py_tp_repr,
         reinterpret_cast<void*>(reading([](array_state& s) { return representation(s); }))},
        {Py_tp_getset, array_properties()},
        {Py_tp_methods, array_methods()},
        {Py_tp_doc, const_cast<char*>("An array from C++. Pass it to a library's from_dlpack.")},
        {}};
    PyType_Spec spec = {"ndcuda.Array", sizeof(array_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    nb::object made = checked(PyType_FromSpec(&spec));
    PyObject* absent = nullptr;
    if (type.compare_exchange_strong(absent, made.ptr())) made.release();
  }
  return reinterpret_cast<PyTypeObject*>(type.load());
}

}  // namespace ndcuda::detail::python
