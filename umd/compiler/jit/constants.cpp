// SPDX-License-Identifier: MIT
#include "compiler/jit/constants.h"

#include <algorithm>

#include <fmt/core.h>

#include <vnpu/kernel/abi.h>

#include "compiler/toolchain/error.h"

namespace vnpu::jit {
namespace {

using toolchain::BadRequest;

// By vnpu_type_kind.
constexpr const char* kinds[] = {"bytes",
                                 "a bool",
                                 "a signed integer",
                                 "an unsigned integer",
                                 "a floating-point number",
                                 "a pointer",
                                 "a structure or an array"};
static_assert(std::size(kinds) == VNPU_KIND_COMPOUND + 1);

}  // namespace

void check_form(std::vector<Constant>& constants) {
    constexpr std::string_view letters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    std::sort(constants.begin(), constants.end(),
              [](const Constant& a, const Constant& b) { return a.name < b.name; });
    for (size_t i = 0; i < constants.size(); ++i) {
        const auto& [name, value, type] = constants[i];
        if (name.empty() || name.find_first_not_of(letters) != std::string::npos) {
            throw BadRequest(fmt::format("\"{}\" cannot name a specialisation constant", name));
        }
        if (i > 0 && name == constants[i - 1].name) {
            throw BadRequest(fmt::format("specialisation constant \"{}\" is given twice", name));
        }
        if (static_cast<size_t>(type) >= std::size(kinds)) {
            throw BadRequest(
                fmt::format("specialisation constant \"{}\" is given the unknown type {}", name,
                            static_cast<int>(type)));
        }
        if (value.empty() || value.size() > VNPU_SPECIALIZATION_MAX_SIZE) {
            throw BadRequest(
                fmt::format("specialisation constant \"{}\" is given {} bytes; 1 to {} are allowed",
                            name, value.size(), VNPU_SPECIALIZATION_MAX_SIZE));
        }
    }
}

void check_declared(const std::vector<Constant>& constants, const fatbin::Image& image) {
    for (const auto& [name, value, type] : constants) {
        const fatbin::Constant* declared = image.find_constant(name);
        if (!declared) {
            std::string names;
            for (const fatbin::Constant& other : image.constants()) {
                names += (names.empty() ? "" : ", ") + other.name;
            }
            throw BadRequest(
                fmt::format("the module has no specialisation constant \"{}\"; it has {}", name,
                            names.empty() ? "none" : names));
        }
        if (type != VNPU_KIND_UNKNOWN && declared->type != VNPU_KIND_UNKNOWN &&
            type != declared->type) {
            throw BadRequest(fmt::format(
                "specialisation constant \"{}\" is of type {}, which is {}, but was given {}", name,
                declared->type_name, kinds[declared->type], kinds[type]));
        }
        if (declared->size != value.size()) {
            throw BadRequest(fmt::format("specialisation constant \"{}\" takes {} bytes, not {}",
                                         name, declared->size, value.size()));
        }
    }
}

}  // namespace vnpu::jit
