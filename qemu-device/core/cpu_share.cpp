// SPDX-License-Identifier: MIT
#include "core/cpu_share.h"

#include <sched.h>

namespace vnpu::core {

void keep_to_own_cpus(unsigned worker, unsigned workers) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0 ||
        static_cast<unsigned>(CPU_COUNT(&cpus)) < workers) {
        return;
    }
    for (unsigned cpu = 0, dealt = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &cpus) && dealt++ % workers != worker) {
            CPU_CLR(cpu, &cpus);
        }
    }
    // A refusal, as from QEMU's sandbox, costs only speed.
    sched_setaffinity(0, sizeof(cpus), &cpus);
}

}  // namespace vnpu::core
