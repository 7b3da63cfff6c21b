// SPDX-License-Identifier: MIT
#include "ioctl/support/launch.h"

#include "ioctl/support/posix.h"
#include "ioctl_test_kernels.vnpubin.h"

namespace vnpu::ioctl_test {
namespace {

const fatbin::Kernel& find_kernel(const char* name) {
    const fatbin::Kernel* kernel = kernels_image().find_kernel(name);
    expect(kernel != nullptr, std::string("a kernel called ") + name);
    return *kernel;
}

}  // namespace

const fatbin::Image& kernels_image() {
    // The kernels use nothing that the first generation lacks.
    static const fatbin::Image image = fatbin::Image::from_fatbin(
        std::as_bytes(std::span(ioctl_test_kernels, ioctl_test_kernels_size)), 1);
    return image;
}

uint64_t entry_of(const char* kernel) {
    return kernels_address + find_kernel(kernel).entry;
}

Commands launch(const char* kernel, const std::vector<uint64_t>& arguments, const Grid& grid) {
    return Commands().dispatch(
        entry_of(kernel), arguments,
        {.grid = {grid.blocks, 1, 1},
         .block = {grid.threads, 1, 1},
         .shared_size = find_kernel(kernel).static_shared_size + grid.dynamic_shared_size,
         .stack_size = stack_size});
}

}  // namespace vnpu::ioctl_test
