// SPDX-License-Identifier: MIT
// The runtime's own threads.
#pragma once

#include <functional>
#include <thread>

namespace vnpu::runtime {

// The thread receives none of the application's signals.
std::thread start_thread(std::function<void()> body);

// These threads run host callbacks, and work may be waiting for those. Throws on one of them.
void refuse_wait_in_callback();

}  // namespace vnpu::runtime
