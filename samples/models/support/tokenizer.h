// SPDX-License-Identifier: MIT
// Tokenisers that Hugging Face's tokenizer.json describes. Text is UTF-8.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace vnpu::samples {

using Tokens = std::vector<int64_t>;

class Tokenizer {
public:
    virtual ~Tokenizer() = default;

    // Throws if the text is not UTF-8.
    Tokens encode(std::string_view text) const;

protected:
    explicit Tokenizer(const nlohmann::json& file);

    // Encodes text that holds none of the added tokens.
    virtual void append(std::string_view text, Tokens& tokens) const = 0;

    std::unordered_map<std::string, int64_t> vocabulary_;
    std::map<std::string, int64_t> added_tokens_;  // such as "[SEP]"
};

// BERT's.
class WordPiece : public Tokenizer {
public:
    explicit WordPiece(const nlohmann::json& file);

    // Between [CLS] and [SEP], cut to the length that the model was trained for.
    Tokens encode_sentence(std::string_view text) const;

private:
    void append(std::string_view text, Tokens& tokens) const override;
    void append_word(const std::string& word, Tokens& tokens) const;

    bool lowercase_;
    bool strip_accents_;
    std::string continuation_;
    size_t max_word_length_;
    size_t max_tokens_;
    int64_t unknown_;
    int64_t first_;
    int64_t last_;
};

// GPT-2's byte-level byte-pair encoding.
class BytePair : public Tokenizer {
public:
    explicit BytePair(const nlohmann::json& file);

    // A token's bytes, which may be part of a character.
    std::string decode(int64_t token) const;

private:
    void append(std::string_view text, Tokens& tokens) const override;
    void append_word(std::string_view word, Tokens& tokens) const;

    bool split_digits_ = false;
    std::unordered_map<std::string, size_t> merge_ranks_;  // by "left right"
    std::unordered_map<int64_t, std::string> spellings_;
};

// Defined for WordPiece and BytePair. Throws if the file describes another kind.
template <typename Kind>
Kind load_tokenizer(const std::string& path);

}  // namespace vnpu::samples
