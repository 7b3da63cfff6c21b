// SPDX-License-Identifier: MIT
#include "graph/executable.h"

#include <cstring>

#include "graph/support/error.h"
#include "graph/weights.h"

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

bool is_lack_of_memory(const Error& error) {
    return error.status() == VNPU_ERROR_OUT_OF_DEVICE_MEMORY ||
           (error.status() == VNPU_ERROR_LIMIT_EXCEEDED &&
            !dynamic_cast<const LoopTooLong*>(&error));
}

// All that decides which steps a plan has.
std::vector<int64_t> shape_key(const std::vector<Tensor>& arguments) {
    std::vector<int64_t> key;
    for (const Tensor& tensor : arguments) {
        key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
        key.push_back(tensor.literal != nullptr);
        if (tensor.literal) {
            key.insert(key.end(), tensor.literal->cells.begin(), tensor.literal->cells.end());
        }
    }
    return key;
}

}  // namespace

class Executable::OutputPlaces final : public Destinations {
public:
    OutputPlaces(const Executable& executable, Arena& bank) : executable_(executable), bank_(bank) {
        bank.restart();
    }

    uintptr_t place(size_t result, uint64_t size) override {
        const std::span<std::byte> bound = executable_.bound_outputs_[result];
        if (!bound.data()) {
            return size > 0 ? bank_.allocate(size) : 0;
        }
        if (size > bound.size()) {
            invalid("output \"{}\" needs {} bytes, but the memory bound to it has {}",
                    executable_.output_port(result).name, size, bound.size());
        }
        return reinterpret_cast<uintptr_t>(bound.data());
    }

private:
    const Executable& executable_;
    Arena& bank_;
};

Executable::Executable(std::shared_ptr<const Model> model, vnpu_context context,
                       uint32_t plan_limit)
    : model_(std::move(model)),
      context_(context),
      plan_limit_(plan_limit),
      activations_(context, VNPU_MEMORY_DEVICE, "model activations"),
      watch_(model_, context),
      inputs_(model_->graph().inputs.size()),
      bound_outputs_(model_->graph().outputs.size()),
      tracer_(model_->graph(), watch_.record()),
      finished_(context) {
    const DataWatch::InternalWaits internal;
    try {
        weights_ = load_weights(*model_, context_, tracer_);
    } catch (const Error&) {
        vnpu_stream_synchronize(Stream::get_default(context_));
        watch_.report_setup();
        throw;
    }
    watch_.report_setup();
    clear();
}

Executable::~Executable() {
    const DataWatch::InternalWaits internal;
    guard([&] { wait(); });
}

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

bool Executable::holds_an_input(const Arena& bank) const {
    return std::any_of(inputs_.begin(), inputs_.end(), [&](const Input& input) {
        return bank.contains(reinterpret_cast<void*>(input.tensor.memory.address));
    });
}

Arena& Executable::free_output_bank() {
    for (Arena& bank : output_banks_) {
        if (!holds_an_input(bank)) {
            return bank;
        }
    }
    return output_banks_.emplace_back(context_, VNPU_MEMORY_UNIFIED, "model outputs");
}

// All that a recorded list depends on, but for the arena of activations. Only one that is recorded
// while tracing has its nodes' names.
std::vector<int64_t> Executable::plan_key(const std::vector<Tensor>& arguments,
                                          const Arena& bank) const {
    std::vector<int64_t> key = shape_key(arguments);
    key.insert(key.end(), {static_cast<int64_t>(bank.base()), vnpu_trace_is_active()});
    for (const Tensor& tensor : arguments) {
        key.push_back(static_cast<int64_t>(tensor.memory.address));
        key.insert(key.end(), tensor.strides.begin(), tensor.strides.end());
    }
    for (const std::span<std::byte>& bound : bound_outputs_) {
        key.insert(key.end(), {reinterpret_cast<int64_t>(bound.data()), std::ssize(bound)});
    }
    return key;
}

bool Executable::holds_latest_outputs(const Arena& bank) const {
    return latest_ &&
           std::any_of(latest_->results.begin(), latest_->results.end(), [&](const Tensor& result) {
               return bank.contains(reinterpret_cast<void*>(result.memory.address));
           });
}

