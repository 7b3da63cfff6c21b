// SPDX-License-Identifier: MIT
//
//   vnpu::GraphBuilder graph;
//   auto* x = graph.input("x", VNPU_TYPE_F32, {VNPU_DYNAMIC_DIM, 784});
//   auto* logits = graph.matmul(x, graph.borrowed(weights));
//   graph.output("classes", graph.add_node(vnpu::op::TopK{}, {logits, graph.integer(5)})[1]);
//   vnpu::Model model = graph.finish();
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include <vnpu/graph/graph_builder.h>
#include <vnpu/graph/model.hpp>
#include <vnpu/graph/model_file.hpp>
#include <vnpu/graph/shorthands.hpp>

namespace vnpu {
namespace detail {

inline std::vector<const char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<const char*> pointers;
    pointers.reserve(strings.size());
    for (const std::string& text : strings) {
        pointers.push_back(text.c_str());
    }
    return pointers;
}

// Returns what `use` does, given the operation's description.
template <typename Operation, typename Use>
auto with_operation(const Operation& operation, Use use) {
    const op::Attributes attributes = op::attributes_of(operation);
    const std::vector<vnpu_attribute> described = describe_all(attributes);
    const vnpu_operation_desc desc{sizeof desc, static_cast<uint32_t>(described.size()),
                                   Operation::signature.name, described.data()};
    return use(&desc);
}

}  // namespace detail

// What a builder knows of a tensor. It lasts as long as the GraphBuilder that returned it.
struct GraphValue {
    int64_t rank() const { return shape.size(); }
    bool is_constant() const { return flags & VNPU_VALUE_CONSTANT; }
    bool is_stored() const { return flags & VNPU_VALUE_STORED; }
    bool is_known() const { return flags & VNPU_VALUE_KNOWN; }

    // Those of a stored value, converted.
    template <typename T>
    std::vector<T> elements() const {
        std::vector<T> converted(is_stored() ? shapes::element_count(shape) : 0);
        std::string bytes(converted.size() * vnpu_data_type_size(type), '\0');
        check(vnpu_graph_builder_read_value(builder, handle, bytes.data(), bytes.size()));
        check(vnpu_data_type_convert(converted.data(), data_type_of<T>(), bytes.data(), type,
                                     converted.size()));
        return converted;
    }

    // Its element, if it is known and has just one.
    template <typename T>
    std::optional<T> number() const {
        const bool has_one = is_known() && shapes::element_count(shape) == 1;
        return has_one ? std::optional(elements<T>()[0]) : std::nullopt;
    }

    vnpu_graph_builder builder;
    vnpu_value handle;
    uint32_t flags;
    vnpu_data_type type;
    shapes::Dims shape;
};

// Copies add to the same graph. One thread uses them at a time.
class GraphBuilder : public Shorthands<GraphBuilder, const GraphValue> {
public:
    using Value = const GraphValue;

    struct Block {
        Values results;
        vnpu_block handle = 0;  // 0 while it has no inputs and no nodes
    };

    // With a device, a node that it cannot run is refused.
    explicit GraphBuilder(vnpu_model_options options = {}, vnpu_device device = nullptr) {
        options.struct_size = sizeof options;
        const vnpu_graph_builder_desc desc{sizeof desc, 0, &options, device};
        shared_->owner =
            Owner::adopt(detail::get<vnpu_graph_builder>(vnpu_graph_builder_create, &desc));
    }

    static GraphBuilder borrow(vnpu_graph_builder raw) { return GraphBuilder(Owner::borrow(raw)); }
    static GraphBuilder adopt(vnpu_graph_builder raw) { return GraphBuilder(Owner::adopt(raw)); }

    vnpu_graph_builder get() const noexcept { return shared_->owner; }

    Value* input(const std::string& name, vnpu_data_type type, const Dims& extents,
                 std::vector<std::string> dim_names = {}, Value* default_value = nullptr) const {
        dim_names.resize(extents.size());
        const std::vector<const char*> names = detail::pointers_to(dim_names);
        return add_input(type, extents,
                         {.name = name.c_str(),
                          .dim_names = names.data(),
                          .default_value = default_value ? default_value->handle : 0});
    }

    // The next input of the open block.
    Value* parameter(vnpu_data_type type, const Dims& extents) const {
        return add_input(type, extents, {});
    }

    // vnpu_constant_source says how long the memory of these must last.
    Value* constant(const vnpu_tensor& tensor) const { return add_constant(tensor, {}); }
    Value* constant(vnpu_data_type type, const Dims& extents, const void* data) const {
        return constant(tensor_at(data, type, extents));
    }
    Value* borrowed(const vnpu_tensor& tensor) const {
        return add_constant(tensor, {.source = VNPU_CONSTANT_BORROWED});
    }
    Value* on_device(vnpu_context context, const vnpu_tensor& tensor) const {
        return add_constant(tensor, {.source = VNPU_CONSTANT_ON_DEVICE, .context = context});
    }
    Value* in_file(vnpu_model_file file, uint64_t offset, vnpu_data_type type,
                   const Dims& extents) const {
        return add_constant(tensor_at(nullptr, type, extents),
                            {.source = VNPU_CONSTANT_IN_FILE, .file = file, .offset = offset});
    }

    void add_file(vnpu_model_file file) const { check(vnpu_graph_builder_add_file(get(), file)); }

