// SPDX-License-Identifier: MIT
// Memory that this process keeps only for speed never makes one of its allocations fail.
#pragma once

#include "runtime/context.h"

namespace vnpu::runtime {

void add_cache(const std::shared_ptr<Context>& context, vnpu_memory_cache_trim trim,
               void* user_data);

// Returns once the cache is not being trimmed.
void remove_cache(vnpu_memory_cache_trim trim, void* user_data);

// Trims the caches and pools that can have caused `error`. False if it is no lack of memory.
bool trim_process_after(const Error& error, Context& context);

// If `allocate` finds memory short, turns to the context's own pool, and then to all the rest.
template <typename Allocate>
auto allocate_or_reclaim(Context& context, const Allocate& allocate) {
    decltype(allocate()) result{};
    const auto attempt = [&] {
        result = allocate();
        return uint64_t{0};
    };
    try {
        context.allocate_or_reclaim(attempt);
    } catch (const std::runtime_error&) {
        if (!trim_process_after(current_error(), context)) {
            throw;
        }
        attempt();
    }
    return result;
}

}  // namespace vnpu::runtime
