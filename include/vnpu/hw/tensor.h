/* SPDX-License-Identifier: MIT */
/*
 * The tensor instructions. funct7 of VNPU_OPCODE_TENSOR is a vnpu_tensor_op, and rs1 holds the
 * address of its descriptor.
 *
 * - `size` is the descriptor's size. Reserved fields and unknown flags must be zero, and an operand
 *   that the instruction does not use has VNPU_FORMAT_NONE. So start from a zeroed descriptor.
 * - Strides count elements. They may be negative, and zero broadcasts. An address is that of the
 *   element with all indices zero, and is a multiple of the element's size.
 * - An operand spans at most VNPU_TENSOR_MAX_SPAN bytes, and the gaps in it should be mapped too.
 * - "Any plain format" leaves out the storage-only ones, which only COPY, FILL, GATHER and a
 *   SCATTER that replaces take.
 * - An instruction with no output elements does nothing.
 * - An output may be the very same elements as an elementwise or row input, or as a residual. Any
 *   other overlap gives unspecified values.
 * - An instruction that faults has written nothing.
 * - A result depends on its own inputs and the length of its reduction alone, so it is the same
 *   however the output is divided between instructions.
 * - An instruction whose work (tensor_work.h) exceeds VNPU_CSR_WORK_LIMIT faults.
 */
#ifndef VNPU_HW_TENSOR_H
#define VNPU_HW_TENSOR_H

#include <vnpu/hw/tensor_formats.h>
#include <vnpu/hw/tensor_functions.h>
#include <vnpu/hw/types.h>

/*
 * X(ID, number, mnemonic, descriptor, first generation, work, summary). The work is an expression
 * in the descriptor `d` and the functions of tensor_work.h. From these rows derive VNPU_TENSOR_COPY
 * and the rest, the device's dispatch, the disassembler's mnemonics and the manual's tables.
 */
/* clang-format off */
#define VNPU_TENSOR_OPS(X)                                                                         \
    X(COPY, 0, copy, vnpu_tensor_copy, 1,                                                          \
      vnpu_work_shape(&d->shape, VNPU_WORK_FAST),                                                  \
      "strided copy, transpose and broadcast; converts when the two formats differ")               \
    X(FILL, 1, fill, vnpu_tensor_fill, 1,                                                          \
      vnpu_work_shape(&d->shape, VNPU_WORK_FAST),                                                  \
      "writes one value")                                                                          \
    X(GATHER, 2, gather, vnpu_tensor_indexed, 1,                                                   \
      vnpu_work_indexed(d),                                                                        \
      "reads rows or elements by 32- or 64-bit index")                                             \
    X(SCATTER, 3, scatter, vnpu_tensor_indexed, 1,                                                 \
      vnpu_work_indexed(d),                                                                        \
      "writes them; can add, multiply, or take the minimum or maximum")                            \
    X(PACK, 4, pack, vnpu_tensor_pack, 1,                                                          \
      vnpu_work_pack(d->batch, d->k, d->n),                                                        \
      "turns a matrix into panels for MATMUL and CONV")                                            \
    X(MATMUL, 5, matmul, vnpu_tensor_matmul, 1,                                                    \
      vnpu_work_matmul(d->batch, d->m, d->n, d->k),                                                \
      "a batch of matrix products, with an epilogue")                                              \
    X(CONV, 6, conv, vnpu_tensor_conv, 1,                                                          \
      vnpu_work_conv(d->groups, d->in.pixel_count, vnpu_work_taps(&d->in), d->in_channels,         \
                     d->out_channels),                                                             \
      "channels-last convolution in up to three dimensions, grouped too, with an epilogue")        \
    X(DEPTHWISE, 7, depthwise, vnpu_tensor_conv, 1,                                                \
      vnpu_work_window(d->in.pixel_count, vnpu_work_taps(&d->in), d->in_channels),                 \
      "one filter a channel, with an epilogue")                                                    \
    X(POOL, 8, pool, vnpu_tensor_pool, 1,                                                          \
      vnpu_work_window(d->in.pixel_count, vnpu_work_taps(&d->in), d->channels),                    \
      "maximum, its position, sum or average under a window")                                      \
    X(ELEMENTWISE, 9, elementwise, vnpu_tensor_elementwise, 1,                                     \
      vnpu_work_elementwise(d),                                                                    \
      "unary, binary and ternary functions with broadcasting; compare, select, quantise")          \
    X(ROW, 10, row, vnpu_tensor_row, 1,                                                            \
      vnpu_work_shape(&d->shape, vnpu_work_cost(d->in.format)),                                    \
      "along the last axis: reduce, arg-reduce, scan, softmax, layer and RMS normalisation")       \
    X(WINOGRAD_IN, 11, winograd_in, vnpu_tensor_winograd_in, 1,                                    \
      vnpu_work_window(d->in.pixel_count, vnpu_work_taps(&d->in), d->channels),                    \
      "transforms patches, so that a 3 x 3 convolution becomes a smaller MATMUL")                  \
    X(WINOGRAD_OUT, 12, winograd_out, vnpu_tensor_winograd_out, 1,                                 \
      vnpu_work_winograd_out(d->patch_count, d->tile, d->width, d->channels),                      \
      "transforms the products back, with an epilogue")                                            \
    X(RANDOM, 13, random, vnpu_tensor_random, 2,                                                   \
      vnpu_work_shape(&d->shape, VNPU_WORK_SLOW),                                                  \
      "seeded random bits, or uniform or normal numbers")
