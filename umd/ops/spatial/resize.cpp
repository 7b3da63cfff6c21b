// SPDX-License-Identifier: MIT
// Resizing, one axis at a time. The host works out which inputs each output index reads and their
// weights; the device gathers and sums.
#include <algorithm>
#include <cmath>
#include <utility>

#include <vnpu/ops/resample.h>

#include "ops/call/arguments.h"
#include "ops/call/run.h"
#include "ops/vector/elementwise.h"
#include "ops/vector/indexing.h"

namespace vnpu::ops {
namespace {

constexpr int64_t max_table_size = 1 << 24;
constexpr int64_t max_f32_extent = 1 << 20;  // up to here, F32 tells eighths of a pixel apart
constexpr double tie_width = 1e-6;  // this near to halfway between two pixels counts as halfway

class AxisSampler {
public:
    AxisSampler(const vnpu_resize_desc& desc, int axis, int64_t input, int64_t output)
        : desc_(desc),
          axis_(axis),
          input_(input),
          output_(output),
          scale_(desc.scales[axis] != 0
                     ? desc.scales[axis]
                     : static_cast<double>(output) / static_cast<double>(input)) {
        if (!(scale_ > 0) ||
            !std::isfinite(scale_ + desc.region_start[axis] + desc.region_end[axis])) {
            invalid("axis {} needs a positive scale and a finite region", axis);
        }
    }

    bool is_identity() const {
        return input_ == output_ && scale_ == 1 &&
               (!crops() || (desc_.region_start[axis_] == 0 && desc_.region_end[axis_] == 1));
    }

    void resample(Plan& plan, const View& in, const View& out) const {
        if (desc_.mode < VNPU_RESIZE_LINEAR) {
            gather(plan, out, select_slices(in, nearest_indices(plan), axis_));
            return;
        }
        const Plan::Scope scope(plan);
        const Taps taps = interpolation_taps();
        const Dims shape{taps.count, output_};
        const View indices = plan.table(VNPU_FORMAT_I64, shape, taps.indices);
        View weights = along_axis(
            stage(plan, plan.table(VNPU_FORMAT_F64, shape, taps.weights), out.format), out.rank());
        for (int axis = 0; axis < axis_; ++axis) {
            weights = weights.repeat(1);
        }
        const View samples = plan.temporary(in.format, Dims{taps.count} + out.shape);
        gather(plan, samples.move_axis(0, axis_), select_slices(in, indices, axis_));
        clear_unweighted(plan, taps, samples, weights);
        sum_products(plan, out, samples, weights);
    }

    void extrapolate(Plan& plan, const View& out) const {
        if (!crops() || is_identity()) {
            return;
        }
        std::vector<uint8_t> outside(output_);
        for (int64_t index = 0; index < output_; ++index) {
            outside[index] = source(index) < 0 || source(index) > static_cast<double>(input_ - 1);
        }
        const Plan::Scope scope(plan);
        const View mask = plan.table(VNPU_FORMAT_BOOL, {output_}, outside);
        const View value = stage(plan, constant(plan, desc_.extrapolation_value), out.format);
        apply(plan, {VNPU_FN_SELECT}, out, along_axis(mask, out.rank()), value, out);
    }

private:
    // Both vectors are [count, output].
    struct Taps {
        int64_t count;
        std::vector<int64_t> indices;
        std::vector<double> weights;
    };

    // A sample of weight zero must add nothing, and zero times an infinity or a NaN is NaN.
    void clear_unweighted(Plan& plan, const Taps& taps, const View& samples, View weights) const {
        const auto first_zero = std::find(taps.weights.begin(), taps.weights.end(), 0.0);
        if (first_zero == taps.weights.end() || !is_float(samples.format)) {
            return;
        }
        const int64_t first = (first_zero - taps.weights.begin()) / output_;
        const View part = samples.slice(0, first, taps.count - first);
        weights = weights.slice(0, first, taps.count - first);
        apply(plan, {VNPU_FN_SELECT}, part, weights, part, constant(plan, 0.0f));
    }

    bool crops() const { return desc_.coordinates == VNPU_COORDINATES_TF_CROP_AND_RESIZE; }

