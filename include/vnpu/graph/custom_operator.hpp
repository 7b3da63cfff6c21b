// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <vnpu/graph/custom_operator.h>
#include <vnpu/runtime/stream.hpp>

namespace vnpu {

// Whatever the node lacks, or has with another type, throws an Error that names it.
class CustomCall {
public:
    explicit CustomCall(const vnpu_custom_call& call) : call_(call) {}

    std::span<const vnpu_tensor> inputs() const { return {call_.inputs, call_.input_count}; }
    std::span<vnpu_tensor> outputs() const { return {call_.outputs, call_.output_count}; }
    int64_t opset() const { return call_.opset; }

    // With VNPU_TYPE_NONE, any type will do.
    const vnpu_tensor& input(size_t index, vnpu_data_type type = VNPU_TYPE_NONE) const {
        const std::string subject = "input " + std::to_string(index);
        if (index >= call_.input_count || call_.inputs[index].type == VNPU_TYPE_NONE) {
            refuse(subject + " is missing");
        }
        if (type != VNPU_TYPE_NONE && call_.inputs[index].type != type) {
            refuse(subject + " holds " + vnpu_data_type_name(call_.inputs[index].type) + ", not " +
                   vnpu_data_type_name(type));
        }
        return call_.inputs[index];
    }

    vnpu_tensor& output(size_t index) const {
        if (index >= call_.output_count) {
            refuse("output " + std::to_string(index) + " is missing");
        }
        return call_.outputs[index];
    }

    // Without a fallback, the attribute is required. A missing list or string is empty.
    int64_t get_int(std::string_view name, std::optional<int64_t> fallback = {}) const {
        return get_one(name, VNPU_ATTRIBUTE_INT, fallback);
    }
    float get_float(std::string_view name, std::optional<float> fallback = {}) const {
        return get_one(name, VNPU_ATTRIBUTE_FLOAT, fallback);
    }
    std::span<const int64_t> get_ints(std::string_view name) const {
        return find<int64_t>(name, VNPU_ATTRIBUTE_INTS);
    }
    std::span<const float> get_floats(std::string_view name) const {
        return find<float>(name, VNPU_ATTRIBUTE_FLOATS);
    }
    std::string_view get_string(std::string_view name) const {
        const std::span<const char> text = find<char>(name, VNPU_ATTRIBUTE_STRING);
        return {text.data(), text.size()};
    }

private:
    [[noreturn]] static void refuse(const std::string& problem) {
        throw Error(VNPU_ERROR_INVALID_ARGUMENT, problem);
    }

    template <typename T>
    std::span<const T> find(std::string_view name, vnpu_attribute_kind kind) const {
        for (const vnpu_attribute& attribute : std::span(call_.attributes, call_.attribute_count)) {
            if (attribute.name != name) {
                continue;
            }
            if (attribute.kind != kind) {
                refuse("the attribute \"" + std::string(name) + "\" is of the wrong type");
            }
            return {static_cast<const T*>(attribute.data), attribute.count};
        }
        return {};
    }

    template <typename T>
    T get_one(std::string_view name, vnpu_attribute_kind kind, std::optional<T> fallback) const {
        const std::span<const T> found = find<T>(name, kind);
        if (found.empty() && !fallback) {
            refuse("the attribute \"" + std::string(name) + "\" is missing");
        }
        return found.empty() ? *fallback : found[0];
    }

    const vnpu_custom_call& call_;
};

// Registered for as long as it lives. The functions may throw.
class CustomOperator
    : public Handle<CustomOperator, vnpu_custom_operator, vnpu_custom_operator_unregister> {
public:
    using Infer = std::function<void(const CustomCall&)>;
    using Launch = std::function<void(const CustomCall&, const Stream&)>;

    CustomOperator() = default;

    // `infer` may be empty.
    CustomOperator(const std::string& domain, const std::string& name, Infer infer, Launch launch) {
        std::unique_ptr<Functions> functions(new Functions{std::move(infer), std::move(launch)});
        const vnpu_custom_operator_desc desc{
            .struct_size = sizeof desc,
            .reserved = 0,
            .domain = domain.c_str(),
            .name = name.c_str(),
            .user_data = functions.get(),
            .infer = functions->infer ? call_infer : nullptr,
            .launch = functions->launch ? call_launch : nullptr,
            .release = [](void* data) { delete static_cast<Functions*>(data); }};
        check(vnpu_custom_operator_register(&desc, receive()));
        std::ignore = functions.release();
    }

private:
    struct Functions {
        Infer infer;
        Launch launch;
    };

    static vnpu_status call_infer(void* data, const vnpu_custom_call* call) {
        return guard([&] { static_cast<Functions*>(data)->infer(CustomCall(*call)); });
    }

    static vnpu_status call_launch(void* data, const vnpu_custom_call* call, vnpu_stream stream) {
        return guard([&] {
            static_cast<Functions*>(data)->launch(CustomCall(*call), Stream::borrow(stream));
        });
    }
};

}  // namespace vnpu
