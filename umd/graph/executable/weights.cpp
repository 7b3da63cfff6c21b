// SPDX-License-Identifier: MIT
#include "graph/executable/weights.h"

namespace vnpu::graph {
namespace {

constexpr uint64_t pool_worth_trimming = uint64_t{1} << 20;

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
    const bool has_4_bits = weight.producer && weight.producer->as<op::PackBlocks>();
    return aligned_size(has_4_bits ? count / 2 + 1 : count * vnpu_data_type_size(weight.type));
}

}  // namespace

std::vector<Buffer<>> load_weights(const Model& model, vnpu_context context, Tracer& tracer) {
    std::vector<Buffer<>> slabs;
    Schedule::Sequence setup = model.schedule().setup;
    for (const Value& value : model.graph().values) {
        if (const void* address = value.data.address_on(context)) {
            Emitter::place(tracer.tensor(value), reinterpret_cast<uintptr_t>(address));
        }
    }
    std::erase_if(setup.results,
                  [&](const Value* weight) { return weight->data.address_on(context); });
    if (setup.results.empty()) {
        return slabs;
    }
    uint64_t expected = 0;
    for (const Value* weight : setup.results) {
        expected += expected_size(*weight);
    }

    const Stream stream = Stream::get_default(context);
    WeightPlaces places(context, slabs, expected);
    ImmediateTarget target(stream);
    std::vector<Tensor> weights = tracer.run(setup, {}, target, places).results;
    stream.synchronize();
    model.check_files();
    for (size_t index = 0; index < weights.size(); ++index) {
        tracer.set_weight(*setup.results[index], std::move(weights[index]));
    }
    // The weights passed through the pool on their way to being packed.
    if (expected > pool_worth_trimming) {
        check(vnpu_memory_trim_pool(context));
    }
    return slabs;
}

}  // namespace vnpu::graph
