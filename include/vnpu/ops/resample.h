/* SPDX-License-Identifier: MIT */
/* Padding and resizing, on any axes. The names and meanings are those of ONNX's Pad and Resize. */
#ifndef VNPU_OPS_RESAMPLE_H
#define VNPU_OPS_RESAMPLE_H

#include <vnpu/ops/tensor.h>

VNPU_BEGIN_DECLS

typedef enum vnpu_pad_mode {
    VNPU_PAD_CONSTANT = 0,
    VNPU_PAD_EDGE = 1,
    VNPU_PAD_REFLECT = 2,
    VNPU_PAD_WRAP = 3,
    VNPU_PAD_MODE_MAX_ENUM = 0x7fffffff
} vnpu_pad_mode;

/* The shape of `out` gives the padding after. A negative pad crops, before any other is added. */
typedef struct vnpu_pad_desc {
    uint32_t struct_size;
    vnpu_pad_mode mode;
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    const vnpu_tensor* value; /* one element, for VNPU_PAD_CONSTANT; null for 0 */
    int64_t pads_before[VNPU_MAX_RANK];
} vnpu_pad_desc;

VNPU_API vnpu_status vnpu_op_pad(vnpu_stream stream, const vnpu_pad_desc* desc, vnpu_op_call* call);

typedef enum vnpu_resize_mode {
    VNPU_RESIZE_NEAREST_PREFER_FLOOR = 0,
    VNPU_RESIZE_NEAREST_PREFER_CEIL = 1,
    VNPU_RESIZE_NEAREST_FLOOR = 2,
    VNPU_RESIZE_NEAREST_CEIL = 3,
    VNPU_RESIZE_LINEAR = 4,
    VNPU_RESIZE_CUBIC = 5,
    VNPU_RESIZE_MODE_MAX_ENUM = 0x7fffffff
} vnpu_resize_mode;

typedef enum vnpu_resize_coordinates {
    VNPU_COORDINATES_HALF_PIXEL = 0,
    VNPU_COORDINATES_HALF_PIXEL_SYMMETRIC = 1,
    VNPU_COORDINATES_PYTORCH_HALF_PIXEL = 2,
    VNPU_COORDINATES_ALIGN_CORNERS = 3,
    VNPU_COORDINATES_ASYMMETRIC = 4,
    VNPU_COORDINATES_TF_HALF_PIXEL_FOR_NN = 5,
    VNPU_COORDINATES_TF_CROP_AND_RESIZE = 6,
    VNPU_RESIZE_COORDINATES_MAX_ENUM = 0x7fffffff
} vnpu_resize_coordinates;

#define VNPU_RESIZE_ANTIALIAS       (1u << 0)
#define VNPU_RESIZE_EXCLUDE_OUTSIDE (1u << 1)

/*
 * `out` and `in` have one type. Interpolated integers are rounded and saturated. An input whose
 * weight is zero does not reach the output, even if it is infinite or NaN.
 */
typedef struct vnpu_resize_desc {
    uint32_t struct_size;
    vnpu_resize_mode mode;
    const vnpu_tensor* out;
    const vnpu_tensor* in;
    vnpu_resize_coordinates coordinates;
    uint32_t flags;
    float cubic_coefficient;      /* usually -0.75 */
    float extrapolation_value;    /* this and the region: for TF_CROP_AND_RESIZE only */
    double scales[VNPU_MAX_RANK]; /* 0 for the ratio of the extents */
    double region_start[VNPU_MAX_RANK];
    double region_end[VNPU_MAX_RANK]; /* 0 and 1 are the whole axis */
} vnpu_resize_desc;

VNPU_API vnpu_status vnpu_op_resize(vnpu_stream stream, const vnpu_resize_desc* desc,
                                    vnpu_op_call* call);

VNPU_END_DECLS

#endif
