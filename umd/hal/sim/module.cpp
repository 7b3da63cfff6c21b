// SPDX-License-Identifier: MIT
// The sim back end's devices, configured by VNPU_SIM_OPTIONS.
#include "hal/sim/module.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include <fmt/core.h>

#include "hal/sim/context.h"

namespace vnpu::sim {
namespace {

using hal::Error;
using hal::ErrorKind;

constexpr uint64_t max_devices = 16;

struct Options {
    BoardConfig board;
    uint64_t devices = 1;
};

[[noreturn]] void refuse_option(std::string_view option) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("VNPU_SIM_OPTIONS has \"{}\", but takes gen=N, tiles=N, threads=N, "
                            "vram=N[M|G], simd=NAME and devices=1..{}",
                            option, max_devices));
}

void apply_option(Options& options, std::string_view option) {
    const size_t equals = option.find('=');
    if (equals == std::string_view::npos) {
        refuse_option(option);
    }
    const std::string_view key = option.substr(0, equals), value = option.substr(equals + 1);
    if (key == "simd") {
        options.board.simd = value;
        return;
    }

    uint32_t number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    const std::string_view unit = value.substr(end - value.data());
    if (error != std::errc{} || (!unit.empty() && key != "vram")) {
        refuse_option(option);
    }

    if (key == "gen") {
        options.board.generation = number;
    } else if (key == "tiles") {
        options.board.tiles = number;
    } else if (key == "threads") {
        options.board.threads = number;
    } else if (key == "vram" && (unit == "M" || unit == "G")) {
        options.board.vram_size = uint64_t{number} << (unit == "M" ? 20 : 30);
    } else if (key == "devices" && number >= 1 && number <= max_devices) {
        options.devices = number;
    } else {
        refuse_option(option);
    }
}

Options read_options() {
    Options options;
    const char* variable = std::getenv("VNPU_SIM_OPTIONS");
    for (std::string_view rest = variable ? variable : ""; !rest.empty();) {
        const std::string_view option = rest.substr(0, rest.find(','));
        apply_option(options, option);
        rest.remove_prefix(std::min(rest.size(), option.size() + 1));
    }
    return options;
}

class SimDevice final : public hal::Device {
public:
    SimDevice(const BoardConfig& config, const std::string& address) : machine_(config) {
        Board& board = machine_.board;
        info_.generation = static_cast<uint32_t>(board.read(VNPU_REG_GENERATION));
        info_.name = fmt::format("vnpu gen {} (sim)", info_.generation);
        info_.pci_address = address;
        info_.firmware_version = "built in";
        info_.tiles = static_cast<uint32_t>(board.read(VNPU_REG_TILES));
        info_.vram_size = board.read(VNPU_REG_VRAM_SIZE);
        info_.scratchpad_size = board.read(VNPU_REG_SCRATCHPAD_SIZE);
        info_.work_limit = board.read(VNPU_REG_WORK_LIMIT);
    }

    const hal::DeviceInfo& info() const override { return info_; }
    uint64_t available_vram() override { return info_.vram_size - machine_.buffer_bytes; }

    hal::Times times() override {
        const std::chrono::nanoseconds now = hal::Clock::now().time_since_epoch();
        return {machine_.board.read(VNPU_REG_TIME), static_cast<uint64_t>(now.count())};
    }

    hal::Power power() override {
        throw Error(ErrorKind::unsupported, "the sim back end has no power management");
    }
    void set_keep_awake(bool) override {}  // it never sleeps

    std::shared_ptr<hal::Context> create_context() override {
        return sim::create_context(machine_);
    }

private:
    Machine machine_;
    hal::DeviceInfo info_{};
};

class SimBackend final : public hal::Backend {
public:
    std::vector<std::string> enumerate() override {
        std::vector<std::string> addresses;
        addresses.reserve(options_.devices);
        for (uint64_t i = 0; i < options_.devices; ++i) {
            addresses.push_back(fmt::format("0000:{:02x}:00.0", i + 1));
        }
        return addresses;
    }

    std::unique_ptr<hal::Device> open(const std::string& address) override {
        try {
            return std::make_unique<SimDevice>(options_.board, address);
        } catch (const std::runtime_error& error) {
            throw Error(ErrorKind::no_device,
                        fmt::format("cannot start the simulated device: {}", error.what()));
        }
    }

private:
    Options options_ = read_options();
};

}  // namespace
}  // namespace vnpu::sim

vnpu::hal::Backend* vnpu_sim_create_backend() {
    return new vnpu::sim::SimBackend;
}
