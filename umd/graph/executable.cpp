// SPDX-License-Identifier: MIT
#include "graph/executable.h"

#include <atomic>
#include <cstring>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr uint64_t pool_worth_trimming = uint64_t{1} << 20;

// The mapped memory of a device that is gone reads as all zeros or all ones.
constexpr uint64_t sign_of_life = 0x0123456789abcdef;

// Weights live as long as the executable, so they are packed into slabs with no thought of reuse.
class WeightPlaces final : public Destinations {
public:
    WeightPlaces(vnpu_context context, std::vector<Buffer<>>& slabs, uint64_t expected)
        : context_(context), slabs_(slabs), expected_(expected) {}

    uintptr_t place(size_t /*result*/, uint64_t size) override {
        size = aligned_size(size);
        const auto fits = [&](const std::span<std::byte>& rest) { return rest.size() >= size; };
        auto rest = std::find_if(rests_.begin(), rests_.end(), fits);
        if (rest == rests_.end()) {
            // Packing pads some weights, so the first slab can run out a little early.
            const uint64_t capacity = slabs_.empty() ? expected_ : std::min(expected_, slab_size);
            const Buffer<>& slab = slabs_.emplace_back(context_, std::max(size, capacity));
            slab.set_label("model weights");
            rest = rests_.emplace(rests_.end(), slab.data(), slab.size());
        }
        const auto address = reinterpret_cast<uintptr_t>(rest->data());
        *rest = rest->subspan(size);
        return address;
    }

private:
    static constexpr uint64_t slab_size = uint64_t{4} << 20;

    vnpu_context context_;
    std::vector<Buffer<>>& slabs_;
    uint64_t expected_;
    std::vector<std::span<std::byte>> rests_;
};

uint64_t expected_size(const Value& weight) {
    const uint64_t count = std::max<int64_t>(element_count(weight.shape), 1);
    const Node* producer = weight.producer;
    const bool has_4_bits =
        producer && producer->op == Op::pack_matrix && producer->attributes.mode;
    return aligned_size(has_4_bits ? count / 2 + 1 : count * vnpu_data_type_size(weight.type));
}

// The addresses of the first byte and of the one past the last.
std::pair<uintptr_t, uintptr_t> extent_in_memory(const Tensor& tensor) {
    const auto width = static_cast<int64_t>(vnpu_data_type_size(tensor.type));
    std::pair range(tensor.memory.address, tensor.memory.address + width);
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &reach) ||
            reach > max_elements || reach < -max_elements)
            invalid("the tensor's stride {} is out of range", tensor.strides[axis]);
        (reach < 0 ? range.first : range.second) += reach * width;
    }
    return range;
}

}  // namespace

class Executable::OutputPlaces final : public Destinations {
public:
    OutputPlaces(const Executable& executable, Arena& bank) : executable_(executable), bank_(bank) {
        bank.restart();
    }