    void set_label(std::string text) const {
        check(vnpu_graph_builder_set_label(get(), text.c_str()));
        shared_->label = std::move(text);
    }
    const std::string& label() const { return shared_->label; }

    template <typename Operation>
    Values add_node(const Operation& operation, const Values& operands,
                    const std::vector<Block>& bodies = {}) const {
        return detail::with_operation(operation, [&](const vnpu_operation_desc* desc) {
            return add_described(desc, operands, bodies);
        });
    }

    // Makes `block` of the parameters and nodes that `build` adds.
    template <typename Build>
    void within(Block& block, Build build) const {
        check(vnpu_graph_builder_begin_block(get(), &block.handle));
        const std::unique_ptr<vnpu_graph_builder_handle, decltype(&vnpu_graph_builder_end_block)>
            ended(get(), &vnpu_graph_builder_end_block);
        build();
    }

    void output(const std::string& name, Value* result,
                std::vector<std::string> dim_names = {}) const {
        dim_names.resize(VNPU_MAX_RANK);
        check(vnpu_graph_builder_add_output(get(), name.c_str(), result ? result->handle : 0,
                                            detail::pointers_to(dim_names).data()));
    }

    void update_state(Value* state, Value* next) const {
        const std::vector<vnpu_value> handles = handles_of({state, next});
        check(vnpu_graph_builder_update_state(get(), handles[0], handles[1]));
    }

    Model finish() const {
        return Model::adopt(detail::get<vnpu_model>(vnpu_graph_builder_finish, get()));
    }

    // To and from the C API.
    static std::vector<vnpu_value> handles_of(const Values& given) {
        std::vector<vnpu_value> handles;
        handles.reserve(given.size());
        for (Value* each : given) {
            handles.push_back(each ? each->handle : 0);
        }
        return handles;
    }
    Values values(std::span<const vnpu_value> handles) const {
        Values found;
        for (const vnpu_value handle : handles) {
            found.push_back(handle != 0 ? value(handle) : nullptr);
        }
        return found;
    }

private:
    struct Owner : Handle<Owner, vnpu_graph_builder, vnpu_graph_builder_destroy> {};

    struct Shared {
        Owner owner;
        std::deque<GraphValue> values;
        std::string label;
    };

    explicit GraphBuilder(Owner owner) { shared_->owner = std::move(owner); }

    static vnpu_tensor tensor_at(const void* data, vnpu_data_type type, const Dims& extents) {
        vnpu_tensor tensor{};
        check(vnpu_tensor_init(&tensor, const_cast<void*>(data), type,
                               static_cast<uint32_t>(extents.size()), extents.begin()));
        return tensor;
    }

    Value* value(vnpu_value handle) const {
        const auto facts =
            detail::get<vnpu_value_facts>(vnpu_graph_builder_get_facts, get(), handle);
        return &shared_->values.emplace_back(
            GraphValue{get(), handle, facts.flags, facts.type, Dims({facts.shape, facts.rank})});
    }

    Value* add_input(vnpu_data_type type, const Dims& extents, vnpu_input_desc desc) const {
        desc.struct_size = sizeof desc;
        desc.type = type;
        desc.rank = static_cast<uint32_t>(extents.size());
        desc.shape = extents.begin();
        return value(detail::get<vnpu_value>(vnpu_graph_builder_add_input, get(), &desc));
    }

    Value* add_constant(const vnpu_tensor& tensor, vnpu_constant_desc desc) const {
        desc.struct_size = sizeof desc;
        desc.tensor = &tensor;
        return value(detail::get<vnpu_value>(vnpu_graph_builder_add_constant, get(), &desc));
    }

    vnpu_block complete(Block block) const {
        if (block.handle == 0) {
            within(block, [] {});
        }
        check(vnpu_graph_builder_set_block_results(get(), block.handle,
                                                   handles_of(block.results).data(),
                                                   static_cast<uint32_t>(block.results.size())));
        return block.handle;
    }

    Values add_described(const vnpu_operation_desc* operation, const Values& operands,
                         const std::vector<Block>& bodies) const {
        std::vector<vnpu_block> blocks;
        blocks.reserve(bodies.size());
        for (const Block& body : bodies) {
            blocks.push_back(complete(body));
        }
        vnpu_value next = 0;
        uint32_t count = 0;
        check(vnpu_graph_builder_add_node(get(), operation, handles_of(operands).data(),
                                          static_cast<uint32_t>(operands.size()), blocks.data(),
                                          static_cast<uint32_t>(blocks.size()), &next, &count));
        Values results(count);
        for (Value*& result : results) {
            result = value(next++);
        }
        return results;
    }

    std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

// Why a builder for that device would refuse the node; nothing if it would take it.
template <typename Operation>
std::optional<std::string> why_unsupported(const Operation& operation,
                                           const std::vector<vnpu_tensor>& operands,
                                           vnpu_device device = nullptr) {
    const vnpu_status status =
        detail::with_operation(operation, [&](const vnpu_operation_desc* desc) {
            return vnpu_operation_check(device, desc, operands.data(),
                                        static_cast<uint32_t>(operands.size()));
        });
    return status == VNPU_SUCCESS ? std::nullopt
                                  : std::optional<std::string>(vnpu_get_last_error());
}

}  // namespace vnpu
