// SPDX-License-Identifier: MIT
// The stream that a command list is recorded through.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/stream/stream.h"

namespace vnpu::runtime {

struct Recording {
    struct Entry {
        size_t offset;
        size_t size;
        std::shared_ptr<const Kernel> kernel;
        std::shared_ptr<const Program> callee;
        std::shared_ptr<ListMemory> scratch;  // the pool memory that it may use
        trace::Label label;
    };

    std::vector<std::byte> bytes;
    std::vector<Entry> entries;

    void replace(size_t first, size_t count, Recording replacement);
};

class Recorder final : public Stream {
public:
    using Stream::Stream;

    bool is_recording() const override { return true; }
    void append(const Command& command) override { record(command, nullptr); }
    void set_constants(size_t offset, std::span<const std::byte> data) override;
    void replay(std::shared_ptr<const Program> program) override;
    uint64_t allocate(uint64_t size) override;
    void release(uint64_t address) override;

    uint32_t count();

    // Refuses any more commands.
    Recording finish();

private:
    class Scratch;

    std::unique_lock<std::mutex> lock_unfinished();
    void record(const Command& command, std::shared_ptr<const Program> callee);

    std::mutex mutex_;
    bool finished_ = false;
    Recording recording_;
    std::shared_ptr<Scratch> scratch_;
};

}  // namespace vnpu::runtime
