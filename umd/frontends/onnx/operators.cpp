// SPDX-License-Identifier: MIT
#include "operators.h"

namespace vnpu::onnx {
namespace {

using Key = std::pair<std::string_view, std::string_view>;

Key key_of(const Operator& entry) {
    return {entry.domain, entry.name};
}

}  // namespace

const std::vector<Operator>& all_operators() {
    static const std::vector<Operator> sorted = [] {
        std::vector<Operator> all;
        for (const Operators family :
             {attention_operators(), control_operators(), convolution_operators(),
              elementwise_operators(), indexing_operators(), matrix_operators(),
              normalization_operators(), quantization_operators(), recurrent_operators(),
              reduction_operators(), shape_operators()}) {
            all.insert(all.end(), family.begin(), family.end());
        }
        std::sort(all.begin(), all.end(),
                  [](const Operator& a, const Operator& b) { return key_of(a) < key_of(b); });
        return all;
    }();
    return sorted;
}

const Operator* find_operator(std::string_view domain, std::string_view name) {
    const std::vector<Operator>& all = all_operators();
    const Key key(domain, name);
    const auto found = std::lower_bound(
        all.begin(), all.end(), key,
        [](const Operator& entry, const Key& wanted) { return key_of(entry) < wanted; });
    return found != all.end() && key_of(*found) == key ? &*found : nullptr;
}

}  // namespace vnpu::onnx
