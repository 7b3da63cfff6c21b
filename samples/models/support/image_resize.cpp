// SPDX-License-Identifier: MIT
// Antialiased scaling, as the models saw it in training. The pixels are summed in fixed point,
// because an emulated CPU is slow at floating point, which rules out stb's resizer.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/image.h"

namespace vnpu::samples {
namespace {

constexpr int fraction_bits = 22;

// The source pixels that make one output pixel, along one axis.
struct Taps {
    size_t first;
    std::vector<int32_t> weights;
};

double weight_at(Filter filter, double distance) {
    if (filter == Filter::bilinear) {
        return std::max(0.0, 1 - distance);
    }
    if (distance < 1) {  // Catmull-Rom
        return (1.5 * distance - 2.5) * distance * distance + 1;
    }
    return distance < 2 ? ((2.5 - 0.5 * distance) * distance - 4) * distance + 2 : 0;
}

// For the central `kept` pixels of an axis that is scaled from `from` pixels to `to`.
std::vector<Taps> plan_axis(size_t from, size_t to, size_t kept, Filter filter) {
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double stretch = std::max(step, 1.0);
    const double reach = stretch * (filter == Filter::bilinear ? 1 : 2);
    const double margin = std::nearbyint(static_cast<double>(to - kept) / 2);

    std::vector<Taps> plan(kept);
    for (size_t i = 0; i < kept; ++i) {
        const double centre = (margin + static_cast<double>(i) + 0.5) * step;
        const auto first = static_cast<size_t>(std::max(0.0, std::floor(centre - reach)));
        const size_t end = std::min(from, static_cast<size_t>(std::ceil(centre + reach)));
        std::vector<double> weights;
        for (size_t at = first; at < end; ++at) {
            const double distance = std::abs(static_cast<double>(at) + 0.5 - centre);
            weights.push_back(weight_at(filter, distance / stretch));
        }
        const double scale =
            (1 << fraction_bits) / std::accumulate(weights.begin(), weights.end(), 0.0);
        plan[i].first = first;
        for (const double weight : weights) {
            plan[i].weights.push_back(static_cast<int32_t>(std::lround(weight * scale)));
        }
    }
    return plan;
}

// Transposes too, so that doing it twice scales both axes.
Image scale_rows(const Image& image, const std::vector<Taps>& plan) {
    Image result = {image.height, plan.size(), {}};
    result.pixels.resize(result.width * result.height);
    for (size_t y = 0; y < image.height; ++y) {
        for (size_t x = 0; x < plan.size(); ++x) {
            const auto* source = &image.pixels[y * image.width + plan[x].first];
            int32_t red = 0, green = 0, blue = 0;
            for (const int32_t weight : plan[x].weights) {
                red += weight * (*source)[0];
                green += weight * (*source)[1];
                blue += weight * (*source++)[2];
            }
            const auto level = [](int32_t sum) {
                const int32_t rounded = (sum + (1 << (fraction_bits - 1))) >> fraction_bits;
                return static_cast<uint8_t>(std::clamp(rounded, 0, 255));
            };
            result.pixels[x * result.width + y] = {level(red), level(green), level(blue)};
        }
    }
    return result;
}

}  // namespace

Image fit_square(const Image& image, size_t size, double crop, Filter filter) {
    const auto plan = [&](size_t extent) {
        size_t scaled = size;
        if (crop > 0) {
            const auto shorter =
                static_cast<size_t>(static_cast<double>(size) / std::min(crop, 1.0));
            scaled = extent * shorter / std::min(image.width, image.height);
        }
        return plan_axis(extent, scaled, size, filter);
    };
    return scale_rows(scale_rows(image, plan(image.width)), plan(image.height));
}

}  // namespace vnpu::samples
