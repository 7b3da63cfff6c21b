// SPDX-License-Identifier: MIT
#include <charconv>
#include <chrono>
#include <filesystem>
#include <nlohmann/json.hpp>

#include <fmt/core.h>

#include "common/elements.h"
#include "common/inputs.h"
#include "common/text.h"
#include "run/commands.h"
#include "run/random_inputs.h"

namespace vnpu::tools {
namespace {

template <typename Action>
double milliseconds(Action action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

// The extents of symbolic dimensions that the files or --dim give.
std::map<std::string, int64_t> named_extents(const std::vector<vnpu_value_info>& declared,
                                             const Inputs& given, const RunOptions& options) {
    std::map<std::string, int64_t> extents;
    for (const vnpu_value_info& input : declared) {
        for (uint32_t axis = 0; axis < input.rank; ++axis) {
            extents[input.dim_names[axis]] = 1;
        }
    }
    for (const auto& [index, tensor] : given) {
        for (uint32_t axis = 0; axis < declared[index].rank; ++axis) {
            if (*declared[index].dim_names[axis]) {
                extents[declared[index].dim_names[axis]] = tensor.shape()[axis];
            }
        }
    }
    for (const std::string& argument : options.dims) {
        const size_t sign = argument.rfind('=');
        const auto entry = extents.find(argument.substr(0, sign));
        if (sign == std::string::npos || entry == extents.end()) {
            refuse("\"--dim {}\" must be NAME=N, with the name of a dimension of an input",
                   argument);
        }
        const char* end = argument.data() + argument.size();
        const auto [stop, error] = std::from_chars(&argument[sign + 1], end, entry->second);
        if (error != std::errc() || stop != end || entry->second < 0) {
            refuse("\"--dim {}\" does not end in an extent", argument);
        }
    }
    return extents;
}

Inputs load_inputs(const Model& model, const RunOptions& options) {
    const std::vector<vnpu_value_info> declared = model.inputs();
    Inputs inputs;
    for (const std::string& argument : options.inputs) {
        auto [index, tensor] = load_input(model, argument);
        if (!inputs.emplace(index, std::move(tensor)).second) {
            refuse("input \"{}\" is given twice", declared[index].name);
        }
    }
    return inputs;
}

Shapes shapes_of_missing(const Model& model, const Inputs& inputs, const RunOptions& options) {
    const std::vector<vnpu_value_info> declared = model.inputs();
    Shapes shapes;
    const std::map<std::string, int64_t> extents = named_extents(declared, inputs, options);
    for (uint32_t index = 0; index < declared.size(); ++index) {
        const vnpu_value_info& input = declared[index];
        if (inputs.contains(index) || input.has_default) {
            continue;
        }
        if (options.repeat == 0 && !options.explain) {
            refuse("input \"{0}\", {1}, is missing; give it with -i {0}=FILE", input.name,
                   describe(input));
        }
        std::vector<int64_t> shape(input.shape, input.shape + input.rank);
        for (uint32_t axis = 0; axis < input.rank; ++axis) {
            if (shape[axis] == VNPU_DYNAMIC_DIM) {
                shape[axis] = extents.at(input.dim_names[axis]);
            }
        }
        shapes.emplace(index, std::move(shape));
    }
    return shapes;
}

struct Results {
    double percentile(size_t rank) const {
        return latencies[(latencies.size() * rank + 99) / 100 - 1];
    }

    double load_ms = 0;
    double first_run_ms = 0;
    std::vector<double> latencies;  // sorted
    std::vector<vnpu_value_info> declared;
    std::vector<HostTensor> outputs;
    vnpu_executable_statistics statistics{};
};

void print_json(const Results& results) {
    nlohmann::ordered_json report{{"load_ms", results.load_ms},
                                  {"first_run_ms", results.first_run_ms}};
    report["runs"] = results.latencies.size();
    report["latency_ms"] = {{"min", results.latencies.front()},
                            {"p50", results.percentile(50)},
                            {"p99", results.percentile(99)},
                            {"max", results.latencies.back()}};
    report["launches"] = results.statistics.launches;
    report["device_bytes"] = {{"weights", results.statistics.weight_bytes},
                              {"activations", results.statistics.activation_bytes},
                              {"inputs_and_outputs", results.statistics.input_output_bytes}};
    for (size_t index = 0; index < results.outputs.size(); ++index) {
        report["outputs"].push_back({{"name", results.declared[index].name},
                                     {"type", vnpu_data_type_name(results.outputs[index].type())},
                                     {"shape", results.outputs[index].shape()}});
    }
    fmt::print("{}\n", report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_summary(const Results& results, const RunOptions& options) {
    constexpr size_t shown = 6;
    for (size_t index = 0; index < results.outputs.size(); ++index) {
        const HostTensor& output = results.outputs[index];
        fmt::print("output {} \"{}\" {}:", index, printable(results.declared[index].name),
                   describe(output));
        for (size_t element = 0; element < std::min(output.size(), shown); ++element) {
            fmt::print(" {:.{}g}", element_at(output, element), is_float(output.type()) ? 6 : 20);
        }
        fmt::print("{}\n", output.size() > shown ? " ..." : "");
    }
    if (options.repeat > 0) {
        fmt::print("load {:.1f} ms; {} runs: median {:.3f} ms, p99 {:.3f} ms\n", results.load_ms,
                   options.repeat, results.percentile(50), results.percentile(99));
    }
}

// Before the model runs, so that a long run is not wasted.
posix::OutputSet plan_output_files(const Model& model, const RunOptions& options) {
    if (options.output_folder.empty()) {
        return {{}, {}, {}};
    }
    const auto path = [&](size_t index) {
        return fmt::format("{}/output_{}.npy", options.output_folder, index);
    };
    const size_t count = model.outputs().size();
    posix::Paths outputs, leftovers;
    for (size_t index = 0; index < count; ++index) {
        outputs.emplace_back(path(index));
    }
    // A run leaves no gap, so a file after one is not ours.
    std::error_code absent;
    for (size_t index = count; std::filesystem::is_regular_file(path(index), absent); ++index) {
        leftovers.emplace_back(path(index));
    }

    posix::Paths sources = options.model.files_read(model, options.paths[0]);
    for (const std::string& argument : options.inputs) {
        sources.emplace_back(input_path(model, argument));
    }
    return {outputs, leftovers, sources};
}

void save_outputs(const std::vector<HostTensor>& outputs, const posix::OutputSet& files,
                  const std::string& folder) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) {
        refuse("cannot make the folder {}: {}", folder, error.message());
    }
    files.write_each([&](size_t index, const auto& path) { outputs[index].save(path); });
}

}  // namespace

void run_model(const RunOptions& options) {
    Results results;
    Model model;
    results.load_ms = milliseconds([&] { model = options.model.load(options.paths[0]); });
    Inputs inputs = load_inputs(model, options);
    const Shapes missing = shapes_of_missing(model, inputs, options);
    const posix::OutputSet output_files = plan_output_files(model, options);
    results.declared = model.outputs();

    const Context context(Device::at(options.model.device));
    const Stream stream = Stream::get_default(context);
    Executable executable;
    results.load_ms += milliseconds([&] { executable = Executable(model, context); });
    add_random_inputs(inputs, missing, model, context, executable);

    // A run is all that an application pays for: copying the inputs and the outputs too.
    const auto infer = [&] {
        for (const auto& [index, tensor] : inputs) {
            executable.set_input(index, tensor);
        }
        executable.run(stream);
        for (uint32_t index = 0; index < results.declared.size(); ++index) {
            if (index == results.outputs.size()) {
                results.outputs.push_back(executable.read_output(index));
            } else {
                executable.read_output(index, results.outputs[index].data(),
                                       results.outputs[index].size_bytes());
            }
        }
    };
    results.first_run_ms = milliseconds(infer);
    while (results.latencies.size() < options.repeat) {
        results.latencies.push_back(milliseconds(infer));
    }
    if (results.latencies.empty()) {
        results.latencies.push_back(results.first_run_ms);
    }
    std::sort(results.latencies.begin(), results.latencies.end());
    results.statistics = executable.statistics();

    if (!options.output_folder.empty()) {
        save_outputs(results.outputs, output_files, options.output_folder);
    }
    if (options.explain) {
        fmt::print("{}", printable_lines(model.explain() + executable.explain(stream)));
    }
    if (options.json) {
        print_json(results);
    } else {
        print_summary(results, options);
    }
}

}  // namespace vnpu::tools
