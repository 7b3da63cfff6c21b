// SPDX-License-Identifier: MIT
#include "types.h"

namespace vnpu::onnx {
namespace {

// By ONNX's number, named as vnpu names them. So a type is imported as soon as the device has it.
constexpr const char* type_names[] = {
    "undefined",
    "float32",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "int64",
    "string",
    "bool",
    "float16",
    "float64",
    "uint32",
    "uint64",
    "complex64",
    "complex128",
    "bfloat16",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "uint4",
    "int4",
    "float4_e2m1fn",
    "float8_e8m0fnu",
    "uint2",
    "int2",
};

bool is_listed(int64_t number) {
    return number >= 0 && number < std::ssize(type_names);
}

}  // namespace

DataType find_onnx_type(int64_t number) {
    return is_listed(number) ? vnpu_data_type_from_name(type_names[number]) : VNPU_TYPE_NONE;
}

DataType from_onnx_type(int64_t number) {
    if (!is_listed(number)) {
        unsupported("type {} is unknown", number);
    }
    const DataType type = find_onnx_type(number);
    if (type == VNPU_TYPE_NONE) {
        unsupported("the type {} is not supported", type_names[number]);
    }
    return type;
}

int to_onnx_type(DataType type) {
    const auto* found = std::ranges::find(type_names, std::string_view(vnpu_data_type_name(type)));
    if (found == std::end(type_names)) {
        invalid("the type {} is unknown", static_cast<int>(type));
    }
    return static_cast<int>(found - type_names);
}

}  // namespace vnpu::onnx
