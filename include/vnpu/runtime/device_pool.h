/* SPDX-License-Identifier: MIT */
/* Spreads independent pieces of work over several devices. */
#ifndef VNPU_RUNTIME_DEVICE_POOL_H
#define VNPU_RUNTIME_DEVICE_POOL_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

/* Makes a context and a stream on each device. With no devices given, uses all. */
VNPU_API vnpu_status vnpu_device_pool_create(const vnpu_device* devices, uint32_t count,
                                             vnpu_device_pool* pool);
/* Destroys its contexts too. */
VNPU_API vnpu_status vnpu_device_pool_destroy(vnpu_device_pool pool);

VNPU_API vnpu_status vnpu_device_pool_get_size(vnpu_device_pool pool, uint32_t* size);

/* The stream of one member. Load modules and allocate memory in that stream's context. */
VNPU_API vnpu_status vnpu_device_pool_get_stream(vnpu_device_pool pool, uint32_t member,
                                                 vnpu_stream* stream);

/* The member with the least unfinished work. Equals take turns; failed ones are passed over. */
VNPU_API vnpu_status vnpu_device_pool_pick(vnpu_device_pool pool, uint32_t* member);

VNPU_API vnpu_status vnpu_device_pool_synchronize(vnpu_device_pool pool);

VNPU_END_DECLS

#endif
