// Takes an array from a Python object, by DLPack or else by the CUDA array interface.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ndcuda/detail/python/array_object.hpp"
#include "ndcuda/detail/python/owners.hpp"
#include "ndcuda/error.hpp"

namespace ndcuda::detail::python {

inline bool is_own_array(nb::handle source) { return Py_TYPE(source.ptr()) == array_type(); }

inline bool is_array(nb::handle source) {
  // A class has its instances' attributes, but is no array.
  return !source.is_type() && (nb::hasattr(source, "__dlpack__") ||
                               nb::hasattr(source.type(), "__cuda_array_interface__") ||
                               nb::hasattr(source, "__cuda_array_interface__"));
}

/// Whether the object is an instance of that class. A library that is not loaded stays so.
inline bool is_instance_of(nb::handle source, const char* library, const char* type) {
  const nb::handle loaded = PyDict_GetItemString(PyImport_GetModuleDict(), library);
  if (!loaded.is_valid() || !nb::hasattr(loaded, type)) return false;
  return PyObject_IsInstance(source.ptr(), nb::getattr(loaded, type).ptr()) == 1;
}

inline nb::object item_or_none(nb::handle fields, const char* key) {
  return fields.attr("get")(key);
}

inline maybe_stream interface_stream(nb::handle fields) {
  const nb::object stream = item_or_none(fields, "stream");
  if (stream.is_none()) return std::nullopt;
  const auto number = nb::cast<std::intptr_t>(stream);
  if (number <= 0) {
    throw interop_error(
        "__cuda_array_interface__: expected None, 1, 2 or a stream's handle, but got stream " +
        std::to_string(number));
  }
  return numbered_stream(number);
}

/// The stream that the producer's next work will go to, which `__dlpack__` does not tell.
inline maybe_stream producer_stream(nb::handle source, tensor_place place) {
  const nb::object table = nb::getattr(source.type(), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(table.ptr(), abi_exchange_table::capsule_name) != 0) {
    const auto* const functions = static_cast<const abi_exchange_table*>(
        PyCapsule_GetPointer(table.ptr(), abi_exchange_table::capsule_name));
    if (functions->version.major == 1) {
      void* stream = nullptr;
      if (functions->current_work_stream(dl::cuda, place.device_id, &stream) != 0) {
        throw nb::python_error();
      }
      return static_cast<CUstream_st*>(stream);
    }
  }
  // A PyTorch without that table names no stream in its array interface either.
  if (is_instance_of(source, "torch", "Tensor")) {
    const nb::object stream =
        nb::module_::import_("torch.cuda").attr("current_stream")(place.device_id);
    return numbered_stream(nb::cast<std::intptr_t>(stream.attr("cuda_stream")));
  }
  const nb::object fields = nb::getattr(source, "__cuda_array_interface__", nb::none());
  return fields.is_none() ? std::nullopt : interface_stream(fields);
}

inline nb::object request_capsule(nb::handle source, maybe_stream consumer) {
  nb::dict arguments;
  if (consumer) arguments["stream"] = stream_number(*consumer);
  try {
    return source.attr("__dlpack__")(nb::arg("max_version") = nb::make_tuple(1, 0),
                                     nb::arg("copy") = false, **arguments);
  } catch (const nb::python_error& problem) {
    if (!problem.matches(PyExc_TypeError)) throw;
  }
  return source.attr("__dlpack__")(**arguments);  // a producer from before DLPack 1.0
}

/// A producer takes a stream only for the current GPU, of which PyTorch keeps a record of its own.
inline nb::object request_capsule_on(int gpu, nb::handle source, maybe_stream consumer) {
  const device_scope on_gpu{device(gpu)};
  if (!is_instance_of(source, "torch", "Tensor")) return request_capsule(source, consumer);
  const nb::object scope = nb::module_::import_("torch.cuda").attr("device")(gpu);
  scope.attr("__enter__")();
  const auto leave = [&] { scope.attr("__exit__")(nb::none(), nb::none(), nb::none()); };
  nb::object capsule;
  try {
    capsule = request_capsule(source, consumer);
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return capsule;
}

template <class Managed>
any_array consume_capsule(nb::handle capsule, maybe_stream ready_on) {
  void* const tensor = PyCapsule_GetPointer(capsule.ptr(), Managed::capsule_name);
  PyCapsule_SetName(capsule.ptr(), Managed::used_capsule_name);
  return import_managed(static_cast<Managed*>(tensor), {.ready_on = ready_on}, [](Managed* used) {
    python_owners::release(used,
                           [](void* owner) { tensor_deleter()(static_cast<Managed*>(owner)); });
  });
}

inline any_array take_by_dlpack(nb::handle source, foreign_call& call) {
  const tensor_place place = place_in(source.attr("__dlpack_device__")());
  const memory_kind space = space_at(place);
  // NumPy can hold managed memory, but takes no stream.
  const bool has_streams = runs_on_gpu(space) && !is_instance_of(source, "numpy", "ndarray");
  const maybe_stream producer = has_streams ? producer_stream(source, place) : std::nullopt;
  maybe_stream ready_on;
  if (has_streams) {
    ready_on = call.enter(space == memory_kind::device ? place.device_id : -1, producer);
  }

  const nb::object capsule = space == memory_kind::device && device::count() > 1
                                 ? request_capsule_on(place.device_id, source, ready_on)
                                 : request_capsule(source, ready_on);
  any_array array;
  if (PyCapsule_IsValid(capsule.ptr(), abi_versioned::capsule_name) != 0) {
    array = consume_capsule<abi_versioned>(capsule, ready_on);
  } else if (PyCapsule_IsValid(capsule.ptr(), abi_legacy::capsule_name) != 0) {
    array = consume_capsule<abi_legacy>(capsule, ready_on);
  } else {
    throw interop_error("__dlpack__: expected an unused DLPack capsule, but got " +
                        std::string(nb::repr(capsule).c_str()));
  }
  // JAX's arrays are immutable, which its capsules do not say.
  if (is_instance_of(source, "jax", "Array")) array.is_read_only = true;
  call.admit(array, producer);
  return array;
}

/// A reference that any thread may drop, even after Python has shut down.
inline std::shared_ptr<const void> shared_reference(nb::handle source) {
  return {source.inc_ref().ptr(), [](PyObject* object) {
            python_owners::release(object, [](void* owner) {
              if (Py_IsInitialized() == 0) return;
              // With subinterpreters, Python tells every thread that it holds the GIL.
              const PyGILState_STATE lock = PyGILState_Ensure();
              Py_DECREF(static_cast<PyObject*>(owner));
              PyGILState_Release(lock);
            });
          }};
}

inline std::vector<std::int64_t> integers_in(nb::handle sequence) {
  std::vector<std::int64_t> numbers;
  for (const nb::handle item : sequence) numbers.push_back(nb::cast<std::int64_t>(item));
  return numbers;
}

inline any_array take_by_interface(nb::handle source, foreign_call& call) {
  const nb::object given = source.attr("__cuda_array_interface__");
  if (!item_or_none(given, "mask").is_none()) {
    throw interop_error("__cuda_array_interface__: expected no mask, but got one");
  }
  const nb::object data = given["data"];
  const nb::object strides = item_or_none(given, "strides");
  const interface_fields fields = {
      .data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(data[0])),
      .is_read_only = static_cast<bool>(nb::bool_(nb::object(data[1]))),
      .type_code = nb::str(nb::object(given["typestr"])).c_str(),
      .shape = integers_in(nb::object(given["shape"])),
      .byte_strides = strides.is_none() ? std::nullopt : std::optional(integers_in(strides)),
      .producer = interface_stream(given)};
  any_array array = import_interface(fields, shared_reference(source));
  call.admit(array, fields.producer);
  return array;
}

/// Takes an object that `is_array`, and orders it within `call`.
inline any_array take_array(nb::handle source, foreign_call& call) {
  if (is_own_array(source)) {
    const any_array& array = state_of(source.ptr()).array;
    call.admit(array, std::nullopt);
    return array;
  }
  return nb::hasattr(source, "__dlpack__") ? take_by_dlpack(source, call)
                                           : take_by_interface(source, call);
}

}  // namespace ndcuda::detail::python
