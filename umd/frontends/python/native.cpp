// SPDX-License-Identifier: MIT
// vnpu._native: the C++ API as it is, with addresses as integers. The package's Python checks
// arguments and knows NumPy. This is one file because pybind11 is slow to compile.
#include <dlfcn.h>

#include <pybind11/stl.h>

#include <vnpu/graph.hpp>

#include "interpreter.h"

namespace vnpu::python {
namespace {

using namespace py::literals;
using Address = uintptr_t;
using Extents = std::array<uint32_t, 3>;
using Shape = std::vector<int64_t>;
using Unlocked = py::call_guard<WithoutGil>;

using PyContext = Owned<Context>;  // its object is borrowed
using PyAllocation = Owned<Buffer<>>;
using PyStream = Owned<Stream>;
using PyEvent = Owned<Event>;
using PyModule = Owned<Module>;
using PyExecutable = Owned<Executable>;

void* pointer(Address address) {
    return reinterpret_cast<void*>(address);
}

template <typename Create>
auto create_in(const PyContext& owner, Create create) {
    auto object = without_gil(create);
    return std::make_unique<Owned<decltype(object)>>(owner.context, std::move(object));
}

void raise_in_python(std::exception_ptr exception) {
    try {
        std::rethrow_exception(std::move(exception));
    } catch (const Error& error) {
        const py::object make = py::module_::import("vnpu._errors").attr("from_status");
        const py::object raised = make(vnpu_status_name(error.status()), text(error.what()));
        PyErr_SetObject(py::type::handle_of(raised).ptr(), raised.ptr());
    }
}

py::dict describe_device(uint32_t index) {
    const Device device = Device::at(index);
    const vnpu_device_properties properties = device.properties();
    py::list extensions;
    for (const char* name : device.extensions()) {
        extensions.append(name);
    }
    return py::dict("name"_a = text(properties.name), "generation"_a = properties.generation,
                    "pci_address"_a = text(properties.pci_address),
                    "firmware_version"_a = text(properties.firmware_version),
                    "tile_count"_a = properties.tile_count,
                    "max_threads_per_block"_a = properties.max_threads_per_block,
                    "memory_size"_a = properties.memory_size,
                    "scratchpad_size"_a = properties.scratchpad_size,
                    "extensions"_a = py::tuple(extensions));
}

void bind_devices(py::module_& module) {
    module.def("device_count", &Device::count, Unlocked());
    module.def("describe_device", &describe_device);
    module.def(
        "available_memory", [](uint32_t index) { return Device::at(index).available_memory(); },
        Unlocked());

    py::class_<PyContext>(module, "Context")
        .def(py::init([](uint32_t device, uint64_t memory_limit, uint64_t time_limit_ns) {
            const auto context = without_gil([&] {
                return std::make_shared<const Context>(
                    Device::at(device), vnpu_context_desc{.memory_limit = memory_limit,
                                                          .time_limit_ns = time_limit_ns});
            });
            return std::make_unique<PyContext>(context, Context::borrow(*context));
        }))
        .def(
            "has_failed",
            [](const PyContext& self) { return self.object.fault().kind != VNPU_FAULT_KIND_NONE; },
            Unlocked())
        .def(
            "memory_used",
            [](const PyContext& self) { return self.object.statistics().memory_used; }, Unlocked());

    py::class_<PyAllocation>(module, "Allocation")
        .def(py::init([](const PyContext& owner, size_t size, int kind, const std::string& label) {
            return create_in(owner, [&] {
                Buffer<> buffer(owner.object, size, static_cast<vnpu_memory_kind>(kind));
                if (size > 0 && !label.empty()) {
                    buffer.set_label(label.c_str());
                }
                return buffer;
            });
        }))
        .def("address", [](const PyAllocation& self) { return Address(self.object.data()); });
}

void launch(const PyStream& stream, Address kernel, const Extents& grid, const Extents& block,
            uint32_t shared_size, uint32_t stack_size, const std::vector<std::string>& values) {
    const vnpu_launch_config config{.struct_size = sizeof config,
                                    .grid = {grid[0], grid[1], grid[2]},
                                    .block = {block[0], block[1], block[2]},
                                    .shared_size = shared_size,
                                    .stack_size = stack_size};
    std::vector<vnpu_argument> arguments;
    arguments.reserve(values.size());
    for (const std::string& value : values) {
        arguments.push_back({value.data(), value.size()});
    }
    check(vnpu_launch(stream.object, static_cast<vnpu_kernel>(pointer(kernel)), &config,
                      arguments.data(), arguments.size()));
}

void bind_streams(py::module_& module) {
    py::class_<PyEvent>(module, "Event")
        .def(py::init([](const PyStream& stream, bool timing) {
            return std::make_unique<PyEvent>(stream.context, without_gil([&] {
                                                 Event event(*stream.context,
                                                             timing ? VNPU_EVENT_TIMING : 0);
                                                 event.record(stream.object);
                                                 return event;
                                             }));
        }))
        .def(
            "synchronize_for",
            [](const PyEvent& self, uint64_t ns) { return self.object.synchronize_for(ns); },
            Unlocked())
        .def(
            "nanoseconds_since",
            [](const PyEvent& self, const PyEvent& start) {
                return self.object.nanoseconds_since(start.object);
            },
            Unlocked());

    py::class_<PyStream>(module, "Stream")
        .def(py::init([](const PyContext& owner, std::optional<int> priority) {
            return create_in(owner, [&] {
                return priority ? Stream(owner.object, static_cast<vnpu_stream_priority>(*priority))
                                : Stream::get_default(owner.object);
            });
        }))
        .def("launch", &launch, Unlocked())
        .def(
            "copy",
            [](const PyStream& self, Address destination, Address source, size_t size) {
                self.object.copy(pointer(destination), pointer(source), size);
            },
            Unlocked())
        .def("upload",
             [](const PyStream& self, Address destination, const py::buffer& array) {
                 const Bytes source(array);
                 const WithoutGil released;
                 self.object.copy(pointer(destination), source.data(), source.size());
             })
        .def("download",
             [](const PyStream& self, const py::buffer& array, Address source) {
                 const Bytes destination(array, PyBUF_WRITABLE);
                 const WithoutGil released;
                 self.object.copy(destination.data(), pointer(source), destination.size());
             })
        .def(
            "fill",
            [](const PyStream& self, Address destination, const std::string& pattern, size_t size) {
                check(vnpu_memory_fill_async(self.object, pointer(destination), pattern.data(),
                                             pattern.size(), size));
            },
            Unlocked())
        .def(
            "wait",
            [](const PyStream& self, const PyEvent& event) { self.object.wait(event.object); },
            Unlocked())
        .def(
            "synchronize_for",
            [](const PyStream& self, uint64_t ns) { return self.object.synchronize_for(ns); },
            Unlocked());
}

py::dict list_kernels(const PyModule& module) {
    py::dict kernels;
    for (vnpu_kernel kernel : module.object.kernels()) {
        const char* name =
            detail::get<vnpu_kernel_properties>(vnpu_kernel_get_properties, kernel).name;
        kernels[text(name)] = reinterpret_cast<Address>(kernel);
    }
    return kernels;
}

// The bytes and the vnpu_type_kind of each.
using Constants = std::map<std::string, std::pair<std::string, int>>;

std::vector<Specialization> specializations(const Constants& constants) {
    std::vector<Specialization> values;
    values.reserve(constants.size());
    for (const auto& [name, value] : constants) {
        const auto& [bytes, kind] = value;
        values.emplace_back(name, bytes.data(), bytes.size(), static_cast<vnpu_type_kind>(kind));
    }
    return values;
}

auto load_file(const PyContext& owner, const std::string& path, const Constants& constants) {
    return create_in(owner, [&] {
        return Module::load_file(owner.object, path.c_str(), specializations(constants));
    });
}

auto load_image(const PyContext& owner, const std::string& image, const Constants& constants) {
    return create_in(owner, [&] {
        return Module(owner.object, image.data(), image.size(), specializations(constants));
    });
}

auto compile(const PyContext& owner, const std::string& source, const std::string& name,
             const std::vector<std::string>& flags, const Constants& constants) {
    return create_in(owner, [&] {
        return Module::compile(owner.object, source, {name, flags, specializations(constants)});
    });
}

void bind_modules(py::module_& module) {
    py::class_<PyModule>(module, "Module")
        .def_static("load_file", &load_file)
        .def_static("load_image", &load_image)
        .def_static("compile", &compile)
        .def("log", [](const PyModule& self) { return text(self.object.properties().log); })
        .def("kernels", &list_kernels)
        .def("variable", [](const PyModule& self, const std::string& name) {
            void* address = nullptr;
            size_t size = 0;
            check(vnpu_module_get_global(self.object, name.c_str(), &address, &size));
            return std::pair(reinterpret_cast<Address>(address), size);
        });
}

py::list describe_values(const std::vector<vnpu_value_info>& values) {
    py::list described;
    for (const vnpu_value_info& value : values) {
        py::list shape;
        for (uint32_t axis = 0; axis < value.rank; ++axis) {
            if (value.shape[axis] != VNPU_DYNAMIC_DIM) {
                shape.append(value.shape[axis]);
            } else {
                shape.append(*value.dim_names[axis] ? text(value.dim_names[axis]) : py::none());
            }
        }
        described.append(py::make_tuple(text(value.name), vnpu_data_type_name(value.type),
                                        py::tuple(shape), value.has_default != 0));
    }
    return described;
}

vnpu_data_type type_named(const std::string& name) {
    return vnpu_data_type_from_name(name.c_str());
}

void bind_types(py::module_& module) {
    py::dict foreign;
    for (const vnpu_data_type type : data_types()) {
        if (!is_in_numpy(type)) {
            foreign[vnpu_data_type_name(type)] = vnpu_data_type_size(type);
        }
    }
    module.attr("sizes_of_types_not_in_numpy") = foreign;
    module.def("convert", [](const py::buffer& out, const std::string& out_type,
                             const py::buffer& in, const std::string& in_type, size_t count) {
        const Bytes destination(out, PyBUF_WRITABLE);
        const Bytes source(in);
        const WithoutGil released;
        check(vnpu_data_type_convert(destination.data(), type_named(out_type), source.data(),
                                     type_named(in_type), count));
    });
}

void bind_models(py::module_& module) {
    py::class_<Model>(module, "Model")
        .def(py::init([](const std::string& path, const std::string& precision) {
            return without_gil([&] { return Model(path, {.precision = type_named(precision)}); });
        }))
        .def("inputs", [](const Model& self) { return describe_values(self.inputs()); })
        .def("outputs", [](const Model& self) { return describe_values(self.outputs()); })
        .def("explain", [](const Model& self) { return text(self.explain()); })
        .def("save", &Model::save, Unlocked());

    py::class_<PyExecutable>(module, "Executable")
        .def(py::init([](const PyContext& owner, const Model& model) {
            return create_in(owner, [&] { return Executable(model, owner.object); });
        }))
        .def("set_input",
             [](const PyExecutable& self, uint32_t index, const py::buffer& array,
                const std::string& type, const Shape& shape) {
                 const Bytes source(array);
                 const WithoutGil released;
                 self.object.set_input(index, dense_tensor(source.data(), type_named(type), shape));
             })
        .def(
            "bind_input",
            [](const PyExecutable& self, uint32_t index, Address address, const std::string& type,
               const Shape& shape) {
                self.object.bind_input(index,
                                       dense_tensor(pointer(address), type_named(type), shape));
            },
            Unlocked())
        .def(
            "clear", [](const PyExecutable& self) { self.object.clear(); }, Unlocked())
        .def(
            "synchronize_for",
            [](const PyExecutable& self, uint64_t ns) { return self.object.synchronize_for(ns); },
            Unlocked())
        .def(
            "run",
            [](const PyExecutable& self, const PyStream& stream) {
                self.object.run(stream.object);
            },
            Unlocked())
        .def("output_shape",
             [](const PyExecutable& self, uint32_t index) {
                 const vnpu_tensor output = self.object.output(index);
                 return Shape(output.shape, output.shape + output.rank);
             })
        .def("read_output", [](const PyExecutable& self, uint32_t index, const py::buffer& array) {
            const Bytes destination(array, PyBUF_WRITABLE);
            const WithoutGil released;
            self.object.read_output(index, destination.data(), destination.size());
        });
}

py::bytes runtime_path() {
    Dl_info runtime{};
    dladdr(reinterpret_cast<void*>(&vnpu_get_version), &runtime);
    return runtime.dli_fname;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
    py::register_local_exception_translator(raise_in_python);
    module.attr("version") = VNPU_VERSION_TEXT;
    module.def("runtime_path", &runtime_path);
    bind_devices(module);
    bind_streams(module);
    bind_modules(module);
    bind_types(module);
    bind_models(module);
}

}  // namespace vnpu::python
