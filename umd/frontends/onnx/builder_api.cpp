// SPDX-License-Identifier: MIT
// A builder fills in an ONNX message, so a built model takes the same path as a loaded one.
#include <mutex>

#include <vnpu/graph/builder.h>
#include <vnpu/runtime/handle_table.hpp>
#include <vnpu/runtime/sized.hpp>

#include "importer.h"

using namespace vnpu;
using namespace vnpu::onnx;

namespace {

struct SharedModel {
    std::mutex mutex;
    proto::ModelProto message;
};

constexpr HandleKind<vnpu_model_builder, SharedModel> builders("model builder");

proto::ModelProto snapshot(vnpu_model_builder handle) {
    const auto builder = builders.get(handle);
    const std::lock_guard lock(builder->mutex);
    return builder->message;
}

// Callers convert their arguments first, so that a call that fails changes nothing.
template <typename Change>
void change_graph(vnpu_model_builder handle, Change change) {
    const auto builder = builders.get(handle);
    const std::lock_guard lock(builder->mutex);
    change(*builder->message.mutable_graph());
}

template <typename T>
std::span<const T> array_of(const void* data, size_t count, const char* name) {
    return required_array(static_cast<const T*>(data), count, name);
}

proto::TensorProto convert(const vnpu_tensor& tensor) {
    const Dims shape = shape_of(tensor);
    if (!is_dense(tensor)) {
        invalid("a constant must be dense");
    }
    proto::TensorProto result;
    result.set_data_type(to_onnx_type(tensor.type));
    result.mutable_dims()->Add(shape.begin(), shape.end());
    if (const size_t size = element_count(shape) * vnpu_data_type_size(tensor.type)) {
        result.set_raw_data(tensor.data, size);
    }
    return result;
}

proto::AttributeProto convert(const vnpu_attribute& attribute) {
    using Proto = proto::AttributeProto;
    Proto result;
    result.set_name(required(attribute.name, "attributes[].name"));
    const char* what = "attributes[].data";
    switch (attribute.kind) {
    case VNPU_ATTRIBUTE_INT:
        result.set_type(Proto::INT);
        result.set_i(array_of<int64_t>(attribute.data, 1, what)[0]);
        break;
    case VNPU_ATTRIBUTE_FLOAT:
        result.set_type(Proto::FLOAT);
        result.set_f(array_of<float>(attribute.data, 1, what)[0]);
        break;
    case VNPU_ATTRIBUTE_STRING:
        result.set_type(Proto::STRING);
        for (const char character : array_of<char>(attribute.data, attribute.count, what)) {
            result.mutable_s()->push_back(character);
        }
        break;
    case VNPU_ATTRIBUTE_INTS:
        result.set_type(Proto::INTS);
        for (const int64_t value : array_of<int64_t>(attribute.data, attribute.count, what)) {
            result.add_ints(value);
        }
        break;
    case VNPU_ATTRIBUTE_FLOATS:
        result.set_type(Proto::FLOATS);
        for (const float value : array_of<float>(attribute.data, attribute.count, what)) {
            result.add_floats(value);
        }
        break;
    case VNPU_ATTRIBUTE_STRINGS:
        result.set_type(Proto::STRINGS);
        for (const char* text : array_of<const char*>(attribute.data, attribute.count, what)) {
            result.add_strings(required(text, "attributes[].data[]"));
        }
        break;
    case VNPU_ATTRIBUTE_TENSOR:
        result.set_type(Proto::TENSOR);
        *result.mutable_t() = convert(array_of<vnpu_tensor>(attribute.data, 1, what)[0]);
        break;
    case VNPU_ATTRIBUTE_GRAPH:
        result.set_type(Proto::GRAPH);
        *result.mutable_g() =
            snapshot(array_of<vnpu_model_builder>(attribute.data, 1, what)[0]).graph();
        break;
    default:
        invalid("the attribute \"{}\" is of an unknown kind", attribute.name);
    }
    return result;
}

proto::NodeProto convert(const vnpu_node_desc& node) {
    proto::NodeProto result;
    result.set_op_type(required(node.op_type, "op_type"));
    result.set_domain(node.domain ? node.domain : "");
    result.set_name(node.name ? node.name : "");
    for (const char* name : array_of<const char*>(node.inputs, node.input_count, "inputs")) {
        result.add_input(required(name, "inputs[]"));
    }
    for (const char* name : array_of<const char*>(node.outputs, node.output_count, "outputs")) {
        result.add_output(required(name, "outputs[]"));
    }
    for (const vnpu_attribute& attribute :
         array_of<vnpu_attribute>(node.attributes, node.attribute_count, "attributes")) {
        *result.add_attribute() = convert(attribute);
    }
    return result;
}

}  // namespace

