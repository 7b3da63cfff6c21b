// SPDX-License-Identifier: MIT
// Times single tensor instructions on one host core, for tuning the datapath.
//
//   vnpu-datapath-bench [PART-OF-NAME [SIMD-PATH]]
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <vnpu/hw/tensor_work.h>

#include "datapath/datapath.h"

namespace vnpu::datapath {
namespace {

constexpr uint64_t region_size = 256 << 20;

// Device addresses are host addresses.
class HostMemory final : public Memory {
public:
    std::span<std::byte> translate(uint64_t address, uint64_t size, bool) override {
        return {reinterpret_cast<std::byte*>(address), size};
    }
};

// Bytes of 0x3c are an ordinary number in every format.
uint64_t make_region() {
    void* region =
        mmap(nullptr, region_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) {
        throw std::bad_alloc();
    }
    madvise(region, region_size, MADV_HUGEPAGE);
    std::memset(region, 0x3c, region_size);
    return reinterpret_cast<uint64_t>(region);
}

struct Layer {
    const char* name;
    uint32_t size;  // of the square input
    uint32_t in_channels;
    uint32_t out_channels;
    uint32_t taps;
    uint32_t step;
    bool has_residual;
};

class Bench {
public:
    Bench(std::string filter, SimdPath path) : filter_(std::move(filter)), datapath_(2, path) {}

    void matmul(const std::string& name, uint32_t format, uint32_t m, uint32_t n, uint32_t k,
                uint32_t activation = VNPU_FN_IDENTITY) {
        vnpu_tensor_matmul fields = {.batch = 1, .m = m, .n = n, .k = k};
        fields.out = {out_, VNPU_FORMAT_F32, 0, 0, n, 1};
        fields.a = {in_, left_format(format), 0, 0, k, 1};
        fields.b = weights(format, k);
        fields.epilogue = {.alpha = 1, .activation = {activation}};
        time(name, VNPU_TENSOR_MATMUL, fields, &fields.b, n);
    }

    void attention_scores(const std::string& name, uint32_t queries, uint32_t keys) {
        vnpu_tensor_matmul fields = {.batch = 1, .m = queries, .n = keys, .k = 64};
        fields.out = {out_, VNPU_FORMAT_F32, 0, 0, keys, 1};
        fields.a = {in_, VNPU_FORMAT_F32, 0, 0, 768, 1};
        fields.b = {weights_, VNPU_FORMAT_F32, 0, 0, 1, 768};
        fields.epilogue.alpha = 1;
        time(name, VNPU_TENSOR_MATMUL, fields);
    }

    void conv(const std::string& prefix, uint32_t format, const Layer& layer) {
        const uint32_t data_format = left_format(format);
        vnpu_tensor_conv fields = conv_fields(layer, data_format);
        fields.weights = weights(format, layer.taps * layer.taps * layer.in_channels);
        if (layer.has_residual) {
            fields.epilogue.residual = fields.out;
            fields.epilogue.residual.address += region_size / 64;
        }
        time(prefix + layer.name, VNPU_TENSOR_CONV, fields, &fields.weights, layer.out_channels);
    }

    void depthwise(const Layer& layer) {
        vnpu_tensor_conv fields = conv_fields(layer, VNPU_FORMAT_F32);
        fields.weights = {weights_, VNPU_FORMAT_F32, 0, 0, layer.in_channels, 1};
        time(layer.name, VNPU_TENSOR_DEPTHWISE, fields);
    }

    void pool(const Layer& layer, uint32_t function) {
        const vnpu_tensor_conv conv = conv_fields(layer, VNPU_FORMAT_F32);
        vnpu_tensor_pool fields = {0, function, layer.in_channels, 0, conv.out, conv.in};
        time(layer.name, VNPU_TENSOR_POOL, fields);
    }

