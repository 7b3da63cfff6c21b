// SPDX-License-Identifier: MIT
// ONNX's test-case layout: model.onnx, and test_data_set_N/ with input_N.pb and output_N.pb.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include "common/elements.h"
#include "common/text.h"
#include "run/commands.h"

namespace vnpu::tools {
namespace {

std::vector<std::string> numbered_files(const std::string& prefix, const char* suffix) {
    std::vector<std::string> paths;
    for (;;) {
        std::string path = fmt::format("{}{}{}", prefix, paths.size(), suffix);
        if (access(path.c_str(), F_OK) != 0) {
            return paths;
        }
        paths.push_back(std::move(path));
    }
}

// Old releases of ONNX stored bfloat16 tensors as uint16.
HostTensor load_as(const std::string& path, vnpu_data_type type) {
    HostTensor stored = HostTensor::load(path);
    if (type != VNPU_TYPE_BF16 || stored.type() != VNPU_TYPE_U16) {
        return stored;
    }
    HostTensor relabelled(type, stored.shape());
    std::memcpy(relabelled.data(), stored.data(), stored.size_bytes());
    return relabelled;
}

void compare(const HostTensor& actual, const HostTensor& expected, const char* name,
             const RunOptions& options) {
    if (actual.type() != expected.type() || actual.shape() != expected.shape()) {
        throw std::runtime_error(fmt::format("output \"{}\" is {}, but {} is expected", name,
                                             describe(actual), describe(expected)));
    }
    // Two units in the last of bfloat16's eight bits, as in ONNX's runner.
    const double relative =
        std::max(options.relative_tolerance, actual.type() == VNPU_TYPE_BF16 ? 0x1p-6 : 0);
    for (size_t index = 0, size = actual.size(); index < size; ++index) {
        const long double got = element_at(actual, index);
        const long double wanted = element_at(expected, index);
        if (got == wanted || (std::isnan(got) && std::isnan(wanted))) {
            continue;
        }
        if (!is_float(actual.type()) || std::isinf(wanted) ||
            !(std::abs(got - wanted) <= options.absolute_tolerance + relative * std::abs(wanted))) {
            throw std::runtime_error(
                fmt::format("element {} of output \"{}\" is {:.9g}, but {:.9g} is expected", index,
                            name, got, wanted));
        }
    }
}

void check_data_set(const Model& model, const Context& context, const std::string& folder,
                    const RunOptions& options) {
    const std::vector<vnpu_value_info> inputs = model.inputs();
    const std::vector<std::string> given = numbered_files(folder + "/input_", ".pb");
    if (given.size() > inputs.size()) {
        throw std::runtime_error(fmt::format("{} has more inputs than the model", folder));
    }
    // If files are lacking, they are those of inputs that have a default.
    std::vector<uint32_t> order(inputs.size());
    std::iota(order.begin(), order.end(), 0);
    if (given.size() < inputs.size()) {
        std::stable_partition(order.begin(), order.end(),
                              [&](uint32_t i) { return !inputs[i].has_default; });
    }

    const Executable executable(model, context);
    for (size_t index = 0; index < given.size(); ++index) {
        executable.set_input(order[index], load_as(given[index], inputs[order[index]].type));
    }
    const Stream stream = Stream::get_default(context);
    executable.run(stream);
    stream.synchronize();

    const std::vector<vnpu_value_info> outputs = model.outputs();
    for (uint32_t index = 0; index < outputs.size(); ++index) {
        compare(executable.read_output(index),
                load_as(fmt::format("{}/output_{}.pb", folder, index), outputs[index].type),
                outputs[index].name, options);
    }
}

void check_case(const Context& context, const std::string& folder, const RunOptions& options) {
    const Model model = options.model.load(folder + "/model.onnx");
    const std::vector<std::string> data_sets = numbered_files(folder + "/test_data_set_", "");
    if (data_sets.empty()) {
        throw std::runtime_error("there is no test_data_set_0");
    }
    for (const std::string& data_set : data_sets) {
        check_data_set(model, context, data_set, options);
    }
}

}  // namespace

bool check_cases(const RunOptions& options) {
    const Device device = Device::at(options.model.device);
    Context context(device);
    bool none_failed = true;
    for (const std::string& folder : options.paths) {
        const char* verdict = "PASS";
        try {
            check_case(context, folder, options);
        } catch (const std::exception& error) {
            const auto* own = dynamic_cast<const Error*>(&error);
            const bool refused = own && own->status() == VNPU_ERROR_UNSUPPORTED;
            verdict = refused ? "UNSUPPORTED" : "FAIL";
            none_failed &= refused;
            fmt::print(stderr, "vnpu-run: {}: {}\n", folder, printable_lines(error.what()));
            // A fault ends its context.
            if (own && own->status() >= VNPU_ERROR_FAULT) {
                context = Context(device);
            }
        }
        fmt::print("{} {}\n", verdict, folder);
        std::fflush(stdout);
    }
    return none_failed;
}

}  // namespace vnpu::tools
