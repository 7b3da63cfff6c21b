// SPDX-License-Identifier: MIT
#include "ops/call/arguments.h"

#include <algorithm>

#include <vnpu/hw/tensor_work.h>

namespace vnpu::ops {
namespace {

void check_span(const View& view, const char* name) {
    uint64_t span = vnpu_format_size(view.format);
    for (int axis = 0; axis < view.rank(); ++axis) {
        const auto stride = static_cast<uint64_t>(view.strides[axis]);
        const uint64_t distance = view.strides[axis] < 0 ? -stride : stride;
        const uint64_t bytes = (view.shape[axis] - 1) * vnpu_format_size(view.format);
        span += std::min<uint64_t>(vnpu_work_product(distance, bytes), VNPU_TENSOR_MAX_SPAN);
    }
    if (span > VNPU_TENSOR_MAX_SPAN) {
        invalid("{} with strides {} spans more than 2^40 bytes", name, view.strides.text());
    }
}

}  // namespace

void check_format(const Plan& plan, uint32_t format, const char* name, Use use) {
    const vnpu_element_type& type = traits_of(format);
    if (type.kind == VNPU_ELEMENT_UNKNOWN) {
        invalid("{} has the unknown type {}", name, format);
    }
    if (plan.target().generation < type.generation) {
        unsupported("{} is {}, which needs a device of generation {}", name, type.name,
                    type.generation);
    }
    if (use == Use::computed && (type.flags & VNPU_ELEMENT_STORAGE_ONLY) != 0) {
        unsupported("{} is {}, which the device only stores; convert it with vnpu_op_copy", name,
                    type.name);
    }
}

void check_shape(const View& view, const Dims& shape, const char* name) {
    if (view.shape != shape) {
        invalid("{} is {}, but its shape must be {}", name, view.text(), shape.text());
    }
}

void check_same_format(const View& view, const char* name, const View& other,
                       const char* other_name) {
    if (view.format != other.format) {
        invalid("{} is {} and {} is {}, but they must have one type", name, view.text(), other_name,
                other.text());
    }
}

void check_narrow_float(const View& view, const char* name) {
    if (!is_narrow_float(view.format)) {
        unsupported("{} is {}, but must be float32, float16 or bfloat16", name, view.text());
    }
}

void check_index_format(const View& view, const char* name) {
    if (view.format != VNPU_FORMAT_I32 && view.format != VNPU_FORMAT_I64) {
        unsupported("{} is {}, but must be int32 or int64", name, view.text());
    }
}

View read_input(const Plan& plan, const vnpu_tensor* tensor, const char* name, Use use) {
    if (tensor == nullptr) {
        invalid("{} is null", name);
    }
    check_format(plan, tensor->type, name, use);
    if (tensor->rank > VNPU_MAX_RANK) {
        invalid("{} has rank {}, but the most is {}", name, tensor->rank, VNPU_MAX_RANK);
    }
    View view{reinterpret_cast<uint64_t>(tensor->data), tensor->type};
    for (uint32_t axis = 0; axis < tensor->rank; ++axis) {
        view.shape.push_back(tensor->shape[axis]);
        view.strides.push_back(tensor->shape[axis] == 1 ? 0 : tensor->strides[axis]);
    }
    check_element_count(view.shape, name);
    if (view.count() == 0) {
        return View::dense(0, view.format, view.shape);
    }
    check_span(view, name);
    if (plan.needs_data() && view.address == 0) {
        invalid("{} is {}, but its data is null", name, view.text());
    }
    if (plan.needs_data() && view.address % vnpu_format_size(view.format) != 0) {
        invalid("{} is {}, but its data at {:#x} is misaligned", name, view.text(), view.address);
    }
    return view;
}

View read_output(const Plan& plan, const vnpu_tensor* tensor, const char* name, Use use) {
    const View view = read_input(plan, tensor, name, use);
    for (int axis = 0; axis < view.rank(); ++axis) {
        if (view.shape[axis] > 1 && view.strides[axis] == 0) {
            invalid("{} is written, so its axis {} cannot have stride 0", name, axis);
        }
    }
    return view;
}

View read_broadcast(const Plan& plan, const vnpu_tensor* tensor, const Dims& shape,
                    const char* name, Use use) {
    if (tensor == nullptr) {
        return {};
    }
    const View view = read_input(plan, tensor, name, use);
    if (!view.broadcasts_to(shape)) {
        invalid("{} is {}, which does not broadcast to {}", name, view.text(), shape.text());
    }
    return view.broadcast(shape);
}

View read_vector(const Plan& plan, const vnpu_tensor* tensor, int64_t length, const char* name,
                 Use use) {
    if (tensor == nullptr) {
        return {};
    }
    const View given = read_input(plan, tensor, name, use);
    View view = given;
    merge_axes({&view});
    if (!view.broadcasts_to({length})) {
        invalid("{} is {}, but must have {}", name, given.text(),
                length == 1 ? "one element" : fmt::format("1 or {} elements", length));
    }
    check_limit("a vector's stride", std::abs(view.strides[0]), INT32_MAX / 64);
    return view.broadcast({length});
}

int read_axis(uint32_t axis, const View& view) {
    if (axis >= static_cast<uint32_t>(view.rank())) {
        invalid("there is no axis {} in {}", axis, view.text());
    }
    return static_cast<int>(axis);
}

vnpu_tensor_activation read_activation(const vnpu_activation& activation) {
    if (activation.function > VNPU_FN_SHRINK) {
        invalid("function {} cannot be an activation", activation.function);
    }
    return {activation.function, activation.alpha, activation.beta};
}

}  // namespace vnpu::ops
