// SPDX-License-Identifier: MIT
#include <cmath>

#include "graph/operations/definition.h"

namespace vnpu::graph {
namespace {

struct Geometry {
    Dims shape;
    std::array<double, VNPU_MAX_RANK> scales{}, region_start{}, region_end{};
};

bool is_given(const Operands& in, size_t index) {
    return in.has(index) && in[index].literal->size() > 0;
}

int64_t scaled_extent(double extent) {
    if (!(extent >= 0 && extent <= static_cast<double>(max_elements))) {
        invalid("the resized extent {} is out of range", extent);
    }
    return static_cast<int64_t>(extent);
}

void resize_to_sizes(op::AspectRatio aspect_ratio, const Dims& axes, std::span<const int64_t> sizes,
                     Geometry& result) {
    const Dims input = result.shape;
    const bool not_larger = aspect_ratio == op::AspectRatio::not_larger;
    double common = not_larger ? INFINITY : 0;
    bool is_static = true;
    for (int64_t i = 0; i < axes.size(); ++i) {
        if (sizes[i] < 0 || (sizes[i] > 0 && input[axes[i]] == 0)) {
            invalid("an extent of {} cannot be resized to {}", input[axes[i]], sizes[i]);
        }
        result.shape[axes[i]] = sizes[i];
        const double ratio = static_cast<double>(sizes[i]) / static_cast<double>(input[axes[i]]);
        common = not_larger ? std::min(common, ratio) : std::max(common, ratio);
        is_static &= input[axes[i]] != dynamic;
    }
    if (aspect_ratio == op::AspectRatio::stretch) {
        return;
    }
    for (const int64_t axis : axes) {
        result.scales[axis] = common;
        result.shape[axis] =
            is_static ? scaled_extent(std::round(common * static_cast<double>(input[axis])))
                      : dynamic;
    }
}

Geometry geometry_of(const op::Resize& resize, const Operands& in) {
    Geometry result{in[0].shape};
    result.region_end.fill(1);
    const Dims axes = normalize_axes(resize.axes, in[0].rank());

    if (is_given(in, 1)) {
        check_length(in[1], 2 * axes.size(), "bounds of the region");
        for (int64_t i = 0; i < axes.size(); ++i) {
            result.region_start[axes[i]] = in[1].literal->real(i);
            result.region_end[axes[i]] = in[1].literal->real(i + axes.size());
        }
    }
    if (is_given(in, 2) == is_given(in, 3)) {
        invalid("either scales or sizes must be given");
    }
    if (is_given(in, 3)) {
        check_length(in[3], axes.size(), "sizes");
        resize_to_sizes(resize.aspect_ratio, axes, in.integers(3), result);
        return result;
    }
    check_length(in[2], axes.size(), "scales");
    for (int64_t i = 0; i < axes.size(); ++i) {
        const double scale = result.scales[axes[i]] = in[2].literal->real(i);
        if (!(scale > 0)) {
            invalid("the scale {} is not positive", scale);
        }
        // In F32, as exporters and ONNX Runtime do: 0.7F * 10 is 7 there, but 6.99... in F64.
        if (int64_t& extent = result.shape[axes[i]]; extent != dynamic && scale != 1) {
            extent = scaled_extent(static_cast<float>(scale) * static_cast<float>(extent));
        }
    }
    return result;
}

struct Resize : Definition<op::Resize> {
    using Definition::Definition;

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_choice("mode", mode, VNPU_RESIZE_NEAREST_PREFER_FLOOR, VNPU_RESIZE_CUBIC);
        check_choice("kind of coordinates", coordinates, VNPU_COORDINATES_HALF_PIXEL,
                     VNPU_COORDINATES_TF_CROP_AND_RESIZE);
        check_choice("aspect ratio", aspect_ratio, op::AspectRatio::stretch,
                     op::AspectRatio::not_smaller);
        if (in.has(3)) {
            check_integer(in[3], "sizes");
        }
        out[0] = {in[0].type,
                  can_plan(in) ? geometry_of(*this, in).shape : all_dynamic(in[0].rank())};
    }

    void lower(Lowering& to) const override {
        const Argument out(to.result_like(to.in(0))), x = to.operand(0);
        vnpu_resize_desc desc{.mode = mode,
                              .out = out,
                              .in = x,
                              .coordinates = coordinates,
                              .flags = flag_if(antialias, VNPU_RESIZE_ANTIALIAS) |
                                       flag_if(exclude_outside, VNPU_RESIZE_EXCLUDE_OUTSIDE),
                              .cubic_coefficient = cubic_coefficient,
                              .extrapolation_value = extrapolation_value};
        const Geometry geometry = geometry_of(*this, to.facts);
        std::copy_n(geometry.scales.begin(), to.rank(), desc.scales);
        std::copy_n(geometry.region_start.begin(), to.rank(), desc.region_start);
        std::copy_n(geometry.region_end.begin(), to.rank(), desc.region_end);
        to.launch(vnpu_op_resize, desc);
    }
};

}  // namespace

OperationKinds resize_operations() {
    return kinds_of<Resize>();
}

}  // namespace vnpu::graph