const Executable::Plan* Executable::find_plan(const std::vector<Tensor>& arguments, Arena& bank,
                                              std::string* report) {
    const std::vector<int64_t> key = plan_key(arguments, bank);
    const auto cached = std::find_if(plans_.begin(), plans_.end(),
                                     [&](const Plan& each) { return each.key == key; });
    if (cached != plans_.end() && !report) {
        plans_.splice(plans_.begin(), plans_, cached);
        return &plans_.front();
    }
    if (cached != plans_.end()) {
        plans_.erase(cached);
    }

    check_states_are_apart(arguments);
    std::vector<int64_t> extents = shape_key(arguments);
    if (std::find(unrecordable_.begin(), unrecordable_.end(), extents) != unrecordable_.end()) {
        return nullptr;
    }
    try {
        return record_plan(arguments, bank, report);
    } catch (const NotRecordable&) {
        unrecordable_.push_front(std::move(extents));
        if (unrecordable_.size() > plan_limit_) {
            unrecordable_.pop_back();
        }
        return nullptr;
    }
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

const Executable::Plan* Executable::record_plan(const std::vector<Tensor>& arguments, Arena& bank,
                                                std::string* report) {
    Plan plan{{}, CommandList(context_)};
    for (;;) {
        std::string lines;
        activations_.restart();
        OutputPlaces places(*this, bank);
        RecordingTarget target(plan.commands.begin(), activations_, bank);
        plan.trace = tracer_.run(model_->schedule().main, arguments, target, places,
                                 report ? &lines : nullptr, model_->graph().states);
        plan.commands.end();
        free_if_oversized(bank);
        if (target.is_live()) {
            if (report) {
                *report += lines;
            }
            break;
        }
        if (bank.overflowed() && holds_latest_outputs(bank)) {
            return nullptr;
        }
        plans_.clear();
        for (Arena* arena : {&activations_, &bank}) {
            if (arena->overflowed()) {
                arena->grow();
            }
        }
    }
    plan.key = plan_key(arguments, bank);
    ++plans_made_;
    if (plans_.size() == plan_limit_) {
        plans_.pop_back();
    }
    return &plans_.emplace_front(std::move(plan));
}

void Executable::run_immediately(const Stream& stream, std::vector<Tensor> arguments, Arena& bank,
                                 std::string* report) {
    // The outputs' sizes are known only at the end, so they wait in pool memory until then.
    struct PoolPlaces final : Destinations {
        explicit PoolPlaces(Target& source) : target(source) {}
        uintptr_t place(size_t /*result*/, uint64_t size) override {
            return size > 0 ? held.emplace_back(target.allocate(size)).address : 0;
        }
        Target& target;
        std::vector<Memory> held;
    };
    ImmediateTarget target(stream);
    PoolPlaces pool(target);
    Tracer::Trace trace =
        tracer_.run(model_->schedule().main, std::move(arguments), target, pool, report);

    const std::vector<size_t>& states = model_->graph().states;
    std::vector<Tensor> outputs(trace.results.begin(), trace.results.end() - std::ssize(states));
    const std::span next_states = std::span(trace.results).subspan(outputs.size());
    for (size_t index = 0; index < states.size(); ++index) {
        check_next_state(inputs_[states[index]].tensor, next_states[index]);
    }
    for (bool fits = false; !fits;) {
        OutputPlaces places(*this, bank);
        for (size_t index = 0; index < outputs.size(); ++index) {
            Emitter::place(outputs[index], places.place(index, outputs[index].size_bytes()));
        }
        free_if_oversized(bank);
        fits = !bank.overflowed();
        if (!fits) {
            plans_.clear();
            bank.grow();
        }
    }
    Emitter emitter(target);
    for (size_t index = 0; index < outputs.size(); ++index) {
        emitter.copy(outputs[index], trace.results[index]);
    }
    // Only now, because a run that lacks memory is tried again.
    for (size_t index = 0; index < states.size(); ++index) {
        emitter.copy(inputs_[states[index]].tensor, next_states[index]);
    }
    latest_ = {std::move(outputs), trace.launches + emitter.launches()};
}

void Executable::prepare() {
    for (size_t index = 0; index < inputs_.size(); ++index) {
        if (inputs_[index].tensor.type != VNPU_TYPE_NONE && must_be_read_for_planning(index)) {
            return;
        }
    }
    try {
        const std::vector<Tensor> tensors = arguments(Stream::get_default(context_));
        find_plan(tensors, free_output_bank(), nullptr);
    } catch (const Error& error) {
        if (!is_lack_of_memory(error)) {
            throw;
        }
        // With no outputs to keep, it can make as much room as the run could.
        if (!latest_) {
            start_afresh();
            const std::vector<Tensor> tensors = arguments(Stream::get_default(context_));
            find_plan(tensors, free_output_bank(), nullptr);
        }
    }
}

// A bank stays as long as its outputs do, so small ones must not keep the room of earlier ones.
void Executable::free_if_oversized(Arena& bank) {
    if (bank.is_oversized() && !holds_latest_outputs(bank)) {
        plans_.clear();
        bank.free_memory();
    }
}

void Executable::free_arenas() {
    plans_.clear();
    activations_.free_memory();
    for (Arena& bank : output_banks_) {
        if (!holds_latest_outputs(bank) && !holds_an_input(bank)) {
            bank.free_memory();
        }
    }
}

void Executable::Input::leave_device() {
    storage.leave_device();
    if (storage.is_on_host()) {
        tensor.memory = {};
    }
}

void Executable::trim() {
    free_arenas();
    for (size_t index = 0; index < inputs_.size(); ++index) {
        if (!is_state(index)) {
            inputs_[index].leave_device();
        }
    }
}

// Leaves it no more memory than a new executable with these inputs would have.
void Executable::start_afresh() {
    latest_.reset();
    wait();
    free_arenas();
    for (Input& input : inputs_) {
        if (input.storage.has_slack()) {
            input.leave_device();
        }
    }
    check(vnpu_memory_trim_pool(context_));
}

void Executable::run(vnpu_stream raw_stream, std::string* report) {
    const Stream stream = Stream::borrow(raw_stream);
    if (stream.context().get() != context_) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the stream is not of the executable's context");
    }
    if (stream.is_recording()) {
        fail(VNPU_ERROR_INVALID_STATE, "an executable cannot run on a recording stream");
    }
    // Each run gets a verdict of its own where that is free, and bad data ends with those in
    // flight.
    if (in_flight_ && tracer_.may_meet_bad_data()) {
        wait(watch_.has_found() ? VNPU_WAIT_FOREVER : 0);
    }
    if (in_flight_ && raw_stream != latest_stream_) {
        stream.wait(finished_);
    }
    try {
        queue_run(stream, report);
    } catch (const Error& error) {
        if (!is_lack_of_memory(error)) {
            throw;
        }
        start_afresh();
        if (report) {
            report->clear();
        }
        queue_run(stream, report);
    }
}

