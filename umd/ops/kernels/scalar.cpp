// SPDX-License-Identifier: MIT
// Kernels for what has no tensor instruction.
#include <vnpu/kernel/kernel.h>

#include "ops/kernels/programs.h"

using namespace vnpu::kernel;
using namespace vnpu::ops;

namespace {

// The positions of a row's best values so far, with the worst of them at the root.
class BestValues {
public:
    BestValues(const TopKArguments& arguments, uint64_t row)
        : values_(reinterpret_cast<const uint64_t*>(arguments.values) + row * arguments.length),
          heap_(reinterpret_cast<uint64_t*>(arguments.order) + row * arguments.k),
          format_(arguments.format),
          inversion_(arguments.smallest != 0 ? ~0ull : 0) {}

    void select(uint64_t length, uint64_t k) {
        for (uint64_t position = k; position-- > 0;) {
            sink(position, position, k);
        }
        uint64_t worst = merit(heap_[0]);
        for (uint64_t position = k; position < length; ++position) {
            if (merit(position) > worst) {
                sink(position, 0, k);
                worst = merit(heap_[0]);
            }
        }
    }

    // Moves the worst value to the heap's end and shortens the heap, `places` times.
    void settle(uint64_t size, uint64_t places) {
        for (; places > 0 && --size > 0; --places) {
            const uint64_t displaced = heap_[size];
            heap_[size] = heap_[0];
            sink(displaced, 0, size);
        }
    }

private:
    // An unsigned number that grows as the value gets better.
    uint64_t merit(uint64_t position) const {
        constexpr uint64_t sign = 1ull << 63;
        constexpr uint64_t infinite = 0x7ffull << 52;
        uint64_t bits = values_[position];
        if (format_ == VNPU_FORMAT_F64) {
            const uint64_t magnitude = bits & ~sign;
            bits = magnitude > infinite ? ~0ull
                   : bits >= sign       ? sign - magnitude
                                        : sign + magnitude;
        } else if (format_ == VNPU_FORMAT_I64) {
            bits ^= sign;
        }
        return bits ^ inversion_;
    }

    bool is_worse(uint64_t a, uint64_t b) const {
        const uint64_t merit_a = merit(a), merit_b = merit(b);
        return merit_a != merit_b ? merit_a < merit_b : a > b;
    }

    void sink(uint64_t position, uint64_t slot, uint64_t size) {
        for (uint64_t child = 2 * slot + 1; child < size; child = 2 * slot + 1) {
            if (child + 1 < size && is_worse(heap_[child + 1], heap_[child])) {
                ++child;
            }
            if (!is_worse(heap_[child], position)) {
                break;
            }
            heap_[slot] = heap_[child];
            slot = child;
        }
        heap_[slot] = position;
    }

    const uint64_t* values_;
    uint64_t* heap_;
    uint32_t format_;
    uint64_t inversion_;
};

}  // namespace

VNPU_KERNEL(top_k, const TopKArguments& arguments) {
    BestValues best(arguments, block_index().x);
    if (arguments.settled == 0) {
        best.select(arguments.length, arguments.k);
    }
    best.settle(arguments.k - arguments.settled, TopKArguments::places_per_launch);
}

VNPU_KERNEL(quantization_parameters, const QuantizationArguments& arguments) {
    const auto* ranges = reinterpret_cast<const float*>(arguments.ranges);
    float low = 0, high = 0;
    for (uint64_t i = 0; i < arguments.count; ++i) {
        low = min(low, ranges[2 * i]);
        high = max(high, ranges[2 * i + 1]);
    }
    // All zeros would give a scale of 0, which cannot be divided by.
    const float scale = high == low ? 1.0f : (high - low) / 255.0f;
    *reinterpret_cast<float*>(arguments.scale) = scale;
    *reinterpret_cast<uint8_t*>(arguments.zero_point) =
        static_cast<uint8_t>(rint(min(max(-low / scale, 0.0f), 255.0f)));
}
