// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include <vnpu/graph/model.h>
#include <vnpu/runtime/handle.hpp>

namespace vnpu {

class Model : public Handle<Model, vnpu_model, vnpu_model_destroy> {
public:
    Model() = default;

    explicit Model(const std::string& path, vnpu_model_options options = {}) {
        options.struct_size = sizeof options;
        check(vnpu_model_load(path.c_str(), &options, receive()));
    }

    // One tensor for each input, and that again for each sample.
    Model quantize(vnpu_context context, const std::vector<vnpu_tensor>& samples) const {
        const size_t count = inputs().size();
        if (count == 0 || samples.size() % count != 0) {
            throw Error(VNPU_ERROR_INVALID_ARGUMENT, "a sample needs one tensor for each input");
        }
        return adopt(detail::get<vnpu_model>(vnpu_model_quantize, get(), context, samples.data(),
                                             static_cast<uint32_t>(samples.size() / count)));
    }

    void save(const std::string& path) const { check(vnpu_model_save(get(), path.c_str())); }

    std::vector<vnpu_value_info> inputs() const {
        return list(vnpu_model_get_input_count, vnpu_model_get_input);
    }
    std::vector<vnpu_value_info> outputs() const {
        return list(vnpu_model_get_output_count, vnpu_model_get_output);
    }

    uint32_t find_input(const std::string& name) const {
        return detail::get<uint32_t>(vnpu_model_find_input, get(), name.c_str());
    }
    uint32_t find_output(const std::string& name) const {
        return detail::get<uint32_t>(vnpu_model_find_output, get(), name.c_str());
    }

    std::vector<std::string> files() const {
        std::vector<std::string> paths(detail::get<uint32_t>(vnpu_model_get_file_count, get()));
        for (uint32_t index = 0; index < paths.size(); ++index) {
            paths[index] = detail::get<const char*>(vnpu_model_get_file, get(), index);
        }
        return paths;
    }

    std::string explain() const { return detail::get<const char*>(vnpu_model_explain, get()); }

private:
    std::vector<vnpu_value_info> list(decltype(vnpu_model_get_input_count) count,
                                      decltype(vnpu_model_get_input) describe) const {
        std::vector<vnpu_value_info> values(detail::get<uint32_t>(count, get()));
        for (uint32_t index = 0; index < values.size(); ++index) {
            values[index] = detail::get<vnpu_value_info>(describe, get(), index);
        }
        return values;
    }
};

}  // namespace vnpu
