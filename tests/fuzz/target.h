// SPDX-License-Identifier: MIT
// A boundary to fuzz: how to feed it bytes, and some bytes that it accepts.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace vnpu::fuzz {

struct Target {
    std::string_view name;
    size_t largest_input;

    // At most `wanted` valid inputs, the same ones each time.
    std::vector<std::string> (*seeds)(size_t wanted);

    // Returns whether the input got past the checks, to the code behind them. An exception is a
    // finding, like a sanitizer's report.
    bool (*run)(std::string_view input);
};

extern const Target registers, page_tables, commands, tile_code, firmware, tensor;
extern const Target fat_binary, onnx, compiled_model, tensor_file, vfio_user_client;

inline std::vector<const Target*> all_targets() {
    std::vector targets{&registers, &page_tables, &commands, &tile_code,      &firmware,
                        &tensor,    &fat_binary,  &onnx,     &compiled_model, &tensor_file};
#ifdef VNPU_HAS_VFIO_USER
    targets.push_back(&vfio_user_client);
#endif
    return targets;
}

inline void require(bool holds, const std::string& promise) {
    if (!holds) {
        throw std::logic_error("broken promise: " + promise);
    }
}

// Removes a T from the front of the input. Bytes that are missing are zero.
template <typename T>
T take(std::string_view& input) {
    T value{};
    input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof(value)));
    return value;
}

template <typename T>
std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Keeps `wanted` items, evenly spaced.
template <typename T>
std::vector<T> spread(std::vector<T> items, size_t wanted) {
    std::vector<T> kept;
    const size_t count = std::min(wanted, items.size());
    kept.reserve(count);
    for (size_t index = 0; index < count; ++index) {
        kept.push_back(std::move(items[index * items.size() / count]));
    }
    return kept;
}

}  // namespace vnpu::fuzz
