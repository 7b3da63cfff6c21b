// SPDX-License-Identifier: MIT
#include "runtime/memory/reclaim.h"

#include <algorithm>
#include <set>

#include "runtime/handles.h"
#include "runtime/stream/stream.h"
#include "runtime/threads.h"

namespace vnpu::runtime {
namespace {

struct Cache {
    std::weak_ptr<Context> context;
    vnpu_memory_cache_trim trim;
    void* user_data;
};

struct Caches {
    std::mutex mutex;  // held while they are trimmed
    std::vector<Cache> all;
};

// Never destroyed, like the handles.
Caches& caches() {
    static auto* const instance = new Caches;
    return *instance;
}

std::set<const Context*> contexts_with_held_jobs() {
    std::set<const Context*> contexts;
    for (const std::shared_ptr<Stream>& stream : handles::of<Stream>.all()) {
        if (!stream->is_recording() && !static_cast<QueueStream&>(*stream).last_job().issued()) {
            contexts.insert(&stream->context());
        }
    }
    return contexts;
}

}  // namespace

void add_cache(const std::shared_ptr<Context>& context, vnpu_memory_cache_trim trim,
               void* user_data) {
    const std::lock_guard lock(caches().mutex);
    caches().all.push_back({context, trim, user_data});
}

void remove_cache(vnpu_memory_cache_trim trim, void* user_data) {
    const std::lock_guard lock(caches().mutex);
    const auto is_it = [&](const Cache& cache) {
        return cache.trim == trim && cache.user_data == user_data;
    };
    if (std::erase_if(caches().all, is_it) == 0) {
        fail(VNPU_ERROR_NOT_FOUND, "no cache was added with this function and this data");
    }
}

bool trim_process_after(const Error& error, Context& context) {
    const bool device_is_full = error.status() == VNPU_ERROR_OUT_OF_DEVICE_MEMORY;
    if (!device_is_full && error.status() != VNPU_ERROR_LIMIT_EXCEEDED) {
        return false;
    }
    const auto competes = [&](const Context& other) {
        return device_is_full ? &other.device() == &context.device() : &other == &context;
    };

    // Freeing waits for a context's work, and a held job may be waiting for this thread.
    if (!in_callback()) {
        const std::set<const Context*> held = contexts_with_held_jobs();
        const std::lock_guard lock(caches().mutex);
        for (const Cache& cache : caches().all) {
            const std::shared_ptr<Context> owner = cache.context.lock();
            if (owner && competes(*owner) && !held.contains(owner.get())) {
                cache.trim(cache.user_data);
            }
        }
    }
    for (const std::shared_ptr<Context>& other : handles::of<Context>.all()) {
        if (competes(*other)) {
            other->trim();
        }
    }
    return true;
}

}  // namespace vnpu::runtime
