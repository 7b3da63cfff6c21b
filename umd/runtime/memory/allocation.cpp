// SPDX-License-Identifier: MIT
#include "runtime/memory/allocation.h"

#include "runtime/address.h"

namespace vnpu::runtime {

Allocation::Allocation(const std::shared_ptr<hal::Context>& context, hal::Placement placement,
                       uint64_t size, bool shareable)
    : Allocation(context,
                 context->create_buffer(placement, round_up(size, VNPU_PAGE_SIZE), shareable)) {}

Allocation::~Allocation() {
    for (const Binding& binding : bindings_) {
        context_->unbind(binding.address, binding.size);
    }
}

uint64_t Allocation::reserve_address() {
    return ranges_.emplace_back(buffer_->size()).address();
}

void Allocation::bind(uint64_t address, uint64_t offset, uint64_t size, hal::Access access) {
    bindings_.reserve(bindings_.size() + 1);
    context_->bind(address, *buffer_, offset, size, access);
    bindings_.push_back({address, size});
}

uint64_t Allocation::bind_for_device(hal::Access access) {
    const uint64_t address = reserve_address();
    bind(address, 0, buffer_->size(), access);
    return address;
}

uint64_t Allocation::bind_for_cpu_and_device(hal::Access access) {
    const uint64_t address = address_of(buffer_->map());
    bind(address, 0, buffer_->size(), access);
    return address;
}

}  // namespace vnpu::runtime