    void winograd(const Layer& layer, uint32_t tile) {
        const vnpu_tensor_conv conv = conv_fields(layer, VNPU_FORMAT_F32);
        const uint32_t channels = layer.in_channels;
        const uint32_t across = (layer.size + tile - 1) / tile;
        const uint32_t patches = std::min(across * across, 49u);
        const vnpu_tensor_matrix planes = {
            weights_, VNPU_FORMAT_F32, 0, patches * channels + 16, channels, 1};
        vnpu_tensor_winograd_in in = {0, channels, planes, conv.in};
        in.in.pixel_count = patches;
        for (vnpu_window_axis& axis : std::span(in.in.axis).subspan(1)) {
            axis.output = across;
            axis.taps = tile + 2;
            axis.step = tile;
        }
        time(fmt::format("winograd {} in {}", tile, layer.name), VNPU_TENSOR_WINOGRAD_IN, in);
        vnpu_tensor_winograd_out out = {0,       tile, channels, layer.size, layer.size,   0,
                                        patches, 0,    conv.out, planes,     conv.epilogue};
        time(fmt::format("winograd {} out {}", tile, layer.name), VNPU_TENSOR_WINOGRAD_OUT, out);
    }

    void elementwise(const std::string& name, uint32_t function, uint32_t format, uint32_t size) {
        vnpu_tensor_elementwise fields = {.function = function, .shape = {1, 0, {size}}};
        fields.out = {out_, format, 0, {1}};
        fields.a = {in_, format, 0, {1}};
        if (VNPU_FN_INPUTS(function) > 1) {
            // Not weights_, where earlier rows leave zeros.
            fields.b = {in_ + region_size / 2, format, 0, {1}};
        }
        time(name, VNPU_TENSOR_ELEMENTWISE, fields);
    }

    void row(const std::string& name, uint32_t function, uint32_t rows, uint32_t length) {
        vnpu_tensor_row fields = {
            .function = function, .alpha = 1, .shape = {2, 0, {rows, length}}};
        fields.out = {out_, VNPU_FORMAT_F32, 0, {length, 1}};
        fields.in = {in_, VNPU_FORMAT_F32, 0, {length, 1}};
        time(name, VNPU_TENSOR_ROW, fields);
    }

    void transpose(const std::string& name, uint32_t size) {
        vnpu_tensor_copy fields = {.shape = {2, 0, {size, size}}};
        fields.out = {out_, VNPU_FORMAT_F32, 0, {size, 1}};
        fields.in = {in_, VNPU_FORMAT_F32, 0, {1, size}};
        time(name, VNPU_TENSOR_COPY, fields);
    }

    // The slowest shapes that the work limit admits.
    void degenerate() {
        vnpu_tensor_elementwise strewn = {.function = VNPU_FN_MUL_ADD, .shape = {1, 0, {1000000}}};
        strewn.out = {out_, VNPU_FORMAT_F16, 0, {131}};
        strewn.a = {in_, VNPU_FORMAT_I64, 0, {33}};
        strewn.b = strewn.c = {weights_, VNPU_FORMAT_F32, 0, {67}};
        time("degenerate: a miss for each element", VNPU_TENSOR_ELEMENTWISE, strewn);

        vnpu_tensor_conv conv = conv_fields({"", 20, 1, 1, 21, 1}, VNPU_FORMAT_F16);
        conv.in.axis[2].stride = 2;
        conv.weights = weights(VNPU_FORMAT_PACKED_F32, 21 * 21);
        time("degenerate: one channel, no runs", VNPU_TENSOR_CONV, conv);

        vnpu_tensor_indexed scatter = {.combine = VNPU_FN_ADD, .shape = {1, 0, {50000}}};
        scatter.dense = {in_, VNPU_FORMAT_F16, 0, {1}};
        scatter.table = {out_, VNPU_FORMAT_F16};
        scatter.index = {weights_, VNPU_FORMAT_I32, 0, {1}};
        scatter.index_limit = INT32_MAX;
        time("degenerate: scatter to one element", VNPU_TENSOR_SCATTER, scatter);

        constexpr uint32_t side = 512;
        const uint64_t denormals = make_region();
        std::fill_n(reinterpret_cast<float*>(denormals), side * side, 1e-40f);
        vnpu_tensor_matmul product = {.batch = 1, .m = side, .n = side, .k = side};
        product.out = {out_, VNPU_FORMAT_F32, 0, 0, side, 1};
        product.a = {denormals, VNPU_FORMAT_F32, 0, 0, side, 1};
        product.b = weights(VNPU_FORMAT_PACKED_F32, side);
        product.epilogue.alpha = 1;
        time("degenerate: a product of denormals", VNPU_TENSOR_MATMUL, product);
    }

private:
    static uint32_t left_format(uint32_t format) {
        return format == VNPU_FORMAT_PACKED_I8 ? VNPU_FORMAT_U8 : VNPU_FORMAT_F32;
    }

