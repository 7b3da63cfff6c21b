/* SPDX-License-Identifier: MIT */
/*
 * The vnpu runtime. Link with -lvnpu; vnpu.hpp wraps this for C++.
 *
 * - Every call is thread-safe. On failure it leaves its outputs alone and vnpu_get_last_error()
 *   says why.
 * - A null, destroyed or wrong kind of handle gets VNPU_ERROR_INVALID_HANDLE.
 * - Set a structure's struct_size to its sizeof and zero the fields that you do not use. Zero
 *   always selects the default, and a null description selects every default.
 * - A pointer has the same value on the CPU and on the device.
 */
#ifndef VNPU_VNPU_H
#define VNPU_VNPU_H

#include <vnpu/runtime/command_list.h>
#include <vnpu/runtime/compiler.h>
#include <vnpu/runtime/context.h>
#include <vnpu/runtime/copy.h>
#include <vnpu/runtime/device.h>
#include <vnpu/runtime/device_pool.h>
#include <vnpu/runtime/event.h>
#include <vnpu/runtime/launch.h>
#include <vnpu/runtime/memory.h>
#include <vnpu/runtime/module.h>
#include <vnpu/runtime/semaphore.h>
#include <vnpu/runtime/status.h>
#include <vnpu/runtime/stream.h>
#include <vnpu/runtime/trace.h>

#endif
