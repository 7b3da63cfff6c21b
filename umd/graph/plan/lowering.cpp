// SPDX-License-Identifier: MIT
#include "graph/plan/lowering.h"

#include <cmath>

#include "graph/ir/custom.h"
#include "graph/ir/geometry.h"
#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

// A descriptor that lives to the end of the statement or scope, for the library's pointer fields.
class Argument {
public:
    explicit Argument(const Tensor* tensor) : present_(tensor) {
        if (tensor) {
            descriptor_ = tensor->descriptor();
        }
    }
    explicit Argument(const Tensor& tensor) : Argument(&tensor) {}

    operator const vnpu_tensor*() const { return present_ ? &descriptor_ : nullptr; }

private:
    bool present_;
    vnpu_tensor descriptor_;
};

Dims channels_last(int64_t rank) {
    return Dims{0}.append(Dims::range(2, rank)).append(Dims{1});
}

Tensor broadcast_to(const Tensor& tensor, const Dims& shape) {
    return {{tensor.type, shape},
            true,
            tensor.memory,
            broadcast_strides(tensor.shape, tensor.strides, shape.size())};
}

// Views [batch, heads, ...] as [batch, groups, heads of a group, ...].
Tensor in_groups(Tensor heads, int64_t groups) {
    const int64_t size = heads.shape[1] / groups;
    heads.shape = Dims{heads.shape[0], groups, size}.append(heads.shape.part(2, 4));
    heads.strides =
        Dims{heads.strides[0], size * heads.strides[1]}.append(heads.strides.part(1, 4));
    return heads;
}

class Lowerer : Lowering {
public:
    explicit Lowerer(const Lowering& lowering) : Lowering(lowering) {}

    void run() {
        if (is_view(node.op)) {
            return view();
        }
        if (node.op == Op::pack_matrix || node.op == Op::pack_filter) {
            return pack();
        }
        if (node.op == Op::custom) {
            return custom();
        }
        // An empty result needs no work, but a dynamic quantisation has a scale even then.
        if (results[0]->shape.contains(0) && node.op != Op::dynamic_quantize) {
            for (size_t index = 0; index < results.size(); ++index) {
                dense_result(index);
            }
            return;
        }
        switch (node.op) {
        case Op::iota:
            return iota();
        case Op::concat:
            return concat();
        case Op::pad:
            return pad();
        case Op::resize:
            return resize();
        case Op::gather:
            return gather();
        case Op::scatter:
            return scatter();
        case Op::cast:
            return emitter.copy(result_like(in(0)), in(0));
        case Op::elementwise:
            return elementwise();
        case Op::reduce:
            return reduce();
        case Op::scan:
            return scan();
        case Op::softmax:
            return softmax();
        case Op::normalize:
            return normalize();
        case Op::top_k:
            return top_k();
        case Op::dynamic_quantize:
            return dynamic_quantize();
        case Op::matmul:
        case Op::convolution:
            return multiply();
        case Op::pool:
            return pool();
        case Op::attention:
            return attention();
        case Op::rope:
            return rope();
        default:
            fail(VNPU_ERROR_INTERNAL, "{} has no lowering", info(node.op).name);
        }
    }

private:
    const Tensor& in(size_t index) const { return *operands[index]; }
    const Tensor* optional(size_t index) const {
        return index < operands.size() ? operands[index] : nullptr;
    }
    Argument operand(size_t index) const { return Argument(optional(index)); }
    int64_t rank() const { return results[0]->rank(); }
    uint32_t axis() const { return normalize_axis(attributes_.axis, in(0).rank()); }

    const Tensor& result(const Dims& order, size_t index = 0) const {
        Tensor& tensor = *results[index];
        if (const int32_t output = result_of_value[node.results[index]->id]; output >= 0) {
            Emitter::place(tensor, destinations.place(output, tensor.size_bytes()));
        } else {
            emitter.allocate(tensor, order);
        }
        return tensor;
    }
    const Tensor& dense_result(size_t index = 0) const {
        return result(Dims::range(0, results[index]->rank()), index);
    }
    const Tensor& result_like(const Tensor& model) const {
        return model.rank() == rank() ? result(model.memory_order()) : dense_result();
    }

