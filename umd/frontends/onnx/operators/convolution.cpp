// SPDX-License-Identifier: MIT
// Operators on images: convolution, pooling and resizing.
#include "operators.h"

namespace vnpu::onnx {
namespace {

// Reads `count` numbers, from `first` on, of an attribute that has `length` if it is there at all.
void read_per_axis(const Call& call, const char* name, int64_t length, int64_t first, int64_t count,
                   op::PerAxis& destination) {
    const std::vector<int64_t> values = call.get_ints(name);
    if (!values.empty() && std::ssize(values) != length) {
        invalid("\"{}\" has {} values, but needs {}", name, values.size(), length);
    }
    for (int64_t axis = 0; axis < count && !values.empty(); ++axis) {
        const int64_t value = values[first + axis];
        if (value < 0 || value > INT32_MAX) {
            invalid("\"{}\" holds {}, which is out of range", name, value);
        }
        destination[axis] = static_cast<int32_t>(value);
    }
}

op::Window read_window(const Call& call, const Value* image) {
    check_rank(image, 3);
    const int64_t axes = image->rank() - 2;
    if (axes > VNPU_MAX_SPATIAL_AXES) {
        unsupported("more than {} spatial axes are not supported", VNPU_MAX_SPATIAL_AXES);
    }
    op::Window window;
    read_per_axis(call, "strides", axes, 0, axes, window.steps);
    read_per_axis(call, "dilations", axes, 0, axes, window.dilations);

    const uint32_t padding =
        call.get_choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
    if (padding < 2) {
        read_per_axis(call, "pads", 2 * axes, 0, axes, window.pads_before);
        read_per_axis(call, "pads", 2 * axes, axes, axes, window.pads_after);
    } else if (padding > 2) {
        window.auto_pad = padding == 3 ? op::AutoPad::same_upper : op::AutoPad::same_lower;
    }
    return window;
}

void read_transposed_window(const Call& call, int64_t axes, op::Convolution& convolution) {
    read_per_axis(call, "output_padding", axes, 0, axes, convolution.output_padding);
    // Some exporters put the batch and the channels before the output's shape.
    const int64_t skipped = std::ssize(call.get_ints("output_shape")) == axes + 2 ? 2 : 0;
    read_per_axis(call, "output_shape", axes + skipped, skipped, axes, convolution.output_shape);
}

void check_kernel_shape(const Call& call, const Value* filter) {
    check_rank(filter, 3);
    const std::vector<int64_t> taps = call.get_ints("kernel_shape");
    if (!taps.empty() && !std::equal(taps.begin(), taps.end(), filter->shape.begin() + 2,
                                     filter->shape.end(), may_equal)) {
        invalid("\"kernel_shape\" is {}, but the filter is {}", describe(taps),
                describe(filter->type, filter->shape));
    }
}

template <bool transposed>
Values convolution(Call& call) {
    check_same_type(call.input(0), call.input(1));
    if (!is_narrow_float(call.input(0)->type)) {
        unsupported("convolution of {} is not supported", vnpu_data_type_name(call.input(0)->type));
    }
    return {import_convolution(call, {call.input(0), call.input(1), call.optional_input(2)},
                               VNPU_TYPE_NONE, transposed)};
}

Values causal_conv_with_state(Call& call) {
    Value* x = call.input(0);
    Value* filter = call.input(1);
    check_rank(x, 3, 3);
    check_rank(filter, 3, 3);
    if (filter->shape.contains(dynamic)) {
        unsupported("the filter's shape must be fixed");
    }
    const int64_t dilation = call.get_int("dilation", 1);
    if (dilation < 1 || dilation > INT32_MAX || filter->shape[2] > INT32_MAX) {
        invalid("the dilation {} is out of range", dilation);
    }
    const int64_t history = (filter->shape[2] - 1) * dilation;
    Value* padded = call.optional_input(3)
                        ? call.concat({call.input(3), x}, 2)
                        : call.add(op::Pad{}, {x, call.integers({0, 0, history, 0, 0, 0})});
    const bool swish = call.get_choice("activation", {"none", "silu", "swish"}) != 0;
    // A kernel must fit its image, also if there are no new samples.
    const bool may_be_empty = may_equal(x->shape[2], 0);
    Value* image =
        may_be_empty ? call.add(op::Pad{}, {padded, call.integers({0, 0, 0, 0, 0, 1})}) : padded;
    Value* y =
        call.add(op::Convolution{.groups = filter->shape[0],
                                 .window = {.dilations = {static_cast<int32_t>(dilation), 1, 1}},
                                 .epilogue = {.activation = swish ? op::Activation{VNPU_FN_SWISH, 1}
                                                                  : op::Activation{}}},
                 {image, filter, call.optional_input(2)});
    return {may_be_empty ? call.slice(y, 2, 0, -1) : y,
            call.slice(padded, 2, call.extent(x, 2), call.integers({INT64_MAX}))};
}

Value* pool(Call& call, Value* x, vnpu_pooling function, DataType type = VNPU_TYPE_NONE) {
    op::Window window = read_window(call, x);
    call.ignore({"pads"});  // beside automatic padding, which holds, as in ONNX Runtime
    // With automatic padding, the specification's count is the same either way.
    window.ceil_mode = call.get_flag("ceil_mode") && call.get_string("auto_pad", "") != "VALID";
    op::PerAxis taps{};
    read_per_axis(call, "kernel_shape", x->rank() - 2, 0, x->rank() - 2, taps);
    return call.add(op::Pool{function, type, taps, window}, {x});
}

// The position of each maximum in the whole input.
Value* max_pool_indices(Call& call, Value* x, bool column_major) {
    Value* pixel = pool(call, x, VNPU_POOLING_ARGMAX, VNPU_TYPE_I64);
    if (column_major) {
        Value* rest = std::exchange(pixel, call.integer(0));
        for (int64_t axis = x->rank() - 1; axis >= 2; --axis) {
            Value* extent = call.extent(x, axis);
            pixel =
                call.apply(VNPU_FN_MUL_ADD, pixel, extent, call.apply(VNPU_FN_MOD, rest, extent));
            rest = call.apply(VNPU_FN_DIV, rest, extent);
        }
    }
    Value* leading = call.extents(x, 0, 2);
    Value* images =
        call.reshape_to(call.iota(call.reduce(VNPU_ROW_PROD, leading, {0})),
                        call.concat({leading, call.integers(Dims::filled(x->rank() - 2, 1))}));
    return call.apply(VNPU_FN_MUL_ADD, images,
                      call.reduce(VNPU_ROW_PROD, call.extents(x, 2, x->rank()), {0}), pixel);
}

Values max_pool(Call& call) {
    Value* x = call.input(0);
    const bool column_major = call.get_flag("storage_order");
    return {pool(call, x, VNPU_POOLING_MAX),
            call.wants_output(1) ? max_pool_indices(call, x, column_major) : nullptr};
}

Values average_pool(Call& call) {
    return {pool(
        call, call.input(0),
        call.get_flag("count_include_pad") ? VNPU_POOLING_AVERAGE_PADDED : VNPU_POOLING_AVERAGE)};
}

Dims spatial_axes(const Value* image) {
    check_rank(image, 2);
    return Dims::range(2, image->rank());
}

template <bool global>
Values lp_pool(Call& call) {
    const auto p = static_cast<double>(call.get_int("p", 2));
    if (p < 1) {
        invalid("p is {}, but must be positive", p);
    }
    Value* x = call.widen(call.input(0));
    Value* powers = call.apply(VNPU_FN_POW, call.apply(VNPU_FN_ABS, x), call.scalar(x->type, p));
    Value* sums = global ? call.reduce(VNPU_ROW_SUM, powers, spatial_axes(powers))
                         : pool(call, powers, VNPU_POOLING_SUM);
    return {
        call.cast(call.apply(VNPU_FN_POW, sums, call.scalar(x->type, 1 / p)), call.input(0)->type)};
}

template <uint32_t function>
Values global_pool(Call& call) {
    return {call.reduce(function, call.input(0), spatial_axes(call.input(0)))};
}

// Upsample, and Resize in opset 10, whose nearest pixel is the next one when an axis shrinks.
Values resize_asymmetric(Call& call) {
    Value* x = call.input(0);
    Value* scales = call.has("scales") ? call.floats(call.get_floats("scales")) : call.input(1);
    const bool nearest = call.get_choice("mode", {"nearest", "linear", "bilinear"}) == 0;
    bool shrinks = false;
    if (nearest && call.opset() >= 10) {
        bool grows = false;
        for (const double scale :
             scales->is_known() ? scales->elements<double>() : std::vector<double>()) {
            shrinks |= scale < 1;
            grows |= scale > 1;
        }
        if (!scales->is_known() || (shrinks && grows)) {
            unsupported("in opset 10, the scales must be constant and all shrink or all grow");
        }
    }
    const vnpu_resize_mode rounding =
        shrinks ? VNPU_RESIZE_NEAREST_CEIL : VNPU_RESIZE_NEAREST_FLOOR;
    return {call.add(op::Resize{.axes = Dims::range(0, x->rank()),
                                .mode = nearest ? rounding : VNPU_RESIZE_LINEAR,
                                .coordinates = VNPU_COORDINATES_ASYMMETRIC},
                     {x, nullptr, scales})};
}

Values resize(Call& call) {
    if (call.opset() < 11) {
        return resize_asymmetric(call);
    }
    const uint32_t modes[] = {
        call.get_choice("nearest_mode",
                        {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
        VNPU_RESIZE_LINEAR, VNPU_RESIZE_CUBIC};
    Value* x = call.input(0);
    const op::Resize attributes{
        .axes = call.has("axes") ? Dims(call.get_ints("axes")) : Dims::range(0, x->rank()),
        .mode = static_cast<vnpu_resize_mode>(
            modes[call.get_choice("mode", {"nearest", "linear", "cubic"})]),
        .coordinates = static_cast<vnpu_resize_coordinates>(call.get_choice(
            "coordinate_transformation_mode",
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
             "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        .aspect_ratio = static_cast<op::AspectRatio>(
            call.get_choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
        .antialias = call.get_flag("antialias"),
        .exclude_outside = call.get_flag("exclude_outside"),
        .cubic_coefficient = call.get_float("cubic_coeff_a", -0.75F),
        .extrapolation_value = call.get_float("extrapolation_value", 0)};
    const bool crops = attributes.coordinates == VNPU_COORDINATES_TF_CROP_AND_RESIZE;
    Value* region = call.optional_input(1);
    return {call.add(
        attributes, {x, crops ? region : nullptr, call.optional_input(2), call.optional_input(3)})};
}

constexpr const char* image_limits = "1 to 3 spatial axes; not double";

constexpr Operator convolution_table[] = {
    {"AveragePool", average_pool, image_limits},
    {"CausalConvWithState", causal_conv_with_state},
    {"Conv", convolution<false>, image_limits},
    {"ConvTranspose", convolution<true>, image_limits},
    {"GlobalAveragePool", global_pool<VNPU_ROW_MEAN>},
    {"GlobalLpPool", lp_pool<true>},
    {"GlobalMaxPool", global_pool<VNPU_ROW_MAX>},
    {"LpPool", lp_pool<false>, image_limits},
    {"MaxPool", max_pool, image_limits},
    {"Resize", resize},
    {"Upsample", resize_asymmetric},
};

}  // namespace

Value* import_convolution(Call& call, Values operands, DataType type, bool transposed) {
    const op::Window window = read_window(call, operands[0]);
    op::Convolution attributes{.groups = call.get_int("group", 1),
                               .window = window,
                               .transposed = transposed,
                               .epilogue = {type}};
    if (transposed) {
        read_transposed_window(call, operands[0]->rank() - 2, attributes);
    }
    check_kernel_shape(call, operands[1]);
    // Beside automatic padding, only zeros are not ambiguous.
    const std::vector<int64_t> pads = call.get_ints("pads");
    const bool is_explicit =
        window.pads_before != op::PerAxis{} || window.pads_after != op::PerAxis{};
    if (!is_explicit &&
        std::any_of(pads.begin(), pads.end(), [](int64_t pad) { return pad != 0; })) {
        invalid("\"auto_pad\" and \"pads\" are both given, and only one can hold");
    }
    return call.add(attributes, std::move(operands));
}

Operators convolution_operators() {
    return convolution_table;
}

}  // namespace vnpu::onnx
