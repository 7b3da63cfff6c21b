// SPDX-License-Identifier: MIT
// vnpu-prof: runs a program with tracing on, and writes its trace, tables and report.
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <span>

#include <fmt/format.h>

#include "common/options.h"
#include "common/text.h"
#include "prof/command.h"
#include "prof/report.h"
#include "prof/roofs.h"
#include "prof/summary.h"
#include "prof/trace_json.h"
#include "support/posix/files.h"
#include "support/posix/outputs.h"

namespace vnpu::prof {
namespace {

namespace fs = std::filesystem;

constexpr char usage[] = R"(Profiles a program that uses the NPU, and the programs that it starts.
Usage: vnpu-prof [OPTIONS] -- COMMAND [ARGUMENT...]

Prints tables on the standard error, and writes trace.json (for Perfetto), report.html and
summary.json. The exit status is the command's.

Options:
  -o, --output DIR   The folder for the files; vnpu-profile by default
  --top N            Rows of each printed table; 10 by default, and 0 for no tables
  --no-roofs         Do not measure the device's peak rates for the roofline plot
  -h, --help         Print this
  --version          Print the version
)";

struct Options {
    fs::path output = "vnpu-profile";
    size_t top = 10;
    bool roofs = true;
    std::span<char*> command;
};

size_t parse_top(std::string_view text) {
    size_t top = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), top);
    if (error != std::errc{} || end != text.end()) {
        throw std::runtime_error(fmt::format("--top takes a whole number, not \"{}\"", text));
    }
    return top;
}

Options parse_options(int argc, char** argv) {
    static constexpr option known[] = {
        {"output", required_argument, nullptr, 'o'}, {"top", required_argument, nullptr, 't'},
        {"no-roofs", no_argument, nullptr, 'r'},     {"help", no_argument, nullptr, 'h'},
        {"version", no_argument, nullptr, 'v'},      {}};
    Options options;
    for (int letter = 0; (letter = getopt_long(argc, argv, "+o:h", known, nullptr)) != -1;) {
        if (letter == 'o') {
            options.output = optarg;
        } else if (letter == 't') {
            options.top = parse_top(optarg);
        } else if (letter == 'r') {
            options.roofs = false;
        } else {
            tools::answer_common_option(letter, "vnpu-prof", usage);
        }
    }
    options.command = {argv + optind, argv + argc};
    if (options.command.empty()) {
        throw std::runtime_error("give a command to profile, after --; see --help");
    }
    return options;
}

enum OutputFile { summary_file, report_file, trace_file };

// Before the command runs, so that a long run is not wasted.
posix::OutputSet prepare_output(const Options& options) {
    const fs::path& folder = options.output;
    std::error_code error;
    fs::create_directories(folder, error);
    if (!error && access(folder.c_str(), W_OK | X_OK) != 0) {
        error = {errno, std::generic_category()};
    }
    if (error) {
        throw std::system_error(error, "cannot write to the folder " + folder.string());
    }
    // Any word of the command may name a file that it reads or writes.
    return {{folder / "summary.json", folder / "report.html", folder / "trace.json"},
            {},
            {options.command.begin(), options.command.end()}};
}

// Those of the device that ran the first tensor arithmetic.
std::string roofs_json(Profile& profile) {
    const auto kernel = std::ranges::find_if(
        profile.events, [](const Event& event) { return event.record.operations != 0; });
    if (kernel == profile.events.end()) {
        return "null";
    }
    try {
        const Roofs roofs = measure_roofs(profile.devices[kernel->device].pci_address);
        std::vector<std::string> peaks;
        peaks.reserve(roofs.arithmetic.size());
        for (const auto& [type, rate] : roofs.arithmetic) {
            peaks.push_back(fmt::format(R"("{}": {:.5g})", type, rate));
        }
        return fmt::format(R"({{"bytes_per_ns": {:.5g}, "operations_per_ns": {{{}}}}})",
                           roofs.bytes_per_ns, fmt::join(peaks, ", "));
    } catch (const std::runtime_error& error) {
        profile.warnings.push_back(fmt::format("cannot measure the roofs: {}", error.what()));
        return "null";
    }
}

std::string json_array(const auto& texts) {
    std::vector<std::string> quoted;
    std::ranges::transform(texts, std::back_inserter(quoted), tools::json_string);
    return fmt::format("[{}]", fmt::join(quoted, ", "));
}

void write_results(Profile& profile, const Options& options, const posix::OutputSet& files) {
    if (profile.events.empty()) {
        profile.warnings.emplace_back(
            "the command made no call to libvnpu on this machine; to profile a program in a VM, "
            "run vnpu-prof there");
    }
    const std::string roofs = options.roofs ? roofs_json(profile) : "null";
    const Summary summary = summarize(profile);
    if (options.top != 0) {
        fmt::print(stderr, "{}\n", to_text(summary, options.top));
    }
    for (const std::string& warning : profile.warnings) {
        fmt::print(stderr, "vnpu-prof: {}\n", tools::printable(warning));
    }

    const std::string summary_json = fmt::format(
        "{{\"version\": 1,\n\"command\": {},\n\"warnings\": {},\n\"roofs\": {},\n{}}}\n",
        json_array(options.command), json_array(profile.warnings), roofs, to_json_members(summary));
    const Timeline timeline(profile);
    files.write_each([&](size_t index, const fs::path& path) {
        if (index == summary_file) {
            posix::write_file(path, summary_json);
        } else if (index == report_file) {
            posix::write_file(path, to_html(summary_json, profile, timeline));
        } else {
            posix::write_file(path, to_trace_json(profile, timeline));
        }
    });
    fmt::print(stderr, "vnpu-prof: wrote report.html, trace.json and summary.json in {}\n",
               tools::printable(options.output.string()));
}

int run(const Options& options) {
    const posix::OutputSet files = prepare_output(options);
    int status = 0;
    Profile profile = [&] {
        const posix::TemporaryDirectory records;
        status = run_traced(options.command.data(), fs::absolute(records.path()).c_str());
        return load_profile(records.path());
    }();
    write_results(profile, options, files);
    return status;
}

}  // namespace
}  // namespace vnpu::prof

int main(int argc, char** argv) {
    using namespace vnpu::prof;
    try {
        return run(parse_options(argc, argv));
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-prof: {}\n", error.what());
        const auto* cannot_run = dynamic_cast<const CannotRun*>(&error);
        return cannot_run ? cannot_run->exit_status() : 1;
    }
}