/* clang-format on */

#define VNPU_TENSOR_ENUMERATOR(id, number, ...) VNPU_TENSOR_##id = (number),
enum vnpu_tensor_op { VNPU_TENSOR_OPS(VNPU_TENSOR_ENUMERATOR) };
#undef VNPU_TENSOR_ENUMERATOR

/* Bit n is set if the generation has operation n. */
VNPU_CONSTEXPR uint64_t vnpu_tensor_ops_in(uint32_t generation) {
    uint64_t operations = 0;

#define VNPU_TENSOR_BIT(id, number, mnemonic, descriptor, first_generation, ...) \
    operations |= generation >= (first_generation) ? 1ull << (number) : 0;
    VNPU_TENSOR_OPS(VNPU_TENSOR_BIT)
#undef VNPU_TENSOR_BIT
    return operations;
}

/*
 * Bad data is an index out of range, or an integer division by zero (DIV, MOD, FMOD, or POW of 0
 * and a negative exponent), and it faults. With this bit in funct7 it does not: GATHER and the
 * division give 0 there, and SCATTER leaves the update out. The descriptor is then aligned to 8
 * bytes, and a vnpu_tensor_bad_data follows it. With this bit, WINOGRAD_OUT also stops before the
 * first patch with a sum that is not finite.
 */
#define VNPU_TENSOR_TRY 0x40

/* Written only by an instruction that meets bad data. */
struct vnpu_tensor_bad_data {
    uint64_t met;  /* 1 */
    int64_t value; /* the first bad index in row-major order, the divisor, or the patches done */
};

#define VNPU_TENSOR_MAX_RANK 6
#define VNPU_TENSOR_MAX_SPAN (1ull << 40)

/* Axis 0 is the outermost. Extents and strides past `rank` are ignored. Rank 0 is one element. */
struct vnpu_tensor_shape {
    uint32_t rank;
    uint32_t reserved;
    uint32_t extent[VNPU_TENSOR_MAX_RANK];
};

/* An operand with one stride for each axis of the instruction's shape. */
struct vnpu_tensor_view {
    uint64_t address;
    uint32_t format;
    uint32_t reserved;
    int64_t stride[VNPU_TENSOR_MAX_RANK];
};

struct vnpu_tensor_vector {
    uint64_t address;
    uint32_t format;
    int32_t stride;
};

/*
 * A batch of matrices. With a packed format, batch_stride and column_stride are the distances in
 * BYTES between matrices and between panels, row_stride is 0, and address and strides are
 * multiples of 64.
 */
struct vnpu_tensor_matrix {
    uint64_t address;
    uint32_t format;
    uint32_t block_size; /* of VNPU_FORMAT_PACKED_Q4; otherwise 0 */
    int64_t batch_stride;
    int64_t row_stride;
    int64_t column_stride;
};

/* A unary floating-point vnpu_function, not a slow one. All zero changes nothing. */
struct vnpu_tensor_activation {
    uint32_t function;
    float alpha;
    float beta;
    uint32_t reserved;
};

/* out = in: copies, transposes, broadcasts, and converts when the formats differ. */
struct vnpu_tensor_copy {
    uint32_t size;
    uint32_t reserved;
    struct vnpu_tensor_shape shape;
    struct vnpu_tensor_view out;
    struct vnpu_tensor_view in;
};

struct vnpu_tensor_fill {
    uint32_t size;
    uint32_t reserved;
    struct vnpu_tensor_shape shape;
    struct vnpu_tensor_view out;
    uint64_t value; /* one element, in the low bits */
};

