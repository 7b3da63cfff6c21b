// SPDX-License-Identifier: MIT
// An executable's inputs and outputs.
#include <cstring>

#include "graph/executable/executable.h"

namespace vnpu::graph {
namespace {

// The addresses of the first byte and of the one past the last.
std::pair<uintptr_t, uintptr_t> extent_in_memory(const Tensor& tensor) {
    const auto width = static_cast<int64_t>(vnpu_data_type_size(tensor.type));
    std::pair range(tensor.memory.address, tensor.memory.address + width);
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &reach) ||
            reach > max_elements || reach < -max_elements) {
            invalid("the tensor's stride {} is out of range", tensor.strides[axis]);
        }
        (reach < 0 ? range.first : range.second) += reach * width;
    }
    return range;
}

bool overlaps(const Tensor& tensor, std::pair<uintptr_t, uintptr_t> range) {
    if (tensor.shape.contains(0)) {
        return false;
    }
    const auto [start, end] = extent_in_memory(tensor);
    return start < range.second && range.first < end;
}

}  // namespace

void Executable::check_input_index(uint32_t index) const {
    if (index >= inputs_.size()) {
        invalid("there is no input {}: the model has {}", index, inputs_.size());
    }
}

Tensor Executable::accept_input(uint32_t index, const vnpu_tensor& tensor) const {
    check_input_index(index);
    const Value& declared = *model_->graph().main.parameters[index];
    const Dims shape = shape_of(tensor);
    if (tensor.type != declared.type || !may_be_same(shape, declared.shape)) {
        invalid("input \"{}\" is {}, but the tensor holds {}", model_->graph().inputs[index].name,
                model_->describe_input(index), describe(tensor.type, shape));
    }
    return {{tensor.type, shape}};
}

void Executable::check_device_range(uintptr_t start, uintptr_t end, const std::string& what) const {
    vnpu_memory_info memory{sizeof memory};
    if (vnpu_memory_get_info(context_, reinterpret_cast<void*>(start), &memory) != VNPU_SUCCESS) {
        invalid("the data bound to \"{}\" is not memory of the executable's context", what);
    }
    if (end < start || end > reinterpret_cast<uintptr_t>(memory.base) + memory.size) {
        invalid("the data bound to \"{}\" runs past the end of its allocation", what);
    }
}

const Port& Executable::output_port(uint32_t index) const {
    if (index >= bound_outputs_.size()) {
        invalid("there is no output {}: the model has {}", index, bound_outputs_.size());
    }
    return model_->graph().outputs[index];
}

void Executable::set_input(uint32_t index, const vnpu_tensor& tensor) {
    Tensor accepted = accept_input(index, tensor);
    if (!is_dense(tensor)) {
        invalid("the tensor for input \"{}\" is not dense", model_->graph().inputs[index].name);
    }
    Input& input = inputs_[index];
    const uint64_t size = accepted.size_bytes();
    wait();
    input.tensor = {};
    const std::span bytes(static_cast<const std::byte*>(tensor.data), size);
    try {
        input.storage.write(context_, bytes);
    } catch (const Error& error) {
        // The next run can make room, as the latest outputs end with it.
        const vnpu_executable_statistics held = statistics();
        if (!is_lack_of_memory(error) ||
            size > Context::borrow(context_).device().available_memory() + held.activation_bytes +
                       held.input_output_bytes) {
            throw;
        }
        input.storage.keep_on_host(bytes);
    }
    Emitter::place(accepted, input.storage.address());
    if (model_->schedule().input_steers_plan[index] && !is_state(index) &&
        element_count(accepted.shape) <= max_literal_elements) {
        accepted.literal = std::make_shared<Literal>(
            Literal::from_bytes(tensor.type, accepted.shape, tensor.data));
        if (!accepted.is_known()) {
            accepted.literal = nullptr;
        }
    }
    input.tensor = std::move(accepted);
}

void Executable::bind_input(uint32_t index, const vnpu_tensor& tensor) {
    Tensor accepted = accept_input(index, tensor);
    Emitter::place(accepted, 0);
    if (accepted.size_bytes() > 0) {
        accepted.memory.address = reinterpret_cast<uintptr_t>(tensor.data);
        accepted.strides = std::span(tensor.strides, tensor.rank);
        const auto [start, end] = extent_in_memory(accepted);
        check_device_range(start, end, model_->graph().inputs[index].name);
    }
    inputs_[index].tensor = std::move(accepted);
    inputs_[index].storage.forget();
}

