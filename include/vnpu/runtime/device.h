/* SPDX-License-Identifier: MIT */
/*
 * Device discovery, properties and state. Devices are found at the first call and their handles
 * last as long as the process. VNPU_VISIBLE_DEVICES, a comma-separated list of indices or PCI
 * addresses, selects and orders them.
 */
#ifndef VNPU_RUNTIME_DEVICE_H
#define VNPU_RUNTIME_DEVICE_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

#define VNPU_EXTENSION_BF16           "bf16"
#define VNPU_EXTENSION_INT4_BLOCKS    "int4-blocks"
#define VNPU_EXTENSION_MEMORY_SHARING "memory-sharing" /* vnpu_memory_export and _import */
#define VNPU_EXTENSION_EVENT_SHARING  "event-sharing"  /* vnpu_event_export and _import */
#define VNPU_EXTENSION_POWER          "power"          /* vnpu_device_get_power */

typedef struct vnpu_device_properties {
    uint32_t struct_size;
    uint32_t generation;
    char name[64];
    char pci_address[32]; /* such as "0000:01:00.0" */
    char firmware_version[32];
    uint32_t tile_count;
    uint32_t max_threads_per_block;
    uint64_t memory_size;
    uint64_t scratchpad_size;    /* of a tile; holds a block's shared memory and stacks */
    uint64_t work_limit;         /* most operations in one tensor instruction */
    uint32_t max_arguments_size; /* of a launch */
    uint32_t constants_size;     /* of a stream's push constants */
} vnpu_device_properties;

typedef struct vnpu_device_power {
    uint32_t struct_size;
    uint32_t awake; /* if 0, so are the readings: this query does not wake the device */
    int32_t temperature_millicelsius;
    uint32_t power_milliwatts;
    uint32_t clock_mhz;
    uint32_t throttled;
} vnpu_device_power;

/* Without a usable device, fails and says what is missing: hardware, driver or permission. */
VNPU_API vnpu_status vnpu_device_get_count(uint32_t* count);
VNPU_API vnpu_status vnpu_device_get(uint32_t index, vnpu_device* device);

VNPU_API vnpu_status vnpu_device_get_properties(vnpu_device device,
                                                vnpu_device_properties* properties);

/* Bytes of device memory that no process holds, and in all. */
VNPU_API vnpu_status vnpu_device_get_memory_info(vnpu_device device, uint64_t* available,
                                                 uint64_t* total);

/* The names last as long as the process. */
VNPU_API vnpu_status vnpu_device_get_extensions(vnpu_device device, const char* const** names,
                                                uint32_t* count);
VNPU_API vnpu_status vnpu_device_has_extension(vnpu_device device, const char* name, bool* present);

VNPU_API vnpu_status vnpu_device_get_power(vnpu_device device, vnpu_device_power* power);

/* Stops the idle device from sleeping, so that the next job does not pay for waking it. */
VNPU_API vnpu_status vnpu_device_set_keep_awake(vnpu_device device, bool keep_awake);

/* The clock of device timestamps and CLOCK_MONOTONIC, read together. */
VNPU_API vnpu_status vnpu_device_get_time(vnpu_device device, uint64_t* device_ns,
                                          uint64_t* host_ns);

VNPU_END_DECLS

#endif
