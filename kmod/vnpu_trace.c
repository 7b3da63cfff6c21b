// SPDX-License-Identifier: GPL-2.0-only

/* sparse cannot parse what this expands to. */
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "vnpu_trace.h"
#endif