    uintptr_t place(size_t result, uint64_t size) override {
        const std::span<std::byte> bound = executable_.bound_outputs_[result];
        if (!bound.data())
            return size > 0 ? bank_.allocate(size) : 0;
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
      witness_(context, 1, VNPU_MEMORY_UNIFIED),
      inputs_(model_->graph().inputs.size()),
      bound_outputs_(model_->graph().outputs.size()),
      tracer_(model_->graph()),
      finished_(context) {
    *witness_.data() = sign_of_life;
    load_weights();
    for (uint32_t index = 0; index < inputs_.size(); ++index)
        reset_input(index);
}

void Executable::load_weights() {
    const Schedule::Sequence& setup = model_->schedule().setup;
    if (setup.results.empty())
        return;
    uint64_t expected = 0;
    for (const Value* weight : setup.results)
        expected += expected_size(*weight);

    const Stream stream = Stream::get_default(context_);
    WeightPlaces places(context_, weights_, expected);
    ImmediateTarget target(stream);
    std::vector<Tensor> weights = tracer_.run(setup, {}, target, places).results;
    stream.synchronize();
    model_->check_files();
    for (size_t index = 0; index < weights.size(); ++index)
        tracer_.set_weight(*setup.results[index], std::move(weights[index]));
    // The weights passed through the pool on their way to being packed.
    if (expected > pool_worth_trimming)
        check(vnpu_memory_trim_pool(context_));
}

void Executable::check_input_index(uint32_t index) const {
    if (index >= inputs_.size())
        invalid("there is no input {}: the model has {}", index, inputs_.size());
}

Tensor Executable::accept_input(uint32_t index, const vnpu_tensor& tensor) const {
    check_input_index(index);
    const Value& declared = *model_->graph().main.parameters[index];
    const Dims shape = shape_of(tensor);
    if (tensor.type != declared.type ||
        !std::equal(shape.begin(), shape.end(), declared.shape.begin(), declared.shape.end(),
                    may_equal)) {
        invalid("input \"{}\" is {}, but the tensor holds {}", model_->graph().inputs[index].name,
                model_->describe_input(index), describe(tensor.type, shape));
    }
    return {{tensor.type, shape}};
}

void Executable::check_device_range(uintptr_t start, uintptr_t end, const std::string& what) const {
    vnpu_memory_info memory{sizeof memory};
    if (vnpu_memory_get_info(context_, reinterpret_cast<void*>(start), &memory) != VNPU_SUCCESS)
        invalid("the data bound to \"{}\" is not memory of the executable's context", what);
    if (end < start || end > reinterpret_cast<uintptr_t>(memory.base) + memory.size)
        invalid("the data bound to \"{}\" runs past the end of its allocation", what);
}

const Port& Executable::output_port(uint32_t index) const {
    if (index >= bound_outputs_.size())
        invalid("there is no output {}: the model has {}", index, bound_outputs_.size());
    return model_->graph().outputs[index];
}

void Executable::set_input(uint32_t index, const vnpu_tensor& tensor) {
    Tensor accepted = accept_input(index, tensor);
    if (!is_dense(tensor))
        invalid("the tensor for input \"{}\" is not dense", model_->graph().inputs[index].name);
    Input& input = inputs_[index];
    const uint64_t size = accepted.size_bytes();
    wait();
    if (size > input.storage.size()) {
        // The CPU writes straight to the device, so that a run needs no copy command.
        input.storage =
            Buffer<>(context_, std::max({size, 2 * input.storage.size(), uint64_t{4096}}),
                     VNPU_MEMORY_UNIFIED);
    }
    if (size > 0)
        std::memcpy(input.storage.data(), tensor.data, size);
    Emitter::place(accepted, reinterpret_cast<uintptr_t>(input.storage.data()));
    if (model_->schedule().input_steers_plan[index] &&
        element_count(accepted.shape) <= max_literal_elements) {
        accepted.literal = std::make_shared<Literal>(
            Literal::from_bytes(tensor.type, accepted.shape, tensor.data));
        if (!accepted.is_known())
            accepted.literal = nullptr;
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
}

void Executable::reset_input(uint32_t index) {
    check_input_index(index);
    const Value* fallback = model_->graph().inputs[index].default_value;
    inputs_[index].tensor = fallback ? tracer_.tensor(*fallback) : Tensor{};
}

void Executable::bind_output(uint32_t index, void* data, size_t size) {
    const Port& port = output_port(index);
    const auto start = reinterpret_cast<uintptr_t>(data);
    if (data)
        check_device_range(start, start + size, port.name);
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
    for (const Input& input : inputs_) {
        const size_t index = tensors.size();
        const std::string& name = model_->graph().inputs[index].name;
        if (input.tensor.type == VNPU_TYPE_NONE)
            fail(VNPU_ERROR_INVALID_STATE, "input \"{}\" has not been given", name);
        Tensor& tensor = tensors.emplace_back(input.tensor);
        if (!model_->schedule().input_steers_plan[index]) {
            tensor.literal = nullptr;
        } else if (must_be_read_for_planning(index)) {
            ImmediateTarget target(stream);
            Emitter(target).to_cpu(tensor);
        }
        for (const std::span<std::byte>& bound : bound_outputs_) {
            if (bound.empty() || tensor.shape.contains(0))
                continue;
            const auto [start, end] = extent_in_memory(tensor);
            const auto address = reinterpret_cast<uintptr_t>(bound.data());
            if (start < address + bound.size() && address < end)
                invalid("input \"{}\" overlaps the memory that an output is bound to", name);
        }
    }
    return tensors;
}

Arena& Executable::free_output_bank() {
    for (Arena& bank : output_banks_) {
        const auto is_inside = [&](const Input& input) {
            return bank.contains(reinterpret_cast<void*>(input.tensor.memory.address));
        };
        if (std::none_of(inputs_.begin(), inputs_.end(), is_inside))
            return bank;
    }
    return output_banks_.emplace_back(context_, VNPU_MEMORY_UNIFIED, "model outputs");
}

// All that a recorded list depends on, but for the arena of activations. Only one that is recorded
// while tracing has its nodes' names.
std::vector<int64_t> Executable::plan_key(const std::vector<Tensor>& arguments,
                                          const Arena& bank) const {
    std::vector<int64_t> key{static_cast<int64_t>(bank.base()), vnpu_trace_is_active()};
    for (const Tensor& tensor : arguments) {
        key.push_back(static_cast<int64_t>(tensor.memory.address));
        key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
        key.insert(key.end(), tensor.strides.begin(), tensor.strides.end());
        if (tensor.literal)
            key.insert(key.end(), tensor.literal->cells.begin(), tensor.literal->cells.end());
    }
    for (const std::span<std::byte>& bound : bound_outputs_)
        key.insert(key.end(), {reinterpret_cast<int64_t>(bound.data()), std::ssize(bound)});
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
    if (cached != plans_.end())
        plans_.erase(cached);
    if (plans_.size() == plan_limit_)
        plans_.pop_back();

    Plan plan{{}, CommandList(context_)};
    for (;;) {
        std::string lines;
        activations_.restart();
        OutputPlaces places(*this, bank);
        RecordingTarget target(plan.commands.begin(), activations_, bank);
        plan.trace = tracer_.run(model_->schedule().main, arguments, target, places,
                                 report ? &lines : nullptr);
        plan.commands.end();
        if (target.is_live()) {
            if (report)
                *report += lines;
            break;
        }
        if (bank.overflowed() && holds_latest_outputs(bank))
            return nullptr;
        plans_.clear();
        for (Arena* arena : {&activations_, &bank}) {
            if (arena->overflowed())
                arena->grow();
        }
    }
    plan.key = plan_key(arguments, bank);
    ++plans_made_;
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

    std::vector<Tensor> outputs = trace.results;
    for (bool fits = false; !fits;) {
        OutputPlaces places(*this, bank);
        for (size_t index = 0; index < outputs.size(); ++index)
            Emitter::place(outputs[index], places.place(index, outputs[index].size_bytes()));
        fits = !bank.overflowed();
        if (!fits)
            bank.grow();
    }
    Emitter emitter(target);
    for (size_t index = 0; index < outputs.size(); ++index)
        emitter.copy(outputs[index], trace.results[index]);
    latest_ = {std::move(outputs), trace.launches + emitter.launches()};
}

void Executable::prepare() {
    for (size_t index = 0; index < inputs_.size(); ++index) {
        if (inputs_[index].tensor.type != VNPU_TYPE_NONE && must_be_read_for_planning(index))
            return;
    }
    const std::vector<Tensor> tensors = arguments(Stream::get_default(context_));
    try {
        if (recordable_)
            find_plan(tensors, free_output_bank(), nullptr);
    } catch (const NotRecordable&) {
        stop_recording();
    }
}

void Executable::stop_recording() {
    recordable_ = false;
    plans_.clear();
}

void Executable::run(vnpu_stream raw_stream, std::string* report) {
    const Stream stream = Stream::borrow(raw_stream);
    if (stream.context().get() != context_)
        fail(VNPU_ERROR_INVALID_HANDLE, "the stream is not of the executable's context");
    if (stream.is_recording())
        fail(VNPU_ERROR_INVALID_STATE, "an executable cannot run on a recording stream");
    if (in_flight_ && raw_stream != latest_stream_)
        stream.wait(finished_);
    std::vector<Tensor> tensors = arguments(stream);
    Arena& bank = free_output_bank();
    latest_.reset();

    const auto mark = [&] {
        latest_stream_ = raw_stream;
        in_flight_ = true;
        return vnpu_event_record(finished_, stream);
    };
    if (recordable_) {
        try {
            const Plan& plan = *find_plan(tensors, bank, report);
            stream.submit(plan.commands);
            latest_ = plan.trace;
        } catch (const NotRecordable&) {
            stop_recording();
        }
    }
    if (!recordable_) {
        try {
            run_immediately(stream, std::move(tensors), bank, report);
        } catch (const Error&) {
            mark();  // what was queued before the error still reads the inputs
            throw;
        }
    }
    check(mark());
}

void Executable::wait() {
    if (in_flight_)
        finished_.synchronize();
    in_flight_ = false;
}

vnpu_tensor Executable::output(uint32_t index) const {
    const Port& port = output_port(index);
    if (!latest_)
        fail(VNPU_ERROR_INVALID_STATE, "output \"{}\" does not exist before a run", port.name);
    return latest_->results[index].descriptor();
}

void Executable::read_mapped(void* to, const void* from, size_t size) const {
    std::memcpy(to, from, size);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (__atomic_load_n(witness_.data(), __ATOMIC_RELAXED) != sign_of_life)
        fail(VNPU_ERROR_DEVICE_LOST, "the device was lost before the output was read");
}

void Executable::read_output(uint32_t index, void* data, size_t size) {
    const vnpu_tensor tensor = output(index);
    const Tensor& result = latest_->results[index];
    const uint64_t needed = result.size_bytes();
    if (size < needed || (needed > 0 && !data)) {
        invalid("output \"{}\" is {} and needs {} bytes, not {}", output_port(index).name,
                describe(result.type, result.shape), needed, data ? size : 0);
    }
    wait();
    const auto holds_it = [&](const Arena& bank) { return bank.contains(tensor.data); };
    if (needed > 0 && std::any_of(output_banks_.begin(), output_banks_.end(), holds_it))
        read_mapped(data, tensor.data, needed);
    else if (needed > 0)
        check(vnpu_memory_copy(context_, data, tensor.data, needed));
}

vnpu_executable_statistics Executable::statistics() const {
    vnpu_executable_statistics result{.struct_size = sizeof result,
                                      .plans_cached = static_cast<uint32_t>(plans_.size()),
                                      .plans_made = plans_made_,
                                      .launches = latest_ ? latest_->launches : 0,
                                      .activation_bytes = activations_.capacity()};
    for (const Buffer<>& slab : weights_)
        result.weight_bytes += slab.size();
    for (const Input& input : inputs_)
        result.input_output_bytes += input.storage.size();
    for (const Arena& bank : output_banks_)
        result.input_output_bytes += bank.capacity();
    return result;
}

}  // namespace vnpu::graph
