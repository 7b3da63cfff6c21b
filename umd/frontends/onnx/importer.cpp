// SPDX-License-Identifier: MIT
#include "importer.h"

#include <unordered_map>
#include <unordered_set>

#include "custom.h"
#include "node_order.h"
#include "operators.h"

namespace vnpu::onnx {
namespace {

using Opsets = google::protobuf::RepeatedPtrField<proto::OperatorSetIdProto>;

constexpr size_t max_nesting = 16;  // of bodies and of function calls

// Fields that ONNX gained after version 1.12.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;

std::string_view plain_domain(const std::string& domain) {
    return domain == "ai.onnx" ? std::string_view() : domain;
}

// Names in reach, and what the enclosing function was called with.
struct Scope {
    Value* find(const std::string& name) const {
        for (const Scope* scope = this; scope; scope = scope->outer) {
            if (const auto found = scope->values.find(name); found != scope->values.end()) {
                if (scope->blocked.contains(name)) {
                    throw Blocked();
                }
                return found->second;
            }
        }
        invalid("\"{}\" is not an input, an initializer or any node's output", name);
    }

    void block(std::string_view name) {
        values[name] = nullptr;
        blocked.insert(name);
    }

    const Scope* outer;
    const Opsets* opsets;
    const AttributeList* arguments;
    size_t depth;
    size_t loop_depth = 0;
    std::unordered_map<std::string_view, Value*> values;  // null for an omitted input of a function
    std::unordered_set<std::string_view> blocked;
};

struct Function {
    bool takes(std::string_view attribute) const {
        const auto& names = definition->attribute();
        return std::find(names.begin(), names.end(), attribute) != names.end() ||
               std::any_of(defaults.begin(), defaults.end(),
                           [&](const auto& fallback) { return fallback.name() == attribute; });
    }

    const proto::FunctionProto* definition;
    std::vector<proto::AttributeProto> defaults;
};

class Importer {
public:
    explicit Importer(Source& source) : source_(source) {
        for (const proto::FunctionProto& definition : source.model().functions()) {
            Function function{&definition};
            for (const std::string& bytes :
                 newer_fields(definition.unknown_fields(), function_defaults_field)) {
                if (!function.defaults.emplace_back().ParseFromString(bytes)) {
                    invalid("the function \"{}\" is damaged", definition.name());
                }
            }
            functions_.emplace(function_key(definition.domain(), definition.name(),
                                            definition.unknown_fields(), function_overload_field),
                               std::move(function));
        }
    }

    void run(Builder& builder) {
        const proto::GraphProto& main = source_.model().graph();
        if (main.output().empty()) {
            invalid("the model has no outputs");
        }
        Scope scope{nullptr, &source_.model().opset_import(), nullptr, 0};
        add_initializers(builder, main, scope);
        add_inputs(builder, main, scope);
        add_nodes(builder, main.node(), scope);

        bool blocked = has_unsupported_port_;
        for (const proto::ValueInfoProto& output : main.output()) {
            blocked |= !attempt(fmt::format("output \"{}\"", output.name()),
                                [&] { add_output(builder, output, scope); });
        }
        if (blocked) {
            unsupported("{}", list_problems());
        }
    }

    Values run(Builder& builder, const proto::NodeProto& node, const Values& inputs) {
        Scope scope{nullptr, &source_.model().opset_import(), nullptr, 0};
        for (int index = 0; index < node.input_size(); ++index) {
            scope.values[node.input(index)] = inputs[index];
        }
        builder.set_label(describe_node(node));
        try {
            add_node(builder, node, scope);
        } catch (const Blocked&) {
            unsupported("{}", list_problems());
        }
        Values outputs;
        for (const std::string& name : node.output()) {
            outputs.push_back(name.empty() ? nullptr : forks_.settle(builder, scope.find(name)));
        }
        return outputs;
    }

private:
    class Place final : public Surroundings {
    public:
        Place(Importer& importer, const Scope& scope) : importer_(importer), scope_(scope) {}

        Value* constant(Builder& builder, const proto::TensorProto& tensor) override {
            return importer_.constant(builder, tensor);
        }
        Values inline_graph(Builder& builder, const proto::GraphProto& body,
                            const Values& arguments) override {
            return importer_.inline_graph(builder, body, arguments, scope_);
        }
        Forks& forks() override { return importer_.forks_; }
        size_t loop_depth() const override { return scope_.loop_depth; }

    private:
        Importer& importer_;
        const Scope& scope_;
    };

