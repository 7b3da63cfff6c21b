// SPDX-License-Identifier: MIT
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <vnpu/runtime/context.h>
#include <vnpu/runtime/stream.h>

#include "runtime/device.h"
#include "runtime/kernel/kernel_output.h"
#include "runtime/memory/block_cache.h"
#include "runtime/memory/host_pins.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/memory_pool.h"

namespace vnpu::runtime {

class Module;
class QueueStream;

// The streams whose work a drain did not wait for, because it is stalled.
struct StalledWork {
    // Keeps an object alive until that work has ended.
    void retain(const std::shared_ptr<const void>& object) const;

    std::vector<std::shared_ptr<QueueStream>> streams;
};

// Its streams refer back to it, so it lives until destroy() has closed them.
class Context : public std::enable_shared_from_this<Context> {
public:
    using Handle = vnpu_context;
    static constexpr char handle_name[] = "context";

    // The result has a handle.
    static std::shared_ptr<Context> create(Device& device, const vnpu_context_desc& desc);
    Context(Device& device, const vnpu_context_desc& desc);

    // Call once, after removing the handle.
    void destroy();

    Handle handle() const { return handle_; }
    Device& device() const { return device_; }
    const vnpu_context_desc& desc() const { return desc_; }
    const std::shared_ptr<hal::Context>& hal() const { return hal_; }

    Memory& memory() { return memory_; }
    MemoryPool& pool() { return pool_; }
    HostPins& pins() { return pins_; }
    KernelOutput& kernel_output() { return kernel_output_; }
    BlockCache& command_blocks() const { return *command_blocks_; }  // read-only to the device
    BlockCache& host_blocks() const { return *host_blocks_; }

    // The result has a handle.
    std::shared_ptr<QueueStream> create_stream(vnpu_stream_priority priority);
    void destroy_stream(const std::shared_ptr<QueueStream>& stream);
    std::shared_ptr<QueueStream> default_stream();
    std::vector<std::shared_ptr<QueueStream>> streams();

    // For fault reports.
    void note_module(const std::shared_ptr<Module>& module);
    vnpu_module static_module(const void* image, size_t size);

    // Waits for the work queued so far, and throws its failure.
    void synchronize();

    // Waits for all of it that is not stalled.
    StalledWork drain();

    // The same, and then it cancels the rest.
    void finish_or_cancel();

    // Frees the memory that the pool and the caches hold idle.
    void trim();

    // If `allocate` finds memory short, takes back what queued work and the pool hold, and retries.
    template <typename Allocate>
    uint64_t allocate_or_reclaim(const Allocate& allocate) {
        try {
            return allocate();
        } catch (const std::runtime_error&) {
            if (!reclaim_after(current_error())) {
                throw;
            }
        }
        return allocate();
    }

    // Neither destroyed nor known to have failed.
    bool usable();

    // What ended the context, if anything has.
    std::optional<vnpu_fault_info> fault();

    // The same as an error, for when a queue has failed.
    Error failure();

    void count_submission() { submissions_.fetch_add(1, std::memory_order_relaxed); }
    uint64_t submissions() const { return submissions_; }

private:
    struct Ending {
        vnpu_fault_info info;
        Error error;
    };

    std::optional<Ending> ending();
    bool reclaim_after(const Error& error);

    Device& device_;
    const vnpu_context_desc desc_;
    const std::shared_ptr<hal::Context> hal_;
    Handle handle_ = nullptr;
    Memory memory_;
    MemoryPool pool_;
    HostPins pins_{*this};
    KernelOutput kernel_output_{hal_};
    const std::shared_ptr<BlockCache> command_blocks_;
    const std::shared_ptr<BlockCache> host_blocks_;
    std::atomic<uint64_t> submissions_ = 0;

    std::mutex defaults_mutex_;  // guards these two; taken before mutex_
    std::weak_ptr<QueueStream> default_stream_;
    std::map<const void*, vnpu_module> static_modules_;

    std::mutex mutex_;
    bool destroyed_ = false;
    std::vector<std::shared_ptr<QueueStream>> streams_;
    std::vector<std::weak_ptr<Module>> modules_;
    std::optional<Ending> ending_;
};

}  // namespace vnpu::runtime
