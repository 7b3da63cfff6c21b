// SPDX-License-Identifier: GPL-2.0-only
/* A workqueue that is bound to its CPU has to say so. */

#include <linux/workqueue.h>

static_assert(WQ_PERCPU);