    const Tensor& largest_operand() const {
        const Tensor* largest = operands[0];
        for (const Tensor* candidate : operands) {
            if (candidate && element_count(candidate->shape) > element_count(largest->shape)) {
                largest = candidate;
            }
        }
        return *largest;
    }

    template <typename Desc>
    void launch(vnpu_status (*function)(vnpu_stream, const Desc*, vnpu_op_call*),
                std::type_identity_t<Desc> desc) const {
        desc.struct_size = sizeof desc;
        emitter.launch(function, &desc);
    }

    void view() const {
        Tensor& out = *results[0];
        out.memory = in(0).memory;
        auto geometry = view_geometry(node.op, attributes_, facts, in(0).strides, out.shape);
        if (!geometry) {
            // The copy is the reshaped tensor, seen in the operand's shape.
            const Tensor& dense = dense_result();
            return emitter.copy(
                {{dense.type, in(0).shape}, true, dense.memory, dense_strides(in(0).shape)}, in(0));
        }
        out.memory.address += geometry->offset * vnpu_data_type_size(out.type);
        out.strides = geometry->strides;
        out.on_device = true;
    }

    void iota() const {
        const Tensor one = emitter.scalar(VNPU_TYPE_I64, 1);
        const Tensor& out = dense_result();
        launch(vnpu_op_scan, {.function = VNPU_ROW_CUMSUM,
                              .out = Argument(out),
                              .in = Argument(broadcast_to(one, out.shape)),
                              .flags = VNPU_SCAN_EXCLUSIVE});
    }

    void concat() const {
        Tensor window = result_like(largest_operand());
        for (const Tensor* part : operands) {
            window.shape[axis()] = part->shape[axis()];
            emitter.copy(window, *part);
            window.memory.address +=
                window.shape[axis()] * window.strides[axis()] * vnpu_data_type_size(window.type);
        }
    }

    void pad() const {
        const Argument out(result_like(in(0))), source = operand(0), value = operand(2);
        vnpu_pad_desc desc{0, static_cast<vnpu_pad_mode>(attributes_.function), out, source, value};
        const Dims before = pad_geometry(facts).before;
        std::copy(before.begin(), before.end(), desc.pads_before);
        launch(vnpu_op_pad, desc);
    }

    void resize() const {
        const Argument out(result_like(in(0))), source = operand(0);
        vnpu_resize_desc desc{
            .mode = static_cast<vnpu_resize_mode>(attributes_.function),
            .out = out,
            .in = source,
            .coordinates = static_cast<vnpu_resize_coordinates>(attributes_.mode),
            .flags = attributes_.flags & ~(resize_not_larger | resize_not_smaller),
            .cubic_coefficient = attributes_.alpha,
            .extrapolation_value = attributes_.beta};
        const ResizeGeometry geometry = resize_geometry(attributes_, facts);
        std::copy_n(geometry.scales.begin(), rank(), desc.scales);
        std::copy_n(geometry.region_start.begin(), rank(), desc.region_start);
        std::copy_n(geometry.region_end.begin(), rank(), desc.region_end);
        launch(vnpu_op_resize, desc);
    }

    void gather() const {
        launch(vnpu_op_gather, {.mode = static_cast<vnpu_index_mode>(attributes_.mode),
                                .out = Argument(dense_result()),
                                .table = operand(0),
                                .indices = operand(1),
                                .axis = axis()});
    }

    void scatter() const {
        const Tensor& out = dense_result();
        emitter.copy(out, in(0));
        launch(vnpu_op_scatter, {.mode = static_cast<vnpu_index_mode>(attributes_.mode),
                                 .table = Argument(out),
                                 .updates = operand(2),
                                 .indices = operand(1),
                                 .axis = axis(),
                                 .combine = attributes_.function});
    }

