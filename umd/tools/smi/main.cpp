// SPDX-License-Identifier: MIT
// vnpu-smi: shows the devices and their clients, or says what keeps them from working.
#include <getopt.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "common/options.h"
#include "common/text.h"
#include "smi/doctor.h"
#include "smi/status.h"
#include "support/posix/outputs.h"

namespace vnpu::smi {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds single_interval{0.2};

constexpr char usage[] = R"(Shows vnpu devices and the processes that use them.
Usage: vnpu-smi [OPTIONS]
       vnpu-smi doctor [--json]    says which layer is missing, and what to do

Options:
  --json                  Print JSON: one object, on one line, for each sample
  -w, --watch [SECONDS]   Sample again and again; every second by default
  -n, --count N           Stop watching after N samples
  --wake                  Wake a sleeping device, to read its sensors
  -h, --help              Print this
  --version               Print the version
)";

struct Options {
    bool json = false, wake = false, doctor = false;
    Seconds interval = single_interval;
    bool watch = false;
    double count = 0;  // 0 for no limit
};

double parse_number(const char* option, const char* text, double least, double most) {
    char* end = nullptr;
    const double value = std::strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= least && value <= most)) {
        throw std::runtime_error(fmt::format("{} takes a number from {} to {}, not \"{}\"", option,
                                             least, most, tools::printable(text)));
    }
    return value;
}

Options parse_options(int argc, char** argv) {
    static constexpr option known[] = {{"json", no_argument, nullptr, 'j'},
                                       {"watch", optional_argument, nullptr, 'w'},
                                       {"count", required_argument, nullptr, 'n'},
                                       {"wake", no_argument, nullptr, 'k'},
                                       {"help", no_argument, nullptr, 'h'},
                                       {"version", no_argument, nullptr, 'v'},
                                       {}};
    Options options;
    for (int letter = 0; (letter = getopt_long(argc, argv, "w::n:h", known, nullptr)) != -1;) {
        switch (letter) {
        case 'j':
            options.json = true;
            break;
        case 'k':
            options.wake = true;
            break;
        case 'n':
            options.count = parse_number("--count", optarg, 1, 1e9);
            break;
        case 'w':
            if (!optarg && optind < argc && argv[optind][0] != '-') {
                optarg = argv[optind++];
            }
            options.watch = true;
            options.interval = Seconds(optarg ? parse_number("--watch", optarg, 0.05, 86400) : 1);
            break;
        default:
            tools::answer_common_option(letter, "vnpu-smi", usage);
        }
    }
    options.doctor = optind < argc && std::string_view(argv[optind]) == "doctor";
    if (const int extra = optind + options.doctor; extra < argc) {
        throw std::runtime_error(
            fmt::format("there is no command \"{}\"; see --help", tools::printable(argv[extra])));
    }
    if (options.doctor && (options.watch || options.wake)) {
        throw std::runtime_error("doctor takes no option but --json");
    }
    if (options.count != 0 && !options.watch) {
        throw std::runtime_error("--count needs --watch");
    }
    return options;
}

void print(const std::string& text) {
    std::fputs(text.c_str(), stdout);
    posix::finish_standard_output();
}

bool run_doctor(bool json) {
    const std::vector<Finding> findings = diagnose();
    const bool healthy = std::ranges::all_of(findings, &Finding::is_ok);
    std::string text;
    for (const Finding& finding : findings) {
        if (json) {
            text += fmt::format(R"({}{{"layer": "{}", "ok": {}, "finding": {}, "remedy": {}}})",
                                text.empty() ? "" : ", ", finding.layer, finding.is_ok(),
                                tools::json_string(finding.text),
                                finding.is_ok() ? "null" : tools::json_string(finding.remedy));
            continue;
        }
        text += fmt::format("{:<6}{:<13}{}\n", finding.is_ok() ? "ok" : "FAIL", finding.layer,
                            tools::printable(finding.text));
        if (!finding.is_ok()) {
            text += fmt::format("{:<19}{}\n", "", tools::printable(finding.remedy));
        }
    }
    print(json ? fmt::format("{{\"ok\": {}, \"checks\": [{}]}}\n", healthy, text) : text);
    return healthy;
}

// Returns whether any device could be read.
bool show(const std::vector<DeviceStatus>& devices, const Options& options) {
    if (options.json) {
        print(to_json(devices));
    } else if (options.watch) {
        print(isatty(STDOUT_FILENO) ? "\033[H\033[J" : "\n");
    }
    if (!options.json && !devices.empty()) {
        print(to_table(devices));
    }

    if (devices.empty()) {
        fmt::print(stderr, "vnpu-smi: this machine has no vnpu device; run `vnpu-smi doctor`\n");
    }
    for (const DeviceStatus& device : devices) {
        if (!device.error.empty()) {
            fmt::print(stderr, "vnpu-smi: {}: {}; run `vnpu-smi doctor`\n", device.pci_address,
                       device.error);
        }
    }
    return std::ranges::any_of(devices, [](const auto& device) { return device.error.empty(); });
}

bool run_monitor(const Options& options) {
    std::vector<Reading> earlier = read_devices(options.wake);
    for (uint64_t shown = 1;; ++shown) {
        std::this_thread::sleep_for(shown == 1 ? std::min(single_interval, options.interval)
                                               : options.interval);
        std::vector<Reading> later = read_devices(options.wake);
        const bool usable = show(compare(earlier, later), options);
        if (!options.watch || (options.count != 0 && static_cast<double>(shown) >= options.count)) {
            return usable;
        }
        earlier = std::move(later);
    }
}

}  // namespace
}  // namespace vnpu::smi

int main(int argc, char** argv) {
    using namespace vnpu::smi;
    try {
        const Options options = parse_options(argc, argv);
        return (options.doctor ? run_doctor(options.json) : run_monitor(options)) ? 0 : 1;
    } catch (const std::exception& error) {
        fmt::print(stderr, "vnpu-smi: {}\n", error.what());
        return 1;
    }
}