void Executable::queue_run(const Stream& stream, std::string* report) {
    std::vector<Tensor> tensors = arguments(stream);
    Arena& bank = free_output_bank();
    latest_.reset();

    const Plan* plan = find_plan(tensors, bank, report);
    latest_is_recorded_ = plan != nullptr;
    if (plan) {
        stream.submit(plan->commands);
        latest_ = plan->trace;
    } else {
        try {
            run_immediately(stream, std::move(tensors), bank, report);
        } catch (const Error&) {
            // What was queued before the error still reads the inputs, and may be its cause.
            guard([&] { mark_end_of_run(stream); });
            if (watch_.has_found()) {
                synchronize();
            }
            throw;
        }
    }
    mark_end_of_run(stream);
}

void Executable::mark_end_of_run(const Stream& stream) {
    latest_stream_ = stream;
    in_flight_ = true;
    finished_.record(stream);
    if (tracer_.may_meet_bad_data()) {
        const auto is_taken = [&](const Arena& bank) { return holds_an_input(bank); };
        watch_.watch_run(stream, !model_->graph().states.empty() ||
                                     std::ranges::any_of(output_banks_, is_taken));
    }
}

bool Executable::wait(uint64_t timeout_ns) {
    if (!in_flight_) {
        return true;
    }
    if (!finished_.synchronize_for(timeout_ns)) {
        return false;
    }
    in_flight_ = false;
    if (tracer_.may_meet_bad_data()) {
        watch_.conclude();
    }
    return true;
}

bool Executable::synchronize(uint64_t timeout_ns) {
    if (!wait(timeout_ns)) {
        return false;
    }
    watch_.report();
    return true;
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

vnpu_executable_statistics Executable::statistics() const {
    vnpu_executable_statistics result{.struct_size = sizeof result,
                                      .plans_cached = static_cast<uint32_t>(plans_.size()),
                                      .plans_made = plans_made_,
                                      .launches = latest_ ? latest_->launches : 0,
                                      .activation_bytes = activations_.capacity()};
    for (const Buffer<>& slab : weights_) {
        result.weight_bytes += slab.size();
    }
    for (const Input& input : inputs_) {
        result.input_output_bytes += input.storage.capacity();
    }
    for (const Arena& bank : output_banks_) {
        result.input_output_bytes += bank.capacity();
    }
    return result;
}

}  // namespace vnpu::graph
