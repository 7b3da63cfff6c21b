// SPDX-License-Identifier: MIT
// CONV: a matrix product whose rows point into the image.
#include "datapath/gemm.h"
#include "datapath/weights.h"
#include "datapath/window.h"

namespace vnpu::datapath {
namespace {

class WindowRows final : public RowSource {
public:
    WindowRows(Instruction& instruction, const vnpu_tensor_conv& descriptor, int64_t taps)
        : window_(instruction, descriptor.in, left_formats(descriptor.weights),
                  uint64_t{descriptor.groups} * descriptor.in_channels),
          format_(descriptor.in.format),
          taps_(taps),
          line_taps_(descriptor.in.axis[2].taps),
          channels_(descriptor.in_channels),
          taps_adjoin_(descriptor.in.axis[2].dilation == 1 &&
                       descriptor.in.axis[2].stride == channels_) {}

    // With few channels, a segment is a whole line of the window.
    RowLayout layout() const {
        const int64_t taps = taps_adjoin_ && channels_ < 16 ? line_taps_ : 1;
        return {format_, taps_ / taps, taps * channels_, 1};
    }

    void fetch(RowTable& table, int64_t group, int64_t first_row, int64_t rows) override {
        window_.for_each_run(first_row, rows, [&](const Window::Run& run) {
            const int64_t row = run.pixel - first_row;
            const int64_t count = taps_adjoin_ ? run.taps[2].end - run.taps[2].first : 1;
            int64_t done = 0;
            const auto set = [&](int64_t tap, int64_t, Plane plane) {
                plane.offset += group * channels_;
                plane.columns = count * channels_;
                table.pad(row, done, run.pixels, tap * channels_ - done);
                table.set(row, tap * channels_, window_.input(), plane);
                done = (tap + count) * channels_;
            };
            if (taps_adjoin_) {
                window_.for_each_line(run, set);
            } else {
                window_.for_each_tap(run, set);
            }
            table.pad(row, done, run.pixels, taps_ * channels_ - done);
        });
    }

private:
    Window window_;
    uint32_t format_;
    int64_t taps_;
    int64_t line_taps_;
    int64_t channels_;
    bool taps_adjoin_;  // so that a line of the window is one piece of memory
};

}  // namespace

void conv(Instruction& instruction, const vnpu_tensor_conv& descriptor) {
    const uint64_t all_taps = count_taps(instruction, descriptor.in);
    const MatrixShape shape = {descriptor.groups, descriptor.in.pixel_count,
                               descriptor.out_channels, descriptor.in.first_pixel};
    const uint32_t channels = descriptor.in_channels;
    instruction.charge(
        shape.batch > 0 && shape.rows > 0 && shape.columns > 0,
        uint64_t{2} * shape.batch * shape.rows * shape.columns * all_taps * channels);
    const int64_t taps = instruction.has_output() ? static_cast<int64_t>(all_taps) : 1;
    WindowRows rows(instruction, descriptor, taps);
    gemm(instruction,
         {.shape = shape,
          .a = rows.layout(),
          .out = descriptor.out,
          .b = descriptor.weights,
          .a_zero_point = descriptor.in_zero_point,
          .b_zero_point = descriptor.weight_zero_point,
          .epilogue = descriptor.epilogue,
          .is_convolution = true},
         rows);
}

}  // namespace vnpu::datapath
