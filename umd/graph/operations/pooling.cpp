// SPDX-License-Identifier: MIT
#include "graph/operations/definition.h"
#include "graph/operations/window.h"

namespace vnpu::graph {
namespace {

struct Pool : Definition<op::Pool> {
    using Definition::Definition;

    WindowGeometry geometry_for(const Facts& image) const {
        Dims extents;
        for (int64_t axis = 0; axis < image.rank() - 2; ++axis) {
            extents.push_back(std::max(taps[axis], 0));
        }
        return window_geometry(window, image.shape, extents);
    }

    void infer(const Operands& in, std::span<Facts> out) const override {
        check_choice("pooling", function, VNPU_POOLING_MAX, VNPU_POOLING_ARGMAX);
        check_image(in[0]);
        out[0] = {type_or(type, in[0].type),
                  in[0].shape.part(0, 2).append(geometry_for(in[0]).extents)};
    }

    void check_support(const Operands& in, const Facts& /*result*/,
                       uint32_t /*generation*/) const override {
        if (!is_byte(in[0].type)) {
            check_narrow_floats("pooling", {in[0].type});
        }
    }

    void lower(Lowering& to) const override {
        const Dims order = channels_last(to.rank());
        const Argument out(to.result(order).permuted(order)), image(to.in(0).permuted(order));
        vnpu_pool_desc desc{0, function, out, image, geometry_for(to.in(0)).window};
        std::copy_n(taps.begin(), to.rank() - 2, desc.taps);
        to.launch(vnpu_op_pool, desc);
    }
};

}  // namespace

OperationKinds pooling_operations() {
    return kinds_of<Pool>();
}

}  // namespace vnpu::graph
