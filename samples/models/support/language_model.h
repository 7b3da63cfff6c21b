// SPDX-License-Identifier: MIT
// A decoder whose KV cache stays on the device.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <vnpu/graph.hpp>

namespace vnpu::samples {

// The model's inputs are input_ids, attention_mask, position_ids and past_key_values.*, and its
// outputs are logits and present.*.
class LanguageModel {
public:
    LanguageModel(const std::string& path, vnpu_context context, vnpu_model_options options = {});

    // Adds at least one token to the text. Returns the logits of the token after them, which are
    // valid until the next call.
    std::span<const float> append(std::span<const int64_t> tokens);

    // Starts a new text.
    void clear();

    size_t length() const { return length_; }

private:
    struct CacheEntry {
        uint32_t input;
        uint32_t output;
        vnpu_tensor empty;
    };

    void reserve(size_t length);
    void bind_step(size_t tokens);

    Model model_;
    Stream stream_;
    // In memory that both sides reach, with an element for each position in the text.
    Buffer<int64_t> tokens_;
    Buffer<int64_t> positions_;
    Buffer<int64_t> mask_;
    Executable executable_;
    std::vector<CacheEntry> cache_;
    size_t length_ = 0;
    std::vector<float> logits_;
};

}  // namespace vnpu::samples
