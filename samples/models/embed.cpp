// SPDX-License-Identifier: MIT
// Ranks sentences by how close their meaning is to a query's, with a BERT encoder on the NPU.
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include <vnpu/graph.hpp>

#include "support/command_line.h"
#include "support/files.h"
#include "support/ranking.h"
#include "support/tokenizer.h"

namespace vnpu::samples {
namespace {

using Embedding = std::vector<float>;  // of length 1

struct Options {
    std::string folder;
    std::string query;
    std::vector<std::string> sentences;
};

float dot(const Embedding& a, const Embedding& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f);
}

// The direction of the mean of the tokens' states.
Embedding pool(std::span<const float> states, size_t width) {
    Embedding sum(width);
    for (size_t i = 0; i < states.size(); ++i) {
        sum[i % width] += states[i];
    }
    const float length = std::max(std::sqrt(dot(sum, sum)), 1e-12f);
    for (float& value : sum) {
        value /= length;
    }
    return sum;
}

class Encoder {
public:
    explicit Encoder(const std::string& path) : model_(path) {}

    void embed(std::span<const Tokens> batch, std::vector<Embedding>& embeddings) const {
        size_t length = 0;
        for (const Tokens& sentence : batch) {
            length = std::max(length, sentence.size());
        }
        Tokens tokens(batch.size() * length), mask(tokens.size()), segments(tokens.size());
        for (size_t row = 0; row < batch.size(); ++row) {
            std::copy(batch[row].begin(), batch[row].end(), &tokens[row * length]);
            std::fill_n(&mask[row * length], batch[row].size(), 1);
        }

        const std::vector shape = {static_cast<int64_t>(batch.size()),
                                   static_cast<int64_t>(length)};
        executable_.set_input(model_.find_input("input_ids"), tokens.data(), shape);
        executable_.set_input(model_.find_input("attention_mask"), mask.data(), shape);
        executable_.set_input(model_.find_input("token_type_ids"), segments.data(), shape);
        executable_.run(stream_);
        const HostTensor output = executable_.read_output(model_.find_output("last_hidden_state"));

        const std::span<const float> states = output.elements<float>();
        const size_t width = states.size() / tokens.size();
        for (size_t row = 0; row < batch.size(); ++row) {
            embeddings.push_back(
                pool(states.subspan(row * length * width, batch[row].size() * width), width));
        }
    }

private:
    Model model_;
    Context context_ = Context::get_default();
    Stream stream_{context_};
    Executable executable_{model_, context_};
};

void rank(const Options& options) {
    const auto tokenizer = load_tokenizer<WordPiece>(model_file(options.folder, "tokenizer.json"));
    std::vector<Tokens> texts = {tokenizer.encode_sentence(options.query)};
    for (const std::string& sentence : options.sentences) {
        texts.push_back(tokenizer.encode_sentence(sentence));
    }

    constexpr size_t batch = 32;
    const Encoder encoder(model_file(options.folder, "model.onnx"));
    std::vector<Embedding> embeddings;
    for (size_t first = 0; first < texts.size(); first += batch) {
        encoder.embed({&texts[first], std::min(batch, texts.size() - first)}, embeddings);
    }

    std::vector<float> similarities(options.sentences.size());
    for (size_t i = 0; i < similarities.size(); ++i) {
        similarities[i] = dot(embeddings[0], embeddings[i + 1]);
    }
    for (const size_t index : largest(similarities, similarities.size())) {
        fmt::print("{:7.4f}  {}\n", similarities[index], options.sentences[index]);
    }
}

}  // namespace
}  // namespace vnpu::samples

int main(int argc, char** argv) {
    using namespace vnpu::samples;
    Options options;
    CommandLine line("vnpu-embed", "Ranks sentences by cosine similarity to a query, on the NPU.");
    line.add("model", options.folder, "A folder from scripts/fetch-model, such as minilm's");
    line.add("query", options.query, "What to look for");
    line.add("sentences", options.sentences, "What to rank");
    return line.run(argc, argv, [&] { rank(options); });
}
