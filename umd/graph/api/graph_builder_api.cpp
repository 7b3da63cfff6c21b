// SPDX-License-Identifier: MIT
#include <vnpu/runtime/handle.hpp>
#include <vnpu/vnpu.h>

#include "graph/api/boundary.h"
#include "graph/open_graph.h"

using namespace vnpu;
using namespace vnpu::graph;

namespace {

struct SharedBuilder {
    std::mutex mutex;
    const ModelOptions options;
    const uint32_t generation;
    std::unique_ptr<OpenGraph> graph = std::make_unique<OpenGraph>(options, generation);
};

constexpr HandleKind<vnpu_graph_builder, SharedBuilder> builders("graph builder");

template <typename Body>
vnpu_status with(vnpu_graph_builder handle, Body body) {
    return guard([&] {
        const auto builder = builders.get(handle);
        const std::lock_guard lock(builder->mutex);
        body(*builder->graph);
    });
}

uint32_t generation_of(vnpu_device device) {
    return device
               ? detail::get<vnpu_device_properties>(vnpu_device_get_properties, device).generation
               : UINT32_MAX;
}

Port make_port(const char* name, const char* const* dim_names, int64_t rank) {
    Port port{required(name, "name"), std::vector<std::string>(rank)};
    for (int64_t axis = 0; dim_names && axis < rank; ++axis) {
        port.dim_names[axis] = dim_names[axis] ? dim_names[axis] : "";
    }
    return port;
}

OperationRef read_operation(const vnpu_operation_desc* given) {
    const vnpu_operation_desc desc = read_sized(given, "operation");
    return find_operation(required(desc.name, "name"))
        .from_list(required_array(desc.attributes, desc.attribute_count, "attributes"));
}

Blob device_memory(vnpu_context context, const void* data, uint64_t size) {
    vnpu_memory_info memory{sizeof memory};
    const vnpu_status status =
        size > 0 ? vnpu_memory_get_info(context, data, &memory) : VNPU_SUCCESS;
    if (status == VNPU_ERROR_NOT_FOUND) {
        invalid("the constant is not in memory of its context");
    }
    check(status);
    const auto start = reinterpret_cast<uintptr_t>(data);
    if (size > 0 && start + size > reinterpret_cast<uintptr_t>(memory.base) + memory.size) {
        invalid("the constant runs past the end of its allocation");
    }
    return size > 0 ? Blob::on_device(context, data, size) : Blob("");
}

vnpu_value add_constant(OpenGraph& graph, const vnpu_constant_desc& desc) {
    const vnpu_tensor& tensor = *required(desc.tensor, "tensor");
    const Dims shape = desc.source == VNPU_CONSTANT_IN_FILE ? extents_of(tensor) : shape_of(tensor);
    const int64_t count = element_count(shape);
    if (shape.contains(dynamic) || !is_dense(tensor)) {
        invalid("a constant must be dense, with no dynamic extent");
    }
    const uint64_t size = count * vnpu_data_type_size(tensor.type);
    switch (desc.source) {
    case VNPU_CONSTANT_COPIED:
        return graph.add_constant(tensor.type, shape, tensor.data);
    case VNPU_CONSTANT_BORROWED:
        return graph.add_constant(tensor.type, shape, Blob::borrow(tensor.data, size));
    case VNPU_CONSTANT_ON_DEVICE:
        return graph.add_constant(tensor.type, shape,
                                  device_memory(desc.context, tensor.data, size));
    case VNPU_CONSTANT_IN_FILE: {
        const auto file = model_files.get(desc.file);
        graph.add_file(*file);
        return graph.add_constant(tensor.type, shape, Blob(file, desc.offset, size));
    }
    default:
        invalid("the constant's source {} is unknown", static_cast<int>(desc.source));
    }
}

}  // namespace

vnpu_status vnpu_graph_builder_create(const vnpu_graph_builder_desc* desc,
                                      vnpu_graph_builder* builder) {
    return guard([&] {
        required(builder, "builder");
        const vnpu_graph_builder_desc given = read_sized_or_default(desc, "desc");
        *builder = builders.add(std::shared_ptr<SharedBuilder>(
            new SharedBuilder{{}, read_options(given.options), generation_of(given.device)}));
    });
}

vnpu_status vnpu_graph_builder_destroy(vnpu_graph_builder builder) {
    return guard([&] { builders.take(builder); });
}

vnpu_status vnpu_graph_builder_add_input(vnpu_graph_builder builder, const vnpu_input_desc* desc,
                                         vnpu_value* value) {
    return with(builder, [&](OpenGraph& graph) {
        required(value, "value");
        const vnpu_input_desc given = read_sized(desc, "desc");
        const Dims shape = required_array(given.shape, given.rank, "shape");
        std::optional<Port> port;
        if (given.name) {
            port = make_port(given.name, given.dim_names, shape.size());
        }
        *value = graph.add_input(given.type, shape, std::move(port), given.default_value);
    });
}

vnpu_status vnpu_graph_builder_add_constant(vnpu_graph_builder builder,
                                            const vnpu_constant_desc* desc, vnpu_value* value) {
    return with(builder, [&](OpenGraph& graph) {
        required(value, "value");
        *value = add_constant(graph, read_sized(desc, "desc"));
    });
}

vnpu_status vnpu_graph_builder_add_file(vnpu_graph_builder builder, vnpu_model_file file) {
    return with(builder, [&](OpenGraph& graph) { graph.add_file(*model_files.get(file)); });
}

