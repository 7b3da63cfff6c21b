// SPDX-License-Identifier: MIT
#include "ops/product.h"

namespace vnpu::ops_test {
namespace {

struct Sizes {
    Shape batch;
    int64_t m, n, k;
};

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
    batch.insert(batch.end(), {rows, columns});
    return batch;
}

double dot(const Tensor* a, const Tensor* b, const Shape& index, double a_zero, double b_zero) {
    Shape a_index = index, b_index = index;
    double sum = 0;
    for (int64_t k = 0; k < a->shape[a->rank - 1]; ++k) {
        a_index.back() = b_index[index.size() - 2] = k;
        sum += (a->at(a_index) - a_zero) * (b->at(b_index) - b_zero);
    }
    return sum;
}

void check_matmul(Fixture& f, Arithmetic arithmetic, const Sizes& sizes, bool is_packed) {
    const auto [batch, m, n, k] = sizes;
    CAPTURE(k, is_packed);
    Product product(f, arithmetic, with_matrix(batch, m, n), m, k);
    const Tensor* a = product.make_a(with_matrix(f.broadcastable(batch), m, k));
    const Tensor* b =
        product.make_b(with_matrix(is_packed ? Shape{} : f.broadcastable(batch), k, n));

    vnpu_matmul_desc desc{
        sizeof(desc),     0, product.out, a, b, nullptr, product.a_zero_point, product.b_zero_point,
        &product.epilogue};
    vnpu_packed_weights packed{};
    if (is_packed) {
        vnpu_pack_matrix_desc pack{.struct_size = sizeof(pack), .matrix = b};
        pack.type = arithmetic == Arithmetic::any_float && product.a_type != VNPU_TYPE_F32
                        ? f.narrow_float()
                        : VNPU_TYPE_NONE;
        packed = f.pack(vnpu_op_pack_matrix, pack);
        desc.b = nullptr;
        desc.packed_b = &packed;
    }
    check(vnpu_op_matmul(f.stream(), &desc, nullptr));
    product.expect(
        [&](const Shape& i, double a_zero, double b_zero) { return dot(a, b, i, a_zero, b_zero); },
        k > 2000 ? 60 : 150);
}

void check_4_bit_matmul(Fixture& f, int64_t m, int64_t n, int64_t k) {
    const uint32_t block_size = 16 << f.between(0, 4);
    const int64_t blocks = (k + block_size - 1) / block_size;
    const Tensor* pairs = f.input(VNPU_TYPE_U8, {(k + 1) / 2, n}, 0, 255);
    const Tensor* scales = f.input(f.narrow_float(), {blocks, n}, 0.01, 0.1);
    const Tensor* zeros = f.chance(2) ? f.input(VNPU_TYPE_U8, {blocks, n}, 0, 15) : nullptr;
    const vnpu_pack_matrix_desc pack{sizeof(pack), VNPU_TYPE_NONE, pairs, block_size, 0, k,
                                     scales,       zeros};
    const vnpu_packed_weights packed = f.pack(vnpu_op_pack_matrix, pack);

    Product product(f, Arithmetic::f32, {m, n}, m, k);
    const Tensor* a = product.make_a({m, k});
    const vnpu_matmul_desc desc{.struct_size = sizeof(desc),
                                .out = product.out,
                                .a = a,
                                .packed_b = &packed,
                                .epilogue = &product.epilogue};
    check(vnpu_op_matmul(f.stream(), &desc, nullptr));
    product.expect(
        [&](const Shape& i, double, double) {
            double sum = 0;
            for (int64_t row = 0; row < k; ++row) {
                const int value =
                    static_cast<int>(pairs->at({row / 2, i[1]})) >> (row % 2 * 4) & 15;
                const Shape block{row / block_size, i[1]};
                sum += a->at({i[0], row}) * (value - (zeros ? zeros->at(block) : 8)) *
                       scales->at(block);
            }
            return sum;
        },
        40);
}

TEST_CASE("matmul agrees with the reference for any types, strides and epilogue") {
    for_seeds(120, [](Fixture& f) {
        const Arithmetic arithmetic =
            f.pick({Arithmetic::f32, Arithmetic::any_float, Arithmetic::integer});
        const Sizes sizes{f.any_shape(0, 3, 6), f.chance(4) ? 1 : f.between(1, 15),
                          f.between(1, f.chance(4) ? 140 : 20),
                          f.chance(12) ? 0 : f.between(1, 30)};
        check_matmul(f, arithmetic, sizes, f.chance(2));
    });
}

TEST_CASE("matmul takes 4-bit block weights on generation 2 alone") {
    if (Fixture::is_generation_2()) {
        for_seeds(12, [](Fixture& f) {
            const int64_t m = f.between(1, 9), n = f.between(1, 80);
            check_4_bit_matmul(f, m, n, f.between(1, 300));
        });
        return;
    }
    Fixture f(0);
    const vnpu_pack_matrix_desc desc{sizeof(desc),
                                     VNPU_TYPE_NONE,
                                     f.input(VNPU_TYPE_U8, {8, 4}),
                                     16,
                                     0,
                                     16,
                                     f.input(VNPU_TYPE_F32, {1, 4})};
    vnpu_packed_weights packed{};
    expect_refusal(vnpu_op_pack_matrix(f.stream(), &desc, &packed, nullptr), VNPU_ERROR_UNSUPPORTED,
                   "generation 2");
}

TEST_CASE("matmul of F64 and wide integers is exact") {
    for_seeds(15, [](Fixture& f) {
        const vnpu_data_type type =
            f.pick({VNPU_TYPE_F64, VNPU_TYPE_I32, VNPU_TYPE_I64, VNPU_TYPE_U32});
        const Shape batch = f.any_shape(0, 2, 6);
        const int64_t m = f.between(1, 9), n = f.between(1, 9), k = f.between(0, 9);
        const Tensor* a = f.input(type, with_matrix(f.broadcastable(batch), m, k), -9999, 9999);
        const Tensor* b = f.input(type, with_matrix(f.broadcastable(batch), k, n), -9999, 9999);
        const Tensor* out = f.output(type, with_matrix(batch, m, n));
        const vnpu_matmul_desc desc{sizeof(desc), 0, out, a, b};
        check(vnpu_op_matmul(f.stream(), &desc, nullptr));
        f.expect(
            out, [&](const Shape& i) { return dot(a, b, i, 0, 0); }, 1e-12);
    });
}

TEST_CASE("matmul can accumulate into its output") {
    Fixture f(0);
    const Tensor* a = f.input(VNPU_TYPE_F32, {7, 33});
    const Tensor* b = f.input(VNPU_TYPE_F32, {33, 70});
    const Tensor* out = f.tensor(VNPU_TYPE_F32, {7, 70}, [](const Shape& i) { return i[1]; });
    const vnpu_epilogue epilogue{.struct_size = sizeof(epilogue), .residual = out};
    const vnpu_matmul_desc desc{
        .struct_size = sizeof(desc), .out = out, .a = a, .b = b, .epilogue = &epilogue};
    check(vnpu_op_matmul(f.stream(), &desc, nullptr));
    f.expect(
        out, [&](const Shape& i) { return dot(a, b, i, 0, 0) + static_cast<double>(i[1]); }, 1e-5);
}

TEST_CASE("products are shared between tiles", "[tiled]") {
    for_seeds(3, [](Fixture& f) {
        const Arithmetic arithmetic = f.pick({Arithmetic::f32, Arithmetic::integer});
        check_matmul(f, arithmetic, {{}, 1, 700, 130}, true);
        check_matmul(f, arithmetic, {{}, 301, 70, 90}, f.chance(2));
        check_matmul(f, Arithmetic::f32, {{2, 5}, 40, 50, 60}, false);
    });
}

TEST_CASE("a product may exceed one instruction's limit in any direction", "[large]") {
    for (const Sizes& sizes :
         {Sizes{{}, 700, 900, 800}, Sizes{{}, 2, 70, 70'001}, Sizes{{}, 1, 100'001, 20},
          Sizes{{}, 90'001, 3, 5}, Sizes{{3, 2001}, 2, 3, 4}}) {
        for_seeds(2, [&](Fixture& f) {
            check_matmul(f, Arithmetic::f32, sizes, f.chance(2));
            check_matmul(f, Arithmetic::integer, sizes, f.chance(2));
        });
    }
    for_seeds(12, [](Fixture& f) {
        const Arithmetic arithmetic = f.pick({Arithmetic::any_float, Arithmetic::integer});
        check_matmul(f, arithmetic, {{}, 2, 3, 66'001}, f.chance(2));
    });
    if (Fixture::is_generation_2()) {
        Fixture f(0);
        check_4_bit_matmul(f, 2, 130, 40'003);
    }
}

}  // namespace
}  // namespace vnpu::ops_test
