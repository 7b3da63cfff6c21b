// SPDX-License-Identifier: MIT
// Quantisation with a range that is measured on the device.
#include <algorithm>

#include <vnpu/ops/elementwise.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

// The minimum and maximum of each piece of `in`. Both are exact, however it is cut.
View measure_ranges(Plan& plan, View in) {
    if (in.count() == 0) {
        return plan.temporary(VNPU_FORMAT_F32, {0, 2});
    }
    sort_and_merge_axes({&in});
    in = merge_or_stage(plan, in, 0, in.rank());
    const ShapeCut cut = cut_elements(plan.target(), in.shape, VNPU_WORK_FAST);
    const View ranges = plan.temporary(VNPU_FORMAT_F32, {ceil_div(in.count(), cut.step), 2});

    Dispatch<RangeProgram> dispatch;
    auto& [minimum, maximum] = dispatch.program;
    minimum = {.size = sizeof(minimum), .function = VNPU_ROW_MIN, .flags = VNPU_ROW_SKIP_NAN};
    maximum = {.size = sizeof(maximum), .function = VNPU_ROW_MAX, .flags = VNPU_ROW_SKIP_NAN};
    minimum.out = {ranges.address, VNPU_FORMAT_F32};
    maximum.out = {ranges.address + sizeof(float), VNPU_FORMAT_F32};
    dispatch.cover(in.shape, cut, {&minimum.shape, &maximum.shape},
                   {{minimum.in, in}, {maximum.in, in}});
    dispatch.advance_per_tile(minimum.out.address, ranges.byte_stride(0))
        .advance_per_tile(maximum.out.address, ranges.byte_stride(0));
    dispatch.launch(plan, Kernel::value_range);
    return ranges;
}

View read_parameter(const Plan& plan, const vnpu_tensor* tensor, uint32_t format,
                    const char* name) {
    const View view = read_output(plan, tensor, name);
    if (view.format != format || view.count() != 1) {
        invalid("{} is {}, but must be one {}", name, view.text(), format_name(format));
    }
    return View::dense(view.address, format, {});
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_dynamic_quantize(vnpu_stream stream, const vnpu_dynamic_quantize_desc* desc,
                                     vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        const View in = read_input(plan, given.in, "in");
        const View out = read_output(plan, given.out);
        const View scale = read_parameter(plan, given.scale, VNPU_FORMAT_F32, "scale");
        const View zero_point =
            read_parameter(plan, given.zero_point, VNPU_FORMAT_U8, "zero_point");
        check_narrow_float(in, "in");
        check_shape(out, in.shape, "out");
        check_same_format(out, "out", zero_point, "zero_point");

        const View ranges = measure_ranges(plan, in);
        plan.launch(Kernel::quantization_parameters, 1,
                    QuantizationArguments{ranges.address, static_cast<uint64_t>(ranges.shape[0]),
                                          scale.address, zero_point.address});
        apply(plan, {VNPU_FN_QUANTIZE}, out, in, scale, zero_point);
    });
}
