// SPDX-License-Identifier: MIT
#include "boundary.h"

namespace vnpu::ort {
namespace {

constexpr std::pair<ONNXTensorElementDataType, vnpu_data_type> types[] = {
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, VNPU_TYPE_F32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16, VNPU_TYPE_F16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16, VNPU_TYPE_BF16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE, VNPU_TYPE_F64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8, VNPU_TYPE_I8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8, VNPU_TYPE_U8},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16, VNPU_TYPE_I16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16, VNPU_TYPE_U16},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32, VNPU_TYPE_I32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32, VNPU_TYPE_U32},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64, VNPU_TYPE_I64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64, VNPU_TYPE_U64},
    {ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL, VNPU_TYPE_BOOL},
};

}  // namespace

vnpu_data_type from_ort_type(ONNXTensorElementDataType type) {
    for (const auto& [theirs, ours] : types) {
        if (theirs == type) {
            return ours;
        }
    }
    return VNPU_TYPE_NONE;
}

vnpu_tensor view_of(Ort::ConstValue value) {
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    return dense_tensor(value.GetTensorRawData(), from_ort_type(info.GetElementType()),
                        info.GetShape());
}

}  // namespace vnpu::ort
