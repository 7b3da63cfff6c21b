// SPDX-License-Identifier: MIT
#pragma once

namespace vnpu::core {

// Deals the CPUs that the calling thread may use among `workers`, and keeps it to those of
// `worker`. Otherwise Linux may wake a worker on the CPU of the peer that woke it, and leave it
// waiting there for much of an inference. With more workers than CPUs it does nothing.
void keep_to_own_cpus(unsigned worker, unsigned workers);

}  // namespace vnpu::core
