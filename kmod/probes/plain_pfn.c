// SPDX-License-Identifier: GPL-2.0-only
/* vmf_insert_pfn_pmd() takes a plain frame number. */

#include <linux/mm.h>

static_assert(sizeof(vmf_insert_pfn_pmd(NULL, 0UL, false)));
