// SPDX-License-Identifier: MIT
// Continues a prompt, or answers it, with a language model on the NPU.
#include <cmath>
#include <random>

#include <fmt/core.h>

#include "support/command_line.h"
#include "support/json_file.h"
#include "support/language_model.h"
#include "support/ranking.h"
#include "support/stopwatch.h"
#include "support/tokenizer.h"

namespace vnpu::samples {
namespace {

struct Options {
    std::string folder;
    std::string prompt;
    int tokens = 64;
    float temperature = 0;
    int seed = 0;
    bool raw = false;
    bool ids = false;
};

struct Generator {
    size_t context;
    int64_t end_token;
    std::string prefix;  // a chat model's prompt goes between these two
    std::string suffix;
};

int64_t choose(std::span<const float> logits, float temperature, std::mt19937& random) {
    constexpr size_t candidates = 40;
    const std::vector<size_t> best = largest(logits, temperature > 0 ? candidates : 1);
    std::vector<double> weights(best.size(), 1);
    for (size_t i = 1; i < best.size(); ++i) {
        weights[i] = std::exp((logits[best[i]] - logits[best[0]]) / temperature);
    }
    std::discrete_distribution<size_t> distribution(weights.begin(), weights.end());
    return static_cast<int64_t>(best[distribution(random)]);
}

void print_now(std::string_view bytes) {
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
    std::fflush(stdout);
}

void generate(const Options& options) {
    const Generator generator = from_json_file(
        model_file(options.folder, "generator.json"), [](const nlohmann::json& file) {
            return Generator{file.at("context"), file.at("end_token"), file.at("prefix"),
                             file.at("suffix")};
        });
    const auto tokenizer = load_tokenizer<BytePair>(model_file(options.folder, "tokenizer.json"));
    const bool chat = !options.raw && !generator.prefix.empty();
    Tokens prompt = tokenizer.encode(chat ? generator.prefix + options.prompt + generator.suffix
                                          : options.prompt);
    if (prompt.empty()) {
        prompt = {generator.end_token};  // which also stands before a text
    }
    if (prompt.size() > generator.context) {
        throw std::runtime_error(
            fmt::format("the prompt has {} tokens, but the model reads only {}", prompt.size(),
                        generator.context));
    }

    LanguageModel model(model_file(options.folder, "model.onnx"), Context::get_default());
    std::mt19937 random(options.seed);
    print_now(chat || options.ids ? "" : options.prompt);

    const Stopwatch reading;
    int64_t token = choose(model.append(prompt), options.temperature, random);
    const double prompt_seconds = reading.seconds();

    const Stopwatch decoding;
    int steps = 0;
    while (token != generator.end_token) {
        print_now(options.ids ? fmt::format("{} ", token) : tokenizer.decode(token));
        if (steps + 1 == options.tokens || model.length() == generator.context) {
            break;
        }
        token = choose(model.append({&token, 1}), options.temperature, random);
        ++steps;
    }
    print_now("\n");

    if (model.length() == generator.context) {
        fmt::print(stderr, "the model's context of {} tokens is full\n", generator.context);
    }
    fmt::print(stderr, "prompt: {} tokens in {:.2f} s\n", prompt.size(), prompt_seconds);
    if (steps > 0) {
        fmt::print(stderr, "decoding: {:.1f} tokens per second\n", steps / decoding.seconds());
    }
}

}  // namespace
}  // namespace vnpu::samples

int main(int argc, char** argv) {
    using namespace vnpu::samples;
    Options options;
    CommandLine line("vnpu-generate", "Continues or answers a prompt, on the NPU.");
    line.add("model", options.folder, "A folder from scripts/fetch-model, such as gpt2's");
    line.add("prompt", options.prompt, "The text to continue, or for a chat model to answer");
    line.add("-n,--tokens", options.tokens, 1, 1 << 20, "The most tokens to write");
    line.add("--temperature", options.temperature, "Above 0, sample from the 40 likeliest tokens");
    line.add("--seed", options.seed, 0, INT32_MAX, "The seed for sampling");
    line.add("--raw", options.raw, "Leave out a chat model's template");
    line.add("--ids", options.ids, "Print the tokens' numbers instead of their text");
    return line.run(argc, argv, [&] { generate(options); });
}
