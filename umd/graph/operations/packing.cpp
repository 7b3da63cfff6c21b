// SPDX-License-Identifier: MIT
// Weights in the layouts that the device multiplies fastest.
#include "graph/operations/packing.h"

#include <bit>
#include <cmath>

#include <vnpu/hw/tensor_formats.h>

#include "graph/operations/definition.h"
#include "graph/operations/window.h"

namespace vnpu::graph {
namespace {

// Asks for the size, finds memory and packs.
template <typename Function, typename Desc>
void pack_into(Lowering& to, Tensor& out, Function function, const Desc& desc) {
    auto packed = std::make_shared<vnpu_packed_weights>();
    vnpu_op_call query{sizeof query, VNPU_OP_PLAN_ONLY};
    check(function(to.emitter.target().stream(), &desc, packed.get(), &query));
    const uint64_t size = std::max<uint64_t>(packed->size, 1);
    out.memory =
        &out == to.results[0] ? to.memory_for_result(size) : to.emitter.target().allocate(size);
    packed->data = reinterpret_cast<void*>(out.memory.address);
    to.emitter.launch(function, &desc, packed.get());
    out.packed = std::move(packed);
    out.on_device = true;
}

void pack_filter(Lowering& to, const op::PackFilter& how, Tensor& out, const Tensor& filter) {
    const Argument source(filter.permuted(channels_last(filter.rank())));
    vnpu_pack_filter_desc desc{sizeof desc, out.type, source, static_cast<uint32_t>(how.groups),
                               flag_if(how.transposed, VNPU_FILTER_TRANSPOSED)};
    std::copy_n(how.steps.begin(), filter.rank() - 2, desc.window.steps);
    std::copy_n(how.dilations.begin(), filter.rank() - 2, desc.window.dilations);
    pack_into(to, out, vnpu_op_pack_filter, desc);
}

// Returns the result, which stays F32 if the weights do not fit a narrower type.
Tensor& result_that_fits(Lowering& to) {
    const auto extreme = [&](uint32_t function) {
        Tensor found = to.emitter.temporary(VNPU_TYPE_F32, Dims::filled(to.rank(), 1));
        to.launch(vnpu_op_reduce, {.function = function,
                                   .out = Argument(found),
                                   .in = to.operand(0),
                                   .axes = (1U << to.rank()) - 1});
        to.emitter.to_cpu(found);
        return std::abs(found.literal->real(0));
    };
    Tensor& out = *to.results[0];
    if (to.in(0).type == VNPU_TYPE_F32 && is_half(out.type) &&
        !fits_precision(out.type, std::max(extreme(VNPU_ROW_MAX), extreme(VNPU_ROW_MIN)))) {
        out.type = VNPU_TYPE_F32;
    }
    return out;
}

template <typename Declared>
struct PlainPacking : Definition<Declared> {
    using Definition<Declared>::Definition;
    static constexpr Traits traits{.lowers_empty = true, .packs = true};

    void check_support(const Operands& in, const Facts& result,
                       uint32_t /*generation*/) const final {
        if (!is_byte(in[0].type) || in[0].type != result.type) {
            check_narrow_floats("packing", {in[0].type, result.type});
        }
    }
};

struct PackMatrix : PlainPacking<op::PackMatrix> {
    using PlainPacking::PlainPacking;

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_rank(in[0], 2, 2, "matrix");
        out[0] = {type_or(type, in[0].type), in[0].shape};
    }

    void lower(Lowering& to) const override {
        Tensor& out = result_that_fits(to);
        pack_into(to, out, vnpu_op_pack_matrix,
                  vnpu_pack_matrix_desc{sizeof(vnpu_pack_matrix_desc), out.type, to.operand(0)});
    }
};

struct PackFilter : PlainPacking<op::PackFilter> {
    using PlainPacking::PlainPacking;

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_image(in[0]);
        if (groups < 1 || groups > INT32_MAX) {
            invalid("a filter cannot have {} groups", groups);
        }
        out[0] = {type_or(type, in[0].type), in[0].shape};
    }

    void lower(Lowering& to) const override {
        pack_filter(to, *this, result_that_fits(to), to.in(0));
    }
};

struct PackBlocks : Definition<op::PackBlocks> {
    using Definition::Definition;
    static constexpr Traits traits{.lowers_empty = true, .packs = true};

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_rank(in[0], 2, 2, "matrix");
        out[0] = {type, {rows, in[0].shape[1]}};
    }

    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t generation) const override {
        if (generation < 2) {
            unsupported("4-bit weights need a device of generation 2");
        }
        if (in[0].type != VNPU_TYPE_U8 || !std::has_single_bit(block_size) ||
            block_size < VNPU_Q4_MIN_BLOCK_SIZE || block_size > VNPU_Q4_MAX_BLOCK_SIZE) {
            unsupported(
                "4-bit weights are pairs in uint8, in blocks of a power of two from {} to {}",
                VNPU_Q4_MIN_BLOCK_SIZE, VNPU_Q4_MAX_BLOCK_SIZE);
        }
        for (size_t index = 0; in.has(index); ++index) {
            const int64_t together = index == 0 ? 2 : block_size;
            const Dims needed{(rows + together - 1) / together, in[0].shape[1]};
            if (rows < 0 || !may_be_same(in[index].shape, needed)) {
                invalid("operand {} is {}, but {} rows need {}", index, describe(in[index]), rows,
                        describe(needed));
            }
        }
    }

    void lower(Lowering& to) const override {
        pack_into(to, *to.results[0], vnpu_op_pack_matrix,
                  vnpu_pack_matrix_desc{.struct_size = sizeof(vnpu_pack_matrix_desc),
                                        .matrix = to.operand(0),
                                        .block_size = block_size,
                                        .k = rows,
                                        .scales = to.operand(1),
                                        .zero_points = to.operand(2)});
    }
};

}  // namespace

Tensor pack_now(Lowering& to, const op::Convolution& convolution, const Tensor& filter) {
    Tensor packed{{filter.type, filter.shape}};
    pack_filter(to, packing_for(convolution, filter.type), packed, filter);
    return packed;
}

OperationKinds packing_operations() {
    return kinds_of<PackMatrix, PackFilter, PackBlocks>();
}

}  // namespace vnpu::graph
