// SPDX-License-Identifier: MIT
#include "core/debug/gdb_packets.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

namespace vnpu::core::gdb {
namespace {

constexpr char interrupt_byte = 3;

std::string checksum_of(std::string_view payload) {
    return std::string(1, static_cast<char>(std::accumulate(payload.begin(), payload.end(), 0U)));
}

}  // namespace

std::string hex(uint64_t number) {
    std::array<char, 16> digits{};
    return {digits.begin(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

std::string to_hex(std::string_view bytes) {
    std::string digits;
    for (const char byte : bytes) {
        digits += "0123456789abcdef"[byte >> 4 & 15];
        digits += "0123456789abcdef"[byte & 15];
    }
    return digits;
}

std::optional<std::string> from_hex(std::string_view digits) {
    std::string bytes;
    for (; digits.size() >= 2; digits.remove_prefix(2)) {
        uint8_t byte = 0;
        if (std::from_chars(digits.data(), digits.data() + 2, byte, 16).ptr != digits.data() + 2) {
            return std::nullopt;
        }
        bytes += static_cast<char>(byte);
    }
    return digits.empty() ? std::optional(bytes) : std::nullopt;
}

std::string escape(std::string_view bytes) {
    std::string escaped;
    for (const char byte : bytes) {
        if (std::string_view("#$}*").find(byte) == std::string_view::npos) {
            escaped += byte;
        } else {
            escaped += {'}', static_cast<char>(byte ^ 0x20)};
        }
    }
    return escaped;
}

std::string frame(std::string_view payload) {
    return "$" + std::string(payload) + "#" + to_hex(checksum_of(payload));
}

Deframer::Event Deframer::push(char byte) {
    switch (place_) {
    case Place::outside:
        if (byte == '$') {
            place_ = Place::payload;
            payload_.clear();
            checksum_.clear();
        }
        return byte == interrupt_byte ? Event::interrupt : Event::none;
    case Place::payload:
        if (byte == '#') {
            place_ = Place::checksum;
        } else if (payload_.size() <= largest_packet) {
            payload_ += byte;
        }
        return Event::none;
    default:
        checksum_ += byte;
        if (checksum_.size() < 2) {
            return Event::none;
        }
        place_ = Place::outside;
        return payload_.size() <= largest_packet && from_hex(checksum_) == checksum_of(payload_)
                   ? Event::packet
                   : Event::damaged_packet;
    }
}

bool Scanner::skip(std::string_view prefix) {
    const bool found = rest_.starts_with(prefix);
    rest_.remove_prefix(found ? prefix.size() : 0);
    return found;
}

uint64_t Scanner::number(std::string_view separator) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, 16);
    rest_.remove_prefix(end - rest_.data());
    ok_ = ok_ && error == std::errc() && skip(separator);
    return value;
}

std::string_view Scanner::until(char separator) {
    const std::string_view field = rest_.substr(0, rest_.find(separator));
    rest_.remove_prefix(std::min(field.size() + 1, rest_.size()));
    return field;
}

}  // namespace vnpu::core::gdb
