// SPDX-License-Identifier: MIT
#include <new>
#include <string>

#include <vnpu/runtime/status.h>

namespace {

// No destructor runs for the pointer, so a call made while the thread or process ends finds it.
thread_local const char* last_error = "";
thread_local bool storage_destroyed = false;

struct Storage {
    ~Storage() {
        storage_destroyed = true;
        last_error = "";
    }

    std::string text;
};

}  // namespace

uint32_t vnpu_get_version() {
    return VNPU_API_VERSION;
}

const char* vnpu_status_name(vnpu_status status) {
#define NAME(enumerator) \
    case enumerator:     \
        return #enumerator;
    switch (status) {
        NAME(VNPU_SUCCESS)
        NAME(VNPU_NOT_READY)
        NAME(VNPU_ERROR_INVALID_ARGUMENT)
        NAME(VNPU_ERROR_INVALID_HANDLE)
        NAME(VNPU_ERROR_INVALID_STATE)
        NAME(VNPU_ERROR_INVALID_FORMAT)
        NAME(VNPU_ERROR_NOT_FOUND)
        NAME(VNPU_ERROR_UNSUPPORTED)
        NAME(VNPU_ERROR_COMPILATION)
        NAME(VNPU_ERROR_NO_COMPILER)
        NAME(VNPU_ERROR_NO_DEVICE)
        NAME(VNPU_ERROR_PERMISSION_DENIED)
        NAME(VNPU_ERROR_OUT_OF_HOST_MEMORY)
        NAME(VNPU_ERROR_OUT_OF_DEVICE_MEMORY)
        NAME(VNPU_ERROR_LIMIT_EXCEEDED)
        NAME(VNPU_ERROR_IO)
        NAME(VNPU_ERROR_FAULT)
        NAME(VNPU_ERROR_TIME_LIMIT)
        NAME(VNPU_ERROR_DEVICE_LOST)
        NAME(VNPU_ERROR_CANCELLED)
        NAME(VNPU_ERROR_INTERNAL)
    case VNPU_STATUS_MAX_ENUM:
        break;
    }
#undef NAME
    return "unknown status";
}

const char* vnpu_get_last_error() {
    return last_error;
}

vnpu_status vnpu_set_last_error(vnpu_status status, const char* message) {
    const char* const name = vnpu_status_name(status);
    if (!message || storage_destroyed) {
        last_error = name;
        return status;
    }
    thread_local Storage storage;
    try {
        storage.text = message;
        last_error = storage.text.c_str();
    } catch (const std::bad_alloc&) {
        last_error = name;
    }
    return status;
}