    View along_axis(View table, int rank) const {
        for (int axis = axis_ + 1; axis < rank; ++axis) {
            table = table.repeat(table.rank());
        }
        return table;
    }

    // Where an output index lies in the input.
    template <typename Real = double>
    double source(int64_t index) const {
        const auto x = static_cast<Real>(index), input = static_cast<Real>(input_);
        const auto length = static_cast<Real>(output_), scale = static_cast<Real>(scale_);
        const auto start = static_cast<Real>(desc_.region_start[axis_]);
        const auto end = static_cast<Real>(desc_.region_end[axis_]);
        constexpr Real half = 0.5;
        switch (desc_.coordinates) {
        case VNPU_COORDINATES_HALF_PIXEL_SYMMETRIC:
            return static_cast<Real>(input / 2 * (1 - length / (scale * input)) +
                                     (x + 0.5) / scale - 0.5);
        case VNPU_COORDINATES_PYTORCH_HALF_PIXEL:
            return length > 1 ? (x + half) / scale - half : 0;
        case VNPU_COORDINATES_ALIGN_CORNERS:
            return length > 1 ? x * (input - 1) / (length - 1) : 0;
        case VNPU_COORDINATES_ASYMMETRIC:
            return x / scale;
        case VNPU_COORDINATES_TF_HALF_PIXEL_FOR_NN:
            return (x + half) / scale;
        case VNPU_COORDINATES_TF_CROP_AND_RESIZE:
            return length > 1 ? start * (input - 1) + x * (end - start) * (input - 1) / (length - 1)
                              : (start + end) * (input - 1) / 2;
        default:
            return (x + half) / scale - half;
        }
    }

    int64_t clamp_index(double position) const {
        return static_cast<int64_t>(
            std::fmin(std::fmax(position, 0.0), static_cast<double>(input_ - 1)));
    }

    View nearest_indices(Plan& plan) const {
        check_limit("a resized extent", output_, max_table_size);
        const bool fits_f32 = std::max(input_, output_) <= max_f32_extent;
        std::vector<int64_t> indices(output_);
        for (int64_t index = 0; index < output_; ++index) {
            // A model's scale is an F32, and 1 / (1.0f / 3) is 3 only in F32, as ONNX Runtime has
            // it.
            const double x = fits_f32 ? source<float>(index) : source(index);
            const std::array by_mode{std::ceil(x - 0.5 - tie_width),
                                     std::floor(x + 0.5 + tie_width), std::floor(x), std::ceil(x)};
            indices[index] = clamp_index(by_mode[desc_.mode]);
        }
        return plan.table(VNPU_FORMAT_I64, {output_}, indices);
    }

    double filter(double distance) const {
        const double d = std::abs(distance), a = desc_.cubic_coefficient;
        if (desc_.mode == VNPU_RESIZE_LINEAR) {
            return std::max(1 - d, 0.0);
        }
        if (d <= 1) {
            return ((a + 2) * d - (a + 3)) * d * d + 1;
        }
        return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
    }

    Taps interpolation_taps() const {
        const double squeeze =
            (desc_.flags & VNPU_RESIZE_ANTIALIAS) != 0 ? std::min(scale_, 1.0) : 1;
        const double radius = std::ceil((desc_.mode == VNPU_RESIZE_LINEAR ? 1 : 2) / squeeze);
        const auto taps = static_cast<int64_t>(std::min<double>(2 * radius, max_table_size + 1));
        check_limit("a resized extent", output_, max_table_size / taps);

        std::vector<int64_t> indices(taps * output_);
        std::vector<double> weights(indices.size());
        for (int64_t index = 0; index < output_; ++index) {
            const double x = source(index);
            double total = 0;
            for (int64_t tap = 0; tap < taps; ++tap) {
                const double position = std::floor(x) - radius + 1 + static_cast<double>(tap);
                const int64_t slot = tap * output_ + index;
                indices[slot] = clamp_index(position);
                const bool is_excluded = (desc_.flags & VNPU_RESIZE_EXCLUDE_OUTSIDE) != 0 &&
                                         position != static_cast<double>(indices[slot]);
                weights[slot] = is_excluded ? 0 : filter((position - x) * squeeze);
                total += weights[slot];
                // Past an edge a pixel repeats. With weights of both signs, an infinity would
                // cancel.
                if (desc_.mode == VNPU_RESIZE_CUBIC && tap > 0 &&
                    indices[slot - output_] == indices[slot]) {
                    weights[slot] += std::exchange(weights[slot - output_], 0);
                }
            }
            for (int64_t tap = 0; tap < taps && total != 0; ++tap) {
                weights[tap * output_ + index] /= total;
            }
        }
        return {taps, std::move(indices), std::move(weights)};
    }

