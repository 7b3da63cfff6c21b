// SPDX-License-Identifier: MIT
#include "runtime/kernel/module.h"

#include <algorithm>
#include <cstring>

#include <vnpu/hw/commands.h>

#include "runtime/address.h"
#include "runtime/context.h"
#include "runtime/handles.h"
#include "runtime/memory/reclaim.h"
#include "support/posix/files.h"

namespace vnpu::runtime {
namespace {

hal::Access access_to(const fatbin::Segment& segment) {
    if (segment.writable) {
        return hal::Access::read_write;
    }
    return segment.executable ? hal::Access::read_execute : hal::Access::read;
}

// The page between stays unmapped, so that an overrun of the image still faults.
uint64_t code_object_offset(const fatbin::Image& image) {
    return image.size() + fatbin::segment_alignment;
}

uint64_t code_object_size(std::span<const std::byte> elf) {
    return round_up(sizeof(vnpu_code_object) + elf.size(), fatbin::segment_alignment);
}

}  // namespace

const fatbin::Argument& argument_of(const fatbin::Kernel& kernel, uint32_t index) {
    if (index >= kernel.arguments.size()) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "kernel \"{}\" has no argument {}: it takes {}",
             kernel.name, index, kernel.arguments.size());
    }
    return kernel.arguments[index];
}

vnpu_module Module::load(const std::shared_ptr<Context>& context, std::span<const std::byte> file,
                         Lifetime lifetime) {
    return load(context, jit::code_from_fatbin(file, context->device().info().generation, {}),
                lifetime);
}

vnpu_module Module::load(const std::shared_ptr<Context>& context, jit::Code code,
                         Lifetime lifetime) {
    const auto module = std::make_shared<Module>(context, posix::bytes_of(code.bytes), lifetime);
    module->origin_ = code.origin;
    module->compiler_log_ = std::move(code.log);
    context->note_module(module);
    for (Kernel& kernel : module->kernels_) {
        kernel.handle = handles::add(std::shared_ptr<Kernel>(module, &kernel), context.get());
    }
    return handles::add(module, context.get());
}

void Module::unload(Handle handle) {
    const std::shared_ptr<Module> module = handles::get<Module>(handle);
    if (module->lifetime_ == Lifetime::context) {
        fail(VNPU_ERROR_INVALID_ARGUMENT, "a static module lives as long as its context");
    }
    module->context_->drain().retain(module);
    handles::take<Module>(handle);
    for (const Kernel& kernel : module->kernels_) {
        handles::remove(kernel.handle);
    }
}

Module::Module(std::shared_ptr<Context> context, std::span<const std::byte> elf, Lifetime lifetime)
    : context_(std::move(context)),
      lifetime_(lifetime),
      image_(fatbin::Image::from_elf(elf)),
      elf_(elf.begin(), elf.end()),
      allocation_(allocate_or_reclaim(*context_,
                                      [&] {
                                          return context_->memory().allocate_vram(
                                              code_object_offset(image_) + code_object_size(elf));
                                      })),
      base_(allocation_->reserve_address()) {
    allocation_->buffer().set_label("module");
    const std::vector<std::byte> contents = image_.relocated(base_);
    std::byte* mapping = allocation_->buffer().map();
    std::memcpy(mapping, contents.data(), contents.size());
    connect_printf(mapping);
    for (const fatbin::Segment& segment : image_.segments()) {
        allocation_->bind(base_ + segment.offset, segment.offset, segment.size, access_to(segment));
    }
    const uint64_t code_object = upload_code_object(mapping, elf);
    for (const fatbin::Kernel& kernel : image_.kernels()) {
        kernels_.push_back({context_.get(), &kernel, base_ + kernel.entry, code_object, nullptr});
    }

    // So that copies reach its variables. None is added until nothing more can fail.
    std::vector<Region> regions;
    for (const fatbin::Segment& segment : image_.segments()) {
        regions.push_back({.base = base_ + segment.offset,
                           .size = segment.size,
                           .kind = segment.writable ? VNPU_MEMORY_DEVICE : VNPU_MEMORY_CONSTANT,
                           .origin = Origin::module,
                           .writable_base = bind_for_copies(segment),
                           .label = segment.executable ? "module code" : "module data"});
    }
    for (Region& region : regions) {
        context_->memory().add(std::move(region));
    }
}

void Module::connect_printf(std::byte* mapping) {
    const fatbin::Global* pointer = image_.find_global(VNPU_PRINT_SYMBOL);
    if (pointer && pointer->size == sizeof(uint64_t)) {
        const uint64_t address = context_->kernel_output().buffer_address();
        std::memcpy(mapping + pointer->offset, &address, sizeof address);
    }
}

uint64_t Module::bind_for_copies(const fatbin::Segment& segment) {
    if (segment.writable) {
        return base_ + segment.offset;
    }
    const auto is_inside = [&](const fatbin::Global& global) {
        return global.offset - segment.offset < segment.size;
    };
    if (segment.executable || std::ranges::none_of(image_.globals(), is_inside)) {
        return 0;
    }
    // Constant memory has a second view, whose address kernels are not given.
    const uint64_t view = allocation_->reserve_address();
    allocation_->bind(view, segment.offset, segment.size, hal::Access::read_write);
    return view;
}

uint64_t Module::upload_code_object(std::byte* mapping, std::span<const std::byte> elf) {
    const uint64_t offset = code_object_offset(image_);
    const vnpu_code_object header{base_ + image_.segments().front().offset, elf.size()};
    std::memcpy(mapping + offset, &header, sizeof(header));
    std::memcpy(mapping + offset + sizeof(header), elf.data(), elf.size());
    allocation_->bind(base_ + offset, offset, code_object_size(elf), hal::Access::read);
    return base_ + offset;
}

Module::~Module() {
    for (const fatbin::Segment& segment : image_.segments()) {
        context_->memory().remove(base_ + segment.offset);
    }
}

const Kernel& Module::kernel(std::string_view name) const {
    if (const fatbin::Kernel* found = image_.find_kernel(name)) {
        return kernels_[found - image_.kernels().data()];
    }
    std::string names;
    for (const Kernel& other : kernels_) {
        names += (names.empty() ? "" : ", ") + other.info->name;
    }
    fail(VNPU_ERROR_NOT_FOUND, "the module has no kernel \"{}\"; it has {}", name,
         names.empty() ? "none" : names);
}

}  // namespace vnpu::runtime
