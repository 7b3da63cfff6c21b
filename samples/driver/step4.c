// SPDX-License-Identifier: MIT
/* Runs a job, which fills some VRAM and copies it to system memory. */

#include <vnpu/hw/commands.h>

#include "tiny_firmware.h"

#define QUEUE		0
#define JOB_SPACE	1
#define RING_ENTRIES	16
#define PATTERN		0x0021212175706e76 /* "vnpu!!!" */

/* In the firmware's address space, where no job can reach it. */
struct tiny_queue {
	struct vnpu_queue_status status;
	struct vnpu_fw_job ring[RING_ENTRIES];
};

/* In the job's. */
struct tiny_work {
	struct vnpu_command_fill fill;
	struct vnpu_command_copy copy;
	char result[8];
};

static int tiny_create_queue(struct tiny *t, u64 address)
{
	const struct vnpu_fw_create_queue request = {
		.header = { .type = VNPU_FW_CREATE_QUEUE, .size = sizeof(request) },
		.queue = QUEUE,
		.space = JOB_SPACE,
		.priority = VNPU_FW_PRIORITY_NORMAL,
		.ring_entries = RING_ENTRIES,
		.ring_address = address + offsetof(struct tiny_queue, ring),
		.status_address = address + offsetof(struct tiny_queue, status),
		.save_address = TINY_VRAM_ADDRESS,
	};

	return tiny_ask(t, &request, sizeof(request));
}

static void tiny_write_commands(struct tiny_work *work, u64 address)
{
	work->fill = (struct vnpu_command_fill) {
		.header = { .type = VNPU_COMMAND_FILL, .size = sizeof(work->fill) },
		.destination = TINY_VRAM_ADDRESS,
		.size = VNPU_PAGE_SIZE,
		.pattern = PATTERN,
	};
	work->copy = (struct vnpu_command_copy) {
		.header = { .type = VNPU_COMMAND_COPY, .size = sizeof(work->copy) },
		.destination = address + offsetof(struct tiny_work, result),
		.source = TINY_VRAM_ADDRESS,
		.width = sizeof(work->result),
		.rows = 1,
		.slices = 1,
	};
}

static int tiny_run_job(struct tiny *t, struct tiny_queue *queue, u64 commands, u64 size)
{
	const u64 number = 1;
	int ret;

	queue->ring[number % RING_ENTRIES] = (struct vnpu_fw_job) { commands, size };
	writeq(number, t->regs + VNPU_REG_DOORBELL(QUEUE));

	ret = tiny_wait(t, READ_ONCE(queue->status.completed) == number);
	if (ret)
		return ret;

	dma_rmb();
	if (queue->status.first_failed)
		return dev_err_probe(t->dev, -EFAULT, "the job failed: %s at %#llx\n",
				     vnpu_fault_cause_text(queue->status.fault.cause),
				     queue->status.fault.address);
	return 0;
}

static int tiny_run(struct tiny *t)
{
	struct tiny_space firmware, job;
	u64 queue_address, work_address;
	struct tiny_queue *queue;
	struct tiny_work *work;
	int ret;

	ret = tiny_boot(t, &firmware) ?: tiny_space_init(t, &job, JOB_SPACE);
	if (ret)
		return ret;

	queue = tiny_alloc(t, &firmware, sizeof(*queue), &queue_address);
	work = tiny_alloc(t, &job, sizeof(*work), &work_address);
	if (!queue || !work)
		return -ENOMEM;

	/* The first large page of VRAM is the job's, and the queue's save area follows it. */
	tiny_map_vram(&job, 0, VNPU_LARGE_PAGE_SIZE);
	tiny_map_vram(&firmware, VNPU_LARGE_PAGE_SIZE, readq(t->regs + VNPU_REG_SAVE_AREA_SIZE));
	tiny_write_commands(work, work_address);

	ret = tiny_create_queue(t, queue_address) ?:
	      tiny_run_job(t, queue, work_address, offsetof(struct tiny_work, result));
	if (!ret)
		dev_info(t->dev, "the job wrote \"%.8s\"\n", work->result);
	return ret;
}
