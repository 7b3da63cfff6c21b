// SPDX-License-Identifier: MIT
// Rotary position embedding: four elementwise instructions, with two products in the scratchpad.
#include <vnpu/ops/attention.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

constexpr int64_t tile_work = int64_t{32 << 10} * VNPU_WORK_FAST;

struct Pairs {
    View x;
    View y;
};

Pairs split_pairs(const View& view, int64_t pairs, bool is_interleaved) {
    const int last = view.rank() - 1;
    const int64_t step = is_interleaved ? 2 : 1;
    return {view.slice(last, 0, pairs, step),
            view.slice(last, is_interleaved ? 1 : pairs, pairs, step)};
}

void rotate(Plan& plan, Pairs out, Pairs in, View cos, View sin) {
    sort_and_merge_axes({&out.x, &out.y, &in.x, &in.y, &cos, &sin});
    const Dims& shape = out.x.shape;
    const ShapeCut cut = cut_elements(plan.target(), shape, VNPU_WORK_FAST, tile_work);

    Dispatch<RopeProgram> dispatch;
    auto& [minus_y_sin, x_sin, new_x, new_y] = dispatch.program.steps;
    x_sin = {.size = sizeof(x_sin), .function = VNPU_FN_MUL};
    minus_y_sin = x_sin;
    minus_y_sin.activation = {VNPU_FN_NEG};
    new_x = {.size = sizeof(new_x), .function = VNPU_FN_MUL_ADD};
    new_y = new_x;
    dispatch.cover(shape, cut, {&minus_y_sin.shape, &x_sin.shape, &new_x.shape, &new_y.shape},
                   {{minus_y_sin.a, in.y},
                    {minus_y_sin.b, sin},
                    {x_sin.a, in.x},
                    {x_sin.b, sin},
                    {new_x.out, out.x},
                    {new_x.a, in.x},
                    {new_x.b, cos},
                    {new_y.out, out.y},
                    {new_y.a, in.y},
                    {new_y.b, cos}});

    const View products = View::dense(scratchpad_address, VNPU_FORMAT_F32,
                                      Dims{2, cut.step} + shape.range(cut.axis + 1, shape.size()));
    minus_y_sin.out = new_x.c = to_operand(products, 1);
    x_sin.out = new_y.c = to_operand(products.slice(0, 1, 1), 1);
    dispatch.launch(plan, Kernel::rope, products.count() * 4);
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_rope(vnpu_stream stream, const vnpu_rope_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call, [&](Plan& plan) {
        const auto given = read_struct(desc);
        check_flags(given.flags, VNPU_ROPE_INTERLEAVED);
        const View in = read_input(plan, given.in, "in");
        const View out = read_output(plan, given.out);
        const View cos = read_input(plan, given.cos, "cos");
        const View sin = read_input(plan, given.sin, "sin");
        check_narrow_float(in, "in");
        check_narrow_float(out, "out");
        check_narrow_float(cos, "cos");
        check_narrow_float(sin, "sin");
        check_shape(out, in.shape, "out");
        check_shape(sin, cos.shape, "sin");
        const int last = in.rank() - 1;
        if (last < 0 || cos.rank() == 0 || 2 * cos.shape.back() > in.shape[last] ||
            !cos.broadcasts_to(in.shape.with(last, cos.shape.back()))) {
            invalid("cos is {}, which does not give angles for the pairs of {}", cos.text(),
                    in.text());
        }

        const int64_t pairs = cos.shape.back(), rest = in.shape[last] - 2 * pairs;
        const Dims shape = in.shape.with(last, pairs);
        if (shape.product() != 0) {
            rotate(plan, split_pairs(out, pairs, given.flags != 0),
                   split_pairs(in, pairs, given.flags != 0), cos.broadcast(shape),
                   sin.broadcast(shape));
        }
        copy(plan, out.slice(last, 2 * pairs, rest), in.slice(last, 2 * pairs, rest));
    });
}
