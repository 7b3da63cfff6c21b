// SPDX-License-Identifier: MIT
#include "run/random_inputs.h"

#include <fstream>

#include "common/elements.h"
#include "common/inputs.h"

namespace vnpu::tools {
namespace {

// An input of less than this is made more quickly than it is checked.
constexpr double bytes_worth_checking = 8 << 20;

// Floating-point, because extents from the command line can overflow any integer.
double bytes_of(vnpu_data_type type, const std::vector<int64_t>& shape) {
    auto bytes = static_cast<double>(vnpu_data_type_size(type));
    for (const int64_t extent : shape) {
        bytes *= static_cast<double>(extent);
    }
    return bytes;
}

uint64_t available_host_memory() {
    std::ifstream lines("/proc/meminfo");
    for (std::string word; lines >> word;) {
        if (uint64_t kibibytes = 0; word == "MemAvailable:" && lines >> kibibytes) {
            return kibibytes << 10;
        }
    }
    return UINT64_MAX;
}

}  // namespace

void add_random_inputs(Inputs& inputs, const Shapes& shapes, const Model& model,
                       const Context& context, const Executable& executable) {
    const std::vector<vnpu_value_info> declared = model.inputs();
    const uint64_t room = std::min(context.device().available_memory(), available_host_memory());
    double total = 0;
    Shapes large;
    for (const auto& [index, shape] : shapes) {
        const double bytes = bytes_of(declared[index].type, shape);
        if (total += bytes; total > static_cast<double>(room)) {
            refuse(
                "with \"{}\", the random inputs need {:.0f} bytes, but only {} are free on both "
                "the device and the host",
                declared[index].name, total, room);
        }
        if (bytes < bytes_worth_checking) {
            inputs.emplace(index, random_tensor(declared[index].type, shape, index));
        } else {
            large.emplace(index, shape);
        }
    }
    if (large.empty()) {
        return;
    }

    // Planning meets the model's limits and takes its memory, but reads no bound input.
    for (const auto& [index, tensor] : inputs) {
        executable.set_input(index, tensor);
    }
    std::vector<Buffer<>> stand_ins;
    for (const auto& [index, shape] : large) {
        const vnpu_data_type type = declared[index].type;
        stand_ins.emplace_back(context, static_cast<size_t>(bytes_of(type, shape)));
        executable.bind_input(index, dense_tensor(stand_ins.back().data(), type, shape));
    }
    executable.prepare();
    executable.clear();
    stand_ins.clear();

    for (const auto& [index, shape] : large) {
        inputs.emplace(index, random_tensor(declared[index].type, shape, index));
    }
}

}  // namespace vnpu::tools