vnpu_status vnpu_model_builder_create(uint32_t opset, vnpu_model_builder* builder) {
    return guard([&] {
        required(builder, "builder");
        auto created = std::make_shared<SharedModel>();
        created->message = empty_model(opset);
        *builder = builders.add(std::move(created));
    });
}

vnpu_status vnpu_model_builder_destroy(vnpu_model_builder builder) {
    return guard([&] { builders.take(builder); });
}

vnpu_status vnpu_model_builder_add_input(vnpu_model_builder builder, const char* name,
                                         vnpu_data_type type, uint32_t rank, const int64_t* shape) {
    return guard([&] {
        proto::ValueInfoProto input;
        input.set_name(required(name, "name"));
        proto::TypeProto::Tensor& tensor = *input.mutable_type()->mutable_tensor_type();
        tensor.set_elem_type(to_onnx_type(type));
        proto::TensorShapeProto& dims = *tensor.mutable_shape();
        const Dims extents = array_of<int64_t>(shape, rank, "shape");
        element_count(extents);
        for (const int64_t extent : extents) {
            dims.add_dim()->set_dim_value(extent);
        }
        change_graph(builder,
                     [&](proto::GraphProto& body) { *body.add_input() = std::move(input); });
    });
}

vnpu_status vnpu_model_builder_add_constant(vnpu_model_builder builder, const char* name,
                                            const vnpu_tensor* tensor) {
    return guard([&] {
        proto::TensorProto constant = convert(*required(tensor, "tensor"));
        constant.set_name(required(name, "name"));
        change_graph(builder, [&](proto::GraphProto& body) {
            *body.add_initializer() = std::move(constant);
        });
    });
}

vnpu_status vnpu_model_builder_add_node(vnpu_model_builder builder, const vnpu_node_desc* node) {
    return guard([&] {
        proto::NodeProto converted = convert(read_sized(node, "node"));
        change_graph(builder,
                     [&](proto::GraphProto& body) { *body.add_node() = std::move(converted); });
    });
}

vnpu_status vnpu_model_builder_add_output(vnpu_model_builder builder, const char* name) {
    return guard([&] {
        required(name, "name");
        change_graph(builder, [&](proto::GraphProto& body) { body.add_output()->set_name(name); });
    });
}

vnpu_status vnpu_model_builder_build(vnpu_model_builder builder, const vnpu_model_options* options,
                                     vnpu_model* model) {
    return guard([&] {
        required(model, "model");
        Builder graph = make_builder(options);
        Source source(snapshot(builder));
        import_model(graph, source);
        *model = graph.finish().release();
    });
}

vnpu_status vnpu_onnx_import_node(vnpu_graph_builder builder, uint32_t opset,
                                  const vnpu_node_desc* node, const vnpu_value* inputs,
                                  vnpu_value* outputs) {
    return guard([&] {
        const vnpu_node_desc given = read_sized(node, "node");
        const std::span results = required_array(outputs, given.output_count, "outputs");
        Builder graph = Builder::borrow(builder);
        const Values operands = graph.values(required_array(inputs, given.input_count, "inputs"));
        std::ranges::copy(Builder::handles_of(import_node(graph, opset, convert(given), operands)),
                          results.begin());
    });
}