    const vnpu_resize_desc& desc_;
    int axis_;
    int64_t input_;
    int64_t output_;
    double scale_;
};

// Interpolated values are kept in a format that holds every value of the tensor's.
uint32_t working_format(const vnpu_resize_desc& desc, uint32_t format) {
    if (desc.mode < VNPU_RESIZE_LINEAR) {
        return format;
    }
    const bool fits_f32 = format == VNPU_FORMAT_F32 || vnpu_format_size(format) <= 2;
    return fits_f32 ? VNPU_FORMAT_F32 : VNPU_FORMAT_F64;
}

void round_and_saturate(Plan& plan, const View& out, const View& values) {
    const bool is_signed = traits_of(out.format).kind == VNPU_ELEMENT_SIGNED;
    const double end =
        std::ldexp(1, 8 * static_cast<int>(vnpu_format_size(out.format)) - is_signed);
    const View bounds =
        plan.table(VNPU_FORMAT_F64, {2}, std::vector{is_signed ? -end : 0, end - 1});
    const View limits = stage(plan, bounds, values.format);
    apply(plan, {VNPU_FN_ROUND}, values, values);
    apply(plan, {VNPU_FN_CLIP}, out, values, limits.drop(0), limits.flip(0).drop(0));
}

void resize(Plan& plan, const vnpu_resize_desc& desc) {
    check_flags(desc.flags, VNPU_RESIZE_ANTIALIAS | VNPU_RESIZE_EXCLUDE_OUTSIDE);
    if (desc.mode > VNPU_RESIZE_CUBIC || desc.coordinates > VNPU_COORDINATES_TF_CROP_AND_RESIZE) {
        invalid("mode {} with coordinates {} is unknown", uint32_t{desc.mode},
                uint32_t{desc.coordinates});
    }
    const View in = read_input(plan, desc.in, "in");
    const View out = read_output(plan, desc.out);
    check_same_format(out, "out", in, "in");
    if (in.rank() != out.rank() || (in.count() == 0 && out.count() != 0)) {
        invalid("{} cannot be resized to {}", in.text(), out.text());
    }
    if (out.count() == 0) {
        return;
    }

    std::vector<AxisSampler> samplers;
    int first_resized = -1;
    for (int axis = 0; axis < in.rank(); ++axis) {
        samplers.emplace_back(desc, axis, in.shape[axis], out.shape[axis]);
        if (first_resized < 0 && !samplers.back().is_identity()) {
            first_resized = axis;
        }
    }

    // The innermost axis goes first: its gather is the slowest, and an enlarged image is larger.
    const uint32_t format = working_format(desc, in.format);
    View current = in;
    for (int axis = in.rank() - 1; axis >= 0; --axis) {
        if (!samplers[axis].is_identity()) {
            const View next =
                axis == first_resized && format == out.format
                    ? out
                    : plan.temporary(format, current.shape.with(axis, out.shape[axis]));
            samplers[axis].resample(plan, current, next);
            current = next;
        }
    }
    if (first_resized < 0 || (format != out.format && is_float(out.format))) {
        copy(plan, out, current);
    } else if (format != out.format) {
        round_and_saturate(plan, out, current);
    }
    for (const AxisSampler& sampler : samplers) {
        sampler.extrapolate(plan, out);
    }
}

}  // namespace
}  // namespace vnpu::ops

using namespace vnpu::ops;

vnpu_status vnpu_op_resize(vnpu_stream stream, const vnpu_resize_desc* desc, vnpu_op_call* call) {
    return run_operator(__func__, stream, call,
                        [&](Plan& plan) { resize(plan, read_struct(desc)); });
}
