// SPDX-License-Identifier: MIT
#include "graph/plan/emitter.h"

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

// Lists of extents are short; only a list of the parts of a split comes near this.
constexpr int64_t max_download_elements = 65536;

}  // namespace

void Emitter::allocate(Tensor& tensor, const Dims& order) {
    const uint64_t size = tensor.size_bytes();
    tensor.memory = size > 0 ? target_.allocate(size) : Memory{};
    tensor.strides = dense_strides(tensor.shape, order);
    tensor.on_device = true;
}

Tensor Emitter::temporary(DataType type, const Dims& shape) {
    Tensor tensor{{type, shape}};
    allocate(tensor, Dims::range(0, shape.size()));
    return tensor;
}

Tensor Emitter::scalar(DataType type, double value) {
    auto literal = std::make_shared<Literal>(type, Dims{});
    literal->set_real(0, value);
    return dense_copy({{type, {}, std::move(literal)}});
}

void Emitter::place(Tensor& tensor, uintptr_t address) {
    tensor.memory = {address};
    tensor.strides = dense_strides(tensor.shape);
    tensor.on_device = true;
}

Tensor& Emitter::to_device(Tensor& tensor) {
    if (!tensor.on_device) {
        Tensor uploaded = dense_copy(tensor);
        uploaded.literal = tensor.literal;
        tensor = std::move(uploaded);
    }
    return tensor;
}

void Emitter::to_cpu(Tensor& tensor) {
    if (tensor.literal) {
        return;
    }
    if (element_count(tensor.shape) > max_download_elements) {
        invalid("{} is too large to describe a shape", describe(tensor.type, tensor.shape));
    }
    std::string bytes(tensor.size_bytes(), '\0');
    if (!tensor.on_device) {
        tensor.stored->read(bytes.data());
    } else if (!bytes.empty()) {
        const Tensor dense = is_dense(tensor.descriptor()) ? tensor : dense_copy(tensor);
        target_.download(dense.memory.address, bytes.data(), bytes.size());
        if (record_ && shows_bad_data(*record_)) {
            invalid("it depends on bad data");
        }
    }
    tensor.literal =
        std::make_shared<Literal>(Literal::from_bytes(tensor.type, tensor.shape, bytes.data()));
    if (tensor.literal->is_partial()) {
        invalid("{} is out of range for a shape", unknown_element);
    }
}

void Emitter::copy(const Tensor& to, const Tensor& from) {
    if (to.shape.contains(0)) {
        return;
    }
    if (from.on_device) {
        const vnpu_tensor out = to.descriptor();
        const vnpu_tensor in = from.descriptor();
        launch(vnpu_op_copy, &out, &in);
    } else if (!from.literal) {
        target_.upload(*from.stored, to.memory.address);
    } else if (target_.is_live()) {
        const std::string bytes = from.literal->bytes();
        constexpr size_t piece = max_literal_elements * sizeof(int64_t);
        for (size_t done = 0; done < bytes.size(); done += piece) {
            target_.stream().write(reinterpret_cast<void*>(to.memory.address + done),
                                   bytes.data() + done, std::min(piece, bytes.size() - done));
        }
    }
}

Tensor Emitter::dense_copy(const Tensor& from) {
    Tensor result = temporary(from.type, from.shape);
    copy(result, from);
    return result;
}

void Emitter::call_operator(const std::function<vnpu_status(vnpu_op_call*)>& function) {
    vnpu_op_call call{sizeof call, target_.is_live() ? 0 : VNPU_OP_PLAN_ONLY};
    call.data_error = tag_ != 0 ? record_ : nullptr;
    call.data_error_tag = tag_;
    target_.lend_workspace(call);
    if (const vnpu_status status = function(&call); status != VNPU_SUCCESS) {
        // Asking for the size of the workspace first would plan every operator twice.
        const Error error(status, vnpu_get_last_error());
        call.flags = VNPU_OP_PLAN_ONLY;
        if (!call.workspace || function(&call) != VNPU_SUCCESS ||
            call.workspace_needed <= call.workspace_size) {
            throw Error(error);
        }
    }
    target_.note_workspace(call.workspace_needed);
    note(call);
}

void Emitter::note(const vnpu_op_call& call) {
    launches_ += call.launch_count;
    if (!kernels_ || call.launch_count == 0) {
        return;
    }
    *kernels_ += fmt::format("{}{}{}", kernels_->empty() ? "" : ", ", call.kernel,
                             call.is_scalar ? " (scalar tile code)" : "");
}

}  // namespace vnpu::graph
