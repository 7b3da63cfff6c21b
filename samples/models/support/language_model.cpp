// SPDX-License-Identifier: MIT
#include "support/language_model.h"

#include <algorithm>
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
    length_ = 0;
    for (const CacheEntry& entry : cache_) {
        executable_.set_input(entry.input, entry.empty);
    }
}

void LanguageModel::reserve(size_t length) {
    if (length <= tokens_.size()) {
        return;
    }
    const size_t capacity = std::max<size_t>(2 * length, 1024);
    for (Buffer<int64_t>* row : {&tokens_, &positions_, &mask_}) {
        *row = Buffer<int64_t>(stream_.context(), capacity, VNPU_MEMORY_UNIFIED);
    }
    std::iota(positions_.data(), positions_.data() + capacity, 0);
    std::fill_n(mask_.data(), capacity, 1);
}

void LanguageModel::bind_step(size_t tokens) {
    const auto bind_row = [&](const char* name, const int64_t* row, size_t count) {
        executable_.bind_input(model_.find_input(name),
                               dense_tensor(row, {1, static_cast<int64_t>(count)}));
    };
    bind_row("input_ids", tokens_.data() + length_, tokens);
    bind_row("position_ids", positions_.data() + length_, tokens);
    bind_row("attention_mask", mask_.data(), length_ + tokens);
}

std::span<const float> LanguageModel::append(std::span<const int64_t> tokens) {
    reserve(length_ + tokens.size() + 1);
    std::copy(tokens.begin(), tokens.end(), tokens_.data() + length_);
    bind_step(tokens.size());
    executable_.run(stream_);
    length_ += tokens.size();

    // While the device works, the guest plans the likeliest next step: one more token.
    for (const CacheEntry& entry : cache_) {
        executable_.bind_input(entry.input, executable_.output(entry.output));
    }
    bind_step(1);
    executable_.prepare();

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
