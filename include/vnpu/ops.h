/* SPDX-License-Identifier: MIT */
/*
 * The operator library. Link with -lvnpu-ops -lvnpu; the conventions of vnpu.h hold here too.
 *
 * - An operator queues its kernels on a stream, or records them if the stream is a recording one.
 *   Its arguments are not needed after the call.
 * - Every tensor may have any strides. Work is fastest when the last stride is 1.
 * - "Broadcasts" is NumPy's rule. An operator whose output has no elements does nothing.
 * - An output's elements are distinct, and overlap no input unless the operator allows it.
 * - Results are bit-identical however many tiles the device has.
 * - A type that the operator or the device's generation lacks gets VNPU_ERROR_UNSUPPORTED.
 */
#ifndef VNPU_OPS_H
#define VNPU_OPS_H

#include <vnpu/ops/attention.h>
#include <vnpu/ops/convolution.h>
#include <vnpu/ops/elementwise.h>
#include <vnpu/ops/indexing.h>
#include <vnpu/ops/matmul.h>
#include <vnpu/ops/reduction.h>
#include <vnpu/ops/resample.h>
#include <vnpu/ops/tensor.h>

#endif
