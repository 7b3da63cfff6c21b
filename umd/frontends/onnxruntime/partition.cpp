// SPDX-License-Identifier: MIT
#include "partition.h"

#include <algorithm>

namespace vnpu::ort {
namespace {

std::vector<std::string> names_of(const std::vector<Ort::ConstValueInfo>& values) {
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const Ort::ConstValueInfo& value : values) {
        names.push_back(value.GetName());
    }
    return names;
}

std::unique_ptr<Graph> with_own_constants(std::unique_ptr<Graph> graph) {
    graph->copy_constants();
    return graph;
}

}  // namespace

Partition::Partition(std::unique_ptr<Graph> graph, Ort::ConstNode fused,
                     const std::set<std::string>& checked, const vnpu_model_options& options,
                     Device device)
    : OrtNodeComputeInfo{.ort_version_supported = api_version},
      output_names_(names_of(fused.GetOutputs())),
      options_(options),
      device_(device),
      needs_exact_shapes_(std::ranges::any_of(
          graph->nodes(), [](const Node* node) { return squeezes_by_extent(*node); })),
      graph_(with_own_constants(std::move(graph))),
      model_(translate(*graph_, output_names_, options)),
      inputs_(model_.inputs()) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
        *state = nullptr;
        return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* call) {
        return to_status([&] { static_cast<Partition*>(self)->run(Ort::KernelContext(call)); });
    };

    std::map<std::string, size_t> arguments;
    size_t argument_count = 0;
    for (std::string& name : names_of(fused.GetInputs())) {
        arguments.emplace(std::move(name), argument_count++);
    }
    for (const vnpu_value_info& input : inputs_) {
        const auto found = arguments.find(input.name);
        if (found == arguments.end()) {
            throw Error(VNPU_ERROR_INTERNAL,
                        std::string("ONNX Runtime does not pass \"") + input.name + "\"");
        }
        argument_of_input_.push_back(found->second);
    }
    const auto is_checked = [&](const vnpu_value_info& input) {
        return checked.contains(input.name);
    };
    may_translate_again_ = needs_exact_shapes_ || !std::ranges::all_of(inputs_, is_checked);
    compile();
}

bool Partition::takes(const std::vector<vnpu_tensor>& tensors) const {
    return std::ranges::equal(
        inputs_, tensors, [&](const vnpu_value_info& input, const vnpu_tensor& tensor) {
            return std::equal(input.shape, input.shape + input.rank, tensor.shape,
                              tensor.shape + tensor.rank, [&](int64_t declared, int64_t actual) {
                                  return declared == actual ||
                                         (declared == VNPU_DYNAMIC_DIM && !needs_exact_shapes_);
                              });
        });
}

// An extent that has proved wrong becomes dynamic, so that the next size needs no translation.
void Partition::translate_for(const std::vector<vnpu_tensor>& tensors) {
    Shapes exact, relaxed;
    for (size_t index = 0; index < tensors.size(); ++index) {
        const vnpu_value_info& input = inputs_[index];
        std::vector<int64_t> shape(tensors[index].shape,
                                   tensors[index].shape + tensors[index].rank);
        const Value* value = &graph_->value(input.name);
        exact[value] = shape;
        for (size_t axis = 0; axis < shape.size() && shape.size() == input.rank; ++axis) {
            if (shape[axis] != input.shape[axis]) {
                shape[axis] = VNPU_DYNAMIC_DIM;
            }
        }
        relaxed[value] = std::move(shape);
    }
    Model model;
    try {
        model = translate(*graph_, output_names_, options_, needs_exact_shapes_ ? exact : relaxed);
    } catch (const Error&) {
        model = translate(*graph_, output_names_, options_, exact);
    }
    executable_.reset();
    inputs_ = model.inputs();
    model_ = std::move(model);
}

void Partition::compile() {
    executable_.reset();
    context_ = SharedContext::of(device_);
    executable_ = Executable(model_, context_->context());
}

void Partition::run(Ort::KernelContext call) {
    // Threads may run one session at once, but an executable has one set of inputs and outputs.
    const std::lock_guard lock(mutex_);
    std::vector<vnpu_tensor> tensors;
    tensors.reserve(argument_of_input_.size());
    for (const size_t argument : argument_of_input_) {
        tensors.push_back(view_of(call.GetInput(argument)));
    }
    if (may_translate_again_ && !takes(tensors)) {
        translate_for(tensors);
    }
    if (!executable_.get() || context_->has_ended()) {
        compile();
    }

    // However the run ends, other groups and sessions may then have its memory.
    const std::unique_ptr<vnpu_executable_handle, decltype(&vnpu_executable_clear)> cleared(
        executable_.get(), &vnpu_executable_clear);
    for (uint32_t index = 0; index < tensors.size(); ++index) {
        executable_.set_input(index, tensors[index]);
    }
    const std::shared_ptr<const Stream> stream = context_->borrow_stream();
    executable_.run(*stream);
    for (uint32_t index = 0; index < call.GetOutputCount(); ++index) {
        const vnpu_tensor result = executable_.output(index);
        Ort::UnownedValue output = call.GetOutput(index, result.shape, result.rank);
        executable_.read_output(index, output.GetTensorMutableRawData(),
                                output.GetTensorSizeInBytes());
    }
}

}  // namespace vnpu::ort
