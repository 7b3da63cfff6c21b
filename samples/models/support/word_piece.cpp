// SPDX-License-Identifier: MIT
#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <nlohmann/json.hpp>

#include "support/tokenizer.h"

namespace vnpu::samples {
namespace {

template <typename Visit>
void for_each_character(const icu::UnicodeString& text, Visit visit) {
    for (int32_t at = 0; at < text.length(); at = text.moveIndex32(at, 1)) {
        visit(text.char32At(at));
    }
}

bool is_ignored(UChar32 c) {
    const bool control = (U_GET_GC_MASK(c) & (U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK)) != 0;
    return c == 0xfffd || (control && c != '\t' && c != '\n' && c != '\r');
}

// The blocks of Han characters that BERT treats as words of their own.
bool is_ideograph(UChar32 c) {
    constexpr std::pair<UChar32, UChar32> blocks[] = {
        {0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},  {0x20000, 0x2a6df},
        {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf}, {0x2f800, 0x2fa1f}};
    return std::any_of(std::begin(blocks), std::end(blocks),
                       [&](const auto& block) { return c >= block.first && c <= block.second; });
}

bool is_punctuation(UChar32 c) {
    return c < 128 ? std::ispunct(c) != 0 : u_ispunct(c) != 0;
}

icu::UnicodeString without_accents(const icu::UnicodeString& text) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* nfd = icu::Normalizer2::getNFDInstance(status);
    if (nfd == nullptr) {
        throw std::runtime_error(std::string("ICU cannot normalise: ") + u_errorName(status));
    }
    icu::UnicodeString result;
    for_each_character(nfd->normalize(text, status), [&](UChar32 c) {
        if (u_charType(c) != U_NON_SPACING_MARK) {
            result += c;
        }
    });
    return result;
}

// One character at a time, so a final sigma gets no special form.
icu::UnicodeString in_lowercase(const icu::UnicodeString& text) {
    icu::UnicodeString result;
    for_each_character(
        text, [&](UChar32 c) { result += icu::UnicodeString(c).toLower(icu::Locale::getRoot()); });
    return result;
}

bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

}  // namespace

WordPiece::WordPiece(const nlohmann::json& file) : Tokenizer(file) {
    const nlohmann::json& normalizer = file.at("normalizer");
    if (normalizer.is_null() || normalizer.at("type") != "BertNormalizer" ||
        normalizer.at("clean_text") != true || normalizer.at("handle_chinese_chars") != true ||
        file.at("pre_tokenizer").at("type") != "BertPreTokenizer") {
        throw std::invalid_argument("this is not BERT's kind of tokeniser");
    }
    const nlohmann::json& model = file.at("model");
    const nlohmann::json& accents = normalizer.at("strip_accents");
    const nlohmann::json& truncation = file.at("truncation");
    lowercase_ = normalizer.at("lowercase");
    strip_accents_ = accents.is_null() ? lowercase_ : accents.get<bool>();
    continuation_ = model.at("continuing_subword_prefix");
    max_word_length_ = model.at("max_input_chars_per_word");
    max_tokens_ =
        truncation.is_null() ? 512 : std::max(truncation.at("max_length").get<size_t>(), size_t{2});
    unknown_ = model.at("vocab").at(model.at("unk_token").get<std::string>());
    first_ = model.at("vocab").at("[CLS]");
    last_ = model.at("vocab").at("[SEP]");
}

Tokens WordPiece::encode_sentence(std::string_view text) const {
    Tokens tokens = encode(text);
    tokens.resize(std::min(tokens.size(), max_tokens_ - 2));
    tokens.insert(tokens.begin(), first_);
    tokens.push_back(last_);
    return tokens;
}

void WordPiece::append(std::string_view text, Tokens& tokens) const {
    icu::UnicodeString clean;
    for_each_character(icu::UnicodeString::fromUTF8(text), [&](UChar32 c) {
        if (is_ideograph(c)) {
            clean.append(u' ').append(c).append(u' ');
        } else if (!is_ignored(c)) {
            clean += c;
        }
    });
    if (strip_accents_) {
        clean = without_accents(clean);
    }
    if (lowercase_) {
        clean = in_lowercase(clean);
    }

    std::string word;
    const auto end_word = [&] { append_word(std::exchange(word, {}), tokens); };
    for_each_character(clean, [&](UChar32 c) {
        if (u_isUWhiteSpace(c)) {
            end_word();
        } else if (is_punctuation(c)) {
            end_word();
            icu::UnicodeString(c).toUTF8String(word);
            end_word();
        } else {
            icu::UnicodeString(c).toUTF8String(word);
        }
    });
    end_word();
}

// Takes the longest known piece again and again. If any part has none, the whole word is unknown.
void WordPiece::append_word(const std::string& word, Tokens& tokens) const {
    const auto length =
        static_cast<size_t>(std::count_if(word.begin(), word.end(), starts_character));
    if (length > max_word_length_) {
        tokens.push_back(unknown_);
        return;
    }
    const size_t before = tokens.size();
    for (size_t start = 0, end = word.size(); start < word.size();) {
        const auto piece =
            vocabulary_.find((start > 0 ? continuation_ : "") + word.substr(start, end - start));
        if (piece != vocabulary_.end()) {
            tokens.push_back(piece->second);
            start = std::exchange(end, word.size());
        } else if (--end == start) {
            tokens.resize(before);
            tokens.push_back(unknown_);
            return;
        }
    }
}

}  // namespace vnpu::samples
