// SPDX-License-Identifier: MIT
#include <libexif/exif-data.h>
#include <stb/stb_image.h>

#include <memory>
#include <stdexcept>

#include "support/files.h"
#include "support/image.h"

namespace vnpu::samples {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";
constexpr std::string_view jpeg_signature = "\xff\xd8";
constexpr size_t max_pixels = 1 << 27;

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

size_t big_endian(std::string_view bytes) {
    size_t value = 0;
    for (const char byte : bytes) {
        value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
}

// The EXIF block with the header that libexif wants, or nothing.
std::string find_exif(std::string_view file) {
    constexpr std::string_view header = "Exif\0\0"sv;
    if (file.starts_with(png_signature)) {
        for (size_t at = png_signature.size(); at + 8 <= file.size();) {
            const size_t size = big_endian(file.substr(at, 4));
            if (file.substr(at + 4, 4) == "eXIf") {
                return std::string(header).append(file.substr(at + 8, size));
            }
            at += 12 + size;
        }
        return {};
    }
    for (size_t at = jpeg_signature.size(); at + 4 <= file.size() && file[at] == '\xff';) {
        const size_t size = big_endian(file.substr(at + 2, 2));
        if (file[at + 1] == '\xe1' && file.substr(at + 4).starts_with(header)) {
            return std::string(file.substr(at + 4, size));
        }
        at += 2 + size;
    }
    return {};
}

// From 1, upright, to 8.
int exif_orientation(std::string_view file) {
    const std::string block = find_exif(file);
    const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
        exif_data_new_from_data(bytes_of(block), static_cast<unsigned>(block.size())),
        exif_data_unref);
    const ExifEntry* entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) {
        return 1;
    }
    const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

Image upright_over_white(const uint8_t* rgba, size_t width, size_t height, int orientation) {
    const bool transposed = orientation >= 5;
    const bool right_to_left = orientation == 2 || orientation == 3 || orientation >= 7;
    const bool bottom_to_top =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

    Image image = {transposed ? height : width, transposed ? width : height, {}};
    image.pixels.resize(width * height);
    for (size_t row = 0; row < height; ++row) {
        const size_t y = bottom_to_top ? height - 1 - row : row;
        for (size_t column = 0; column < width; ++column, rgba += 4) {
            const size_t x = right_to_left ? width - 1 - column : column;
            auto& pixel = image.pixels[transposed ? x * height + y : y * width + x];
            for (size_t channel = 0; channel < 3; ++channel) {
                pixel[channel] = 255 - ((255 - rgba[channel]) * rgba[3] + 127) / 255;
            }
        }
    }
    return image;
}

}  // namespace

Image load_image(const std::string& path) {
    const std::string file = read_file(path);
    if (!file.starts_with(png_signature) && !file.starts_with(jpeg_signature)) {
        throw std::runtime_error(path + " is neither a JPEG nor a PNG file");
    }
    const auto size = static_cast<int>(file.size());
    int width = 0, height = 0, channels = 0;
    if (stbi_info_from_memory(bytes_of(file), size, &width, &height, &channels) != 0 &&
        static_cast<size_t>(width) * height > max_pixels) {
        throw std::runtime_error(path + " has more than 134 million pixels");
    }
    const std::unique_ptr<uint8_t, void (*)(void*)> rgba(
        stbi_load_from_memory(bytes_of(file), size, &width, &height, &channels, 4),
        stbi_image_free);
    if (!rgba) {
        const char* reason = stbi_failure_reason();
        throw std::runtime_error(path + " cannot be decoded: " + (reason ? reason : "damaged"));
    }
    return upright_over_white(rgba.get(), width, height, exif_orientation(file));
}

}  // namespace vnpu::samples