vnpu_status vnpu_graph_builder_set_label(vnpu_graph_builder builder, const char* label) {
    return with(builder, [&](OpenGraph& graph) { graph.set_label(required(label, "label")); });
}

vnpu_status vnpu_graph_builder_add_node(vnpu_graph_builder builder,
                                        const vnpu_operation_desc* operation,
                                        const vnpu_value* operands, uint32_t operand_count,
                                        const vnpu_block* bodies, uint32_t body_count,
                                        vnpu_value* first_result, uint32_t* result_count) {
    return with(builder, [&](OpenGraph& graph) {
        required(first_result, "first_result");
        const auto [first, count] = graph.add_node(
            read_operation(operation), required_array(operands, operand_count, "operands"),
            required_array(bodies, body_count, "bodies"));
        *first_result = first;
        if (result_count) {
            *result_count = count;
        }
    });
}

vnpu_status vnpu_graph_builder_begin_block(vnpu_graph_builder builder, vnpu_block* block) {
    return with(builder, [&](OpenGraph& graph) {
        required(block, "block");
        *block = graph.begin_block();
    });
}

vnpu_status vnpu_graph_builder_end_block(vnpu_graph_builder builder) {
    return with(builder, [](OpenGraph& graph) { graph.end_block(); });
}

vnpu_status vnpu_graph_builder_set_block_results(vnpu_graph_builder builder, vnpu_block block,
                                                 const vnpu_value* results, uint32_t count) {
    return with(builder, [&](OpenGraph& graph) {
        graph.set_block_results(block, required_array(results, count, "results"));
    });
}

vnpu_status vnpu_graph_builder_add_output(vnpu_graph_builder builder, const char* name,
                                          vnpu_value value, const char* const* dim_names) {
    return with(builder, [&](OpenGraph& graph) {
        graph.add_output(make_port(name, dim_names, graph.value(value).rank()), value);
    });
}

vnpu_status vnpu_graph_builder_update_state(vnpu_graph_builder builder, vnpu_value input,
                                            vnpu_value next) {
    return with(builder, [&](OpenGraph& graph) { graph.update_state(input, next); });
}

vnpu_status vnpu_graph_builder_finish(vnpu_graph_builder builder, vnpu_model* model) {
    return guard([&] {
        required(model, "model");
        const auto found = builders.get(builder);
        const std::lock_guard lock(found->mutex);
        found->graph->check_is_complete();
        auto empty = std::make_unique<OpenGraph>(found->options, found->generation);
        *model = models.add(std::exchange(found->graph, std::move(empty))->finish());
    });
}

vnpu_status vnpu_graph_builder_get_facts(vnpu_graph_builder builder, vnpu_value value,
                                         vnpu_value_facts* facts) {
    return with(builder, [&](OpenGraph& graph) {
        const Value& found = graph.value(value);
        vnpu_value_facts result{.flags = (found.is_constant ? VNPU_VALUE_CONSTANT : 0) |
                                         (found.is_stored() ? VNPU_VALUE_STORED : 0) |
                                         (found.is_known() ? VNPU_VALUE_KNOWN : 0),
                                .type = found.type,
                                .rank = static_cast<uint32_t>(found.rank())};
        std::ranges::copy(found.shape, result.shape);
        write_sized(result, facts, "facts");
    });
}

vnpu_status vnpu_graph_builder_read_value(vnpu_graph_builder builder, vnpu_value value, void* data,
                                          size_t size) {
    return with(builder, [&](OpenGraph& graph) {
        const Value& found = graph.value(value);
        if (!found.is_stored()) {
            invalid("the value is computed on the device, so its elements are not known");
        }
        const Blob elements = found.literal ? Blob(found.literal->bytes()) : found.data;
        if (size != elements.size()) {
            invalid("{} takes {} bytes, not {}", describe(found), elements.size(), size);
        }
        required_bytes(data, size, "data");
        elements.read(data);
    });
}

vnpu_status vnpu_operation_check(vnpu_device device, const vnpu_operation_desc* operation,
                                 const vnpu_tensor* operands, uint32_t operand_count) {
    return guard([&] {
        const OperationRef asked = read_operation(operation);
        Graph scratch;
        Builder builder(scratch);
        builder.require_support(generation_of(device));
        Values values;
        for (const vnpu_tensor& operand : required_array(operands, operand_count, "operands")) {
            if (operand.type == VNPU_TYPE_NONE) {
                values.push_back(nullptr);
                continue;
            }
            const Dims shape = extents_of(operand);
            const bool is_read = operand.data && asked->kind.arity.plans_with(values.size()) &&
                                 !shape.contains(dynamic) &&
                                 element_count(shape) <= max_literal_elements && is_dense(operand);
            values.push_back(is_read ? builder.constant(operand.type, shape, operand.data)
                                     : builder.parameter(operand.type, shape));
        }
        builder.add_node(asked, std::move(values), {});
    });
}

vnpu_status vnpu_operation_get_count(uint32_t* count) {
    return guard([&] { *required(count, "count") = all_operations().size(); });
}

vnpu_status vnpu_operation_get(uint32_t index, vnpu_operation_info* info) {
    return guard([&] {
        if (index >= all_operations().size()) {
            invalid("there is no operation {}: there are {}", index, all_operations().size());
        }
        const OperationKind& kind = *all_operations()[index];
        write_sized(vnpu_operation_info{.name = kind.signature.name,
                                        .operands = kind.signature.operands,
                                        .attributes = kind.defaults.c_str(),
                                        .summary = kind.signature.summary},
                    info, "info");
    });
}
