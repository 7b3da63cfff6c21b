/* SPDX-License-Identifier: MIT */
/*
 * The work of each tensor instruction, in units of about one F32 multiply-add of a large MATMUL.
 * The device evaluates these same functions. They saturate rather than overflow.
 */
#ifndef VNPU_HW_TENSOR_WORK_H
#define VNPU_HW_TENSOR_WORK_H

#include <vnpu/hw/tensor.h>

/* No generation's VNPU_CSR_WORK_LIMIT is lower. */
#define VNPU_TENSOR_WORK_LIMIT (160ull << 20)

/*
 * An instruction also faults with too much work if its operands lie in more than this many separate
 * pieces of host memory. That takes elements strewn over a gigabyte of small pages.
 */
#define VNPU_TENSOR_MAX_EXTENTS (1u << 18)

/* The cost of one element, for vnpu_work_shape(). */
#define VNPU_WORK_FAST 64
#define VNPU_WORK_SLOW 1024

static inline uint64_t vnpu_work_cost(uint32_t input_format) {
    return input_format == VNPU_FORMAT_F64 ? VNPU_WORK_SLOW : VNPU_WORK_FAST;
}

static inline uint64_t vnpu_work_product(uint64_t a, uint64_t b) {
    uint64_t product;

    return __builtin_mul_overflow(a, b, &product) ? ~0ull : product;
}

static inline uint64_t vnpu_work_rows(uint64_t rows, uint64_t length, uint64_t cost) {
    return vnpu_work_product(rows, (length + 16) * cost);
}

/* The last axis is the length of a row, and the others count rows. */
static inline uint64_t vnpu_work_shape(const struct vnpu_tensor_shape* shape, uint64_t cost) {
    uint64_t rows = 1;

    for (uint32_t axis = 0; axis + 1 < shape->rank; axis++) {
        rows = vnpu_work_product(rows, shape->extent[axis]);
    }
    return vnpu_work_rows(rows, shape->rank ? shape->extent[shape->rank - 1] : 1, cost);
}

static inline uint64_t vnpu_work_indexed(const struct vnpu_tensor_indexed* d) {
    const int by_rows = d->shape.rank == 0 || d->index.stride[d->shape.rank - 1] == 0;

    return vnpu_work_shape(&d->shape, by_rows && d->combine == 0 ? VNPU_WORK_FAST : VNPU_WORK_SLOW);
}

static inline uint64_t vnpu_work_elementwise(const struct vnpu_tensor_elementwise* d) {
    const int is_slow = VNPU_FN_IS_SLOW(d->function) ||
                        (d->a.format == VNPU_FORMAT_F64 && d->function != VNPU_FN_SELECT) ||
                        d->b.format == VNPU_FORMAT_F64 || d->c.format == VNPU_FORMAT_F64;

    return vnpu_work_shape(&d->shape, is_slow ? VNPU_WORK_SLOW : VNPU_WORK_FAST);
}

static inline uint64_t vnpu_work_padded_columns(uint64_t n) {
    return (n + VNPU_PANEL_COLUMNS - 1) / VNPU_PANEL_COLUMNS * VNPU_PANEL_COLUMNS;
}

static inline uint64_t vnpu_work_pack(uint32_t batch, uint32_t k, uint32_t n) {
    return vnpu_work_rows(vnpu_work_product(batch, vnpu_work_padded_columns(n)), k, VNPU_WORK_FAST);
}

/* The constants pay for reading `b` and writing `out`. An activation is never a slow function. */
static inline uint64_t vnpu_work_matmul(uint32_t batch, uint32_t m, uint32_t n, uint32_t k) {
    return vnpu_work_product(vnpu_work_product(batch, vnpu_work_padded_columns(n)),
                             vnpu_work_product(m + 32ull, k + 32ull));
}

static inline uint64_t vnpu_work_taps(const struct vnpu_tensor_window* window) {
    return vnpu_work_product(vnpu_work_product(window->axis[0].taps, window->axis[1].taps),
                             window->axis[2].taps);
}

static inline uint64_t vnpu_work_conv(uint32_t groups, uint32_t pixels, uint64_t taps,
                                      uint32_t in_channels, uint32_t out_channels) {
    uint64_t k = vnpu_work_product(taps, in_channels + 4ull);

    return k >> 32 ? ~0ull : vnpu_work_matmul(groups, pixels, out_channels, (uint32_t)k);
}

static inline uint64_t vnpu_work_window(uint32_t pixels, uint64_t taps, uint32_t channels) {
    return taps >> 32 ? ~0ull
                      : vnpu_work_product(vnpu_work_product(pixels + 4ull, taps + 4),
                                          (channels + 32ull) * 16);
}

/* The patches may start and end anywhere in a line, and the pixels between them are translated. */
static inline uint64_t vnpu_work_winograd_out(uint32_t patches, uint32_t tile, uint32_t width,
                                              uint32_t channels) {
    uint64_t all = patches + 2 * (width / tile + 1ull);

    return all >> 32 ? ~0ull
                     : vnpu_work_window((uint32_t)all, (tile + 2ull) * (tile + 2), channels);
}

/* vnpu_tensor_work_copy(d) and so on: the work of a descriptor whose fields are in range. */
#define VNPU_TENSOR_WORK(id, number, mnemonic, descriptor, generation, work, ...) \
    static inline uint64_t vnpu_tensor_work_##mnemonic(const struct descriptor* d) { return work; }
VNPU_TENSOR_OPS(VNPU_TENSOR_WORK)
#undef VNPU_TENSOR_WORK

#endif
