// SPDX-License-Identifier: MIT
// The runtime's own threads.
#pragma once

#include <functional>
#include <thread>

namespace vnpu::runtime {

// The thread receives none of the application's signals.
std::thread start_thread(std::function<void()> body);

// These threads run host callbacks. Work may be waiting for those, so they must not wait for work.
bool in_callback();
void refuse_wait_in_callback();

}  // namespace vnpu::runtime