    void elementwise() const {
        launch(vnpu_op_elementwise, {.function = attributes_.function,
                                     .out = Argument(result_like(largest_operand())),
                                     .a = operand(0),
                                     .b = operand(1),
                                     .c = operand(2),
                                     .alpha = attributes_.alpha,
                                     .beta = attributes_.beta,
                                     .activation = attributes_.activation});
    }

    void reduce() const {
        uint32_t axes = 0;
        for (const int64_t each : facts.integers(1)) {
            axes |= 1U << normalize_axis(each, rank());
        }
        launch(vnpu_op_reduce, {.function = attributes_.function,
                                .out = Argument(result_like(in(0))),
                                .in = operand(0),
                                .axes = axes,
                                .flags = attributes_.flags});
    }

    void scan() const {
        launch(vnpu_op_scan,
               {.function = attributes_.function,
                .out = Argument(result_like(in(0))),
                .in = operand(0),
                .axis = static_cast<uint32_t>(normalize_axis(facts.integers(1)[0], rank())),
                .flags = attributes_.flags});
    }

    void softmax() const {
        launch(vnpu_op_softmax, {.flags = attributes_.flags,
                                 .out = Argument(result_like(in(0))),
                                 .in = operand(0),
                                 .scale = &attributes_.alpha,
                                 .axes = axis_mask(attributes_.axes, rank())});
    }

    void normalize() const {
        launch(vnpu_op_normalize, {.function = attributes_.function,
                                   .out = Argument(result_like(in(0))),
                                   .in = operand(0),
                                   .scale = operand(1),
                                   .bias = operand(2),
                                   .axes = axis_mask(attributes_.axes, rank()),
                                   .epsilon = attributes_.alpha});
    }

    void top_k() const {
        launch(vnpu_op_top_k, {.flags = attributes_.flags,
                               .values = Argument(dense_result(0)),
                               .indices = Argument(dense_result(1)),
                               .in = operand(0),
                               .axis = axis()});
    }

    void dynamic_quantize() const {
        launch(vnpu_op_dynamic_quantize, {.out = Argument(result_like(in(0))),
                                          .scale = Argument(dense_result(1)),
                                          .zero_point = Argument(dense_result(2)),
                                          .in = operand(0)});
    }

    // Asks for the size, finds memory and packs. `output` is as in result_of_value.
    template <typename Function, typename Desc>
    void pack_into(Tensor& out, int32_t output, Function function, const Desc& desc) const {
        auto packed = std::make_shared<vnpu_packed_weights>();
        vnpu_op_call query{sizeof query, VNPU_OP_PLAN_ONLY};
        check(function(emitter.target().stream(), &desc, packed.get(), &query));
        const uint64_t size = std::max<uint64_t>(packed->size, 1);
        out.memory = output >= 0 ? Memory{destinations.place(output, size)}
                                 : emitter.target().allocate(size);
        packed->data = reinterpret_cast<void*>(out.memory.address);
        emitter.launch(function, &desc, packed.get());
        out.packed = std::move(packed);
        out.on_device = true;
    }

    void pack_filter(Tensor& out, int32_t output, const Tensor& filter) const {
        const Argument source(filter.permuted(channels_last(filter.rank())));
        vnpu_pack_filter_desc desc{sizeof desc, out.type, source,
                                   static_cast<uint32_t>(attributes_.count), attributes_.flags};
        std::copy_n(attributes_.window.steps.begin(), filter.rank() - 2, desc.window.steps);
        std::copy_n(attributes_.window.dilations.begin(), filter.rank() - 2, desc.window.dilations);
        pack_into(out, output, vnpu_op_pack_filter, desc);
    }