    static std::string function_key(const std::string& domain, const std::string& name,
                                    const std::string& unknown_fields, int overload_field) {
        std::string key = fmt::format("{}\n{}\n", plain_domain(domain), name);
        for (const std::string& overload : newer_fields(unknown_fields, overload_field)) {
            key += overload;
        }
        return key;
    }

    // Returns false if `action` is unsupported or depends on something that is.
    template <typename Action>
    bool attempt(const std::string& subject, Action action) {
        try {
            action();
            return true;
        } catch (const Blocked&) {
            return false;
        } catch (const Error& error) {
            if (error.status() != VNPU_ERROR_UNSUPPORTED) {
                rethrow_in(subject, error);
            }
            problems_[error.what()].push_back(subject);
            return false;
        }
    }

    std::string list_problems() const {
        std::string text = "the model needs what vnpu does not support";
        for (const auto& [reason, subjects] : problems_) {
            text += fmt::format("\n  {}: ", reason);
            for (const std::string& subject : subjects) {
                text += (&subject == subjects.data() ? "" : ", ") + subject;
            }
        }
        return text;
    }

    // A function's constants are shared by all its calls.
    Value* constant(Builder& builder, const proto::TensorProto& tensor) {
        Value*& value = constants_[&tensor];
        if (!value) {
            value = source_.add_constant(builder, tensor);
        }
        return value;
    }

    void add_initializers(Builder& builder, const proto::GraphProto& body, Scope& scope) {
        for (const proto::TensorProto& tensor : body.initializer()) {
            count_work();
            const auto add = [&] { scope.values[tensor.name()] = constant(builder, tensor); };
            if (!attempt(fmt::format("initializer \"{}\"", tensor.name()), add)) {
                scope.block(tensor.name());
            }
        }
        for (const proto::SparseTensorProto& sparse : body.sparse_initializer()) {
            problems_["sparse tensors are not supported"].push_back(
                fmt::format("initializer \"{}\"", sparse.values().name()));
            scope.block(sparse.values().name());
        }
    }

    static const proto::TypeProto::Tensor& tensor_type(const proto::ValueInfoProto& info) {
        if (!info.type().has_tensor_type()) {
            unsupported("only tensors are supported, not sequences, maps or optionals");
        }
        return info.type().tensor_type();
    }

    static std::vector<std::string> dim_names(const proto::ValueInfoProto& info) {
        std::vector<std::string> names;
        for (const auto& dim : info.type().tensor_type().shape().dim()) {
            names.push_back(dim.dim_param());
        }
        return names;
    }

    void add_input(Builder& builder, const proto::ValueInfoProto& input, Scope& scope) {
        Value* fallback = nullptr;
        if (scope.values.contains(input.name())) {
            fallback = scope.find(input.name());
            if (!fallback->is_constant()) {
                invalid("it is declared twice");
            }
            // Before version 4 of the format, every initializer had to be listed as an input.
            if (source_.model().ir_version() < 4) {
                return;
            }
        }
        const proto::TypeProto::Tensor& declared = tensor_type(input);
        const DataType type = from_onnx_type(declared.elem_type());
        if (!declared.has_shape() && !fallback) {
            unsupported("an input must declare its number of axes");
        }
        const Dims shape =
            declared.has_shape() ? *declared_shape(input) : Dims::filled(fallback->rank(), dynamic);
        if (fallback && (fallback->type != type || !may_be_same(shape, fallback->shape))) {
            invalid("it is {}, but its initializer is {}", describe(type, shape),
                    describe(fallback->type, fallback->shape));
        }
        scope.values[input.name()] =
            builder.input(input.name(), type, shape, dim_names(input), fallback);
    }

    void add_inputs(Builder& builder, const proto::GraphProto& main, Scope& scope) {
        for (const proto::ValueInfoProto& input : main.input()) {
            if (!attempt(fmt::format("input \"{}\"", input.name()),
                         [&] { add_input(builder, input, scope); })) {
                scope.block(input.name());
                has_unsupported_port_ = true;
            }
        }
    }

    Value* settled_output(Builder& builder, const proto::ValueInfoProto& output,
                          const Scope& scope) {
        builder.set_label(fmt::format("output \"{}\"", output.name()));
        return forks_.settle(builder, scope.find(output.name()));
    }

    void add_output(Builder& builder, const proto::ValueInfoProto& output, const Scope& scope) {
        Value* value = settled_output(builder, output, scope);
        if (output.has_type()) {
            const proto::TypeProto::Tensor& declared = tensor_type(output);
            if (declared.elem_type() != 0 && from_onnx_type(declared.elem_type()) != value->type) {
                invalid("it is declared as {}, but the graph computes {}",
                        vnpu_data_type_name(from_onnx_type(declared.elem_type())),
                        vnpu_data_type_name(value->type));
            }
        }
        builder.output(output.name(), value, dim_names(output));
    }

