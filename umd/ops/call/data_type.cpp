// SPDX-License-Identifier: MIT
// The public view of the element types.
#include <array>
#include <bit>
#include <cstring>

#include <vnpu/hw/element_conversion.hpp>
#include <vnpu/ops/data_type.h>

#include "ops/call/errors.h"

using namespace vnpu::ops;

namespace {

#define VNPU_OPS_TYPE(id, ...) VNPU_TYPE_##id,
constexpr std::array all_types{VNPU_ELEMENT_TYPES(VNPU_OPS_TYPE)};
#undef VNPU_OPS_TYPE

constexpr auto traits_by_number = [] {
    std::array<vnpu_element_type, VNPU_ELEMENT_TYPE_LIMIT> traits{};
    for (uint32_t number = 0; number < traits.size(); ++number) {
        traits[number] = vnpu_element_type_of(number);
    }
    return traits;
}();

[[gnu::always_inline]] inline void convert_each(void* out, const vnpu_element_type& to,
                                                const void* in, const vnpu_element_type& from,
                                                size_t count) {
    static_assert(std::endian::native == std::endian::little);
    for (size_t index = 0; index < count; ++index) {
        uint64_t bits = 0;
        std::memcpy(&bits, static_cast<const char*>(in) + index * from.size, from.size);
        bits = vnpu::hw::convert_element(to, from, bits);
        std::memcpy(static_cast<char*>(out) + index * to.size, &bits, to.size);
    }
}

// F32 stands in for whole arrays of the types that NumPy lacks, so these pairs get their own code.
template <vnpu_data_type type>
void convert_with_f32(void* out, const void* in, size_t count, bool widens) {
    constexpr vnpu_element_type wide = vnpu_element_type_of(VNPU_TYPE_F32);
    constexpr vnpu_element_type other = vnpu_element_type_of(type);
    widens ? convert_each(out, wide, in, other, count) : convert_each(out, other, in, wide, count);
}

void convert(void* out, vnpu_data_type to, const void* in, vnpu_data_type from, size_t count) {
    if (to == from) {
        std::memcpy(out, in, count * traits_by_number[to].size);
        return;
    }
    const bool widens = to == VNPU_TYPE_F32;
#define VNPU_OPS_WITH_F32(id, number, name, kind, size, ...)                       \
    if constexpr (VNPU_ELEMENT_##kind == VNPU_ELEMENT_FLOAT && (size) < 4) {       \
        if (widens ? from == (number) : from == VNPU_TYPE_F32 && to == (number)) { \
            return convert_with_f32<VNPU_TYPE_##id>(out, in, count, widens);       \
        }                                                                          \
    }
    VNPU_ELEMENT_TYPES(VNPU_OPS_WITH_F32)
#undef VNPU_OPS_WITH_F32
    convert_each(out, traits_by_number[to], in, traits_by_number[from], count);
}

}  // namespace

vnpu_status vnpu_data_type_list(const vnpu_data_type** types, uint32_t* count) {
    return vnpu::guard([&] {
        if (types == nullptr || count == nullptr) {
            invalid("vnpu_data_type_list: {} is null", types == nullptr ? "types" : "count");
        }
        *types = all_types.data();
        *count = all_types.size();
    });
}

const vnpu_element_type* vnpu_data_type_traits(vnpu_data_type type) {
    return &traits_by_number[type < traits_by_number.size() ? type : VNPU_TYPE_NONE];
}

size_t vnpu_data_type_size(vnpu_data_type type) {
    return vnpu_data_type_traits(type)->size;
}

const char* vnpu_data_type_name(vnpu_data_type type) {
    return vnpu_data_type_traits(type)->name;
}

vnpu_data_type vnpu_data_type_from_name(const char* name) {
    for (const vnpu_data_type type : all_types) {
        if (name != nullptr && std::strcmp(name, traits_by_number[type].name) == 0) {
            return type;
        }
    }
    return VNPU_TYPE_NONE;
}

vnpu_status vnpu_data_type_convert(void* out, vnpu_data_type out_type, const void* in,
                                   vnpu_data_type in_type, size_t count) {
    return vnpu::guard([&] {
        for (const vnpu_data_type type : {out_type, in_type}) {
            if (vnpu_data_type_size(type) == 0) {
                invalid("vnpu_data_type_convert: {} is not a type", uint32_t{type});
            }
        }
        if (count == 0) {
            return;
        }
        if (out == nullptr || in == nullptr) {
            invalid("vnpu_data_type_convert: {} is null", out == nullptr ? "out" : "in");
        }
        convert(out, out_type, in, in_type, count);
    });
}