    // Whether the largest weight leaves the others, and their sums in a Winograd filter, some room.
    bool weights_fit(DataType type) const {
        const auto extreme = [&](uint32_t function) {
            Tensor found = emitter.temporary(VNPU_TYPE_F32, Dims::filled(rank(), 1));
            launch(vnpu_op_reduce, {.function = function,
                                    .out = Argument(found),
                                    .in = operand(0),
                                    .axes = (1U << rank()) - 1});
            emitter.to_cpu(found);
            return std::abs(found.literal->real(0));
        };
        const double largest = std::max(extreme(VNPU_ROW_MAX), extreme(VNPU_ROW_MIN));
        const double limit = type == VNPU_TYPE_F16 ? 0x1p14 : 0x1p124;
        return largest <= limit && largest >= 1 / limit;
    }

    void pack() const {
        DataType& type = results[0]->type;
        if (in(0).type == VNPU_TYPE_F32 && is_half(type) && !weights_fit(type)) {
            type = VNPU_TYPE_F32;
        }
        const int32_t output = result_of_value[node.result()->id];
        if (node.op == Op::pack_filter) {
            return pack_filter(*results[0], output, in(0));
        }
        pack_into(
            *results[0], output, vnpu_op_pack_matrix,
            vnpu_pack_matrix_desc{.struct_size = sizeof(vnpu_pack_matrix_desc),
                                  .type = attributes_.mode ? VNPU_TYPE_NONE : results[0]->type,
                                  .matrix = operand(0),
                                  .block_size = attributes_.mode,
                                  .k = attributes_.count,
                                  .scales = operand(1),
                                  .zero_points = operand(2)});
    }

    void multiply() const {
        const Dims shape = product_shape(node.op, attributes_, facts);
        const Tensor& out = node.op == Op::matmul ? dense_result() : result(channels_last(rank()));
        if (shape == out.shape) {
            return emit_product(out, optional(product::residual), attributes_.activation);
        }

        // The residual is the larger, which fusion cannot rule out while extents are dynamic.
        const Tensor partial = emitter.temporary(VNPU_TYPE_F32, shape);
        emit_product(partial, nullptr, {});
        const Tensor sum = is_byte(out.type) ? emitter.temporary(VNPU_TYPE_F32, out.shape) : out;
        launch(vnpu_op_elementwise, {.function = VNPU_FN_ADD,
                                     .out = Argument(sum),
                                     .a = Argument(partial),
                                     .b = operand(product::residual),
                                     .activation = attributes_.activation});
        if (is_byte(out.type)) {
            launch(
                vnpu_op_elementwise,
                {.function = VNPU_FN_QUANTIZE,
                 .out = Argument(out),
                 .a = Argument(sum),
                 .b = Argument(emitter.scalar(VNPU_TYPE_F32, attributes_.requantization.scale)),
                 .c = Argument(emitter.scalar(out.type, attributes_.requantization.zero_point))});
        }
    }

