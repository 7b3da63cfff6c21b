// SPDX-License-Identifier: MIT
#include "graph/npy.h"

#include <charconv>
#include <cstring>

#include <vnpu/graph/tensor_file.h>

#include "graph/support/error.h"

namespace vnpu::graph {
namespace {

constexpr std::string_view magic = VNPU_NPY_MAGIC;

// Such as "f4".
std::string code_of(DataType type) {
    const vnpu_element_type& traits = traits_of(type);
    // NumPy's letter for a kind is the first of its types' names.
    return traits.name[0] + std::to_string(traits.size);
}

// The header is a Python dictionary. Returns it from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
    const size_t start = header.find_first_not_of(": \t", header.find(':', header.find(key)));
    if (start == std::string_view::npos) {
        invalid("the header lacks \"{}\"", key);
    }
    return header.substr(start);
}

DataType parse_type(std::string_view text, bool& big_endian) {
    if (text[0] != '\'' && text[0] != '"') {
        unsupported("the array holds records, not numbers");
    }
    const std::string_view name = text.substr(1, text.find(text[0], 1) - 1);
    big_endian = name.starts_with('>');
    const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
    for (const DataType type : data_types()) {
        if (is_in_numpy(type) && code == code_of(type)) {
            return type;
        }
    }
    unsupported("the array's type, \"{:.20}\", is not a real number or bool", name);
}

Dims parse_shape(std::string_view text) {
    const size_t end = text.find(')');
    if (text[0] != '(' || end == std::string_view::npos) {
        invalid("the header's shape is not a tuple");
    }
    Dims shape;
    // Python 2 wrote long integers with an L.
    for (size_t at = 1; (at = text.find_first_not_of(", L", at)) < end;) {
        int64_t extent = 0;
        const auto [next, error] = std::from_chars(&text[at], &text[end], extent);
        if (error != std::errc() || extent < 0) {
            invalid("the header's shape holds something other than extents");
        }
        shape.push_back(extent);
        at = next - text.data();
    }
    return shape;
}

std::string from_fortran_order(const std::string& bytes, const Dims& shape, size_t width) {
    Dims order = Dims::range(0, shape.size());
    std::reverse(order.begin(), order.end());
    const Dims strides = dense_strides(shape, order);
    std::string result(bytes.size(), '\0');
    Dims index = Dims::filled(shape.size(), 0);
    int64_t source = 0;
    for (size_t done = 0; done < result.size(); done += width) {
        std::memcpy(&result[done], &bytes[source * width], width);
        for (const int64_t axis : order) {
            source += strides[axis];
            if (++index[axis] < shape[axis]) {
                break;
            }
            source -= std::exchange(index[axis], 0) * strides[axis];
        }
    }
    return result;
}

}  // namespace

bool is_npy(const InputFile& file) {
    return file.starts_with(magic);
}

StoredTensor read_npy(const std::shared_ptr<const InputFile>& file) {
    const int major = static_cast<uint8_t>(Blob(file, magic.size(), 2).bytes()[0]);
    if (major < 1 || major > 3) {
        unsupported("version {} of the .npy format is unknown", major);
    }
    const uint64_t start = magic.size() + 2 + (major == 1 ? 2 : 4);
    uint32_t length = 0;
    Blob(file, magic.size() + 2, major == 1 ? 2 : 4).read(&length);
    const std::string header = Blob(file, start, length).bytes();

    bool big_endian = false;
    const DataType type = parse_type(value_of(header, "descr"), big_endian);
    const Dims shape = parse_shape(value_of(header, "shape"));
    const bool fortran_order = value_of(header, "fortran_order").starts_with("True");
    const auto width = static_cast<int64_t>(vnpu_data_type_size(type));
    const Blob data(file, start + length, element_count(shape) * width);
    if (!big_endian && !fortran_order) {
        return {type, shape, data};
    }

    std::string bytes = data.bytes();
    for (auto element = bytes.begin(); big_endian && element != bytes.end(); element += width) {
        std::reverse(element, element + width);
    }
    return {type, shape,
            Blob(fortran_order ? from_fortran_order(bytes, shape, width) : std::move(bytes))};
}

void write_npy(const std::string& path, const vnpu_tensor& tensor) {
    const Dims shape = shape_of(tensor);
    if (!is_dense(tensor)) {
        invalid("the tensor for {} is not dense", path);
    }
    const DataType type = is_in_numpy(tensor.type) ? tensor.type : VNPU_TYPE_F32;
    const size_t width = vnpu_data_type_size(type);

    std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                                     width == 1 ? '|' : '<', code_of(type));
    for (const int64_t extent : shape) {
        header += fmt::format("{}, ", extent);
    }
    header += "), }";
    // The elements start at a multiple of 64 bytes.
    header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ') += '\n';
    const auto length = static_cast<uint16_t>(header.size());

    OutputFile file(path);
    file.append(magic.data(), magic.size());
    file.append("\1\0", 2);
    file.append(&length, sizeof length);
    file.append(header.data(), header.size());
    const size_t count = element_count(shape);
    if (type == tensor.type) {
        file.append(tensor.data, count * width);
    } else {
        std::vector<float> widened(count);
        check(vnpu_data_type_convert(widened.data(), type, tensor.data, tensor.type, count));
        file.append(widened.data(), count * width);
    }
    file.commit();
}

}  // namespace vnpu::graph
