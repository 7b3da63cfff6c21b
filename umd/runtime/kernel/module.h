// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <vnpu/runtime/module.h>

#include "compiler/fatbin/image.h"
#include "compiler/jit/jit.h"
#include "runtime/memory/allocation.h"

namespace vnpu::runtime {

class Context;

// Part of its module, which a pointer to it keeps alive.
struct Kernel {
    using Handle = vnpu_kernel;
    static constexpr char handle_name[] = "kernel";

    const Context* context;
    const fatbin::Kernel* info;
    uint64_t entry;
    uint64_t code_object;
    Handle handle;
};

// Throws if there is no such argument.
const fatbin::Argument& argument_of(const fatbin::Kernel& kernel, uint32_t index);

// Unchanging once loaded.
class Module {
public:
    using Handle = vnpu_module;
    static constexpr char handle_name[] = "module";

    enum class Lifetime { until_unloaded, context };

    // Gives the module and its kernels handles.
    static Handle load(const std::shared_ptr<Context>& context, std::span<const std::byte> file,
                       Lifetime lifetime);
    static Handle load(const std::shared_ptr<Context>& context, jit::Code code, Lifetime lifetime);
    static void unload(Handle handle);

    Module(std::shared_ptr<Context> context, std::span<const std::byte> elf, Lifetime lifetime);
    ~Module();

    jit::Origin origin() const { return origin_; }
    const std::string& compiler_log() const { return compiler_log_; }
    const fatbin::Image& image() const { return image_; }
    std::span<const std::byte> elf() const { return elf_; }
    uint64_t base() const { return base_; }
    const std::vector<Kernel>& kernels() const { return kernels_; }

    // Throws VNPU_ERROR_NOT_FOUND.
    const Kernel& kernel(std::string_view name) const;

private:
    void connect_printf(std::byte* mapping);

    // Where copies write the segment; 0 if they cannot.
    uint64_t bind_for_copies(const fatbin::Segment& segment);

    // Gives a debugger the module's symbols. Returns the address of its vnpu_code_object.
    uint64_t upload_code_object(std::byte* mapping, std::span<const std::byte> elf);

    const std::shared_ptr<Context> context_;
    const Lifetime lifetime_;
    const fatbin::Image image_;
    const std::vector<std::byte> elf_;  // for the line tables, which only a fault report reads
    std::shared_ptr<Allocation> allocation_;
    uint64_t base_ = 0;
    std::vector<Kernel> kernels_;
    jit::Origin origin_ = jit::Origin::prebuilt;
    std::string compiler_log_;
};

}  // namespace vnpu::runtime
