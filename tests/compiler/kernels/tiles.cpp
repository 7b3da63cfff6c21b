// SPDX-License-Identifier: MIT
// One kernel for each operation on tile views.
#include <vnpu/kernel/kernel.h>

using namespace vnpu::kernel;

using Floats = TileView<float>;

VNPU_KERNEL(product, Floats out, Floats a, Floats b, Floats bias, Floats residual, void* storage) {
    const Epilogue epilogue{
        .alpha = 2, .bias = bias, .residual = residual, .beta = -1, .activation = {VNPU_FN_RELU}};
    if (storage == nullptr) {
        matmul(out, a, b, epilogue);
    } else {
        matmul(out, a, pack(storage, b), epilogue);
    }
}

VNPU_KERNEL(byte_product, TileView<int32_t> out, TileView<uint8_t> a, TileView<int8_t> b) {
    matmul(out, a, b);
}

// Through shared memory and a narrower type, a tile at a time.
VNPU_KERNEL(transpose_in_tiles, Floats out, Floats in) {
    VNPU_SHARED half staged[8][8];
    const uint32_t row = block_index().y * 8, column = block_index().x * 8;
    const TileView part = in.tile(row, column, 8, 8);
    const TileView room = TileView(staged).tile(0, 0, part.rows, part.columns);
    copy(room, part);
    copy(out.tile(column, row, 8, 8), room.transposed());
}

VNPU_KERNEL(fill_inside, TileView<int16_t> out) {
    fill(out, 1);
    fill(out.tile(1, 1, out.rows - 2, out.columns - 2), -2.0f);
    out(0, 1) = 5;
}

VNPU_KERNEL(power, Floats out, Floats base, Floats exponent) {
    apply<VNPU_FN_POW>(out, base, exponent);
    apply<VNPU_FN_AFFINE>(out, 2, 1, out);
}

VNPU_KERNEL(row_sums, TileView<double> out, TileView<double> in) {
    apply_to_rows<VNPU_ROW_SUM>(out, in);
}

VNPU_KERNEL(causal_softmax, Floats out, Floats in) {
    apply_to_rows<VNPU_ROW_SOFTMAX>(out, in, {.flags = VNPU_ROW_CAUSAL});
}

VNPU_KERNEL(divide_by_itself, int32_t* number) {
    const vnpu_tensor_view view{address_of(number), VNPU_FORMAT_I32};
    const vnpu_tensor_elementwise division{
        .size = sizeof(division), .function = VNPU_FN_DIV, .out = view, .a = view, .b = view};
    issue<VNPU_TENSOR_ELEMENTWISE>(division);
}

VNPU_KERNEL(look_up, Floats out, Floats table, const int32_t* indices) {
    gather_rows(out, table, indices);
}
