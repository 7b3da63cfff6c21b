// SPDX-License-Identifier: MIT
// Plans the fused kernel of kernels/attention.cpp.
#include <algorithm>
#include <cmath>

#include <vnpu/ops/attention.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/call/tiling.h"
#include "ops/products/packing.h"
#include "ops/vector/elementwise.h"

namespace vnpu::ops {
namespace {

// One row of scores and one of partial outputs must fit the scratchpad of any generation.

// Scores are written once and read twice, so they should stay in the host's cache.
constexpr int64_t preferred_scores = 64 << 10;
constexpr int64_t causal_rows = 48;  // fewer rows in a tile let it skip more masked keys

// All views are [head axes..., rows, columns], with the same head axes.
struct Attention {
    View out, query, key, value, mask, kept, key_counts;  // `key` is transposed: size x keys
    int64_t queries;
    int64_t causal_step = 1;
    std::optional<PackedMatrix> packed_key, packed_value;  // then those views count bytes

    int64_t rows() const { return out.shape[out.rank() - 2]; }
    int64_t keys() const { return key.shape.back(); }
    int64_t size() const { return query.shape.back(); }
    int64_t value_size() const { return out.shape.back(); }
    int64_t score_stride() const { return round_up(std::max<int64_t>(keys(), 1), 16); }
};

// The work of the larger of the two products, for one head.
int64_t product_work(const Attention& attention, int64_t rows, int64_t keys) {
    return static_cast<int64_t>(std::max(vnpu_work_matmul(1, rows, keys, attention.size()),
                                         vnpu_work_matmul(1, rows, attention.value_size(), keys)));
}

// Causal tiles skip keys, which shortens their sums. So the rows of a tile, and the keys of a step,
// depend on the shape alone.
struct AttentionCut {
    int64_t rows;
    int64_t key_step;
};

AttentionCut cut_attention(const Attention& attention, bool is_causal) {
    int64_t rows = preferred_scores / (attention.score_stride() + attention.value_size());
    if (is_causal) {
        rows = std::min(rows, causal_rows);
    }
    rows = std::clamp<int64_t>(rows, 1, attention.rows());
    while (product_work(attention, rows, VNPU_PANEL_COLUMNS) > work_limit) {
        rows /= 2;
    }
    rows =
        std::min(rows, round_up(ceil_div(attention.rows(), ceil_div(attention.rows(), rows)), 6));

    int64_t key_step = round_up(attention.score_stride(), VNPU_PANEL_COLUMNS);
    while (product_work(attention, rows, key_step) > work_limit) {
        key_step = round_up(key_step / 2, VNPU_PANEL_COLUMNS);
    }
    return {rows, key_step};
}

// Packs [batch, key heads, group, k, n] once, rather than in every instruction that reads it.
PackedMatrix pack_heads(Plan& plan, View& heads) {
    const PackedMatrix layout{heads.format, 0, heads.shape[3], heads.shape[4]};
    const View packed =
        plan.temporary(VNPU_FORMAT_U8, {heads.shape[0], heads.shape[1], layout.size()});
    const Plan::Scope scope(plan);
    pack(plan, layout, packed.address, merge_or_stage(plan, heads.drop(2), 0, 2));
    heads = {packed.address,
             packed.format,
             heads.shape,
             {packed.strides[0], packed.strides[1], 0, 0, 0}};
    return layout;
}

vnpu_tensor_matrix to_factor(const View& heads, const std::optional<PackedMatrix>& layout) {
    if (!layout) {
        return to_matrix(heads);
    }
    vnpu_tensor_matrix matrix = layout->at(heads.address);
    matrix.batch_stride = heads.strides[heads.rank() - 3];
    return matrix;
}

// `scores` is [heads, rows, keys], in the scratchpad.
void describe(AttentionProgram& tile, const vnpu_attention_desc& desc, const Attention& attention,
              const View& scores, int64_t key_step) {
    const float scale =
        desc.scale != nullptr
            ? *desc.scale
            : 1 / std::sqrt(static_cast<float>(std::max<int64_t>(attention.size(), 1)));
    const bool is_capped = desc.soft_cap != 0;
    const int head_axis = attention.out.rank() - 3;

    tile.scores = {.size = sizeof(tile.scores),
                   .k = static_cast<uint32_t>(attention.size()),
                   .out = to_matrix(scores),
                   .a = to_matrix(attention.query),
                   .b = to_factor(attention.key, attention.packed_key),
                   .epilogue = {.alpha = is_capped ? scale / desc.soft_cap : 1,
                                .activation = {is_capped ? VNPU_FN_TANH : VNPU_FN_IDENTITY}}};
    tile.softmax = {
        .size = sizeof(tile.softmax),
        .function = VNPU_ROW_SOFTMAX,
        .flags = ((desc.flags & VNPU_ATTENTION_CAUSAL) != 0 ? VNPU_ROW_CAUSAL : 0) |
                 ((desc.flags & VNPU_ATTENTION_ZERO_MASKED) != 0 ? VNPU_ROW_ZERO_MASKED : 0) |
                 ((desc.flags & VNPU_ATTENTION_ZERO_NAN) != 0 ? VNPU_ROW_ZERO_NAN : 0),
        .alpha = is_capped ? desc.soft_cap : scale,
        .shape = {.rank = 3},
        .out = to_operand(scores),
        .in = to_operand(scores),
        .bias = to_operand(attention.mask, head_axis)};
    tile.output = {.size = sizeof(tile.output),
                   .n = static_cast<uint32_t>(attention.value_size()),
                   .out = to_matrix(attention.out),
                   .a = to_matrix(scores),
                   .b = to_factor(attention.value, attention.packed_value),
                   .epilogue = {.alpha = 1, .beta = 1}};

    tile.key_count_address = attention.key_counts.address;
    tile.key_count_format = attention.key_counts.format;
    tile.keys = attention.keys();
    tile.key_step = key_step;
    tile.queries = attention.queries;
    tile.last_visible_key = desc.causal_offset;
    tile.causal_step = attention.causal_step;
    tile.key_step_bytes = attention.packed_key
                              ? key_step / VNPU_PANEL_COLUMNS * tile.scores.b.column_stride
                              : key_step * attention.key.byte_stride(head_axis + 2);
    tile.value_step_bytes =
        attention.packed_value
            ? static_cast<int64_t>(attention.packed_value->at(0, key_step).address)
            : key_step * attention.value.byte_stride(head_axis + 1);
}

// How many heads of the innermost head axis one tile takes.
int64_t heads_per_tile(const Plan& plan, const Attention& attention, const AttentionCut& cut) {
    const int axis = attention.out.rank() - 3;
    if (attention.key_counts.stride(axis) != 0) {
        return 1;
    }
    const int64_t heads = attention.out.shape[axis];
    const int64_t work = product_work(attention, cut.rows, cut.key_step);
    const int64_t others =
        attention.out.shape.range(0, axis).product() * ceil_div(attention.rows(), cut.rows);
    const int64_t blocks = block_count(plan.target(), vnpu_work_product(2 * work, heads * others));
    const int64_t scores = cut.rows * (attention.score_stride() + attention.value_size());
    const int64_t most =
        std::max<int64_t>(std::min(work_limit / work, preferred_scores / scores), 1);
    int64_t pieces = std::max(ceil_div(blocks, others), ceil_div(heads, most));
    if (blocks > 1 && others % plan.target().tiles != 0) {
        pieces = round_up(pieces, plan.target().tiles);
    }
    return ceil_div(heads, pieces);
}

void attend(Plan& plan, const vnpu_attention_desc& desc, Attention attention) {
    auto& [out, query, key, value, mask, kept, key_counts, queries, causal_step, packed_key,
           packed_value] = attention;
    if (queries == 1) {
        // The heads that share keys become the rows of one product.
        for (View* view : {&out, &query, &mask, &kept}) {
            *view = view->move_axis(2, 3);
        }
        for (View* view : {&key, &value, &key_counts}) {
            *view = view->slice(2, 0, 1);
        }
        causal_step = 0;
    }
    const AttentionCut cut = cut_attention(attention, (desc.flags & VNPU_ATTENTION_CAUSAL) != 0);
    // Keys past a count may be unwritten, and a BF16 panel cannot be cut between paired rows.
    if (out.shape[2] * attention.rows() > 2 * cut.rows && !key_counts &&
        value.format != VNPU_FORMAT_BF16) {
        packed_key = pack_heads(plan, key);
        packed_value = pack_heads(plan, value);
    }
    merge_axes({&out, &query, &key, &value, &mask, &kept, &key_counts}, 2);

    const int row_axis = out.rank() - 2, head_axis = row_axis - 1;
    const int64_t heads = heads_per_tile(plan, attention, cut);
    const View scores = View::dense(scratchpad_address, VNPU_FORMAT_F32,
                                    {heads, cut.rows, attention.score_stride()});
    const View partial = View::dense(scores.address + scores.count() * sizeof(float), scores.format,
                                     {heads, cut.rows, attention.value_size()});

    Dispatch<AttentionProgram> dispatch;
    AttentionProgram& tile = dispatch.program;
    describe(tile, desc, attention, scores, cut.key_step);
    tile.partial_output = to_matrix(partial);
    if (kept) {
        tile.selection = {.size = sizeof(tile.selection),
                          .function = VNPU_FN_SELECT,
                          .out = to_operand(scores),
                          .a = to_operand(kept, head_axis),
                          .b = to_operand(scores),
                          .c = to_operand(constant(plan, 0.0F))};
    }
    for (int axis = row_axis; axis >= 0; --axis) {
        dispatch.loop(out.shape[axis], axis == row_axis    ? cut.rows
                                       : axis == head_axis ? heads
                                                           : 1)
            .advance(tile.scores.a.address, query.byte_stride(axis))
            .advance(tile.softmax.bias.address, mask.byte_stride(axis))
            .advance(tile.selection.a.address, kept.byte_stride(axis))
            .advance(tile.output.out.address, out.byte_stride(axis));
        if (axis == row_axis) {
            dispatch.extent(tile.scores.m)
                .extent(tile.softmax.shape.extent[1])
                .extent(tile.output.m);
            dispatch.advance(tile.last_visible_key, causal_step);
            continue;
        }
        dispatch.advance(tile.scores.b.address, key.byte_stride(axis))
            .advance(tile.output.b.address, value.byte_stride(axis))
            .advance(tile.key_count_address, key_counts.byte_stride(axis));
        if (axis == head_axis) {
            dispatch.extent(tile.scores.batch)
                .extent(tile.softmax.shape.extent[0])
                .extent(tile.output.batch);
        }
    }
    dispatch.launch(plan, Kernel::attention, (scores.count() + partial.count()) * 4);
}

View read_heads(const View& view, const char* name) {
    check_narrow_float(view, name);
    if (view.rank() != 4) {
        invalid("{} is {}, but must be [batch, heads, positions, size]", name, view.text());
    }
    return view;
}

View read_mask(Plan& plan, const vnpu_tensor* tensor, const Dims& shape) {
    const View mask = read_broadcast(plan, tensor, shape, "mask");
    if (mask.format != VNPU_FORMAT_BOOL) {
        return mask;
    }
    // 1 - 1 / mask is 0 for true and -infinity for false.
    const View additive = plan.temporary(VNPU_FORMAT_F32, mask.without_repeats().shape);
    apply(plan, {.code = VNPU_FN_RECIPROCAL, .activation = {VNPU_FN_AFFINE, -1, 1}}, additive,
          mask.without_repeats());
    return additive.broadcast(shape);
}

void attention(Plan& plan, const vnpu_attention_desc& desc) {
    check_flags(desc.flags,
                VNPU_ATTENTION_CAUSAL | VNPU_ATTENTION_ZERO_MASKED | VNPU_ATTENTION_ZERO_NAN);
    const View out = read_heads(read_output(plan, desc.out), "out");
    const View query = read_heads(read_input(plan, desc.query, "query"), "query");
    const View key = read_heads(read_input(plan, desc.key, "key"), "key");
    const View value = read_heads(read_input(plan, desc.value, "value"), "value");
    const int64_t batch = query.shape[0], heads = query.shape[1], queries = query.shape[2];
    const int64_t key_heads = key.shape[1], keys = key.shape[2];
    check_shape(key, {batch, key_heads, keys, query.shape[3]}, "key");
    check_shape(value, key.shape.with(3, value.shape[3]), "value");
    check_shape(out, query.shape.with(3, value.shape[3]), "out");
    if (key_heads == 0 ? heads != 0 : heads % key_heads != 0) {
        invalid("query has {} heads, which is not a multiple of key's {}", heads, key_heads);
    }
    check_limit("the number of keys", keys, VNPU_ATTENTION_MAX_KEYS);
    check_limit("the number of queries", queries, INT32_MAX);
    check_limit("the size of a head", std::max(query.shape[3], value.shape[3]),
                VNPU_ATTENTION_MAX_HEAD_SIZE);
    const View key_counts = read_broadcast(plan, desc.key_counts, {batch}, "key_counts");
    if (key_counts) {
        check_index_format(key_counts, "key_counts");
    }
    const View mask = read_mask(plan, desc.mask, {batch, heads, queries, keys});
    const View kept = read_broadcast(plan, desc.kept, {batch, heads, queries, keys}, "kept");
    if (kept && kept.format != VNPU_FORMAT_BOOL) {
        invalid("kept is {}, but must be bool", kept.text());
    }
    if (out.count() == 0) {
        return;
    }

    const int64_t group = heads / key_heads;
    attend(plan, desc,
           {out.split(1, key_heads, group), query.split(1, key_heads, group),
            key.move_axis(2, 3).repeat(2, group), value.repeat(2, group),
            mask.split(1, key_heads, group), kept.split(1, key_heads, group),
            key_counts.repeat(1, key_heads).repeat(2, group).repeat(3).repeat(4), queries});
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_attention(vnpu_stream stream, const vnpu_attention_desc* desc,
                              vnpu_op_call* call) {
    return run_operator(__func__, stream, call,
                        [&](Plan& plan) { attention(plan, read_struct(desc)); });
}
