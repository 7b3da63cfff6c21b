// SPDX-License-Identifier: MIT
#include "ops/call/plan.h"

#include <algorithm>

#include "ops/call/errors.h"

namespace vnpu::ops {
namespace {

constexpr size_t max_write_size = 2048;

}  // namespace

View Plan::temporary(uint32_t format, const Dims& shape) {
    check_element_count(shape, "an intermediate value");
    const View view = View::dense(workspace_ + workspace_used_, format, shape);
    workspace_used_ += round_up(view.count() * vnpu_format_size(format), workspace_alignment);
    workspace_peak_ = std::max(workspace_peak_, workspace_used_);
    return view;
}

View Plan::upload(uint32_t format, const Dims& shape, std::span<const std::byte> bytes) {
    const View view = temporary(format, shape);
    for (size_t done = 0; done < bytes.size(); done += max_write_size) {
        const auto piece = bytes.subspan(done, std::min(max_write_size, bytes.size() - done));
        steps_.push_back(
            {.destination = view.address + done, .bytes = {piece.begin(), piece.end()}});
    }
    return view;
}

void Plan::add_launch(Kernel kernel, int64_t blocks, std::span<const std::byte> arguments,
                      int64_t shared_size) {
    check_limit("the number of blocks", blocks, UINT32_MAX);
    steps_.push_back({.kernel = kernel,
                      .blocks = static_cast<uint32_t>(blocks),
                      .shared_size = static_cast<uint32_t>(round_up(shared_size, 64)),
                      .bytes = {arguments.begin(), arguments.end()}});
}

}  // namespace vnpu::ops