    void emit_product(const Tensor& out, const Tensor* residual, vnpu_activation activation) const {
        const Dims order =
            node.op == Op::matmul ? Dims::range(0, out.rank()) : channels_last(out.rank());
        const Argument addend = residual
                                    ? Argument(broadcast_to(*residual, out.shape).permuted(order))
                                    : Argument(nullptr);
        const Argument bias = operand(product::bias), row_scale = operand(product::row_scale),
                       column_scale = operand(product::column_scale);
        const Requantization requantization =
            is_byte(out.type) ? attributes_.requantization : Requantization{};
        const vnpu_epilogue epilogue{.struct_size = sizeof epilogue,
                                     .activation = activation,
                                     .bias = bias,
                                     .column_scale = column_scale,
                                     .row_scale = row_scale,
                                     .residual = addend,
                                     .out_scale = requantization.scale,
                                     .out_zero_point = requantization.zero_point};
        const bool is_plain =
            operands.size() == 2 && activation.function == 0 && epilogue.out_scale == 0;

        Tensor weights = in(product::weights);
        if (node.op == Op::matmul) {
            return launch(vnpu_op_matmul, {.out = Argument(out),
                                           .a = operand(product::input),
                                           .b = Argument(weights.packed ? nullptr : &weights),
                                           .packed_b = weights.packed.get(),
                                           .a_zero_point = operand(product::input_zero_point),
                                           .b_zero_point = operand(product::weights_zero_point),
                                           .epilogue = is_plain ? nullptr : &epilogue});
        }
        if (!weights.packed) {
            pack_filter(weights, -1, in(product::weights));
        }
        const WindowGeometry geometry =
            window_geometry(attributes_.window, in(0).shape, weights.shape.part(2, out.rank()),
                            attributes_.flags & VNPU_FILTER_TRANSPOSED);
        launch(vnpu_op_convolution, {.out = Argument(out.permuted(order)),
                                     .in = Argument(in(0).permuted(order)),
                                     .filter = weights.packed.get(),
                                     .in_zero_point = operand(product::input_zero_point),
                                     .filter_zero_point = operand(product::weights_zero_point),
                                     .epilogue = is_plain ? nullptr : &epilogue,
                                     .window = geometry.window});
    }

    void pool() const {
        const Dims order = channels_last(rank());
        const Argument out(result(order).permuted(order)), image(in(0).permuted(order));
        vnpu_pool_desc desc{0, static_cast<vnpu_pooling>(attributes_.function), out, image};
        Dims taps;
        for (int64_t each = 0; each < rank() - 2; ++each) {
            taps.push_back(desc.taps[each] = attributes_.window.taps[each]);
        }
        desc.window = window_geometry(attributes_.window, in(0).shape, taps, false).window;
        launch(vnpu_op_pool, desc);
    }

    // Each row is the one before, moved by one key, so all are views of one list.
    Tensor causal_mask(int64_t queries, int64_t keys) const {
        Tensor list = emitter.temporary(VNPU_TYPE_F32, {queries + keys});
        emitter.copy(list, emitter.scalar(list.type, -HUGE_VAL));
        list.shape = {queries};
        emitter.copy(list, emitter.scalar(list.type, 0));
        list.memory.address += (queries - 1) * sizeof(float);
        return {{list.type, {queries, keys}}, true, list.memory, {-1, 1}};
    }

    void attention() const {
        // The heads of a position lie together, as the projection that follows wants them.
        const Tensor& out = result({0, 2, 1, 3});
        const int64_t key_heads = std::max(in(1).shape[1], in(2).shape[1]);
        const auto expanded = [&](size_t index, int64_t heads, int64_t rows) {
            return broadcast_to(in(index), {out.shape[0], heads, rows, in(index).shape[3]});
        };
        const Tensor query = expanded(0, out.shape[1], out.shape[2]);
        const Tensor key = expanded(1, key_heads, in(1).shape[2]);
        const Tensor value = expanded(2, key_heads, in(1).shape[2]);
        const bool fits = key.shape[2] <= VNPU_ATTENTION_MAX_KEYS &&
                          std::max(key.shape[3], value.shape[3]) <= VNPU_ATTENTION_MAX_HEAD_SIZE;
        const uint32_t flags = attributes_.flags & ~attention_causal_mask;
        const Tensor causal =
            flags != attributes_.flags ? causal_mask(query.shape[2], key.shape[2]) : Tensor{};
        const Argument mask(causal.on_device ? &causal : optional(3));
        if (!fits && (flags & ~VNPU_ATTENTION_ZERO_NAN) == 0) {
            return attention_by_products(out, query, key, value, mask);
        }
        launch(vnpu_op_attention, {.flags = flags,
                                   .out = Argument(out),
                                   .query = Argument(query),
                                   .key = Argument(key),
                                   .value = Argument(value),
                                   .mask = mask,
                                   .scale = attributes_.alpha != 0 ? &attributes_.alpha : nullptr,
                                   .soft_cap = attributes_.beta,
                                   .kept = operand(4)});
    }

