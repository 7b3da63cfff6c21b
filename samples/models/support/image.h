// SPDX-License-Identifier: MIT
// From an image file to a classifier's input.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace vnpu::samples {

struct Image {
    size_t width = 0;
    size_t height = 0;
    std::vector<std::array<uint8_t, 3>> pixels;  // red, green and blue, row by row
};

// Reads a JPEG or PNG file as a viewer shows it: turned as its EXIF data says, and over white.
Image load_image(const std::string& path);

enum class Filter { bilinear, bicubic };

// Scales the image so that the central `crop` of its shorter side spans `size` pixels, and returns
// the central square of that size. With a crop of 0, stretches all of it instead.
Image fit_square(const Image& image, size_t size, double crop, Filter filter);

}  // namespace vnpu::samples
