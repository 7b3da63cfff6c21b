// SPDX-License-Identifier: MIT
#include "support/tokenizer.h"

#include <unicode/ustring.h>

#include "support/json_file.h"

namespace vnpu::samples {

Tokenizer::Tokenizer(const nlohmann::json& file) : vocabulary_(file.at("model").at("vocab")) {
    for (const nlohmann::json& token : file.at("added_tokens")) {
        added_tokens_[token.at("content")] = token.at("id");
    }
    added_tokens_.erase("");
}

Tokens Tokenizer::encode(std::string_view text) const {
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(nullptr, 0, nullptr, text.data(), static_cast<int32_t>(text.size()), &status);
    if (status == U_INVALID_CHAR_FOUND) {
        throw std::runtime_error("the text is not valid UTF-8");
    }

    Tokens tokens;
    size_t start = 0;
    for (size_t at = 0; at < text.size();) {
        // In reverse order, a token comes before any that is a prefix of it.
        const auto added = std::find_if(
            added_tokens_.rbegin(), added_tokens_.rend(),
            [&](const auto& token) { return text.substr(at).starts_with(token.first); });
        if (added == added_tokens_.rend()) {
            ++at;
            continue;
        }
        append(text.substr(start, at - start), tokens);
        tokens.push_back(added->second);
        start = at += added->first.size();
    }
    append(text.substr(start), tokens);
    return tokens;
}

template <typename Kind>
Kind load_tokenizer(const std::string& path) {
    try {
        return from_json_file(path, [](const nlohmann::json& file) { return Kind(file); });
    } catch (const std::invalid_argument& error) {
        throw std::runtime_error(path + ": " + error.what());
    }
}

template WordPiece load_tokenizer(const std::string& path);
template BytePair load_tokenizer(const std::string& path);

}  // namespace vnpu::samples
