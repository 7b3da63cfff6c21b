// SPDX-License-Identifier: MIT
// One process of the soak test. It exits with 1, and says why, if the stack does wrong by it.
//
//   check FOLDER TALLY   runs a model for ever and compares each result; keeps counts in TALLY
//   hog                  takes all free device memory for a few seconds
//   fault                writes through a null pointer
//   hang MILLISECONDS    spins until that time limit
#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <thread>

#include <fmt/core.h>

#include <vnpu/graph.hpp>

#include "runtime_test_kernels.vnpubin.h"

namespace {

using namespace std::chrono_literals;

constexpr unsigned samples = 3;
constexpr unsigned runs_per_context = 500;
constexpr float tolerance = 1e-3F;

void compare(const vnpu::HostTensor& actual, const vnpu::HostTensor& expected) {
    if (actual.shape() != expected.shape()) {
        throw std::runtime_error("wrong result: the shape differs");
    }
    const std::span<float> ours = actual.elements<float>(), theirs = expected.elements<float>();
    for (size_t index = 0; index < ours.size(); ++index) {
        if (!(std::abs(ours[index] - theirs[index]) <= tolerance * (1 + std::abs(theirs[index])))) {
            throw std::runtime_error(fmt::format("wrong result: element {} is {}, not {}", index,
                                                 ours[index], theirs[index]));
        }
    }
}

class Checker {
public:
    Checker(const std::string& folder, const std::string& tally)
        : model_(folder + "/model.onnx"), tally_(creat(tally.c_str(), 0644)) {
        for (unsigned sample = 0; sample < samples; ++sample) {
            inputs_.push_back(vnpu::HostTensor::load(fmt::format("{}/x{}.npy", folder, sample)));
            outputs_.push_back(vnpu::HostTensor::load(fmt::format("{}/y{}.npy", folder, sample)));
        }
    }

    // The soak's driver judges whether there was a reason for each error that is counted here.
    [[noreturn]] void run() {
        for (;;) {
            try {
                use_one_context();
            } catch (const vnpu::Error& error) {
                if (error.status() == VNPU_ERROR_DEVICE_LOST) {
                    ++lost_;
                } else if (error.status() == VNPU_ERROR_OUT_OF_DEVICE_MEMORY) {
                    ++starved_;
                } else {
                    throw;
                }
                report();
                std::this_thread::sleep_for(200ms);
            }
        }
    }

private:
    void use_one_context() {
        const vnpu::Context context(vnpu::Device::at(0));
        const vnpu::Stream stream(context);
        const vnpu::Executable executable(model_, context);
        for (unsigned run = 0; run < runs_per_context; ++run) {
            executable.set_input(0, inputs_[run % samples]);
            executable.run(stream);
            compare(executable.read_output(0), outputs_[run % samples]);
            ++results_;
            report();
        }
    }

    void report() const {
        const std::string line = fmt::format("{:12} {:12} {:12}\n", results_, lost_, starved_);
        if (pwrite(tally_, line.data(), line.size(), 0) < 0) {
            throw std::system_error(errno, std::generic_category(), "cannot write the tally");
        }
    }

    vnpu::Model model_;
    int tally_;
    std::vector<vnpu::HostTensor> inputs_, outputs_;
    uint64_t results_ = 0, lost_ = 0, starved_ = 0;
};

void hog() {
    const vnpu::Context context(vnpu::Device::at(0));
    std::vector<vnpu::Buffer<char>> held;
    for (size_t size = size_t{32} << 20; size >= 64 << 10;) {
        try {
            held.emplace_back(context, size);
        } catch (const vnpu::Error& error) {
            if (error.status() != VNPU_ERROR_OUT_OF_DEVICE_MEMORY) {
                throw;
            }
            size /= 2;
        }
    }
    std::this_thread::sleep_for(3s);
}

template <typename... Arguments>
void launch_and_fail(vnpu_status expected, uint64_t limit_ns, const char* kernel,
                     Arguments... arguments) {
    const vnpu::Context context(vnpu::Device::at(0), {.time_limit_ns = limit_ns});
    const vnpu::Module module(context, runtime_test_kernels, runtime_test_kernels_size);
    const vnpu::Stream stream(context);
    stream.launch(module.kernel(kernel), {.grid = {2}}, arguments...);
    const vnpu_status status = vnpu_stream_synchronize(stream);
    if (status == expected) {
        return;
    }
    vnpu::check(status);
    throw std::runtime_error(fmt::format("the kernel \"{}\" succeeded", kernel));
}

void play(const std::vector<std::string>& words) {
    if (words.at(0) == "check") {
        Checker(words.at(1), words.at(2)).run();
    } else if (words[0] == "hog") {
        hog();
    } else if (words[0] == "fault") {
        launch_and_fail(VNPU_ERROR_FAULT, 0, "store", static_cast<uint32_t*>(nullptr), 1U);
    } else if (words[0] == "hang") {
        launch_and_fail(VNPU_ERROR_TIME_LIMIT, std::stoull(words.at(1)) * 1'000'000, "spin",
                        UINT64_MAX);
    } else {
        throw std::runtime_error("unknown role " + words[0]);
    }
}

}  // namespace

// An error of the runtime's becomes the exit status, for the soak's driver to judge.
int main(int argc, char** argv) {
    try {
        play({argv + 1, argv + argc});
        return 0;
    } catch (const vnpu::Error& error) {
        fmt::print(stderr, "{}\n", error.what());
        return error.status();
    } catch (const std::exception& error) {
        fmt::print(stderr, "{}\n", error.what());
        return 1;
    }
}
