/* SPDX-License-Identifier: MIT */
/*
 * A command list is work that is checked once, as it is recorded, and then replayed any number of
 * times with one ioctl. Record by giving the list's recording stream to the ordinary calls. Each
 * successful launch, copy, fill, write, timestamp, set of constants or submitted list is one
 * command. Commands are numbered from 0.
 *
 * Changing or destroying a list does not affect replays that are already queued. The memory and
 * modules that it names must outlive its replays.
 */
#ifndef VNPU_RUNTIME_COMMAND_LIST_H
#define VNPU_RUNTIME_COMMAND_LIST_H

#include <vnpu/runtime/launch.h>

VNPU_BEGIN_DECLS

VNPU_API vnpu_status vnpu_command_list_create(vnpu_context context, vnpu_command_list* list);
VNPU_API vnpu_status vnpu_command_list_destroy(vnpu_command_list list);

/* Empties the list. The recording stream is valid until vnpu_command_list_end. */
VNPU_API vnpu_status vnpu_command_list_begin(vnpu_command_list list, vnpu_stream* recorder);

/* Like vnpu_command_list_begin, but what is recorded replaces only `count` commands at `first`. */
VNPU_API vnpu_status vnpu_command_list_begin_replace(vnpu_command_list list, uint32_t first,
                                                     uint32_t count, vnpu_stream* recorder);

VNPU_API vnpu_status vnpu_command_list_end(vnpu_command_list list);

/* While recording, the number that the next command gets; otherwise the number of commands. */
VNPU_API vnpu_status vnpu_command_list_get_position(vnpu_command_list list, uint32_t* position);

/* Queues one replay. On a recording stream, records a copy of the list as it is now. */
VNPU_API vnpu_status vnpu_command_list_submit(vnpu_command_list list, vnpu_stream stream);

/* Overwrites `size` bytes, from `offset`, of one argument of a recorded launch. */
VNPU_API vnpu_status vnpu_command_list_update_argument(vnpu_command_list list, uint32_t command,
                                                       uint32_t argument, size_t offset,
                                                       const void* data, size_t size);

/* Changes the grid of a recorded launch that is not indirect. Zeros are as in the launch. */
VNPU_API vnpu_status vnpu_command_list_update_grid(vnpu_command_list list, uint32_t command,
                                                   vnpu_dim3 grid);

VNPU_END_DECLS

#endif
