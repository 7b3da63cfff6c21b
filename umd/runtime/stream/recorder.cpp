// SPDX-License-Identifier: MIT
#include "runtime/stream/recorder.h"

#include <map>

#include "runtime/memory/reclaim.h"

namespace vnpu::runtime {

// Pool memory that goes back once neither the list nor a replay refers to it.
class Recorder::Scratch final : public ListMemory {
public:
    explicit Scratch(std::shared_ptr<Context> context) : context_(std::move(context)) {}

    ~Scratch() override {
        for (const auto& [address, piece] : pieces_) {
            context_->pool().release(address, {});
        }
    }

    uint64_t allocate(uint64_t size) {
        if (const auto best = unused_.lower_bound(size); best != unused_.end()) {
            const uint64_t address = unused_.extract(best).mapped();
            pieces_.at(address).in_use = true;
            return address;
        }
        const uint64_t address = allocate_or_reclaim(*context_, [&] {
            return context_->pool().allocate(size, nullptr, Origin::command_list);
        });
        pieces_.emplace(address, Piece{size});
        return address;
    }

    bool release(uint64_t address) {
        const auto piece = pieces_.find(address);
        if (piece == pieces_.end() || !std::exchange(piece->second.in_use, false)) {
            return false;
        }
        unused_.emplace(piece->second.size, address);
        return true;
    }

private:
    struct Piece {
        uint64_t size;
        bool in_use = true;
    };

    const std::shared_ptr<Context> context_;
    std::map<uint64_t, Piece> pieces_;          // by address
    std::multimap<uint64_t, uint64_t> unused_;  // size to address
};

void Recording::replace(size_t first, size_t count, Recording replacement) {
    if (count == entries.size() && first == 0) {
        *this = std::move(replacement);
        return;
    }
    const auto offset_of = [&](size_t index) {
        return static_cast<ptrdiff_t>(index < entries.size() ? entries[index].offset
                                                             : bytes.size());
    };
    // With room made first, nothing below can throw and leave the two out of step.
    bytes.reserve(bytes.size() + replacement.bytes.size());
    entries.reserve(entries.size() + replacement.entries.size());

    bytes.insert(
        bytes.erase(bytes.begin() + offset_of(first), bytes.begin() + offset_of(first + count)),
        replacement.bytes.begin(), replacement.bytes.end());
    const auto replaced = entries.begin() + static_cast<ptrdiff_t>(first);
    entries.insert(entries.erase(replaced, replaced + static_cast<ptrdiff_t>(count)),
                   std::make_move_iterator(replacement.entries.begin()),
                   std::make_move_iterator(replacement.entries.end()));
    size_t offset = 0;
    for (Entry& entry : entries) {
        entry.offset = offset;
        offset += entry.size;
    }
}

std::unique_lock<std::mutex> Recorder::lock_unfinished() {
    std::unique_lock lock(mutex_);
    if (finished_) {
        fail(VNPU_ERROR_INVALID_HANDLE, "the recording has ended");
    }
    return lock;
}

void Recorder::record(const Command& command, std::shared_ptr<const Program> callee) {
    const auto lock = lock_unfinished();
    const size_t offset = recording_.bytes.size();
    recording_.entries.push_back(
        {offset, command.size(), command.kernel, std::move(callee), scratch_,
         trace::may_be_active() ? trace::Scope::innermost_range() : nullptr});
    try {
        recording_.bytes.resize(offset + command.size());
    } catch (const std::bad_alloc&) {
        recording_.entries.pop_back();
        throw;
    }
    command.store(recording_.bytes.data() + offset);
}

void Recorder::set_constants(size_t offset, std::span<const std::byte> data) {
    const vnpu_command_set_constants command = encode_constants(offset, data.size());
    record({bytes_of(command), data}, nullptr);
}

void Recorder::replay(std::shared_ptr<const Program> program) {
    if (program->size == 0) {
        record({}, nullptr);
        return;
    }
    // The stream may need one call of its own, to set constants first.
    if (program->depth >= VNPU_MAX_CALL_DEPTH) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED, "command lists nest at most {} deep", VNPU_MAX_CALL_DEPTH);
    }
    const vnpu_command_call call = program->call();
    record({bytes_of(call)}, std::move(program));
}

uint64_t Recorder::allocate(uint64_t size) {
    const auto lock = lock_unfinished();
    if (!scratch_) {
        scratch_ = std::make_shared<Scratch>(context().shared_from_this());
    }
    return scratch_->allocate(size);
}

void Recorder::release(uint64_t address) {
    const auto lock = lock_unfinished();
    if (!scratch_ || !scratch_->release(address)) {
        fail(VNPU_ERROR_INVALID_ARGUMENT,
             "{:#x} was not allocated on this recording stream, or is already freed", address);
    }
}

uint32_t Recorder::count() {
    const std::lock_guard lock(mutex_);
    return static_cast<uint32_t>(recording_.entries.size());
}

Recording Recorder::finish() {
    const std::lock_guard lock(mutex_);
    finished_ = true;
    scratch_.reset();
    return std::move(recording_);
}

}  // namespace vnpu::runtime
