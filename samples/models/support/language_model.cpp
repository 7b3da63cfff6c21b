// SPDX-License-Identifier: MIT
#include "support/language_model.h"

#include <numeric>

namespace vnpu::samples {

LanguageModel::LanguageModel(const std::string& path, vnpu_context context,
                             vnpu_model_options options)
    : model_(path, options), stream_(context), executable_(model_, context) {
    constexpr std::string_view past = "past_key_values";
    for (const vnpu_value_info& input : model_.inputs()) {
        const std::string name = input.name;
        if (!name.starts_with(past)) {
            continue;
        }
        // The shape is [batch, heads, tokens, head size].
        const std::vector<int64_t> shape = {1, input.shape[1], 0, input.shape[3]};
        cache_.push_back({model_.find_input(name),
                          model_.find_output("present" + name.substr(past.size())),
                          dense_tensor(nullptr, input.type, shape)});
    }
    if (cache_.empty()) {
        throw std::runtime_error(path + " has no past_key_values inputs");
    }
    clear();
}

void LanguageModel::clear() {
    mask_.clear();
    for (const CacheEntry& entry : cache_) {
        executable_.set_input(entry.input, entry.empty);
    }
}

std::span<const float> LanguageModel::append(std::span<const int64_t> tokens) {
    std::vector<int64_t> positions(tokens.size());
    std::iota(positions.begin(), positions.end(), static_cast<int64_t>(length()));
    mask_.resize(length() + tokens.size(), 1);

    const auto set_row = [&](const char* name, std::span<const int64_t> row) {
        executable_.set_input(model_.find_input(name), row.data(), {1, std::ssize(row)});
    };
    set_row("input_ids", tokens);
    set_row("attention_mask", mask_);
    set_row("position_ids", positions);
    executable_.run(stream_);

    // The guest does this while the device works.
    for (const CacheEntry& entry : cache_) {
        executable_.bind_input(entry.input, executable_.output(entry.output));
    }

    const uint32_t index = model_.find_output("logits");
    const vnpu_tensor output = executable_.output(index);
    if (output.type != VNPU_TYPE_F32 || output.rank != 3 ||
        output.shape[1] * output.shape[2] == 0) {
        throw std::runtime_error("the model's logits are not float32[1,tokens,vocabulary]");
    }
    logits_.resize(output.shape[1] * output.shape[2]);
    executable_.read_output(index, logits_.data(), logits_.size() * sizeof(float));
    return std::span(logits_).last(output.shape[2]);
}

}  // namespace vnpu::samples
