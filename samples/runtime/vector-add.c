/* SPDX-License-Identifier: MIT */
/* The whole life of a kernel launch, in C. */
#include <stdio.h>
#include <stdlib.h>

#include <vnpu/vnpu.h>

#include "options.h"
#include "sample_kernels.vnpubin.h"

#define COUNT   10000
#define THREADS 64

static void check(vnpu_status status) {
    if (status != VNPU_SUCCESS) {
        fprintf(stderr, "vnpu-vector-add: %s\n", vnpu_get_last_error());
        exit(1);
    }
}

int main(int argc, char** argv) {
    handle_options(argc, argv, "Adds two vectors on the device.");
    static float a[COUNT], b[COUNT], sum[COUNT];
    for (int i = 0; i < COUNT; ++i) {
        a[i] = (float)i;
        b[i] = (float)i / 2;
    }

    vnpu_device device;
    vnpu_context context;
    vnpu_stream stream;
    check(vnpu_device_get(0, &device));
    check(vnpu_context_create(device, NULL, &context));
    check(vnpu_stream_create(context, NULL, &stream));

    vnpu_module module;
    vnpu_kernel add;
    check(vnpu_module_load(context, sample_kernels, sample_kernels_size, &module));
    check(vnpu_module_get_kernel(module, "add", &add));

    void *device_a, *device_b, *device_sum;
    check(vnpu_memory_alloc(context, VNPU_MEMORY_DEVICE, sizeof a, 0, &device_a));
    check(vnpu_memory_alloc(context, VNPU_MEMORY_DEVICE, sizeof b, 0, &device_b));
    check(vnpu_memory_alloc(context, VNPU_MEMORY_DEVICE, sizeof sum, 0, &device_sum));

    const uint32_t count = COUNT;
    const vnpu_launch_config config = {
        .struct_size = sizeof config,
        .grid = {(COUNT + THREADS - 1) / THREADS},
        .block = {THREADS},
    };
    const vnpu_argument arguments[] = {VNPU_ARGUMENT(device_sum), VNPU_ARGUMENT(device_a),
                                       VNPU_ARGUMENT(device_b), VNPU_ARGUMENT(count)};
    check(vnpu_memory_copy_async(stream, device_a, a, sizeof a));
    check(vnpu_memory_copy_async(stream, device_b, b, sizeof b));
    check(vnpu_launch(stream, add, &config, arguments, 4));
    check(vnpu_memory_copy_async(stream, sum, device_sum, sizeof sum));
    check(vnpu_stream_synchronize(stream));

    /* This frees the memory, the module and the stream too. */
    check(vnpu_context_destroy(context));

    int right = 0;
    for (int i = 0; i < COUNT; ++i) {
        right += sum[i] == a[i] + b[i];
    }
    printf("%d of %d sums are right\n", right, COUNT);
    return right == COUNT ? 0 : 1;
}
