// SPDX-License-Identifier: MIT
#include "runtime/kernel/launch.h"

#include <algorithm>
#include <cstring>

#include <vnpu/hw/isa.h>

#include "runtime/context.h"

namespace vnpu::runtime {
namespace {

constexpr uint64_t local_alignment = 16;
constexpr uint64_t min_default_stack_size = 256;

void pack_arguments(const fatbin::Kernel& kernel, std::span<const vnpu_argument> arguments,
                    std::byte* packed) {
    if (arguments.size() != kernel.arguments.size()) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "kernel \"{}\" takes {} arguments, but was given {}",
             kernel.name, kernel.arguments.size(), arguments.size());
    }
    std::memset(packed, 0, kernel.arguments_size);
    for (size_t i = 0; i < arguments.size(); ++i) {
        const fatbin::Argument& parameter = kernel.arguments[i];
        if (arguments[i].size != parameter.size) {
            fail(VNPU_ERROR_INVALID_ARGUMENT,
                 "argument {} of kernel \"{}\" has {} bytes, but was given {}", i, kernel.name,
                 parameter.size, arguments[i].size);
        }
        if (!arguments[i].data) {
            fail(VNPU_ERROR_INVALID_ARGUMENT,
                 "argument {} of kernel \"{}\" has null data; give the address of the value", i,
                 kernel.name);
        }
        std::memcpy(packed + parameter.offset, arguments[i].data, parameter.size);
    }
}

// Returns the number of threads.
uint64_t set_block(vnpu_command_dispatch& dispatch, vnpu_dim3 block) {
    uint64_t threads = 1;
    int axis = 0;
    for (const uint32_t size : {block.x, block.y, block.z}) {
        threads *= dispatch.block[axis++] = std::max(size, 1u);
        if (threads > VNPU_TILE_MAX_THREADS) {
            fail(VNPU_ERROR_LIMIT_EXCEEDED, "a block of {}x{}x{} threads is past the limit of {}",
                 block.x, std::max(block.y, 1u), std::max(block.z, 1u), VNPU_TILE_MAX_THREADS);
        }
    }
    return threads;
}

void set_local_memory(vnpu_command_dispatch& dispatch, const fatbin::Kernel& kernel,
                      const vnpu_launch_config& config, uint64_t threads, uint64_t scratchpad) {
    const uint64_t shared =
        round_up(uint64_t{kernel.static_shared_size} + config.shared_size, local_alignment);
    const uint64_t room =
        round_down((scratchpad - std::min(shared, scratchpad)) / threads, local_alignment);
    const uint64_t stack =
        config.stack_size ? round_up(config.stack_size, local_alignment)
                          : std::clamp<uint64_t>(room, min_default_stack_size, default_stack_size);
    if (stack > room) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED,
             "kernel \"{}\" needs {} bytes of shared memory and {} stacks of {}, but a tile has {}",
             kernel.name, shared, threads, stack, scratchpad);
    }
    dispatch.shared_size = static_cast<uint32_t>(shared);
    dispatch.stack_size = static_cast<uint32_t>(stack);
}

uint64_t indirect_address(Context& context, const vnpu_launch_config& config) {
    if (config.grid.x | config.grid.y | config.grid.z) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "a launch has a grid or an indirect grid, not both");
    }
    if (address_of(config.indirect_grid) % alignof(vnpu_dim3) != 0) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "an indirect grid must be aligned to 4 bytes");
    }
    return context.memory().device_address(config.indirect_grid, sizeof(vnpu_dim3), false,
                                           "indirect grid");
}

}  // namespace

void launch(Stream& stream, std::shared_ptr<const Kernel> kernel, const vnpu_launch_config& config,
            std::span<const vnpu_argument> arguments) {
    Context& context = stream.context();
    const fatbin::Kernel& info = *kernel->info;
    if (kernel->context != &context) {
        fail(VNPU_ERROR_INVALID_HANDLE, "kernel \"{}\" was loaded into another context", info.name);
    }
    std::byte packed[VNPU_TILE_MAX_ARGUMENTS];
    pack_arguments(info, arguments, packed);

    vnpu_command_dispatch dispatch{
        .header = header_of<vnpu_command_dispatch>(VNPU_COMMAND_DISPATCH, info.arguments_size),
        .entry = kernel->entry,
        .offset = {config.offset.x, config.offset.y, config.offset.z},
        .code_object = kernel->code_object,
    };
    if (config.indirect_grid) {
        dispatch.indirect = indirect_address(context, config);
    } else if (config.grid.x | config.grid.y | config.grid.z) {
        set_grid(dispatch, config.grid);
    } else {
        // One that was left out and one that came to no blocks look the same, so neither is
        // guessed.
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "the launch of kernel \"{}\" has no grid: set it to {{1}} for one block, or to "
             "{{n, 1, 1}} where n may be 0",
             info.name);
    }
    const uint64_t threads = set_block(dispatch, config.block);
    set_local_memory(dispatch, info, config, threads, context.device().info().scratchpad_size);
    stream.append({bytes_of(dispatch), {packed, info.arguments_size}, std::move(kernel)});
}

}  // namespace vnpu::runtime
