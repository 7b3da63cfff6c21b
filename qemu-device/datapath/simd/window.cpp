// SPDX-License-Identifier: MIT
// Depthwise convolution and pooling, with a channel in each lane.
#include "datapath/simd/path.h"
#include "datapath/simd/vector.h"

namespace vnpu::datapath::VNPU_SIMD_PATH {
namespace {

// A Filter folds the taps into a state, from start() through add() to end(). Each vector has
// `count` lanes.
template <int pixel_count, int vector_count, typename Filter>
VNPU_INLINE void filter_tile(const WindowBlock& block, const Filter& filter, int64_t pixel,
                             int64_t channel, int64_t count) {
    using Vector = decltype(filter.start());
    Vector state[pixel_count * vector_count];
    VNPU_UNROLLED
    for (Vector& one : state) {
        one = filter.start();
    }
    for (int64_t t = 0; t < block.tap_count; ++t) {
        const WindowTap& tap = block.taps[t];
        const std::byte* in = tap.pixels.data + pixel * tap.pixels.stride + channel * 4;
        VNPU_UNROLLED
        for (int64_t v = 0; v < vector_count; ++v) {
            Vector weights{};
            if constexpr (Filter::weighted) {
                weights = load<Vector>(tap.weights + channel * 4 + v * vector_bytes, count);
            }
            VNPU_UNROLLED
            for (int64_t p = 0; p < pixel_count; ++p) {
                const auto value =
                    load<Vector>(in + p * tap.pixels.stride + v * vector_bytes, count);
                state[p * vector_count + v] =
                    filter.add(state[p * vector_count + v], value, weights);
            }
        }
    }
    std::byte* out = block.out.data + pixel * block.out.stride + channel * 4;
    VNPU_UNROLLED
    for (int64_t i = 0; i < int64_t{pixel_count} * vector_count; ++i) {
        store(out + i / vector_count * block.out.stride + i % vector_count * vector_bytes,
              filter.end(state[i]), count);
    }
}

template <int pixel_count, typename Filter>
VNPU_INLINE void filter_pixels(const WindowBlock& block, const Filter& filter, int64_t pixel) {
    constexpr int widest = lanes == 16 || pixel_count == 1 ? 4 : 2;
    int64_t channel = 0;
    for (; channel + widest * lanes <= block.channels; channel += widest * lanes) {
        filter_tile<pixel_count, widest>(block, filter, pixel, channel, lanes);
    }
    if (widest > 2 && channel + 2 * lanes <= block.channels) {
        filter_tile<pixel_count, 2>(block, filter, pixel, channel, lanes);
        channel += 2 * lanes;
    }
    for (; channel < block.channels; channel += lanes) {
        const int64_t rest = block.channels - channel;
        filter_tile<pixel_count, 1>(block, filter, pixel, channel, rest < lanes ? rest : lanes);
    }
}

template <typename Filter>
void filter_block(WindowBlock block, Filter filter) {
    int64_t pixel = 0;
    for (; pixel + 4 <= block.pixels; pixel += 4) {
        filter_pixels<4>(block, filter, pixel);
    }
    for (; pixel < block.pixels; ++pixel) {
        filter_pixels<1>(block, filter, pixel);
    }
}

struct FloatFilter {
    static constexpr bool weighted = true;
    static F32 start() { return F32{}; }
    static F32 add(F32 sum, F32 in, F32 weights) { return multiply_add(in, weights, sum); }
    static F32 end(F32 sum) { return sum; }
};

struct IntegerFilter {
    static constexpr bool weighted = true;
    static U32 start() { return U32{}; }
    U32 add(U32 sum, U32 in, U32 weights) const { return sum + (in - zero_point) * weights; }
    static U32 end(U32 sum) { return sum; }
    uint32_t zero_point;
};

struct MaxFilter {
    static constexpr bool weighted = false;
    static F32 start() { return splat(-infinity); }
    static F32 add(F32 most, F32 in, F32) { return maximum(most, in); }
    static F32 end(F32 most) { return most; }
};

struct SumFilter {
    static constexpr bool weighted = false;
    static F32 start() { return F32{}; }
    static F32 add(F32 sum, F32 in, F32) { return sum + in; }
    F32 end(F32 sum) const { return sum / divisor; }
    float divisor;
};

}  // namespace

void depthwise_f32(const WindowBlock& block) {
    filter_block(block, FloatFilter{});
}

void depthwise_i32(const WindowBlock& block, int32_t in_zero_point) {
    filter_block(block, IntegerFilter{static_cast<uint32_t>(in_zero_point)});
}

void pool_max(const WindowBlock& block) {
    filter_block(block, MaxFilter{});
}

void pool_argmax(const WindowBlock& block) {
    for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
        for_each_vector(block.channels, [&](int64_t channel, int64_t count) {
            F32 most{};
            I32 found = I32{} - 1;
            for (int32_t tap = 0; tap < block.tap_count; ++tap) {
                const Rows in = block.taps[tap].pixels;
                const F32 value = load(in.data + pixel * in.stride + channel * 4, count);
                const I32 wins = (found < 0) | (value > most) | (is_nan(value) & ~is_nan(most));
                most = wins ? value : most;
                found = wins ? I32{} + tap : found;
            }
            store(block.out.data + pixel * block.out.stride + channel * 4, found, count);
        });
    }
}

void pool_sum(const WindowBlock& block, float divisor) {
    filter_block(block, SumFilter{divisor});
}

}  // namespace vnpu::datapath::VNPU_SIMD_PATH
