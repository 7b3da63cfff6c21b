// SPDX-License-Identifier: GPL-2.0-only
/* shmem_file_setup() takes a vma_flags_t. */

#include <linux/shmem_fs.h>

static_assert(sizeof(shmem_file_setup(NULL, 0, *(vma_flags_t *)NULL)));
