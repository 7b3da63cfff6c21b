// SPDX-License-Identifier: MIT
#include "reader.h"

#include <charconv>
#include <filesystem>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

namespace vnpu::onnx {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

// Small, because what it reads past the start of a weight is read in vain.
constexpr int read_block_size = 8192;
constexpr uint32_t max_inline_data = 1024;

// A model saved with a file for each weight must not use up the process's descriptors.
constexpr size_t max_open_files = 16;

[[noreturn]] void refuse_damaged() {
    invalid("this is not an ONNX model, or it is truncated or damaged");
}

class FileStream final : public io::CopyingInputStream {
public:
    explicit FileStream(const ModelFile& file) : file_(file), size_(file.size()) {}

    int Read(void* buffer, int size) override {
        const int count = Skip(size);
        file_.read(position_ - count, buffer, count);
        return count;
    }

    int Skip(int size) override {
        const auto count = static_cast<int>(std::min<uint64_t>(size, size_ - position_));
        position_ += count;
        return count;
    }

private:
    const ModelFile& file_;
    uint64_t size_;
    uint64_t position_ = 0;
};

// Parses `size` bytes into `message`, except that `handle` gets each string or message field with
// that number, and consumes it.
void parse_except(io::CodedInputStream& input, uint32_t size,
                  google::protobuf::MessageLite& message, int number,
                  const std::function<void(uint32_t size)>& handle) {
    const auto outer = input.PushLimit(static_cast<int>(size));
    std::string others;
    {
        io::StringOutputStream buffer(&others);
        io::CodedOutputStream output(&buffer);
        while (input.BytesUntilLimit() > 0) {
            const uint32_t tag = input.ReadTag();
            uint32_t length = 0;
            if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
                if (!Wire::SkipField(&input, tag, &output)) {
                    refuse_damaged();
                }
            } else if (input.ReadVarint32(&length) && int64_t{length} <= input.BytesUntilLimit()) {
                handle(length);
            } else {
                refuse_damaged();
            }
        }
    }
    input.PopLimit(outer);
    if (!message.MergeFromString(others)) {
        refuse_damaged();
    }
}

template <typename Field>
std::string narrowed(const Field& field, size_t width) {
    std::string bytes;
    bytes.reserve(field.size() * width);
    for (const auto& element : field) {
        bytes.append(reinterpret_cast<const char*>(&element), width);
    }
    return bytes;
}

std::string inline_data(const proto::TensorProto& tensor, DataType type) {
    const size_t width = vnpu_data_type_size(type);
    if (tensor.has_raw_data()) {
        return tensor.raw_data();
    }
    switch (type) {
    case VNPU_TYPE_F32:
        return narrowed(tensor.float_data(), width);
    case VNPU_TYPE_F64:
        return narrowed(tensor.double_data(), width);
    case VNPU_TYPE_I64:
        return narrowed(tensor.int64_data(), width);
    case VNPU_TYPE_U32:
    case VNPU_TYPE_U64:
        return narrowed(tensor.uint64_data(), width);
    default:
        return narrowed(tensor.int32_data(), width);
    }
}

struct Layout {
    explicit Layout(const proto::TensorProto& tensor)
        : type(from_onnx_type(tensor.data_type())),
          shape(std::span(tensor.dims().data(), tensor.dims_size())) {
        if (shape.contains(dynamic)) {
            invalid("an extent is negative");
        }
        size = element_count(shape) * vnpu_data_type_size(type);
    }

    void check_size(uint64_t actual) const {
        if (actual != size) {
            invalid("{} needs {} bytes, but has {}", describe(type, shape), size, actual);
        }
    }

    DataType type;
    Dims shape;
    uint64_t size;
};

uint64_t parse_number(const proto::StringStringEntryProto& entry) {
    const std::string& text = entry.value();
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) {
        invalid("the external data's {} is \"{:.40}\", not a number", entry.key(), text);
    }
    return number;
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
    const std::filesystem::path relative = path.lexically_relative(folder);
    return !relative.empty() && *relative.begin() != "..";
}

// A model must not read just any file of its user's. Links may lead to where the model's own link
// does, which is how download caches are laid out.
std::string resolve_location(const std::string& model_path, const std::string& location) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path folder = fs::canonical(fs::absolute(model_path).parent_path(), error);
    const fs::path path = (folder / location).lexically_normal();
    const fs::path real = fs::weakly_canonical(path, error);
    if (location.find('\0') != std::string::npos || fs::path(location).is_absolute() ||
        !is_within(path, folder) || error ||
        !(is_within(real, folder) ||
          real.parent_path() == fs::canonical(model_path, error).parent_path())) {
        invalid("the external data \"{}\" is outside the model's folder", location);
    }
    return real;
}

