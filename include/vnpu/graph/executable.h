/* SPDX-License-Identifier: MIT */
/*
 * An executable is a model on one context: its packed weights, its memory and a bounded cache of
 * plans. A plan is one command list, recorded for particular input shapes and buffers the first
 * time that they occur. Runs of one executable never overlap, whichever streams they are on.
 *
 * Between calls it needs device memory only for its weights, its states and its latest outputs. It
 * gives up the rest to any allocation of the process that would otherwise fail.
 */
#ifndef VNPU_GRAPH_EXECUTABLE_H
#define VNPU_GRAPH_EXECUTABLE_H

#include <vnpu/graph/model.h>

VNPU_BEGIN_DECLS

typedef struct vnpu_executable_handle* vnpu_executable;

typedef struct vnpu_executable_desc {
    uint32_t struct_size;
    uint32_t plan_limit; /* 0 for 16; the plan that was used longest ago makes room */
} vnpu_executable_desc;

typedef struct vnpu_executable_statistics {
    uint32_t struct_size;
    uint32_t plans_cached;
    uint64_t plans_made;
    uint64_t launches;         /* of kernels, in the latest run */
    uint64_t weight_bytes;     /* this and the rest: device memory */
    uint64_t activation_bytes; /* shared by all plans */
    uint64_t input_output_bytes;
} vnpu_executable_statistics;

/* Uploads the weights, folds and packs them on the device, and waits. `desc` may be null. */
VNPU_API vnpu_status vnpu_model_compile(vnpu_model model, vnpu_context context,
                                        const vnpu_executable_desc* desc,
                                        vnpu_executable* executable);

/* Waits for its runs first. */
VNPU_API vnpu_status vnpu_executable_destroy(vnpu_executable executable);

/*
 * Copies a dense tensor from the caller's memory, after waiting for the latest run. An input keeps
 * its value, or its binding, until it is given another. If the device has no room, the input counts
 * as not given.
 */
VNPU_API vnpu_status vnpu_executable_set_input(vnpu_executable executable, uint32_t index,
                                               const vnpu_tensor* tensor);

/*
 * Runs read the tensor in place: it is in memory of the context, and may have any strides. It may
 * be an output of this executable's latest run. Runs also write a state, so that must overlap no
 * other input.
 */
VNPU_API vnpu_status vnpu_executable_bind_input(vnpu_executable executable, uint32_t index,
                                                const vnpu_tensor* tensor);

/* Gives the input its default again. One that has none counts as not given. */
VNPU_API vnpu_status vnpu_executable_reset_input(vnpu_executable executable, uint32_t index);

/*
 * Runs write the output, dense, to `size` bytes of the context's memory that overlap no input.
 * With null, as at first, the executable provides the memory.
 */
VNPU_API vnpu_status vnpu_executable_bind_output(vnpu_executable executable, uint32_t index,
                                                 void* data, size_t size);

/* Resets every input and forgets the latest outputs, so that their memory can be given up too. */
VNPU_API vnpu_status vnpu_executable_clear(vnpu_executable executable);

/*
 * Makes the plan for the inputs and outputs as they are now given, so that the next run need not.
 * It reads no bound input and may be called while the latest run goes on. It does nothing where the
 * plan would depend on what is in device memory.
 */
VNPU_API vnpu_status vnpu_executable_prepare(vnpu_executable executable);

/*
 * Queues one inference, with one submission. It waits for the device only if a shape, a branch or
 * a loop depends on what the device computes. `stream` must not be a recording one.
 */
VNPU_API vnpu_status vnpu_executable_run(vnpu_executable executable, vnpu_stream stream);

/*
 * Waits for the latest run, and returns its failure, or VNPU_NOT_READY at the time-out.
 *
 * Bad data (an index out of range, an integer divisor of zero) fails the run with
 * VNPU_ERROR_INVALID_ARGUMENT, and leaves the context and the executable usable. This function and
 * vnpu_executable_read_output report it until the next run. If they have not, the first wait for
 * the run's stream does. Runs that are queued before the bad one has ended may fail with it.
 */
VNPU_API vnpu_status vnpu_executable_synchronize_for(vnpu_executable executable,
                                                     uint64_t timeout_ns);

/*
 * The latest run's output, dense and on the device, without waiting. Memory that the executable
 * provides holds it until the next run, or until that run ends if an output is bound as its input.
 */
VNPU_API vnpu_status vnpu_executable_get_output(vnpu_executable executable, uint32_t index,
                                                vnpu_tensor* tensor);

/* Waits for the latest run and copies the output to the caller's memory, where it must fit. */
VNPU_API vnpu_status vnpu_executable_read_output(vnpu_executable executable, uint32_t index,
                                                 void* data, size_t size);

VNPU_API vnpu_status vnpu_executable_get_statistics(vnpu_executable executable,
                                                    vnpu_executable_statistics* statistics);

/*
 * Runs once on `stream`, and describes each node's shape, kernel and memory for people to read.
 * The text is valid until this thread's next such call.
 */
VNPU_API vnpu_status vnpu_executable_explain(vnpu_executable executable, vnpu_stream stream,
                                             const char** text);

VNPU_END_DECLS

#endif