/*
 * For each position p of the shape, in row-major order, with i = index[p]:
 *   GATHER   dense[p] = the element i * index_stride past table[p]
 *   SCATTER  the element i * index_stride past table[p] = combine(that element, dense[p])
 * A negative i has index_limit added. It is bad data unless it then lies in [0, index_limit).
 * To look up whole rows, give `index` stride 0 on the last axis.
 */
struct vnpu_tensor_indexed {
    uint32_t size;
    uint32_t combine; /* SCATTER: 0 replaces; or VNPU_FN_ADD, _MUL, _MIN, _MAX. GATHER: 0 */
    struct vnpu_tensor_shape shape;
    struct vnpu_tensor_view dense;
    struct vnpu_tensor_view table; /* in the format of `dense` */
    struct vnpu_tensor_view index; /* I32 or I64 */
    int64_t index_stride;
    uint64_t index_limit;
};

/*
 * Writes k x n matrices in a packed format, with zeros as padding. A large matrix is packed in
 * pieces that start at a panel and a multiple of VNPU_PACKED_K_STEP rows (Q4: of block_size).
 *   PACKED_F32, _F16, _BF16  from F32, F16 or BF16
 *   PACKED_I8, _U8           from I8, U8 respectively
 *   PACKED_Q4                from U4X2, whose row r holds rows 2r and 2r + 1
 */
struct vnpu_tensor_pack {
    uint32_t size;
    uint32_t batch;
    uint32_t k;
    uint32_t n;
    struct vnpu_tensor_matrix out;
    struct vnpu_tensor_matrix in;
    struct vnpu_tensor_matrix scale;      /* Q4: one row a block, in any plain format */
    struct vnpu_tensor_matrix zero_point; /* Q4: likewise; 8 if absent */
};

/*
 * What becomes of a sum, in F32. Every operand is optional and in any plain format.
 *   v = sum * alpha * column_scale[column] * row_scale[row] + bias[column]
 *   v = activation(v + beta * (residual[row, column] - residual_zero_point))
 *   out = v, or for I8 and U8, where NaN gives the lowest value:
 *         saturate(round_to_even(v * out_multiplier / out_divisor) + out_zero_point)
 * An I32 bias is added to an integer sum before the scales instead. An I32 output takes that
 * integer exactly, and allows no other operand or activation here.
 */
struct vnpu_tensor_epilogue {
    float alpha; /* 1 for none */
    float beta;
    float out_multiplier; /* positive */
    int32_t out_zero_point;
    int32_t residual_zero_point;
    float out_divisor; /* the output's scale; positive, or 0 for 1 */
    struct vnpu_tensor_activation activation;
    struct vnpu_tensor_vector bias;
    struct vnpu_tensor_vector column_scale;
    struct vnpu_tensor_vector row_scale;
    struct vnpu_tensor_matrix residual;
};

/*
 * out[m x n] = epilogue(a[m x k] * b[k x n]) for each matrix of the batch; the vectors are the same
 * for all. The format of `b`, plain (packed on the fly) or packed, selects the arithmetic:
 *   F32, F16, Q4  `a` is F32, F16 or BF16; products and sums are F32
 *   BF16          likewise, but `a` is first rounded to BF16
 *   I8, U8        `a` is I8 or U8; (a - a_zero_point) * (b - b_zero_point) is summed in 32 bits
 * `out` is F32, F16, BF16, I8, U8 or, for integer sums, I32.
 */
struct vnpu_tensor_matmul {
    uint32_t size;
    uint32_t reserved;
    uint32_t batch;
    uint32_t m;
    uint32_t n;
    uint32_t k;
    struct vnpu_tensor_matrix out;
    struct vnpu_tensor_matrix a;
    struct vnpu_tensor_matrix b;
    struct vnpu_tensor_vector a_zero_point; /* by row; optional, and for integers only */
    struct vnpu_tensor_vector b_zero_point; /* by column; likewise */
    struct vnpu_tensor_epilogue epilogue;
};

#define VNPU_WINDOW_AXES      3          /* depth, height, width */
#define VNPU_WINDOW_MAX_VALUE (1u << 24) /* of each 32-bit field of an axis */

/* Output o reads the inputs o * step - pad_before + t * dilation, for t in [0, taps). */
struct vnpu_window_axis {
    uint32_t input;  /* extent */
    uint32_t output; /* extent; like taps, step and dilation at least 1, on an unused axis too */
    uint32_t taps;
    uint32_t step;
    uint32_t dilation;
    uint32_t pad_before;
    uint32_t pad_after; /* matters to VNPU_POOL_AVERAGE_PADDED alone */
    uint32_t reserved;
    int64_t stride; /* of the input */
};

