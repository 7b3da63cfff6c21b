// SPDX-License-Identifier: MIT
#include "prof/roofs.h"

#include <algorithm>

#include <vnpu/ops.h>
#include <vnpu/vnpu.hpp>

#include "common/devices.h"

namespace vnpu::prof {
namespace {

constexpr int64_t matrix_size = 1024;
constexpr int64_t part_bytes = 32 << 20;  // more than a host's caches usually keep
constexpr int attempts = 5;

// The most of `counter` that any of the work's kernels did in a nanosecond.
double best_rate(const Stream& stream, uint64_t vnpu_trace_record::*counter,
                 const std::function<vnpu_status()>& work) {
    double best = 0;
    {
        const TraceSubscription subscription(
            [&](const vnpu_trace_record& kernel) {
                best = std::max(best, static_cast<double>(kernel.*counter) /
                                          static_cast<double>(kernel.active_ns + 1));
            },
            VNPU_TRACE_KERNEL);
        for (int attempt = 0; attempt < attempts; ++attempt) {
            check(work());
        }
        stream.synchronize();
    }
    return best;
}

vnpu_tensor matrix(void* data, vnpu_data_type type, int64_t rows) {
    const int64_t shape[] = {rows, matrix_size};
    vnpu_tensor tensor;
    check(vnpu_tensor_init(&tensor, data, type, 2, shape));
    return tensor;
}

}  // namespace

Roofs measure_roofs(const std::string& pci_address) {
    const Device device = tools::find_device(pci_address);
    const Context context(device);
    const Buffer<> source(context, part_bytes), target(context, part_bytes);
    const Stream stream(context);
    // Memory that was never written is one page on the host, and would be read too quickly.
    stream.fill(source.data(), std::byte{0x3c}, part_bytes);

    const int64_t rows = part_bytes / matrix_size / 4;
    const vnpu_tensor from = matrix(source.data(), VNPU_TYPE_F32, rows);
    const vnpu_tensor to = matrix(target.data(), VNPU_TYPE_F32, rows);
    Roofs roofs{best_rate(stream, &vnpu_trace_record::bytes,
                          [&] { return vnpu_op_copy(stream, &to, &from, nullptr); })};

    for (const vnpu_data_type type : {VNPU_TYPE_F32, VNPU_TYPE_BF16, VNPU_TYPE_I8}) {
        if (type == VNPU_TYPE_BF16 && !device.has_extension(VNPU_EXTENSION_BF16)) {
            continue;
        }
        const vnpu_tensor in = matrix(source.data(), type, matrix_size);
        const vnpu_tensor out = matrix(target.data(), VNPU_TYPE_F32, matrix_size);
        const vnpu_matmul_desc product{
            .struct_size = sizeof product, .out = &out, .a = &in, .b = &in};
        roofs.arithmetic.push_back(
            {vnpu_data_type_name(type), best_rate(stream, &vnpu_trace_record::operations, [&] {
                 return vnpu_op_matmul(stream, &product, nullptr);
             })});
    }
    return roofs;
}

}  // namespace vnpu::prof
