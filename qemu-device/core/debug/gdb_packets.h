// SPDX-License-Identifier: MIT
// The framing and encodings of GDB's remote serial protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace vnpu::core::gdb {

constexpr size_t largest_packet = 0x10000;

std::string hex(uint64_t number);
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view digits);

// Makes any bytes safe inside a packet.
std::string escape(std::string_view bytes);

std::string frame(std::string_view payload);

// Finds the packets in a stream of bytes.
class Deframer {
public:
    enum class Event : uint8_t { none, packet, damaged_packet, interrupt };

    Event push(char byte);

    // After Event::packet, until the next push().
    std::string_view payload() const { return payload_; }

private:
    enum class Place : uint8_t { outside, payload, checksum };

    Place place_ = Place::outside;
    std::string payload_;
    std::string checksum_;
};

// Reads a packet from left to right.
class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(text) {}

    // Consumes `prefix` if it comes next.
    bool skip(std::string_view prefix);

    // A hexadecimal number, and the separator after it, if any. 0 if there is none, and then ok()
    // is false.
    uint64_t number(std::string_view separator = {});

    std::string_view until(char separator);
    std::string_view rest() const { return rest_; }
    bool ok() const { return ok_; }

private:
    std::string_view rest_;
    bool ok_ = true;
};

}  // namespace vnpu::core::gdb