/*
 * A window that slides over images whose channels are adjacent in memory. Output pixels are
 * numbered through image, depth, height and width, and an instruction computes pixel_count of them
 * from first_pixel. A pixel's number is its row in `out`, `residual` and `row_scale`, so dividing
 * the pixels between instructions changes only those two fields.
 */
struct vnpu_tensor_window {
    uint64_t address; /* of image 0 */
    uint32_t format;
    uint32_t reserved;
    uint32_t first_pixel;
    uint32_t pixel_count;
    int64_t image_stride;
    struct vnpu_window_axis axis[VNPU_WINDOW_AXES];
};

/*
 * CONV is a MATMUL with one matrix for each group. A row of `a` is the window's taps (width
 * fastest), each with the group's in_channels, which start at channel group * in_channels. So
 * `weights` has taps * in_channels rows and out_channels columns, and out.batch_stride is usually
 * out_channels. Vectors by column are indexed by group * out_channels + column. Padding adds
 * nothing to a sum.
 *
 * DEPTHWISE filters each of in_channels on its own: groups is 1, out_channels equals in_channels,
 * and `weights` is a plain matrix of taps rows. Formats are as for CONV, without rounding to BF16.
 */
struct vnpu_tensor_conv {
    uint32_t size;
    uint32_t groups;
    uint32_t in_channels;  /* of one group */
    uint32_t out_channels; /* of one group */
    struct vnpu_tensor_matrix out;
    struct vnpu_tensor_window in;
    struct vnpu_tensor_matrix weights;
    struct vnpu_tensor_vector in_zero_point;     /* one value; optional, and for integers only */
    struct vnpu_tensor_vector weight_zero_point; /* by column; likewise */
    struct vnpu_tensor_epilogue epilogue;
};

enum vnpu_pool_function {
    VNPU_POOL_MAX = 0,
    VNPU_POOL_SUM = 1,
    VNPU_POOL_AVERAGE = 2,        /* over the taps inside the input */
    VNPU_POOL_AVERAGE_PADDED = 3, /* over the taps inside the input and its padding */
    VNPU_POOL_ARGMAX = 4, /* the first maximum's row-major position in its image; -1 if none */
};

/* Computed in F32 from F32, F16, BF16, I8 or U8. `out` is pixels x channels, in any plain format.
 */
struct vnpu_tensor_pool {
    uint32_t size;
    uint32_t function;
    uint32_t channels;
    uint32_t reserved;
    struct vnpu_tensor_matrix out;
    struct vnpu_tensor_window in;
};

/*
 * out = activation(function(a, b, c)), each operand in any plain format. Arithmetic is in F64 if an
 * input is F64; else in F32 if an input is floating-point or the function has no integer form; else
 * in 64-bit integers, which are unsigned if an input is U64. SELECT's condition has no say in that.
 * POW of one integer and one floating-point input is in F64, but from an integer to an integer
 * `out` it squares and cubes exactly.
 */
struct vnpu_tensor_elementwise {
    uint32_t size;
    uint32_t function; /* vnpu_function */
    float alpha;
    float beta;
    struct vnpu_tensor_activation activation; /* with F32 arithmetic only */
    struct vnpu_tensor_shape shape;
    struct vnpu_tensor_view out;
    struct vnpu_tensor_view a;
    struct vnpu_tensor_view b;
    struct vnpu_tensor_view c;
};

#define VNPU_ROW_LAST_INDEX  (1u << 0) /* ARGMAX, ARGMIN: the last of equals, not the first */
#define VNPU_ROW_EXCLUSIVE   (1u << 1) /* CUMSUM, CUMPROD: leave out the element itself */
#define VNPU_ROW_CAUSAL      (1u << 2) /* SOFTMAX, LOG_SOFTMAX: see causal_offset */
#define VNPU_ROW_ZERO_MASKED (1u << 3) /* SOFTMAX: a row of -infinity gives zeros, not NaN */
#define VNPU_ROW_SKIP_NAN    (1u << 4) /* MAX, MIN: of the elements that are not NaN */
#define VNPU_ROW_ZERO_NAN    (1u << 5) /* SOFTMAX: every row that would be NaN gives zeros */

/*
 * Applies a vnpu_row_function along the last axis (rank is at least 1). A reduction ignores the
 * last stride of `out`. The format of `in` selects the arithmetic as for ELEMENTWISE.
 */