    vnpu_tensor_matrix weights(uint32_t format, uint32_t k) const {
        const uint32_t block_size = format == VNPU_FORMAT_PACKED_Q4 ? 32 : 0;
        const auto panel_size = static_cast<int64_t>(vnpu_panel_size(format, k, block_size));
        return {weights_, format, block_size, 0, 0, panel_size};
    }

    vnpu_tensor_conv conv_fields(const Layer& layer, uint32_t format) const {
        const uint32_t output = layer.size / layer.step;
        const int64_t channels = layer.in_channels;
        vnpu_window_axis axis = {layer.size, output, layer.taps, layer.step, 1, layer.taps / 2};
        vnpu_tensor_conv fields = {0, 1, layer.in_channels, layer.out_channels};
        fields.out = {out_, format, 0, 0, layer.out_channels, 1};
        fields.in = {in_, format, 0, 0, output * output, 0, {{1, 1, 1, 1, 1}, axis, axis}};
        fields.in.axis[1].stride = channels * layer.size;
        fields.in.axis[2].stride = channels;
        fields.epilogue = {
            .alpha = 1, .beta = 1, .out_multiplier = 1, .activation = {VNPU_FN_RELU}};
        return fields;
    }

    // As in a large model, packed weights come from memory: each run takes the next ones.
    template <typename Descriptor>
    void time(const std::string& name, uint32_t operation, Descriptor& fields,
              vnpu_tensor_matrix* packed = nullptr, uint32_t columns = 0) {
        if (name.find(filter_) == std::string::npos) {
            return;
        }
        fields.size = sizeof(fields);
        const uint64_t weights_size = packed ? packed->column_stride * ((columns + 63) / 64) : 0;
        std::vector<double> seconds;
        Result result;
        while (seconds.size() < 101 && std::reduce(seconds.begin(), seconds.end()) < 1) {
            if (packed) {
                next_weights_ *= next_weights_ + weights_size <= region_size;
                packed->address = weights_ + next_weights_;
                next_weights_ += weights_size;
            }
            const auto start = std::chrono::steady_clock::now();
            result = datapath_.execute(operation, reinterpret_cast<uint64_t>(&fields), memory_);
            const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
            seconds.push_back(taken.count());
        }
        if (result.status != Status::ok) {
            throw std::runtime_error(fmt::format("{} faults with status {}, detail {}", name,
                                                 static_cast<int>(result.status), result.detail));
        }
        std::sort(seconds.begin(), seconds.end());
        const double median = seconds[seconds.size() / 2];
        fmt::print(
            "{:<40} {:9.1f} {:8.1f} {:7.1f} {:12.2f}\n", name, median * 1e6,
            static_cast<double>(result.operations) / median * 1e-9,
            static_cast<double>(result.bytes) / median * 1e-9,
            median * 1e3 * static_cast<double>(work_limit()) / static_cast<double>(result.work));
    }