void Executable::reset_input(uint32_t index) {
    check_input_index(index);
    const Value* fallback = model_->graph().inputs[index].default_value;
    inputs_[index].tensor = fallback ? tracer_.tensor(*fallback) : Tensor{};
    inputs_[index].storage.forget();
}

void Executable::clear() {
    for (uint32_t index = 0; index < inputs_.size(); ++index) {
        reset_input(index);
    }
    latest_.reset();
}

void Executable::bind_output(uint32_t index, void* data, size_t size) {
    const Port& port = output_port(index);
    const auto start = reinterpret_cast<uintptr_t>(data);
    if (data) {
        check_device_range(start, start + size, port.name);
    }
    bound_outputs_[index] = {static_cast<std::byte*>(data), data ? size : 0};
}

bool Executable::must_be_read_for_planning(size_t input) const {
    const Tensor& tensor = inputs_[input].tensor;
    return model_->schedule().input_steers_plan[input] && !tensor.literal &&
           element_count(tensor.shape) <= max_literal_elements;
}

std::vector<Tensor> Executable::arguments(const Stream& stream) {
    std::vector<Tensor> tensors;
    tensors.reserve(inputs_.size());
    for (Input& input : inputs_) {
        const size_t index = tensors.size();
        const std::string& name = model_->graph().inputs[index].name;
        if (input.tensor.type == VNPU_TYPE_NONE) {
            fail(VNPU_ERROR_INVALID_STATE, "input \"{}\" has not been given", name);
        }
        if (input.storage.is_on_host()) {
            input.tensor.memory = {input.storage.move_to_device(context_)};
        }
        Tensor& tensor = tensors.emplace_back(input.tensor);
        if (!model_->schedule().input_steers_plan[index]) {
            tensor.literal = nullptr;
        } else if (must_be_read_for_planning(index)) {
            ImmediateTarget target(stream);
            Emitter(target).to_cpu(tensor);
        }
        for (const std::span<std::byte>& bound : bound_outputs_) {
            const auto address = reinterpret_cast<uintptr_t>(bound.data());
            if (!bound.empty() && overlaps(tensor, {address, address + bound.size()})) {
                invalid("input \"{}\" overlaps the memory that an output is bound to", name);
            }
        }
    }
    return tensors;
}

void Executable::check_states_are_apart(const std::vector<Tensor>& arguments) const {
    const Graph& graph = model_->graph();
    for (const size_t state : graph.states) {
        if (arguments[state].shape.contains(0)) {
            continue;
        }
        const auto range = extent_in_memory(arguments[state]);
        for (size_t other = 0; other < arguments.size(); ++other) {
            if (other != state && overlaps(arguments[other], range)) {
                invalid("the state \"{}\" overlaps the input \"{}\"", graph.inputs[state].name,
                        graph.inputs[other].name);
            }
        }
    }
}

vnpu_tensor Executable::output(uint32_t index) const {
    const Port& port = output_port(index);
    if (!latest_) {
        fail(VNPU_ERROR_INVALID_STATE, "output \"{}\" does not exist before a run", port.name);
    }
    return latest_->results[index].descriptor();
}

void Executable::read_output(uint32_t index, void* data, size_t size) {
    const vnpu_tensor tensor = output(index);
    const Tensor& result = latest_->results[index];
    const uint64_t needed = result.size_bytes();
    if (size < needed || (needed > 0 && !data)) {
        invalid("output \"{}\" is {} and needs {} bytes, not {}", output_port(index).name,
                describe(result.type, result.shape), needed, data ? size : 0);
    }
    synchronize();
    if (needed == 0) {
        return;
    }
    const auto holds_it = [&](const Arena& bank) { return bank.contains(tensor.data); };
    if (std::any_of(output_banks_.begin(), output_banks_.end(), holds_it)) {
        std::memcpy(data, tensor.data, needed);
        watch_.check_device_is_present();
    } else {
        check(vnpu_memory_copy(context_, data, tensor.data, needed));
    }
}

}  // namespace vnpu::graph
