/* SPDX-License-Identifier: MIT */
/*
 * The graph compiler. Link with -lvnpu-graph -lvnpu-ops -lvnpu; the conventions of vnpu.h hold here
 * too. Load or build a model, compile it for a context, give it inputs and run it on a stream.
 */
#ifndef VNPU_GRAPH_H
#define VNPU_GRAPH_H

#include <vnpu/graph/builder.h>
#include <vnpu/graph/custom_operator.h>
#include <vnpu/graph/executable.h>
#include <vnpu/graph/graph_builder.h>
#include <vnpu/graph/model.h>
#include <vnpu/graph/partition.h>
#include <vnpu/graph/tensor_file.h>

#endif