    // For sizes past the fused operator's limits, which a pass cannot see while they are dynamic.
    void attention_by_products(const Tensor& out, const Tensor& query, const Tensor& key,
                               const Tensor& value, const Argument& mask) const {
        const Tensor scores =
            emitter.temporary(VNPU_TYPE_F32, query.shape.part(0, 3).append(Dims{key.shape[2]}));
        const auto multiply = [&](const Tensor& product, const Tensor& a, const Tensor& b) {
            launch(vnpu_op_matmul, {.out = Argument(in_groups(product, key.shape[1])),
                                    .a = Argument(in_groups(a, key.shape[1])),
                                    .b = Argument(in_groups(b, key.shape[1]))});
        };
        const Argument in_place(scores);
        const auto change = [&](uint32_t function, float alpha, vnpu_activation activation = {}) {
            launch(vnpu_op_elementwise, {.function = function,
                                         .out = in_place,
                                         .a = in_place,
                                         .alpha = alpha,
                                         .activation = activation});
        };
        multiply(scores, query, key.permuted({0, 1, 3, 2}));
        float scale = attributes_.alpha != 0 ? attributes_.alpha
                                             : 1 / std::sqrt(static_cast<float>(key.shape[3]));
        if (const float cap = attributes_.beta; cap != 0) {
            change(VNPU_FN_AFFINE, std::exchange(scale, cap) / cap, {VNPU_FN_TANH});
        }
        if (optional(4)) {
            launch(vnpu_op_elementwise, {.function = VNPU_FN_SELECT,
                                         .out = in_place,
                                         .a = operand(4),
                                         .b = in_place,
                                         .c = Argument(emitter.scalar(VNPU_TYPE_F32, 0))});
        }
        launch(vnpu_op_softmax,
               {.out = in_place, .in = in_place, .bias = mask, .scale = &scale, .axes = 1U << 3});
        if (attributes_.flags & VNPU_ATTENTION_ZERO_NAN) {
            change(VNPU_FN_THRESHOLDED_RELU, 0);  // a NaN is not above the threshold
        }
        multiply(out, scores, value);
    }

    void rope() const {
        const Tensor& out = result_like(in(0));
        const Dims tables = broadcast(in(1).shape, in(2).shape);
        launch(vnpu_op_rope, {.flags = attributes_.flags,
                              .out = Argument(out),
                              .in = Argument(broadcast_to(in(0), out.shape)),
                              .cos = Argument(broadcast_to(in(1), tables)),
                              .sin = Argument(broadcast_to(in(2), tables))});
    }

    void custom() const {
        std::vector<vnpu_tensor> inputs, outputs;
        for (size_t index = 0; index < results.size(); ++index) {
            outputs.push_back(dense_result(index).descriptor());
        }
        if (std::all_of(results.begin(), results.end(),
                        [](const Tensor* each) { return each->shape.contains(0); })) {
            return;
        }
        std::vector<Tensor> copies;
        for (const Tensor* given : operands) {
            if (given && !is_dense(given->descriptor())) {
                given = &copies.emplace_back(emitter.dense_copy(*given));
            }
            vnpu_tensor& input = inputs.emplace_back();
            // An axis of one element may have had any stride.
            if (given) {
                check(vnpu_tensor_init(&input, given->descriptor().data, given->type, given->rank(),
                                       given->shape.begin()));
            }
        }
        emitter.launch([&](vnpu_stream stream, vnpu_op_call* call) {
            call->kernel = node.custom->callee->name.c_str();
            call->launch_count = 1;
            if (!(call->flags & VNPU_OP_PLAN_ONLY)) {
                node.custom->launch(inputs, outputs, stream);
            }
            return VNPU_SUCCESS;
        });
    }

    const Attributes& attributes_ = node.attributes;
};

}  // namespace

void lower(const Lowering& lowering) {
    Lowerer(lowering).run();
}

}  // namespace vnpu::graph
