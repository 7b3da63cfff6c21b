// SPDX-License-Identifier: MIT
// Statuses as exceptions, and back.
#pragma once

#include <new>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <vnpu/runtime/status.h>

namespace vnpu {

class Error : public std::runtime_error {
public:
    Error(vnpu_status status, const std::string& message)
        : std::runtime_error(message), status_(status) {}

    vnpu_status status() const noexcept { return status_; }

private:
    vnpu_status status_;
};

inline void check(vnpu_status status) {
    if (status != VNPU_SUCCESS) {
        throw Error(status, vnpu_get_last_error());
    }
}

// For queries and timed waits: false if the work is unfinished.
inline bool check_ready(vnpu_status status) {
    if (status == VNPU_NOT_READY) {
        return false;
    }
    check(status);
    return true;
}

// Runs the body of a C entry point, turning any exception into a status and the last error.
template <typename Body>
vnpu_status guard(Body&& body) noexcept {
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return VNPU_SUCCESS;
        } else {
            return body();
        }
    } catch (const Error& error) {
        return vnpu_set_last_error(error.status(), error.what());
    } catch (const std::bad_alloc&) {
        return vnpu_set_last_error(VNPU_ERROR_OUT_OF_HOST_MEMORY, "out of host memory");
    } catch (const std::exception& error) {
        return vnpu_set_last_error(VNPU_ERROR_INTERNAL, error.what());
    } catch (...) {
        return vnpu_set_last_error(VNPU_ERROR_INTERNAL, "unknown exception");
    }
}

}  // namespace vnpu
