// SPDX-License-Identifier: MIT
#include "boundary.h"

namespace vnpu::ort {

vnpu_tensor view_of(Ort::ConstValue value) {
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    return dense_tensor(value.GetTensorRawData(), from_ort_type(info.GetElementType()),
                        info.GetShape());
}

}  // namespace vnpu::ort
