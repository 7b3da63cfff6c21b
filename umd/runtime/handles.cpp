// SPDX-License-Identifier: MIT
#include "runtime/handles.h"

#include <atomic>

uint64_t vnpu_next_handle_serial() {
    static std::atomic<uint64_t> latest = 0;
    return latest.fetch_add(1, std::memory_order_relaxed) + 1;
}
