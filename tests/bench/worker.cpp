// SPDX-License-Identifier: MIT
// The guest's side of `make bench`. It answers each line of JSON with one, and sleeps in between.
//
//   {"do": "describe"}
//   {"do": "load", "model": PATH, "bf16": BOOL, "inputs": {NAME: NPY}}
//   {"do": "load", "model": PATH, "prompt": [TOKEN...], "steps": N}
//   {"do": "run", "count": N}    gives the seconds of each inference, or of each decoding step
//   {"do": "save", "file": NPY}  writes the first output, or the decoded tokens
//
// A load may name a "device" and a "priority", and a run the seconds to "pause" before each count.
// What is loaded with "beside" runs in another thread from "start" to "stop", which gives seconds.
#include <atomic>
#include <cstring>
#include <future>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include <vnpu/graph.hpp>

#include "support/language_model.h"
#include "support/ranking.h"
#include "support/stopwatch.h"

namespace vnpu::bench {
namespace {

using nlohmann::json;
using samples::Stopwatch;

class Workload {
public:
    virtual ~Workload() = default;
    virtual void run(std::vector<double>& seconds) = 0;
    virtual vnpu_tensor result() const = 0;
};

// One inference starts with its inputs in host memory and ends with its outputs there. That memory
// is pinned, as in any program that feeds an accelerator, so that the copy engine can reach it.
class Inference : public Workload {
public:
    Inference(const json& request, const Context& context, json& reply)
        : stream_(context, request.value("priority", VNPU_STREAM_PRIORITY_NORMAL)) {
        const Stopwatch loading;
        const Model model(request.at("model"),
                          {.precision = request.at("bf16") ? VNPU_TYPE_BF16 : VNPU_TYPE_NONE});
        executable_ = Executable(model, context);
        reply["load_seconds"] = loading.seconds();

        for (const auto& [name, file] : request.at("inputs").items()) {
            const HostTensor values = HostTensor::load(file);
            const Input& input = inputs_.emplace_back(Input{
                {context, values.size_bytes(), VNPU_MEMORY_HOST}, {context, values.size_bytes()}});
            std::memcpy(input.host.data(), values.data(), values.size_bytes());
            executable_.bind_input(
                model.find_input(name),
                dense_tensor(input.device.data(), values.type(), values.shape()));
            stream_.copy(input.device.data(), input.host.data(), input.host.size());
        }

        executable_.run(stream_);
        for (uint32_t index = 0; index < model.outputs().size(); ++index) {
            outputs_.emplace_back(context, executable_.read_output(index).size_bytes(),
                                  VNPU_MEMORY_HOST);
        }
        const vnpu_executable_statistics memory = executable_.statistics();
        reply["device_bytes"] =
            memory.weight_bytes + memory.activation_bytes + memory.input_output_bytes;
    }

    void run(std::vector<double>& seconds) override {
        const Stopwatch stopwatch;
        for (const Input& input : inputs_) {
            stream_.copy(input.device.data(), input.host.data(), input.host.size());
        }
        executable_.run(stream_);
        for (uint32_t index = 0; index < outputs_.size(); ++index) {
            stream_.copy(outputs_[index].data(), executable_.output(index).data,
                         outputs_[index].size());
        }
        stream_.synchronize();
        seconds.push_back(stopwatch.seconds());
    }

    vnpu_tensor result() const override {
        vnpu_tensor tensor = executable_.output(0);
        tensor.data = outputs_.at(0).data();
        return tensor;
    }

private:
    struct Input {
        Buffer<> host;
        Buffer<> device;
    };

    Stream stream_;
    std::vector<Input> inputs_;
    std::vector<Buffer<>> outputs_;
    Executable executable_;
};

// Greedy decoding. A step includes reading the logits and choosing the token.
class Decoding : public Workload {
public:
    Decoding(const json& request, const Context& context)
        : model_(request.at("model"), context),
          prompt_(request.at("prompt").get<std::vector<int64_t>>()),
          steps_(request.at("steps")) {}

    void run(std::vector<double>& seconds) override {
        model_.clear();
        tokens_ = {next(prompt_)};
        for (int step = 0; step < steps_; ++step) {
            const Stopwatch stopwatch;
            tokens_.push_back(next({&tokens_.back(), 1}));
            seconds.push_back(stopwatch.seconds());
        }
    }

    vnpu_tensor result() const override {
        return dense_tensor(tokens_.data(), {std::ssize(tokens_)});
    }

private:
    int64_t next(std::span<const int64_t> tokens) {
        return static_cast<int64_t>(samples::largest(model_.append(tokens), 1)[0]);
    }

    samples::LanguageModel model_;
    std::vector<int64_t> prompt_;
    int steps_;
    std::vector<int64_t> tokens_;
};

class Worker {
public:
    json answer(const json& request) {
        const std::string action = request.at("do");
        json reply = json::object();
        if (action == "describe") {
            const vnpu_device_properties device = Device::at(0).properties();
            reply = {{"name", device.name},
                     {"generation", device.generation},
                     {"tiles", device.tile_count}};
        } else if (action == "load" && !background_.valid()) {
            load(request, reply);
        } else if (action == "run" && main_.workload) {
            const std::chrono::duration<double> pause(request.value("pause", 0.0));
            std::vector<double> seconds;
            for (int count = request.at("count"); count > 0; --count) {
                std::this_thread::sleep_for(pause);
                main_.workload->run(seconds);
            }
            reply["seconds"] = seconds;
        } else if (action == "save" && main_.workload) {
            const vnpu_tensor result = main_.workload->result();
            check(vnpu_tensor_save(request.at("file").get<std::string>().c_str(), &result));
        } else if (action == "start" && beside_.workload && !background_.valid()) {
            stopping_ = false;
            background_ = std::async(std::launch::async, &Worker::run_beside, this);
        } else if (action == "stop" && background_.valid()) {
            stopping_ = true;
            reply["seconds"] = background_.get();
        } else {
            throw std::runtime_error("cannot " + action + " now");
        }
        return reply;
    }

    ~Worker() { stopping_ = true; }

private:
    struct Slot {
        Context context;
        std::unique_ptr<Workload> workload;
    };

    // In a new context, so that one workload's fault does not fail the next.
    void load(const json& request, json& reply) {
        Slot& slot = request.value("beside", false) ? beside_ : main_;
        slot.workload.reset();
        slot.context = Context(Device::at(request.value("device", 0)));
        if (request.contains("prompt")) {
            slot.workload = std::make_unique<Decoding>(request, slot.context);
        } else {
            slot.workload = std::make_unique<Inference>(request, slot.context, reply);
        }
    }

    std::vector<double> run_beside() const {
        std::vector<double> seconds;
        while (!stopping_) {
            beside_.workload->run(seconds);
        }
        return seconds;
    }

    Slot main_;
    Slot beside_;
    std::atomic<bool> stopping_ = false;
    std::future<std::vector<double>> background_;
};

}  // namespace
}  // namespace vnpu::bench

int main() {
    using nlohmann::json;
    vnpu::bench::Worker worker;
    for (std::string line; std::getline(std::cin, line);) {
        json reply;
        try {
            reply = worker.answer(json::parse(line));
        } catch (const std::exception& error) {
            reply = {{"error", error.what()}};
        }
        std::cout << reply.dump(-1, ' ', false, json::error_handler_t::replace) << '\n'
                  << std::flush;
    }
}
