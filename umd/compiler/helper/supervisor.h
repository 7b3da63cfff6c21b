// SPDX-License-Identifier: MIT
#pragma once

namespace vnpu::helper {

// Returns in a new process, the worker. The calling one stays to watch: it kills the worker as soon
// as the client hangs up or ends, however busy LLVM is, and says why if the worker crashes.
//
// With `detach`, neither is the client's child afterwards.
void become_worker(bool detach);

}  // namespace vnpu::helper
