// SPDX-License-Identifier: MIT
#include "qemu-device/datapath/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <vnpu/hw/tensor_formats.h>

namespace vnpu::datapath::test {
namespace {

struct FloatLayout {
    int fraction_bits;
    int bias;
};

FloatLayout layout_of(uint32_t format) {
    switch (format) {
    case VNPU_FORMAT_F16:
        return {10, 15};
    case VNPU_FORMAT_BF16:
        return {7, 127};
    case VNPU_FORMAT_F8E4M3FN:
        return {3, 7};
    case VNPU_FORMAT_F32:
        return {23, 127};
    default:
        return {52, 1023};
    }
}

int exponent_of(Number value, FloatLayout layout) {
    return std::max(value == 0 ? INT32_MIN : std::ilogb(value), 1 - layout.bias);
}

bool is_signed(uint32_t format) {
    return format == VNPU_FORMAT_I8 || format == VNPU_FORMAT_I16 || format == VNPU_FORMAT_I32 ||
           format == VNPU_FORMAT_I64;
}

Number from_bits(uint64_t bits, uint32_t format) {
    const uint32_t unused = 64 - 8 * vnpu_format_size(format);
    if (is_signed(format)) {
        return static_cast<int64_t>(bits << unused) >> unused;
    }
    return bits << unused >> unused;
}

}  // namespace

bool is_float(uint32_t format) {
    return (format >= VNPU_FORMAT_F32 && format <= VNPU_FORMAT_F64) ||
           format == VNPU_FORMAT_F8E4M3FN;
}

bool is_byte(uint32_t format) {
    return format == VNPU_FORMAT_I8 || format == VNPU_FORMAT_U8;
}

uint64_t wrap(Number integer) {
    return integer < 0 ? static_cast<int64_t>(integer) : static_cast<uint64_t>(integer);
}

Number spacing(Number value, uint32_t format) {
    if (!is_float(format) || !std::isfinite(value)) {
        return 0;
    }
    const FloatLayout layout = layout_of(format);
    return std::ldexp(1.0L, exponent_of(value, layout) - layout.fraction_bits);
}

Number convert(Number value, bool from_float, uint32_t format) {
    if (format == VNPU_FORMAT_BOOL) {
        return value != 0;
    }
    if (is_float(format)) {
        if (format == VNPU_FORMAT_F8E4M3FN && std::abs(value) >= 248) {
            return std::clamp<Number>(std::rint(value / 32) * 32, -448, 448);
        }
        if (!std::isfinite(value)) {
            return value;
        }
        const Number step = spacing(value, format);
        const Number rounded = std::rint(value / step) * step;
        const bool overflows = std::abs(rounded) >= std::ldexp(2.0L, layout_of(format).bias);
        return overflows ? value * INFINITY : rounded;
    }
    if (from_float) {
        const Number highest = format == VNPU_FORMAT_U64 ? Number{UINT64_MAX} : Number{INT64_MAX};
        value = std::isnan(value) ? 0 : std::clamp(std::trunc(value), Number{INT64_MIN}, highest);
    }
    return from_bits(wrap(value), format);
}

Number decode(const std::byte* element, uint32_t format) {
    uint64_t bits = 0;
    std::memcpy(&bits, element, vnpu_format_size(format));
    switch (format) {
    case VNPU_FORMAT_BOOL:
        return bits != 0;
    case VNPU_FORMAT_F64:
        return std::bit_cast<double>(bits);
    case VNPU_FORMAT_F32:
        return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case VNPU_FORMAT_BF16:
        return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case VNPU_FORMAT_F16: {
        const int exponent = static_cast<int>(bits >> 10 & 31);
        const double fraction = static_cast<double>(bits & 1023) + (exponent > 0 ? 1024 : 0);
        const double special = (bits & 1023) != 0 ? NAN : INFINITY;
        const double size =
            exponent == 31 ? special : std::ldexp(fraction, std::max(exponent, 1) - 25);
        return bits >> 15 ? -size : size;
    }
    case VNPU_FORMAT_F8E4M3FN: {
        const int exponent = static_cast<int>(bits >> 3 & 15);
        const double fraction = static_cast<double>(bits & 7) + (exponent > 0 ? 8 : 0);
        const double size =
            (bits & 127) == 127 ? NAN : std::ldexp(fraction, std::max(exponent, 1) - 10);
        return bits >> 7 ? -size : size;
    }
    default:
        return from_bits(bits, format);
    }
}

void encode(std::byte* element, uint32_t format, Number value) {
    value = convert(value, true, format);
    uint64_t bits = 0;
    if (format == VNPU_FORMAT_F64) {
        bits = std::bit_cast<uint64_t>(static_cast<double>(value));
    } else if (format == VNPU_FORMAT_F32 || format == VNPU_FORMAT_BF16) {
        bits = std::bit_cast<uint32_t>(static_cast<float>(value));
        bits >>= format == VNPU_FORMAT_BF16 ? 16 : 0;
    } else if (format == VNPU_FORMAT_F16) {
        bits = std::isnan(value) ? 0x7e00 : 0x7c00;
        if (std::isfinite(value)) {
            // The leading one of a normal number carries into the exponent.
            bits = (exponent_of(value, layout_of(format)) + 14) * uint64_t{1024} +
                   wrap(std::abs(value) / spacing(value, format));
        }
        bits |= std::signbit(value) ? 0x8000 : 0;
    } else if (format == VNPU_FORMAT_F8E4M3FN) {
        bits = std::isnan(value) ? 127
                                 : (exponent_of(value, layout_of(format)) + 6) * uint64_t{8} +
                                       wrap(std::abs(value) / spacing(value, format));
        bits |= std::signbit(value) ? 0x80 : 0;
    } else {
        bits = wrap(value);
    }
    std::memcpy(element, &bits, vnpu_format_size(format));
}

}  // namespace vnpu::datapath::test
