/* SPDX-License-Identifier: MIT */
/*
 * Divides a framework's graph between the NPU and the framework. The nodes that the NPU takes are
 * put in few groups, and no path leaves a group and returns to it, so each can be one model. Work
 * on constants joins the group of its first user, where it is done only once.
 */
#ifndef VNPU_GRAPH_PARTITION_H
#define VNPU_GRAPH_PARTITION_H

#include <vnpu/runtime/status.h>

VNPU_BEGIN_DECLS

#define VNPU_PARTITION_INPUT    0xffffffffu /* a source: the graph's caller */
#define VNPU_PARTITION_CONSTANT 0xfffffffeu /* a source: a constant, or nothing */
#define VNPU_PARTITION_NO_GROUP 0xffffffffu

typedef struct vnpu_partition_desc {
    uint32_t struct_size;
    uint32_t node_count;
    const uint32_t* operand_counts; /* of each node */
    /* For each operand of each node in turn: the index of the earlier node that makes it. */
    const uint32_t* sources;
    /*
     * Called once for each node, in order. VNPU_SUCCESS takes it, VNPU_ERROR_UNSUPPORTED leaves it
     * to the framework, and another status ends the call. `is_inside` tells of each operand whether
     * its source would be in the same group; if not, the operand would be an input or a constant.
     */
    vnpu_status (*judge)(void* user_data, uint32_t node, const bool* is_inside);
    void* user_data;
} vnpu_partition_desc;

/* `groups` gets each node's group. A group depends only on those with lower numbers. */
VNPU_API vnpu_status vnpu_partition(const vnpu_partition_desc* desc, uint32_t* groups,
                                    uint32_t* group_count);

VNPU_END_DECLS

#endif
