// SPDX-License-Identifier: MIT
#include "ops/vector/elementwise.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include <vnpu/ops/elementwise.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"

namespace vnpu::ops {
namespace {

int64_t element_cost(uint32_t function, std::initializer_list<uint32_t> formats) {
    const bool is_wide = std::count(formats.begin(), formats.end(), VNPU_FORMAT_F64) != 0;
    return is_wide || VNPU_FN_IS_SLOW(function) ? VNPU_WORK_SLOW : VNPU_WORK_FAST;
}

void check_inputs(const vnpu_elementwise_desc& desc) {
    if (!VNPU_FN_IS_DEFINED(desc.function)) {
        invalid("{} is not an elementwise function", desc.function);
    }
    const uint32_t inputs = VNPU_FN_INPUTS(desc.function);
    const bool c_is_optional =
        desc.function == VNPU_FN_QUANTIZE || desc.function == VNPU_FN_DEQUANTIZE;
    if (desc.a == nullptr || (desc.b != nullptr) != (inputs >= 2) ||
        ((desc.c != nullptr) != (inputs == 3) && !c_is_optional)) {
        invalid("function {} takes the inputs {}", desc.function,
                std::array{"a", "a and b", "a, b and c"}[inputs - 1]);
    }
}

void check_formats(const Function& function, const View& out, const View& a, const View& b,
                   const View& c) {
    const uint32_t first = function.code == VNPU_FN_SELECT ? b.format : a.format;
    const std::array formats{first, b.format, c.format};
    const bool has_float = std::any_of(formats.begin(), formats.end(), is_float);
    const bool is_bitwise =
        function.code == VNPU_FN_BIT_NOT ||
        (function.code >= VNPU_FN_BIT_AND && function.code <= VNPU_FN_SHIFT_RIGHT);
    if (is_bitwise && has_float) {
        unsupported("function {} is bitwise, so its inputs cannot be floating-point",
                    function.code);
    }
    if (function.activation.function != VNPU_FN_IDENTITY &&
        (!has_float || std::count(formats.begin(), formats.end(), VNPU_FORMAT_F64) != 0)) {
        unsupported("an activation needs a floating-point input, and none of float64");
    }
    if (function.code == VNPU_FN_QUANTIZE &&
        (!is_integer(out.format) || vnpu_format_size(out.format) > 2)) {
        unsupported("out is {}, but quantised values are integers of 8 or 16 bits", out.text());
    }
}

}  // namespace

void copy(Plan& plan, View out, View in) {
    if (out.count() == 0) {
        return;
    }
    in = in.broadcast(out.shape);
    sort_and_merge_axes({&out, &in});

    Dispatch<vnpu_tensor_copy> dispatch;
    vnpu_tensor_copy& tile = dispatch.program;
    const int64_t cost = element_cost(VNPU_FN_IDENTITY, {out.format, in.format});
    dispatch.cover(out.shape, cut_elements(plan.target(), out.shape, cost), {&tile.shape},
                   {{tile.out, out}, {tile.in, in}});
    dispatch.launch(plan, Kernel::copy);
}

void fill(Plan& plan, View out, uint64_t bits) {
    if (out.count() == 0) {
        return;
    }
    sort_and_merge_axes({&out});

    Dispatch<vnpu_tensor_fill> dispatch;
    vnpu_tensor_fill& tile = dispatch.program;
    tile.value = bits;
    dispatch.cover(out.shape, cut_elements(plan.target(), out.shape, VNPU_WORK_FAST), {&tile.shape},
                   {{tile.out, out}});
    dispatch.launch(plan, Kernel::fill);
}

View stage(Plan& plan, const View& view, uint32_t format) {
    const View staged = plan.temporary(format != 0 ? format : view.format, view.shape);
    copy(plan, staged, view);
    return staged;
}

View merge_or_stage(Plan& plan, const View& view, int first, int last) {
    const std::optional<View> merged = view.merge(first, last);
    return merged ? *merged : *stage(plan, view).merge(first, last);
}

View constant(Plan& plan, float value) {
    const View view = plan.temporary(VNPU_FORMAT_F32, {});
    fill(plan, view, std::bit_cast<uint32_t>(value));
    return view;
}

View constant(Plan& plan, int64_t value) {
    const View view = plan.temporary(VNPU_FORMAT_I64, {});
    fill(plan, view, value);
    return view;
}

void apply(Plan& plan, const Function& function, View out, View a, View b, View c) {
    if (out.count() == 0) {
        return;
    }
    for (View* input : {&a, &b, &c}) {
        *input = input->broadcast(out.shape);
    }
    sort_and_merge_axes({&out, &a, &b, &c});

    const auto describe = [&](TilingBuilder& dispatch, vnpu_tensor_elementwise& tile) {
        tile = {sizeof(tile), function.code, function.alpha, function.beta, function.activation};
        const int64_t cost = element_cost(function.code, {a.format, b.format, c.format});
        dispatch.cover(out.shape, cut_elements(plan.target(), out.shape, cost), {&tile.shape},
                       {{tile.out, out}, {tile.a, a}, {tile.b, b}, {tile.c, c}});
    };
    if (VNPU_FN_DIVIDES(function.code) && !is_float(a.format) && !is_float(b.format)) {
        Dispatch<Checked<vnpu_tensor_elementwise>> dispatch;
        dispatch.program.errors = plan.errors();
        describe(dispatch, dispatch.program.descriptor);
        dispatch.launch(plan, Kernel::integer_division);
    } else {
        Dispatch<vnpu_tensor_elementwise> dispatch;
        describe(dispatch, dispatch.program);
        dispatch.launch(plan, Kernel::elementwise);
    }
}

void sum_products(Plan& plan, const View& out, View a, View b) {
    const int64_t terms = a.shape[0];
    fill(plan, out, 0);
    if (terms == 0 || out.count() == 0) {
        return;
    }

    Dispatch<vnpu_tensor_elementwise> dispatch;
    vnpu_tensor_elementwise& tile = dispatch.program;
    tile.function = VNPU_FN_MUL_ADD;
    dispatch.loop(terms, 1, Order::sequential)
        .advance(tile.a.address, a.byte_stride(0))
        .advance(tile.b.address, b.byte_stride(0));

    View sums = out;
    a = a.drop(0).broadcast(out.shape);
    b = b.drop(0).broadcast(out.shape);
    sort_and_merge_axes({&sums, &a, &b});
    const int64_t cost = element_cost(tile.function, {a.format, b.format, sums.format});
    dispatch.cover(sums.shape, cut_elements(plan.target(), sums.shape, cost), {&tile.shape},
                   {{tile.out, sums}, {tile.a, a}, {tile.b, b}, {tile.c, sums}});
    dispatch.launch(plan, Kernel::elementwise);
}

}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_copy(vnpu_stream stream, const vnpu_tensor* out, const vnpu_tensor* in,
                         vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const View destination = read_output(plan, out, "out", Use::moved);
        if (in == nullptr) {
            invalid("in is null");
        }
        copy(plan, destination, read_broadcast(plan, in, destination.shape, "in", Use::moved));
    });
}

vnpu_status vnpu_op_fill(vnpu_stream stream, const vnpu_tensor* out, const void* element,
                         vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const View destination = read_output(plan, out, "out", Use::moved);
        if (element == nullptr) {
            invalid("element is null");
        }
        uint64_t bits = 0;
        std::memcpy(&bits, element, vnpu_format_size(destination.format));
        fill(plan, destination, bits);
    });
}

vnpu_status vnpu_op_elementwise(vnpu_stream stream, const vnpu_elementwise_desc* desc,
                                vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        check_inputs(given);
        const Function function{given.function, given.alpha, given.beta,
                                read_activation(given.activation)};
        const View out = read_output(plan, given.out);
        const View a = read_broadcast(plan, given.a, out.shape, "a");
        const View b = read_broadcast(plan, given.b, out.shape, "b");
        const View c = read_broadcast(plan, given.c, out.shape, "c");
        check_formats(function, out, a, b, c);
        apply(plan, function, out, a, b, c);
    });
}