struct vnpu_tensor_row {
    uint32_t size;
    uint32_t function;
    uint32_t flags;
    float alpha;
    /* In row r of the last axis but one, columns past r + causal_offset count as -infinity. */
    int32_t causal_offset;
    uint32_t reserved;
    struct vnpu_tensor_shape shape;
    struct vnpu_tensor_view out;
    struct vnpu_tensor_view in;
    struct vnpu_tensor_view scale; /* optional, for the functions that name it */
    struct vnpu_tensor_view bias;  /* likewise */
};

/*
 * Winograd's transforms turn a 3 x 3 convolution of step 1 into a MATMUL with (tile + 2)^2
 * matrices, called planes, for square patches of `tile` output pixels a side. Plane i * (tile + 2)
 * + j holds element (i, j) of each transformed patch, with a row for each of the instruction's
 * patches and a column for each channel. The matching weights are G g G^T, where the rows of G are
 *   tile 2   (1 0 0)      (1 1 1) / 2    (1 -1 1) / 2    (0 0 1)
 *   tile 4   (1 0 0) / 4  (1 1 1) / -6   (1 -1 1) / -6   (1 2 4) / 24   (1 -2 4) / 24   (0 0 1)
 * Both instructions compute in F32 from F32, F16 or BF16. With tile 2 an output depends on its own
 * 3 x 3 window alone; with tile 4, its rounding and its NaNs depend on the whole patch.
 */
struct vnpu_tensor_winograd_in {
    uint32_t size;
    uint32_t channels;
    struct vnpu_tensor_matrix out; /* the planes */
    /* Its pixels are the patches: one tap in depth, else tile + 2 taps, step `tile`, dilation 1. */
    struct vnpu_tensor_window in;
};

struct vnpu_tensor_winograd_out {
    uint32_t size;
    uint32_t tile; /* 2 or 4 */
    uint32_t channels;
    uint32_t height; /* of an output image, whose edges clip the last patches */
    uint32_t width;
    uint32_t first_patch; /* numbered through image, height and width */
    uint32_t patch_count;
    uint32_t reserved;
    struct vnpu_tensor_matrix out; /* a row for each pixel, as for CONV */
    struct vnpu_tensor_matrix in;  /* the planes */
    struct vnpu_tensor_epilogue epilogue;
};

/* With w(n) as word n of the sequence, element n is: */
enum vnpu_random_distribution {
    VNPU_RANDOM_BITS = 0,    /* w(n), as U32; scale and offset are 0 */
    VNPU_RANDOM_UNIFORM = 1, /* offset + scale * (w(n) >> 8) / 2^24 */
    /*
     * offset + scale * sqrt(-2 log u) * (cos t for an even n, else sin t), where
     * u = (w(n & ~1) + 0.5) / 2^32 and t = 2 pi w(n | 1) / 2^32
     */
    VNPU_RANDOM_NORMAL = 2,
};

/*
 * Writes elements first, first + 1, ... of a sequence in row-major order, so dividing them between
 * instructions changes no value. Word n is word n % 4 of Philox4x32-10, with `seed` as the key and
 * n / 4 and `stream` as the counter's low and high 64 bits. A number is rounded to F32, and then
 * converted to `out`: F32, F16, BF16 or F64.
 */
struct vnpu_tensor_random {
    uint32_t size;
    uint32_t distribution;
    uint64_t seed;
    uint64_t stream;
    uint64_t first;
    float scale;
    float offset;
    struct vnpu_tensor_shape shape;
    struct vnpu_tensor_view out;
};

VNPU_ASSERT_SIZE(struct vnpu_tensor_bad_data, 16);
VNPU_ASSERT_SIZE(struct vnpu_tensor_copy, 168);
VNPU_ASSERT_SIZE(struct vnpu_tensor_fill, 112);
VNPU_ASSERT_SIZE(struct vnpu_tensor_indexed, 248);
VNPU_ASSERT_SIZE(struct vnpu_tensor_pack, 176);
VNPU_ASSERT_SIZE(struct vnpu_tensor_matmul, 304);
VNPU_ASSERT_SIZE(struct vnpu_tensor_conv, 408);
VNPU_ASSERT_SIZE(struct vnpu_tensor_pool, 208);
VNPU_ASSERT_SIZE(struct vnpu_tensor_elementwise, 320);
VNPU_ASSERT_SIZE(struct vnpu_tensor_row, 312);
VNPU_ASSERT_SIZE(struct vnpu_tensor_winograd_in, 200);
VNPU_ASSERT_SIZE(struct vnpu_tensor_winograd_out, 240);
VNPU_ASSERT_SIZE(struct vnpu_tensor_random, 136);

#endif