void refuse_lfs_pointer(const ModelFile& file, const std::string& path) {
    if (file.size() < 1024 && file.starts_with("version https://git-lfs")) {
        invalid("{} is a Git LFS pointer, not the data; fetch it with \"git lfs pull\"", path);
    }
}

}  // namespace

Source::Source(ModelFile file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
    refuse_lfs_pointer(file_, path_);
    if (file_.size() == 0) {
        invalid("the file is empty");
    }
    if (file_.size() >= INT32_MAX) {
        fail(VNPU_ERROR_LIMIT_EXCEEDED,
             "an ONNX file is limited to 2 GiB; save the weights as external data");
    }
    FileStream stream(file_);
    io::CopyingInputStreamAdaptor adaptor(&stream, read_block_size);
    io::CodedInputStream input(&adaptor);

    const auto read_initializer = [&](uint32_t size) {
        proto::TensorProto& tensor = *model_.mutable_graph()->add_initializer();
        parse_except(input, size, tensor, proto::TensorProto::kRawDataFieldNumber,
                     [&](uint32_t length) {
                         if (length > max_inline_data) {
                             raw_data_[&tensor] = {
                                 file_, static_cast<uint64_t>(input.CurrentPosition()), length};
                         }
                         const auto count = static_cast<int>(length);
                         if (!(length > max_inline_data
                                   ? input.Skip(count)
                                   : input.ReadString(tensor.mutable_raw_data(), count))) {
                             refuse_damaged();
                         }
                     });
    };
    parse_except(input, file_.size(), model_, proto::ModelProto::kGraphFieldNumber,
                 [&](uint32_t size) {
                     parse_except(input, size, *model_.mutable_graph(),
                                  proto::GraphProto::kInitializerFieldNumber, read_initializer);
                 });
    if (!model_.has_graph() || model_.opset_import().empty()) {
        refuse_damaged();
    }
}

Value* Source::add_constant(Builder& builder, const proto::TensorProto& tensor) {
    const Layout layout(tensor);
    const bool is_external = tensor.data_location() == proto::TensorProto::EXTERNAL;
    if (const auto raw = raw_data_.find(&tensor); is_external || raw != raw_data_.end()) {
        const Range range = is_external ? external_data(tensor, layout.size) : raw->second;
        layout.check_size(range.size);
        return builder.in_file(range.file, range.offset, layout.type, layout.shape);
    }
    const std::string bytes = inline_data(tensor, layout.type);
    layout.check_size(bytes.size());
    return builder.constant(layout.type, layout.shape, bytes.data());
}

Source::Range Source::external_data(const proto::TensorProto& tensor, uint64_t size) {
    std::string location;
    uint64_t offset = 0;
    for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
        if (entry.key() == "location") {
            location = entry.value();
        } else if (entry.key() == "offset") {
            offset = parse_number(entry);
        } else if (entry.key() == "length") {
            size = parse_number(entry);
        }
    }
    if (location.empty()) {
        invalid("the external data has no location");
    }
    ModelFile& file = external_files_[location];
    if (!file) {
        const std::string path = resolve_location(path_, location);
        file =
            ModelFile(path, external_files_.size() > max_open_files ? VNPU_MODEL_FILE_REOPEN : 0);
        refuse_lfs_pointer(file, path);
    }
    return {file, offset, size};
}

HostTensor read_tensor_file(const ModelFile& file, const std::string& path) {
    refuse_lfs_pointer(file, path);
    std::string bytes(file.size() < INT32_MAX ? file.size() : 0, '\0');
    file.read(0, bytes.data(), bytes.size());
    proto::TensorProto tensor;
    if (!tensor.ParseFromString(bytes) || tensor.data_type() == 0) {
        invalid("this is neither a .npy file nor an ONNX tensor{}",
                bytes.starts_with("PK") ? "; save one array with numpy.save, not savez" : "");
    }
    const Layout layout(tensor);
    const std::string elements = inline_data(tensor, layout.type);
    layout.check_size(elements.size());
    HostTensor result(layout.type, {layout.shape.begin(), layout.shape.end()});
    elements.copy(static_cast<char*>(result.data()), elements.size());
    return result;
}

std::vector<std::string> newer_fields(const std::string& unknown, int number) {
    std::vector<std::string> found;
    io::CodedInputStream input(reinterpret_cast<const uint8_t*>(unknown.data()),
                               static_cast<int>(unknown.size()));
    while (const uint32_t tag = input.ReadTag()) {
        const bool wanted = tag == Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED);
        if (!(wanted ? Wire::ReadBytes(&input, &found.emplace_back())
                     : Wire::SkipField(&input, tag))) {
            refuse_damaged();
        }
    }
    return found;
}

}  // namespace vnpu::onnx
