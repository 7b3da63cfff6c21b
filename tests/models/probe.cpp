// SPDX-License-Identifier: MIT
// Shows the tests what the samples make of text and images, with no device.
#include <iostream>
#include <nlohmann/json.hpp>

#include "support/command_line.h"
#include "support/image.h"
#include "support/tokenizer.h"

using namespace vnpu::samples;

namespace {

void print_ppm(const Image& image) {
    std::cout << "P6 " << image.width << ' ' << image.height << " 255\n";
    std::cout.write(reinterpret_cast<const char*>(image.pixels.data()),
                    std::ssize(image.pixels) * 3);
}

// Reads one JSON string a line, and prints what `convert` makes of each.
template <typename Convert>
void for_each_text(Convert convert) {
    for (std::string line; std::getline(std::cin, line);) {
        std::cout << nlohmann::json(convert(nlohmann::json::parse(line).get<std::string>()))
                  << '\n';
    }
}

void print_byte_pairs(const BytePair& tokenizer) {
    for_each_text([&](const std::string& text) {
        const Tokens tokens = tokenizer.encode(text);
        std::string decoded;
        for (const int64_t token : tokens) {
            decoded += tokenizer.decode(token);
        }
        return std::pair(tokens, std::vector<uint8_t>(decoded.begin(), decoded.end()));
    });
}

}  // namespace

int main(int argc, char** argv) {
    std::string action, path;
    int size = 0;
    float crop = 0;
    bool bicubic = false;
    CommandLine line("vnpu-sample-probe", "Runs the samples' tokenisers and image loader.");
    line.add("action", action, "word-piece, byte-pair or image");
    line.add("file", path, "The tokenizer.json or the image");
    line.add("--size", size, 1, 4096, "Scale the image to this square");
    line.add("--crop", crop, "The central share to keep");
    line.add("--bicubic", bicubic, "Instead of bilinear");
    return line.run(argc, argv, [&] {
        if (action == "word-piece") {
            const auto tokenizer = load_tokenizer<WordPiece>(path);
            for_each_text([&](const std::string& text) { return tokenizer.encode_sentence(text); });
        } else if (action == "byte-pair") {
            print_byte_pairs(load_tokenizer<BytePair>(path));
        } else {
            const Image image = load_image(path);
            const Filter filter = bicubic ? Filter::bicubic : Filter::bilinear;
            print_ppm(size > 0 ? fit_square(image, size, crop, filter) : image);
        }
    });
}
