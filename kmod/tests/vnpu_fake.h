/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef VNPU_FAKE_H
#define VNPU_FAKE_H

#include <kunit/test.h>

#include "vnpu_bo.h"

/**
 * struct vnpu_fake - A device that records what it is asked to do.
 * @vdev: What the code under test is given.
 * @reserved: Bytes of system memory that it has reserved.
 * @reservations_left: How many more reservations succeed.
 * @root: The root entry that was set last.
 * @invalidations: How often the MMU was told to forget.
 * @reserved_at_invalidation: @reserved, at the last of those.
 * @mmu_hangs: Makes invalidations fail.
 * @recoveries: How often the device was reset.
 * @discarded: A bit for each large page of VRAM that went back to the host.
 */
struct vnpu_fake {
	struct vnpu_device vdev;
	u64 reserved;
	unsigned int reservations_left;
	u64 root;
	unsigned int invalidations;
	u64 reserved_at_invalidation;
	bool mmu_hangs;
	unsigned int recoveries;
	unsigned long discarded;
};

/* Both last until the test ends. A buffer has no extents yet. */
struct vnpu_fake *vnpu_fake_device(struct kunit *test);
struct vnpu_bo *vnpu_fake_bo(struct kunit *test, struct vnpu_fake *fake, u64 size);

#endif
