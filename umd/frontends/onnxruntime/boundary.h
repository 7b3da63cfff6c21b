// SPDX-License-Identifier: MIT
// ONNX Runtime's API, and how statuses, messages and tensors cross to and from it.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <vnpu/graph.hpp>

namespace vnpu::ort {

// Fixed, so that newer headers give a library that still loads into 1.24.
constexpr uint32_t api_version = 24;
static_assert(ORT_API_VERSION >= api_version, "the provider needs the headers of 1.24 or later");

constexpr const char* provider_name = "VnpuExecutionProvider";

// Runs the body of a function that ONNX Runtime calls.
template <typename Body>
OrtStatus* to_status(Body body) noexcept {
    const auto status = [](OrtErrorCode code, const char* message) {
        return Ort::GetApi().CreateStatus(code, message);
    };
    try {
        body();
        return nullptr;
    } catch (const Ort::Exception& error) {
        return status(error.GetOrtErrorCode(), error.what());
    } catch (const Error& error) {
        const bool is_callers = error.status() == VNPU_ERROR_INVALID_ARGUMENT;
        return status(is_callers ? ORT_INVALID_ARGUMENT : ORT_FAIL, error.what());
    } catch (const std::exception& error) {
        return status(ORT_FAIL, error.what());
    }
}

inline void log(const OrtLogger* logger, OrtLoggingLevel level, const std::string& message) {
    const Ort::Status ignored(
        Ort::GetApi().Logger_LogMessage(logger, level, message.c_str(), "vnpu", 0, provider_name));
}

// VNPU_TYPE_NONE if the device lacks the type. ONNX Runtime numbers types as ONNX does.
inline vnpu_data_type from_ort_type(ONNXTensorElementDataType type) {
    return vnpu_onnx_get_data_type(type);
}

// A view of a tensor in the CPU's memory.
vnpu_tensor view_of(Ort::ConstValue value);

}  // namespace vnpu::ort
