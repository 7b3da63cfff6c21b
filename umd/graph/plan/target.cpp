// SPDX-License-Identifier: MIT
#include "graph/plan/target.h"

#include <bit>

namespace vnpu::graph {
namespace {

// A longer plan, which only an unrolled loop makes, would hold more commands than it saves time.
constexpr uint64_t max_recorded_steps = 200'000;

constexpr uint64_t max_staging_size = uint64_t{4} << 20;

template <typename Release>
Memory owned(uintptr_t address, Release release) {
    struct Owner {
        explicit Owner(Release function) : release(function) {}
        Owner(const Owner&) = delete;
        ~Owner() { release(); }
        Release release;
    };
    return {address, std::make_shared<Owner>(release)};
}

}  // namespace

Memory RecordingTarget::allocate(uint64_t size) {
    const uintptr_t address = activations_.allocate(size);
    return owned(address, [&arena = activations_, address, size] { arena.release(address, size); });
}

void RecordingTarget::upload(const Blob& /*data*/, uintptr_t /*address*/) {
    throw NotRecordable();
}

void RecordingTarget::download(uintptr_t /*address*/, void* /*data*/, size_t /*size*/) {
    throw NotRecordable();
}

void RecordingTarget::lend_workspace(vnpu_op_call& call) const {
    // Null would let the operator borrow, so no memory at all is an empty range at some address.
    const std::span<std::byte> spare = activations_.spare();
    call.workspace = spare.data() ? spare.data() : reinterpret_cast<void*>(aligned_size(1));
    call.workspace_size = spare.size();
}

void RecordingTarget::count_step() {
    foresee_steps(1);
    ++steps_;
}

void RecordingTarget::foresee_steps(uint64_t count) const {
    if (steps_ + count > max_recorded_steps) {
        throw NotRecordable();
    }
}

Memory ImmediateTarget::allocate(uint64_t size) {
    void* pointer = stream().alloc(size);
    return owned(reinterpret_cast<uintptr_t>(pointer),
                 [raw = stream().get(), pointer] { vnpu_memory_free_async(raw, pointer); });
}

// The file is read straight into pinned memory, which the copy engine drains meanwhile.
void ImmediateTarget::upload(const Blob& data, uintptr_t address) {
    if (const uint64_t wanted =
            std::min(std::bit_ceil(16 * aligned_size(data.size())), max_staging_size);
        staging_.size() < wanted) {
        staging_ = Buffer<>(stream().context(), wanted, VNPU_MEMORY_HOST);
        staged_ = 0;
    }
    data.stream(
        [this](uint64_t wanted) {
            if (staged_ == staging_.size()) {
                stream().synchronize();
                staged_ = 0;
            }
            const std::span piece(staging_.data() + staged_,
                                  std::min(wanted, staging_.size() - staged_));
            staged_ += aligned_size(piece.size());
            return piece;
        },
        [&](uint64_t offset, std::span<const std::byte> piece) {
            stream().copy(reinterpret_cast<void*>(address + offset), piece.data(), piece.size());
        });
}

void ImmediateTarget::download(uintptr_t address, void* data, size_t size) {
    stream().copy(data, reinterpret_cast<const void*>(address), size);
}

}  // namespace vnpu::graph