    // Functions that call each other can describe far more nodes than the file holds.
    void count_work() {
        if (++work_ > VNPU_GRAPH_MAX_NODES) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED, "the model is past the limit of {} nodes",
                 VNPU_GRAPH_MAX_NODES);
        }
    }

    static size_t deeper(const Scope& scope) {
        if (scope.depth == max_nesting) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED,
                 "bodies and functions are nested past the limit of {}, or are recursive",
                 max_nesting);
        }
        return scope.depth + 1;
    }

    void add_nodes(Builder& builder, const NodeList& nodes, Scope& scope) {
        for (const proto::NodeProto* node : sort_nodes(nodes)) {
            count_work();
            builder.set_label(describe_node(*node));
            if (attempt(std::string(builder.label()), [&] { add_node(builder, *node, scope); })) {
                continue;
            }
            note_unknown_operators_inside(*node);
            for (const std::string& name : node->output()) {
                scope.block(name);
            }
        }
    }

    const Function* find_function(const proto::NodeProto& node) const {
        if (functions_.empty()) {
            return nullptr;
        }
        const auto found = functions_.find(function_key(
            node.domain(), node.op_type(), node.unknown_fields(), node_overload_field));
        return found != functions_.end() ? &found->second : nullptr;
    }

    static std::string missing_operator(const proto::NodeProto& node) {
        const std::string_view domain = plain_domain(node.domain());
        return fmt::format("the operator {}{}{} is not supported", domain,
                           domain.empty() ? "" : ".", node.op_type());
    }

    // A node that was never imported may hide more problems in its bodies or its function.
    void note_unknown_operators_inside(const proto::NodeProto& node) {
        std::vector<const NodeList*> pending;
        const auto look_inside = [&](const proto::NodeProto& outer) {
            for (const proto::AttributeProto& attribute : outer.attribute()) {
                if (attribute.has_g()) {
                    pending.push_back(&attribute.g().node());
                }
            }
            if (const Function* function = find_function(outer)) {
                pending.push_back(&function->definition->node());
            }
        };
        look_inside(node);
        while (!pending.empty()) {
            const NodeList& nodes = *pending.back();
            pending.pop_back();
            for (const proto::NodeProto& inner : nodes) {
                if (!examined_.insert(&inner).second) {
                    continue;
                }
                if (!find_function(inner) && !is_custom(inner.domain(), inner.op_type()) &&
                    !find_operator(plain_domain(inner.domain()), inner.op_type())) {
                    problems_[missing_operator(inner)].push_back(describe_node(inner));
                }
                look_inside(inner);
            }
        }
    }

    static int64_t opset_of(const proto::NodeProto& node, const Scope& scope) {
        const std::string_view domain = plain_domain(node.domain());
        for (const proto::OperatorSetIdProto& opset : *scope.opsets) {
            if (plain_domain(opset.domain()) != domain) {
                continue;
            }
            if (domain.empty() && opset.version() > max_opset) {
                unsupported("opset {} is newer than {}; export with an older one", opset.version(),
                            max_opset);
            }
            return opset.version();
        }
        if (domain.empty()) {
            invalid("the model does not say which opset it uses");
        }
        return 1;
    }

    static AttributeList resolve_attributes(const proto::NodeProto& node, const Scope& scope) {
        AttributeList resolved;
        for (const proto::AttributeProto& attribute : node.attribute()) {
            if (attribute.ref_attr_name().empty()) {
                resolved.emplace_back(attribute.name(), &attribute);
            } else if (scope.arguments) {
                const auto given = std::find_if(
                    scope.arguments->begin(), scope.arguments->end(), [&](const auto& argument) {
                        return argument.first == attribute.ref_attr_name();
                    });
                if (given != scope.arguments->end()) {
                    resolved.emplace_back(attribute.name(), given->second);
                }
            }
        }
        return resolved;
    }

    void add_node(Builder& builder, const proto::NodeProto& node, Scope& scope) {
        const Operator* known = find_operator(plain_domain(node.domain()), node.op_type());
        const Function* function = find_function(node);
        const bool custom = is_custom(node.domain(), node.op_type());
        if (!known && !function && !custom) {
            if (examined_.insert(&node).second) {
                unsupported("{}", missing_operator(node));
            }
            throw Blocked();
        }
        Values inputs;
        for (const std::string& name : node.input()) {
            inputs.push_back(name.empty() ? nullptr : scope.find(name));
        }
        const AttributeList attributes = resolve_attributes(node, scope);

        const Values outputs = forks_.import_node(builder, inputs, [&](const Values& operands) {
            if (custom) {
                const auto count = static_cast<uint32_t>(node.output_size());
                return import_custom(builder,
                                     {std::string(plain_domain(node.domain())), node.op_type(),
                                      opset_of(node, scope), count},
                                     operands, attributes);
            }
            return function ? call_function(builder, *function, operands, attributes, scope)
                            : call_operator(builder, *known, node, operands, attributes, scope);
        });
        for (int index = 0; index < node.output_size(); ++index) {
            if (node.output(index).empty()) {
                continue;
            }
            if (index >= std::ssize(outputs) || !outputs[index]) {
                unsupported("output {} of {} is not supported", index, node.op_type());
            }
            scope.values[node.output(index)] = outputs[index];
        }
    }

    Values call_operator(const Builder& builder, const Operator& known,
                         const proto::NodeProto& node, const Values& inputs,
                         const AttributeList& attributes, const Scope& scope) {
        std::vector<bool> wanted;
        for (const std::string& name : node.output()) {
            wanted.push_back(!name.empty());
        }
        Place place(*this, scope);
        Call call(builder, place, opset_of(node, scope), inputs, std::move(wanted), attributes);
        Values outputs = known.import(call);
        call.refuse_unread();
        return outputs;
    }

    Values call_function(Builder& builder, const Function& function, const Values& inputs,
                         AttributeList attributes, const Scope& caller) {
        const proto::FunctionProto& definition = *function.definition;
        if (std::ssize(inputs) > definition.input_size()) {
            invalid("the function takes {} inputs, not {}", definition.input_size(), inputs.size());
        }
        for (const auto& [name, attribute] : attributes) {
            if (!function.takes(name)) {
                unsupported("the function has no attribute \"{}\"", name);
            }
        }
        for (const proto::AttributeProto& fallback : function.defaults) {
            attributes.emplace_back(fallback.name(), &fallback);
        }
        Scope scope{nullptr,
                    definition.opset_import().empty() ? caller.opsets : &definition.opset_import(),
                    &attributes, deeper(caller), caller.loop_depth};
        for (int index = 0; index < definition.input_size(); ++index) {
            scope.values[definition.input(index)] =
                index < std::ssize(inputs) ? inputs[index] : nullptr;
        }
        add_nodes(builder, definition.node(), scope);
        Values outputs;
        for (const std::string& name : definition.output()) {
            outputs.push_back(scope.find(name));
        }
        return outputs;
    }

    Values inline_graph(Builder& builder, const proto::GraphProto& body, const Values& arguments,
                        const Scope& outer) {
        const Forks::InnerBlock inner(forks_);
        Scope scope{&outer, outer.opsets, outer.arguments, deeper(outer),
                    outer.loop_depth + (arguments.empty() ? 0 : 1)};
        add_initializers(builder, body, scope);
        for (int index = 0; index < body.input_size(); ++index) {
            if (index < std::ssize(arguments)) {
                scope.values[body.input(index).name()] = arguments[index];
            }
        }
        if (body.input_size() < std::ssize(arguments)) {
            invalid("the body takes {} inputs, not {}", body.input_size(), arguments.size());
        }
        add_nodes(builder, body.node(), scope);
        Values outputs;
        for (const proto::ValueInfoProto& output : body.output()) {
            if (!outputs.emplace_back(settled_output(builder, output, scope))) {
                invalid("the body's output \"{}\" is an omitted input", output.name());
            }
        }
        return outputs;
    }

    Source& source_;
    Forks forks_;
    std::unordered_map<std::string, Function> functions_;
    std::unordered_map<const proto::TensorProto*, Value*> constants_;
    std::map<std::string, std::vector<std::string>> problems_;  // by reason
    std::unordered_set<const proto::NodeProto*> examined_;      // for being an unknown operator
    bool has_unsupported_port_ = false;
    size_t work_ = 0;
};

}  // namespace

void import_model(Builder& builder, Source& source) {
    Importer(source).run(builder);
}

Values import_node(Builder& builder, uint32_t opset, const proto::NodeProto& node,
                   const Values& inputs) {
    Source source(empty_model(opset));
    return Importer(source).run(builder, node, inputs);
}

proto::ModelProto empty_model(uint32_t opset) {
    constexpr int64_t ir_version = 8;
    proto::ModelProto model;
    model.set_ir_version(ir_version);
    model.add_opset_import()->set_version(opset);
    return model;
}

}  // namespace vnpu::onnx