    std::string filter_;
    Datapath datapath_;
    HostMemory memory_;
    uint64_t in_ = make_region();
    uint64_t weights_ = make_region();
    uint64_t out_ = make_region();
    uint64_t next_weights_ = 0;
};

// Half of the pixels or channels of ResNet-50's layers, as one of two tiles sees them, or less.
constexpr Layer resnet_layers[] = {
    {"7x7/2 3>64 @112", 112, 3, 64, 7, 2},          {"1x1 64>256+ @40", 40, 64, 256, 1, 1, true},
    {"1x1 256>64 @40", 40, 256, 64, 1, 1},          {"3x3 64>64 @56", 56, 64, 64, 3, 1},
    {"3x3 128>64 @28", 28, 128, 64, 3, 1},          {"1x1 128>256+ @28", 28, 128, 256, 1, 1, true},
    {"3x3 256>128 @14", 14, 256, 128, 3, 1},        {"1x1 1024>128 @14", 14, 1024, 128, 1, 1},
    {"1x1 256>512+ @14", 14, 256, 512, 1, 1, true}, {"3x3 512>256 @7", 7, 512, 256, 3, 1},
    {"1x1 512>1024+ @7", 7, 512, 1024, 1, 1, true}};

void run_all(Bench& bench) {
    constexpr std::pair<const char*, uint32_t> formats[] = {{"f32", VNPU_FORMAT_PACKED_F32},
                                                            {"f16", VNPU_FORMAT_PACKED_F16},
                                                            {"bf16", VNPU_FORMAT_PACKED_BF16},
                                                            {"int8", VNPU_FORMAT_PACKED_I8},
                                                            {"q4", VNPU_FORMAT_PACKED_Q4}};
    for (const auto& [name, format] : formats) {
        bench.matmul(fmt::format("matmul {} 258x256x2048", name), format, 258, 256, 2048);
        bench.matmul(fmt::format("matmul {} 197x768x768", name), format, 197, 768, 768);
        bench.matmul(fmt::format("gemv {} 1x3072x768", name), format, 1, 3072, 768);
    }
    bench.matmul("matmul f32 gelu 197x768x768", VNPU_FORMAT_PACKED_F32, 197, 768, 768,
                 VNPU_FN_GELU);
    bench.matmul("matmul f32 1x1x1", VNPU_FORMAT_PACKED_F32, 1, 1, 1);
    bench.attention_scores("scores 197x197", 197, 197);
    bench.attention_scores("scores 1x512", 1, 512);
    for (const Layer& layer : resnet_layers) {
        bench.conv("conv f32 ", VNPU_FORMAT_PACKED_F32, layer);
    }
    for (const Layer& layer : resnet_layers) {
        bench.conv("conv int8 ", VNPU_FORMAT_PACKED_I8, layer);
    }
    bench.winograd({"64 @56", 56, 64, 64, 3, 1}, 4);
    bench.winograd({"128 @28", 28, 128, 128, 3, 1}, 4);
    bench.winograd({"256 @14", 14, 256, 256, 3, 1}, 2);
    bench.conv("mobile ", VNPU_FORMAT_PACKED_F32, {"3x3/2 3>32 @160", 160, 3, 32, 3, 2});
    bench.conv("mobile ", VNPU_FORMAT_PACKED_F32, {"1x1 16>96 @80", 80, 16, 96, 1, 1});
    bench.conv("mobile ", VNPU_FORMAT_PACKED_F32, {"1x1 144>24 @40", 40, 144, 24, 1, 1});
    bench.depthwise({"mobile depthwise 32 @80", 80, 32, 32, 3, 1});
    bench.depthwise({"mobile depthwise/2 96 @80", 80, 96, 96, 3, 2});
    bench.depthwise({"mobile depthwise 384 @14", 14, 384, 384, 3, 1});
    bench.pool({"pool max/2 64 @112", 112, 64, 64, 3, 2}, VNPU_POOL_MAX);
    bench.pool({"pool argmax/2 64 @112", 112, 64, 64, 3, 2}, VNPU_POOL_ARGMAX);
    bench.elementwise("add f32 1", VNPU_FN_ADD, VNPU_FORMAT_F32, 1);
    bench.elementwise("add f32 64K", VNPU_FN_ADD, VNPU_FORMAT_F32, 65536);
    bench.elementwise("gelu f32 64K", VNPU_FN_GELU, VNPU_FORMAT_F32, 65536);
    bench.elementwise("pow f32 64K", VNPU_FN_POW, VNPU_FORMAT_F32, 65536);
    bench.elementwise("div i32 64K", VNPU_FN_DIV, VNPU_FORMAT_I32, 65536);
    bench.row("softmax 197x197", VNPU_ROW_SOFTMAX, 197, 197);
    bench.row("softmax 64x1500", VNPU_ROW_SOFTMAX, 64, 1500);
    bench.row("layer norm 197x768", VNPU_ROW_LAYER_NORM, 197, 768);
    bench.row("argmax 50257", VNPU_ROW_ARGMAX, 1, 50257);
    bench.transpose("transpose 500x500", 500);
    bench.degenerate();
}

}  // namespace
}  // namespace vnpu::datapath

int main(int argc, char** argv) {
    using namespace vnpu::datapath;
    const auto path = argc > 2 ? find_simd_path(argv[2]) : best_simd_path();
    if (!path || argc > 3) {
        fmt::print(stderr, "usage: vnpu-datapath-bench [PART-OF-NAME [portable|avx2|avx512]]\n");
        return 2;
    }
    Bench bench(argc > 1 ? argv[1] : "", *path);
    fmt::print("{:<40} {:>9} {:>8} {:>7} {:>12}\n", "instruction", "us", "Gop/s", "GB/s",
               "ms at limit");
    run_all(bench);
}
