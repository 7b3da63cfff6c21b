// SPDX-License-Identifier: MIT
#include "runtime/error.h"

#include <system_error>

#include "compiler/fatbin/error.h"
#include "compiler/toolchain/error.h"

namespace vnpu::runtime {
namespace {

vnpu_status status_of(hal::ErrorKind kind) {
    switch (kind) {
    case hal::ErrorKind::invalid_argument:
        return VNPU_ERROR_INVALID_ARGUMENT;
    case hal::ErrorKind::unsupported:
        return VNPU_ERROR_UNSUPPORTED;
    case hal::ErrorKind::no_device:
        return VNPU_ERROR_NO_DEVICE;
    case hal::ErrorKind::permission_denied:
        return VNPU_ERROR_PERMISSION_DENIED;
    case hal::ErrorKind::out_of_host_memory:
        return VNPU_ERROR_OUT_OF_HOST_MEMORY;
    case hal::ErrorKind::out_of_device_memory:
        return VNPU_ERROR_OUT_OF_DEVICE_MEMORY;
    case hal::ErrorKind::limit_exceeded:
        return VNPU_ERROR_LIMIT_EXCEEDED;
    case hal::ErrorKind::device_lost:
        return VNPU_ERROR_DEVICE_LOST;
    case hal::ErrorKind::io:
        return VNPU_ERROR_IO;
    }
    return VNPU_ERROR_INTERNAL;
}

}  // namespace

void vfail(vnpu_status status, fmt::string_view format, fmt::format_args arguments) {
    throw Error(status, fmt::vformat(format, arguments));
}

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const hal::Error& error) {
        return {status_of(error.kind()), error.what()};
    } catch (const fatbin::Unsupported& error) {
        return {VNPU_ERROR_UNSUPPORTED, error.what()};
    } catch (const fatbin::Error& error) {
        return {VNPU_ERROR_INVALID_FORMAT, error.what()};
    } catch (const toolchain::ProgramFailed& error) {
        return {VNPU_ERROR_COMPILATION, error.what()};
    } catch (const toolchain::MissingProgram& error) {
        return {VNPU_ERROR_NO_COMPILER, error.what()};
    } catch (const toolchain::BadRequest& error) {
        return {VNPU_ERROR_INVALID_ARGUMENT, error.what()};
    } catch (const std::system_error& error) {
        return {VNPU_ERROR_IO, error.what()};
    } catch (const std::bad_alloc&) {
        return {VNPU_ERROR_OUT_OF_HOST_MEMORY, "out of host memory"};
    } catch (const std::exception& error) {
        return {VNPU_ERROR_INTERNAL, error.what()};
    }
}

}  // namespace vnpu::runtime
