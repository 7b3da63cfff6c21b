// SPDX-License-Identifier: MIT
// Operators that make tensors, or change their shape without looking at the elements.
#include <numbers>

#include "operators.h"

namespace vnpu::onnx {
namespace {

Value* required_list(Call& call, const char* name, size_t index) {
    Value* list = call.list(name, index);
    return list ? list : call.input(index);
}

Value* product_of_extents(Call& call, Value* x, int64_t first, int64_t last) {
    return call.reduce(VNPU_ROW_PROD, call.extents(x, first, last), {0});
}

Values identity(Call& call) {
    return {call.input(0)};
}

Values constant(Call& call) {
    if (call.has("value_int")) {
        return {call.integer(call.get_int("value_int"))};
    }
    if (call.has("value_ints")) {
        return {call.integers(call.get_ints("value_ints"))};
    }
    if (call.has("value_float")) {
        return {call.scalar(VNPU_TYPE_F32, call.get_float("value_float"))};
    }
    if (call.has("value_floats")) {
        return {call.floats(call.get_floats("value_floats"))};
    }
    if (call.has("sparse_value") || call.has("value_string") || call.has("value_strings")) {
        unsupported("sparse constants and strings are not supported");
    }
    return {call.get_tensor("value")};
}

Values constant_of_shape(Call& call) {
    Value* value = call.has("value") ? call.get_tensor("value") : call.scalar(VNPU_TYPE_F32, 0);
    return {call.expand(call.reshape(value, {}), call.input(0))};
}

Values range(Call& call) {
    const DataType type = call.input(0)->type;
    const DataType stash = call.get_type("stash_type", VNPU_TYPE_F32);
    const DataType wide = !is_float(type)          ? VNPU_TYPE_I64
                          : !is_half(type)         ? type
                          : stash == VNPU_TYPE_F64 ? stash
                                                   : VNPU_TYPE_F32;
    Values bounds;
    for (size_t index = 0; index < 3; ++index) {
        check_same_type(call.input(0), call.input(index));
        bounds.push_back(call.cast(call.reshape(call.input(index), {}), wide));
    }
    Value* start = bounds[0];
    Value* step = bounds[2];
    const auto equals = [](const Value* value, int64_t number) {
        return value->type == VNPU_TYPE_I64 && value->number<int64_t>() == number;
    };
    Value* count = equals(start, 0) ? bounds[1] : call.apply(VNPU_FN_SUB, bounds[1], start);
    if (!equals(step, 1)) {
        Value* steps = call.apply(VNPU_FN_DIV, call.cast(count, VNPU_TYPE_F64), step);
        count = call.cast(call.apply(VNPU_FN_CEIL, steps), VNPU_TYPE_I64);
    }
    Value* indices = call.iota(call.apply(VNPU_FN_MAX, count, call.integer(0)));
    if (equals(start, 0) && equals(step, 1)) {
        return {call.cast(indices, type)};
    }
    return {call.add(op::Elementwise{VNPU_FN_MUL_ADD, type}, {indices, step, start})};
}

// a0 - a1 cos(x) + a2 cos(2x), for x over one period.
Values cosine_window(Call& call, double a0, double a1, double a2) {
    const auto number = [&](double value) { return call.scalar(VNPU_TYPE_F64, value); };
    Value* size = call.reshape(call.input(0), {});
    Value* period =
        call.affine(call.cast(size, VNPU_TYPE_F64), 1, call.get_flag("periodic", true) ? 0 : -1);
    Value* turns = call.apply(VNPU_FN_DIV, call.cast(call.iota(size), VNPU_TYPE_F64), period);
    const auto wave = [&](int harmonic) {
        return call.apply(VNPU_FN_COS,
                          call.apply(VNPU_FN_MUL, turns, number(2 * std::numbers::pi * harmonic)));
    };
    Value* window = call.apply(VNPU_FN_MUL_ADD, wave(2), number(a2),
                               call.apply(VNPU_FN_MUL_ADD, wave(1), number(-a1), number(a0)));
    return {call.cast(window, call.get_type("output_datatype", VNPU_TYPE_F32))};
}

Values blackman_window(Call& call) {
    return cosine_window(call, 0.42, 0.5, 0.08);
}

Values hamming_window(Call& call) {
    if (call.opset() < 29) {
        return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
    }
    return cosine_window(call, call.get_float("alpha", 0.54F), call.get_float("beta", 0.46F), 0);
}

Values hann_window(Call& call) {
    return cosine_window(call, 0.5, 0.5, 0);
}

Values shape(Call& call) {
    return {call.extents(call.input(0), call.get_int("start", 0), call.get_int("end", INT64_MAX))};
}

Values size(Call& call) {
    return {call.reshape(product_of_extents(call, call.input(0), 0, INT64_MAX), {})};
}

Values reshape(Call& call) {
    return {call.add(op::Reshape{call.get_flag("allowzero")},
                     {call.input(0), required_list(call, "shape", 1)})};
}

Values flatten(Call& call) {
    Value* x = call.input(0);
    const int64_t axis =
        call.get_int("axis", 1) == x->rank() ? x->rank() : call.get_axis(x->rank(), 1);
    return {call.reshape_to(x, call.concat({product_of_extents(call, x, 0, axis),
                                            product_of_extents(call, x, axis, x->rank())}))};
}

Values squeeze(Call& call) {
    Value* x = call.input(0);
    if (Value* axes = call.list("axes", 1); axes && element_count(axes->shape) != 0) {
        return {call.add(op::Squeeze{}, {x, axes})};
    }
    Dims ones, unknown;
    for (int64_t axis = 0; axis < x->rank(); ++axis) {
        if (x->shape[axis] == 1 || x->shape[axis] == dynamic) {
            (x->shape[axis] == 1 ? ones : unknown).push_back(axis);
        }
    }
    if (unknown.empty()) {
        return {call.squeeze(x, ones)};
    }
    const auto stays = [&](int64_t axis) {
        return call.apply(VNPU_FN_NOT_EQUAL, call.extent(x, axis), call.integer(1));
    };
    for (const int64_t axis : unknown.part(1, unknown.size())) {
        require_rank(call, stays(axis));
    }
    std::vector<Block> bodies(2);
    bodies[0].results = {call.squeeze(x, ones)};
    ones.push_back(unknown[0]);
    call.within(bodies[1], [&] { bodies[1].results = {call.squeeze(x, ones)}; });
    return call.branch(stays(unknown[0]), std::move(bodies));
}

Values unsqueeze(Call& call) {
    return {call.add(op::Unsqueeze{}, {call.input(0), required_list(call, "axes", 1)})};
}

Values transpose(Call& call) {
    Dims order = Dims::range(0, call.input(0)->rank());
    std::reverse(order.begin(), order.end());
    return {call.transpose(call.input(0), call.has("perm") ? Dims(call.get_ints("perm")) : order)};
}

Values expand(Call& call) {
    return {call.expand(call.input(0), call.input(1))};
}

Values concat(Call& call) {
    return {call.concat(call.inputs(), call.get_int("axis"))};
}

Values slice(Call& call) {
    return {call.add(op::Slice{}, {call.input(0), required_list(call, "starts", 1),
                                   required_list(call, "ends", 2), call.list("axes", 3),
                                   call.optional_input(4)})};
}

Values split(Call& call) {
    Value* x = call.input(0);
    const int64_t axis = call.get_axis(x->rank(), 0);
    const auto count = static_cast<int64_t>(call.output_count());
    Value* sizes = call.list("split", 1);
    if (call.get_int("num_outputs", count) != count ||
        (sizes && !may_equal(element_count(sizes->shape), count))) {
        invalid("the number of parts is not the number of outputs, {}", count);
    }
    Value* equal_size = call.apply(
        VNPU_FN_DIV, call.apply(VNPU_FN_ADD, call.extent(x, axis), call.integer(count - 1)),
        call.integer(count));

    // The builder computes only with short lists.
    const std::vector<int64_t> stored = sizes && sizes->is_stored() && is_integer(sizes->type)
                                            ? sizes->elements<int64_t>()
                                            : std::vector<int64_t>();
    const auto size_of = [&](int64_t part) {
        return !stored.empty() ? call.integers({stored[part]})
               : sizes         ? call.slice(sizes, 0, part, part + 1)
                               : equal_size;
    };

    Values parts;
    Value* start = call.integers({0});
    for (int64_t index = 0; index < count; ++index) {
        Value* end = call.apply(VNPU_FN_ADD, start, size_of(index));
        parts.push_back(call.slice(x, axis, std::exchange(start, end), end));
    }
    const std::optional<int64_t> total = start->number<int64_t>();
    if (sizes && total && !may_equal(*total, x->shape[axis])) {
        invalid("the parts add up to {}, but the axis has {}", *total, x->shape[axis]);
    }
    if (sizes) {
        call.add(op::Require{"the parts do not add up to the length of the axis"},
                 {call.apply(VNPU_FN_EQUAL, start, call.extent(x, axis))});
    }
    return parts;
}

// One axis at a time, which needs only one axis more than the input has.
Values tile(Call& call) {
    Value* x = call.input(0);
    const int64_t rank = x->rank();
    if (!may_equal(element_count(call.input(1)->shape), rank)) {
        invalid("there must be one repeat for each of the {} axes", rank);
    }
    for (int64_t axis = rank - 1; axis >= 0; --axis) {
        Value* repeat = call.slice(call.input(1), 0, axis, axis + 1);
        if (repeat->number<int64_t>() == 1) {
            continue;
        }
        Value* copies =
            call.expand(call.unsqueeze(x, {axis}),
                        call.concat({repeat, call.integers(Dims::filled(rank - axis, 1))}));
        x = call.reshape_to(copies,
                            call.concat({call.extents(x, 0, axis),
                                         call.apply(VNPU_FN_MUL, call.extent(x, axis), repeat),
                                         call.extents(x, axis + 1, rank)}));
    }
    return {x};
}

Values pad(Call& call) {
    Value* x = call.input(0);
    Value* value =
        call.has("value") ? call.scalar(x->type, call.get_float("value")) : call.optional_input(2);
    if (value && element_count(value->shape) == 0) {
        value = nullptr;
    }
    check_same_type(x, value);
    const uint32_t mode = call.get_choice("mode", {"constant", "edge", "reflect", "wrap"});
    return {call.add(op::Pad{static_cast<vnpu_pad_mode>(mode)},
                     {x, required_list(call, "pads", 1), value, call.optional_input(3)})};
}

Values center_crop_pad(Call& call) {
    Value* x = call.input(0);
    Value* axes =
        call.integers(call.has("axes") ? Dims(call.get_ints("axes")) : Dims::range(0, x->rank()));
    Value* change = call.apply(VNPU_FN_SUB, call.cast(call.input(1), VNPU_TYPE_I64),
                               call.gather(call.shape(x), axes, 0));
    Value* before = call.apply(VNPU_FN_DIV, change, call.integer(2));
    return {call.add(op::Pad{}, {x, call.concat({before, call.apply(VNPU_FN_SUB, change, before)}),
                                 nullptr, axes})};
}

int64_t block_size(const Call& call) {
    check_rank(call.input(0), 4, 4);
    const int64_t block = call.get_int("blocksize");
    if (block < 1 || block > 65536) {
        invalid("the block size {} is out of range", block);
    }
    return block;
}

// The extents of `x`, each multiplied and then divided.
Value* scaled_extents(Call& call, Value* x, const Dims& factors, const Dims& divisors) {
    Values extents;
    for (int64_t axis = 0; axis < x->rank(); ++axis) {
        Value* product = call.apply(VNPU_FN_MUL, call.extent(x, axis), call.integer(factors[axis]));
        extents.push_back(call.apply(VNPU_FN_DIV, product, call.integer(divisors[axis])));
    }
    return call.concat(extents);
}

Values depth_to_space(Call& call) {
    Value* x = call.input(0);
    const int64_t block = block_size(call);
    const bool depth_last = call.get_choice("mode", {"DCR", "CRD"}) == 0;
    Value* result_shape = scaled_extents(call, x, {1, 1, block, block}, {1, block * block, 1, 1});
    Value* depth = call.slice(result_shape, 0, 1, 2);
    Value* blocks = call.integers({block, block});
    Value* split =
        call.reshape_to(x, call.concat({call.extent(x, 0), depth_last ? blocks : depth,
                                        depth_last ? depth : blocks, call.extents(x, 2, 4)}));
    return {call.reshape_to(
        call.transpose(split, depth_last ? Dims{0, 3, 4, 1, 5, 2} : Dims{0, 1, 4, 2, 5, 3}),
        result_shape)};
}

Values space_to_depth(Call& call) {
    Value* x = call.input(0);
    const int64_t block = block_size(call);
    Value* result_shape = scaled_extents(call, x, {1, block * block, 1, 1}, {1, 1, block, block});
    const bool depth_last = call.get_choice("mode", {"DCR", "CRD"}) == 0;
    Value* side = call.integers({block});
    Value* split =
        call.reshape_to(x, call.concat({call.extents(x, 0, 2), call.slice(result_shape, 0, 2, 3),
                                        side, call.slice(result_shape, 0, 3, 4), side}));
    return {call.reshape_to(
        call.transpose(split, depth_last ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4}),
        result_shape)};
}

constexpr Operator shape_table[] = {
    {"BlackmanWindow", blackman_window},
    {"CenterCropPad", center_crop_pad},
    {"Concat", concat},
    {"Constant", constant, "Not sparse"},
    {"ConstantOfShape", constant_of_shape},
    {"DepthToSpace", depth_to_space},
    {"Expand", expand},
    {"Flatten", flatten},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"Identity", identity},
    {"Pad", pad},
    {"Range", range},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"Slice", slice},
    {"SpaceToDepth", space_to_depth},
    {"Split", split},
    {"Squeeze", squeeze, "Without `axes`, see [ranks](#ranks-that-depend-on-the-inputs)"},
    {"Tile", tile},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze},
};

}  // namespace

Operators shape_operators() {
    return shape_table;
}

}  // namespace vnpu::onnx
