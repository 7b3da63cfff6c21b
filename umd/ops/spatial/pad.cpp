// SPDX-License-Identifier: MIT
// Padding: the input is copied into the output, and then each axis grows from what is there.
#include <algorithm>

#include <vnpu/ops/resample.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

// Fills `line` along `axis`, after the `extent` elements of the input that it starts with.
void extend(Plan& plan, vnpu_pad_mode mode, const View& value, const View& line, int axis,
            int64_t extent) {
    const int64_t total = line.shape[axis];
    const View padding = line.slice(axis, extent, total - extent);
    if (mode == VNPU_PAD_CONSTANT) {
        value ? copy(plan, padding, value) : fill(plan, padding, 0);
        return;
    }
    if (mode == VNPU_PAD_EDGE || extent == 1) {
        copy(plan, padding, line.slice(axis, extent - 1, 1));
        return;
    }

    int64_t filled = extent, period = extent;
    if (mode == VNPU_PAD_REFLECT) {
        const int64_t count = std::min(extent - 1, total - extent);
        copy(plan, padding.slice(axis, 0, count), line.slice(axis, extent - 2, count, -1));
        filled += count;
        period = 2 * (extent - 1);
    }
    while (filled < total) {
        const int64_t distance = filled / period * period;
        const int64_t count = std::min(distance, total - filled);
        copy(plan, line.slice(axis, filled, count), line.slice(axis, filled - distance, count));
        filled += count;
    }
}

void pad(Plan& plan, const vnpu_pad_desc& desc) {
    if (desc.mode > VNPU_PAD_WRAP) {
        invalid("{} is not a pad mode", uint32_t{desc.mode});
    }
    View in = read_input(plan, desc.in, "in", Use::moved);
    const View out = read_output(plan, desc.out, "out", Use::moved);
    const View value = read_vector(plan, desc.value, 1, "value", Use::moved).drop(0);
    if (in.rank() != out.rank()) {
        invalid("in is {} and out is {}, but they must have one rank", in.text(), out.text());
    }

    View filled = out;
    Dims starts;
    for (int axis = 0; axis < out.rank(); ++axis) {
        const int64_t before = std::clamp(desc.pads_before[axis], -in.shape[axis], out.shape[axis]);
        const int64_t cropped = std::max<int64_t>(-before, 0), start = std::max<int64_t>(before, 0);
        const int64_t kept = std::min(in.shape[axis] - cropped, out.shape[axis] - start);
        in = in.slice(axis, cropped, kept);
        filled = filled.slice(axis, start, kept);
        starts.push_back(start);
    }
    if (out.count() == 0) {
        return;
    }
    if (in.count() == 0 && desc.mode != VNPU_PAD_CONSTANT) {
        invalid("no element of in is left to repeat");
    }

    copy(plan, filled, in);
    for (int axis = out.rank() - 1; axis >= 0; --axis) {
        const int64_t start = starts[axis], extent = in.shape[axis];
        filled = filled.slice(axis, -start, out.shape[axis]);
        extend(plan, desc.mode, value, filled.slice(axis, start, out.shape[axis] - start), axis,
               extent);
        extend(plan, desc.mode, value, filled.slice(axis, 0, start + extent).flip(axis), axis,
               extent);
    }
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_pad(vnpu_stream stream, const vnpu_pad_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) { pad(plan, read_struct(desc)); });
}
