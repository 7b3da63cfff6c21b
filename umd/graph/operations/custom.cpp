// SPDX-License-Identifier: MIT
// Nodes of the operators that the program registers.
#include "graph/custom_operator.h"
#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

constexpr uint32_t max_outputs = 1024;

std::shared_ptr<const CustomOperator> registered(const op::Custom& node) {
    std::shared_ptr<const CustomOperator> found = CustomOperator::find(node.domain, node.name);
    if (!found) {
        unsupported("the custom operator {} is not registered",
                    qualified_name(node.domain, node.name));
    }
    return found;
}

struct Custom : Definition<op::Custom> {
    using Definition::Definition;
    static constexpr Traits traits{.only_moves = true, .lowers_empty = true, .is_opaque = true};

    // The node as a callback sees it.
    vnpu_custom_call describe_call(std::span<const vnpu_tensor> inputs,
                                   std::span<vnpu_tensor> outputs) const {
        return {.struct_size = sizeof(vnpu_custom_call),
                .input_count = static_cast<uint32_t>(inputs.size()),
                .output_count = static_cast<uint32_t>(outputs.size()),
                .attribute_count = static_cast<uint32_t>(described.size()),
                .inputs = inputs.data(),
                .outputs = outputs.data(),
                .attributes = described.data(),
                .opset = opset};
    }

    size_t count_results(const Operands& /*in*/) const override {
        if (output_count == 0 || output_count > max_outputs) {
            invalid("a custom operator has 1 to {} outputs, not {}", max_outputs, output_count);
        }
        return output_count;
    }

    void infer(const Operands& in, std::span<Facts> out) const override {
        std::vector<vnpu_tensor> inputs(in.size());
        for (size_t index = 0; index < inputs.size(); ++index) {
            if (in.has(index)) {
                inputs[index] = {.type = in[index].type,
                                 .rank = static_cast<uint32_t>(in[index].rank())};
                std::ranges::copy(in[index].shape, inputs[index].shape);
            }
        }
        std::vector<vnpu_tensor> outputs(out.size(), inputs.empty() ? vnpu_tensor{} : inputs[0]);
        if (const vnpu_custom_call call = describe_call(inputs, outputs); callee->callbacks.infer) {
            check(callee->callbacks.infer(callee->callbacks.user_data, &call));
        }
        for (size_t index = 0; index < out.size(); ++index) {
            const vnpu_tensor& output = outputs[index];
            const std::span shape(output.shape, std::min<size_t>(output.rank, VNPU_MAX_RANK));
            if (vnpu_data_type_size(output.type) == 0 || output.rank > VNPU_MAX_RANK ||
                std::ranges::any_of(shape, [](int64_t each) { return each < dynamic; })) {
                invalid("the operator gave output {} no valid type and shape", index);
            }
            out[index] = {output.type, Dims(shape)};
            element_count(out[index].shape);
        }
    }

    void lower(Lowering& to) const override {
        std::vector<vnpu_tensor> inputs, outputs;
        for (const Tensor* actual : to.results) {
            // The passes and the later nodes have relied on its first answer.
            const Value& declared = *to.node.results[outputs.size()];
            if (actual->type != declared.type || actual->shape.contains(dynamic) ||
                !may_be_same(actual->shape, declared.shape)) {
                invalid("the operator gave output {} as {} at load time, and now as {}",
                        outputs.size(), describe(declared), describe(*actual));
            }
            outputs.push_back(to.dense_result(outputs.size()).descriptor());
        }
        if (std::ranges::all_of(to.results,
                                [](const Tensor* each) { return each->shape.contains(0); })) {
            return;
        }
        std::vector<Tensor> copies;
        for (const Tensor* given : to.operands) {
            if (given && !is_dense(given->descriptor())) {
                given = &copies.emplace_back(to.emitter.dense_copy(*given));
            }
            vnpu_tensor& input = inputs.emplace_back();
            // An axis of one element may have had any stride.
            if (given) {
                check(vnpu_tensor_init(&input, given->descriptor().data, given->type, given->rank(),
                                       given->shape.begin()));
            }
        }
        to.emitter.launch([&](vnpu_stream stream, vnpu_op_call* report) {
            report->kernel = callee->name.c_str();
            report->launch_count = 1;
            if (!(report->flags & VNPU_OP_PLAN_ONLY)) {
                const vnpu_custom_call call = describe_call(inputs, outputs);
                check(callee->callbacks.launch(callee->callbacks.user_data, &call, stream));
            }
            return VNPU_SUCCESS;
        });
    }

    const std::shared_ptr<const CustomOperator> callee = registered(*this);
    const std::vector<vnpu_attribute> described = detail::describe_all(attributes);
};

}  // namespace

OperationKinds custom_operations() {
    return kinds_of<Custom>();
}

}  // namespace vnpu::graph
