// SPDX-License-Identifier: MIT
// Describing a dense tensor.
#include <vnpu/ops/tensor.h>

#include "ops/call/arguments.h"

using namespace vnpu::ops;

vnpu_status vnpu_tensor_init(vnpu_tensor* tensor, void* data, vnpu_data_type type, uint32_t rank,
                             const int64_t* shape) {
    return vnpu::guard([&] {
        if (tensor == nullptr || (shape == nullptr && rank != 0)) {
            invalid("vnpu_tensor_init: {} is null", tensor == nullptr ? "tensor" : "shape");
        }
        if (vnpu_data_type_size(type) == 0) {
            invalid("vnpu_tensor_init: {} is not a type", uint32_t{type});
        }
        if (rank > VNPU_MAX_RANK) {
            invalid("vnpu_tensor_init: the rank is {}, but the most is {}", rank, VNPU_MAX_RANK);
        }
        Dims dims;
        for (uint32_t axis = 0; axis < rank; ++axis) {
            dims.push_back(shape[axis]);
        }
        check_element_count(dims, "vnpu_tensor_init: the shape");

        const View view = View::dense(0, type, dims);
        *tensor = {.data = data, .type = type, .rank = rank};
        std::copy(view.shape.begin(), view.shape.end(), tensor->shape);
        std::copy(view.strides.begin(), view.strides.end(), tensor->strides);
    });
}
