// SPDX-License-Identifier: MIT
#include <unicode/regex.h>
#include <unicode/uchar.h>

#include <array>
#include <nlohmann/json.hpp>

#include "support/tokenizer.h"

namespace vnpu::samples {
namespace {

// The vocabulary spells each byte as a visible character: itself, or else the next from U+0100.
const std::array<std::string, 256>& byte_spellings() {
    static const auto spellings = [] {
        std::array<std::string, 256> result;
        UChar32 substitute = 0x100;
        for (UChar32 byte = 0; byte < 256; ++byte) {
            const bool visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
            icu::UnicodeString(visible ? byte : substitute++).toUTF8String(result[byte]);
        }
        return result;
    }();
    return spellings;
}

template <typename Visit>
void for_each_match(const char16_t* pattern, const icu::UnicodeString& text, Visit visit) {
    UErrorCode status = U_ZERO_ERROR;
    icu::RegexMatcher matcher(pattern, text, 0, status);
    while (matcher.find(status)) {
        visit(matcher.group(status));
    }
    if (U_FAILURE(status)) {
        throw std::runtime_error(std::string("cannot split the text: ") + u_errorName(status));
    }
}

}  // namespace

BytePair::BytePair(const nlohmann::json& file) : Tokenizer(file) {
    const nlohmann::json& splitter = file.at("pre_tokenizer");
    nlohmann::json steps = splitter.value("pretokenizers", nlohmann::json::array({splitter}));
    if (steps.size() == 2 && steps[0].at("type") == "Digits" && steps[0].at("individual_digits")) {
        split_digits_ = true;
        steps.erase(0);
    }
    if (!file.at("normalizer").is_null() || steps.size() != 1 ||
        steps[0].at("type") != "ByteLevel" || steps[0].at("add_prefix_space") ||
        !steps[0].value("use_regex", true) || file.at("model").value("ignore_merges", false)) {
        throw std::invalid_argument("this is not GPT-2's kind of tokeniser");
    }

    for (const nlohmann::json& merge : file.at("model").at("merges")) {
        merge_ranks_.emplace(merge.is_string() ? merge.get<std::string>()
                                               : merge.at(0).get<std::string>() + ' ' +
                                                     merge.at(1).get<std::string>(),
                             merge_ranks_.size());
    }
    for (const auto& [spelling, token] : vocabulary_) {
        spellings_.emplace(token, spelling);
    }
}

void BytePair::append(std::string_view text, Tokens& tokens) const {
    constexpr auto words =
        uR"('(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    const auto split_words = [&](const icu::UnicodeString& part) {
        for_each_match(words, part, [&](const icu::UnicodeString& word) {
            std::string bytes;
            append_word(word.toUTF8String(bytes), tokens);
        });
    };
    if (split_digits_) {
        for_each_match(uR"(\p{N}|\P{N}+)", icu::UnicodeString::fromUTF8(text), split_words);
    } else {
        split_words(icu::UnicodeString::fromUTF8(text));
    }
}

void BytePair::append_word(std::string_view word, Tokens& tokens) const {
    std::vector<std::string> pieces;
    for (const char byte : word) {
        // A vocabulary may lack bytes that its training text did not have; they are dropped.
        const std::string& spelling = byte_spellings()[static_cast<uint8_t>(byte)];
        if (vocabulary_.contains(spelling)) {
            pieces.push_back(spelling);
        }
    }

    const auto rank_at = [&](size_t left) {
        const auto merge = left + 1 < pieces.size()
                               ? merge_ranks_.find(pieces[left] + ' ' + pieces[left + 1])
                               : merge_ranks_.end();
        return merge == merge_ranks_.end() ? SIZE_MAX : merge->second;
    };
    std::vector<size_t> ranks(pieces.size());  // of merging each piece with the next
    for (size_t i = 0; i < ranks.size(); ++i) {
        ranks[i] = rank_at(i);
    }
    while (pieces.size() > 1) {
        const auto left = std::min_element(ranks.begin(), ranks.end()) - ranks.begin();
        if (ranks[left] == SIZE_MAX) {
            break;
        }
        pieces[left] += pieces[left + 1];
        pieces.erase(pieces.begin() + left + 1);
        ranks.erase(ranks.begin() + left + 1);
        ranks[left] = rank_at(left);
        if (left > 0) {
            ranks[left - 1] = rank_at(left - 1);
        }
    }

    for (const std::string& piece : pieces) {
        const auto token = vocabulary_.find(piece);
        if (token == vocabulary_.end()) {
            throw std::runtime_error("the tokeniser merges \"" + piece +
                                     "\", but has no such token");
        }
        tokens.push_back(token->second);
    }
}

std::string BytePair::decode(int64_t token) const {
    for (const auto& [text, added] : added_tokens_) {
        if (added == token) {
            return text;
        }
    }
    const auto found = spellings_.find(token);
    std::string_view rest = found == spellings_.end() ? std::string_view() : found->second;
    const auto& spellings = byte_spellings();
    std::string bytes;
    while (!rest.empty()) {
        const auto match = std::find_if(spellings.begin(), spellings.end(),
                                        [&](const std::string& s) { return rest.starts_with(s); });
        if (match == spellings.end()) {
            return bytes.append(rest);
        }
        bytes += static_cast<char>(match - spellings.begin());
        rest.remove_prefix(match->size());
    }
    return bytes;
}

}  // namespace vnpu::samples
